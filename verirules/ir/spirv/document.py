"""A SPIR-V module as a document."""

from array import array
from itertools import chain

from ...errors import InputError
from ..program import Function, Instruction, NotUnderstoodError, Shader
from ..validate import validate
from .declarations import Declarations
from .float_rules import FloatRules
from .grammar import Op, Words, instruction, results_of
from .module import MAX_BOUND, Module
from .obstacles import module_obstacles
from .reader import SpirvReader
from .target import SpirvTarget
from .writer import SpirvWriter


class SpirvDocument:
    def __init__(self, data: bytes, name: str, fast_math: bool) -> None:
        self.data = data
        self.name = name
        self.notes: list[str] = []
        self._read: dict[int, Function] = {}  # by id
        try:
            self.module = Module(data, name)
            if obstacle := next(module_obstacles(self.module), None):
                self.notes.append(f"{name}: left as it is: {obstacle}")
            else:
                self._read_functions(FloatRules(self.module, fast_math))
        except (IndexError, KeyError):
            # Every look-up in the reader is of a word or an id that a valid module has.
            raise InputError(f"{name}: damaged SPIR-V: an operand is missing or names the wrong id") from None
        self.shaders = [Shader(name, list(self._read.values()))]

    def _read_functions(self, float_rules: FloatRules) -> None:
        module = self.module
        defined = [listed for listed in module.functions if listed.blocks]
        if float_rules.obstacle and defined:
            self.notes.append(f"{self.name}: floats are left alone: {float_rules.obstacle}")
        reader = SpirvReader(module, float_rules, SpirvTarget(module, float_rules))
        for listed in defined:
            name = module.names.get(listed.id, f"%{listed.id}")
            try:
                function = reader.read(name, listed)
            except NotUnderstoodError as reason:
                self.notes.append(f"{self.name}: function {name} is left as it is: {reason}")
                continue
            validate(function, self.locate)
            self._read[listed.id] = function

    def locate(self, instruction: Instruction) -> str:
        has_id = instruction.origin and instruction.size and instruction.origin[0][2]
        return f"{self.name}:%{instruction.origin[0][2]}" if has_id else self.name

    def write(self) -> bytes:
        changed = {name: function for name, function in self._read.items() if function.changed}
        if not changed:
            return self.data
        module, declarations = self.module, Declarations(self.module)
        code: list[Words] = []
        for listed in module.functions:
            if listed.id in changed:
                body = SpirvWriter(changed[listed.id], declarations).write()
                declarations.removed |= listed.ids - results_of(listed.head + body)
            else:
                body = list(chain.from_iterable(listed.blocks))
            code += [*listed.head, *body, instruction(Op.FunctionEnd)]
        if declarations.bound > MAX_BOUND:
            raise InputError(f"{self.name}: the result would need more than {MAX_BOUND:,} ids")
        words = array("I", module.header)
        words[3] = declarations.bound
        words.fromlist(list(chain.from_iterable(chain(declarations.write(), code, module.trailer))))
        if module.swapped:
            words.byteswap()
        return words.tobytes()
