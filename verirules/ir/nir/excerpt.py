"""Reading instructions that were cut from a function.

The control flow around them is not known, so each straight run of them is a function of its own. A value
from outside the run is an input. One that is read outside it, or nowhere, is a result and keeps its name.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from ...opcodes.opcode import Opcode
from ..dominance import order_blocks
from ..program import OPAQUE, Block, Function, Instruction, constant, signature_fits
from .instructions import InstructionReader, Line, lanes_in
from .syntax import ANY_INSTRUCTION, DEFINITION, EFFECT, REMARK


def _is_straight(text: str) -> bool:
    if definition := DEFINITION.match(text):
        return definition["op"] != "phi"
    return bool(not text or EFFECT.match(text) or REMARK.match(text))


class ExcerptReader(InstructionReader):
    def read(self, span: range) -> Iterator[tuple[Function, range]]:
        texts = {number: self.text_of(number) for number in span}
        definitions = {number: found for number, text in texts.items() if (found := DEFINITION.match(text))}
        self.defined = {found["name"]: found for found in definitions.values()}
        self.debug_names.update(
            {name: x["debug_name"] for name, x in self.defined.items() if x["debug_name"]}
        )
        for self.number, found in definitions.items():
            if self.defined[found["name"]] is not found:
                raise self.error(f"{found['name']} is defined twice; give each excerpt a file of its own")
        uses = {
            number: self.names_in(text.partition("=")[2] if number in definitions else text)
            for number, text in texts.items()
        }
        all_uses = Counter(name for names in uses.values() for name in names)
        for is_straight, group in groupby(span, lambda number: _is_straight(texts[number])):
            numbers = list(group)
            while numbers and not texts[numbers[-1]]:
                numbers.pop()  # new lines go before the blank ones
            if is_straight and any(ANY_INSTRUCTION.match(texts[number]) for number in numbers):
                function = self._read_run(numbers, texts)
                own_uses = Counter(name for number in numbers for name in uses[number])
                for name, value in self.values.items():
                    if not 0 < own_uses[name] == all_uses[name]:
                        result = Line(value.origin.number, name, (value,), is_printed=False)
                        function.blocks[0].append(Instruction(OPAQUE, 0, 0, [value], origin=result))
                yield function, range(numbers[0], numbers[-1] + 1)

    def _read_run(self, numbers: list[int], texts: dict[int, str]) -> Function:
        block = Block()
        self.values = {}
        self.inputs: dict[tuple[str, int, int], Instruction] = {}
        for self.number in numbers:
            text = texts[self.number]
            if definition := DEFINITION.match(text):
                block.append(self.definition(definition))
            else:
                block.append(self.opaque(OPAQUE, 0, 0, "", text if EFFECT.match(text) else ""))
        block.prepend(list(self.inputs.values()))
        function = Function("the excerpt", [block], self.dialect.controls, self.dialect, self.least_flags)
        order_blocks(function)
        return function

    def lookup(self, names: list[str]) -> list[Instruction]:
        """An opaque instruction need not know of an input, since that is never replaced."""
        return [self.values[name] for name in names if name in self.values]

    def alu_operands(
        self, opcode: Opcode, size: int, lanes: int, uses: list[re.Match[str]]
    ) -> list[Instruction]:
        """The opcode's signature tells the sizes of inputs that the excerpt does not define."""
        if len(uses) != len(opcode.inputs):
            return []
        shapes = [self._shape(use[1]) for use in uses]
        kinds = list(zip(opcode.inputs, shapes, strict=True))
        unsized = [shape[0] for kind, shape in kinds if shape and not kind.size]
        working_size = next(iter(unsized), 0) if opcode.output.size else size
        sizes = [shape[0] if shape else kind.size or working_size for kind, shape in kinds]
        if not signature_fits(opcode, size, lanes, *sizes):
            return []
        found = [
            self.values.get(use[1]) or self._input(use, bits, shape[1] if shape else 0, kind.lanes or lanes)
            for use, bits, (kind, shape) in zip(uses, sizes, kinds, strict=True)
        ]
        return [operand for operand in found if operand]

    def _shape(self, name: str) -> tuple[int, int] | None:
        if found := self.defined.get(name):
            return int(found["size"] or found["old_size"]), int(found["lanes"] or found["old_lanes"] or 1)
        return None

    def _input(self, use: re.Match[str], size: int, known_lanes: int, lanes_read: int) -> Instruction | None:
        name, inline, letters = use.groups("")
        if letters and not known_lanes and (self.debug_names or len(letters) != lanes_read):
            return None  # they may be a debug name
        value = lanes_in(inline, size)
        if (found := self.defined.get(name)) and found["op"] == "load_const":
            value = lanes_in(found.string[found.end() :], size)
        lanes = known_lanes or len(value) or lanes_read
        if letters and not (known_lanes or value):
            lanes = 4 if set(letters) <= set("xyzw") else 16  # as many as those letters can name
        if (name, size, lanes) not in self.inputs:
            if len(value) == lanes and not max(value) >> size:
                made = constant(size, value, Line(self.number, name, is_printed=False))
            else:  # a float's inline value is rounded, so it is only kept as text
                made = Instruction(OPAQUE, size, lanes, [])
                made.origin = Line(self.number, name + inline, is_printed=False)
            self.inputs[name, size, lanes] = made
        return self.inputs[name, size, lanes]
