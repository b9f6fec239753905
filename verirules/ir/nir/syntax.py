"""The parts of one line of NIR text."""

import re

SHADER = re.compile(r"shader: MESA_SHADER_\w+")
IMPL = re.compile(r"impl (\S+)\s+\{\s*$")
NAME = r"(?:%|ssa_)\d{1,9}"
DEFINITION = re.compile(
    r"(?:vec(?P<old_lanes>\d\d?)\s+(?P<old_size>\d\d?)\s+(?:(?:con|div)\s)?"
    r"|(?:(?:con|div)\s)?(?P<size>\d\d?)(?:x(?P<lanes>\d\d?))?\s+)"
    rf"(?P<name>{NAME})(?P<debug_name>\.[^=]{{0,500}}?)?\s+=\s+"
    r"(?:(?P<op>[a-z]\w*)(?P<exact>!?)(?P<wraps>(?:\.n[su]w)*)(?:\s+|$))?"
)
ANY_DEFINITION = re.compile(rf"(?<![\w%.]){DEFINITION.pattern}")  # wherever it is in a line
ANY_INSTRUCTION = re.compile(rf"{ANY_DEFINITION.pattern}|(?:(?:@|intrinsic )\w+ \(|call \w+ (?:\w+ )?){NAME}")
BLOCK = re.compile(r"(?:con |div )?block (\w+):")
PREDECESSORS = re.compile(r"/[/*] preds:([ \w]*)")
KEYWORD = re.compile(
    r"(?:con |div )?(if(?= )|loop\b|\} else|\} continue|(?:\}|break|continue|return|halt|abort)(?=$|\s+//))"
)
# Lines that define nothing and do not branch. Before Mesa 23.2, one may write a register.
EFFECT = re.compile(r"@\w|(?:intrinsic|call|cmat_call_\w+) |r\d+\b")
REMARK = re.compile(r"//|/\*|decl_|preamble ")
PASS_FLAGS = re.compile(r" \(pass_flags: 0x[0-9a-fA-F]+\)")

# After a constant's name comes its value in brackets.
_INLINE_VALUE = r" \((?:[-+]?(?:\d|inf|nan)|true|false)[^()]{0,500}\)"
OPERAND = re.compile(rf"({NAME})({_INLINE_VALUE})?(?:\.([a-pw-z]{{1,16}}))?(?:,\s*|$)")
PHI_SOURCE = re.compile(rf"\b(b\d+|block_\d+): ({NAME})")

_QUOTED = r'"(?:[^"\\]|\\.){0,2000}"'
# A variable, field, type, function or parameter may be called ssa_7. These are the places where they stand.
_SOURCE_NAME = (
    r"deref_var &\w+|(?:\.|->)\w+|/[/*] &?\w+|call\w* \w+|ssa_\d+(?= ssa_|(?:\[\d*\])* \*\))"
    r"|\((?!ssa_\d|indirect)[\w|]+ [\w \[\]]{1,500}\)"
)
# For each prefix: a use of a value, whose name is group 1. The other matches are only there to be skipped.
REFERENCES = {
    "%": re.compile(rf"{_QUOTED}|(%\d+)(?:{_INLINE_VALUE})?"),
    "ssa_": re.compile(rf"{_QUOTED}|{_SOURCE_NAME}|\b(ssa_\d+)(?![\w#@])(?:{_INLINE_VALUE})?"),
}


class DebugNames(dict[str, str]):
    """For a value's name, what is printed after it everywhere, such as `.lane`. It looks like a swizzle."""

    _DOTTED = re.compile(rf"(?<![\w.])({NAME})(?=\.)")

    def removed_from(self, text: str) -> str:
        if not self:
            return text
        parts = self._DOTTED.split(text)
        for at in range(1, len(parts), 2):
            parts[at + 1] = parts[at + 1].removeprefix(self.get(parts[at], ""))
        return "".join(parts)

    def added_to(self, text: str, prefix: str) -> str:
        def named(use: re.Match[str]) -> str:
            return use[1] + self[use[1]] + use[0].removeprefix(use[1]) if use[1] in self else use[0]

        return REFERENCES[prefix].sub(named, text) if self else text
