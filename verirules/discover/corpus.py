"""Shaders as a driver has them: split into scalars, and optimized with the given rules.

They are measured and thrown away, never written.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from ..ir.formats import MAX_FILE_BYTES, read_document
from ..ir.program import Document, FloatControls, Function, Instruction, Target, constant
from ..opcodes.scalar import SCALAR
from ..opcodes.table import OPCODES
from ..optimizer.api import Firing, Optimizer, ShaderResult, tracer
from ..optimizer.cost import Size, measure
from ..optimizer.rewriter import Observer, Rewriter
from ..optimizer.rulebook import Match, Pass, Rewrite, Rulebook
from ..rules.pattern import Rule
from ..run.ledger import Proofs
from .cloning import cloned

Additions = dict[Rule, Proofs]  # rules that follow the given ones in their main pass


class _Scalarizing(Pass):
    def __init__(self) -> None:
        super().__init__([])
        self.by_op = {op: [] for op in OPCODES}
        self.splits = lambda instruction: instruction.lanes > 1

    def candidates(self, root: Instruction) -> list[Rewrite]:
        return []


class _Joined(Pass):
    """One pass after the other's rules. The first keeps its index, which is slow to build."""

    def __init__(self, first: Pass, second: Pass) -> None:
        super().__init__([])
        self.by_op = {op: [] for op in (*first.by_op, *second.by_op)}
        self.depth = max(first.depth, second.depth)
        self._parts = first, second

    def candidates(self, root: Instruction) -> list[Rewrite]:
        first, second = self._parts
        found = first.candidates(root) if root.op in first.by_op else []
        return found + second.candidates(root) if root.op in second.by_op else found


def _keep_place(old: Instruction, new: Instruction, match: Match | None) -> None:
    for instruction in (new, *new.operands):
        if instruction.opcode and instruction.origin is None:
            instruction.origin = old.origin


def _share_constants(function: Function) -> None:
    """Give each scalar constant one instruction, so that equal lanes of different vectors match alike."""
    shared: dict[tuple[int, int], Instruction] = {}
    entry = function.blocks[0]
    for user in [x for block in function.order for x in block.instructions if x.opcode]:
        operands, swizzles = list(user.operands), list(user.swizzles)
        for index, (operand, read) in enumerate(zip(user.operands, user.swizzles, strict=True)):
            if operand.value and len(read) == 1:
                key = operand.size, operand.value[read[0]]
                if key not in shared:
                    shared[key] = constant(operand.size, key[1:])
                operands[index], swizzles[index] = shared[key], (0,)
        user.set_operands(operands)
        user.swizzles = swizzles
    entry.prepend(list(shared.values()))


def _run(function: Function, book: Rulebook, passes: Sequence[Pass], *observers: Observer) -> Counter[Rule]:
    book = copy(book)
    book.passes = list(passes)
    rewriter = Rewriter(function, book, observers)
    rewriter.run()
    book.ranges.remembered.clear()
    return rewriter.fired


@dataclass(eq=False)
class Sample:
    """One shader."""

    name: str
    document: Document
    scalar: list[Function]  # before any rule
    settled: list[Function]  # before the late passes, with the rules that were adopted so far
    baseline: Size  # after all given rules
    size: Size  # after the adopted ones too
    by_op: dict[tuple[FloatControls, str], list[Instruction]] = field(default_factory=dict)

    def index(self) -> None:
        self.by_op = defaultdict(list)
        for function in self.settled:
            for block in function.order:
                for instruction in block.instructions:
                    if instruction.opcode:
                        self.by_op[function.controls, instruction.op].append(instruction)


class Lineup:
    """The given passes with some more rules, for each float mode that is met."""

    def __init__(self, optimizer: Optimizer, additions: Additions) -> None:
        self._optimizer, self._additions = optimizer, additions
        self._added: dict[FloatControls, Pass] = {}
        self._passes: dict[FloatControls, list[Pass]] = {}

    def _added_pass(self, controls: FloatControls) -> Pass:
        if controls not in self._added:
            book = self._optimizer.rulebook(controls)
            rules = [x for x in self._additions if self._optimizer.options.enable(x.condition, controls)]
            self._added[controls] = Pass([Rewrite(x, self._additions[x], book) for x in rules])
        return self._added[controls]

    def matches(self, sample: Sample) -> bool:
        """Whether an added rule matches in the settled shader."""
        for (controls, op), roots in sample.by_op.items():
            added = self._added_pass(controls)
            for root in roots if op in added.by_op else ():
                if any(entry.matcher(root, entry.accept) for entry in added.candidates(root)):
                    return True
        return False

    def rewrite(self, function: Function, *observers: Observer, late: bool = True) -> Counter[Rule]:
        controls = function.controls
        book = self._optimizer.rulebook(controls)
        if controls not in self._passes:
            passes = self._passes[controls] = list(book.passes)
            if book.main is None:
                passes.insert(0, self._added_pass(controls))
            else:
                passes[book.main] = _Joined(passes[book.main], self._added_pass(controls))
        passes = self._passes[controls]
        return _run(function, book, passes if late else passes[: (book.main or 0) + 1], *observers)

    def size_after(self, functions: Iterable[Function], *observers: Observer) -> Size:
        copies = list(map(cloned, functions))
        try:
            for function in copies:
                self.rewrite(function, *observers)
            return measure(copies)
        finally:
            for function in copies:
                function.dismantle()


@dataclass
class Effect:
    """What some rules do to a corpus, on top of the given ones."""

    shaders: list[ShaderResult]
    firings: list[list[Firing]]  # of the added rules, for each shader


class Corpus:
    def __init__(self, files: Iterable[Path], optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.notes: list[str] = []
        self._given = Lineup(optimizer, {})
        self.samples = [sample for file in files for sample in self._read(file)]

    def _read(self, path: Path) -> Iterator[Sample]:
        try:
            with path.open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        # A Vulkan driver takes every float licence that a module does not forbid.
        document = read_document(data, str(path), fast_math=True)
        self.notes += document.notes
        for shader in document.shaders:
            for function in shader.functions:
                if any(instruction.op in SCALAR for instruction in function.instructions()):
                    raise InputError(f"{path}: rules are discovered in NIR and SPIR-V, not in ACO text")
                function.target = Target()
                _run(function, self.optimizer.rulebook(function.controls), [_Scalarizing()], _keep_place)
                _share_constants(function)
            settled = list(map(cloned, shader.functions))
            for function in settled:
                self._given.rewrite(function, late=False)
            size = self._given.size_after(settled)
            sample = Sample(shader.name, document, shader.functions, settled, size, size)
            sample.index()
            yield sample

    def effect_of(self, additions: Additions) -> Effect:
        """Measured afresh, as if the rules had been in the pass from the start."""
        lineup, effect = Lineup(self.optimizer, additions), Effect([], [])
        for sample in self.samples:
            firings: list[Firing] = []
            after = lineup.size_after(sample.scalar, tracer(sample.document, firings))
            own = [firing for firing in firings if firing.rule in additions]
            effect.shaders.append(
                ShaderResult(sample.name, sample.baseline, after if own else sample.baseline)
            )
            effect.firings.append(own)
        return effect
