"""ACO's uniform booleans: logic on 0 or 1 in place of logic on lane masks. See docs/aco.md."""

a, b, c = "abc"
uniform_a, uniform_b = "a(is_uniform_mask)", "b(is_uniform_mask)"

optimizations = [(("s_cmp_lg_u32", "c(is_zero_or_one)", 0), c)]

for wave in (32, 64):
    select, nonzero = f"s_cselect_b{wave}", f"s_cmp_lg_u{wave}"
    truth_a, truth_b = (nonzero, a, 0), (nonzero, b, 0)

    optimizations += [
        # A uniform mask holds in some active lane just if it is not zero.
        ((f"s_and_b{wave}_scc", uniform_a, "e(is_nonempty_mask)"), truth_a),
        # That was in SCC when the mask was made, so no comparison of a mask is left in the end.
        ((nonzero, (select, -1, 0, c), 0), ("s_cmp_lg_u32", c, 0)),
    ]
    for wide, uniform, narrow in (
        (f"s_and_b{wave}", [uniform_a, uniform_b], ("s_and_b32_scc", truth_a, truth_b)),
        (f"s_or_b{wave}", [uniform_a, uniform_b], ("s_or_b32_scc", truth_a, truth_b)),
        (f"s_xor_b{wave}", [uniform_a, uniform_b], ("s_absdiff_i32_scc", truth_a, truth_b)),
        (f"s_not_b{wave}", [uniform_a], ("s_absdiff_i32_scc", truth_a, 1)),
    ):
        optimizations += [
            # Both results of the instruction. The s_cselect dies once the users are rewritten too.
            ((f"{wide}(is_mask_unused)", *uniform), (select, -1, 0, narrow)),
            ((f"{wide}_scc(is_mask_unused)", *uniform), narrow),
            # An instruction whose mask is needed stays, and is read through its SCC.
            ((nonzero, (wide, *uniform), 0), (f"{wide}_scc", *(a, b)[: len(uniform)])),
        ]

# Both results now hold the same value. Taking the register spares a copy out of SCC.
late_optimizations = [
    ((f"{op}_scc(is_not_read_as_scc)", "a(is_zero_or_one)", "b(is_zero_or_one)"), (op, a, b))
    for op in ("s_and_b32", "s_or_b32", "s_absdiff_i32")
]
