"""Reading an ACO program for comparing, as what one wave does along the linear control flow.

ACO adds the code that handles exec later, going by the blocks and their kinds. So two programs are compared
only if those are the same. Then exec, and the way that a divergent branch goes, depend only on the effects so
far, if these include every branch and every operand of a logical phi.
"""

import re
from collections import defaultdict
from collections.abc import Hashable

from ...opcodes.scalar import READS_SCC, RESULT_OF, SCALAR, SCC_OF
from ...opcodes.table import OPCODES
from ..behaviour import Behaviour, Kind
from ..builder import Builder
from ..flags import NO_UNSIGNED_WRAP
from ..program import Block, Function, Instruction, NotUnderstoodError
from .listing import BlockText
from .reader import PHIS, AcoLine, is_plain_result, shows_wave64, writes_exec
from .syntax import EXEC_HIGH, EXEC_REGISTERS, OPERAND, AcoDefinition, AcoStatement, parse_constant

_WHOLE_WORDS = re.compile(r"[sv](\d+)")
_LIVENESS = re.compile(r"\((?:kill|late[kK]ill)\)")
_USE = re.compile(r"%(\d+)(?::([\w\[\]:-]+))?")
_MOVES = ("p_parallelcopy", "p_create_vector", "p_split_vector")
_SCALAR_ALU = re.compile(
    r"s_(?:bfe|bfm|bcnt[01]|brev|ff[01]|flbit|min|max|mul|abs|sext|pack|lshl[1-4]_add|bitcmp[01])_\w+"
)
_FLOAT = re.compile(r"_f\d\d$")
_VECTOR_ALU = re.compile(r"v_(?!cmpx|nop|movrel|swap)\w+|p_(?:extract_vector|extract|insert|as_uniform)")

# One value for each register. That of a vector register stands for all its lanes.
Words = list[Instruction]


def _width(definition: AcoDefinition) -> int:
    whole = _WHOLE_WORDS.fullmatch(definition.register_class)
    return int(whole[1]) if whole else 1


class TransparentAcoReader:
    def __init__(self, texts: list[BlockText]) -> None:
        self._texts = texts
        self._entry = Block()
        self._builder = Builder(self._entry)
        statements = [statement for text in texts for _, statement in text.statements]
        self._definitions = {x.number: x for statement in statements for x in statement.definitions}
        if any(_width(definition) > 64 for definition in self._definitions.values()):
            raise NotUnderstoodError("a temporary has over 64 registers")
        if any("%0:scc" in statement.rest for statement in statements):
            raise NotUnderstoodError("it reads SCC without a temporary")
        self._writes_exec = any(map(writes_exec, statements))
        self._is_wave64 = any(map(shows_wave64, statements))

    def read(self, name: str) -> Function:
        blocks = {text.name: Block(text.name) for text in self._texts}
        successors: dict[int, list[Block]] = defaultdict(list)
        outgoing: dict[int, list[tuple[AcoLine, Hashable, str]]] = defaultdict(list)
        for text in self._texts:
            for source in text.linear_predecessors:
                successors[source].append(blocks[text.name])
            phis = [AcoLine(*listed) for listed in text.statements if listed[1].op in PHIS]
            for place, line in enumerate(phis):
                is_linear = line.statement.op == "p_linear_phi"
                sources = text.linear_predecessors if is_linear else text.logical_predecessors
                if len(sources) != len(line.statement.operands) or len(line.statement.definitions) != 1:
                    raise NotUnderstoodError(f"the phi on line {line.number + 1} does not fit its block")
                for source, operand in zip(sources, line.statement.operands, strict=True):
                    outgoing[source].append((line, (text.name, place), operand))
        self._entry.branch_to(blocks[self._texts[0].name])
        for text in self._texts:
            self._builder.block = blocks[text.name]
            self._read_block(text, outgoing[text.name], successors[text.name])
        function = Function(name, [self._entry, *blocks.values()])
        self._builder.finish(function)
        return function

    def _read_block(
        self, text: BlockText, outgoing: list[tuple[AcoLine, Hashable, str]], successors: list[Block]
    ) -> None:
        builder = self._builder
        self._in_logical_code = False
        self._epoch = 0  # ACO may change exec before any statement that it bears on
        lines = [AcoLine(*listed) for listed in text.statements if listed[1].op != "p_debug_info"]
        branch = lines.pop() if lines and "branch" in lines[-1].statement.op else None
        builder.origin = None
        builder.opaque(Behaviour(Kind.EFFECT, text.name, f"the start of BB{text.name}"), [])
        for builder.origin in lines:
            self._read_statement(builder.origin.statement)
        for builder.origin, phi, operand in outgoing:
            self._feed_phi(builder.origin.statement, phi, operand)
        builder.origin = branch
        self._leave(branch.statement if branch else AcoStatement([], "p_branch", ""), successors)

    def _leave(self, branch: AcoStatement, successors: list[Block]) -> None:
        builder = self._builder
        if not re.fullmatch("p_branch|p_cbranch_n?z", branch.op) or len(successors) > 2:
            raise NotUnderstoodError(f"the way out of BB{builder.block.name} has no model")
        tested = OPERAND.fullmatch(branch.rest)
        if successors[1:] and tested and tested[2] == "scc" and branch.op != "p_branch":
            following, target = successors
            condition = self._is_set(self._words(int(tested[1]))[0])
            builder.branch(
                condition, *((following, target) if branch.op == "p_cbranch_z" else (target, following))
            )
        else:
            key, operands = self._described(branch._replace(definitions=[]))
            way = builder.opaque(Behaviour(Kind.EFFECT, key, branch.op), operands, 1, 1)
            if successors:
                builder.branch(way, successors[0], successors[-1])

    def _feed_phi(self, phi: AcoStatement, place: Hashable, operand: str) -> None:
        (definition,), builder = phi.definitions, self._builder
        words = self._plain_words(operand, _width(definition))
        if phi.op != "p_linear_phi":
            key, operands = (None, words) if words else self._described(AcoStatement([], phi.op, operand))
            builder.opaque(Behaviour(Kind.EFFECT, (place, key), f"an operand of {phi.op}"), operands)
            return
        if operand.endswith("undef"):
            words = [builder.undefined(32) for _ in range(_width(definition))]
        if words is None or len(words) != _width(definition):
            raise NotUnderstoodError(f"the operand {operand} of a linear phi has no model")
        for index, word in enumerate(words):
            builder.store(("phi", definition.number, index), word)

    def _words(self, temporary: int) -> Words:
        return [self._builder.load((temporary, x), 32) for x in range(_width(self._definitions[temporary]))]

    def _define(self, definition: AcoDefinition, words: Words) -> None:
        for index, word in enumerate(words):
            self._builder.store((definition.number, index), word)

    def _is_set(self, scc: Instruction) -> Instruction:
        return self._builder.apply("ine", 1, scc, self._builder.constant(32, 0))

    def _joined(self, words: Words) -> Instruction:
        return self._builder.apply("pack_64_2x32_split", 64, *words) if words[1:] else words[0]

    def _halves(self, value: Instruction) -> Words:
        if value.size == 32:
            return [value]
        return [self._builder.apply(f"unpack_64_2x32_split_{half}", 32, value) for half in "xy"]

    def _exec(self, register: str, size: int) -> Instruction:
        """Like ACO itself, this takes logical code to have an active lane."""
        builder = self._builder
        is_whole = register not in EXEC_HIGH and not (size == 32 and self._is_wave64)
        key = (register, size, self._epoch)
        value = builder.opaque(Behaviour(Kind.READ, key, register, is_input=is_whole), [], size, 1)
        if is_whole and self._in_logical_code and not self._writes_exec:
            return builder.apply("umax", size, value, builder.constant(size, 1))
        return value

    def _plain_words(self, operand: str, width: int) -> Words | None:
        """`width` is that of a constant or of exec, which the text does not tell."""
        if width <= 2 and (bits := parse_constant(operand, 32 * width)) is not None:
            return [self._builder.constant(32, bits >> 32 * index) for index in range(width)]
        use = OPERAND.fullmatch(operand)
        if use and int(use[1]) == 0:
            return (
                self._halves(self._exec(use[2], 32 * width))
                if use[2] in EXEC_REGISTERS and width <= 2
                else None
            )
        if use and not use[2] and _WHOLE_WORDS.fullmatch(self._definitions[int(use[1])].register_class):
            return self._words(int(use[1]))
        return None

    def _read_statement(self, statement: AcoStatement) -> None:
        definitions, op, _ = statement
        if op in ("p_logical_start", "p_logical_end"):
            self._in_logical_code = op == "p_logical_start"
        if op == "p_linear_phi":
            (phi,) = definitions
            self._define(phi, [self._builder.load(("phi", phi.number, x), 32) for x in range(_width(phi))])
        elif op in PHIS:
            self._read_unmodelled(statement._replace(rest=""))
        elif "branch" in op:
            raise NotUnderstoodError(f"BB{self._builder.block.name} goes on after a branch")
        elif not (self._read_scalar(statement) or self._read_move(statement)):
            self._read_unmodelled(statement)

    def _read_scalar(self, statement: AcoStatement) -> bool:
        definitions, op, _ = statement
        if op not in SCALAR or op in RESULT_OF:
            return False
        ops, texts = [op, SCC_OF[op]] if op in SCC_OF else [op], statement.operands
        if (len(definitions), len(texts)) != (len(ops), len(OPCODES[op].inputs)):
            return False
        if not all(map(is_plain_result, definitions, ops)) or texts[-1].endswith(":scc") != (op in READS_SCC):
            return False
        texts[-1] = texts[-1].removesuffix(":scc")
        operands = []
        for text, kind in zip(texts, OPCODES[op].inputs, strict=True):
            words = self._plain_words(text, kind.size // 32)
            if words is None or len(words) != kind.size // 32:
                return False
            operands.append(self._joined(words))
        flags = NO_UNSIGNED_WRAP if "(nuw)" in definitions[0].marks else 0
        for definition, name in zip(definitions, ops, strict=True):
            value = self._builder.apply(name, OPCODES[name].output.size, *operands, flags=flags)
            self._define(definition, self._halves(value))
        return True

    def _read_move(self, statement: AcoStatement) -> bool:
        definitions, op, _ = statement
        if op not in _MOVES or any(
            x.register or not _WHOLE_WORDS.fullmatch(x.register_class) for x in definitions
        ):
            return False
        total, texts = sum(map(_width, definitions)), statement.operands
        parts = [self._plain_words(text, total if len(texts) == 1 else 1) for text in texts]
        words = [word for part in parts for word in part or ()]
        if None in parts or len(words) != total:
            return False
        for definition in definitions:
            self._define(definition, words[: _width(definition)])
            del words[: _width(definition)]
        return True

    def _described(self, statement: AcoStatement) -> tuple[Hashable, Words]:
        """Its text with a register class for each temporary, and the values of those."""
        operands: Words = []

        def blanked(use: re.Match[str]) -> str:
            if int(use[1]) == 0:
                return use[0]
            words = self._words(int(use[1]))
            operands.extend([self._is_set(words[0])] if use[2] == "scc" else words)
            return f"{self._definitions[int(use[1])].register_class}:{use[2]}"

        results = [(x.register_class, _LIVENESS.sub("", x.marks), x.register) for x in statement.definitions]
        return (statement.op, _USE.sub(blanked, _LIVENESS.sub("", statement.rest)), *results), operands

    def _read_unmodelled(self, statement: AcoStatement) -> None:
        (definitions, op, rest), builder = statement, self._builder
        key, operands = self._described(statement)
        kind = Kind.EFFECT
        if "%0:" not in rest and all(
            x.register in (None, "scc") and "noCSE" not in x.marks for x in definitions
        ):
            if _SCALAR_ALU.fullmatch(op):
                kind = Kind.READ if _FLOAT.search(op) else Kind.PURE  # an effect may set the float mode
            elif _VECTOR_ALU.fullmatch(op) or op in _MOVES:
                kind = Kind.CONVERGENT
        if kind is not Kind.PURE:
            self._epoch += 1
        if kind is Kind.EFFECT:  # it happens once, and its results are taken from a handle
            handle = builder.opaque(Behaviour(kind, key, op), operands, 64, 1)
            kind, operands = Kind.PURE, [handle]
        is_input = op == "p_startpgm" or "_load_" in op
        for place, definition in enumerate(definitions):
            greatest = (1,) if definition.register == "scc" and op.startswith("s_") else ()
            part = f"%{definition.number}" if definitions[1:] else ""
            behaviour = Behaviour(kind, None, op, is_input=is_input, greatest=greatest, part=part)
            words = [
                builder.opaque(behaviour._replace(key=(key, place, index)), operands, 32, 1)
                for index in range(_width(definition))
            ]
            self._define(definition, words)
