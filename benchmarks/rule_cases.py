"""Making a concrete case of a rule, and asking whether some rules match all that another does.

Neither uses the search or the generalizer: they stand on the kernel and its solver.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from verirules.opcodes.table import UNSIZED_CONVERSIONS
from verirules.rules.pattern import Constant, Expression, Node, Rule, Variable, expressions, occurrences
from verirules.semantics.guarantees import assumed, built_bits, float_nodes
from verirules.semantics.instances import Instance
from verirules.semantics.obligation import Obligation
from verirules.solve.bits.stages import decide
from verirules.solve.budget import Budget
from verirules.synthesis.holding import Judge, counted_instances
from verirules.terms.evaluate import value_of
from verirules.terms.formats import FORMATS
from verirules.terms.graph import Term, all_of, const, eq, implies
from verirules.terms.walk import substitute, variables

_DRAWS = 3000


def _drawn(dice: random.Random, size: int, is_float: bool) -> int:
    """Values such as shaders have: small numbers, powers of two, masks, and any bits."""
    if is_float:
        return FORMATS[size].encode(
            dice.choice([1, 1, 1, -1]) * dice.randint(1, 60) / dice.choice([1, 4, 32])
        )
    small, power, bits = dice.randrange(2, 2 * size + 1), 1 << dice.randrange(size), dice.getrandbits(size)
    half = size // 2
    shaped = [
        -small,
        -power,
        power - 1,
        (power - 1) << small // 4,
        bits << half,
        bits >> half,
        ~(bits >> half),
    ]
    return dice.choice(
        [small, small // 4, small // 2, power, bits, dice.choice([*shaped, ~(bits << half)])]
    ) % (1 << size)


def _values(instance: Instance, dice: random.Random) -> dict[str, int] | None:
    """For the `#` variables, such that the search matches and has a value."""
    floats = float_nodes(instance.rule, instance.sizing)
    symbols = {x.name: x for x in occurrences(instance.rule.search) if x.is_constant}
    obligation = Obligation(instance, instance.ways[0])
    usable = obligation.matchable & ~obligation.never_defined
    lanes = {term: term.param.partition(".")[0] for term in variables(usable)}
    for _ in range(_DRAWS):
        values = {name: _drawn(dice, instance.sizing[x], x in floats) for name, x in symbols.items()}
        known = {term: const(values[name], term.width) for term, name in lanes.items() if name in values}
        if decide(~substitute(usable, known), Budget(1)).refuted:
            return values
    return None


def made_concrete(rule: Rule, dice: random.Random) -> Rule | None:
    """At one size, with literals for its `#` variables, and folded. None where no literal can match."""
    instance = dice.choice([x for x in counted_instances(rule) if x.mode == "ieee"])
    sizing, floats = instance.sizing, float_nodes(rule, instance.sizing)
    if (values := _values(instance, dice)) is None:
        return None
    built = Obligation(instance, instance.ways[0]).replace

    def literal(node: Node, bits: int) -> Constant:
        if sizing[node] == 1:
            return Constant(bool(bits))
        return Constant(FORMATS[sizing[node]].decode(bits) if node in floats else bits)

    def concrete(node: Node, is_built: bool) -> Node:
        if isinstance(node, Constant):
            return node
        if isinstance(node, Variable):
            if node.name in values:
                return literal(node, values[node.name])
            return node if is_built else replace(node, size=sizing[node])
        if (
            is_built
            and not sizing.opcode(node).output.lanes
            and {x.name for x in occurrences(node)} <= {*values}
        ):
            term = built.value(node, 0).number
            return literal(
                node, value_of(term, {x: values.get(x.param.partition(".")[0], 0) for x in variables(term)})
            )
        operands = [concrete(operand, is_built) for operand in node.operands]
        truths = [x.value for x in operands if isinstance(x, Constant) and isinstance(x.value, bool)]
        if is_built and node.opcode == "bcsel" and isinstance(operands[0], Constant):
            return operands[1 if operands[0].value else 2]
        if is_built and node.opcode in ("iand", "ior") and truths:
            if (node.opcode == "ior") in truths:
                return Constant(node.opcode == "ior")
            return next((x for x in operands if not isinstance(x, Constant)), operands[0])
        if node.opcode in UNSIZED_CONVERSIONS:
            return replace(node, opcode=sizing.opcode(node).name, form=None, operands=tuple(operands))
        is_open = not is_built and not sizing.opcode(node).output.size
        return replace(node, operands=tuple(operands), size=sizing[node] if is_open else node.size)

    case = replace(rule, search=concrete(rule.search, False), replace=concrete(rule.replace, True))
    return case if Judge(2).holds(case) else None


def _paired(wide: Instance, ours: Node, narrow: Instance, theirs: Node) -> Iterator[tuple[Node, Node] | None]:
    """Each leaf of the wide search with the part of the narrow one that it takes. None for a mismatch."""
    if wide.sizing[ours] != narrow.sizing[theirs]:
        yield None
    elif not isinstance(ours, Expression):
        is_literal = all(x.name in narrow.guarantees.constants for x in occurrences(theirs))
        needs_literal = isinstance(ours, Constant) or ours.is_constant
        yield (ours, theirs) if is_literal or not needs_literal else None
    elif (
        isinstance(theirs, Expression)
        and wide.sizing.opcode(ours).name == narrow.sizing.opcode(theirs).name
        and wide.guarantees.required[ours] <= narrow.guarantees.required[theirs]
        and ours.condition in (None, theirs.condition)
    ):
        for own, other in zip(ours.operands, theirs.operands, strict=True):
            yield from _paired(wide, own, narrow, other)
    else:
        yield None


def _takes(wide: Instance, narrow: Instance, root: Expression) -> bool:
    pairs = list(_paired(wide, wide.rule.search, narrow, root))
    if None in pairs:
        return False
    theirs, ours = (Obligation(x, x.ways[0]) for x in (narrow, wide))
    bound: dict[str, Node] = {}
    needed: list[Term] = []
    for own, other in pairs:
        value = theirs.search.value(other, 0).number
        if isinstance(own, Constant):
            needed.append(eq(value, built_bits(own, value.width)))
            continue
        needed.append(eq(value, theirs.search.value(bound.setdefault(own.name, other), 0).number))
        if not assumed(wide.rule, own).assumes_something and own.condition not in (
            None,
            getattr(other, "condition", None),
        ):
            return False
    lanes = {term: term.param.partition(".") for term in variables(ours.matchable)}
    inputs = {
        x: theirs.search.value(bound[name], int(n)).number
        for x, (name, _, n) in lanes.items()
        if name in bound
    }
    needed.append(substitute(ours.matchable, inputs))
    return decide(implies(theirs.matchable & ~theirs.never_defined, all_of(needed)), Budget(10)).proved


def covers(rules: Sequence[Rule], original: Rule) -> bool:
    """At each size and mode, one of the rules applies wherever the original does and has a value."""
    wide = [instance for rule in rules for instance in counted_instances(rule)]
    return all(
        any(
            _takes(instance, narrow, root)
            for root in expressions(original.search)
            for instance in wide
            if instance.mode in (narrow.mode, "ieee") and _has_mode(instance, narrow.mode, wide)
        )
        for narrow in counted_instances(original)
    )


def _has_mode(instance: Instance, mode: str, every: Sequence[Instance]) -> bool:
    """A rule without floats has one instance for all modes."""
    return instance.mode == mode or all(x.mode == "ieee" for x in every if x.rule is instance.rule)
