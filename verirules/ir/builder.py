"""Putting together a function for comparing, whatever its format."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

from .behaviour import Behaviour, Kind
from .dominance import order_blocks
from .locals import Access, Local, Locals, place_phis
from .program import (
    BRANCH,
    IDENTITY,
    MAX_INSTRUCTIONS,
    OPAQUE,
    OPAQUE_ALU,
    PHI,
    UNDEFINED,
    Block,
    Function,
    Instruction,
    NotUnderstoodError,
    Swizzle,
    constant,
)


class Builder:
    """Appends to `block`, and marks what it appends with `origin`. Fill one block after another."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.origin: Any = None
        self.loops: tuple[Block, ...] = ()  # the headers of those around `block`, as the file nests them
        self.behaviours: dict[Instruction, Behaviour] = {}
        self._variables: dict[Hashable, Local] = {}
        self._accesses: dict[Local, list[Access]] = defaultdict(list)
        self._joins: dict[Local, list[Block]] = {}
        self._locals = Locals(self._joins)

    def constant(self, size: int, *values: int) -> Instruction:
        return self.block.append(constant(size, tuple([x % (1 << size) for x in values]), self.origin))

    def undefined(self, size: int, lanes: int = 1) -> Instruction:
        return self.block.append(Instruction(UNDEFINED, size, lanes, [], origin=self.origin))

    def apply(self, op: str, size: int, *operands: Instruction, flags: int = 0) -> Instruction:
        """An opcode that works lane by lane. A scalar operand serves every lane."""
        lanes = max([operand.lanes for operand in operands])
        swizzles = [IDENTITY[lanes] if operand.lanes == lanes else (0,) * lanes for operand in operands]
        return self.block.append(Instruction(op, size, lanes, list(operands), swizzles, flags, self.origin))

    def swizzled(self, value: Instruction, swizzle: Swizzle) -> Instruction:
        if swizzle == IDENTITY[value.lanes]:
            return value
        return self.block.append(
            Instruction("mov", value.size, len(swizzle), [value], [swizzle], 0, self.origin)
        )

    def lanes(self, value: Instruction) -> list[Instruction]:
        return [self.swizzled(value, (lane,)) for lane in range(value.lanes)]

    def vector(self, lanes: Sequence[Instruction]) -> Instruction:
        if len(lanes) == 1:
            return lanes[0]
        count = len(lanes)
        made = Instruction(f"vec{count}", lanes[0].size, count, list(lanes), [(0,)] * count, 0, self.origin)
        if not made.opcode:
            raise NotUnderstoodError(f"it has a vector of {count} components")
        return self.block.append(made)

    def opaque(
        self, behaviour: Behaviour, operands: Sequence[Instruction], size: int = 0, lanes: int = 0
    ) -> Instruction:
        made = Instruction(OPAQUE, size, lanes, list(operands), origin=self.origin)
        if behaviour.kind in (Kind.CONVERGENT, Kind.EFFECT) and behaviour.stored is None:
            # A block that ends in a break is not on a cycle, but it runs apart for each iteration.
            behaviour = behaviour._replace(key=(behaviour.key, len(self.loops)), loops=self.loops)
        self.behaviours[made] = behaviour
        return self.block.append(made)

    def branch(self, condition: Instruction, if_true: Block, if_false: Block) -> None:
        if if_true is not if_false:
            self.block.append(Instruction(BRANCH, 0, 0, [condition], origin=self.origin))
            self.block.branch_to(if_true)
        self.block.branch_to(if_false)

    def load(self, variable: Hashable, size: int, lanes: int = 1) -> Instruction:
        """What was last stored in a variable that nothing else can reach. It becomes an SSA value."""
        local = self._local(variable, size, lanes)
        self._accesses[local].append(Access(self.block, reads=True, writes=False))
        return self._locals.load(self.block, local)

    def store(self, variable: Hashable, value: Instruction) -> None:
        local = self._local(variable, value.size, value.lanes)
        self._accesses[local].append(Access(self.block, reads=False, writes=True))
        self._locals.store(self.block, local, value)

    def _local(self, variable: Hashable, size: int, lanes: int) -> Local:
        local = self._variables.get(variable)
        if local is None:
            local = self._variables[variable] = Local(len(self._variables), size, lanes, self.origin)
        elif (local.size, local.lanes) != (size, lanes):
            raise NotUnderstoodError("a variable is accessed at two sizes")
        return local

    def finish(self, function: Function) -> None:
        """Once all edges are there. It keeps only what a reachable effect or branch depends on."""
        order_blocks(function)
        function.blocks = [block for block in function.blocks if block.is_reachable]
        for block in function.blocks:
            _forget_unreachable_predecessors(block)
        self._connect_variables(function)
        _forward_copies(function)
        self._remove_unused(function)
        for block in function.blocks:
            branches = [x for x in block.instructions if x.op == BRANCH]
            if branches != (block.instructions[-1:] if block.successors[1:] else []) or (
                len(block.successors) > 1 + len(branches)
            ):
                raise NotUnderstoodError("its branches do not fit its blocks")
        if not function.controls.known:
            self._hide_floats(function)
        function.behaviours = {x: self.behaviours[x] for x in function.instructions() if x in self.behaviours}

    def _remove_unused(self, function: Function) -> None:
        behaviours = self.behaviours
        waiting = [
            x
            for x in function.instructions()
            if x.op == BRANCH or (x.op == OPAQUE and behaviours[x].kind is Kind.EFFECT)
        ]
        used = set(waiting)
        while waiting:
            for operand in waiting.pop().operands:
                if operand not in used:
                    used.add(operand)
                    waiting.append(operand)
        for block in function.blocks:
            block.instructions = [x for x in block.instructions if x in used]
            for value in block.instructions:
                value.users = {user: count for user, count in value.users.items() if user in used}

    def _connect_variables(self, function: Function) -> None:
        reached = {
            local: kept
            for local, accesses in self._accesses.items()
            if (kept := [access for access in accesses if access.block.is_reachable])
        }
        if not reached:
            return
        self._joins |= place_phis(function, reached, MAX_INSTRUCTIONS, MAX_INSTRUCTIONS, patience=16)
        if len(self._joins) < len(reached):
            raise NotUnderstoodError("its variables need too many phis")
        self._locals.connect(function)

    def _hide_floats(self, function: Function) -> None:
        """Where the float controls are not known, neither is the meaning of a float opcode."""
        for instruction in function.instructions():
            opcode = instruction.opcode
            if opcode and opcode.float_sizes(instruction.working_size):
                key = (opcode.name, instruction.size, instruction.flags, tuple(instruction.swizzles))
                self.behaviours[instruction] = Behaviour(Kind.PURE, key, opcode.name)
                instruction.op, instruction.opcode, instruction.swizzles = OPAQUE_ALU, None, ()


def _forward_copies(function: Function) -> None:
    """Takes out the copies that stand for the loads of variables. They have no line to show."""
    for block in function.order:
        for value in block.instructions:
            if value.op == "mov" and value.origin is None:
                value.replace_uses(value.operands[0])


def _forget_unreachable_predecessors(block: Block) -> None:
    kept = [index for index, source in enumerate(block.predecessors) if source.is_reachable]
    if len(kept) < len(block.predecessors):
        block.predecessors = [block.predecessors[index] for index in kept]
        for phi in block.instructions:
            if phi.op == PHI:
                phi.set_operands([phi.operands[index] for index in kept])
