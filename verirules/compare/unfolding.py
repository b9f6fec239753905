"""A function as a graph without cycles: phis become selects, and each loop is unrolled or cut.

A loop that is cut stands for any one of its iterations. Its phis are free variables, and entering it and
going round again are effects. The code after it sees the iteration as the last.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from ..ir.behaviour import Behaviour, Kind
from ..ir.program import BRANCH, CONSTANT, COPIES, PHI, UNDEFINED, Block, Function, Instruction
from ..opcodes.opcode import Opcode
from .graph import ADDED, STATE, Graph, Scalar, is_convergent
from .loops import Loop
from .meanings import freedoms_of
from .paths import TRACE, Edge, Join, Lanes, Memory, Visit, chosen, condition_within, join
from .results import OutOfReachError

_COUNT_SIZE, _CUT_NUMBER_SIZE = 32, 64  # they differ, so that neither is taken for the other


class Carried(NamedTuple):
    """One lane of a phi at the head of a loop that is cut."""

    variable: Scalar
    first: Scalar
    next: Scalar


@dataclass(eq=False)
class CutLoop:
    loop: Loop
    entering: Scalar  # an effect, as yet without the values that go in
    repeating: Scalar | None = None  # the same; None if it never goes round
    continues: Scalar | None = None  # given that an iteration starts
    carried: list[Carried] = field(default_factory=list)


@dataclass(eq=False)
class Unfolded:
    root: Scalar  # the state at the end
    origins: dict[Scalar, tuple[Instruction, int]]
    cut: list[CutLoop]
    unfinished: dict[Scalar, Loop]  # the states in which unrolling stopped too early


@dataclass(frozen=True)
class LoopPlan:
    cut: Collection[Loop] = ()
    skipped: Collection[Loop] = ()
    # For the others: whether to unroll one more iteration, given those done and when it would run.
    goes_on: Callable[[Loop, int, Scalar], bool] = lambda loop, done, condition: False
    never_holds: Callable[[Scalar], bool] = lambda guard: False


def step_of_loop(graph: Graph, what: str, number: int, state: Scalar, values: Lanes) -> Scalar:
    behaviour = Behaviour(Kind.EFFECT, (TRACE, what, number), f"{what} a loop", stored=0)
    return graph.opaque(graph.call(behaviour, (ADDED,) * (1 + len(values))), STATE, (state, *values))


class Unfolding:
    def __init__(self, graph: Graph, function: Function, plan: LoopPlan) -> None:
        self._graph, self._function, self._plan = graph, function, plan
        self._values: dict[Instruction, Lanes] = {}
        self._origins: dict[Scalar, tuple[Instruction, int]] = {}
        self._arriving: dict[Block, list[Edge]] = defaultdict(list)
        self._ends: list[Edge] = []
        self._cut: list[CutLoop] = []
        self._unfinished: dict[Scalar, Loop] = {}
        self._undefined = count()
        self._phis = {block: [x for x in block.instructions if x.op == PHI] for block in function.order}
        # By its header, which iteration of a loop this is. The guards tell that while a loop is unrolled.
        self._iteration_of: dict[Hashable, Scalar] = {}
        self._sources: dict[Block, dict[Block, int]] = {}

    def of(self, body: Sequence[Block | Loop]) -> Unfolded:
        graph = self._graph
        spaces = [x.space for x in self._function.behaviours.values() if x.kind is not Kind.EFFECT]
        memory = dict.fromkeys([TRACE, *spaces], graph.start)
        self._arriving[self._function.order[0]].append(Edge(Visit(None, graph.true), graph.true, memory))
        self._run(body)
        return Unfolded(join(graph, self._ends).memory[TRACE], self._origins, self._cut, self._unfinished)

    def _run(self, parts: Sequence[Block | Loop]) -> None:
        for part in parts:
            edges = self._arriving.pop(part.header if isinstance(part, Loop) else part, None)
            if edges is None:
                continue
            entry = join(self._graph, edges)
            if isinstance(part, Loop):
                self._iteration_of.pop(part.header, None)
            if isinstance(part, Block):
                self._block(part, entry)
            elif part in self._plan.skipped:
                self._iteration_of[part.header] = self._graph.free(_COUNT_SIZE)
                self._leave(*part.exits[0], Edge(entry.visit, self._graph.true, entry.memory))
            elif part in self._plan.cut:
                self._cut_loop(part, entry)
            else:
                self._unroll(part, entry)

    def _iteration(self, loop: Loop, entry: Join) -> Join | None:
        """Runs the body once, and gives the way back to its header."""
        self._block(loop.header, entry)
        self._run(loop.parts[1:])
        edges = self._arriving.pop(loop.header, None)
        return join(self._graph, edges) if edges else None

    def _end(self, visit: Visit, state: Scalar) -> None:
        self._ends.append(Edge(visit, self._graph.true, {TRACE: state}))

    def _placeholder(self, state: Scalar) -> Scalar:
        """A step of a loop that equals no other, until `induction` has related the loop to one."""
        return step_of_loop(self._graph, "running", 0, state, (self._graph.free(STATE),))

    def _cut_loop(self, loop: Loop, entry: Join) -> None:
        graph = self._graph
        cut = CutLoop(loop, self._placeholder(entry.memory[TRACE]))
        # Loops that are cut run in step with those of the same number in the other function.
        self._iteration_of[loop.header] = graph.constant(_CUT_NUMBER_SIZE, len(self._cut))
        self._cut.append(cut)
        variables = [tuple([graph.free(first.size) for first in lanes]) for lanes in entry.values]
        memory = _written(entry.memory, [effect.space for effect in loop.effects], cut.entering)
        back = self._iteration(loop, Join(entry.visit, memory, variables))
        for lanes in zip(variables, entry.values, back.values if back else variables, strict=True):
            cut.carried += map(Carried, *lanes)
        if back:
            cut.continues = condition_within(graph, back.visit, entry.visit)
            cut.repeating = self._placeholder(back.memory[TRACE])
            self._end(back.visit, cut.repeating)

    def _unroll(self, loop: Loop, entry: Join) -> None:
        graph = self._graph
        stops: list[Scalar] = []
        left: list[dict[Instruction, Lanes]] = []
        while True:
            back = self._iteration(loop, entry)
            left.append({x: self._values[x] for x in loop.escaping if x in self._values})
            if back is None:
                break
            continues = condition_within(graph, back.visit, entry.visit)
            if continues is not graph.true and self._plan.never_holds(back.visit.guard(graph)):
                break
            if not self._plan.goes_on(loop, len(left), continues):
                state = graph.free(STATE)  # it equals no other
                self._unfinished[state] = loop
                self._end(back.visit, state)
                break
            stops.append(graph.negation(continues))
            entry = back
        possible = [stop for stop in stops if stop is not graph.false]
        if possible:
            numbers = [graph.constant(_COUNT_SIZE, number) for number in range(len(possible) + 1)]
            self._iteration_of[loop.header] = chosen(graph, possible, numbers)
        for instruction in left[-1]:
            # An iteration that has not computed the value does not leave for a block that reads it.
            found = [index for index, values in enumerate(left) if instruction in values]
            conditions = [stops[index] for index in found[:-1]]
            offers = zip(*(left[index][instruction] for index in found), strict=True)
            self._define(instruction, tuple([chosen(graph, conditions, options) for options in offers]))

    def _define(self, instruction: Instruction, lanes: Lanes) -> None:
        self._values[instruction] = lanes
        for lane, scalar in enumerate(lanes):
            if scalar not in self._origins:
                self._origins[scalar] = instruction, lane

    def _read(self, instruction: Instruction) -> Lanes:
        try:
            return self._values[instruction]
        except KeyError:
            raise OutOfReachError("a value is read where it may not have been computed") from None

    def _block(self, block: Block, entry: Join) -> None:
        graph, (visit, memory, merged) = self._graph, entry
        for phi, lanes in zip(self._phis[block], merged, strict=True):
            self._define(phi, lanes)
        conditions = [graph.true]
        for instruction in block.instructions:
            if instruction.opcode:
                self._define(instruction, self._computed(instruction, instruction.opcode))
            elif instruction.op == CONSTANT:
                self._define(
                    instruction, tuple([graph.constant(instruction.size, x) for x in instruction.value])
                )
            elif instruction.op == UNDEFINED:
                lanes = tuple([self._new_undefined(instruction.size) for _ in range(instruction.lanes)])
                self._define(instruction, lanes)
            elif instruction.op == BRANCH:
                truth = self._read(instruction.operands[0])[0]
                if truth.size > 1:
                    truth = graph.compute("ine", 1, (truth, graph.constant(truth.size, 0)))
                conditions = [truth, graph.negation(truth)]
            elif instruction.op != PHI:
                memory = self._unmodelled(instruction, visit, memory)
        if not block.successors:
            self._end(visit, memory[TRACE])
            return
        for target, condition in zip(block.successors, conditions, strict=True):
            if condition is not graph.false:
                self._leave(block, target, Edge(visit, condition, memory))

    def _new_undefined(self, size: int) -> Scalar:
        return self._graph.undefined(size, next(self._undefined))

    def _leave(self, block: Block, target: Block, edge: Edge) -> None:
        if phis := self._phis[target]:
            if target not in self._sources:
                self._sources[target] = {source: index for index, source in enumerate(target.predecessors)}
            index = self._sources[target][block]
            edge = edge._replace(values=[self._read(phi.operands[index]) for phi in phis])
        self._arriving[target].append(edge)

    def _computed(self, instruction: Instruction, opcode: Opcode) -> Lanes:
        operands = [
            [lanes[lane] for lane in swizzle]
            for lanes, swizzle in zip(
                map(self._read, instruction.operands), instruction.swizzles, strict=True
            )
        ]
        if opcode.name in COPIES:
            return tuple([scalar for lanes in operands for scalar in lanes])
        freedoms, results = freedoms_of(opcode, instruction.flags), []
        for lane in range(instruction.lanes):
            read: list[Scalar] = []
            for kind, lanes in zip(opcode.inputs, operands, strict=True):
                read += lanes if kind.lanes else [lanes[lane]]
            part = lane if opcode.output.lanes else 0
            results.append(self._graph.compute(opcode.name, instruction.size, tuple(read), freedoms, part))
        return tuple(results)

    def _unmodelled(self, instruction: Instruction, visit: Visit, memory: Memory) -> Memory:
        graph, behaviour = self._graph, self._function.behaviours[instruction]
        if behaviour.kind is Kind.INERT:
            return memory
        read = [
            (index, scalar)
            for index, operand in enumerate(instruction.operands)
            for lane, scalar in enumerate(self._read(operand))
            if (index, lane) not in behaviour.ignored
        ]
        happens = read.pop()[1] if behaviour.is_conditional else graph.true
        if is_convergent(behaviour):  # it sees which invocations run it, and the operands of only those
            guard = graph.both(visit.guard(graph), happens)
            read = [(index, graph.select(guard, x, graph.constant(x.size, 0))) for index, x in read]
            # On the way to a `break`, it runs only with those that leave in the same iteration.
            read[:0] = [(ADDED, self._iteration_of[x]) for x in behaviour.loops if x in self._iteration_of]
            read.insert(0, (ADDED, guard))
        if behaviour.kind is not Kind.PURE:
            read.insert(0, (ADDED, memory[TRACE if behaviour.kind is Kind.EFFECT else behaviour.space]))
        call, operands = graph.call(behaviour, tuple([i for i, _ in read])), tuple([x for _, x in read])
        results = [graph.opaque(call, instruction.size, operands, lane) for lane in range(instruction.lanes)]
        self._define(instruction, tuple(results))
        if behaviour.kind is not Kind.EFFECT:
            return memory
        state = graph.opaque(call, STATE, operands)
        self._origins.setdefault(state, (instruction, 0))
        written = _written(memory, [behaviour.space], state)
        return {space: graph.select(happens, new, memory[space]) for space, new in written.items()}


def _written(memory: Memory, spaces: Iterable[Hashable], state: Scalar) -> Memory:
    """The memory after effects on these spaces."""
    written = set(spaces)

    def is_changed(space: Hashable) -> bool:
        return space == TRACE or None in written or space in written or (space is None and bool(written))

    return {space: state if is_changed(space) else old for space, old in memory.items()}
