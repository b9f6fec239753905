"""What a condition on a variable sees of NIR: the instruction, its source, and Mesa's analyses of that."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial

from ..terms import floats
from ..terms.formats import FORMATS, TOWARD_ZERO
from ..terms.graph import FALSE, TRUE, Term, const, eq, ite, sign_bit
from .handles import Fields, Handle, Value, fixed, number
from .library import FUNCTIONS
from .memory import Cell
from .nir_values import SEARCH_STATE, Lane, ScalarHandle, SsaValue, constant_as, scalar, scalar_functions
from .program import Program
from .statements import Interpreter
from .values import BOOL, DOUBLE, INT, UNSIGNED, CValue, NoModel, convert, integer

# The numbers of Mesa's base types.
BASE_TYPES = {"invalid": 0, "int": 2, "uint": 4, "bool": 6, "float": 128}
TYPE_NAMES = {"nir_alu_type": INT}


@dataclass
class _Only(Handle):
    """An array of which just one element is known."""

    index: Handle
    value: Value

    def element(self, index: Value) -> Value:
        return self.value if index is self.index else super().element(index)


class _Swizzle(Handle):
    def element(self, index: Value) -> Value:
        return Lane(fixed(index, "an index into the swizzle"))


@lru_cache(maxsize=256)
def _classes(v: Term) -> dict[str, Term]:
    """The bits of `fp_class_mask`, each with whether the value is in that class."""

    def below(a: Term | float, b: Term | float) -> Term:
        return floats.flt(*(x if isinstance(x, Term) else floats.number(x, v.width) for x in (a, b)))

    infinite, zero, negative = floats.is_inf(v), floats.is_zero(v), sign_bit(v)
    return {
        "NEG_INF": infinite & negative,
        "LT_NEG_ONE": below(v, -1) & ~infinite,
        "NEG_ONE": eq(v, floats.number(-1, v.width)),
        "LT_ZERO_GT_NEG_ONE": below(-1, v) & below(v, 0),
        "NEG_ZERO": zero & negative,
        "POS_ZERO": zero & ~negative,
        "GT_ZERO_LT_POS_ONE": below(0, v) & below(v, 1),
        "POS_ONE": eq(v, floats.number(1, v.width)),
        "GT_POS_ONE": below(1, v) & ~infinite,
        "POS_INF": infinite & ~negative,
        "NAN": floats.is_nan(v),
        "NON_INTEGRAL": ~floats.is_nan(v) & ~floats.feq(floats.fround(v, TOWARD_ZERO), v),
    }


@dataclass
class OperandSource:
    """One operand, as the matcher hands it to a condition."""

    lanes: list[Term]
    base: str  # the type with which the instruction reads it
    is_constant: bool
    # Takes a label and a width. All ones stands for an analysis that finds all there is to find, and for an
    # instruction that preserves everything.
    unknown: Callable[[str, int], Term]
    asked: set[str] = field(default_factory=set)  # "components", "ranges" or both

    def __post_init__(self) -> None:
        # The swizzle may be read past its count, where it names any component.
        spare = [self.unknown(f"component {at}", self.lanes[0].width) for at in range(len(self.lanes), 16)]
        self._definition = SsaValue(self.lanes[0].width, dict(enumerate([*self.lanes, *spare])))
        self._source = Fields({"ssa": self._definition, "is_ssa": integer(1, BOOL)})
        self._index, self._opcode, self._type = Handle(), Handle(), Handle()
        # Set on the paths that read a float of a size that no float has, which Mesa never lets happen.
        self._impossible = Cell(BOOL)
        self._instruction = Fields(
            {"src": _Only(self._index, Fields({"src": self._source})), "op": self._opcode}
        )

    def _own(self, given: Value, expected: Handle) -> None:
        if given is not expected:
            raise NoModel("a question about something other than the operand")

    def _is_constant(self, source: Value) -> CValue:
        self._own(source, self._source)
        return integer(self.is_constant, BOOL)

    def _size(self, source: Value) -> CValue:
        self._own(source, self._source)
        return integer(self._definition.size, UNSIGNED)

    def _base_type(self, kind: Value) -> CValue:
        self._own(kind, self._type)
        return integer(BASE_TYPES[self.base])

    def _is_past_the_count(self, component: ScalarHandle) -> Term:
        return FALSE if component.lane.key in range(len(self.lanes)) else TRUE

    def _leads_to_constant(self, component: ScalarHandle) -> CValue:
        """A move or a vector may be made of constants."""
        known = TRUE if self.is_constant else self.unknown(f"constant {component.lane.key}", 1)
        return CValue(known, "bool")

    def _scalar_as(self, machine: Interpreter, base: str, component: ScalarHandle) -> CValue:
        self.asked.add("components")
        if base == "float" and component.term.width not in FORMATS:
            machine.store(self._impossible, integer(1))
            return integer(0, DOUBLE)
        undefined = ~self._leads_to_constant(component).term | self._is_past_the_count(component)
        return constant_as(base, component.term)._replace(undefined=undefined)

    def _component_as(self, machine: Interpreter, base: str, source: Value, lane: Value) -> CValue:
        self._own(source, self._source)
        value = self._scalar_as(machine, base, scalar(self._definition, lane))
        return value if self.is_constant else value._replace(undefined=TRUE)

    def _preserves(self, what: str, instruction: Value) -> CValue:
        self._own(instruction, self._instruction)
        return CValue(self.unknown(f"preserves {what}", 1), "bool")

    def _range(self, machine: Interpreter, table: Value, definition: Value) -> CValue:
        """The analysis gives the class of each component, and any others that it cannot rule out."""
        self._own(definition, self._definition)
        self.asked.add("ranges")
        if self._definition.size not in FORMATS:
            machine.store(self._impossible, integer(1))
            return integer(0, UNSIGNED)
        mask = ~self.unknown("classes ruled out", 32)
        for lane in self.lanes:
            for name, inside in _classes(lane).items():
                bit = convert(number(machine.name(f"FP_CLASS_{name}")), UNSIGNED).term
                mask |= ite(inside, bit, const(0, 32))
        return CValue(mask, "uint")

    def may_pass(self, program: Program, name: str) -> Term:
        """Undefined behaviour rules nothing out."""
        names: dict[str, Value] = {
            **{f"nir_type_{base}": integer(value) for base, value in BASE_TYPES.items()},
            "nir_op_infos": _Only(self._opcode, Fields({"input_types": _Only(self._index, self._type)})),
            "NULL": integer(0),
        }
        machine = Interpreter(program, names, FUNCTIONS)
        machine.functions = {
            **machine.functions,
            **scalar_functions(self.unknown),
            **{
                f"nir_src_comp_as_{x}": partial(self._component_as, machine, x)
                for x in ("int", "uint", "float", "bool")
            },
            **{
                f"nir_scalar_as_{x}": partial(self._scalar_as, machine, x)
                for x in ("int", "uint", "float", "bool")
            },
            **{
                f"nir_alu_instr_is_{x}_preserve": partial(self._preserves, x)
                for x in ("nan", "inf", "signed_zero")
            },
            "nir_src_is_const": self._is_constant,
            "nir_src_as_const_value": self._is_constant,  # the pointer is good for a test of NULL only
            "nir_src_bit_size": self._size,
            "nir_alu_type_get_base_type": self._base_type,
            "nir_scalar_resolved": scalar,
            "nir_scalar_is_const": self._leads_to_constant,
            "nir_analyze_fp_class": partial(self._range, machine),
        }
        machine.types |= TYPE_NAMES
        machine.store(self._impossible, integer(0))
        count = integer(len(self.lanes), UNSIGNED)
        try:
            result = machine.enter(name, [SEARCH_STATE, self._instruction, self._index, count, _Swizzle()])
        except RecursionError:
            raise NoModel("code that is nested this deeply") from None
        passes = number(result).truth | number(result).undefined
        return passes & ~number(machine.load(self._impossible)).term
