"""Rules and the trees that they are made of.

Nodes compare by identity: Python would call 1, 1.0 and True equal, and 0.0 and -0.0 too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from ..opcodes.extensions import Extension
from ..opcodes.forms import Form, opcode_of
from ..opcodes.opcode import Opcode
from ..opcodes.releases import Release
from ..opcodes.table import UNSIZED_CONVERSIONS, find_opcode
from .checkout import Home
from .condition_text import ConditionText

LANE_NAMES = "xyzwefghijklmnop"


@dataclass(frozen=True, eq=False, slots=True)
class Constant:
    value: bool | int | float

    def __str__(self) -> str:
        large = type(self.value) is int and abs(self.value) >= 0x80
        return f"{self.value:#x}" if large else repr(self.value)


@dataclass(frozen=True, eq=False, slots=True)
class Variable:
    name: str
    is_constant: bool = False  # `#`
    kind: str = ""  # a@bool, a@float and so on, before 26.1
    size: int | None = None
    condition: str | None = None
    swizzle: tuple[int, ...] = ()
    c_type: str = ""  # how `when` reads a constant: #b(uint)

    def __str__(self) -> str:
        items = ",".join(filter(None, (self.c_type, self.condition)))
        return (
            ("#" if self.is_constant else "")
            + self.name
            + (f"@{self.kind}{self.size or ''}" if self.kind or self.size else "")
            + (f"({items})" if items else "")
            + ("." + "".join(LANE_NAMES[lane] for lane in self.swizzle) if self.swizzle else "")
        )


@dataclass(frozen=True, eq=False, slots=True)
class Expression:
    opcode: str
    operands: tuple[Node, ...]
    # "~", "!", "nsz", "nnan", "ninf", "contract", "preserve_*", "many-comm-expr", "ignore_exact", "vec*"
    flags: frozenset[str] = frozenset()
    size: int | None = None
    condition: str | None = None
    component: int | None = None
    form: Form | None = None  # set where the opcode is not the table's

    @property
    def head(self) -> str:
        """The opcode string, as a rule file writes it."""
        items = [*filter(None, [self.condition]), *sorted(self.flags - {"~", "!"})]
        return (
            "".join(mark for mark in "~!" if mark in self.flags)
            + self.opcode
            + (f"@{self.size}" if self.size else "")
            + (f"({','.join(map(str, items))})" if items else "")
            + ("" if self.component is None else "." + LANE_NAMES[self.component])
        )

    def __str__(self) -> str:
        return f"{self.head}({', '.join(map(str, self.operands))})"


Node = Constant | Variable | Expression


def signature_of(node: Expression) -> Opcode:
    """The node's opcode; for an unsized conversion, one of those that it stands for."""
    if node.form:
        return opcode_of(node.form)
    return find_opcode(f"{node.opcode}32" if node.opcode in UNSIZED_CONVERSIONS else node.opcode)


def nodes(root: Node) -> Iterator[Node]:
    """Each node before its operands, left to right."""
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        if isinstance(node, Expression):
            stack += reversed(node.operands)


@lru_cache(maxsize=1024)  # the prover asks again for each size, mode and flag
def _expressions(root: Node) -> list[Expression]:
    return [node for node in nodes(root) if isinstance(node, Expression)]


def expressions(root: Node) -> list[Expression]:
    return list(_expressions(root))


def occurrences(root: Node) -> list[Variable]:
    return [node for node in nodes(root) if isinstance(node, Variable)]


@dataclass(frozen=True)
class AcceptComment:
    line: int
    reason: str  # without one, it accepts nothing


@dataclass(frozen=True, eq=False)
class Rule:
    search: Expression
    replace: Node
    release: Release
    condition: str = "true"  # the C expression that enables the rule
    when: str | None = None  # a C expression over the matched values
    expected_to_fail: bool = False  # marked XFAIL
    file: str = ""
    line: int = 0
    end_line: int = 0
    column: int = 0
    pass_name: str = ""
    # For a tuple that is not a rule: what is wrong. `replace` is then empty and `search` holds its text.
    syntax_error: str | None = None
    unchecked: bool = False  # it stands for rules that loading could not give; `syntax_error` says why
    in_no_pass: bool = False  # its file calls AlgebraicPass, but never with this rule
    is_new: bool = False  # added or edited since the revision that is compared with, so XFAIL is no excuse
    accept: AcceptComment | None = None  # it bears on reports and exit statuses, never on a verdict
    own_conditions: tuple[tuple[str, Extension], ...] = ()  # those that an extension defines
    # The C of those that a tree lacks, or defines by a text that is not known, or shares with an extension.
    tree_conditions: tuple[ConditionText, ...] = ()
    home: Home | None = None  # if it is in a Mesa tree

    def tree_condition(self, name: str) -> ConditionText | None:
        return next((text for text in self.tree_conditions if text.name == name), None)

    @cached_property
    def text(self) -> str:
        return self.search.opcode if self.syntax_error else f"{self.search} -> {self.replace}"

    @cached_property
    def content(self) -> tuple[str, str, str, str | None]:
        """What the rule says. The text alone cannot tell a variable named `inf` from the constant."""
        kinds = "".join(
            type(node).__name__[0] for side in (self.search, self.replace) for node in nodes(side)
        )
        return self.text, kinds, self.condition, self.when

    @property
    def location(self) -> str:
        return f"{self.file}:{self.line}"


def stand_in(text: str, reason: str, release: Release, file: str, span: tuple[int, int, int]) -> Rule:
    """For something in a file that is reported as a rule is. `span` is its line, last line and column."""
    line, end_line, column = span
    rule = Rule(Expression(text, ()), Variable(""), release, syntax_error=reason)
    return replace(rule, file=file, line=line, end_line=end_line, column=column)


def edited(rule: Rule, edit: Callable[[Node], Node]) -> Rule:
    """The rule with `edit` applied to each node of both sides, and then to the operands of what it gives."""

    def walk(node: Node) -> Node:
        node = edit(node)
        return (
            replace(node, operands=tuple(map(walk, node.operands))) if isinstance(node, Expression) else node
        )

    return replace(rule, search=walk(rule.search), replace=walk(rule.replace))  # type: ignore[arg-type]
