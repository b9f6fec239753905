"""Boolean and bitwise identities. They hold at 1 bit too, where they are the logic of conditions."""

a, b, c = "abc"

optimizations = [
    (("inot", ("inot", a)), a),
    (("ixor", a, a), 0),
    (("ixor", a, 0), a),
    (("ixor", a, -1), ("inot", a)),
    (("ixor", ("ixor", a, b), b), a),
    (("ixor", ("inot", a), ("inot", b)), ("ixor", a, b)),
    (("ieq", "a@1", True), a),
    (("ine", "a@1", False), a),
    (("ieq", "a@1", False), ("inot", a)),
    (("ine", "a@1", True), ("inot", a)),
]

# Each with its dual, the value that changes nothing, and the value that decides the result.
for op, dual, neutral, decisive in (("iand", "ior", -1, 0), ("ior", "iand", 0, -1)):
    optimizations += [
        ((op, a, a), a),
        ((op, a, neutral), a),
        ((op, a, decisive), decisive),
        ((op, a, ("inot", a)), decisive),
        ((op, (op, a, b), b), (op, a, b)),
        ((op, (dual, a, b), b), b),
        ((op, (dual, ("inot", a), b), a), (op, a, b)),
        ((op, (dual, a, b), (dual, a, ("inot", b))), a),
        ((op, ("inot(is_used_once)", a), ("inot(is_used_once)", b)), ("inot", (dual, a, b))),
    ]
