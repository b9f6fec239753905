"""The files for one rule."""

import re
import struct
from dataclasses import replace

import pytest
from support.lavapipe import Device
from support.shader_tools import run_tool

import verirules
from verirules.prove.results import RuleResult
from verirules.reproducer.making import reproducer_for
from verirules.reproducer.running import judged


@pytest.fixture
def made(decide):
    def make(text, **fields):
        (rule,) = verirules.parse(text)
        result = RuleResult(replace(rule, **fields), "refuted", decide(text).instances)
        return reproducer_for("case", result, {}, 10)

    return make


def text_of(reproducer, suffix):
    return reproducer.contents[f"case{suffix}"].decode()


def body_of(reproducer):
    return text_of(reproducer, "_test.cpp").partition("TEST_F")[2]


def disassembled(reproducer):
    run_tool("spirv-val", "--target-env", "vulkan1.2", "IN", data=reproducer.shader.code)
    return run_tool("spirv-dis", "IN", data=reproducer.shader.code)


def with_result(shader, *lanes):
    return shader.given[: shader.result_offset] + struct.pack(f"<{len(lanes)}I", *lanes)


@pytest.mark.parametrize(
    "text",
    [
        "(('iadd', a, b), ('ior', a, b))",
        "(('iadd@8', a, b), ('ior', a, b))",
        "(('ushr@64', a, 3), ('ishr', a, 3))",
        "(('fadd@16', a, b), ('fmax', a, b))",
        "(('fmin@32', a, b), ('fmax', a, b))",
        "(('fsqrt@32', a), a)",
        "(('f2u32', ('b2f32', a)), 0)",
        "(('bcsel', a, ('flt', b, c), False), ('flt', b, c))",
        "(('extract_i8', 'a@32', 1), ('extract_u8', a, 1))",
        "(('u2u16', ('umin', 'a@32', b)), ('umin', ('u2u16', a), ('u2u16', b)))",
        "(('iadd(only_lower_8_bits_used)', a, b), ('ixor', a, b))",
        "(('fmul(is_only_used_as_float)', a, 2.0), a)",
        "(('ilt', ('iadd(no_signed_wrap)', a, b), a), ('ilt', 0, b))",
        "(('fabs', ('fneg', 'a(is_gt_zero)')), ('fneg', a))",
    ],
)
def test_a_driver_without_the_rule_is_right_and_the_rule_is_not(made, text):
    reproducer = made(text)
    shader = reproducer.shader
    assert "OpLoad" in disassembled(reproducer) and shader.is_decisive and not reproducer.notes
    assert Device().run(shader.code, shader.given, shader.needs) == shader.expected != shader.given
    rules_own = shader.given[: shader.result_offset] + reproducer.wrong[0].to_bytes(8, "little")
    assert judged(shader, reproducer.wrong, rules_own).verdict == "wrong"


def test_the_optimizer_can_apply_the_rule_to_the_text(made):
    """It reads the flags and finds the conditions by itself."""
    search = "('fadd(nsz)', ('fabs', 'a(is_not_negative)'), '#b')"
    before = made(f"({search}, a)").contents["case_before.nir"]
    right = verirules.parse(f"({search}, ('fadd', a, b))")
    assert b"fabs" in before and b"fabs" not in verirules.Optimizer(right).run(before).data


def test_a_swizzle_in_the_search_is_ignored_as_mesa_does(made):
    shader = made("(('iadd@32', 'a.x', 'a.y'), ('ishl', 'a.x', 1))").shader
    doubled = [2 * lane % 2**32 for lane in struct.unpack_from("<2I", shader.given)]
    assert shader.result_in(shader.expected) == doubled


@pytest.mark.parametrize(("select", "right"), [("'i32csel_ge', 0", 7), ("'i32csel_gt', -1", 9)])
def test_a_select_that_compares_picks_its_own_arm(made, select, right):
    reproducer = made(f"(({select}, 7, 9), 0)")
    assert f"32), {right:#x}ull);" in text_of(reproducer, "_test.cpp")
    assert reproducer.example.difference == "ordinary value"


def test_a_wide_boolean_has_no_shader(made):
    reproducer = made("(('b2i32', 'a@32'), 1)")
    assert reproducer.shader is None and "boolean of more than one bit" in reproducer.notes[0]


def test_only_constants_are_constant(made):
    body = body_of(
        made("(('imul', a, '#b(is_pos_power_of_two)'), ('ishl', a, ('ufind_msb_rev', ('u2u32', b))))")
    )
    assert 'input("a", 32' in body and 'input("b"' not in body
    (constant,) = re.findall(r"constant\(32, \{(\w+)\}", body)
    assert int(constant, 16).bit_count() == 1


def test_each_instruction_keeps_what_the_rule_lets_it(made):
    reproducer = made("(('fmul(nnan,nsz)', ('fadd', a, b), c), a)")
    assert re.findall(r"= (fadd|fmul) .* // (.*)", text_of(reproducer, "_before.nir")) == [
        ("fadd", "exact, preserve:sz,inf,nan"),
        ("fmul", "exact, preserve:inf"),
    ]
    assert "nir_fp_preserve_inf | nir_fp_no_contract" in body_of(reproducer)


def test_options_and_the_pass(made):
    condition = "options->lower_x && !options->has_y && (options->lower_int64_options & nir_lower_imul64)"
    body = body_of(made(f"(('isub', a, b), a, '{condition}')", pass_name="nir_opt_algebraic_late"))
    assert "options.lower_x = 1;" in body and "has_y" not in body
    assert "options.lower_int64_options = (decltype(options.lower_int64_options))(nir_lower_imul64);" in body
    assert "nir_opt_algebraic_late(b->shader);" in body


def test_what_cannot_be_arranged_is_said(made):
    notes = made("(('ieq(is_only_used_by_if)', a, b), True, 'gpu->generation > 7')").notes
    assert notes == [
        "the test does not turn the rule on; it needs gpu->generation > 7",
        "nothing in the program makes is_only_used_by_if true, so the rule may not fire",
    ]


def test_a_fault_of_one_mode_gets_that_mode(made):
    reproducer = made("(('fmul@32', a, 1.0), a)")
    assert reproducer.mode == "ftz"
    assert "FLOAT_CONTROLS_DENORM_FLUSH_TO_ZERO_FP32" in body_of(reproducer)
    assert "float_controls_execution_mode: 0x00000010" in text_of(reproducer, "_before.nir")
    assert "DenormFlushToZero 32" in disassembled(reproducer)


def test_a_shader_asks_for_no_more_than_it_needs(made):
    assert "OpExecutionMode %1 R" not in disassembled(made("(('ffract@32', ('ffract', a)), ('ffract', a))"))
    assert "RoundingModeRTE 32" in disassembled(made("(('flt', ('fadd@32', a, b), a), ('flt', b, 0.0))"))
    assert "SignedZeroInfNanPreserve 32" in disassembled(made("(('fsub@32', a, a), 0.0)"))


def test_any_nan_is_right_for_a_computed_one(made):
    reproducer = made("(('fsub@32', a, a), 0.0)")
    shader = reproducer.shader
    assert "std::isnan" in text_of(reproducer, "_test.cpp")
    assert judged(shader, reproducer.wrong, with_result(shader, 0xFFC00001)).verdict == "right"
    assert judged(shader, reproducer.wrong, with_result(shader, 0)).verdict == "wrong"


def test_any_nan_is_right_also_where_vulkan_allows_everything(made):
    reproducer = made("(('fdiv@32', 0.0, ('fsub', a, a)), 1.0)")
    shader = reproducer.shader
    assert judged(shader, reproducer.wrong, with_result(shader, 0xFFC00000)).verdict == "right"
    assert judged(shader, reproducer.wrong, with_result(shader, 0x3F800000)).verdict == "allowed"


def test_what_spirv_leaves_undefined_is_never_wrong(made):
    reproducer = made("(('ishl', 'a@64', -32), a)")
    run = judged(reproducer.shader, reproducer.wrong, reproducer.shader.given[:32] * 2)
    assert run.verdict == "allowed" and "as the rule does" in run.message


def test_an_opcode_of_one_vendor_has_no_shader(made):
    reproducer = made("(('imul24', a, 1), a)")
    assert reproducer.shader is None and "no form of imul24" in reproducer.notes[0]
    assert sorted(reproducer.contents) == ["case_after.nir", "case_before.nir", "case_test.cpp"]


def test_a_file_name_stays_in_its_comment(made):
    test = text_of(made("(('isub', a, b), a)", file="x\\\n#error.py"), "_test.cpp")
    assert test.startswith("// x__#error.py:")
