"""The values that a relaxed rule's two sides form on the way, to tell a new rounding from one that was there.

Values are told apart by exact evaluation at a few points, up to sign and powers of two, which round alike.
That only chooses how the replacement is read. The proof that it has the right value comes afterwards.
"""

import math
import random
from functools import cached_property

from ..opcodes.concrete import template
from ..opcodes.context import FloatMode
from ..rules.pattern import Expression, Node, expressions, occurrences
from ..solve.outcome import Model
from ..solve.reals.values import nearest_bits, real_values
from ..terms.floats import FUNCTIONS, ROUNDING, fconvert, is_rounded, literal
from ..terms.formats import DOWN, FORMATS, REAL, TOWARD_ZERO, UP
from ..terms.graph import Term
from ..terms.specials import Specials
from ..terms.walk import subterms
from .instances import Instance, float_nodes
from .lowering import Reading, Side
from .search import SearchSide

_POINTS = 12
_MAX_POWER = 64
Values = list[float | None]  # at each point, if there is one


def _can_round(term: Term) -> bool:
    if term.op == "fmul" and (factor := literal(term.args[1])):
        return abs(math.frexp(factor)[0]) != 0.5
    if term.op == "fconvert":
        return term.width < term.args[0].width
    return term.op in ROUNDING | FUNCTIONS and term.op != "fscale"


def _is_function(term: Term) -> bool:
    is_reciprocal_root = term.op == "fdiv" and literal(term.args[0]) == 1 and term.args[1].op == "fsqrt"
    return term.op in FUNCTIONS or term.op == "fsqrt" or is_reciprocal_root


def _alike(searched: Values, built: Values, scaled: bool = True) -> bool:
    """Wherever the first has a value."""

    def size(x: float) -> float:
        return abs(math.frexp(x)[0] if scaled else x)

    pairs = [(x, y) for x, y in zip(searched, built, strict=True) if x is not None]
    return bool(pairs) and all(
        y is not None and math.isclose(size(x), size(y), rel_tol=1e-13) for x, y in pairs
    )


class Steps:
    def __init__(self, instance: Instance) -> None:
        self._instance, self._rule = instance, instance.rule
        self._numbers = Specials(ordinary=True)
        self._known: dict[Term, Values] = {}

    @cached_property
    def _sides(self) -> tuple[SearchSide, Side]:
        """With no rounding anywhere."""
        instance, rule = self._instance, self._rule
        reading = Reading(frozenset(expressions(rule.search) + expressions(rule.replace)))
        search, replace = (
            SearchSide(instance, FloatMode(), None, reading),
            Side(instance, FloatMode(), None, reading),
        )
        for lane in range(instance.lanes):
            search.value(rule.search, lane)
            replace.value(rule.replace, lane)
        return search, replace

    @cached_property
    def _floats(self) -> set[Node]:
        return float_nodes(self._rule, self._instance.sizing)

    def _terms(self, side: Side, *nodes: Node) -> list[Term]:
        """Each lane of those nodes that hold floats, as a real number."""
        values = (x for (node, _), x in side.values.items() if node in nodes and node in self._floats)
        return [self._numbers.parts(x.number).real for x in values if x.number.width in FORMATS]

    @cached_property
    def _points(self) -> list[Model]:
        """Half of them are positive throughout, where roots and logarithms have a value."""
        chooser = random.Random(0)
        points: list[Model] = []
        for index in range(_POINTS):
            point = {}
            for node in occurrences(self._rule.search):
                size = self._instance.sizing[node]
                for lane in range(16):
                    value = chooser.uniform(-3 if index % 2 else 0.25, 3)
                    is_float = node in self._floats and size in FORMATS
                    bits = FORMATS[size].encode(value) if is_float else chooser.randrange(12) % (1 << size)
                    point[f"{node.name}.{lane}"] = bits
            points.append(point)
        return points

    def _values(self, term: Term) -> Values:
        def as_double(value: object) -> float | None:
            if isinstance(value, int):
                return FORMATS[term.width].decode(value)
            return None if value is None else FORMATS[64].decode(nearest_bits(value, 64))

        if term not in self._known:
            self._known[term] = [as_double(real_values([term], point)[0]) for point in self._points]
        return self._known[term]

    @cached_property
    def _formed(self) -> list[Term]:
        """Every float that the search reads or computes."""
        search = self._sides[0]
        results = self._terms(search, *(node for node, _ in search.values))
        # A condition may say that a narrowing is exact.
        narrowed = (x for x in subterms(*search.assumptions) if x.op == "fconvert" and _can_round(x))
        exact = [fconvert(term.args[0], term.width, REAL) for term in narrowed]
        return [*results, *filter(_can_round, subterms(*results)), *exact]

    def _is_formed(self, step: Term) -> bool:
        """Whether the search has this value too, and in no wider format."""
        fitting = [term for term in self._formed if term.width <= step.width]
        return step in fitting or any(_alike(self._values(term), self._values(step)) for term in fitting)

    def _is_power(self, step: Term) -> bool:
        """Whether it multiplies out a power that the search took with a function."""
        bases = [term.args[0] for term in self._formed if term.op in ("pow", "log2")]
        return any(
            _alike([x**count if x and x > 0 else None for x in self._values(base)], self._values(step))
            for base in bases
            for count in range(2, _MAX_POWER)
        )

    def _rounds_one_way(self, node: Expression) -> bool:
        sizing = self._instance.sizing
        meaning = template(
            sizing.opcode(node), sizing.instruction_size(node), FloatMode(), self._rule.release
        )
        return any(is_rounded(x) and x.param in (TOWARD_ZERO, UP, DOWN) for x in subterms(*meaning.results))

    def rounds_nothing_new(self, node: Expression) -> bool:
        """Whether `contract` accounts for each rounding of a replacement node.

        It may round the result, a value that the search forms, or a function or power that takes the place of
        another function. It may do so no more coarsely than the search.
        """
        sizing, covered, replace = self._instance.sizing, self._instance.guarantees.inexact, self._sides[1]
        if self._rounds_one_way(node) and all(sizing.opcode(x) is not sizing.opcode(node) for x in covered):
            return False
        own = [x.number for (owner, _), x in replace.values.items() if owner is node]
        if sizing.opcode(node).output.is_float:
            own = self._terms(replace, node)
        else:  # floats may be packed in it
            own = [self._numbers.bits(number) for number in own]
        given = set(subterms(*self._terms(replace, *node.operands)))
        if node.opcode == "frsq":  # one function, whose root is no value of the format
            given.update(term.args[-1] for term in own if term.op == "fdiv")
        results = self._terms(replace, self._rule.replace)
        widest = max(max(sizing.opcode(x).float_sizes(sizing.instruction_size(x))) for x in covered)
        has_functions = any(map(_is_function, self._formed))

        def is_accounted_for(step: Term) -> bool:
            if any(step is x or (x.op in ("fneg", "fabs") and step is x.args[0]) for x in results):
                return True
            if has_functions and step.width >= widest and _is_function(step):
                return True
            return self._is_formed(step) or (step.width >= widest and self._is_power(step))

        return all(is_accounted_for(x) for x in subterms(*own) if x not in given and _can_round(x))

    @cached_property
    def _kept_exact(self) -> list[Term]:
        """The floats that an uncovered node reads, and that no covered node has a part in."""
        covered, search = self._instance.guarantees.inexact, self._instance.guarantees.rule.search
        if search in covered and covered.issuperset(x for x in expressions(search) if x in self._floats):
            return []
        beside = [
            operand
            for parent in expressions(search)
            if parent not in covered and not covered.isdisjoint(expressions(parent))
            if parent in self._floats
            for operand in parent.operands
            if covered.isdisjoint(expressions(operand))
        ]
        return self._terms(self._sides[0], *beside) if beside else []

    def restores_exact_value(self, node: Expression) -> bool:
        """Whether a replacement node computes anew, as in (a + b) - b, a value that the search kept exact."""
        if not self._kept_exact:
            return False
        search, replace = self._sides
        covered = self._terms(search, *self._instance.guarantees.inexact)
        return any(
            any(_alike(self._values(x), self._values(term), scaled=False) for x in self._kept_exact)
            and not any(_alike(self._values(x), self._values(term), scaled=False) for x in covered)
            for term in self._terms(replace, node)
        )
