"""Conversions, packing and booleans as numbers."""

a, b, c = "abc"

optimizations = [
    (("ine", ("b2i", "a@1"), 0), a),
    (("ieq", ("b2i", "a@1"), 0), ("inot", a)),
    (("fneu", ("b2f", "a@1"), 0.0), a),
]

for bits in (8, 16, 32, 64):
    optimizations.append(((f"bcsel@{bits}", a, 1, 0), (f"b2i{bits}", a)))

for bits in (16, 32, 64):
    optimizations += [
        ((f"bcsel@{bits}", a, 1.0, 0.0), (f"b2f{bits}", a)),
        ((f"u2f{bits}", ("b2i", "a@1")), (f"b2f{bits}", a)),
        ((f"i2f{bits}", ("b2i", "a@1")), (f"b2f{bits}", a)),
    ]

# Widening twice is widening once.
for narrow, middle, wide in ((8, 16, 32), (8, 32, 64), (16, 32, 64)):
    for stem in ("u2u", "i2i"):
        optimizations.append(((f"{stem}{wide}", (f"{stem}{middle}", f"a@{narrow}")), (f"{stem}{wide}", a)))

for shape in ("64_2x32", "32_2x16", "32_4x8"):
    optimizations += [
        ((f"pack_{shape}", (f"unpack_{shape}", a)), a),
        ((f"unpack_{shape}", (f"pack_{shape}", a)), a),
    ]

for shape in ("64_2x32", "32_2x16"):
    pack, low, high = f"pack_{shape}_split", f"unpack_{shape}_split_x", f"unpack_{shape}_split_y"
    optimizations += [((low, (pack, a, b)), a), ((high, (pack, a, b)), b), ((pack, (low, a), (high, a)), a)]
