"""What a condition says about values, read from the tree's C.

The C tests a whole operand. It gives a test of each lane only where it is proved to imply that test.
"""

from functools import cache, lru_cache
from typing import NamedTuple

from ..c.float_library import any_bits, with_bits
from ..c.program import Program
from ..c.search_helpers import TYPE_NAMES, OperandSource
from ..c.values import NoModel
from ..opcodes.releases import Release
from ..rules.condition_text import ConditionText
from ..solve.bits.stages import decide
from ..solve.budget import Budget
from ..terms.floats import canonical, is_inf, is_nan
from ..terms.graph import FALSE, TRUE, Term, all_of, any_of, const, implies, var
from ..terms.walk import substitute, subterms
from .conditions import Condition
from .site import OperandUse

LANE_COUNTS = (1, 2, 3, 4, 5, 8, 16)
_SIZES = {
    "uint": (32, 1, 8, 16, 64),
    "int": (32, 1, 8, 16, 64),
    "float": (32, 16, 64),
    "bool": (1, 8, 16, 32),
}
SECONDS = 10.0  # for one goal


class OperandKind(NamedTuple):
    """One way for an instruction to read an operand."""

    base: str
    size: int
    is_constant: bool

    def lanes(self, count: int) -> list[Term]:
        return [var(f"v.{lane}", self.size) for lane in range(count)]


KINDS = [
    OperandKind(base, size, x) for x in (True, False) for base, sizes in _SIZES.items() for size in sizes
]


def _exact(label: str, width: int) -> Term:
    return const(-1, width)


def _open(label: str, width: int) -> Term:
    return var(f"?{label}", width)


def _lane_tests(premise: Term) -> list[Term]:
    """The outermost comparisons in it that depend on one variable alone."""
    inputs: dict[Term, frozenset[Term]] = {}
    for term in subterms(premise):
        inputs[term] = (
            frozenset([term]) if term.op == "var" else frozenset().union(*(inputs[x] for x in term.args))
        )
    reached, found = {premise}, []
    for term in reversed(inputs):
        if term in reached:
            if term.width == 1 and len(inputs[term]) == 1 and any(arg.width > 1 for arg in term.args):
                found.append(term)
            else:
                reached.update(term.args)
    return found


def _follows(premise: Term, conclusion: Term) -> bool:
    """A loop over lanes repeats the same comparisons, so logic alone usually shows it, and far sooner."""
    goal = implies(premise, conclusion)
    as_logic = substitute(goal, {test: var(f"test {at}", 1) for at, test in enumerate(_lane_tests(premise))})
    return any(decide(attempt, Budget(SECONDS)).proved for attempt in (as_logic, goal))


class ReadCondition:
    """Raises `NoModel` if the C cannot be read."""

    def __init__(self, text: ConditionText, release: Release) -> None:
        self._name, self.release = text.name, release
        self._program = Program(text.definitions, TYPE_NAMES)
        self._asked: set[str] = set()
        if not text.takes_an_operand:
            raise NoModel("a test of an instruction, not of an operand")
        self.at_best = cache(self._at_best)
        self.ever = cache(self._ever)
        self.implies_each_lane = cache(self._implies_each_lane)
        for kind in KINDS:
            for count in (1, 2):
                self.at_best(kind, count)
        self.is_range = self._asked == {"ranges"}
        self.needs_constant = all(self.at_best(x, 1) is FALSE for x in KINDS if not x.is_constant)

    def _at_best(self, kind: OperandKind, count: int) -> Term:
        """When it passes, if the analyses are exact and the instruction preserves everything."""
        source = OperandSource(kind.lanes(count), kind.base, kind.is_constant, _exact, self._asked)
        return with_bits(source.may_pass(self._program, self._name), canonical)

    def _ever(self, kind: OperandKind, count: int) -> Term:
        """When it passes, with variables for what the analyses find and the instruction preserves."""
        source = OperandSource(kind.lanes(count), kind.base, kind.is_constant, _open)
        return with_bits(source.may_pass(self._program, self._name), any_bits)

    def waived(self, kind: OperandKind, lanes: list[Term]) -> Term:
        if not (self.is_range and kind.base == "float" and self.release.range_tests_waived):
            return FALSE
        nan, infinity = any_of(map(is_nan, lanes)), any_of(map(is_inf, lanes))
        return (nan & ~_open("preserves nan", 1)) | (infinity & ~_open("preserves inf", 1))

    def _of_lanes(self, kind: OperandKind, lanes: list[Term]) -> Term:
        names = kind.lanes(len(lanes))
        return substitute(self.at_best(kind, len(lanes)), dict(zip(names, lanes, strict=True)))

    def _implies_each_lane(self, kind: OperandKind) -> bool:
        """Whether each lane of an operand that passes would pass alone."""
        try:
            for count in LANE_COUNTS:
                each = all_of(self._of_lanes(kind, [v]) | self.waived(kind, [v]) for v in kind.lanes(count))
                if not _follows(self.ever(kind, count), each):
                    return False
        except NoModel:
            return False
        return True

    def lane_test(self, kind: OperandKind, v: Term) -> Term:
        return self._of_lanes(kind, [v]) if self.implies_each_lane(kind) else TRUE

    def each_lane(self, v: Term, at: OperandUse) -> Term:
        """An operand that is not known to be a constant may be one."""
        cases = (True,) if at.is_constant else (True, False)
        return any_of(self.lane_test(OperandKind(at.base, v.width, x), v) for x in cases)

    def vector_test(self, kind: OperandKind, lanes: list[Term]) -> Term:
        try:
            count = len(lanes)
            is_widest = _follows(self.ever(kind, count), self.at_best(kind, count))
        except NoModel:
            return TRUE
        return self._of_lanes(kind, lanes) if is_widest else TRUE

    def whole_vector(self, lanes: list[Term]) -> Term:
        size = lanes[0].width
        return any_of(self.vector_test(x, lanes) for x in KINDS if x.size == size and x.base != "bool")

    def as_condition(self) -> Condition:
        is_lanewise = self.implies_each_lane(OperandKind("float", 32, is_constant=True))
        return Condition(
            on_variable=True,
            words="passes the test that the tree defines for it",
            each_lane=self.each_lane,
            whole_vector=None if is_lanewise else self.whole_vector,
            needs_constant=self.needs_constant,
            is_range=self.is_range,
        )


@lru_cache(maxsize=256)
def read_condition(text: ConditionText, release: Release) -> ReadCondition:
    return ReadCondition(text, release)
