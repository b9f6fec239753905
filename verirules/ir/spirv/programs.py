"""A SPIR-V module as a program to compare."""

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from ...errors import InputError
from ..comparable import Comparable, Dump, Quote
from ..program import Function, Instruction, NotUnderstoodError
from ..validate import validate
from .effects import GLSL_NAMES
from .float_rules import FloatRules
from .grammar import EXECUTION_MODES, GLSL_SET, NAMES, RESULT_AT, Op, Words
from .memory import INPUT, OUTPUT
from .module import Module, text_of
from .obstacles import module_obstacles
from .shapes import Shapes
from .transparent import TransparentSpirvReader

_STAGES = (
    "vertex",
    "tessellation control",
    "tessellation evaluation",
    "geometry",
    "fragment",
    "compute",
    "kernel",
)
# Merely having such an input makes a fragment shader run for each sample.
_PER_SAMPLE = frozenset({("Sample", ()), ("BuiltIn", (18,)), ("BuiltIn", (19,))})


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (IndexError, KeyError, ValueError, TypeError, ArithmeticError, AssertionError):
        # Every look-up and unpacking in the reader is of what a valid module has.
        raise InputError(f"{name}: damaged SPIR-V: an operand is missing or names the wrong id") from None
    except RecursionError:
        raise NotUnderstoodError("its types, constants or calls are nested too deeply") from None


def dump_of(data: bytes, name: str) -> Dump:
    with _refusing_damage(name):
        titles = sorted(map(_title, _declared(Module(data, name), Op.EntryPoint)))
    return Dump("SPIR-V", name, {"entry points": ", ".join(titles)}, binary=data)


def read_module(data: bytes, name: str, fast_math: bool) -> Comparable:
    """Raises NotUnderstoodError if something in it could not be made plain."""
    with _refusing_damage(name):
        module = Module(data, name)
        if obstacle := next(module_obstacles(module), None):
            raise NotUnderstoodError(obstacle)
        shapes, rules = Shapes(module), FloatRules(module, fast_math)
        roots = _roots(shapes)
        functions = {title: _read_function(shapes, rules, title, root) for title, root in roots.items()}
        return Comparable(_settings(shapes), functions, frozenset(roots), lambda x: _place(shapes, x))


def _declared(module: Module, *opcodes: int) -> list[Words]:
    return [words for words in module.declarations if words[0] & 0xFFFF in opcodes]


def _title(entry_point: Words) -> str:
    stage = _STAGES[entry_point[1]] if entry_point[1] < len(_STAGES) else f"model {entry_point[1]}"
    return f"{text_of(entry_point[3:])} ({stage})"


def _roots(shapes: Shapes) -> dict[str, int]:
    """The functions that can be called from outside."""
    roots = [(_title(words), words[2]) for words in _declared(shapes.module, Op.EntryPoint)]
    for listed in shapes.module.functions:
        for note in shapes.notes.get(listed.id, ()):
            if note.name == "LinkageAttributes" and listed.blocks:
                roots.append((text_of(note.operands), listed.id))
    if len(dict(roots)) < len(roots):
        raise NotUnderstoodError("two of its entry points have one name")
    return dict(roots)


def _read_function(shapes: Shapes, rules: FloatRules, title: str, function_id: int) -> Function:
    escaped: set[int] = set()
    while True:
        known = len(escaped)
        function = TransparentSpirvReader(shapes, rules, escaped).read(title, function_id)
        if len(escaped) == known:
            validate(function, lambda _: f"{shapes.module.name}: damaged SPIR-V")
            return function


def _is_per_sample(shapes: Shapes, name: int) -> bool:
    """Of a variable or a type, which is so if a member of it is."""
    if any((note.name, note.operands) in _PER_SAMPLE for note in shapes.notes.get(name, ())):
        return True
    words, opcode = shapes.definitions[name], shapes.opcode(name)
    if opcode == Op.Variable and words[3] == INPUT:
        return _is_per_sample(shapes, shapes.definitions[words[1]][3])
    parts = words[2:] if opcode == Op.TypeStruct else words[2:3] if opcode == Op.TypeArray else ()
    return any(_is_per_sample(shapes, part) for part in parts)


def _settings(shapes: Shapes) -> dict[str, Hashable]:
    module = shapes.module
    settings: dict[str, Hashable] = {
        "the version": module.header[1],
        "the memory model": tuple(_declared(module, Op.MemoryModel)),
        "the kind of module": frozenset(module.capabilities & {"Shader", "Kernel"}),
        "recursive types": tuple(map(shapes.digest_of_definition, shapes.forward_pointers)),
        "built-in constants": frozenset(
            shapes.digest(name)
            for name, opcode in module.globals.items()
            if "Constant" in NAMES[opcode] and shapes.has(name, "BuiltIn")
        ),
        "linked variables": frozenset(
            shapes.digest(name) for name in module.globals if shapes.has(name, "LinkageAttributes")
        ),
    }
    for listed in module.functions:
        if shapes.has(listed.id, "LinkageAttributes") or listed.id in module.entry_points:
            start = next(words for words in listed.head if words[0] & 0xFFFF == Op.Function)
            title = module.names.get(listed.id) or repr(shapes.decorations(listed.id))
            settings[f"the type of {title}"] = shapes.digest(start[4])
    modes = _declared(module, Op.ExecutionMode, Op.ExecutionModeId)
    for entry in _declared(module, Op.EntryPoint):
        title = _title(entry)
        for words in modes:
            if words[1] == entry[2]:
                has_ids = words[0] & 0xFFFF == Op.ExecutionModeId
                key = f"{EXECUTION_MODES[words[2]]} of {title}"
                stated = settings.get(key, frozenset())
                assert isinstance(stated, frozenset)
                settings[key] = stated | {tuple(map(shapes.digest, words[3:])) if has_ids else words[3:]}
        interface = Counter(
            shapes.digest(name)
            for name in {entry[place] for place in shapes.id_places(entry)[1:]}
            if shapes.definitions[name][3] == OUTPUT or _is_per_sample(shapes, name)
        )
        settings[f"the interface of {title}"] = frozenset(interface.items())
    return settings


def _place(shapes: Shapes, instruction: Instruction) -> Quote | None:
    """The instruction as a disassembler shows it with raw ids, but for its type."""
    words: Words | None = instruction.origin
    if words is None:
        return None
    opcode = words[0] & 0xFFFF
    result_at, ids = RESULT_AT.get(opcode, 0), (1, 2) if opcode == Op.Switch else shapes.id_places(words)
    operands = [f"%{word}" if at in ids else str(word) for at, word in enumerate(words) if at > result_at]
    if opcode == Op.ExtInst and shapes.module.imports[words[3]] == GLSL_SET:
        operands[1] = GLSL_NAMES.get(words[4], operands[1])
    text = " ".join([f"Op{NAMES[opcode]}", *operands])
    return Quote(None, f"%{words[result_at]} = {text}" if result_at else text)
