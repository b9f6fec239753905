"""The order in which instructions are matched and passes run."""

from support.shader_tools import built_in, nir, optimizer_for, stored

import verirules
from verirules.lint.patterns import Pattern
from verirules.lint.seeds import Seed, variants
from verirules.lint.trial import Trial

ONE_LESS = "32 %6 = ineg %1; 32 %7 = inot %6; @store (%7)"


def test_a_large_pattern_wins_over_its_parts():
    optimizer = optimizer_for(
        "(('ineg', a), ('iadd', ('inot', a), 1))", "(('inot', ('ineg', a)), ('iadd', a, -1))"
    )
    assert stored(optimizer.run(nir(ONE_LESS)).data) == ["iadd(a, 0xffffffff)"]


def test_a_change_deep_inside_completes_a_pattern():
    nested = "('iabs', ('inot', " * 4 + "('ineg', ('inot', a))" + "))" * 4
    same = nested.replace("('ineg', ('inot', a))", "('iadd', a, 1)")
    optimizer = optimizer_for(f"({nested}, {same})", "(('isub', 0, a), ('ineg', a))")
    lines = ["32 %6 = load_const (0x00000000)", "32 %7 = inot %1", "32 %8 = isub %6, %7"]
    lines += [f"32 %{n + 1} = {('inot', 'iabs')[n % 2]} %{n}" for n in range(8, 16)]
    assert "iadd(a, 0x1)" in stored(optimizer.run(nir(";".join([*lines, "@store (%16)"]))).data)[0]


def rewrites_of_a_sum(terms):
    """Each constant has to move past all later terms, unless it meets the next constant first."""
    lines, last = ["32 %6 = load_const (0x00000001)"], 1
    for n in range(10, 10 + 3 * terms, 3):
        lines += [f"32 %{n} = @load", f"32 %{n + 1} = iadd %{last}, %6", f"32 %{n + 2} = iadd %{n + 1}, %{n}"]
        last = n + 2
    result = verirules.optimize(nir(";".join([*lines, f"@store (%{last})"])))
    assert result.shaders[0].after.instructions == terms + 1
    return result.fired.total()


def test_rewrites_stay_linear_where_mesas_order_is_quadratic():
    assert rewrites_of_a_sum(2000) < 5 * rewrites_of_a_sum(500)


def test_folding_goes_through_a_select_of_constants():
    body = """32 %6 = load_const (0x00000002); 32 %7 = load_const (0x00000005); 1 %8 = ult %1, %2
        32 %9 = bcsel %8, %6, %7; 32 %10 = ishl %7, %9; @store (%10); @store (%9)"""
    assert stored(built_in().run(nir(body)).data)[0] == "bcsel(ult(a, b), 0x14, 0xa0)"


PASSES = """import nir_algebraic
nir_algebraic.AlgebraicPass("nir_opt_algebraic", [(('iadd', ('inot', 'a'), 1), ('ineg', 'a'))])
nir_algebraic.AlgebraicPass("nir_opt_algebraic_before_ffma", [(('inot', ('ineg', 'a')), ('iadd', 'a', -1))])
"""


def test_a_pass_that_few_drivers_run_needs_an_option(tmp_path):
    (tmp_path / "rules.py").write_text(PASSES)
    rules, data = verirules.load(tmp_path / "rules.py"), nir(ONE_LESS)
    assert stored(verirules.optimize(data, rules).data) == ["inot(ineg(a))"]
    options = {"nir_opt_algebraic_before_ffma": 1}
    assert stored(verirules.optimize(data, rules, options=options).data) == ["iadd(a, 0xffffffff)"]


def test_a_plain_list_joins_mesas_pass(tmp_path):
    (tmp_path / "rules.py").write_text(PASSES)
    (tmp_path / "more.py").write_text("optimizations = [(('ixor', 'a', -1), ('inot', 'a'))]")
    rules = verirules.load(tmp_path / "rules.py", tmp_path / "more.py")
    body = """32 %6 = load_const (0xffffffff); 32 %7 = load_const (0x00000001)
        32 %8 = ixor %1, %6; 32 %9 = iadd %8, %7; @store (%9)"""
    assert stored(verirules.optimize(nir(body), rules).data) == ["ineg(a)"]


def test_mesas_open_coded_bit_reversals_become_one_instruction(mesa):
    rules = verirules.load(mesa / "src/compiler/nir/nir_opt_algebraic.py")
    trial = Trial([Pattern(rule) for rule in rules if rule.pass_name == "nir_opt_algebraic"])
    reversals = [pattern for rule, pattern in trial.patterns.items() if rule.line in (3334, 3335, 3336)]
    seeds = [Seed(pattern, *next(variants(pattern))) for pattern in reversals]
    for seed in seeds:
        trial.run(seed, frozenset())
    assert [seed.text for seed in seeds] == ["bitfield_reverse(x@32)"] * 3
