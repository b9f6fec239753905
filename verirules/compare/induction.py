"""Two functions whose loops run in step, so that one iteration of each stands for all.

Each relation between their variables becomes an operand of the effects that enter and repeat the loop. So it
is proved with them: on entry, and for the next iteration.
"""

from collections.abc import Iterator, Mapping, Sequence

from .graph import SELECT, Graph, Scalar, cone
from .relations import Relation, guessed, histories
from .unfolding import Carried, CutLoop, Unfolded, step_of_loop


class _Variables:
    """Those of one function's loops."""

    def __init__(self, unfolded: Unfolded) -> None:
        self.unfolded = unfolded
        self.carried = {x.variable: x for cut in unfolded.cut for x in cut.carried}
        self.unchanging = {x.variable: x.first for x in self._unchanging()}
        self.live = self._live()

    def _unchanging(self) -> Iterator[Carried]:
        """The variables that only ever pass on their first value."""
        number_of = {x.variable: n for n, cut in enumerate(self.unfolded.cut) for x in cut.carried}
        for carried in self.carried.values():
            seen, stack = {carried.variable, carried.first}, [carried.next]
            while stack:
                scalar = stack.pop()
                if scalar in seen:
                    continue
                seen.add(scalar)
                if scalar.op == SELECT:
                    stack += scalar.operands[1:]
                elif number_of.get(scalar, -1) >= number_of[carried.variable]:  # of this loop or an inner one
                    stack += self.carried[scalar][1:]
                else:
                    break
            else:
                yield carried

    def _live(self) -> set[Scalar]:
        seen, stack = set(), [self.unfolded.root]
        while stack:
            scalar = stack.pop()
            if scalar not in seen:
                seen.add(scalar)
                stack += self.carried[scalar][1:] if scalar in self.carried else scalar.operands
        return seen

    def of(self, cut: CutLoop) -> list[Carried]:
        return [x for x in cut.carried if x.variable in self.live]

    def varying(self, cut: CutLoop) -> list[Carried]:
        return [x for x in self.of(cut) if x.variable not in self.unchanging]


def _rebuilt(
    graph: Graph,
    side: _Variables,
    is_after: bool,
    relations: Sequence[list[Relation]],
    definitions: Mapping[Scalar, Scalar],
) -> Unfolded:
    unfolded, image = side.unfolded, dict[Scalar, Scalar]()
    entering = {cut.entering: number for number, cut in enumerate(unfolded.cut)}
    repeating = {cut.repeating: number for number, cut in enumerate(unfolded.cut)}

    def handed(relation: Relation, is_entering: bool) -> tuple[Scalar, Scalar]:
        """This function's side of the relation, on the values that an iteration starts with.

        Anything refines an undefined value, so a later variable must also be shown to be in range.
        """
        is_defined_here = relation.defines_after == is_after
        carried = relation.defined if is_defined_here else relation.source
        value = image[carried.first if is_entering else carried.next]
        if not is_defined_here:
            return relation.converted(graph, value), graph.true
        return value, relation.is_in_range(graph, value) if is_after else graph.true

    for scalar in cone(side.live):
        if scalar in entering or scalar in repeating:
            what, number = (
                ("entering", entering[scalar]) if scalar in entering else ("repeating", repeating[scalar])
            )
            values = tuple(
                [x for relation in relations[number] for x in handed(relation, scalar in entering)]
            )
            image[scalar] = step_of_loop(graph, what, number, image[scalar.operands[0]], values)
        elif scalar in side.unchanging:
            image[scalar] = image[side.unchanging[scalar]]
        elif scalar in definitions:
            image[scalar] = definitions[scalar]
        else:
            image[scalar] = graph.rebuilt(scalar, tuple([image[x] for x in scalar.operands]))
    origins = {image[x]: origin for x, origin in reversed(unfolded.origins.items()) if x in image}
    return Unfolded(image[unfolded.root], origins, [], unfolded.unfinished)


def in_step(graph: Graph, before: Unfolded, after: Unfolded) -> tuple[Unfolded, Unfolded]:
    """Both functions, over the same variables. They must have as many loops that are cut."""
    old, new = _Variables(before), _Variables(after)
    history = histories(graph, {cut: side.of(cut) for side in (old, new) for cut in side.unfolded.cut})
    pairs = zip(before.cut, after.cut, strict=True)
    relations = [guessed(graph, history, old.varying(first), new.varying(second)) for first, second in pairs]
    definitions: dict[Scalar, Scalar] = {}
    for relation in (x for of_loop in relations for x in of_loop):
        source = definitions.get(relation.source.variable, relation.source.variable)
        definitions[relation.defined.variable] = relation.converted(graph, source)
    return _rebuilt(graph, old, False, relations, definitions), _rebuilt(
        graph, new, True, relations, definitions
    )
