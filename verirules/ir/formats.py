"""Telling formats apart by their content."""

from io import BytesIO, TextIOWrapper

from ..errors import InputError
from .program import MAX_INSTRUCTIONS, Document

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
    if text.count("\n") > MAX_INSTRUCTIONS:
        raise InputError(f"{name}: a dump may have at most {MAX_INSTRUCTIONS:,} lines")
    is_nir = looks_like_nir(text)
    if "ACO shader stage:" in text or "/* logical preds:" in text:
        from .aco.document import AcoDocument

        document = AcoDocument(data, text, name)
        if document.shaders:
            if is_nir:
                document.notes.append(f"{name}: only the ACO text is optimized, not the NIR beside it")
            return document
        if not is_nir:
            document.refuse_later_stages()
    if is_nir:
        return NirDocument(data, text, name, fast_math)
    raise InputError(
        f"{name}: " + ("neither a SPIR-V binary nor NIR text nor ACO text" if data else "the file is empty")
    )
