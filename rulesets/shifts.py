"""Shifts and masks."""

a, b, c = "abc"

optimizations = [
    # Shifting there and back only clears bits.
    (("ushr", ("ishl", a, "#b"), b), ("iand", a, ("ushr", -1, b))),
    (("ishl", ("ushr", a, "#b"), b), ("iand", a, ("ishl", -1, b))),
    (("ishl", ("ishr", a, "#b"), b), ("iand", a, ("ishl", -1, b))),
    # Taking some of a number's own bits away leaves the others.
    (("isub", a, ("iand", a, "#b")), ("iand", a, ("inot", b))),
    (("ior", ("iand", a, "#b"), ("iand", a, "#c")), ("iand", a, ("ior", b, c))),
]

for shift in ("ishl", "ishr", "ushr"):
    optimizations += [((shift, a, 0), a), ((shift, 0, a), 0)]

for bits in (8, 16, 32, 64):
    x, top = f"a@{bits}", bits - 1
    total = ("iadd", ("iand", b, top), ("iand", c, top))
    optimizations.append((("ishr", ("ishr", x, "#b"), "#c"), ("ishr", a, ("umin", total, top))))
    for shift in ("ishl", "ushr"):
        optimizations.append(
            ((shift, (shift, x, "#b"), "#c"), ("bcsel", ("ult", total, bits), (shift, a, total), 0))
        )

# A mask on bits that are known to be zero.
for step in (2, 4, 8, 16, 32, 64):
    aligned = f"a(is_unsigned_multiple_of_{step})"
    optimizations += [(("iand", aligned, step - 1), 0), (("iand", aligned, -step), a)]

for width in (8, 16):
    optimizations.append(((f"iand(only_lower_{width}_bits_used)", a, (1 << width) - 1), a))
    for wider in (size for size in (16, 32, 64) if size > width):
        widened = (f"u2u{wider}", f"a@{width}")
        optimizations.append((("iand", widened, (1 << width) - 1), (f"u2u{wider}", a)))

# A mask that keeps all that a shift has left.
for count in (16, 24, 28, 31):
    optimizations.append((("iand", ("ushr", "a@32", count), 0xFFFFFFFF >> count), ("ushr", a, count)))

# A shift reads only the low bits of its count.
for shift in ("ishl", "ishr", "ushr"):
    optimizations.append(((shift, "a@32", ("iand", b, 63)), (shift, a, b)))

# A field that is moved down, masked and moved up again needs one shift.
down, up = ("iand", b, 31), ("iand", "d", 31)
moved = ("bcsel", ("ult", down, up), ("ishl", a, ("isub", up, down)), ("ushr", a, ("isub", down, up)))
optimizations.append(
    (
        ("ishl", ("iand(is_used_once)", ("ushr(is_used_once)", "a@32", "#b"), "#c"), "#d"),
        ("iand", moved, ("ishl", ("iand", c, ("ushr", -1, b)), "d")),
    )
)
