"""What the reader does not understand stops the rewriting, and Vulkan and OpenCL promise less than NIR."""

import re

import pytest
from support.shader_tools import assembled, built_in, optimizer_for, validated
from support.spirv_modules import FLOAT_CONTROLS, MULTIPLY_ADD, module, opcodes_of, operations

import verirules
from verirules.ir.spirv.grammar import Op

TIMES_EIGHT = "%r = OpIMul %uint %a %8; OpStore %u %r"
GLSL = '%glsl = OpExtInstImport "GLSL.std.450"'
KERNEL = """OpCapability Addresses; OpCapability Kernel; {capabilities}
    OpMemoryModel Physical32 OpenCL; OpEntryPoint Kernel %main "k"; {modes}
    %void = OpTypeVoid; %uint = OpTypeInt 32 0; %float = OpTypeFloat 32; %pair = OpTypeVector %uint 2
    %uints = OpTypePointer CrossWorkgroup %uint; %floats = OpTypePointer CrossWorkgroup %float
    %signature = OpTypeFunction %void %uints %floats %uint %float %float
    %eight = OpConstant %uint 8; %one = OpConstant %float 1; %tiny = OpConstant %float 0x1p-30; {declarations}
    %main = OpFunction %void None %signature
    %u = OpFunctionParameter %uints; %f = OpFunctionParameter %floats
    %a = OpFunctionParameter %uint; %x = OpFunctionParameter %float; %y = OpFunctionParameter %float
    %entry = OpLabel; {body}; OpReturn; OpFunctionEnd"""


def kernel(body, capabilities="", modes="", declarations=""):
    text = KERNEL.format(body=body, capabilities=capabilities, modes=modes, declarations=declarations)
    return assembled(text.replace(";", "\n"))


def in_mode(mode, body, **sections):
    capabilities = f"OpCapability {mode}{FLOAT_CONTROLS}; {GLSL}"
    return module(body, capabilities=capabilities, modes=f"OpExecutionMode %main {mode} 32", **sections)


def count_of(opcode, data):
    return sum(words[0] & 0xFFFF == opcode for words in opcodes_of(data))


@pytest.mark.parametrize(
    ("sections", "reason"),
    [
        ({"capabilities": "OpCapability !65000"}, "capability 65000 is unknown"),
        ({"modes": "OpExecutionMode %main !65000"}, "execution mode 65000 is unknown"),
        ({"modes": "OpExecutionMode %main !5157"}, "execution mode ArithmeticPoisonKHR has no model"),
        ({"decorations": "OpDecorate %u !65000"}, "decoration 65000 is unknown"),
        ({"decorations": "OpDecorate %main !65000"}, "decoration 65000 is unknown"),
        ({"decorations": "OpMemberDecorate %uint 0 !65000"}, "decoration 65000 is unknown"),
        (
            {"decorations": "OpDecorate %uint Restrict"},
            "a decoration on a scalar or vector type has no model",
        ),
        ({"declarations": "!0x0002fff0 %r"}, "opcode 65520 is unknown"),
    ],
)
def test_what_could_mean_anything_leaves_the_module_alone(sections, reason):
    data = module(TIMES_EIGHT, **sections)
    result = built_in().run(data, "x")
    assert (result.data, result.notes) == (data, [f"x: left as it is: {reason}"])


def test_a_later_version_is_left_alone():
    data = bytearray(module(TIMES_EIGHT))
    data[5] = 7
    assert built_in().run(bytes(data), "x").notes == ["x: left as it is: SPIR-V 1.7 is unknown"]


@pytest.mark.parametrize("decoration", ["!65000", "FPFastMathMode !0x100", "FPRoundingMode RTP"])
def test_a_decoration_without_a_model_keeps_only_its_instruction(decoration):
    body = f"%s = OpFMul %float %x %one; OpStore %f %s; {TIMES_EIGHT}"
    result = built_in().run(module(body, decorations=f"OpDecorate %s {decoration}")).data
    assert (count_of(Op.FMul, result), count_of(Op.IMul, result)) == (1, 0)


def test_a_select_that_assumes_no_nan_does_not_stand_in_for_one_that_does_not():
    body = """%c = OpIEqual %bool %a %b; %s = OpSelect %float %c %x %y; OpStore %f %s
        %t = OpSelect %float %c %x %y; OpStore %f %t"""
    data = module(
        body, decorations="OpDecorate %s FPFastMathMode !0x70007", declarations="%bool = OpTypeBool"
    )
    assert built_in().run(data).data == data


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("%l = OpLoad %uint %u !0x400000 !1", "an operand of OpLoad is unknown"),
        ("%l = OpExtInst %uint %other 1 %a", "instruction 1 of 'FromAVendor.X' is unknown"),
    ],
)
def test_an_instruction_that_could_read_any_value_leaves_its_function_alone(body, reason):
    data = module(f"{TIMES_EIGHT}; {body}", capabilities='%other = OpExtInstImport "NonSemantic.X"')
    data = data.replace(b"NonSemantic", b"FromAVendor")  # the assembler takes no set that it does not know
    result = built_in().run(data, "x")
    assert (result.data, result.notes) == (data, [f"x: function main is left as it is: {reason}"])


def test_a_function_that_asks_not_to_be_optimized_is_not():
    data = module(TIMES_EIGHT)
    (start,) = [words for words in opcodes_of(data) if words[0] & 0xFFFF == Op.Function]
    at = data.index(start[0].to_bytes(4, "little") + start[1].to_bytes(4, "little")) + 12
    marked = data[:at] + (0x10000).to_bytes(4, "little") + data[at + 4 :]
    assert built_in().run(marked, "x").notes == ["x: function main is left as it is: it is marked OptNone"]


@pytest.mark.parametrize(
    "modes",
    [
        "OpExecutionMode %main RoundingModeRTPINTEL 32",
        "OpExecutionMode %main RoundingModeRTNINTEL 32",
        "OpExecutionMode %main FloatingPointModeALTINTEL 32",
        "OpDecorate %main FunctionRoundingModeINTEL 32 RTP",
        "OpDecorate %main FunctionDenormModeINTEL 32 FlushToZero",
    ],
)
def test_a_float_mode_without_a_model_leaves_floats_alone(modes):
    body = "%s = OpFAdd %float %one %tiny; OpStore %f %s; %r = OpIMul %uint %a %eight; OpStore %u %r"
    assert operations(built_in().run(kernel(body)).data) == ["ShiftLeftLogical"]
    capabilities = """OpCapability RoundToInfinityINTEL; OpCapability FunctionFloatControlINTEL
        OpExtension "SPV_INTEL_float_controls2\""""
    result = built_in(check=False).run(kernel(body, capabilities, modes))
    assert (operations(result.data), len(result.notes)) == (["FAdd", "ShiftLeftLogical"], 1)


LIBRARY = """OpCapability Shader; OpCapability Linkage; OpMemoryModel Logical GLSL450
    %float = OpTypeFloat 32; %one = OpConstant %float 1"""


def test_a_library_may_have_no_functions():
    data = assembled(LIBRARY.replace(";", "\n"))
    result = built_in().run(data)
    assert (result.data, result.notes) == (data, [])


def test_a_library_may_be_linked_into_a_shader_that_flushes():
    function = """; %signature = OpTypeFunction %float %float; %f = OpFunction %float None %signature
        %x = OpFunctionParameter %float; %entry = OpLabel; %r = OpFMul %float %x %one; OpReturnValue %r
        OpFunctionEnd"""
    data = assembled((LIBRARY + function).replace(";", "\n"))
    assert built_in().run(data).data == data


@pytest.mark.parametrize(
    ("decoration", "memory_operand", "loads"),
    [
        ("", "", 0),
        ("", "Aligned 4", 0),
        ("", "Volatile", 1),
        ("OpDecorate %v Volatile", "", 1),
        ("OpMemberDecorate %struct 0 Volatile", "", 1),
        ("OpDecorate %g Volatile; %g = OpDecorationGroup; OpGroupDecorate %g %v", "", 1),
        ("OpDecorate %g Volatile; %g = OpDecorationGroup; OpGroupMemberDecorate %g %struct 0", "", 1),
    ],
)
def test_a_volatile_load_stays(decoration, memory_operand, loads):
    declarations = """%struct = OpTypeStruct %uint; %whole = OpTypePointer Function %struct
        %part = OpTypePointer Function %uint; %0 = OpConstant %uint 0"""
    body = f"""OpBranch %next; %next = OpLabel; %chain = OpAccessChain %part %v %0
        %p = OpCopyObject %part %chain
        OpStore %p %8; %l = OpLoad %uint %p {memory_operand}; %r = OpIMul %uint %l %8; OpStore %u %r"""
    data = module(
        body, decorations=decoration, declarations=declarations, variables="%v = OpVariable %whole Function"
    )
    assert validated(built_in().run(data).data).count("OpLoad") == 4 + loads


def test_a_group_decorates_and_loses_its_removed_targets():
    group = "OpDecorate %g NoContraction; %g = OpDecorationGroup; OpGroupDecorate %g %n %p %r"
    data = module(f"%n = OpFNegate %float %x; {MULTIPLY_ADD}", decorations=group)
    result = built_in().run(data).data
    assert operations(result) == ["FMul", "FAdd"]
    assert re.search(r"OpGroupDecorate %\w+ %\w+ %\w+\n", validated(result))


@pytest.mark.parametrize("capability", ["Int64", "Int64Atomics"])
def test_a_capability_may_be_implied(capability):
    body = """%w = OpUConvert %ulong %a; %m = OpIMul %ulong %w %wide; OpSelectionMerge %end None
        OpSwitch %m %end 5 %case; %case = OpLabel; OpStore %u %8; OpBranch %end; %end = OpLabel"""
    declarations = "%ulong = OpTypeInt 64 0; %wide = OpConstant %ulong 8"
    data = module(body, capabilities=f"OpCapability {capability}", declarations=declarations)
    assert operations(built_in().run(data).data) == ["UConvert", "ShiftLeftLogical"]


def test_an_index_into_a_structure_does_not_become_a_null_constant():
    declarations = """%struct = OpTypeStruct %uint; %whole = OpTypePointer Workgroup %struct
        %s = OpVariable %whole Workgroup; %int0 = OpConstant %int 0; %0 = OpConstant %uint 0
        %null = OpConstantNull %uint"""
    body = """%i = OpSMod %int %int0 %a; %r = OpIMul %uint %i %8; %p = OpAccessChain %uint_pointer %s %0
        OpStore %p %r"""
    text = validated(built_in().run(module(body, declarations=declarations)).data)
    assert re.search(r"OpAccessChain .* %uint_0\n", text) and "OpIMul" not in text


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%next = OpLabel", "does not end in a branch or a return"),
        ("OpReturn; OpStore %u %8", "goes on after its end"),
        ("OpBranch %next; %next = OpLabel; %p = OpPhi %uint %a %entry %b %next", "one operand for each"),
    ],
)
def test_damaged_control_flow_is_refused(body, message):
    with pytest.raises(verirules.InputError, match=message):
        built_in().run(module(body))


def test_a_denormal_that_a_negation_flushed_does_not_reach_a_product():
    body = "{}; %n = OpFNegate %float %v; %r = OpFMul %float %n %big; OpStore %f %r"
    big = "%big = OpConstant %float 0x1p100"
    loaded = in_mode("DenormFlushToZero", body.format("%v = OpLoad %float %f"), declarations=big)
    assert built_in().run(loaded).data == loaded
    computed = in_mode("DenormFlushToZero", body.format("%v = OpFAdd %float %x %y"), declarations=big)
    assert operations(built_in().run(computed).data) == ["FAdd", "FMul"]


def test_flushing_is_not_left_to_a_user():
    optimizer = optimizer_for("(('fmul(is_only_used_as_float)', a, 1.0), a)")
    body = "%n = OpFMul %float %x %one; %r = OpFMul %float %n %y; OpStore %f %r"
    assert operations(optimizer.run(module(body)).data) == ["FMul"]
    assert operations(optimizer.run(in_mode("DenormFlushToZero", body)).data) == ["FMul", "FMul"]


@pytest.mark.parametrize("fast_math", [False, True])
def test_special_values_are_not_left_to_an_instruction_that_may_ignore_them(fast_math):
    data = in_mode("SignedZeroInfNanPreserve", MULTIPLY_ADD)
    assert built_in(fast_math=fast_math).run(data).data == data
    bound = in_mode(
        "SignedZeroInfNanPreserve", "%n = OpFNegate %float %y; %r = OpFSub %float %x %n; OpStore %f %r"
    )
    assert operations(built_in(fast_math=fast_math).run(bound).data) == ["FAdd"]


def test_the_sign_of_a_zero_from_such_an_instruction_is_not_known():
    optimizer = optimizer_for("(('fadd', 'a(is_not_negative_or_negative_zero)', 0.0), ('fmul', a, 1.0))")
    body = "%m = OpExtInst %float %glsl FAbs %x; %r = OpFAdd %float %m %zero; OpStore %f %r"
    data = in_mode("SignedZeroInfNanPreserve", body)
    assert optimizer.run(data).data == data


def test_an_exact_product_does_not_become_a_division():
    optimizer = optimizer_for("(('fmul', a, 0.5), ('fdiv', a, 2.0))")
    data = module("%r = OpFMul %float %x %half; OpStore %f %r", declarations="%half = OpConstant %float 0.5")
    assert optimizer.run(data).data == data  # Vulkan lets a division be 2.5 ULP off


def test_denormals_are_not_left_to_an_instruction_that_may_flush_them():
    optimizer = optimizer_for("(('fmul', a, 0.5), ('fdiv', a, 2.0))", fast_math=True)
    body, half = "%r = OpFMul %float %x %half; OpStore %f %r", "%half = OpConstant %float 0.5"
    assert operations(optimizer.run(module(body, declarations=half)).data) == ["FDiv"]
    assert operations(optimizer.run(in_mode("DenormPreserve", body, declarations=half)).data) == ["FMul"]


def test_a_kernel_gets_no_decoration_or_instruction_of_shaders():
    body = "%n = OpFNegate %float %y; %s = OpFSub %float %x %n; OpStore %f %s"
    result = built_in().run(kernel(body, modes="OpExecutionMode %main ContractionOff")).data
    assert operations(result) == ["FAdd"] and "NoContraction" not in validated(result)
    reversing = optimizer_for(
        "(('iadd@32', a, 8), ('isub', ('bitfield_reverse', ('bitfield_reverse', a)), -8))"
    )
    data = kernel("%r = OpIAdd %uint %a %eight; OpStore %u %r")
    assert reversing.run(data).data == data


def test_opencl_and_debug_calls_are_carried_through():
    sets = '%cl = OpExtInstImport "OpenCL.std"; %debug = OpExtInstImport "OpenCL.DebugInfo.100"'
    strings = '%file = OpString "a.cl"'
    declarations = """%source = OpExtInst %void %debug DebugSource %file
        %unit = OpExtInst %void %debug DebugCompilationUnit 65536 4 %source OpenCL_C
        %constants = OpTypePointer UniformConstant %uint
        %table = OpVariable %constants UniformConstant %eight"""
    body = """%scope = OpExtInst %void %debug DebugScope %unit; %q = OpUDiv %uint %a %eight
        %m = OpExtInst %uint %cl u_min %q %a; %v = OpExtInst %pair %cl vloadn %q %table 2; OpStore %u %m"""
    text = validated(built_in().run(kernel(body, sets, strings, declarations)).data)
    (shift,) = re.findall(r"(%\w+) = OpShiftRightLogical", text)
    assert f"u_min {shift} " in text and re.search(f"vloadn {shift} %\\w+ 2\n", text) and "DebugScope" in text
