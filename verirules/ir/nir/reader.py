"""Reading the body of one `impl`. Every line becomes an instruction, so that it can be written back."""

import re

from ..dominance import order_blocks
from ..program import BRANCH, OPAQUE, PHI, Block, Function, Instruction, NotUnderstoodError
from .dialect import Dialect
from .instructions import InstructionReader, Lines
from .structure import Structure, StructureError
from .syntax import BLOCK, DEFINITION, EFFECT, KEYWORD, NAME, PHI_SOURCE, PREDECESSORS, REMARK

# A stray line, such as another thread's message, is carried through unless it has one of these.
_MAY_BE_CODE = re.compile(
    rf"[{{}}]|{NAME}\S{{0,500}}\s+=|\bblock \w+:|\b(?:break|continue|return|halt|abort)$|\bgoto(?:_if)? b"
)


class NirReader(InstructionReader):
    def __init__(self, lines: Lines, file: str, dialect: Dialect) -> None:
        super().__init__(lines, file, dialect)
        self.structure = Structure()
        self.block = self.structure.start_block("")  # holds the declarations
        self.printed_predecessors: list[tuple[Block, int, list[str]]] = []

    def read(self, name: str, start: int, limit: int) -> tuple[Function, int]:
        """The function whose body starts at line `start`, and the line of its closing brace.

        Raises NotUnderstoodError if its control flow may not be what it seems.
        """
        phis = []
        for self.number in range(start, limit):
            text = self.text_of(self.number)
            if definition := DEFINITION.match(text):
                instruction = self.block.append(self.definition(definition))
                if instruction.op == PHI:
                    phis.append(instruction)
            elif text == "}" and not self.structure.depth:
                break
            elif text:
                self._read_other(text)
        else:
            self.number = next(at for at in reversed(range(limit)) if self.lines[at])
            raise self.error(f"impl {name} is not closed; the dump is cut short")
        end = self.number
        self._compare_predecessors()
        for phi in phis:
            self._connect(phi)
        function = Function(
            name, self.structure.blocks, self.dialect.controls, self.dialect, self.least_flags
        )
        order_blocks(function)
        return function, end

    def _read_other(self, text: str) -> None:
        op, uses = OPAQUE, text
        if header := BLOCK.match(text):
            self.block = self.structure.start_block(header[1])
        elif keyword := KEYWORD.match(text):
            op = BRANCH if keyword[1] == "if" else OPAQUE
            try:
                self.structure.follow(keyword[1])
            except StructureError as error:
                raise self.error(str(error)) from None
        elif REMARK.match(text):
            uses = ""
        elif not EFFECT.match(text):
            if text.startswith("goto"):
                raise NotUnderstoodError("its control flow is unstructured")
            if _MAY_BE_CODE.search(text):
                raise NotUnderstoodError(f"line {self.number + 1} is not understood")
            uses = " ".join(name for name in self.names_in(text) if name in self.values)
        if (header or not uses) and (printed := PREDECESSORS.search(text)):
            self.printed_predecessors.append((self.block, self.number, printed[1].split()))
        self.block.append(self.opaque(op, 0, 0, "", uses))

    def _compare_predecessors(self) -> None:
        """An edge that Mesa has and the nesting does not show would make dominance wrong."""
        for block, number, printed in self.printed_predecessors:
            if not {source.name for source in block.predecessors}.issuperset(printed):
                raise NotUnderstoodError(
                    f"the predecessors on line {number + 1} do not follow from its nesting"
                )

    def _connect(self, phi: Instruction) -> None:
        assert isinstance(phi.block, Block)
        self.number = phi.origin.number
        sources = PHI_SOURCE.findall(self.lines[self.number])
        given, expected = dict(sources), [source.name for source in phi.block.predecessors]
        if sorted(source for source, _ in sources) != sorted(expected):
            raise self.error(f"this phi needs one operand for each of {', '.join(expected) or 'no blocks'}")
        phi.set_operands(self.lookup([given[source] for source in expected]))
        phi.origin = phi.origin._replace(operands=tuple(phi.operands))
