"""Near misses of the uniform boolean rules. `verirules verify examples/aco_wrong_rules.py` refutes each."""

a, b, c = "abc"

optimizations = []
for wave in (32, 64):
    mask = (f"s_cselect_b{wave}", -1, 0, c)
    narrow = ("s_cmp_lg_u32", c, 0)
    optimizations += [
        # With no active lane, the s_and gives zero whatever the boolean is.
        ((f"s_and_b{wave}_scc", mask, "e"), narrow),
        # As a lane mask, 1 means true in lane 0 only.
        (mask, narrow if wave == 32 else ("u2u64", narrow)),
    ]

# The two agree on 0 and 1, not on other numbers.
optimizations += [(("s_xor_b32", a, b), ("s_absdiff_i32", a, b))]
