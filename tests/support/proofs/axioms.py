"""All that the proofs assume about floating point.

Every number here is a magnitude. `form.holds(x)` says that x is a finite float of the format, and
`form.round(way, x)` is x rounded, or `form.infinity`, which exceeds every float. `form.epsilon` is
2^-precision. `digits(n, x)` says that x is a power of two times an integer below 2^n.

Each axiom takes formulas, to be assumed, or arrays of numbers, to be checked.
"""

from .formulas import implies

INWARD, NEAREST, OUTWARD = WAYS = "inward", "nearest", "outward"


def landmarks(form):
    """The proportions of a format. Unlike the other axioms, this is not true of very small ones."""
    tiny, normal, large = form.tiny, form.normal, form.reciprocal_of_normal
    in_order = (tiny > 0) & (tiny < normal) & (normal < form.epsilon) & (form.epsilon * 2**11 <= 1)
    around_one = (normal * large == 1) & (normal * normal < tiny) & (large < form.largest)
    are_floats = form.holds(tiny) & form.holds(normal) & form.holds(large) & form.holds(form.largest)
    return (
        in_order & around_one & (form.largest < large * large) & (form.largest < form.infinity) & are_floats
    )


def extent(form, x):
    is_whole_range = (x == 0) | ((form.tiny <= x) & (x <= form.largest))
    return implies(form.holds(x), is_whole_range) & implies((x == 0) | (x == 1), form.holds(x))


def spacing(form, x, y):
    apart = (y - x >= form.tiny) & (y - x >= y * form.epsilon)
    return implies(form.holds(x) & form.holds(y) & (x < y), apart)


def whole_numbers(form, whole, x):
    """Small whole numbers are floats, and so are those next to a float."""
    is_next = form.holds(x) & (abs(whole - x) < 1)
    return implies((whole >= 0) & ((whole * form.epsilon <= 1) | is_next), form.holds(whole))


def nesting(narrow, wide, x):
    is_inside = (4 * wide.normal <= narrow.tiny) & (4 * narrow.largest <= wide.largest)
    return is_inside & implies(narrow.holds(x), wide.holds(x))


def rounding_gives_a_float(form, way, x):
    result = form.round(way, x)
    return form.holds(result) | (result == form.infinity)


def rounding_passes_no_float(form, way, x, y):
    result = form.round(way, x)
    return implies(form.holds(y), implies(x <= y, result <= y) & implies(y <= x, y <= result))


def rounding_keeps_order(form, way, x, y):
    return implies(x <= y, form.round(way, x) <= form.round(way, y))


def rounding_direction(form, x):
    inward, nearest, outward = (form.round(way, x) for way in WAYS)
    goes_in, goes_out = (inward <= x) & form.holds(inward), (x <= outward) | (outward == form.infinity)
    return goes_in & goes_out & implies(2 * x <= form.tiny, nearest == 0)


def nearest_overflows(form, x):
    """From half a unit above the largest float. Only the extended reals need this."""
    return (form.round(NEAREST, x) == form.infinity) == (
        2 * x * (1 - form.epsilon) >= form.largest * (2 - form.epsilon)
    )


# The rest is only needed for rounding twice, and for exact results.


def significant_digits(form, digits, x):
    is_normal = (form.normal <= x) & (x <= form.largest)
    fits = digits(form.precision, x)
    return implies(form.holds(x), fits) & implies(fits & is_normal, form.holds(x))


def nearest_is_close(form, x):
    result = form.round(NEAREST, x)
    is_normal = (form.normal < result) & (result <= form.largest)
    return implies(is_normal, abs(result - x) <= result * form.epsilon)


def inward_is_close(form, x):
    result = form.round(INWARD, x)
    is_normal = (form.normal < result) & (result < form.largest)
    return implies(is_normal, x - result < 2 * result * form.epsilon)


def nearest_changes_at_midpoints(form, digits, x, y):
    """`form.midpoint(x, y)` is a place between x and y where rounding changes."""
    midpoint = form.midpoint(x, y)
    is_between = (x <= midpoint) & (midpoint <= y) & ~form.holds(midpoint)
    is_short = (
        digits(form.precision + 1, midpoint) & (form.tiny <= 2 * midpoint) & (midpoint < 2 * form.largest)
    )
    return implies(form.round(NEAREST, x) < form.round(NEAREST, y), is_between & is_short)


def more_digits(digits, m, n, x):
    """For m <= n."""
    return implies(digits(m, x), digits(n, x))


def digits_of_a_product(digits, m, x, n, y):
    total = m + n if min(m, n) > 1 else max(m, n)
    return implies(digits(m, x) & digits(n, y), digits(total, x * y))


def short_numbers_cancel_or_leave_a_digit(digits, parts):
    """A sum is a multiple of the least last digit. `parts` are counts of digits, and signed numbers."""
    total = sum(x for _, x in parts)
    are_short, is_large = True, total == 0
    for count, x in parts:
        are_short = are_short & digits(count, abs(x))
        is_large = is_large | ((x != 0) & (abs(total) * 2**count > abs(x)))
    return implies(are_short, is_large)


# The rest is only needed for scaling by a power of two, k. `times` multiplies.


def scaling_keeps_digits(form, digits, times, k, x):
    scaled = times(x, k)
    is_finite = (scaled <= form.largest) | (form.round(NEAREST, scaled) <= form.largest)
    is_in_range = ((k >= 1) | (form.normal <= scaled)) & is_finite
    return implies(digits(1, k) & form.holds(x) & is_in_range, form.holds(scaled))


def scaling_keeps_rounding(form, digits, times, way, k, x):
    once = form.round(way, x)
    is_normal = (form.normal <= x) & (once <= form.largest)
    agree = form.round(way, times(once, k)) == form.round(way, times(x, k))
    return implies(digits(1, k) & (k >= 1) & is_normal, agree)


def small_sums_are_exact(form, x, y):
    """Of signed numbers."""
    are_floats = form.holds(abs(x)) & form.holds(abs(y))
    return implies(are_floats & (abs(x + y) <= form.normal), form.holds(abs(x + y)))


def small_multiples_are_exact(form, times, x, n, n_is_whole):
    return implies(form.holds(x) & n_is_whole & (times(x, n) <= form.normal), form.holds(times(x, n)))
