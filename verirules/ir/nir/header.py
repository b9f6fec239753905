"""What a dump says outside its functions: which shader it is, its settings and its variables."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from ..program import NotUnderstoodError
from .intrinsics import ACCESS_HINTS

_FIELD = re.compile(r"([a-z][\w-]*(?: queries)?):(?: (.*))?")
_SPECIALIZATION = re.compile(r"spec\[\d+\] =")
_IDENTITY = frozenset({"shader", "source_blake3", "source_sha1", "name", "label"})
# These only sum up the code, or say which passes have run.
_SUMMARIES = re.compile(
    r"num_\w+s|\w*(?:in|out)puts_(?:read|written)\w*|\w+_used(?:_by_txf)?|uses_(?!sample_)\w+|bit_sizes_\w+|\w+_lowered"
    r"|system_values_read|\w+_varyings|image_buffers|msaa_images|writes_memory|needs_\w+_helper_invocations"
    r"|inputs|outputs|uniforms|scratch|shared|shared[-_]size|ray queries|(?:prev|next)_stage"
    r"|known_interpolation_qualifiers|ms_cross_invocation_output_access"
)
_NAMED = r"decl_var (?P<qualifiers>.*?INTERP_MODE_\w+ .*?) (?P<name>\S*)"
_DECLARATION = re.compile(rf"{_NAMED}(?P<rest>(?: = .*)?)")
_LOCATED_DECLARATION = re.compile(rf"{_NAMED}(?P<rest>(?: \([^()]*\)(?: compact)?)?(?: = .*)?)")
_HAS_LOCATION = re.compile(r"\b(?:shader_in|shader_out|uniform|system|ubo|ssbo|image) INTERP_MODE_")
_SERIAL = re.compile(r"[#@]\d+$")
_LOG_LEVELS = frozenset({"debug", "info", "note", "warning", "error"})


class DeclaredVariable(NamedTuple):
    key: Hashable
    is_plain_local: bool  # of one function, and without an initializer
    line: str


def without_serial(name: str) -> str:
    """The printer numbers variables and types that have no name of their own, anew in each dump."""
    return _SERIAL.sub("", name)


def variables_in(lines: Iterable[str]) -> dict[str, DeclaredVariable]:
    """By their printed names."""
    shapes = {}
    for line in lines:
        if line.startswith("decl_var "):
            found = (_LOCATED_DECLARATION if _HAS_LOCATION.search(line) else _DECLARATION).fullmatch(line)
            if not found or found["name"] in shapes:
                raise NotUnderstoodError(f"the declaration '{line[:100]}' is not understood")
            words = tuple(
                without_serial(word) for word in found["qualifiers"].split() if word not in ACCESS_HINTS
            )
            shapes[found["name"]] = (words, without_serial(found["name"]), found["rest"]), line
    totals, ranks = Counter(shape for shape, _ in shapes.values()), Counter[Hashable]()
    variables = {}
    for name, (shape, line) in shapes.items():
        words, _, rest = shape
        is_temporary = words[0].startswith("INTERP_MODE_")
        ranks[shape] += 1
        # Twins may differ in what is not printed, such as a descriptor set. If one goes, it could be either.
        key = (shape, ranks[shape], None if is_temporary else totals[shape])
        variables[name] = DeclaredVariable(key, is_temporary and not rest, line)
    return variables


def fields_in(lines: Iterable[str]) -> tuple[dict[str, str], dict[str, Hashable]]:
    """The fields that identify the shader, and its settings."""
    identity: dict[str, str] = {}
    settings: dict[str, Hashable] = {}
    for line in lines:
        if line.startswith(("decl_", "impl ")):
            break
        if _SPECIALIZATION.match(line):
            identity["specialization"] = f"{identity.get('specialization', '')} {line}".lstrip()
        elif found := _FIELD.fullmatch(line):
            if found[1] in _IDENTITY:
                identity.setdefault(found[1], found[2] or "")
            elif not (_SUMMARIES.fullmatch(found[1]) or found[1] in _LOG_LEVELS):
                settings[found[1]] = found[2]
    return identity, settings
