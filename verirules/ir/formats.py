"""Telling formats apart by their content."""

from io import BytesIO, TextIOWrapper

from ..errors import InputError
from .program import Document

MAX_FILE_BYTES = 128 << 20
SPIRV_MAGIC = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")


def read_document(data: bytes, name: str, fast_math: bool = False) -> Document:
    """`fast_math` allows every float licence that the file does not forbid in so many words."""
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{name}: a shader file may have at most {MAX_FILE_BYTES >> 20} MiB")
    if data.startswith(SPIRV_MAGIC):
        from .spirv.document import SpirvDocument

        return SpirvDocument(data, name, fast_math)
    from .nir.document import NirDocument, looks_like_nir

    text = TextIOWrapper(BytesIO(data), "utf-8-sig", "surrogateescape").read()
    if looks_like_nir(text):
        return NirDocument(text, name, fast_math)
    raise InputError(f"{name}: " + ("neither a SPIR-V binary nor NIR text" if data else "the file is empty"))
