"""What a proof takes for granted about a match, in words."""

from collections.abc import Iterator

from ..opcodes.opcode import CONTRACT, INEXACT, NINF, NNAN, NSZ, Type
from ..rules.pattern import Constant, Expression, Rule, Variable, expressions, nodes
from ..semantics.condition_lookup import condition_of
from ..semantics.enabling import enabling
from ..semantics.guarantees import Guarantees, shape_of
from ..semantics.site import OperandUse
from ..terms.floats import number
from ..terms.graph import TRUE
from .findings import counted

_MARKERS = {
    NSZ: "may ignore the sign of a zero",
    NNAN: "is undefined on a NaN operand or result",
    NINF: "is undefined on an infinite operand or result",
    INEXACT: "may be rewritten by any identity of real numbers, and has nsz, nnan and ninf",
    CONTRACT: "may skip a rounding, but not be regrouped",
}
_NAN = number(float("nan"), 32)
_NO_MODEL = "has a condition with no model, so nothing is assumed"


def _words(rule: Rule, node: Variable | Expression, kind: Type | None = None) -> str:
    condition = condition_of(rule, node)
    if condition is None:
        return f"{_NO_MODEL} ({node.condition})"
    admits_nan = False
    if kind and condition.is_range and condition.each_lane:
        on_integers = not kind.is_float and rule.release.integer_sign_conditions
        admits_nan = not on_integers and condition.each_lane(_NAN, OperandUse("float", rule.release)) is TRUE
    return f"{condition.words}{', or NaN' if admits_nan else ''} ({node.condition})"


def _about_variables(guarantees: Guarantees) -> Iterator[str]:
    rule = guarantees.rule
    kinds = {operand: kind for _, operand, kind in guarantees.operands()}
    enforced = {(node.name, node.condition) for node in guarantees.checked}
    for node in nodes(rule.search):
        if not isinstance(node, Variable):
            continue
        if node not in guarantees.checked:
            if node.condition and (node.name, node.condition) not in enforced:
                yield f"nothing from {node}: this release checks only a variable's first occurrence"
            continue
        if node.is_constant:
            yield f"{node.name} is a constant"
        if node.size:
            yield f"{node.name} has {counted(node.size, 'bit')}"
        if node.kind == "bool":
            yield f"{node.name} is a boolean: zero or all ones"
        if node.condition:
            yield f"{node.name} {_words(rule, node, kinds[node])}"


def _named(node: Expression) -> str:
    operands = (
        x.name if isinstance(x, Variable) else x if isinstance(x, Constant) else "..." for x in node.operands
    )
    return f"{node.opcode}({', '.join(map(str, operands))})"


def _about_instructions(guarantees: Guarantees) -> Iterator[str]:
    rule = guarantees.rule
    for node in expressions(rule.search):
        if node.size:
            yield f"{_named(node)} has {counted(node.size, 'bit')}"
        if node.condition:
            yield f"{_named(node)} {_words(rule, node)}"
        beneath = expressions(node if rule.release.markers_are_scoped else rule.search)
        for marker, words in _MARKERS.items():
            if marker in (INEXACT, CONTRACT):
                if marker in node.flags and not guarantees.inexact.isdisjoint(beneath):
                    covered = "the whole search" if rule.search in beneath else _named(node)
                    yield f"{covered} {words} ({marker})"
                    continue
            elif marker in guarantees.required[node]:
                yield f"{_named(node)} {words} ({marker})"
                continue
            if marker in node.flags:
                yield f"nothing from {marker} on {_named(node)}: Mesa's matcher does not enforce it there"


def assumptions(rule: Rule) -> list[str]:
    shape = shape_of(rule)
    guarantees = Guarantees(rule, shape, shape.widest)
    lines = [*_about_variables(guarantees), *_about_instructions(guarantees)]
    literals = [node.value for node in nodes(rule.search) if isinstance(node, Constant)]
    if any(isinstance(value, float) and value == 0 for value in literals):
        both = rule.release.zero_matches_both_signs
        lines.append(f"a literal zero matches {'both zeros' if both else 'only the zero of its own sign'}")
    if rule.when:
        lines.append(f"the matched values satisfy: {rule.when}")
    if rule.condition != "true":
        kind = "lowering" if enabling(rule.condition).is_lowering else "rule"
        lines.append(f"the {kind} is enabled: {rule.condition}")
    return list(dict.fromkeys(lines))
