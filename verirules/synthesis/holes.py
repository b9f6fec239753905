"""Constants of a replacement as unknowns: the kernel's claim about them, and values that make it true."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..rules.pattern import Constant, Node, Rule, Variable, nodes
from ..semantics.guarantees import float_nodes
from ..semantics.instances import Instance
from ..semantics.obligation import Obligation
from ..solve.bits.stages import decide
from ..solve.budget import Budget
from ..terms.floats import fabs, fadd, flt, fmax, fmul, fneg, is_nan, number
from ..terms.formats import FORMATS, NEAREST
from ..terms.graph import Term, all_of, const, var
from ..terms.walk import substitute, variables
from .arrays import Columns, evaluated
from .holding import Judge
from .literals import literals
from .objective import Objective, tolerance
from .replacements import is_sized_alike, plainest_instance
from .samples import InputSampler, steered, unseen_truths
from .vocabulary import Vocabulary, kind_of
from .writing import constant, with_nodes

_ROWS = 256
_ROUNDS = 12  # of guessing and learning
_FOLDING_WORK = 20_000
_SOLVER_EFFORT = 20_000


def _with_unknowns(instance: Instance, holes: Sequence[Constant]) -> Instance:
    """Every lane of a hole reads the first lane of a variable that no rule can name."""
    unknowns: dict[Node, Node] = {x: Variable(f"?hole{n}", swizzle=(0,)) for n, x in enumerate(holes)}
    old, new = instance.rule, with_nodes(instance.rule, unknowns)
    pairs = zip(*([*nodes(rule.search), *nodes(rule.replace)] for rule in (old, new)), strict=True)
    class_of = {now: instance.shape.class_of[before] for before, now in pairs}
    shape, sizing = replace(instance.shape, class_of=class_of), replace(instance.sizing, class_of=class_of)
    return replace(instance, guarantees=replace(instance.guarantees, rule=new, shape=shape, sizing=sizing))


def _is_close(wanted: Term, got: Term, error: float) -> Term:
    room = fmul(fmax(fabs(wanted), number(1, got.width)), number(error, got.width), NEAREST)
    return flt(fabs(fadd(wanted, fneg(got), NEAREST)), room) | is_nan(wanted)


class OpenClaim:
    """That an instance holds, as a term over its inputs and holes. An inexact rule has only to come close."""

    def __init__(self, instance: Instance, holes: Sequence[Constant]) -> None:
        self.holes = [var(f"?hole{index}.0", instance.sizing[hole]) for index, hole in enumerate(holes)]
        obligation = Obligation(_with_unknowns(instance, holes), instance.ways[0])
        self.goal, self.is_defined = obligation.goal, ~obligation.never_defined
        root, self.result = instance.rule.search, obligation.lanes[0][0].number
        if instance.guarantees.inexact and root in float_nodes(instance.rule, instance.sizing):
            self.goal |= all_of(
                _is_close(s.number, r.number, tolerance(instance)) for s, r in obligation.lanes
            )
        picks = {choice.pick for choice in obligation.search.choices.values()}
        self.tests = [value.number for value in obligation.search.values.values() if value.number.width == 1]
        read = [side.number for lane in obligation.lanes for side in lane]
        self.inputs = [x for x in variables(self.goal, *read) if x not in picks and x not in self.holes]


class _Solver:
    def __init__(self, instance: Instance, holes: Sequence[Constant], judge: Judge) -> None:
        self._instance, self._holes, self._judge = instance, holes, judge
        self._claim = claim = OpenClaim(instance, holes)
        self._rows: Columns = steered(
            InputSampler(instance).draw(claim.inputs, _ROWS), claim.is_defined, _ROWS
        )
        self._hard: list[int] = []  # rows that have refuted a guess
        for model in list(unseen_truths(claim.tests, claim.is_defined, self._rows, _ROWS)):
            self.learn(model)

    def _right(self, values: Mapping[Term, np.ndarray]) -> np.ndarray:
        """By guess and row."""
        shape = len(next(iter(values.values()))), len(next(iter(self._rows.values()), [0]))
        columns = self._rows | {hole: x[:, None] for hole, x in values.items()}
        return evaluated([self._claim.goal], columns, shape)[0]

    def _likely(self) -> np.ndarray:
        """Values for a single hole, likeliest first."""
        instance, (hole,) = self._instance, self._holes
        vocabulary = Vocabulary(instance.rule, instance.shape, instance.sizing, instance.ways[0])
        found = literals(Objective(instance), vocabulary, vocabulary.operations(()), _FOLDING_WORK)
        own = [x.tree for x in found if x.tree.kind.size == instance.sizing[hole]]
        ordered = dict.fromkeys(x.bits for x in sorted(own, key=lambda tree: tree.rarity))
        return np.array([*ordered], np.uint64)

    def _from_solver(self) -> list[int] | None:
        claim = self._claim
        cases = ({x: const(int(self._rows[x][row]), x.width) for x in claim.inputs} for row in self._hard)
        fits = all_of(substitute(claim.goal, case) for case in cases)
        outcome = decide(~fits, Budget(self._judge.seconds, _SOLVER_EFFORT))
        return [outcome.model.get(hole.param, 0) for hole in claim.holes] if outcome.refuted else None

    def guesses(self) -> Iterator[list[int]]:
        """Each is right on every row that is known by then."""
        holes = self._claim.holes
        likely = self._likely() if len(holes) == 1 else np.empty(0, np.uint64)
        for _ in range(_ROUNDS):
            if len(likely) and len(likely := likely[self._right({holes[0]: likely}).all(axis=1)]):
                yield [int(likely[0])]
                likely = likely[1:]
            elif self._instance.guarantees.inexact or (values := self._from_solver()) is None:
                return
            elif (right := self._right(dict(zip(holes, np.array([values], np.uint64).T, strict=True)))).all():
                yield values
            else:
                self._hard += np.flatnonzero(right[0] == 0)[:2].tolist()

    def learn(self, model: Mapping[str, int]) -> None:
        for name, column in self._rows.items():
            self._rows[name] = np.append(column, np.uint64(model.get(name.param, 0)))
        self._hard += [len(column) - 1 for column in self._rows.values()][:1]

    def filled(self, values: Sequence[int]) -> Rule:
        rule, shape, sizing = self._instance.rule, self._instance.shape, self._instance.sizing
        floats = float_nodes(rule, sizing)
        new: dict[Node, Node] = {
            hole: constant(bits, kind_of(hole, shape, sizing), hole in floats and sizing[hole] in FORMATS)
            for hole, bits in zip(self._holes, values, strict=True)
        }
        return with_nodes(rule, new)


def with_solved_constants(rule: Rule, holes: Sequence[Constant], judge: Judge) -> Rule | None:
    """The rule with such values for these constants of its replacement that it holds, if any are found.

    They are solved for at the plainest size. Raises InputError for an ill-formed rule.
    """
    if (instance := plainest_instance(rule)) is None:
        return None
    solver = _Solver(instance, holes, judge)
    for values in solver.guesses():
        ruling = judge.rule_on(candidate := solver.filled(values))
        if ruling.holds:
            return candidate
        if ruling.failure and is_sized_alike(instance, ruling.failure.obligation.instance):
            solver.learn(ruling.failure.outcome.model)
        elif len(holes) > 1 or not ruling.failure:
            break
    return None
