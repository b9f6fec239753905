"""Whether the effects of two shaders on one input differ in a way that nothing could excuse.

A pass may know more than the model: what an intrinsic means, that a load sees a store, that a store is
overwritten. A difference that could come from such knowledge is no counterexample.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from ..ir.behaviour import Behaviour, Kind
from ..ir.flags import EXACT, KEEPS_INF, KEEPS_NAN, carried_by
from ..ir.program import UNDEFINED, Function
from .graph import ADDED, STATE, Graph, Scalar
from .replay import ADDRESSES, Replay

_FROM_MEMORY = (Kind.READ, Kind.EFFECT)


class Difference(NamedTuple):
    before: Scalar | None  # the effect; None on the side where it does not happen
    after: Scalar | None
    position: int | None  # of the operand that differs
    conditions: tuple[Sequence[Scalar], Sequence[Scalar]]  # of the branches that each shader took

    @property
    def operands(self) -> tuple[Scalar, Scalar] | None:
        if self.before and self.after and self.position is not None:
            return self.before.operands[self.position], self.after.operands[self.position]
        return None

    @property
    def causes(self) -> tuple[list[Scalar], list[Scalar]]:
        """For each shader, the values that the difference depends on."""
        old, new = (
            [*conditions, *(_that_matter(effect, self.position is None) if effect else ())]
            for effect, conditions in zip((self.before, self.after), self.conditions, strict=True)
        )
        return old, new


def _behaviour(effect: Scalar) -> Behaviour:
    assert effect.call
    return effect.call.behaviour


def _data(effect: Scalar) -> list[Scalar]:
    assert effect.call
    read = zip(effect.operands, effect.call.sources, strict=True)
    return [x for x, source in read if source == effect.call.behaviour.stored]


def _address(store: Scalar) -> list[Scalar]:
    assert store.call
    read = zip(store.operands, store.call.sources, strict=True)
    return [x for x, source in read if source not in (ADDED, store.call.behaviour.stored)]


def _are_at_bytes(first: Scalar, second: Scalar) -> bool:
    """Whether their addresses can be compared."""
    one, other = _behaviour(first), _behaviour(second)
    return one.is_at_byte and other.is_at_byte and one.name == other.name


def _kind_of(result: Scalar) -> Hashable:
    """A replay keeps the results of one kind consistent with each other."""
    return _behaviour(result).name if _behaviour(result).is_at_byte else (result.call, result.size)


def _that_matter(effect: Scalar, is_one_sided: bool) -> Sequence[Scalar]:
    """Its operands. A store that only one shader makes is wrong with any data but what is there already."""
    data = _data(effect)
    is_from_memory = any(x.call and _behaviour(x).kind in _FROM_MEMORY for x in values_under(data))
    return _address(effect) if data and is_one_sided and not is_from_memory else effect.operands[1:]


def _effects_in(function: Function) -> tuple[set[Hashable], Counter[Hashable]]:
    """The kinds of store that it has, and how many of each other effect."""
    effects = [x for x in function.behaviours.values() if x.kind is Kind.EFFECT]
    stores = {x.key for x in effects if x.stored is not None}
    return stores, Counter(x.key for x in effects if x.stored is None)


def values_under(roots: Sequence[Scalar]) -> set[Scalar]:
    """What the roots are computed from, without the states that reads see."""
    found, stack = set(roots), list(roots)
    while stack:
        for operand in stack.pop().operands:
            if operand not in found and operand.size != STATE:
                found.add(operand)
                stack.append(operand)
    return found


class Differences:
    def __init__(
        self, graph: Graph, functions: tuple[Function, Function], roots: tuple[Scalar, Scalar]
    ) -> None:
        self._start, self._roots = graph.start, roots
        (old_stores, old_others), (new_stores, new_others) = map(_effects_in, functions)
        # One kind of effect may have been lowered to another, or a needless barrier removed.
        self._same_stores = new_stores <= old_stores and new_others.keys() <= old_others.keys()
        self._distinct = {x.key for x in functions[0].behaviours.values() if x.is_distinct}
        self._kept = {key for key, count in old_others.items() if new_others[key] == count}

    def first(self, replay: Replay, plain: Replay | None = None) -> Difference | None:
        """With `plain`, a replay of one run, it also looks for an operand that has become undefined."""
        old, new = (replay.trace(root, self._start) for root in self._roots)
        if old is None or new is None:
            return None
        self._replay, self._plain = replay, plain
        found = (Difference(*parts, (old[1], new[1])) for parts in self._candidates(old[0], new[0]))
        return next(filter(self._rests_on_inputs, found), None)

    def _candidates(
        self, old: list[Scalar], new: list[Scalar]
    ) -> Iterator[tuple[Scalar | None, Scalar | None, int | None]]:
        if [x.call for x in old] == [x.call for x in new]:
            # The places may differ because two stores changed order, which is for `_stores` to judge.
            pairs = list(zip(old, new, strict=True))
            moved = [
                (b, a)
                for b, a in pairs
                if _behaviour(b).stored is not None and self._place(b) != self._place(a)
            ]
            if len(moved) == 1 and self._is_lost(moved[0][0], old, new):
                yield from self._operands(*moved[0])
        yield from self._stores(old, new)
        for key in dict.fromkeys(_behaviour(x).key for x in old + new if _behaviour(x).key in self._kept):
            befores, afters = ([x for x in trace if _behaviour(x).key == key] for trace in (old, new))
            if len(befores) > len(afters):
                yield befores[len(afters)], None, None
            elif len(afters) > len(befores):
                yield None, afters[len(befores)], None
            else:
                for pair in zip(befores, afters, strict=True):
                    yield from self._operands(*pair)

    def _place(self, store: Scalar) -> Hashable:
        return store.call, *(int(self._replay[x].bits[0]) for x in _address(store))

    def _is_placed(self, store: Scalar) -> bool:
        return all(map(self._replay.is_steady, _address(store)))

    def _is_lost(self, store: Scalar, own: list[Scalar], other: list[Scalar]) -> bool:
        """Whether only its own shader writes the place, and nothing there could have overwritten it."""
        behaviour, place = _behaviour(store), self._place(store)
        later = own[own.index(store) + 1 :]
        return (
            behaviour.is_visible
            and self._same_stores
            and all(map(self._replay.is_defined, _data(store)))
            and all(self._place(x) != place for x in other + later if x.call is store.call)
            and all(self._is_placed(x) for x in own + other if x.call is store.call)
            and not any(self._may_cover(x, store) for x in later)
            and not any(self._share_bytes(x, store) for x in other)
            and not self._writes_back(store)
        )

    def _writes_back(self, store: Scalar) -> bool:
        """Whether its data was loaded from the same address."""
        address = [int(self._replay[x].bits[0]) for x in _address(store)]
        data = map(self._replay.passed_on, _data(store))
        loads = [x for x in data if x.call and _behaviour(x).kind is Kind.READ]
        return any([int(self._replay[x].bits[0]) for x in load.operands[1:]] == address for load in loads)

    def _share_bytes(self, first: Scalar, second: Scalar) -> bool:
        """Whether stores of two kinds or widths overlap, so that neither tells what is left in memory."""
        if first.call is second.call or not _are_at_bytes(first, second):
            return False
        one, other = (int(self._replay[x.operands[-1]].bits[0]) for x in (first, second))
        return any(
            distance % ADDRESSES < _data(store)[0].size // 8
            for store, distance in ((first, other - one), (second, one - other))
        )

    def _may_cover(self, later: Scalar, store: Scalar) -> bool:
        """A store of another kind or width may overlap this one without having the same place."""
        first, second = _behaviour(store), _behaviour(later)
        if second.stored is None or later.call is store.call or first.space != second.space:
            return False
        if _are_at_bytes(later, store) and self._is_placed(later):
            return self._share_bytes(later, store)
        return True

    def _stores(
        self, old: list[Scalar], new: list[Scalar]
    ) -> Iterator[tuple[Scalar | None, Scalar | None, int | None]]:
        """Compares what is last written to each place."""
        befores, afters = (
            {self._place(x): x for x in t if _behaviour(x).stored is not None} for t in (old, new)
        )
        if not all(map(self._is_placed, [*befores.values(), *afters.values()])):
            return
        for place, store in befores.items():
            if place in afters and self._same_stores:
                for found in self._operands(store, afters[place]):
                    if not any(self._share_bytes(x, store) for x in old + new):
                        yield found
        for place, store in befores.items():
            if place not in afters and self._is_lost(store, old, new):
                yield store, None, None
        for place, store in afters.items():
            if place not in befores and self._is_lost(store, new, old):
                yield None, store, None

    def _operands(self, before: Scalar, after: Scalar) -> Iterator[tuple[Scalar, Scalar, int]]:
        assert before.call
        if before.call is after.call:
            for position, (old, new) in enumerate(zip(before.operands, after.operands, strict=True)):
                if before.call.sources[position] != ADDED and (
                    self._replay.are_apart(old, new, before.call.reads_float(position))
                    or self._became_undefined(old, new)
                ):
                    yield before, after, position

    def _became_undefined(self, before: Scalar, after: Scalar) -> bool:
        plain = self._plain
        if plain is None or plain.is_defined(after) or not self._replay.is_defined(before):
            return False
        old = values_under([before])
        new = values_under([after]) - old
        if not all(map(plain.is_defined, old)) or any(x.freedoms & EXACT and x.rounds for x in old):
            return False
        if plain.passed_on(after).op == UNDEFINED:
            return True
        source = plain.source_of_poison(after)
        # Passes that lower integers to floats do not flag what they build, and mean no harm by it.
        kept = any(x.opcode and carried_by(x.opcode) & ~x.freedoms & (KEEPS_NAN | KEEPS_INF) for x in old)
        return (
            source in new
            and source.opcode is not None
            and (kept or not source.freedoms & (KEEPS_NAN | KEEPS_INF))
        )

    def _rests_on_inputs(self, difference: Difference) -> bool:
        """Whether each unmodelled result that only one shader uses here could really have its value."""
        replay = self._replay
        old, new = (
            {replay.application(x): x for x in values_under(roots) if x.call} for roots in difference.causes
        )
        one_sided = [
            [x for key, x in own.items() if key not in other] for own, other in ((old, new), (new, old))
        ]
        kinds = {_kind_of(x) for side in one_sided for x in side}
        are_distinct = all(_behaviour(x).key in self._distinct for side in one_sided for x in side)
        if all(one_sided) and len(kinds) > 1 and not are_distinct:
            return False  # they may overlap
        return all(self._is_free(x) for side in one_sided for x in side)

    def _is_free(self, result: Scalar) -> bool:
        behaviour, replay = _behaviour(result), self._replay
        if not behaviour.is_input or behaviour.kind not in (Kind.PURE, Kind.READ):
            return False
        if behaviour.kind is Kind.READ and replay.passed_on(result.operands[0]) is not self._start:
            return False
        return all(replay.is_steady(x) for x in result.operands if x.size != STATE)
