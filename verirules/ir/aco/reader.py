"""From the statements of one ACO program to a function.

The function has ACO's linear control flow, which is the one that scalar instructions follow. Only values of
one or two scalar registers are followed. Phis are opaque: a logical one merges lanes, and so is more than a
choice.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from ...errors import InputError
from ...opcodes.scalar import READS_SCC, RESULT_OF, SCALAR, SCC_OF, SETS_SCC
from ...opcodes.table import OPCODES
from ..dominance import order_blocks
from ..facts import KNOWN, NOT_ZERO, ZERO_OR_ONE
from ..flags import NO_UNSIGNED_WRAP
from ..program import BRANCH, IDENTITY, OPAQUE, Block, Function, Instruction, Swizzle, Target, constant
from .listing import BlockText
from .syntax import (
    EXEC_HIGH,
    EXEC_REGISTERS,
    HARMLESS_MARKS,
    OPERAND,
    SIZES,
    TEMPORARY,
    AcoDefinition,
    AcoStatement,
    parse_constant,
)

PHIS = ("p_phi", "p_linear_phi", "p_boolean_phi")
_COPIES = ("p_parallelcopy", "p_create_vector")


@dataclass(eq=False)
class AcoLine:
    """The origin of the values that a modelled statement defines, or of an opaque statement itself."""

    number: int
    statement: AcoStatement
    # For each temporary that an opaque statement reads: the instruction and the operand that follow it.
    reads: dict[int, tuple[Instruction, int]] = field(default_factory=dict)


class Named(NamedTuple):
    """The origin of a result of an opaque statement."""

    number: int
    temporary: int


class Exec(NamedTuple):
    """The origin of the exec mask as one statement reads it."""

    number: int
    text: str


class _Temporary(NamedTuple):
    value: Instruction | None  # None if it is not followed
    block: Block
    bits: int | None = None  # if it is a copy of a constant


class AcoTarget(Target):
    def admits(self, new: Instruction, possible_bits: Callable[[Instruction, Swizzle], int]) -> bool:
        return new.op in SCALAR


class ProgramReader:
    def __init__(self, texts: list[BlockText], file: str) -> None:
        self._texts = texts
        self._file = file
        self._temporaries: dict[int, _Temporary] = {}
        self._distant_reads: list[tuple[AcoLine, int]] = []
        self._in_logical_code = False
        statements = [statement for text in texts for _, statement in text.statements]
        self._writes_exec = any(map(writes_exec, statements))
        self._is_wave64 = any(map(shows_wave64, statements))
        self.last_temporary = max((x.number for each in statements for x in each.definitions), default=0)

    def _error(self, number: int, message: str) -> InputError:
        return InputError(f"{self._file}:{number + 1}: {message}")

    def read(self, name: str) -> Function:
        function = Function(name, self._blocks(), target=AcoTarget())
        order_blocks(function)
        for text, block in zip(self._texts, function.blocks, strict=True):
            self._in_logical_code = False
            for number, statement in text.statements:
                self._read_statement(AcoLine(number, statement), block)
        for line, temporary in self._distant_reads:
            self._anchor(line, temporary)
        for block in function.blocks:
            _drop_unused_halves(block)
        return function

    def _blocks(self) -> list[Block]:
        blocks: dict[int, Block] = {}
        for text in self._texts:
            if text.name in blocks:
                raise self._error(text.line, f"BB{text.name} is defined twice")
            blocks[text.name] = Block(text)
        for text in self._texts:
            for name in (*text.logical_predecessors, *text.linear_predecessors):
                if name not in blocks:
                    raise self._error(text.line, f"there is no BB{name}; the dump may be cut short")
            for name in text.linear_predecessors:
                blocks[name].branch_to(blocks[text.name])
        return list(blocks.values())

    def _read_statement(self, line: AcoLine, block: Block) -> None:
        op = line.statement.op
        if op in ("p_logical_start", "p_logical_end"):
            self._in_logical_code = op == "p_logical_start"
        if not (self._read_scalar(line, block) or self._read_copy(line, block)):
            self._read_opaque(line, block)

    def _define(self, line: AcoLine, definition: AcoDefinition, temporary: _Temporary) -> None:
        if definition.number in self._temporaries:
            raise self._error(line.number, f"%{definition.number} is defined twice")
        if definition.number:
            self._temporaries[definition.number] = temporary

    def _available(self, number: int, block: Block) -> _Temporary | None:
        found = self._temporaries.get(number)
        return found if found and block.is_reachable and found.block.dominates(block) else None

    def _operand(self, line: AcoLine, text: str, size: int, block: Block) -> Instruction | None:
        """None if it cannot be followed. A constant or the exec mask is not attached yet."""
        if (bits := parse_constant(text, size)) is not None:
            return constant(size, (bits,))
        if not (use := OPERAND.fullmatch(text)):
            return None
        if int(use[1]) == 0:
            return self._exec(line, use[2], size) if use[2] in EXEC_REGISTERS else None
        found = self._available(int(use[1]), block)
        if not (found and found.value and found.value.size == size and use[2] in (None, "scc")):
            return None
        return found.value if found.bits is None else constant(size, (found.bits,))

    def _exec(self, line: AcoLine, register: str, size: int) -> Instruction:
        """Each read is a value of its own, since later passes of ACO change exec between statements."""
        value = Instruction(OPAQUE, size, 1, [], origin=Exec(line.number, f"%0:{register}"))
        is_whole = register not in EXEC_HIGH and not (size == 32 and self._is_wave64)
        has_a_lane = is_whole and self._in_logical_code and not self._writes_exec
        value.facts = KNOWN | NOT_ZERO if has_a_lane else KNOWN
        return value

    def _read_scalar(self, line: AcoLine, block: Block) -> bool:
        definitions, op, _ = line.statement
        if op not in SCALAR or op in RESULT_OF or not block.is_reachable:
            return False
        ops, texts, inputs = (
            [op, SCC_OF[op]] if op in SCC_OF else [op],
            line.statement.operands,
            OPCODES[op].inputs,
        )
        if len(texts) != len(inputs) or len(definitions) != len(ops):
            raise self._error(
                line.number, f"{op} needs {len(ops)} definition(s) and {len(inputs)} operand(s)"
            )
        if not all(map(is_plain_result, definitions, ops)):
            return False
        if [text.endswith(":scc") for text in texts] != [False] * (len(texts) - 1) + [op in READS_SCC]:
            return False
        found = [
            self._operand(line, text, kind.size, block) for text, kind in zip(texts, inputs, strict=True)
        ]
        operands = [operand for operand in found if operand]
        if len(operands) < len(found):
            return False
        for operand in operands:
            if not operand.block:
                block.append(operand)
        flags = NO_UNSIGNED_WRAP if "(nuw)" in definitions[0].marks else 0
        for definition, name in zip(definitions, ops, strict=True):
            size, swizzles = OPCODES[name].output.size, [IDENTITY[1]] * len(operands)
            value = block.append(Instruction(name, size, 1, list(operands), swizzles, flags, line))
            self._define(line, definition, _Temporary(value, block))
        return True

    def _read_copy(self, line: AcoLine, block: Block) -> bool:
        """A plain copy of a scalar becomes a second name for it."""
        definitions, op, rest = line.statement
        use = op in _COPIES and len(definitions) == 1 and OPERAND.fullmatch(rest)
        if not use or use[2] or definitions[0].register or not HARMLESS_MARKS.fullmatch(definitions[0].marks):
            return False
        found = self._available(int(use[1]), block)
        if not (found and found.value and found.value.size == SIZES.get(definitions[0].register_class)):
            return False
        self._define(line, definitions[0], found._replace(block=block))
        return True

    def _read_opaque(self, line: AcoLine, block: Block) -> None:
        definitions, op, rest = line.statement
        near: dict[int, Instruction] = {}
        tests_scc = False
        for digits, register in TEMPORARY.findall(rest):
            if len(digits) > 9:
                raise self._error(line.number, f"%{digits[:20]} is too large for a temporary")
            found = None if op in PHIS else self._available(int(digits), block)
            if found and found.value:
                near[int(digits)] = found.value
                tests_scc |= register == "scc"
            elif int(digits) and not found:
                if op not in PHIS and int(digits) not in self._temporaries:
                    raise self._error(line.number, f"%{digits} is used before it is defined")
                self._distant_reads.append((line, int(digits)))
        statement = block.append(
            Instruction(BRANCH if tests_scc else OPAQUE, 0, 0, [*near.values()], origin=line)
        )
        line.reads.update((number, (statement, index)) for index, number in enumerate(near))
        for definition in definitions:
            value, bits = None, None
            if size := SIZES.get(definition.register_class):
                value = block.append(
                    Instruction(OPAQUE, size, 1, [], origin=Named(line.number, definition.number))
                )
                is_scc = definition.register == "scc" and op.startswith("s_")
                value.facts = KNOWN | ZERO_OR_ONE if is_scc else KNOWN
                if op in _COPIES and len(definitions) == 1 and not definition.register:
                    bits = parse_constant(rest, size)
            self._define(line, definition, _Temporary(value, block, bits))

    def _anchor(self, line: AcoLine, number: int) -> None:
        """Follow a value that a phi reads, or that reaches its use only along logical edges.

        An unwritten instruction at the end of the defining block stands in for the user.
        """
        if number not in self._temporaries:
            raise self._error(line.number, f"%{number} is never defined; the dump may be cut short")
        value, home, _ = self._temporaries[number]
        if value and number not in line.reads:
            line.reads[number] = home.append(Instruction(OPAQUE, 0, 0, [value])), 0


def _drop_unused_halves(block: Block) -> None:
    """Most instructions have one result that nothing reads. Its removal must not count as a change."""
    for result, scc in pairwise(block.instructions):
        if scc.op in RESULT_OF and not (result.users and scc.users):
            (result if scc.users else scc).detach()
    block.instructions = [value for value in block.instructions if value.block]


def is_plain_result(definition: AcoDefinition, op: str) -> bool:
    return (
        SIZES.get(definition.register_class) == OPCODES[op].output.size
        and definition.register == ("scc" if op in SETS_SCC else None)
        and definition.number > 0
        and HARMLESS_MARKS.fullmatch(definition.marks) is not None
    )


def writes_exec(statement: AcoStatement) -> bool:
    return any(definition.register in EXEC_REGISTERS for definition in statement.definitions)


def shows_wave64(statement: AcoStatement) -> bool:
    definitions, op, rest = statement
    has_mask = op.startswith("v_cmp") or (op.startswith("s_") and "%0:exec" in rest)
    return any(name in rest for name in EXEC_HIGH) or (
        has_mask and any(x.register_class == "s2" for x in definitions)
    )
