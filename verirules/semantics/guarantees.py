"""What a match guarantees, for one rule at one sizing.

The prover assumes this and no more. The optimizer makes sure of it, and `lint`, repairs and `explain` read
it. A marker counts only where the release's matcher enforces it.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from ..errors import InputError
from ..opcodes.opcode import CONTRACT, FLOAT_FLAGS, INEXACT, Type
from ..opcodes.table import UnmodelledError
from ..rules.pattern import Constant, Expression, Node, Rule, Variable, expressions, nodes, occurrences
from ..rules.sizes import Shape, Sizing, infer_sizes
from ..terms.formats import FORMATS
from .condition_lookup import check_conditions, condition_of
from .conditions import CONDITIONS, NO_CONDITION, Condition
from .enabling import enabling


def assumed(rule: Rule, node: Node) -> Condition:
    """A condition with no model assumes nothing."""
    return condition_of(rule, node) or NO_CONDITION


def shape_of(rule: Rule) -> Shape:
    """Raises InputError for an ill-formed rule; its subclasses tell a missing model and a dead search."""
    if rule.unchecked:
        raise UnmodelledError(rule.syntax_error)
    if rule.syntax_error:
        raise InputError(rule.syntax_error)
    check_conditions(rule)
    searched = {node.condition for node in nodes(rule.search) if not isinstance(node, Constant)}
    for node in nodes(rule.replace):
        name = None if isinstance(node, Constant) else node.condition
        if name and name not in CONDITIONS and name not in searched:
            raise InputError(f"{name!r} in the replacement is neither a flag nor a known condition")
    return infer_sizes(rule, [node for node in expressions(rule.search) if assumed(rule, node).holds_floats])


def float_nodes(rule: Rule, sizing: Sizing) -> set[Node]:
    """The nodes that hold floats: those next to a float operation, or joined to one by moves."""
    found: set[object] = {rule.search} if assumed(rule, rule.search).holds_floats else set()
    links: list[tuple[object, object]] = [(rule.search, rule.replace)]
    every = [*nodes(rule.search), *nodes(rule.replace)]
    for node in every:
        if isinstance(node, Variable):
            links.append((node, node.name))
        elif isinstance(node, Expression):
            opcode = sizing.opcode(node)
            parts = zip((node, *node.operands), (opcode.output, *opcode.inputs), strict=True)
            found.update(part for part, kind in parts if kind.is_float)
            if opcode.moves:
                links += [(node, operand) for operand in opcode.arms(node.operands)]
    while fresh := [link for link in links if (link[0] in found) != (link[1] in found)]:
        found.update(*fresh)
    return {node for node in every if node in found}


def checked_occurrences(rule: Rule) -> list[Variable]:
    """Those whose `#`, type and condition the matcher enforces, from left to right."""
    every = occurrences(rule.search)
    if rule.release.conditions_checked_everywhere:
        return every
    first = {node.name: node for node in reversed(every)}
    return [node for node in every if node is first[node.name]]


@lru_cache(maxsize=1024)
def literal_bits(node: Constant, size: int, rule: Rule) -> tuple[int, ...]:
    """The bit patterns of this size that a literal of the search matches."""
    if not isinstance(node.value, float):
        return (node.value % (1 << size),)
    form = FORMATS.get(size)
    if form is None or form.decode(form.encode(node.value)) != node.value:
        return ()
    if node.value == 0 and rule.release.zero_matches_both_signs:
        return 0, form.sign
    return (form.encode(node.value),)


@lru_cache(maxsize=1024)
def built_bits(node: Constant, size: int) -> int:
    """The bits of a constant in the replacement. Mesa rounds a half to single precision first."""
    if not isinstance(node.value, float):
        return int(node.value != 0) if size == 1 else node.value % (1 << size)
    single = FORMATS[32].decode(FORMATS[32].encode(node.value))
    return FORMATS[size].encode(single if size == 16 else node.value)


@dataclass(frozen=True, eq=False)
class Guarantees:
    rule: Rule
    shape: Shape
    sizing: Sizing
    extra: Collection[str] = ()  # markers that are taken to be on every node of the search
    honours_inexact: bool = True  # false: as if the rule had no `~` and no `contract`

    @cached_property
    def checked(self) -> frozenset[Variable]:
        return frozenset(checked_occurrences(self.rule))

    @cached_property
    def constants(self) -> frozenset[str]:
        """The variables that are literals of the program."""
        return frozenset(node.name for node in self.checked if node.is_constant)

    @cached_property
    def undefined(self) -> frozenset[str]:
        return frozenset(node.name for node in self.checked if assumed(self.rule, node).is_undefined)

    def literal(self, node: Constant) -> tuple[int, ...]:
        return literal_bits(node, self.sizing[node], self.rule)

    @cached_property
    def users(self) -> Condition:
        """What is known of the root's users."""
        return assumed(self.rule, self.rule.search)

    @cached_property
    def lane_counts(self) -> tuple[int, ...]:
        """Those at which the rule must be proved, least first. They stand for all that it matches."""
        return self.shape.lane_counts[:1] if self.users.only_scalars else self.shape.lane_counts

    def operands(self) -> Iterator[tuple[Expression, Node, Type]]:
        """For each operand in the search: the instruction that reads it, itself, and its type there."""
        for parent in expressions(self.rule.search):
            for operand, kind in zip(parent.operands, self.sizing.opcode(parent).inputs, strict=True):
                yield parent, operand, kind

    def _beneath(self, marker: str) -> frozenset[Expression]:
        """The nodes whose instructions may not be exact because of this marker."""
        search = expressions(self.rule.search)
        marked = [node for node in search if marker in node.flags or marker in self.extra]
        if not marked or not self.honours_inexact:
            return frozenset()
        if not self.rule.release.markers_are_scoped:
            return frozenset(node for node in search if "ignore_exact" not in node.flags)
        beneath = (node for top in marked for node in expressions(top))
        return frozenset(node for node in beneath if INEXACT in self.sizing.opcode(node).carries)

    def _on_floats(self, found: frozenset[Expression]) -> frozenset[Expression]:
        return frozenset(node for node in found if self.sizing.opcode(node).carries)

    @cached_property
    def regroupable(self) -> frozenset[Expression]:
        """The nodes that `~` covers."""
        return self._on_floats(self._beneath(INEXACT))

    @cached_property
    def inexact(self) -> frozenset[Expression]:
        """The nodes that may lose their rounding: those that `~` or `contract` covers."""
        return self.regroupable | self._on_floats(self._beneath(CONTRACT))

    def _enforced_flags(self, node: Expression) -> frozenset[str]:
        opcode, own = self.sizing.opcode(node), node.flags.intersection(FLOAT_FLAGS)
        written = own | frozenset(self.extra).intersection(FLOAT_FLAGS)
        if self.rule.release.markers_are_scoped:
            flags = written & opcode.carries
        elif self.sizing[node] < 16:  # the matcher looked the flag up by the size of the result
            flags = frozenset()
        else:
            flags = own if opcode.moves else written
        if sizes := opcode.float_sizes(self.sizing.instruction_size(node)):
            flags |= frozenset.intersection(*map(enabling(self.rule.condition).waived_flags, sizes))
        return flags

    def _root_select_is_inexact(self) -> bool:
        """Before 26.1, a root with `~` had to be free of float controls, whatever its opcode."""
        root = self.rule.search
        if self.rule.release.markers_are_scoped or not (self.honours_inexact and INEXACT in root.flags):
            return False
        is_select = self.sizing.opcode(root).selector is not None and self.sizing[root] in FORMATS
        return is_select and root in float_nodes(self.rule, self.sizing)

    @cached_property
    def flags(self) -> dict[Expression, frozenset[str]]:
        """For each instruction: nsz, nnan, ninf and the no-wrap flags that a proof may rely on."""
        flags = {}
        for node in expressions(self.rule.search):
            flags[node] = self._enforced_flags(node)
            if node in self.regroupable:
                flags[node] |= self.sizing.opcode(node).carries.intersection(FLOAT_FLAGS)
            if node is self.rule.search and self._root_select_is_inexact():
                flags[node] |= frozenset(FLOAT_FLAGS)
            if no_wrap := assumed(self.rule, node).no_wrap:
                flags[node] |= {no_wrap}
        return flags

    @cached_property
    def required(self) -> dict[Expression, frozenset[str]]:
        """For each instruction: the markers that Mesa's matcher tests it for."""
        search, under_tilde = self.rule.search, self._beneath(INEXACT)
        required = {node: self._enforced_flags(node) for node in expressions(search)}
        for node in under_tilde | self._beneath(CONTRACT):
            required[node] |= {CONTRACT}
        for node in under_tilde:
            # Before 26.1, `~` asked more than `contract` only where it stood on the root.
            if self.rule.release.markers_are_scoped or (node is search and INEXACT in search.flags):
                required[node] |= {INEXACT}
        return required

    def may_coincide(self, a: Node, b: Node) -> bool:
        """Whether two nodes of the search may match one and the same value. A doubt is a yes."""
        if self.sizing[a] != self.sizing[b]:
            return False
        if isinstance(b, Variable):
            a, b = b, a
        if isinstance(a, Variable):  # no value is computed from itself
            return isinstance(b, Variable) or all(a.name != inner.name for inner in occurrences(b))
        if isinstance(a, Constant) and isinstance(b, Constant):
            return not {*self.literal(a)}.isdisjoint(self.literal(b))
        if not (isinstance(a, Expression) and isinstance(b, Expression)):
            return False
        opcode = self.sizing.opcode(a)
        return opcode.name == self.sizing.opcode(b).name and any(
            all(map(self.may_coincide, a.operands, order)) for order in opcode.orders(b.operands)
        )
