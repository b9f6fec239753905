"""Float formats as formulas, and the axioms applied to the numbers that a claim mentions."""

from fractions import Fraction
from itertools import combinations, permutations, product

from verirules.terms.formats import DOWN, NEAREST, TOWARD_ZERO

from . import axioms
from .formulas import choose, formula

# Precision and greatest exponent, from IEEE 754.
PARAMETERS = {16: (11, 15), 32: (24, 127), 64: (53, 1023)}


def proportions(precision, greatest):
    normal, epsilon = Fraction(2) ** (1 - greatest), Fraction(1, 2**precision)
    return {
        "tiny": 2 * normal * epsilon,
        "normal": normal,
        "reciprocal_of_normal": 1 / normal,
        "largest": 2 ** (greatest + 1) * (1 - epsilon),
        "epsilon": epsilon,
    }


class UnknownFormat:
    """Which numbers are floats, and how rounding goes, is left to the axioms."""

    def __init__(self, formats, width, name):
        self.script, self.infinity, self.name = formats.script, formats.infinity, name
        self.precision, self.values = PARAMETERS[width][0], proportions(*PARAMETERS[width])
        for landmark, value in self.values.items():
            setattr(self, landmark, formula(value) if formats.sized else self.script.declare("Real"))
        self.rounded = {}  # each way and number

    def holds(self, x):
        return self.script.apply(f"is_float{self.name}", "Real Bool", x)

    def round(self, way, x):
        return self.script.apply(f"{way}{self.name}", "Real Real", x)

    def midpoint(self, x, y):
        return self.script.apply(f"midpoint{self.name}", "Real Real Real", x, y)


class Formats:
    """Without `sized`, nothing tells the formats apart but their order, so one proof serves every size."""

    def __init__(self, script, sized):
        self.script, self.sized = script, sized
        self.infinity = script.declare("Real")
        self.used, self.points, self.sums, self.wholes = {}, {}, [], []
        self.point(Fraction(0))
        self.point(Fraction(1))

    def __getitem__(self, width):
        if width not in self.used:
            form = self.used[width] = UnknownFormat(self, width, len(self.used))
            for landmark in (form.tiny, form.normal, form.reciprocal_of_normal, form.largest):
                self.point(landmark)
        return self.used[width]

    def point(self, size):
        """Notes a magnitude that may be a float."""
        size = self.script.name("Real", size)
        return self.points.setdefault(size.text, size)

    def constant(self, width, size):
        form = self[width]
        landmarks = {form.values[name]: getattr(form, name) for name in ("tiny", "normal", "largest")}
        size = self.point(landmarks.get(size, size))
        self.script.assume(form.holds(size))
        return size

    def _round(self, form, way, size):
        form.rounded[way, size.text] = way, size
        return self.point(form.round(way, size))

    def round(self, width, mode, negative, size):
        """The magnitude of a rounded number."""
        form, size = self[width], self.script.name("Real", size)
        if mode in (NEAREST, TOWARD_ZERO):
            return self._round(form, axioms.NEAREST if mode == NEAREST else axioms.INWARD, size)
        inward, outward = (self._round(form, way, size) for way in (axioms.INWARD, axioms.OUTWARD))
        return choose(negative, outward, inward) if mode == DOWN else choose(negative, inward, outward)

    def narrow_and_wide(self):
        for first, second in permutations(self.used, 2):
            if first < second:
                yield self.used[first], self.used[second]

    def axioms(self, few=False):
        """`few` does not compare each rounded number with each float."""
        points = list(self.points.values())
        for form in self.used.values():
            yield axioms.landmarks(form)
            yield from (axioms.extent(form, x) for x in points)
            yield from (axioms.spacing(form, *pair) for x, y in self.sums for pair in ((x, y), (y, x)))
            yield from (axioms.whole_numbers(form, whole, x) for whole, x in self.wholes)
            yield from _about_rounding(form, [] if few else points)
        for (narrow, wide), x in product(self.narrow_and_wide(), points):
            yield axioms.nesting(narrow, wide, x)


def _about_rounding(form, points):
    for way, x in form.rounded.values():
        facts = axioms.rounding_gives_a_float(form, way, x) & axioms.rounding_direction(form, x)
        for y in (x, *points):
            facts &= axioms.rounding_passes_no_float(form, way, x, y)
        yield axioms.implies(x >= 0, facts)
    for (way, x), (other_way, y) in combinations(form.rounded.values(), 2):
        if way == other_way:
            both = axioms.rounding_keeps_order(form, way, x, y) & axioms.rounding_keeps_order(form, way, y, x)
            yield axioms.implies((x >= 0) & (y >= 0), both)
