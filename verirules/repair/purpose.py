"""What a rule is for, which a repair must keep: its gain, or the lowering that a back end asked for."""

from collections.abc import Hashable, Iterable
from contextlib import suppress

from ..errors import InputError
from ..rules.pattern import Constant, Expression, Node, Rule, Variable, expressions, occurrences, signature_of
from ..rules.sizes import Sizing
from ..semantics.enabling import enabling
from ..semantics.guarantees import shape_of
from ..synthesis.cost import Prices

Sizes = tuple[int, ...]  # of a search's root, and of its operands
_NEUTRAL = {
    **dict.fromkeys(("ishl", "ishr", "ushr", "iadd", "isub", "ior", "ixor"), 0),
    **dict.fromkeys(("imul", "idiv", "udiv"), 1),
    "iand": -1,
}
_IDEMPOTENT = ("min", "max", "and", "or", "hadd", "rhadd")  # without their first letter
_MODIFIERS = ("fcanonicalize", "fneg", "fabs")  # most hardware has them for nothing


def _takes_every_use(rule: Rule) -> bool:
    """Of one opcode, at some sizes."""
    root, written = rule.search, occurrences(rule.search)
    if len(expressions(root)) > 1 or root.condition or root.flags or rule.when:
        return False
    is_plain = not any(node.is_constant or node.condition for node in written)
    return is_plain and len({node.name for node in written}) == len(root.operands)


def is_needed_lowering(rule: Rule) -> bool:
    """A back end has asked for an opcode to go, and cannot compile an instruction that the rule leaves."""
    return _takes_every_use(rule) and enabling(rule.condition).is_lowering


def may_be_lowering(rule: Rule) -> bool:
    """A driver's own pass needs no option to expand an opcode."""
    sizing = shape_of(rule).widest
    return _takes_every_use(rule) and Prices(rule, sizing)[rule.replace].instructions > 1


def sizes_of(rule: Rule, sizing: Sizing) -> Sizes:
    return tuple(sizing[node] for node in (rule.search, *rule.search.operands))


def _beside(rule: Rule, opcode: str, others: Iterable[Rule]) -> list[Rule]:
    """The other rules for an opcode that are in the rule's pass, and are on whenever it is."""
    return [
        other
        for other in others
        if other.search.opcode == opcode and other.condition in ("true", rule.condition)
        if (other.file, other.pass_name) == (rule.file, rule.pass_name)
        if (other.line, other.content) != (rule.line, rule.content)
    ]


def lowered_elsewhere(rule: Rule, others: Iterable[Rule]) -> tuple[Sizes, ...]:
    """The sizes at which a lowering is not needed, because another rule does the same job."""
    found: set[Sizes] = set()
    for other in _beside(rule, rule.search.opcode, others) if _takes_every_use(rule) else ():
        with suppress(InputError):
            if _takes_every_use(other):
                found.update(sizes_of(other, sizing) for sizing in shape_of(other).sizings())
    return tuple(sorted(found))


def repeats_another(repaired: Rule, rule: Rule, others: Iterable[Rule]) -> bool:
    """If so, the better repair is to delete the rule."""
    return any(
        _matches(other) == _matches(repaired) for other in _beside(rule, repaired.search.opcode, others)
    )


def _matches(rule: Rule) -> list[object]:
    return [_shape(rule.search), rule.when, *((x.condition, x.is_constant) for x in occurrences(rule.search))]


def _stem(node: Expression) -> str:
    return node.opcode.rstrip("0123456789") if signature_of(node).converts else node.opcode


def _shape(node: Node) -> Hashable:
    """Equal for trees that differ only in markers, sizes and the order of operands that commute."""
    if not isinstance(node, Expression):
        return str(node) if isinstance(node, Constant) else (node.name, node.swizzle)
    operands = [repr(_shape(operand)) for operand in node.operands]
    return _stem(node), node.component, tuple(min(map(list, signature_of(node).orders(operands))))


class _Rematch:
    """Whether the search is sure to match a part of its own replacement."""

    def __init__(self, rule: Rule, sizing: Sizing) -> None:
        self._prices, self._sizing = Prices(rule, sizing), sizing

    def __call__(self, pattern: Node, built: Node, bound: dict[str, Hashable]) -> bool:
        if isinstance(pattern, Constant):
            return _shape(pattern) == _shape(built)
        folds = self._prices.folds(built)
        if pattern.size not in (None, self._sizing[built]):
            return False
        if pattern.condition and (folds or pattern.condition != "is_not_const"):
            return False
        if isinstance(pattern, Variable):
            is_same = bound.setdefault(pattern.name, _shape(built)) == _shape(built)
            return is_same and (folds or not pattern.is_constant)
        if folds or not isinstance(built, Expression):
            return False
        if (pattern.opcode, pattern.component) != (built.opcode, built.component):
            return False
        for order in signature_of(pattern).orders(built.operands):
            trial = dict(bound)
            if all(self(part, operand, trial) for part, operand in zip(pattern.operands, order, strict=True)):
                bound.update(trial)
                return True
        return False


def rebuilds_search(rule: Rule) -> bool:
    """Whether the replacement holds the search, or something else that the rule would rewrite for ever."""
    searched, matches = _shape(rule.search), _Rematch(rule, shape_of(rule).widest)
    return any(
        _shape(part) == searched or (not rule.when and matches(rule.search, part, {}))
        for part in expressions(rule.replace)
    )


def idle_steps(rule: Rule) -> int:
    """How many instructions of the replacement only pass an operand on."""
    class_of = shape_of(rule).class_of

    def is_idle(node: Expression) -> bool:
        if _stem(node) in ("i2i", "u2u"):
            return class_of[node] == class_of[node.operands[0]]
        if len(node.operands) != 2:
            return False
        first, second = node.operands
        if isinstance(second, Constant) and type(second.value) is int:
            return _NEUTRAL.get(node.opcode) == second.value
        return node.opcode[1:] in _IDEMPOTENT and _shape(first) == _shape(second)

    return sum(map(is_idle, expressions(rule.replace)))


def paid_steps(side: Node) -> int:
    return sum(node.opcode not in _MODIFIERS for node in expressions(side))


def price(rule: Rule, side: Node, sizing: Sizing) -> float:
    prices = Prices(rule, sizing)
    modifiers = {prices.identity(node) for node in expressions(side) if node.opcode in _MODIFIERS}
    return sum(0.1 if key in modifiers else cost for key, cost in prices.instructions(side).items())
