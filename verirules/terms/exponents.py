"""Taking a float apart, as `frexp` does."""

from .floats import fmul, is_denormal, number
from .formats import FORMATS, NEAREST
from .graph import Term, extract, ite, resize


def split_exponent(a: Term) -> tuple[Term, Term]:
    """A finite, nonzero `a` as a significand of magnitude in [0.5, 1), and an exponent."""
    layout, small = FORMATS[a.width], is_denormal(a)
    normal = ite(small, fmul(a, number(layout.smallest_normal, a.width), NEAREST), a)
    field = resize(extract(normal, layout.fraction_bits, layout.exponent_bits), 32)
    significand = (normal & ~layout.infinity) | (layout.one - layout.smallest_normal)
    return significand, field - (layout.bias - 1) - ite(small, field.like(layout.fraction_bits), 0)
