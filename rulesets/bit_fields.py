"""Bit fields. A shift and a mask become one extract, late, when no other rule has a use for them."""

a, b, c = "abc"
HAS_EXTRACT = "!options->lower_bitfield_extract"

optimizations = [(("bitfield_reverse", ("bitfield_reverse", a)), a)]
for extract in ("ubitfield_extract", "ibitfield_extract"):
    optimizations += [((extract, a, b, 0), 0), ((extract, "a@32", 0, 32), a)]
optimizations += [
    (("bitfield_insert", a, b, c, 0), a),
    (("ubitfield_extract", "a@32", 0, "#b(is_ult_32)"), ("iand", a, ("inot", ("ishl", -1, b)))),
]

offset, width = ("iand", b, 31), ("bit_count", c)
late_optimizations = [
    (
        ("iand", ("ushr(is_used_once)", "a@32", "#b"), "#c(is_const_bitmask)"),
        ("ubitfield_extract", a, offset, ("umin", width, ("isub", 32, offset))),
        HAS_EXTRACT,
    ),
    (
        ("ushr", ("iand(is_used_once)", "a@32", "#c(is_const_bitmask)"), "#b"),
        ("ubitfield_extract", a, offset, ("usub_sat", width, offset)),
        HAS_EXTRACT,
    ),
    (
        ("ishr", ("ishl(is_used_once)", "a@32", "#b"), b),
        ("ibitfield_extract", a, 0, ("isub", 32, offset)),
        HAS_EXTRACT,
    ),
]
