"""From an expression that a search found to a replacement as a rule file would have it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from ..opcodes.forms import Form, undeclared_form
from ..opcodes.releases import Release
from ..opcodes.table import UNSIZED_CONVERSIONS
from ..rules.pattern import (
    Constant,
    Expression,
    Node,
    Rule,
    Variable,
    edited,
    expressions,
    nodes,
    occurrences,
    signature_of,
)
from ..rules.sizes import Shape, Sizing
from ..terms.formats import FORMATS
from ..terms.integers import signed
from .bank import Tree
from .vocabulary import MULTIPLY_ADDS, OPTIONAL, SizeKind, kind_of, stem_of


def instruction(rule: Rule, name: str, *operands: Node) -> Expression:
    """A new node, with the meaning that the name has for the rule."""
    return Expression(name, operands, form=_form(rule, name))


def _form(rule: Rule, name: str) -> Form | None:
    for node in expressions(rule.search):
        if node.opcode == name:
            return node.form
    return rule.home.checkout.form(name) if rule.home else undeclared_form(name, rule.release, in_tree=False)


def constant(bits: int, kind: SizeKind, is_float: bool) -> Constant:
    """Where the size is free, a negative number stands for its bits at every size."""
    if kind.size == 1:
        return Constant(bool(bits))
    if is_float and kind.size in FORMATS and not 0 < bits < FORMATS[kind.size].smallest_normal:
        return Constant(FORMATS[kind.size].decode(bits))
    value = signed(bits, kind.size)
    return Constant(value if kind.free >= 0 or -0x100 <= value < 0 else bits)


def with_nodes(rule: Rule, new: Mapping[Node, Node]) -> Rule:
    return edited(rule, lambda node: new.get(node, node))


def with_sizes(rule: Rule, shape: Shape, sizes: dict[int, int]) -> Rule:
    """The rule with some size classes fixed. Each size is written once, on a variable if there is one."""
    marked: set[Node] = set()
    for group in sizes:
        members = [
            x for x in nodes(rule.search) if shape.class_of[x] == group and not isinstance(x, Constant)
        ]
        if not any(isinstance(x, Expression) and x.opcode in UNSIZED_CONVERSIONS for x in members):
            marked.update(sorted(members, key=lambda x: isinstance(x, Expression))[:1])

    def sized(node: Node) -> Node:
        size = sizes.get(shape.class_of.get(node, -1))
        if size and isinstance(node, Expression) and node.opcode in UNSIZED_CONVERSIONS:
            return replace(node, opcode=f"{node.opcode}{size}", form=_form(rule, f"{node.opcode}{size}"))
        return replace(node, size=size) if node in marked and not isinstance(node, Constant) else node

    return edited(rule, sized)


class Writer:
    """`fixed` are size classes that the rule is about to fix. `explicit` sizes what no variable does."""

    def __init__(
        self, rule: Rule, shape: Shape, sizing: Sizing, fixed: Collection[int] = (), explicit: bool = False
    ) -> None:
        self._rule, self._shape, self._sizing = rule, shape, sizing
        self._fixed, self._explicit = fixed, explicit

    def _settled(self, kind: SizeKind) -> SizeKind:
        return SizeKind(kind.size) if kind.free in self._fixed else kind

    def _sized(self, node: Expression, kind: SizeKind) -> Expression:
        """It needs a size of its own if only literals share it."""
        opcode = signature_of(node)
        sharing = (x for x, written in zip(node.operands, opcode.inputs, strict=True) if not written.size)
        is_open = not opcode.output.size and all(isinstance(x, Constant) for x in sharing)
        return replace(node, size=kind.size) if self._explicit and is_open and kind.free < 0 else node

    def copy(self, node: Node) -> Node:
        """A part of the search, without what only a search may say."""
        if isinstance(node, Constant):
            return Constant(node.value)
        if isinstance(node, Variable):
            return Variable(node.name, swizzle=node.swizzle)
        kind = self._settled(kind_of(node, self._shape, self._sizing))
        name = self._sizing.opcode(node).name if kind.free < 0 else node.opcode
        plain = instruction(self._rule, name, *map(self.copy, node.operands))
        return self._sized(replace(plain, component=node.component), kind)

    def write(self, tree: Tree, is_float: bool) -> Node:
        """`is_float`: whether the user of the value reads it as a float."""
        kind = self._settled(tree.kind)
        if tree.node:
            return self.copy(tree.node)
        if tree.operation is None:
            return constant(tree.bits, kind, is_float or (tree.is_float and tree.bits != 0))
        opcode, stem = tree.operation.opcode, stem_of(tree.operation.name)
        pairs = zip(tree.operands, opcode.inputs, strict=True)
        operands = [self.write(x, kind.is_float or (opcode.moves and is_float)) for x, kind in pairs]
        if opcode.commutative:  # as people write them: in the order of the names, and literals last
            operands[:2] = sorted(
                operands[:2], key=lambda x: min((v.name for v in occurrences(x)), default="~")
            )
        name = stem if kind.free >= 0 else opcode.name
        return self._sized(instruction(self._rule, name, *operands), kind)


def _options(tree: Tree, release: Release) -> Iterator[tuple[str, str]]:
    name = tree.operation.name if tree.operation and tree.cost else ""
    if name in OPTIONAL:
        yield name, OPTIONAL[name].format(size=tree.kind.size)
    elif name in MULTIPLY_ADDS and release.ffma_is_fused:
        yield name, f"(options->float_mul_add{tree.kind.size} & nir_float_muladd_support_has_{name})"
    for operand in tree.operands:
        yield from _options(operand, release)


def enabling_condition(rule: Rule, tree: Tree) -> str:
    """The rule's own, and the option for each opcode that a back end has to ask for."""
    searched = {node.opcode for node in expressions(rule.search)}
    needed = [
        x for name, x in _options(tree, rule.release) if name not in searched and x not in rule.condition
    ]
    if not needed:
        return rule.condition
    own = [] if rule.condition == "true" else [f"({rule.condition})"]
    return " && ".join([*own, *dict.fromkeys(needed)])
