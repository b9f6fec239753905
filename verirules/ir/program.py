"""Instructions, blocks and functions. An instruction is also the value that it defines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import chain
from typing import Any, Protocol

from ..opcodes.context import FloatMode
from ..opcodes.opcode import Opcode
from ..opcodes.releases import release_named
from ..opcodes.scalar import SCALAR
from ..opcodes.table import OPCODES
from .behaviour import Behaviour

MAX_INSTRUCTIONS = 2_000_000  # in one file
MAX_LANES = 16
RELEASE = release_named(None)  # whose meanings the opcodes have here, whatever the format calls them

# What `Instruction.op` is when it is not an opcode.
CONSTANT, UNDEFINED, PHI = "(constant)", "(undefined)", "(phi)"
OPAQUE = "(opaque)"  # not modelled: it stays where it is, and reads its operands whole
OPAQUE_ALU = "(opaque alu)"  # the same, but counted as arithmetic
BRANCH = "(branch)"  # the same, but it tests its operand
FIXED = frozenset({OPAQUE, OPAQUE_ALU, BRANCH})

Swizzle = tuple[int, ...]  # for each lane that is read, the lane of the operand that supplies it
IDENTITY: list[Swizzle] = [tuple(range(lanes)) for lanes in range(MAX_LANES + 1)]


@lru_cache(maxsize=1 << 16)
def pick(values: tuple[int, ...], swizzle: Swizzle) -> tuple[int, ...]:
    """The chosen lanes of a constant, or of another swizzle."""
    return tuple([values[lane] for lane in swizzle])


class Instruction:
    """`size` and `lanes` are zero if there is no result. Only an opcode's operands have swizzles."""

    __slots__ = (
        "_places",
        "block",
        "facts",
        "flags",
        "lanes",
        "op",
        "opcode",
        "operands",
        "origin",
        "pending",
        "seen",
        "size",
        "swizzles",
        "users",
        "value",
    )

    def __init__(
        self,
        op: str,
        size: int,
        lanes: int,
        operands: list[Instruction],
        swizzles: Sequence[Swizzle] = (),
        flags: int = 0,
        origin: Any = None,
    ) -> None:
        self.op = op
        self.opcode: Opcode | None = OPCODES.get(op)
        self.size = size
        self.lanes = lanes
        self.operands = operands  # of a phi: one for each predecessor of the block
        self.swizzles = swizzles
        self.flags = flags
        self.facts = 0
        self.origin = origin  # the reader's note to the writer; None on a new instruction
        self.value: tuple[int, ...] = ()  # a constant's bit patterns
        self.users: dict[Instruction, int] = {}  # and how many of its operands each one is
        self.block: Block | None = None  # None before it is attached and after it is removed
        self.pending = 0 if op in FIXED else 1  # the rewriter's worklist marks
        self.seen = 0
        self._places: dict[Instruction, list[int]] | None = None

    def __repr__(self) -> str:
        return f"<{self.op} {self.size}x{self.lanes}{f' {self.value}' if self.value else ''}>"

    @property
    def working_size(self) -> int:
        """The size of the opcode's unsized types."""
        assert self.opcode
        for kind, operand in zip(self.opcode.inputs, self.operands, strict=True):
            if not kind.size:
                return operand.size
        return self.size

    @property
    def is_used_once(self) -> bool:
        return len(self.users) == 1 and 1 in self.users.values()

    def attach(self, block: Block) -> None:
        """Become a user of the operands. The caller finds a place in the block's list."""
        self.block = block
        for operand in self.operands:
            users = operand.users
            users[self] = users.get(self, 0) + 1

    def detach(self) -> None:
        self.block = None
        for operand in self.operands:
            operand.users.pop(self, None)

    def set_operands(self, operands: list[Instruction]) -> None:
        block = self.block
        assert block
        self.detach()
        self.operands, self._places = operands, None
        self.attach(block)

    def replace_uses(self, replacement: Instruction) -> None:
        users = replacement.users
        for user, count in self.users.items():
            operands = user.operands
            if len(operands) > MAX_LANES:
                user._replace_among_many(self, replacement)
            else:
                for _ in range(count):
                    operands[operands.index(self)] = replacement
            users[user] = users.get(user, 0) + count
        self.users = {}

    def _replace_among_many(self, old: Instruction, new: Instruction) -> None:
        """A phi may have thousands of operands, and searching them for each change would be quadratic."""
        if self._places is None:
            self._places = defaultdict(list)
            for index, operand in enumerate(self.operands):
                self._places[operand].append(index)
        for index in self._places.pop(old):
            self.operands[index] = new
            self._places[new].append(index)


def constant(size: int, value: tuple[int, ...], origin: Any = None) -> Instruction:
    instruction = Instruction(CONSTANT, size, len(value), [], origin=origin)
    instruction.value = value
    return instruction


def move(source: Instruction, swizzle: Swizzle) -> Instruction:
    return Instruction("mov", source.size, len(swizzle), [source], [swizzle])


COPIES = frozenset({"mov", *(f"vec{lanes}" for lanes in range(2, MAX_LANES + 1))})
_SIZES, _FLOAT_SIZES = (1, 8, 16, 32, 64), (16, 32, 64)


@cache
def signature_fits(opcode: Opcode, size: int, lanes: int, *operand_sizes: int) -> bool:
    if len(operand_sizes) != len(opcode.inputs) or opcode.output.lanes not in (0, lanes):
        return False
    typed = list(zip((opcode.output, *opcode.inputs), (size, *operand_sizes), strict=True))
    return len({actual for kind, actual in typed if not kind.size}) <= 1 and all(
        actual == kind.size if kind.size else actual in (_FLOAT_SIZES if kind.is_float else _SIZES)
        for kind, actual in typed
    )


class Block:
    __slots__ = ("dominator", "first", "instructions", "last", "name", "predecessors", "successors")

    def __init__(self, name: Any = None) -> None:
        self.name = name
        self.instructions: list[Instruction] = []
        self.predecessors: list[Block] = []
        self.successors: list[Block] = []
        # Set by `order_blocks`: the parent in the dominator tree, and the span of the subtree in `order`.
        self.dominator: Block | None = None
        self.first = self.last = -1

    def append(self, instruction: Instruction) -> Instruction:
        instruction.attach(self)
        self.instructions.append(instruction)
        return instruction

    def prepend(self, instructions: list[Instruction]) -> None:
        for instruction in instructions:
            instruction.attach(self)
        self.instructions[:0] = instructions

    def branch_to(self, successor: Block) -> None:
        self.successors.append(successor)
        successor.predecessors.append(self)

    @property
    def is_reachable(self) -> bool:
        return self.first >= 0

    def dominates(self, other: Block) -> bool:
        return self.first <= other.first <= self.last


@dataclass(frozen=True)
class FloatControls:
    """The float sizes that a shader puts in each mode."""

    flush: frozenset[int] = frozenset()
    keep_denormals: frozenset[int] = frozenset()
    toward_zero: frozenset[int] = frozenset()
    to_nearest: frozenset[int] = frozenset()
    known: bool = True

    @property
    def mode(self) -> FloatMode:
        return FloatMode(self.flush, self.toward_zero)

    @property
    def allows_float_rewrites(self) -> bool:
        """No proof covers flushing together with rounding toward zero."""
        return self.known and not (self.flush and self.toward_zero)


class Target:
    """What a format can express. This one can express all of NIR."""

    promises_fusion = True  # whether its multiply-add is `ffma`, and not only `ffma_weak`

    def admits(self, new: Instruction, possible_bits: Callable[[Instruction, Swizzle], int]) -> bool:
        """Whether the instruction can be written with its opcode's full meaning."""
        return new.op not in SCALAR

    def upholds(self, matched: Sequence[Instruction], value: Instruction, new: Sequence[Instruction]) -> bool:
        """Whether a proof about NIR carries over to the format, for one whole replacement.

        `matched` starts with the root, `value` is to replace it, and `new` is what that adds.
        """
        return True


@dataclass(eq=False)
class Function:
    name: str
    blocks: list[Block]  # as the file lists them, the entry first
    controls: FloatControls = field(default_factory=FloatControls)
    target: Target = field(default_factory=Target)
    least_flags: int = 0  # guarantees that every new instruction keeps
    # Set by `order_blocks`: the reachable blocks, each after all that reach it without a back edge.
    order: list[Block] = field(default_factory=list)
    changed: bool = False  # if not, the writer returns what was read
    # Only in a function that was read for comparing: one for each OPAQUE and OPAQUE_ALU instruction.
    behaviours: dict[Instruction, Behaviour] = field(default_factory=dict)

    def instructions(self) -> Iterator[Instruction]:
        return chain.from_iterable([block.instructions for block in self.blocks])

    def dismantle(self) -> None:
        """Cut the cycles of a function that is done with, so that it is freed without the cycle collector."""
        for block in self.blocks:
            for instruction in block.instructions:
                instruction.users.clear()
                instruction.operands.clear()
            block.instructions, block.successors, block.predecessors = [], [], []


@dataclass(eq=False)
class Shader:
    name: str
    functions: list[Function]


class NotUnderstoodError(Exception):
    """A reader met something that could bear on any rewrite, so the code around it is left as it is."""


class Document(Protocol):
    """A file that was read, and can be written back with its functions changed."""

    shaders: list[Shader]
    notes: list[str]  # what is carried through without being optimized, and why

    def locate(self, instruction: Instruction) -> str:
        """Where an instruction that was read is, for a message."""

    def write(self) -> bytes: ...
