"""Masks and tests on a widened value, done at its own size."""

a, b, c = "abc"

optimizations = []

for bits in (8, 16):
    widened, narrow, largest = ("u2u32", f"a@{bits}"), f"u2u{bits}", (1 << bits) - 1
    masked, narrow_masked = ("iand(is_used_once)", widened, "#b"), ("iand", a, (narrow, b))
    for test, otherwise in (("ine", True), ("ieq", False)):
        optimizations += [
            ((test, widened, "#c"), ("bcsel", ("uge", largest, c), (test, a, (narrow, c)), otherwise)),
            ((test, masked, 0), (test, narrow_masked, 0)),
        ]
    for convert in ("i2f32", "u2f32"):
        optimizations += [((convert, widened), ("u2f32", a)), ((convert, masked), ("u2f32", narrow_masked))]
    for back in (narrow, f"i2i{bits}"):
        optimizations.append(((back, masked), narrow_masked))
