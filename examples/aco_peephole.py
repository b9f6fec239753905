"""A scalar peephole: fold a negation into the s_and that reads it."""

a, b = "ab"

optimizations = []
for wave in (32, 64):
    for result in ("", "_scc"):
        search = (f"s_and_b{wave}{result}", a, (f"s_not_b{wave}", b))
        optimizations.append((search, (f"s_andn2_b{wave}{result}", a, b)))
