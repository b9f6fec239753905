"""An opcode's meaning, read from the C that Mesa's constant folder runs for it.

The folder's frame around that C is not read. As there, a half is computed as a `float` and rounded at the
end, a 1-bit integer as a byte, and an opcode without an unsized type sees a `bit_size` of 32.
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ..c import mode_queries
from ..c.definitions import scan
from ..c.float_library import BITS_OF, as_bits, as_float
from ..c.handles import Fields, Handle, Value, number
from ..c.library import FUNCTIONS
from ..c.memory import Cell, Record
from ..c.narrowing import converted
from ..c.program import Program
from ..c.statements import Interpreter
from ..c.values import BOOL, DOUBLE, FLOAT, UNSIGNED, CType, CValue, NoModel, convert, integer
from ..terms import floats
from ..terms.formats import FORMATS, NEAREST, TOWARD_ZERO
from ..terms.graph import CONSTRUCTORS, FALSE, TRUE, Term, any_of, node, resize, var
from ..terms.walk import rebuild, subterms
from .context import MODES, Context, FloatMode
from .conversion import INTEGER_SIZES
from .opcode import Opcode, Type, new_opcode, parse_signature
from .releases import Release, release_named
from .text import DESTINATION_TYPE, OpcodeText

_LANES = "xyzwefghijklmnop"

# What a body may use of nir.h, and a stand-in for the folder's own flushing.
_PRELUDE = """
typedef union {
   bool b; float f32; double f64; int8_t i8; int16_t i16; int32_t i32; int64_t i64;
   uint8_t u8; uint16_t u16; uint32_t u32; uint64_t u64;
} nir_const_value;

nir_const_value nir_const_value_for_raw_uint(uint64_t bits, unsigned size) {
   nir_const_value made;
   made.u64 = size == 1 ? bits != 0 : bits & (UINT64_MAX >> (64 - size));
   return made;
}
double nir_const_value_as_float(nir_const_value of, unsigned size) {
   return size == 16 ? _mesa_half_to_float(of.u16) : size == 32 ? of.f32 : of.f64;
}
void constant_denorm_flush_to_zero(nir_const_value *at, unsigned size) {
   if (size == 16) at->u16 = __flushed_bits(at->u16);
   if (size == 32) at->u32 = __flushed_bits(at->u32);
   if (size == 64) at->u64 = __flushed_bits(at->u64);
}
"""


class _Reading(NamedTuple):
    operands: list[Term]
    results: list[Term]
    poison: Term
    asked: frozenset[int]  # the float sizes whose modes it asked about


def _c_type(base: str, size: int) -> CType:
    if base == "float":
        return DOUBLE if size == 64 else FLOAT
    return BOOL if base == "bool" else CType(base, max(size, 8))


def _flushed_bits(bits: CValue) -> CValue:
    return bits._replace(term=as_bits(floats.flush(as_float(bits.term))))


@lru_cache(maxsize=512)
def _program(text: OpcodeText) -> Program:
    # nir.h is never read, so its functions are absent from every tree.
    own = {
        x.name
        for x in text.helpers
        if not (x.is_utility or (x.kind == "absent" and x.name.startswith("nir_")))
    }
    prelude = [definition for definition in scan(_PRELUDE) if definition.name not in own]
    return Program([*text.helpers, *prelude], _FOLDER_TYPES)


_FOLDER_TYPES = {
    f"{base}{size}_t": _c_type(base, size)
    for base, sizes in {"int": [1], "uint": [1], "float": FORMATS, "bool": [1, 8, 16, 32]}.items()
    for size in sizes
}


def stored_float(result: Term, size: int, mode: FloatMode) -> Term:
    """As the folder stores a result: through a C variable, and for a half then rounded by the mode."""
    held = converted(result, max(size, 32), NEAREST)
    return converted(held, size, TOWARD_ZERO if size in mode.toward_zero else NEAREST)


def _stored(value: CValue, kind: Type, size: int, mode: FloatMode) -> Term:
    if kind.is_float:
        return stored_float(value.term, size, mode)
    return resize(value.term, size, signed=kind.base == "bool")


@lru_cache(maxsize=4096)
def _read(text: OpcodeText, size: int, mode: FloatMode, wraps: bool) -> _Reading:
    inputs, output = parse_signature(text.signature)
    asked: set[int] = set()

    def is_in(state: str, float_size: int) -> Term:
        if state not in (mode_queries.FLUSH, mode_queries.TOWARD_ZERO):
            raise NoModel("a test of a float mode other than flushing or rounding toward zero")
        asked.add(float_size)
        return (
            TRUE if float_size in (mode.flush if state == mode_queries.FLUSH else mode.toward_zero) else FALSE
        )

    names: dict[str, Value] = {
        "bit_size": integer(size, UNSIGNED),
        "execution_mode": mode_queries.ExecutionMode(is_in),
    }
    operands: list[Term] = []
    for index, kind in enumerate(inputs):
        lanes = [var(f"src{index}.{lane}", kind.size or size) for lane in range(kind.lanes or 1)]
        held = _c_type(kind.base, kind.size or size)
        is_flushed = kind.is_float and lanes[0].width in mode.flush
        loaded = [convert(CValue(floats.flush(x) if is_flushed else x, kind.base), held) for x in lanes]
        names[f"src{index}"] = Fields(dict(zip(_LANES, loaded, strict=False))) if kind.lanes else loaded[0]
        operands += lanes

    result_type = _c_type(output.base, output.size or size)
    cells: dict[str, Handle] = {lane: Cell(result_type) for lane in _LANES}
    poison = Cell(BOOL)
    names |= {"dst": Record(cells)} if output.lanes else {"dst": cells["x"], "poison": poison}

    program = _program(text)
    machine = Interpreter(program, {}, FUNCTIONS | {"__flushed_bits": _flushed_bits}, wraps)
    machine.types |= _FOLDER_TYPES
    machine.scopes[0] |= names  # a helper does not see them
    machine.state.store(poison, integer(0))
    type_name = f"{output.base}{output.size or size}_t"
    try:
        machine.run(
            program.statements(tuple(type_name if x == DESTINATION_TYPE else x for x in text.statements))
        )
    except RecursionError:
        raise NoModel("code that is nested this deeply") from None
    state = machine.state
    results = [number(state.load(cells[lane])) for lane in _LANES[: output.lanes or 1]]
    undefined = state.undefined | number(state.load(poison)).term | any_of(x.undefined for x in results)
    stored = [_stored(result, output, output.size or size, mode) for result in results]
    return _Reading(operands, stored, undefined, frozenset(asked) & frozenset(FORMATS))


def _filled_in(reading: _Reading, o: Context, operands: list[Term]) -> list[Term]:
    """The poison and the results for these operands, with the context's rounding and bits of a NaN."""
    done = dict(zip(reading.operands, operands, strict=True))
    roots = [reading.poison, *reading.results]
    for term in subterms(*roots):
        args = tuple(done[arg] for arg in term.args)
        if term.op == BITS_OF:
            done[term] = o.bits_of(args[0])
        elif o.forced_rounding and term.op in floats.ROUNDING | floats.FUNCTIONS:
            done[term] = CONSTRUCTORS[term.op](node(term.op, term.width, term.args, o.forced_rounding), *args)
        elif term.op != "var":
            done[term] = rebuild(term, args)
    return [done[root] for root in roots]


def sizes_of(opcode: Opcode, release: Release) -> list[int]:
    """Each size that the opcode's unsized types can have."""
    allowed = {"float": list(FORMATS), "bool": release.boolean_sizes}
    unsized = [kind for kind in (*opcode.inputs, opcode.output) if not kind.size]
    sizes = [size for size in INTEGER_SIZES if all(size in allowed.get(x.base, [size]) for x in unsized)]
    return sizes if unsized else [32]


def cases_of(opcode: Opcode, release: Release, *others: Opcode) -> list[tuple[int, FloatMode]]:
    """Each size, with each way for the float modes that bear on any of the opcodes."""
    cases = []
    for size in sizes_of(opcode, release):
        float_sizes = frozenset().union(*(x.float_sizes(size) for x in (opcode, *others)))
        ways = (way for name in MODES for way in FloatMode.each_way(name, float_sizes))
        cases += [(size, way) for way in dict.fromkeys(ways)]
    return cases


@lru_cache(maxsize=1024)
def read_opcode(text: OpcodeText, wraps: bool = False) -> Opcode:
    """Raises `NoModel` unless every size and mode can be read. With `wraps`, signed overflow wraps."""
    try:
        inputs, output = parse_signature(text.signature)
    except ValueError as error:
        raise NoModel(f"its signature: {error}") from None

    def meaning(o: Context, *operands: Term | list[Term]) -> Term | list[Term]:
        lanes = [operand if isinstance(operand, list) else [operand] for operand in operands]
        size = next((x[0].width for x, kind in zip(lanes, inputs, strict=True) if not kind.size), 32)
        poison, *results = _filled_in(
            _read(text, size, o.mode, wraps), o, [x for some in lanes for x in some]
        )
        o.undefined_if(poison)
        return results if output.lanes > 1 else results[0]

    if not output.size and all(kind.size for kind in inputs):
        raise NoModel("a result whose size follows from no operand")
    opcode = new_opcode(text.name, text.signature, meaning, commutative=text.commutative, sees_zero_sign=True)
    return _with_what_it_sees(opcode, text, wraps)


def _read_as_bits(reading: _Reading, gives_float: bool) -> set[int]:
    """The operands that reach something other than a float operation, and so show which NaN they are."""
    carried: dict[Term, set[int]] = {}  # the operands that a term may be a copy of
    seen: set[int] = set()
    for term in subterms(reading.poison, *reading.results):
        if term.op == "var":
            carried[term] = {int(term.param.removeprefix("src").partition(".")[0])}
        elif term.op == "ite":
            carried[term] = carried[term.args[1]] | carried[term.args[2]]
        else:
            carried[term] = set()
            if term.op not in floats.FLOAT_OPERATIONS or term.op in ("from_int", "from_uint"):
                seen.update(*(carried[arg] for arg in term.args))
    return seen if gives_float else seen.union(*(carried[result] for result in reading.results))


def _with_what_it_sees(opcode: Opcode, text: OpcodeText, wraps: bool) -> Opcode:
    """Reads every case, and notes the float modes that it asks about and the operands whose bits it takes."""
    release = release_named("25.0")  # it has every size of boolean
    hidden, signs = set(opcode.hidden_floats), set[int]()
    for size, mode in cases_of(opcode, release):
        reading = _read(text, size, mode, wraps)
        hidden |= reading.asked - opcode.float_sizes(size)
        signs |= _read_as_bits(reading, opcode.output.is_float)
    if hidden != set(opcode.hidden_floats):  # there are more modes to read it in
        return _with_what_it_sees(replace(opcode, hidden_floats=tuple(sorted(hidden))), text, wraps)
    return replace(opcode, sees_nan_sign=tuple(at for at in sorted(signs) if opcode.inputs[at].is_float))
