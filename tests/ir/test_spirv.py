import json
import os
import re
import subprocess
import sys
from array import array
from collections import defaultdict
from pathlib import Path

import pytest
from support.shader_tools import DATA, assembled, built_in, compiled, compiled_file, optimizer_for, validated
from support.spirv_modules import (
    FLOAT_CONTROLS,
    MULTIPLY_ADD,
    PLUS_ZERO,
    TEMPLATE,
    module,
    opcodes_of,
    operations,
)

import verirules
from verirules.ir.spirv import grammar


def glsl(body, head=""):
    declarations = "layout(binding = 0) buffer B { float a, b, c, d, e, r, s; uint i, j, k; };"
    return compiled(f"#version 450\n{head}\n{declarations}\nvoid main() {{ {body} }}")


def test_a_sum_of_products_becomes_two_fused_multiply_adds():
    data = glsl("float sum = a * b + c * d; r = sum + e;")
    assert operations(built_in(fast_math=True).run(data).data) == ["Fma", "Fma"]
    assert operations(built_in().run(data).data) == ["FMul", "Fma", "FAdd"]
    assert built_in(strict=True).run(data).data == data


def test_an_exact_or_shared_sum_is_not_regrouped():
    exact = glsl("precise float sum = a * b + c * d + e; r = sum;")
    assert built_in(fast_math=True).run(exact).data == exact
    shared = glsl("float sum = a * b + c * d; r = sum + e; s = sum;")
    assert operations(built_in(fast_math=True).run(shared).data) == ["FMul", "Fma", "FAdd"]


def test_rules_see_through_local_variables():
    data = glsl("uint t = ~i; uvec2 v; v.y = t; if (j > 0u) { k = 1u; } j = ~v.y;")
    assert operations(built_in().run(data).data) == ["INotEqual"]


def test_a_call_may_change_a_variable():
    head = "void bump(inout uint v) { v += 3u; }"
    data = glsl("uint t = i; uint before = t; bump(t); j = t - before; k = t - t;", head)
    assert operations(built_in().run(data).data) == ["ISub", "IAdd"]


def test_a_store_through_another_index_may_change_an_element():
    data = glsl("uint t[2]; t[0] = i; uint before = t[0]; t[j] = k; k = t[0] - before;")
    assert built_in().run(data).data == data


def test_a_shift_keeps_its_mask():
    data = module("%m = OpBitwiseAnd %uint %b %31; %r = OpShiftLeftLogical %uint %a %m; OpStore %u %r")
    assert built_in().run(data).data == data


def test_a_new_shift_or_division_must_be_defined():
    body = "%n = OpNot %uint %a; %r = Op{} %uint %n {}; OpStore %u %r"
    for name, op in (("ShiftRightArithmetic", "ishr"), ("UDiv", "udiv")):
        optimizer = optimizer_for(f"(('{op}', ('inot', a), b), ('{op}', ('isub', -1, a), b))")
        assert operations(optimizer.run(module(body.format(name, "%b"))).data) == ["Not", name]
        assert operations(optimizer.run(module(body.format(name, "%8"))).data) == ["ISub", name]


def test_a_constant_count_is_masked():
    optimizer = optimizer_for("(('imul@32', a, 8), ('ishl', a, 35))")
    result = optimizer.run(module("%r = OpIMul %uint %a %8; OpStore %u %r")).data
    assert "OpShiftLeftLogical %uint %a %uint_3" in validated(result)


def test_a_new_instruction_needs_its_capability():
    optimizer = optimizer_for("(('iand@32', a, 31), ('u2u32', ('iand', ('u2u16', a), 31)))")
    body = "%r = OpBitwiseAnd %uint %a %31; OpStore %u %r"
    assert operations(optimizer.run(module(body)).data) == ["BitwiseAnd"]
    with_shorts = module(body, capabilities="OpCapability Int16")
    assert operations(optimizer.run(with_shorts).data) == ["UConvert", "BitwiseAnd", "UConvert"]


def test_a_specialization_constant_is_not_a_constant():
    data = module("%r = OpIMul %uint %a %s; OpStore %u %r", declarations="%s = OpSpecConstant %uint 1")
    assert built_in().run(data).data == data


def test_a_replacement_is_cast_to_the_type_that_its_user_needs():
    body = "%i = OpBitcast %uint %x; %n = OpNot %int %i; %r = OpNot %uint %n; OpStore %u %r"
    assert "OpBitcast %uint %x" in validated(built_in().run(module(body)).data)


def test_names_and_decorations_of_removed_ids_go_too():
    body = "%n = OpFNegate %float %x; %r = OpFNegate %float %n; OpStore %f %r"
    data = module(body, decorations='OpName %n "gone"; OpDecorate %n NoContraction')
    assert not re.search("gone|NoContraction|FNegate", validated(built_in().run(data).data))


def test_an_exact_instruction_stays_exact():
    body = "%n = OpFNegate %float %y; %r = OpFSub %float %x %n; OpStore %f %r"
    text = validated(
        built_in(fast_math=True).run(module(body, decorations="OpDecorate %r NoContraction")).data
    )
    assert re.findall(r"OpDecorate (%\w+) NoContraction", text) == re.findall(r"(%\w+) = OpFAdd", text) != []


@pytest.mark.parametrize("target", ["%p", "%r"])
def test_no_contraction_and_relaxed_precision_stop_fusion(target):
    assert operations(built_in().run(module(MULTIPLY_ADD)).data) == ["Fma"]
    for decoration in ("NoContraction", "RelaxedPrecision"):
        data = module(MULTIPLY_ADD, decorations=f"OpDecorate {target} {decoration}")
        assert built_in(fast_math=True).run(data).data == data


def test_an_invariant_output_keeps_floats_exact():
    data = module(MULTIPLY_ADD, decorations="OpDecorate %f Invariant")
    assert built_in(fast_math=True).run(data).data == data


def test_special_values_need_fast_math_and_no_preserve_mode():
    assert built_in().run(module(PLUS_ZERO)).data == module(PLUS_ZERO)
    assert operations(built_in(fast_math=True).run(module(PLUS_ZERO)).data) == []
    mode = "SignedZeroInfNanPreserve"
    data = module(
        PLUS_ZERO,
        capabilities=f"OpCapability {mode}{FLOAT_CONTROLS}",
        modes=f"OpExecutionMode %main {mode} 32",
    )
    assert built_in(fast_math=True).run(data).data == data


def test_flushing_keeps_a_multiplication_by_one():
    body, mode = "%r = OpFMul %float %x %one; OpStore %f %r", "DenormFlushToZero"
    assert operations(built_in().run(module(body)).data) == []
    data = module(
        body, capabilities=f"OpCapability {mode}{FLOAT_CONTROLS}", modes=f"OpExecutionMode %main {mode} 32"
    )
    assert built_in(fast_math=True).run(data).data == data


def test_fast_math_decorations_give_and_take_licences():
    # Older tools do not know SPV_KHR_float_controls2, so its capability and masks are raw words.
    def optimized(body, mask, **settings):
        data = module(
            body, capabilities="OpCapability !6029", decorations=f"OpDecorate %r FPFastMathMode !{mask}"
        )
        return opcodes_of(built_in(**settings).run(data).data)

    add, fma, decorate = 5 << 16 | 129, 8 << 16 | 12, 4 << 16 | 71
    assert add not in [words[0] for words in optimized(PLUS_ZERO, 4)]  # NSZ
    assert add in [words[0] for words in optimized(PLUS_ZERO, 3, fast_math=True)]
    assert add in [words[0] for words in optimized(MULTIPLY_ADD, 7, fast_math=True)]
    fused = optimized(MULTIPLY_ADD, 0x10007)  # AllowContract
    (result,) = [words[2] for words in fused if words[0] == fma]
    assert [words for words in fused if words[0] == decorate] == [(decorate, result, 40, 0x10000)]


def test_a_loose_minimum_does_not_stand_in_for_one_that_ignores_nan():
    body = """%loose = OpExtInst %float %glsl FMax %x %y; OpStore %f %loose
        %firm = OpExtInst %float %glsl NMax %x %y; OpStore %f %firm; %r = OpIMul %uint %a %8; OpStore %u %r"""
    data = module(body, capabilities='%glsl = OpExtInstImport "GLSL.std.450"')
    assert operations(built_in().run(data).data) == ["FMax", "NMax", "ShiftLeftLogical"]


def test_a_function_with_an_unknown_instruction_is_left_alone():
    data = module("%r = OpIMul %uint %a %8; OpStore %u %r; OpNop").replace(
        b"\0\0\1\0\xfd\0", b"\xf0\xff\1\0\xfd\0"
    )
    result = built_in().run(data, "x")
    assert (result.data, result.notes) == (
        data,
        ["x: function main is left as it is: opcode 65520 is unknown"],
    )


def test_either_byte_order():
    def swapped(data):
        words = array("I", data)
        words.byteswap()
        return words.tobytes()

    data = compiled_file("integers")
    assert built_in().run(swapped(data)).data == swapped(built_in().run(data).data)


def test_every_truncation_is_refused():
    data = compiled_file("control_flow")
    ends = {0}
    for words in opcodes_of(data):
        ends.add(max(ends) + 4 * len(words))
    for length in [*range(4, 30), *(20 + end for end in sorted(ends)[:-1]), len(data) - 6]:
        with pytest.raises(verirules.InputError, match="damaged SPIR-V"):
            built_in().run(data[:length])


def test_the_table_agrees_with_the_installed_grammar():
    folder = Path("/usr/include/spirv/unified1")
    if not folder.is_dir():
        pytest.skip("spirv-headers is not installed")
    generator = DATA.parent.parent / "tools" / "spirv_grammar.py"
    fresh = json.loads(
        subprocess.run([sys.executable, generator, folder], capture_output=True, check=True).stdout
    )
    table = json.loads(Path(grammar.__file__).with_name("grammar.json").read_text())
    # Later revisions only add instructions, and operands at the end. Vendors' ranges have been reused.
    for number in filter(lambda number: int(number) < 4096, fresh["instructions"]):
        ours, theirs = (rows["instructions"][number][1].split() for rows in (table, fresh))
        assert ours[: len(theirs)] == theirs[: len(ours)], number
    assert table["glsl"] == fresh["glsl"]
    assert table["sets"]["OpenCL.std"] == fresh["sets"]["OpenCL.std"]


def test_a_new_grammar_needs_a_review():
    # What the table names counts as harmless unless obstacles.py lists it. Read what a revision adds first.
    counts = [len(names) for names in (grammar.CAPABILITIES, grammar.EXECUTION_MODES, grammar.DECORATIONS)]
    assert counts == [303, 99, 152]


def test_corpus():
    if "VERIRULES_SPIRV" not in os.environ:
        pytest.skip("set VERIRULES_SPIRV to a folder of .spv files")
    files = sorted(Path(os.environ["VERIRULES_SPIRV"]).rglob("*.spv"))
    assert files

    def is_valid(data):
        return not subprocess.run(
            ["spirv-val", "--scalar-block-layout"], input=data, capture_output=True
        ).returncode

    for file in files:
        data = file.read_bytes()
        for result in {built_in(**x).run(data).data for x in ({}, {"strict": True}, {"fast_math": True})} - {
            data
        }:
            assert is_valid(result) or not is_valid(data), file


def test_a_declaration_from_a_later_version_is_carried_through():
    body = "%r = OpIMul %uint %a %later; OpStore %u %r"
    data = module(body, declarations="!0x0003fff0 %uint %later")
    result = built_in().run(data)
    assert (result.data, len(result.notes)) == (data, 1)


def test_a_pointer_to_a_lane_that_is_used_too_early_stays():
    body = """%v = OpVariable %pair_pointer Function; %early = OpCopyObject %lane_pointer %lane
        %lane = OpAccessChain %lane_pointer %v %0; %r = OpIMul %uint %a %8; OpStore %u %r"""
    declarations = """%pair = OpTypeVector %uint 2; %pair_pointer = OpTypePointer Function %pair
        %lane_pointer = OpTypePointer Function %uint; %0 = OpConstant %uint 0"""
    result = built_in().run(module(body, declarations=declarations)).data
    assert grammar.Op.AccessChain in [words[0] & 0xFFFF for words in opcodes_of(result)]


def test_an_entry_point_must_be_a_function():
    data = assembled(TEMPLATE.format_map(defaultdict(str)).replace("GLCompute %main", "GLCompute %a"))
    with pytest.raises(verirules.InputError, match="a function is missing"):
        built_in().run(data)


def test_an_id_of_another_function_is_refused():
    second = "OpReturn; OpFunctionEnd; %other = OpFunction %void None %signature; %start = OpLabel"
    with pytest.raises(verirules.InputError, match="which is not defined for it"):
        built_in().run(module(f"%copy = OpCopyObject %uint_pointer %u; {second}; OpStore %copy %8"))


def test_a_cast_comes_after_the_untyped_variables_that_start_a_function():
    body = "%c = OpBitcast %float %special; OpStore %f %c; %r = OpIMul %uint %a %8; OpStore %u %r"
    declarations = "!0x00031141 %untyped !7; %special = OpSpecConstant %uint 3"
    data = module(body, declarations=declarations, variables="!0x00051142 %untyped %v !7 %uint")
    opcodes = [words[0] & 0xFFFF for words in opcodes_of(built_in().run(data).data)]
    assert grammar.Op.ShiftLeftLogical in opcodes
    assert opcodes[opcodes.index(grammar.Op.Label) + 1] == grammar.Op.UntypedVariableKHR
