"""Late rules that form an instruction which an earlier pass has lowered, and which then stays."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ..optimizer.matcher import ops_of
from ..rules.pattern import Expression, Rule, Variable, expressions
from ..semantics.enabling import enabling
from .fault import Fault, cited
from .patterns import Pattern
from .seeds import Seed, variants
from .switches import choices_enabling, is_on, spelled
from .trial import Trial


def _opcodes(rule: Rule, found: Iterable[Expression]) -> set[str]:
    return {op for node in found for op in ops_of(node, rule)}


def takes_every_use(rule: Rule) -> bool:
    """Whether the rule replaces an opcode by others, whatever its operands are."""
    operands = rule.search.operands
    names = {x.name for x in operands if isinstance(x, Variable) and not (x.is_constant or x.condition)}
    plain = len(names) == len(operands) and not (rule.search.flags or rule.search.condition or rule.when)
    gone = _opcodes(rule, [rule.search]).isdisjoint(_opcodes(rule, expressions(rule.replace)))
    return plain and gone


def _removes_opcode(rule: Rule) -> bool:
    """Whether the rule lowers every use of an opcode, because an option asks for it."""
    return takes_every_use(rule) and enabling(rule.condition).is_lowering


def _survivals(trial: Trial, pattern: Pattern, lowering: Pattern) -> Iterator[Fault]:
    rule, lowered = pattern.rule, lowering.rule
    for choice in choices_enabling(lowered.condition):
        for variant in variants(pattern) if choice and is_on(rule.condition, choice) else ():
            seed = Seed(pattern, *variant)
            term, outcome = seed.text, trial.run(seed, choice)
            left = [x for x in seed.function.instructions() if x.op in _opcodes(lowered, [lowered.search])]
            if outcome.fired[:1] == [rule] and not outcome.loop and any(map(lowering.fits, left)):
                lines = (
                    f"undoes a lowering: with the options {spelled(choice)}, {term} becomes {seed.text}",
                    f"the back end gets {left[0].op}, unless {lowered.pass_name} runs again",
                    cited(lowered),
                )
                yield Fault("undoes-lowering", "note", rule, lines, (lowered,))


def relowering_faults(trial: Trial, late: Iterable[Pattern], earlier: Sequence[Pattern]) -> Iterator[Fault]:
    """`trial` runs the late pass."""
    lowerings: dict[str, list[Pattern]] = defaultdict(list)
    for pattern in earlier:
        for op in _opcodes(pattern.rule, [pattern.rule.search]) if _removes_opcode(pattern.rule) else ():
            lowerings[op].append(pattern)
    for pattern in late:
        rule = pattern.rule
        searched = _opcodes(rule, expressions(rule.search))
        formed = _opcodes(rule, expressions(rule.replace)) - searched
        undone = (lowering for op in sorted(formed) for lowering in lowerings[op])
        faults = (fault for lowering in undone for fault in _survivals(trial, pattern, lowering))
        if fault := next(faults, None):
            yield fault
