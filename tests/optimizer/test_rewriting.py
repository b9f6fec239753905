"""The matcher and the rewriter, on NIR text."""

import pytest
from support.shader_tools import built_in, compiled, nir, optimizer_for, stored

import verirules
from verirules.ir.nir.document import NirDocument
from verirules.ir.spirv.document import SpirvDocument
from verirules.optimizer.rewriter import CycleError
from verirules.optimizer.sampler import MismatchError
from verirules.semantics.guarantees import shape_of

ALL = " // exact, preserve:sz,inf,nan"
FLUSH_32, TOWARD_ZERO_32 = 0x10, 0x400


def rewritten(body, *rules, controls=0, **settings):
    optimizer = optimizer_for(*rules, **settings) if rules else built_in(**settings)
    # The comment marks the dump as Mesa 26's, which tells how to read the float controls.
    data = nir(f"{body}; 32 %999 = fneg %1 // exact", f"float_controls_execution_mode: {controls:#010x}")
    return stored(optimizer.run(data).data)


def sum_of_products(inner="", outer="", more=""):
    return (
        f"32 %6 = fmul %1, %2; 32 %7 = fmul %3, %4; 32 %8 = fadd %6, %7{inner}; 32 %9 = fadd %8, %5{outer}"
        + (f"; @store (%9){more}")
    )


def test_a_sum_of_products_becomes_two_fused_multiply_adds():
    assert rewritten(sum_of_products()) == ["ffma(c, d, ffma(a, b, e))"]


def test_an_exact_add_is_not_regrouped():
    assert rewritten(sum_of_products(outer=ALL)) == ["fadd(ffma(a, b, fmul(c, d)), e)"]
    assert rewritten(sum_of_products(inner=ALL)) == ["fadd(fadd(fmul(a, b), fmul(c, d)), e)"]


def test_a_sum_with_a_second_use_is_not_regrouped():
    first = "ffma(a, b, fmul(c, d))"
    assert rewritten(sum_of_products(more="; @store (%8)")) == [f"fadd({first}, e)", first]


def test_contraction_needs_less_than_regrouping():
    assert rewritten(sum_of_products(outer=" // no-reassoc")) == ["fadd(ffma(a, b, fmul(c, d)), e)"]
    assert rewritten("32 %6 = fmul %1, %2; 32 %7 = fadd %6, %3 // no-reassoc; @store (%7)") == [
        "ffma(a, b, c)"
    ]


def test_strict_applies_no_licence():
    assert rewritten(sum_of_products(), strict=True) == ["fadd(fadd(fmul(a, b), fmul(c, d)), e)"]
    plus_zero = "32 %6 = load_const (0x00000000); 32 %7 = fadd %1, %6; @store (%7)"
    assert rewritten(plus_zero) == ["a"]
    assert rewritten(plus_zero, strict=True) == ["fadd(a, 0x0)"]


def test_strict_does_not_fold_what_devices_approximate():
    body = "32 %6 = load_const (0x40400000); 32 %7 = fexp2 %6; @store (%7); 32 %8 = fadd %6, %6; @store (%8)"
    assert rewritten(body) == ["0x41000000", "0x40c00000"]
    assert rewritten(body, strict=True) == ["fexp2(0x40400000)", "0x40c00000"]


def test_poison_is_not_folded():
    assert rewritten("32 %6 = load_const (0x7f800000); 32 %7 = f2i32 %6; @store (%7)") == [
        "f2i32(0x7f800000)"
    ]


def test_commutative_operands_are_tried_in_every_combination():
    rule = "(('ior', ('iand', a, b), ('iand', a, ('inot', b))), a)"
    body = "32 %6 = inot %2; 32 %7 = iand %6, %1; 32 %8 = iand %2, %1; 32 %9 = ior %7, %8; @store (%9)"
    assert rewritten(body, rule) == ["a"]


def test_the_first_rule_wins():
    rules = "(('iadd', a, a), ('ishl', a, 1))", "(('iadd', a, a), ('imul', a, 2))"
    assert rewritten("32 %6 = iadd %1, %1; @store (%6)", *rules) == ["ishl(a, 0x1)"]
    assert rewritten("32 %6 = iadd %1, %1; @store (%6)", *rules[::-1]) == ["imul(a, 0x2)"]


def test_late_rules_run_after_the_others_have_settled(tmp_path):
    (tmp_path / "rules.py").write_text(
        "late_optimizations = [(('iadd', 'a', ('ineg', 'b')), ('isub', 'a', 'b'))]\n"
        "optimizations = [(('isub', 'a', 'b'), ('iadd', 'a', ('ineg', 'b'))),\n"
        "    (('ineg', ('ineg', 'a')), 'a')]\n"
    )
    data = nir("32 %6 = ineg %2; 32 %7 = isub %1, %6; 32 %8 = isub %7, %3; @store (%8)")
    assert stored(verirules.optimize(data, verirules.load(tmp_path / "rules.py")).data) == [
        "isub(iadd(a, b), c)"
    ]


def test_a_use_that_goes_away_lets_an_earlier_instruction_match():
    body = "32 %6 = isub %1, %2; 32 %7 = ineg %6; @store (%7); 32 %8 = ixor %6, %6; @store (%8)"
    assert rewritten(body) == ["isub(b, a)", "0x0"]


def test_vectors_match_lane_by_lane():
    head = "32x4 %6 = @load; 32x4 %7 = load_const (0x00000002, 0x00000008, 0x00000001, 0x00000003); "
    assert rewritten(head + "32x2 %8 = udiv %6.wz, %7.yx; @store (%8)") == ["ushr(%6.wz, 0x3:0x1)"]
    assert rewritten(head + "32x2 %8 = udiv %6.wz, %7.zz; @store (%8)") == ["mov(%6.wz)"]
    assert rewritten(head + "32x2 %8 = udiv %6.xy, %7.zw; @store (%8)") == [
        "vec2(%6.x, ushr(umul_high(%6.y, 0xaaaaaaab), 0x1))"
    ]
    assert rewritten(head + "32x2 %8 = isub %6.xy, %6.yx; @store (%8)") == ["isub(%6.xy, %6.yx)"]
    assert rewritten(head + "32x4 %8 = inot %6.yzwx; 32x2 %9 = inot %8.wx; @store (%9)") == ["mov(%6.xy)"]


def test_a_replacement_of_fixed_width_fires_only_on_a_scalar():
    rule = "(('u2u16', 'a@32'), ('unpack_32_2x16.x', a))"
    assert rewritten("16 %6 = u2u16 %1; 16 %7 = ineg %6; @store (%7)", rule) == ["ineg(unpack_32_2x16(a).x)"]
    assert rewritten("32x2 %6 = @load; 16x2 %7 = u2u16 %6; @store (%7)", rule) == ["u2u16(%6)"]


def test_a_rule_fires_only_at_the_sizes_where_it_is_proved():
    optimizer = optimizer_for("(('ushr', ('ishl', a, 24), 24), ('iand', a, 0xff))")
    body = "32 %6 = load_const (0x00000018); 64 %7 = @load; 32 %8 = ishl %1, %6; 32 %9 = ushr %8, %6"
    data = nir(body + "; @store (%9); 64 %10 = ishl %7, %6; 64 %11 = ushr %10, %6; @store (%11)")
    assert stored(optimizer.run(data).data) == ["iand(a, 0xff)", "ushr(ishl(%7, 0x18), 0x18)"]
    assert list(optimizer.skipped.values()) == ["refuted at some sizes or modes"]


def test_a_rule_fires_only_in_the_modes_where_it_is_proved():
    body, rule = "32 %6 = fneg %1; 32 %7 = fneg %6; @store (%7)", "(('fneg', ('fneg', a)), a)"
    assert rewritten(body, rule, controls=TOWARD_ZERO_32) == ["a"]
    assert rewritten(body, rule, controls=FLUSH_32 >> 1) == ["a"]  # only halves flush
    assert rewritten(body, rule, controls=FLUSH_32) == ["fneg(fneg(a))"]
    assert rewritten(body, controls=FLUSH_32) == ["fcanonicalize(a)"]


def test_flushing_with_rounding_toward_zero_leaves_floats_alone():
    body = "32 %6 = fneg %1; 32 %7 = fabs %6; @store (%7); 32 %8 = iand %1, %1; @store (%8)"
    assert rewritten(body, controls=FLUSH_32 | TOWARD_ZERO_32) == ["fabs(fneg(a))", "a"]


def test_folding_follows_the_float_mode():
    body = (
        "32 %6 = load_const (0x3f800000); 32 %7 = load_const (0x33c00000); 32 %8 = fadd %6, %7; @store (%8)"
    )
    assert rewritten(body) == ["0x3f800001"]  # 1 + 0.75 ulp
    assert rewritten(body, controls=TOWARD_ZERO_32) == ["0x3f800000"]


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ("(('iand', a, a), 0)", "refuted"),
        ("(('iand', 'a(is_lucky)', a), a)", "the optimizer cannot test is_lucky"),
        ("(('iand', a, a), a, 'has_feature(options)')", "its condition string cannot be evaluated"),
    ],
)
def test_what_cannot_be_established_is_skipped(rule, reason):
    optimizer = optimizer_for(rule)
    assert stored(optimizer.run(nir("32 %6 = iand %1, %1; @store (%6)")).data) == ["iand(a, a)"]
    assert list(optimizer.skipped.values()) == [reason]


@pytest.mark.parametrize(
    ("condition", "options", "fires"),
    [
        ("options->lower_x", {}, False),
        ("options->lower_x", {"lower_x": 1}, True),
        ("!options->has_x || options->lower_x", {"has_x": "true"}, False),
        ("(options->mask & nir_lower_b) != 0", {"mask": "nir_lower_a|nir_lower_b"}, True),
        ("options->mask & nir_lower_b", {"mask": "nir_lower_a"}, False),
        ("nak->sm >= 70", {"sm": "75"}, True),
        ("info->stage != MESA_SHADER_COMPUTE", {"stage": "MESA_SHADER_COMPUTE"}, False),
    ],
)
def test_options_enable_rules(condition, options, fires):
    rule = f"(('iand', a, a), a, {condition!r})"
    assert rewritten("32 %6 = iand %1, %1; @store (%6)", rule, options=options) == [
        "a" if fires else "iand(a, a)"
    ]


def test_a_misspelt_option_is_refused():
    with pytest.raises(verirules.InputError, match="did you mean 'avoid_ffma'"):
        verirules.optimize(b"", options={"avoid_fma": 1})


def test_no_wrap_flags_are_needed_and_not_inherited():
    body = "32 %6 = load_const (0x00000003); 32 %7 = imul{} %1, %6; 32 %8 = idiv %7, %6; @store (%8)"
    assert rewritten(body.format(".nsw")) == ["a"]
    assert rewritten(body.format(".nuw")) != ["a"]
    body = "32 %6 = load_const (0x00000003); 32 %7 = iadd.nsw %1, %6; 32 %8 = iadd.nsw %7, %6; @store (%8)"
    assert b".nsw" not in built_in().run(nir(body)).data


def test_a_condition_on_uses_looks_at_every_use():
    body = "32 %6 = load_const (0x000000ff); 32 %7 = iand %1, %6; 8 %8 = u2u8 %7; @store (%8)"
    assert rewritten(body) == ["u2u8(a)"]
    assert rewritten(body + "; @store (%7)") == ["u2u8(iand(a, 0xff))", "iand(a, 0xff)"]
    body = "32 %6 = fcanonicalize %1; 32 %7 = fmul %6, %2; @store (%7)"
    assert rewritten(body, controls=FLUSH_32) == ["fmul(a, b)"]
    assert (
        rewritten(body + "; 32 %8 = inot %6; @store (%8)", controls=FLUSH_32)[1] == "inot(fcanonicalize(a))"
    )


def test_range_conditions():
    square = "32 %6 = fmul %1, {}" + ALL + "; 32 %7 = fabs %6" + ALL + "; @store (%7)"
    assert rewritten(square.format("%1")) == ["fmul(a, a)"]
    assert rewritten(square.format("%2")) == ["fabs(fmul(a, b))"]
    # Without its flag, the product may be a zero of either sign.
    assert rewritten("32 %6 = fmul %1, %1; 32 %7 = fabs %6" + ALL + "; @store (%7)") == ["fabs(fmul(a, a))"]


def new_lines(body, rule):
    lines = optimizer_for(rule).run(nir(body)).data.decode().splitlines()
    return [line.partition(" = ")[2] for line in lines if " = f" in line]


def test_a_replacement_inherits_every_matched_guarantee():
    body = "32 %6 = fneg %2 // exact; 32 %7 = fadd %1, %6 // preserve:sz; @store (%7)"
    assert new_lines(body, "(('fadd', a, ('fneg', b)), ('fsub', a, b))") == [
        "fsub %1, %2 // exact, preserve:sz"
    ]


def test_a_new_instruction_keeps_special_values_that_the_search_did_not_meet():
    # fneg(b) is infinite or NaN on inputs for which the minimum is an ordinary number.
    rule = "(('fneg', ('fmax', a, b)), ('fmin', ('fneg', a), ('fneg', b)))"
    lines = new_lines("32 %6 = fmax %1, %2; 32 %7 = fneg %6; @store (%7)", rule)
    assert [line.partition(" // ")[2] for line in lines] == ["preserve:sz,inf,nan"] * 3


def test_older_releases_have_their_own_markers():
    rule = "(('~fadd', a, 0.0), a)"  # before 26.1, `~` also needs the special values to be given up
    body = "32 %6 = load_const (0x00000000); 32 %7 = fadd %1, %6{}; @store (%7)"
    assert rewritten(body.format(""), rule, release="25.2") == ["a"]
    assert rewritten(body.format(" // preserve:sz"), rule, release="25.2") == ["fadd(a, 0x0)"]


def test_common_subexpressions_need_dominance():
    body = """1 %6 = ult %1, %2; if %6 {; block b1:; 32 %7 = iadd %1, %2; @store (%7); } else {
        block b2:; 32 %8 = iadd %2, %1; 1 %9 = ult %1, %2; @store (%8); @store (%9); }; block b3:"""
    result = built_in().run(nir(body)).data.decode()
    assert (result.count("iadd"), result.count("ult")) == (2, 1)


def test_phis_of_one_value_and_dead_loops_go():
    body = """loop {; block b1:; 32 %6 = phi b0: %1, b1: %8; 32 %7 = phi b0: %2, b1: %9
        32 %8 = ior %6, %6; 32 %9 = iadd %7, %3; 32 %10 = isub %6, %1; @store (%10); }; block b2:"""
    result = built_in().run(nir(body)).data
    assert stored(result) == ["0x0"]
    assert b"phi" not in result


@pytest.mark.parametrize(
    "rules",
    [
        ["(('isub', a, b), ('iadd', a, ('ineg', b)))", "(('iadd', a, ('ineg', b)), ('isub', a, b))"],
        ["(('isub', a, b), ('ineg', ('isub', b, a)))"],
    ],
)
def test_rules_that_cycle_are_named(rules):
    optimizer = optimizer_for("(('inot', ('inot', a)), a)", *rules, check=False)
    with pytest.raises(CycleError) as caught:
        optimizer.run(nir("32 %6 = inot %1; 32 %7 = inot %6; 32 %8 = isub %7, %2; @store (%8)"))
    assert set(caught.value.rules) == set(optimizer.rules[1:])


def test_a_long_chain_needs_no_recursion():
    count = 100_000
    chain = [f"32 %{n + 1} = {('iadd', 'ixor')[n % 2]} %{n}, %{1 + n % 3}" for n in range(5, count + 5)]
    data = nir("\n".join([*chain, f"32 %0 = isub %{count + 5}, %{count + 5}", "@store (%0)"]))
    assert stored(built_in(check=False).run(data).data) == ["0x0"]


def believe_anything(rules, modes):
    sizings = ([sizing.sizes for sizing in shape_of(rule).sizings()] for rule in rules)
    return [(frozenset(("ieee", sizes) for sizes in listed), "proved") for listed in sizings]


@pytest.mark.parametrize(
    ("rule", "body"),
    [
        ("(('ishr', a, b), ('ushr', a, b))", "32 %7 = ishr %1, %2"),
        ("(('fsub', a, a), -0.0)", "32 %7 = fsub %1, %1 // preserve:sz"),
        (
            "(('fmul(nsz)', a, 0.0), 0.0)",
            "32 %6 = load_const (0x00000000); 32 %7 = fmul %1, %6 // preserve:nan",
        ),
        ("(('~fadd', ('fmul', a, b), c), ('ffma', a, c, b))", "32 %6 = fmul %1, %2; 32 %7 = fadd %6, %3"),
    ],
)
def test_check_catches_a_wrong_proof(rule, body):
    with pytest.raises(MismatchError, match="became"):
        rewritten(body + "; @store (%7)", rule, prover=believe_anything)


def test_check_proves_what_it_can_and_says_what_it_only_sampled():
    body = "32 %6 = inot %1; 32 %7 = inot %6; @store (%7)"
    whole, excerpt = (built_in().run(x) for x in (nir(body), body.replace("; ", "\n").encode()))
    assert (whole.checked, whole.notes) == ("proved", [])
    assert excerpt.checked == "sampled"
    assert "could only sample it" in excerpt.notes[-1]


def test_check_finds_what_no_sample_does():
    body = "32 %6 = load_const (0x12345678); 32 %7 = imul %1, %2; 1 %8 = ieq %7, %6; @store (%8)"
    with pytest.raises(MismatchError, match="as a rule"):
        rewritten(body, "(('ieq', ('imul', a, b), 0x12345678), False)", prover=believe_anything)


def test_check_reads_back_what_is_written(monkeypatch):
    write = NirDocument.write
    monkeypatch.setattr(NirDocument, "write", lambda self: write(self).replace(b"iadd", b"isub"))
    with pytest.raises(MismatchError, match="store gets another value"):
        built_in().run(nir("32 %6 = inot %1; 32 %7 = inot %6; 32 %8 = iadd %7, %2; @store (%8)"))


def test_check_refuses_an_output_that_does_not_read_back(monkeypatch):
    write = NirDocument.write
    monkeypatch.setattr(NirDocument, "write", lambda self: write(self).replace(b"COMPUTE", b"VERTEX"))
    with pytest.raises(MismatchError, match="the output is damaged"):
        built_in().run(nir("32 %6 = inot %1; 32 %7 = inot %6; @store (%7)"))


def test_check_grants_no_float_licence_that_was_not_asked_for(monkeypatch):
    source = "#version 450\nlayout(binding = 0) buffer B { float f; uint a; }; void main() { a = VALUE; }"
    before, after = (compiled(source.replace("VALUE", x)) for x in ("f == f ? 1u : 0u", "1u"))
    monkeypatch.setattr(SpirvDocument, "write", lambda self: after)
    assert built_in(fast_math=True).run(before).checked == "proved"
    with pytest.raises(MismatchError, match="gets another value"):
        built_in().run(before)


def test_a_phi_with_many_operands():
    exits = range(10, 50)
    tests = [f"32 %{n} = ior %2, %2; if %1 {{; block b{n}:; break; }}; block after{n}:" for n in exits]
    phi = "32 %6 = phi " + ", ".join(f"b{n}: %{n}" for n in exits)
    assert rewritten(";".join(["loop {; block head:", *tests, "}; block end:", phi, "@store (%6)"])) == ["b"]


def test_a_size_that_only_the_search_fixes_is_checked():
    wide = "('ior', ('ushr', a, b), ('iand', b, ('iand', a, 0)))"
    rule = f"('u2u8', ('ushr', 'a@32', b)), ('u2u8', ('ubfe', {wide}, 0, 8))"
    shifted = "{size} %6 = @load_input; {size} %7 = ushr %6, %2; 8 %8 = u2u8 %7; @store (%8)"
    results = [rewritten(shifted.format(size=size), rule)[0] for size in (32, 64)]
    assert ["ubfe" in result for result in results] == [True, False]


def test_a_narrowing_is_not_dropped_under_a_conversion_that_a_rule_made():
    wide = "('ushr', ('imul', ('u2u32', a), ('u2u32', b)), 16)"
    rules = f"('umul_high@16', a, b), ('u2u16', {wide})", "('u2u32', ('i2imp', 'a@32')), a"
    body = "16 %6 = {} %1; 16 %7 = u2u16 %2; 16 %8 = umul_high %6, %7; @store (%8)"
    assert rewritten(body.format("i2imp"), *rules) == ["umul_high(i2imp(a), u2u16(b))"]
    assert rewritten(body.format("u2u16"), *rules)[0].startswith("u2u16(ushr(")
