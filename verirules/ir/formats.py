"""Telling formats apart by their content."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO, TextIOWrapper

from ..errors import InputError
from .comparable import Comparable, Dump
from .program import MAX_INSTRUCTIONS, Document, NotUnderstoodError

MAX_FILE_BYTES = 128 << 20
SPIRV_MAGIC = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")
_SPIRV_ASSEMBLY = re.compile(r"OpMemoryModel (?:Logical|Physical)")


def _text_of(data: bytes, name: str) -> str | None:
    """None for SPIR-V."""
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{name}: a shader file may have at most {MAX_FILE_BYTES >> 20} MiB")
    if data.startswith(SPIRV_MAGIC):
        return None
    text = TextIOWrapper(BytesIO(data), "utf-8-sig", "surrogateescape").read()
    if text.count("\n") > MAX_INSTRUCTIONS:
        raise InputError(f"{name}: a dump may have at most {MAX_INSTRUCTIONS:,} lines")
    if _SPIRV_ASSEMBLY.search(text) and "shader: MESA_SHADER_" not in text and not _looks_like_aco(text):
        raise InputError(f"{name}: this is SPIR-V assembly; give the binary, which spirv-as makes from it")
    return text


def _looks_like_aco(text: str) -> bool:
    return "ACO shader stage:" in text or "/* logical preds:" in text


def _unrecognised(data: bytes, name: str) -> InputError:
    problem = "neither a SPIR-V binary nor NIR text nor ACO text" if data else "the file is empty"
    return InputError(f"{name}: {problem}")


def read_document(data: bytes, name: str, fast_math: bool = False) -> Document:
    """`fast_math` allows every float licence that the file does not forbid in so many words."""
    text = _text_of(data, name)
    if text is None:
        from .spirv.document import SpirvDocument

        return SpirvDocument(data, name, fast_math)
    from .nir.document import NirDocument, looks_like_nir

    is_nir = looks_like_nir(text)
    if _looks_like_aco(text):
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
    raise _unrecognised(data, name)


def find_dumps(data: bytes, name: str) -> list[Dump]:
    """The shaders in a file, to be compared."""
    text = _text_of(data, name)
    if text is None:
        from .spirv.programs import dump_of

        return [dump_of(data, name)]
    from .aco import dumps as aco
    from .nir import dumps as nir
    from .nir.document import looks_like_nir

    found = list(aco.dumps_in(text, name)) if _looks_like_aco(text) else []
    if looks_like_nir(text):
        found += nir.dumps_in(text, name)
    if not found:
        raise _unrecognised(data, name)
    return sorted(found, key=lambda dump: dump.start)


def may_hide_licences(dump: Dump) -> bool:
    """Whether `fast_math` bears on how it is read."""
    from .nir.dialect import dialect_of

    return dump.format == "SPIR-V" or (
        dump.format == "NIR" and dialect_of("\n".join(dump.lines), False).has_old_syntax
    )


def readings(before: Dump, after: Dump, fast_math: bool) -> Iterator[tuple[Comparable, Comparable]]:
    """Two dumps of one format, in each way that they may be meant. Raises NotUnderstoodError."""

    def both(read: Callable[[Dump], Comparable]) -> tuple[Comparable, Comparable]:
        programs = []
        for dump in (before, after):
            try:
                programs.append(read(dump))
            except NotUnderstoodError as reason:
                raise NotUnderstoodError(f"{dump.location} cannot be compared: {reason}") from None
        return programs[0], programs[1]

    if before.format == "SPIR-V":
        from .spirv.programs import read_module

        yield both(lambda dump: read_module(dump.binary, dump.file, fast_math))
    elif before.format == "ACO":
        from .aco import dumps as aco

        yield both(aco.read_dump)
    else:
        from .nir import dumps as nir
        from .nir.dialect import possible_dialects

        for dialect in possible_dialects("\n".join(before.lines + after.lines), fast_math):
            yield both(partial(nir.read_dump, dialect=dialect))
