"""A cheaper replacement for a pattern: an exact one if there is one, else one under the fewest flags."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from ..opcodes.opcode import CONTRACT, FLOAT_FLAGS, INEXACT
from ..rules.pattern import Expression, Node, Rule, edited, expressions, signature_of
from ..semantics.conditions import CONDITIONS
from ..semantics.guarantees import float_nodes
from .cost import Price
from .enumeration import Thoroughness
from .holding import Judge
from .replacements import QUICK, ReplacementSearch, plainest_instance, search_alone
from .safety import with_preserve_markers
from .vocabulary import PORTABLE
from .writing import with_nodes

AS_FLOAT = "is_only_used_as_float"
# What a rule may ask of a program: "flags" are nsz, nnan and ninf, and users that read only a float.
LICENCES = ("exact", "flags", "inexact")
_ANY_NUMBER = 99


def _with_flags(rule: Rule) -> Rule:
    release, instance = rule.release, plainest_instance(search_alone(rule))

    def flagged(node: Node) -> Node:
        if not isinstance(node, Expression) or not release.float_flags:
            return node
        return replace(node, flags=node.flags | signature_of(node).carries.intersection(FLOAT_FLAGS))

    search = edited(search_alone(rule), flagged).search
    is_float = instance and rule.search in float_nodes(instance.rule, instance.sizing)
    if is_float and not search.condition and release.has_reached(CONDITIONS[AS_FLOAT].since):
        search = replace(search, condition=AS_FLOAT)
    return replace(rule, search=search)


def _loosened(rule: Rule, licence: str) -> list[Rule]:
    """The rule, and then the rule with more and more of what the licence allows."""
    steps = [rule]
    if licence != "exact" and any(signature_of(node).carries for node in expressions(rule.search)):
        steps.append(flagged := _with_flags(rule))
        if licence == "inexact":
            steps.append(
                replace(rule, search=replace(flagged.search, flags=flagged.search.flags | {INEXACT}))
            )
    return list({str(step.search): step for step in steps}.values())


def _with_flags_at(rule: Rule, place: int, flags: frozenset[str]) -> Rule:
    node = expressions(rule.search)[place]
    return with_nodes(rule, {node: replace(node, flags=flags)})


def fewest_flags(rule: Rule, judge: Judge, given: Expression | None = None) -> Rule:
    """A proved rule without the markers that it does not need. Those of the `given` search stay."""
    own = expressions(given) if given else []

    def attempts() -> Iterator[Rule]:
        """Each is made from the rule as it is by then."""
        if rule.search.condition == AS_FLOAT and not (given and given.condition):
            yield replace(rule, search=replace(rule.search, condition=None))
        for flag in (INEXACT, CONTRACT, *FLOAT_FLAGS):
            for place in range(len(expressions(rule.search))):
                flags = expressions(rule.search)[place].flags
                if flag in flags and not (own and flag in own[place].flags):
                    yield _with_flags_at(rule, place, flags - {flag})
                    flags = expressions(rule.search)[place].flags
                    if flag == INEXACT and flag in flags and rule.release.markers_are_scoped:
                        yield _with_flags_at(rule, place, flags - {flag} | {CONTRACT})

    for attempt in attempts():
        if judge.holds(attempt):
            rule = attempt
    return rule


def cheaper(
    pattern: Rule,
    judge: Judge,
    effort: Thoroughness = QUICK,
    *,
    opcodes: Collection[str] = PORTABLE,
    licence: str = "flags",
    below: int | None = None,
    may_grow: bool = False,
) -> Rule | None:
    """The pattern's search with the cheapest proved replacement that was found. Its own is not read.

    The replacement costs less than `below`, or else than the search. Only with `may_grow` can it have more
    instructions. It uses `opcodes` and the search's own. Raises InputError for an ill-formed search.
    """
    *stricter, loosest = _loosened(pattern, licence)
    last = ReplacementSearch(loosest, judge, effort, opcodes)
    most = Price((below or last.price.cost) - 1, _ANY_NUMBER if may_grow else last.price.instructions)
    # Most patterns have no replacement under any licence, and one look at the loosest shows that.
    if stricter and effort == QUICK and not last.has_candidate(most):
        return None
    for rule in (*stricter, loosest):
        search = last if rule is loosest else ReplacementSearch(rule, judge, effort, opcodes)
        found = search.best(most)
        # An opcode of one size, or a mix of two free sizes, is open only to a rule of one size.
        if found is None and (narrow := search.at_one_size()):
            found = ReplacementSearch(narrow, judge, effort, opcodes).best(most)
        if found:
            return with_preserve_markers(fewest_flags(found.rule, judge, pattern.search), judge.seconds)
    return None
