"""ACO's uniform booleans: logic on 0 or 1 in place of logic on lane masks. See docs/aco.md."""

a, b, c = "abc"
uniform_a, uniform_b = "a(is_uniform_mask)", "b(is_uniform_mask)"

NARROWED = {"s_and": "s_and_b32", "s_or": "s_or_b32", "s_xor": "s_absdiff_i32"}

optimizations = [(("s_cmp_lg_u32", "c(is_zero_or_one)", 0), c)]

for wave in (32, 64):
    select, nonzero = f"s_cselect_b{wave}", f"s_cmp_lg_u{wave}"

    # A uniform mask holds in some active lane just if it is not zero.
    optimizations += [((f"s_and_b{wave}_scc", uniform_a, "e(is_nonempty_mask)"), (nonzero, a, 0))]

    # Whether it is zero was in SCC when it was made, so these remove each comparison that the others add.
    optimizations += [
        ((nonzero, (select, -1, 0, c), 0), ("s_cmp_lg_u32", c, 0)),
        ((nonzero, (f"s_not_b{wave}", uniform_a), 0), (f"s_not_b{wave}_scc", a)),
    ]
    for stem, narrow in NARROWED.items():
        wide = f"{stem}_b{wave}"
        combined = (f"{narrow}_scc", (nonzero, a, 0), (nonzero, b, 0))
        optimizations += [
            ((nonzero, (wide, uniform_a, uniform_b), 0), (f"{wide}_scc", a, b)),
            # Both results of the instruction. The s_cselect dies once the users are rewritten too.
            ((f"{wide}(is_mask_unused)", uniform_a, uniform_b), (select, -1, 0, combined)),
            ((f"{wide}_scc(is_mask_unused)", uniform_a, uniform_b), combined),
        ]

# Both results now hold the same value. Taking the register spares a copy out of SCC.
late_optimizations = [
    ((f"{op}_scc(is_not_read_as_scc)", "a(is_zero_or_one)", "b(is_zero_or_one)"), (op, a, b))
    for op in NARROWED.values()
]
