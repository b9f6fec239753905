"""From one proved rule to the most general rules that it is a case of."""

from collections.abc import Collection, Iterator
from math import prod

from ...rules.pattern import Constant, Rule, nodes
from ...semantics.guarantees import assumed, shape_of
from ...synthesis.cheaper import fewest_flags
from ...synthesis.holding import Judge
from ...synthesis.replacements import plainest_instance
from ...synthesis.safety import is_safe, with_preserve_markers
from ...synthesis.vocabulary import PORTABLE
from .constants import freed
from .parts import without_needless_hashes, without_needless_parts
from .sizes import at_all_sizes, with_free_sizes
from .symbols import Symbolic, symbolic_forms

_ATTEMPTS, _ATTEMPTS_UNPRUNED = 10, 2  # at ways of freeing literals
_MOST_FORMS = 2


def _narrowness(rule: Rule) -> float:
    """A literal admits one value, and a condition some."""
    every = list(nodes(rule.search))
    conditions = sum(not isinstance(x, Constant) and assumed(rule, x).assumes_something for x in every)
    return sum(isinstance(node, Constant) for node in every) + 0.6 * (conditions + (rule.when is not None))


def _sizings(rule: Rule) -> int:
    return prod(map(len, shape_of(rule).choices))


def _with_symbols(
    rule: Rule, seconds: float, opcodes: Collection[str], only_total: bool, attempts: int
) -> Iterator[Rule]:
    instance = plainest_instance(rule)
    assert instance
    total: list[Symbolic] = []
    for symbolic in symbolic_forms(instance):
        if attempts and not any(wider.includes(symbolic) for wider in total):
            attempts -= 1
            found = freed(symbolic, Judge(seconds), opcodes, only_total)
            if found and is_safe(found.rule, seconds):
                yield found.rule
                if found.is_total:
                    total.append(symbolic)


def _forms(rule: Rule, seconds: float, opcodes: Collection[str], only_total: bool = False) -> list[Rule]:
    """At the rule's own sizes, the widest first."""
    pruned = without_needless_parts(rule, Judge(seconds))
    forms = list(_with_symbols(pruned, seconds, opcodes, only_total, _ATTEMPTS)) or [pruned]
    # A part may be needless only for the literals that the rule happens to have.
    if pruned is not rule and (least := min(map(_narrowness, forms))):
        whole = _with_symbols(rule, seconds, opcodes, only_total, _ATTEMPTS_UNPRUNED)
        forms += [form for form in whole if _narrowness(form) < least]
    return sorted(forms, key=_narrowness)[:_MOST_FORMS]


def _finished(form: Rule, seconds: float) -> list[Rule]:
    judge = Judge(seconds)
    form = without_needless_parts(without_needless_hashes(form, judge), judge)
    return [with_preserve_markers(rule, seconds) for rule in at_all_sizes(fewest_flags(form, judge), judge)]


def generalize(rule: Rule, seconds: float, *, opcodes: Collection[str] = PORTABLE) -> list[Rule]:
    """Proved rules that each match all that `rule` does, or its like at another size. The widest is first.

    `rule` must hold. `seconds` is for the proof of one instance. A replacement of another form, which some
    constants may need, is made of `opcodes`.
    """
    families = [_finished(form, seconds) for form in _forms(rule, seconds, opcodes)]
    best, wide = families[0][0], with_free_sizes(rule, Judge(seconds))
    # At one size, too much may hold: every byte of an 8-bit value is the first. So try the sizes first too.
    if _sizings(wide) > _sizings(best):
        other = _finished(_forms(wide, seconds, opcodes, only_total=True)[0], seconds)
        if _sizings(other[0]) > _sizings(best) and _narrowness(other[0]) <= _narrowness(best):
            families = [other]
    return list({each.content: each for family in families for each in family}.values())
