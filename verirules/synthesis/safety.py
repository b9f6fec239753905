"""What a new rule needs beyond its proof, so that it is safe to hand over."""

from dataclasses import replace

from ..opcodes.opcode import NSZ
from ..prove.caveats import lost_accuracy, missing_marker, missing_zero_marker
from ..prove.refinement import check
from ..rules.pattern import Expression, Node, Rule, edited, expressions, signature_of
from ..semantics.guarantees import shape_of
from ..semantics.instances import Instance, instances_of
from ..solve.budget import Budget
from .holding import Judge, counted_instances


def _is_boolean_program(instance: Instance) -> bool:
    """Whether all that the search does to single bits is logic, or a conversion."""
    sizing = instance.sizing
    on_bits = (sizing.opcode(x) for x in expressions(instance.rule.search) if sizing.instruction_size(x) == 1)
    return all(opcode.logic or opcode.converts for opcode in on_bits)


def _holds_for_booleans(rule: Rule, seconds: float) -> bool:
    """The verdict leaves out a free size of 1 bit unless the whole rule is logic. Yet the search may be."""
    advisory = (x for x in instances_of(rule, shape_of(rule)) if x.advisory and _is_boolean_program(x))
    return all(check(instance, Budget(seconds)).outcome.proved for instance in advisory)


def _each_sizing(rule: Rule) -> list[Instance]:
    """In its first mode. The one nearest to 32 bits is first."""
    first: dict[tuple[int, ...], Instance] = {}
    for instance in counted_instances(rule):
        first.setdefault(instance.sizing.sizes, instance)
    return [first[sizes] for sizes in sorted(first, key=lambda sizes: sum(abs(x - 32) for x in sizes))]


def is_safe(rule: Rule, seconds: float) -> bool:
    """Of a proved rule. One that holds over the reals may still make noise of ordinary floats."""
    is_noisy = any(lost_accuracy(instance, Budget(seconds)) for instance in _each_sizing(rule))
    return not is_noisy and _holds_for_booleans(rule, seconds)


def holds_safely(rule: Rule, judge: Judge) -> bool:
    return judge.holds(rule) and is_safe(rule, judge.seconds)


def _marked(rule: Rule, marker: str, opcodes: list[str]) -> Rule:
    built = expressions(rule.replace)

    def mark(node: Node) -> Node:
        if not (isinstance(node, Expression) and node in built and node.opcode in opcodes):
            return node
        own = {flag for flag in node.flags if flag.startswith("preserve_")}
        return replace(node, flags=node.flags - own | {"preserve_nan_inf_sz" if own - {marker} else marker})

    return edited(rule, mark)


def with_preserve_markers(rule: Rule, seconds: float) -> Rule:
    """New instructions inherit the flags of the matched ones. Markers keep off those that would harm."""
    for instance in _each_sizing(rule)[:1]:
        if caveat := missing_marker(instance, Budget(seconds)):
            rule = _marked(rule, "preserve_nan_inf", caveat.opcodes)
        if missing_zero_marker(instance, Budget(seconds)):
            heirs = [node.opcode for node in expressions(rule.replace) if NSZ in signature_of(node).carries]
            rule = _marked(rule, "preserve_sz", heirs)
    return rule
