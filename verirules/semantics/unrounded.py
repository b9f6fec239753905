"""Both sides of a rule with no rounding anywhere, for comparing the values that they form on the way."""

import math
import random
from functools import cached_property

from ..opcodes.context import FloatMode
from ..rules.pattern import Node, expressions, occurrences
from ..solve.outcome import Model
from ..solve.reals.values import nearest_bits, real_values
from ..terms.floats import FUNCTIONS, ROUNDING
from ..terms.formats import FORMATS
from ..terms.graph import Term
from ..terms.specials import Specials
from ..terms.walk import subterms
from .guarantees import float_nodes
from .instances import Instance
from .lowering import Reading, Side
from .search import SearchSide

_POINTS = 12
_CLOSE = 2**-9  # a constant may have been rounded to half precision


def can_round(term: Term) -> bool:
    """Overflow and underflow count, so a scaling does too."""
    if term.op == "fconvert":
        return term.width < term.args[0].width
    return term.op in ROUNDING | FUNCTIONS


class Unrounded:
    def __init__(self, instance: Instance) -> None:
        rule = instance.rule
        reading = Reading(frozenset(expressions(rule.search) + expressions(rule.replace)))
        self.instance, self.floats = instance, float_nodes(rule, instance.sizing)
        self.search = SearchSide(instance, FloatMode(), None, reading)
        replace = Side(instance, FloatMode(), None, reading)
        self._numbers = Specials(ordinary=True)
        self._values: dict[Node, list[Term]] = {}
        self._samples: dict[Node, list[float | None]] = {}
        for side, root in ((self.search, rule.search), (replace, rule.replace)):
            for lane in range(instance.lanes):
                side.value(root, lane)
            for (node, _), value in side.values.items():
                self._values.setdefault(node, []).append(value.number)

    def holds_floats(self, node: Node) -> bool:
        return node in self.floats and self.instance.sizing[node] in FORMATS

    def terms(self, *nodes: Node) -> list[Term]:
        """Each lane that is read. A float is a real number."""
        return [
            self._numbers.parts(term).real if self.holds_floats(node) else self._numbers.bits(term)
            for node in nodes
            for term in self._values.get(node, [])
        ]

    def steps(self, node: Node) -> list[Term]:
        """The node's own operations that can round."""
        given = set(subterms(*self.terms(*getattr(node, "operands", ()))))
        return [term for term in subterms(*self.terms(node)) if term not in given and can_round(term)]

    @cached_property
    def _points(self) -> list[Model]:
        """Half of them are positive throughout, where roots and logarithms have a value."""
        chooser = random.Random(0)

        def sample(node: Node, least: float) -> int:
            size = self.instance.sizing[node]
            if self.holds_floats(node):
                return FORMATS[size].encode(chooser.uniform(least, 3))
            return chooser.randrange(12) % (1 << size)

        inputs = [(node, lane) for node in occurrences(self.instance.rule.search) for lane in range(4)]
        return [
            {f"{node.name}.{lane}": sample(node, -3 if index % 2 else 0.25) for node, lane in inputs}
            for index in range(_POINTS)
        ]

    def _sampled(self, node: Node) -> list[float | None]:
        def number(value: object) -> float | None:
            if isinstance(value, int) and self.holds_floats(node):
                return FORMATS[self.instance.sizing[node]].decode(value)
            if isinstance(value, int) or value is None:
                return value
            return FORMATS[64].decode(nearest_bits(value, 64))

        if node not in self._samples:
            self._samples[node] = [number(real_values(self.terms(node)[:1], x)[0]) for x in self._points]
        return self._samples[node]

    def look_alike(self, searched: Node, built: Node) -> bool:
        """A guess, from a few points, that the two are equal or opposite wherever the first has a value."""
        sizing = self.instance.sizing
        if (sizing[searched], self.holds_floats(searched)) != (sizing[built], self.holds_floats(built)):
            return False
        if not (self.terms(searched) and self.terms(built)):
            return False
        both = zip(self._sampled(searched), self._sampled(built), strict=True)
        known = [(x, y) for x, y in both if x is not None]
        pairs = [(x, y) for x, y in known if y is not None]
        if not pairs or len(pairs) < len(known):
            return False
        if self.holds_floats(built):
            return all(math.isclose(abs(x), abs(y), rel_tol=_CLOSE, abs_tol=_CLOSE) for x, y in pairs)
        return all(x == y for x, y in pairs) or (sizing[built] == 1 and all(x != y for x, y in pairs))
