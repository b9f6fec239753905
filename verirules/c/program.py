"""A piece of C with the definitions that it needs. Each is expanded and parsed when it is first asked for."""

from collections.abc import Iterable
from typing import Any

from .definitions import Definition
from .library import TYPES
from .macros import Macro, expand
from .tokens import TYPE_WORDS, Tokens, closer, declarations
from .values import CValue, NoModel

# What Mesa's headers define for the compiler's sake, where those headers are not at hand.
_BLANK = ("UNUSED", "ASSERTED", "FALLTHROUGH", "restrict")
_USUAL_MACROS = {name: Macro(None, ()) for name in _BLANK} | {
    "__attribute__": Macro(("attributes",), ()),
    # A release build does not compile assertions.
    "assert": Macro(("condition",), ("(", "void", ")", "0")),
    "STATIC_ASSERT": Macro(("condition",), ("(", "void", ")", "0")),
    "UNREACHABLE": Macro(("message",), ("__builtin_unreachable", "(", ")")),
    "unreachable": Macro(("message",), ("__builtin_unreachable", "(", ")")),
}
# These names mean the above whatever the tree says.
FIXED_MACROS = frozenset(_USUAL_MACROS)


def _pointer_casts(tokens: Tokens) -> set[str]:
    ends = (at for at in range(2, len(tokens)) if tokens[at - 1 : at + 1] == ("*", ")"))
    return {tokens[at - 2] for at in ends if tokens[at - 2].isidentifier()}


class Program:
    def __init__(self, definitions: Iterable[Definition], type_names: Iterable[str] = ()) -> None:
        self.definitions: dict[str, Definition] = {}
        self._ambiguous: list[str] = []
        for definition in definitions:
            name = definition.name
            if definition.kind == "variant":
                if not definition.is_utility:
                    self._ambiguous.append(f"an #if that makes {name} depend on the build")
            elif definition.kind == "absent":
                continue  # it may be one of the library's
            elif self.definitions.setdefault(name, definition).fingerprint != definition.fingerprint:
                self._ambiguous.append(f"{name}, which is defined twice")
        every = self.definitions.values()
        self._macros = {x.name: Macro(x.parameters, x.tokens) for x in every if x.kind == "macro"}
        self._macros |= _USUAL_MACROS
        typedefs = {
            x.name for x in every if x.kind == "type" and x.tokens[0] == "typedef" and x.tokens[-2] == x.name
        }
        self._type_names = {*filter(str.isidentifier, TYPES), *typedefs, *type_names}
        self.enumerators: dict[str, CValue] = {}  # those that have been evaluated
        self._parsed: dict[Tokens, Any] = {}

    def parse(self, tokens: Tokens, what: str) -> Any:
        """The tree of one declaration or function."""
        from pycparser import c_parser

        if tokens not in self._parsed:
            if self._ambiguous:
                raise NoModel(min(self._ambiguous))
            try:
                plain = expand(tokens, self._macros)
                used = {*declarations(plain).values(), *_pointer_casts(plain), *self._type_names} & {*plain}
                types = "".join(f"typedef int {name};" for name in sorted(used - TYPE_WORDS))
                self._parsed[tokens] = (
                    c_parser.CParser().parse(types + "\n#line 1\n" + " ".join(plain)).ext[-1]
                )
            except (c_parser.ParseError, ValueError, IndexError, AssertionError) as error:
                raise NoModel(f"the syntax of {what} ({str(error).split(': ', 1)[-1]})") from None
        return self._parsed[tokens]

    def statements(self, tokens: Tokens) -> Any:
        if closer(("{", *tokens, "}"), 0) != len(tokens) + 1:
            raise NoModel("braces that do not match")
        return self.parse(("void", "body", "(", ")", "{", *tokens, ";", "}"), "its body").body

    def find(self, name: str, kind: str) -> Any | None:
        definition = self.definitions.get(name)
        return self.parse(definition.tokens, name) if definition and definition.kind == kind else None
