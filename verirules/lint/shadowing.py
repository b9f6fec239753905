"""Rules that never fire because earlier ones take all their matches, and rules that others repeat."""

from collections.abc import Iterable, Sequence

from ..optimizer.matcher import ops_of
from ..prove.results import Severity
from ..rules.pattern import Constant, Expression, Node, Rule, Variable, occurrences, signature_of
from ..rules.sizes import Sizing
from .covering import Cover, Order
from .fault import Fault, cited, lines_of
from .patterns import Pattern
from .switches import implies_one_of

_DUPLICATE = "the same rewrite is made first at {}"
_SHADOWED = "all that it matches is taken first at {}"
_SPECIAL_CASE = "a special case of {}; it is needed only if a rule in between would match"
_OTHER_OPTIONS = "the same rewrite is made at {}, under another condition"
_MAX_CITED = 3
_RESULT_MARKERS = ("!", "preserve")


def _built(node: Node, rule: Rule, sizing: Sizing, renamed: dict[str, Node]) -> str:
    """A text that is equal for nodes which build the same instructions."""
    if isinstance(node, Constant):
        return repr(node.value if isinstance(node.value, float) else node.value % (1 << sizing[node]))
    if isinstance(node, Variable):
        target = renamed.get(node.name, node)
        name = target.name if isinstance(target, Variable) else str(target)
        return name + str(node.swizzle or "")
    operands = [_built(operand, rule, sizing, renamed) for operand in node.operands]
    if signature_of(node).commutative:
        operands[:2] = sorted(operands[:2])
    op = sizing.opcode(node).name if len(ops_of(node, rule)) > 1 else node.opcode
    markers = sorted(flag for flag in node.flags if flag.startswith(_RESULT_MARKERS))
    return f"{op}{markers}{node.component}({','.join(operands)})"


def _rewrites_alike(rule: Rule, sizing: Sizing, cover: Cover) -> bool:
    renamed = {node.name: cover.counterparts[node] for node in occurrences(cover.rule.search)}
    if any(isinstance(node, Expression) for node in renamed.values()):
        return False
    theirs = _built(cover.rule.replace, cover.rule, cover.sizing, renamed)
    return theirs == _built(rule.replace, rule, sizing, {})


def enough_of(rule: Rule, covers: Iterable[Cover]) -> list[Cover]:
    """The first covers that between them are enabled whenever the rule is; none if there are no such."""
    covers = [cover for cover in covers if not cover.guards]
    for cover in covers:
        if implies_one_of(rule.condition, [cover.rule.condition]):
            return [x for x in covers if x.rule is cover.rule]
    if not covers or not implies_one_of(rule.condition, (cover.rule.condition for cover in covers)):
        return []
    for spare in reversed([cover.rule for cover in covers]):
        rest = [cover for cover in covers if cover.rule is not spare]
        if implies_one_of(rule.condition, (cover.rule.condition for cover in rest)):
            covers = rest
    return covers


def _takers(pattern: Pattern, order: Order, later: bool = False) -> dict[Rule, bool]:
    """The rules that between them take every match, and whether each makes the same rewrite."""
    rule = pattern.rule
    takers: dict[Rule, bool] = {}
    for sizing in pattern.sizings():
        covers = enough_of(rule, order.covers(pattern, sizing, later))
        if not covers:
            return {}
        for other in dict.fromkeys(cover.rule for cover in covers):
            alike = any(_rewrites_alike(rule, sizing, cover) for cover in covers if cover.rule is other)
            takers[other] = takers.get(other, True) and alike
    return takers


def _twins(pattern: Pattern, order: Order) -> set[Rule]:
    """The earlier rules that make the same rewrite of every match, whatever enables them."""
    rule, twins = pattern.rule, None
    for sizing in pattern.sizings():
        found = {
            x.rule for x in order.covers(pattern, sizing) if not x.guards and _rewrites_alike(rule, sizing, x)
        }
        twins = found if twins is None else twins & found
        if not twins:
            break
    return twins or set()


def _fault(kind: str, severity: Severity, rule: Rule, words: str, others: Iterable[Rule]) -> Fault:
    others = sorted(others, key=lambda other: other.line)
    lines = f"{kind}: {words.format(lines_of(others))}", *map(cited, others[:_MAX_CITED])
    return Fault(kind, severity, rule, lines, tuple(others))


def shadow_faults(patterns: Sequence[Pattern], order: Order) -> list[Fault]:
    """For all the rules of one pass."""
    faults, alive = [], []
    for pattern in patterns:
        if not (takers := _takers(pattern, order)):
            alive.append(pattern)
        elif all(takers.values()):
            faults.append(_fault("duplicate", "warning", pattern.rule, _DUPLICATE, takers))
        else:
            faults.append(_fault("shadowed", "warning", pattern.rule, _SHADOWED, takers))
    living = {pattern.rule for pattern in alive}
    for pattern in alive:
        takers = _takers(pattern, order, later=True)
        if takers and all(takers.values()) and living.issuperset(takers):
            faults.append(_fault("duplicate", "note", pattern.rule, _SPECIAL_CASE, takers))
        elif pattern.rule.condition != "true" and (twins := _twins(pattern, order) & living):
            faults.append(_fault("duplicate", "note", pattern.rule, _OTHER_OPTIONS, twins))
    return faults
