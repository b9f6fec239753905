"""Locals become SSA values only as far as the phis stay in proportion to the function."""

from support.shader_tools import built_in, validated
from support.spirv_modules import module, opcodes_of

from verirules.ir.formats import read_document
from verirules.ir.spirv.grammar import Op

POINTER = "%local = OpTypePointer Function %uint; %bool = OpTypeBool"


def switch(cases, case_body, after):
    """Each case has a local of its own, %vN."""
    numbers = range(cases)
    body = [
        "%r = OpIMul %uint %a %8; OpStore %u %r; OpSelectionMerge %end None",
        "OpSwitch %a %end " + " ".join(f"{n} %case{n}" for n in numbers),
        *(f"%case{n} = OpLabel; OpStore %v{n} %b; {case_body.format(n=n)}; OpBranch %end" for n in numbers),
        "%end = OpLabel",
        *(after.format(n=n) for n in numbers),
    ]
    variables = ";".join(f"%v{n} = OpVariable %local Function" for n in numbers)
    return module(";".join(body), declarations=POINTER, variables=variables)


USE = "%l{n} = OpLoad %uint %v{n}; OpStore %u %l{n}"


def operands_read(data):
    (function,) = read_document(data, "x").shaders[0].functions
    return sum(len(instruction.operands) for instruction in function.instructions())


def test_a_local_that_lives_in_one_case_needs_no_phi_after_the_switch():
    data = switch(200, "OpBranch %next{n}; %next{n} = OpLabel;" + USE, "")
    assert operands_read(data) < 4 * 200
    assert "Function\n" not in validated(built_in().run(data).data)


def test_locals_that_outlive_their_cases_do_not_make_the_module_much_larger():
    for cases in (4, 30, 60, 300):
        data = switch(cases, "", USE)
        assert operands_read(data) < 12 * cases
        result = built_in(check=False).run(data).data
        assert "OpIMul" not in validated(result)
        assert len(result) < 1.5 * len(data)


def test_a_local_that_would_need_too_long_a_phi_stays_in_memory():
    exits = range(33_000)  # a phi has two words for each, and an instruction at most 65,535
    body = [
        "%r = OpIMul %uint %a %8; %c = OpIEqual %bool %a %b; OpSelectionMerge %end None; OpSwitch %a %b0",
        *(f"%b{n} = OpLabel; OpStore %v %r; OpBranchConditional %c %end %b{n + 1}" for n in exits),
        f"%b{len(exits)} = OpLabel; OpBranch %end; %end = OpLabel; %l = OpLoad %uint %v; OpStore %u %l",
    ]
    data = module(";".join(body), declarations=POINTER, variables="%v = OpVariable %local Function")
    opcodes = {words[0] & 0xFFFF for words in opcodes_of(built_in(check=False).run(data).data)}
    assert Op.ShiftLeftLogical in opcodes and Op.Phi not in opcodes
