"""What C sees of the values that a rule matched: Mesa's `nir_def` and `nir_scalar`."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass

from ..terms.counting import lowest_bit
from ..terms.floats import fconvert
from ..terms.formats import FORMATS, NEAREST
from ..terms.graph import Term, const, eq, ite, resize
from ..terms.ordering import minimum
from .handles import Fields, Handle, Value
from .values import BOOL, CType, CValue, NoModel, convert, integer

# Its tables only remember what the analyses found.
SEARCH_STATE = Fields({"numlsb_ht": Handle(), "range_ht": Handle()})


@dataclass(frozen=True)
class Lane(Handle):
    """An entry of a swizzle. Its number is not known, but the component that it names is."""

    key: Hashable
    least_width = 8


@dataclass
class SsaValue(Handle):
    size: int
    lanes: Mapping[Hashable, Term]  # the components that the match reads

    def member(self, name: str) -> Value:
        return integer(self.size, CType("uint", 8)) if name == "bit_size" else super().member(name)


@dataclass
class ScalarHandle(Handle):
    of: SsaValue
    lane: Lane

    @property
    def term(self) -> Term:
        return self.of.lanes[self.lane.key]


def scalar(of: Value, lane: Value) -> ScalarHandle:
    if not (isinstance(of, SsaValue) and isinstance(lane, Lane) and lane.key in of.lanes):
        raise NoModel("a component that is not taken from the swizzle")
    return ScalarHandle(of, lane)


def constant_as(base: str, bits: Term) -> CValue:
    """A component of a constant, read as a `bool`, `int64_t`, `uint64_t` or `double`."""
    if base != "float":
        return convert(CValue(bits, base), BOOL if base == "bool" else CType(base, 64))
    if bits.width not in FORMATS:
        raise NoModel(f"a float of {bits.width} bits")
    return CValue(fconvert(bits, 64, NEAREST), base)


def scalar_functions(unknown: Callable[[str, int], Term]) -> dict[str, Callable[..., Value]]:
    """`unknown` takes a label and a width, and gives a number that nothing fixes."""

    def known_zeros(table: Value, component: ScalarHandle) -> CValue:
        """Mesa's analysis gives any number up to the true count of trailing zeros."""
        bits = component.term
        zeros = ite(eq(bits, 0), const(bits.width, 7), lowest_bit(bits, 7))
        found = minimum(unknown(f"zeros of {component.lane.key}", 7), zeros, False)
        return CValue(resize(found, 32), "uint")

    return {"nir_get_scalar": scalar, "nir_def_num_lsb_zero": known_zeros}
