"""A SPIR-V module as a document."""

from array import array
from itertools import chain

from ...errors import InputError
from ..program import Function, Instruction, Shader
from ..validate import validate
from .declarations import Declarations
from .float_rules import FloatRules
from .grammar import Op, results_of
from .module import MAX_BOUND, Module
from .operations import SpirvTarget
from .reader import FunctionReader, UnknownLayoutError
from .writer import FunctionWriter


class SpirvDocument:
    def __init__(self, data: bytes, name: str, fast_math: bool) -> None:
        self.data = data
        self.name = name
        self.notes: list[str] = []
        # For the index of each function that was read: its IR, and where its blocks start.
        self._read: dict[int, tuple[Function, int]] = {}
        try:
            self.module = Module(data, name)
            self._read_functions(FloatRules(self.module, fast_math))
        except (IndexError, KeyError):
            # Every look-up in the reader is of a word or an id that a valid module has.
            raise InputError(f"{name}: damaged SPIR-V: an operand is missing or names the wrong id") from None
        self.shaders = [Shader(name, [function for function, _ in self._read.values()])]

    def _read_functions(self, float_rules: FloatRules) -> None:
        module = self.module
        if not float_rules.controls.known:
            self.notes.append(
                f"{self.name}: floats are left alone: the entry points have different float modes"
            )
        reader, target = FunctionReader(module, float_rules), SpirvTarget(module)
        for index, listed in enumerate(module.functions):
            start = next((at for at, words in enumerate(listed) if words[0] & 0xFFFF == Op.Label), None)
            if start is None:
                continue  # only declared
            result = next(words[2] for words in listed if words[0] & 0xFFFF == Op.Function)
            name = module.names.get(result, f"%{result}")
            try:
                function = reader.read(name, listed[:start], listed[start:-1], target)
            except UnknownLayoutError as error:
                self.notes.append(f"{self.name}: function {name} is left as it is: {error} is unknown")
                continue
            validate(function, self.locate)
            self._read[index] = function, start

    def locate(self, instruction: Instruction) -> str:
        has_id = instruction.origin and instruction.size and instruction.origin[0][2]
        return f"{self.name}:%{instruction.origin[0][2]}" if has_id else self.name

    def write(self) -> bytes:
        if not any(function.changed for function, _ in self._read.values()):
            return self.data
        module, declarations = self.module, Declarations(self.module)
        functions = list(module.functions)
        for index, (function, start) in self._read.items():
            if function.changed:
                old = functions[index]
                functions[index] = [*old[:start], *FunctionWriter(function, declarations).write(), old[-1]]
                declarations.removed |= results_of(old) - results_of(functions[index])
        if declarations.bound > MAX_BOUND:
            raise InputError(f"{self.name}: the result would need more than {MAX_BOUND:,} ids")
        words = array("I", module.header)
        words[3] = declarations.bound
        words.extend(chain.from_iterable(chain(declarations.write(), *functions, module.trailer)))
        if module.swapped:
            words.byteswap()
        return words.tobytes()
