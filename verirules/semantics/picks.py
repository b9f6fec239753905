"""The picks that the search may make: which of them go together, and which are worth trying."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import islice, product

from ..opcodes.opcode import NSZ
from ..terms.floats import is_nan
from ..terms.graph import FALSE, TRUE, Term, all_of, any_of, eq, implies
from ..terms.walk import subterms, variables
from .lowering import Choice, Side
from .operation import Place
from .search import SearchSide

MAX_PICKS = 256


def _is_one_instruction(search: SearchSide, a: Place, b: Place) -> Term:
    """When two places may belong to one instruction: its operands are then equal."""
    if a.node is b.node or not search.instance.guarantees.may_coincide(a.node, b.node):
        return FALSE
    first, second = ([[x.number for x in lanes] for lanes in search.operands(p.node, p.lane)] for p in (a, b))
    return any_of(
        all_of(eq(x, y) for xs, ys in zip(first, order, strict=True) for x, y in zip(xs, ys, strict=True))
        for order in search.instance.sizing.opcode(a.node).orders(second)
    )


def consistent(search: SearchSide) -> Term:
    """Whether the picks are possible even if equal subpatterns matched one instruction, which picks once."""
    alike: dict[Hashable, dict[Place, Term]] = defaultdict(dict)
    for place, choice in list(search.choices.items()):
        if isinstance(place, Place):
            alike[search.instance.sizing.opcode(place.node).name, place.lane, place.what][place] = choice.pick
    possible = TRUE
    for picks in alike.values():
        own = [at for at in picks if at.what in ("open", "narrowing") or NSZ in search.flags[at.node]]
        for place, pick in picks.items():
            twins = [(_is_one_instruction(search, place, other), picks[other]) for other in own]
            if place in own:
                possible &= all_of(implies(same, eq(pick, theirs)) for same, theirs in twins)
            else:  # it has nsz only if it is such a twin, and the rule must hold either way
                is_shared = search.unknown(f"?shared{pick.param.removeprefix('?search')}", 1)
                possible &= eq(pick, is_shared & any_of(same & theirs for same, theirs in twins))
    return possible


def _candidates(choice: Choice, replace: Side, results: list[Term]) -> list[Term]:
    if choice.pick.width == 1:
        return [FALSE, TRUE]
    offers = [other for other in replace.choices.values() if other.pick.width == choice.pick.width]
    if twins := [other.pick for other in offers if other.nan_of is choice.nan_of]:
        return twins
    leaves = [term for term in subterms(*results) if not term.args and term.width == choice.pick.width]
    if choice.nan_of is not None:
        leaves = [term for term in leaves if is_nan(term) is not FALSE]
    return list(dict.fromkeys([*(other.pick for other in offers), *leaves, choice.pick.like(0)]))


def worth_trying(claim: Term, search: SearchSide, replace: Side) -> Iterator[dict[Term, Term]]:
    """Values for the search's picks in the claim. Leaving some out can only cost a proof."""
    present, instance = set(variables(claim)), replace.instance
    choices = [choice for choice in search.choices.values() if choice.pick in present]
    results = []
    if any(choice.pick.width > 1 for choice in choices):
        results = [replace.value(instance.rule.replace, lane).bits for lane in range(instance.lanes)]
    for picks in islice(product(*(_candidates(choice, replace, results) for choice in choices)), MAX_PICKS):
        yield {choice.pick: pick for choice, pick in zip(choices, picks, strict=True)}
