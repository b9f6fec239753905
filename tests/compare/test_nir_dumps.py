"""What a NIR dump says beyond its arithmetic reaches the comparison, and what changes nothing does not."""

import re

import pytest

import verirules
from verirules import InputError

HEADER = "workgroup_size: 8, 4, 1\nmax_subgroup_size: 64"
OPENING = """32 %0 = load_const (0x00000000); 32 %4 = load_const (0x00000004)
    32 %1 = @load_push_constant (%0) (base=0); 32 %2 = @load_push_constant (%0) (base=4)"""
LOCALS = "decl_var  INTERP_MODE_NONE none uint[2] a; decl_var  INTERP_MODE_NONE none uint b"
VARIABLES = """
decl_var shader_in INTERP_MODE_FLAT none uint index (VARYING_SLOT_VAR0.x, 0, 0)
decl_var ssbo INTERP_MODE_NONE restrict Block #0 (~0, 0, 3)"""


def shader(body, header=HEADER, stage="COMPUTE"):
    lines = [x.strip() for x in f"{LOCALS}; block b0:; {OPENING}; {body}".replace(";", "\n").splitlines()]
    return "\n".join(
        [f"shader: MESA_SHADER_{stage}", header + VARIABLES, "impl main {", *lines, "}", ""]
    ).encode()


def verdict(before, after):
    return verirules.compare(before, after, cache=False).verdict


def store(value, offset="%0"):
    return f"@store_ssbo ({value}, %0, {offset}) (wrmask=x, access=none)"


def loaded(text):
    return f"32 %9 = {text}; {store('%9')}"


MEMBER = """32 %5 = deref_var &#0 (ssbo Block); 32 %6 = deref_struct &%5->data (ssbo uint[])
    32 %7 = deref_array &(*%6)[3] (ssbo uint)  // &#0.data[3]; @store_deref (%7, %1) (wrmask=x)"""
IN_A_LOOP = """loop {; block b1:; 32 %5 = phi b0: %1, b4: %7; 1 %6 = ult %5, %2
    if %6 {; block b2:; INSIDE; break
    } else {; block b3:; }; block b4:; 32 %7 = ushr %5, %4; }; block b5:; OUTSIDE"""
SUM = loaded("@reduce (%1) (reduction_op=iadd, cluster_size=0)")


@pytest.mark.parametrize(
    ("body", "old", "new"),
    [
        (loaded("@load_ubo (%0, %1) (access=none)"), "(%0, %1)", "(%4, %1)"),
        (loaded("@load_push_constant (%1) (base=16)"), "base=16", "base=20"),
        (
            loaded("@load_input (%0) (base=0, component=1, io location=VARYING_SLOT_VAR0 slots=1)"),
            "VAR0 s",
            "VAR1 s",
        ),
        (loaded("@load_input (%0) (base=0, component=1)"), "component=1", "component=2"),
        (loaded("@load_ssbo (%0, %1) (access=none, offset_shift=0)"), "shift=0", "shift=2"),
        (loaded("@load_ssbo (%0, %1) (access=coherent)"), "coherent", "none"),
        (loaded("@ssbo_atomic (%0, %0, %1) (atomic_op=iadd)"), "iadd", "ixor"),
        (loaded("(float32)txl %1 (coord), %2 (lod), 3 (texture), 0 (sampler)"), "3 (texture)", "2 (texture)"),
        (loaded("(float32)tex %1 (coord), %2 (bias), 3 (texture)"), "(bias)", "(min_lod)"),
        (loaded("made_up_opcode %1, %2"), "%1, %2", "%2, %1"),
        (loaded("@image_load (%0, %1) (range_base=1)"), "range_base=1", "range_base=2"),
        (SUM, "cluster_size=0", "cluster_size=4"),
        ("32x2 %5 = vec2 %1, %2; @store_ssbo (%5, %0, %0) (wrmask=xy)", "wrmask=xy", "wrmask=x"),
        ("32x2 %5 = vec2 %1, %2; " + loaded("made_up_opcode %5.x"), "%5.x", "%5.y"),
        (
            "32 %5 = @load_ssbo (%0, %1) (access=volatile)",
            "32 %5 = @load_ssbo (%0, %1) (access=volatile)",
            "",
        ),
        ("32 %5 = @made_up_intrinsic (%1)", "32 %5 = @made_up_intrinsic (%1)", ""),
        ("@barrier (execution_scope=WORKGROUP, mem_modes=shared)", "=shared", "=ssbo"),
        ("call helper %1", "helper", "other"),
        (MEMBER, "[3] (ssbo", "[4] (ssbo"),
        (MEMBER, "->data", "->more"),
        (MEMBER, "(~0, 0, 3)", "(~0, 0, 4)"),
        (store("%1"), "8, 4, 1", "8, 2, 1"),
        (store("%1"), "max_subgroup", "float_controls_execution_mode: 0x00000010\nmax_subgroup"),
        (store("%1"), "max_subgroup", "early_fragment_tests: true\nmax_subgroup"),
        (store("%1"), "@store_ssbo", "warning: @store_ssbo"),
        (
            "32 %5 = @decl_reg (bit_size=32); 32 %6 = @decl_reg (bit_size=32); @store_reg (%1, %5);"
            + loaded("@load_reg (%5) (base=0)"),
            "load_reg (%5)",
            "load_reg (%6)",
        ),
    ],
)
def test_a_change_outside_the_arithmetic_is_not_proved(body, old, new):
    before = shader(body)
    assert old.encode() in before
    assert verdict(before, before + b"\n// the end") == "proved"
    assert verdict(before, before.replace(old.encode(), new.encode())) != "proved"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            store("%1") + ";" + loaded("@load_ssbo (%4, %2)"),
            f"32 %9 = @load_ssbo (%4, %2); {store('%1')}; {store('%9')}",
        ),
        (
            IN_A_LOOP.replace("INSIDE", SUM).replace("OUTSIDE", ""),
            IN_A_LOOP.replace("INSIDE", "").replace("OUTSIDE", SUM),
        ),
        (store("%1"), f"1 %5 = ieq %1, %2; if %5 {{; {store('%1')}; }} else {{; }}"),
    ],
    ids=["a load passes a store", "a reduction leaves its loop", "an if without blocks"],
)
def test_a_move_that_matters_is_not_proved(before, after):
    assert verdict(shader(before), shader(after)) != "proved"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            loaded("@load_ubo (%0, %1) (align_mul=4, range=8)"),
            loaded("@load_ubo (%0, %1) (align_mul=16, range=4)"),
        ),
        (loaded("@load_push_constant (%4) (base=0)"), store("%2")),
        (
            "32x2 %5 = @load_ubo (%0, %1) (access=none); @store_ssbo (%5, %0, %0) (wrmask=xy, access=none)",
            "32 %5 = @load_ubo (%0, %1) (access=none); 32 %6 = iadd %1, %4; 32 %7 = @load_ubo (%0, %6)"
            f" (access=none); {store('%5')}; {store('%7', '%4')}",
        ),
        ("32x2 %5 = vec2 %1, %2; @store_ssbo (%5, %0, %0) (wrmask=y, access=none)", store("%2", "%4")),
        (MEMBER, "32 %3 = load_const (0x00000003);" + MEMBER.replace("(*%6)[3]", "(*%6)[%3]")),
        (
            "32x3 %5 = @load_local_invocation_id; " + loaded("umin %5.y, %4"),
            "32x3 %5 = @load_local_invocation_id; " + loaded("mov %5.y"),
        ),
        (
            """32 %5 = deref_var &a (function_temp uint[2])
            32 %6 = deref_array &(*%5)[1] (function_temp uint)
            @store_deref (%6, %1) (wrmask=x, access=none); 1 %7 = ult %1, %2
            if %7 {; block b1:; @store_deref (%6, %2) (wrmask=x, access=none)
            } else {; block b2:; }; block b3:;"""
            + loaded("@load_deref (%6) (access=none)"),
            loaded("umax %1, %2"),
        ),
    ],
    ids=["hints", "base", "scalarized", "write mask", "constant index", "workgroup size", "local variable"],
)
def test_the_same_behaviour_in_another_form_is_proved(before, after):
    assert verdict(shader(before), shader(after)) == "proved"


def test_a_cast_to_the_type_that_a_pointer_has_changes_nothing():
    def through(kind):
        cast = f"32 %8 = deref_cast ({kind} *)%7 (ssbo {kind})  (ptr_stride=0, align_mul=4, align_offset=0)"
        return shader(MEMBER.replace("@store_deref (%7", f"{cast}; @store_deref (%8"))

    assert verdict(through("uint"), shader(MEMBER)) == "proved"
    assert verdict(through("float"), shader(MEMBER)) != "proved"


def test_a_local_that_is_passed_to_a_call_stays_in_memory():
    opening = "32 %5 = deref_var &b (function_temp uint); @store_deref (%5, %1) (wrmask=x); call helper %5;"
    assert verdict(shader(opening + loaded("@load_deref (%5)")), shader(opening + store("%1"))) != "proved"


def test_a_function_that_is_not_an_entry_point_may_rely_on_its_callers():
    def with_helper(value):
        helper = (
            "impl helper {\nblock b0:\n32 %0 = load_const (0x00000000)\n32 %1 = @load_param (param_idx=0)\n"
        )
        return shader("call helper %0") + f"{helper}{store(value)}\n}}\n".encode()

    assert verdict(with_helper("%1"), with_helper("%0")) == "unknown"
    assert verdict(with_helper("%1"), shader("call helper %0")) == "unknown"


def test_float_controls_of_an_unclear_release_are_read_both_ways():
    """0x10 flushes 32-bit denormals in Mesa 26, and keeps infinities before."""
    header = f"{HEADER}\nfloat_controls_execution_mode: 0x00000010"
    assert verdict(shader(loaded("fadd %1, %2"), header), shader(loaded("fadd %2, %1"), header)) == "proved"
    assert verdict(shader(loaded("fadd %1, %2"), header), shader(loaded("fmul %2, %1"), header)) == "refuted"
    one = "32 %5 = load_const (0x3f800000);"
    assert verdict(shader(one + loaded("fmul %1, %5"), header), shader(store("%1"), header)) != "proved"


@pytest.mark.parametrize(
    ("after", "message"),
    [
        (shader("", stage="FRAGMENT"), "not the shader of <before>:1: stage 'MESA_SHADER_FRAGMENT' here"),
        (shader("") * 2, "hold 1 and 2 dumps"),
        (shader("")[:-3], "is cut short"),
        (shader("}; " + store("%1")), "<after>:15: this instruction is outside any impl"),
        (b"32 %2 = iadd %0, %1", "needs whole functions"),
        (b"OpMemoryModel Logical GLSL450\n%1 = OpTypeInt 32\n%2 = OpTypeVoid", "this is SPIR-V assembly"),
        (b"", "<after>: the file is empty"),
    ],
)
def test_bad_input_is_named(after, message):
    with pytest.raises(InputError, match=message):
        verirules.compare(shader(""), after)


def with_function(name, value, call):
    """A shader whose first function stores %0 or %1."""
    opening = "block b0:\n32 %0 = load_const (0x00000000)\n32 %1 = @load_param (param_idx=0)"
    first = f"impl {name} {{\n{opening}\n{store(value)}\n}}\ndecl_function main () (entrypoint)\n"
    return shader(call).replace(b"impl main", f"{first}impl main".encode())


def test_no_function_that_may_run_is_passed_over():
    indirect = "call other (indirect %1) %0"
    assert verdict(with_function("f", "%1", indirect), with_function("f", "%0", indirect)) == "unknown"
    with pytest.raises(InputError, match="<before>:8: this instruction is outside any impl"):
        verdict(*(with_function("a name", value, "call a name %0") for value in ("%1", "%0")))
    whole = with_function("f", "%1", store("%1"))
    with pytest.raises(InputError, match="the entry point main has no impl"):
        verdict(whole, whole.replace(b"impl main", b"impl other"))


def test_the_workgroup_size_of_a_kernel_is_a_setting():
    kernel = with_function("f", "%1", store("%1")).replace(b"(entrypoint)", b"(entrypoint) (8x1x1)")
    assert verdict(kernel, kernel.replace(b"8x1x1", b"4x1x1")) == "unknown"


@pytest.mark.parametrize(
    ("stage", "body", "expected"),
    [
        ("FRAGMENT", "@store_output (%1, %0) (base=0, wrmask=x, component=0, src_type=float32)", "unknown"),
        ("VERTEX", "@store_output (%1, %0) (base=0, wrmask=x, component=0, src_type=float32)", "proved"),
        ("VERTEX", loaded("@load_input (%0) (base=0, component=0, dest_type=float32)"), "unknown"),
        ("FRAGMENT", loaded("@load_input (%0) (base=0, component=0, dest_type=float32)"), "proved"),
    ],
)
def test_the_type_of_an_attribute_or_a_colour_counts(stage, body, expected):
    before = shader(body, stage=stage)
    assert verdict(before, before.replace(b"float32", b"uint32")) == expected


@pytest.mark.parametrize(
    ("source", "needless", "expected"),
    [
        ("(float32)tex %1 (coord), %2 (comparator), 0 (texture), 2D", "fsat", "proved"),
        ("(float32)tex %1 (coord), %2 (comparator), 0 (texture), 2D", "ffloor", "refuted"),
        ("(float32)tg4 %1 (coord), %2 (comparator), 0 (texture), 2D", "ffloor", "proved"),
        ("(float32)tg4 %1 (coord), %2 (comparator), 0 (texture), Cube", "ffloor", "refuted"),
        ("(float32)tex %1 (coord), 0 (texture), 2D", "fsat", "refuted"),
        ("@load_front_face_fsign", "fsign", "proved"),
        ("@load_front_face_fsign", "fabs", "refuted"),
    ],
)
def test_what_range_analysis_knows_of_a_float(source, needless, expected):
    before, after = (shader(f"32 %5 = {source};" + loaded(f"{op} %5")) for op in (needless, "mov"))
    assert verdict(before, after) == expected


def test_values_may_be_named_as_for_a_debugger_on_one_side():
    before = shader(loaded("iadd %1, %2"))
    assert verdict(before, before.replace(b"%", b"ssa_")) == "proved"


@pytest.mark.parametrize("explains", [True, False])
def test_indices_that_are_printed_as_numbers_keep_their_places(explains):
    def old(base, component, mask):
        text = f"""shader: MESA_SHADER_VERTEX
        impl main {{
        decl_var  INTERP_MODE_NONE vec2 v
        block block_0:
        vec1 32 ssa_0 = load_const (0x00000000 /* 0.000000 */)
        vec2 32 ssa_1 = intrinsic load_input (ssa_0) ({base}, {component}) /* base={base} */ \
/* component={component} */
        vec1 32 ssa_2 = deref_var &v (function_temp vec2)
        intrinsic store_deref (ssa_2, ssa_1) ({2 * len(mask) - 1}, 0) /* wrmask={mask} */ /* access=0 */
        vec2 32 ssa_3 = intrinsic load_deref (ssa_2) (0) /* access=0 */
        intrinsic store_ssbo (ssa_3, ssa_0, ssa_0) (3, 0) /* wrmask=xy */ /* access=0 */
        }}"""
        return (text if explains else re.sub(r" /\* \w+=\w+ \*/", "", text)).encode()

    assert verdict(old(1, 0, "xy"), old(1, 0, "xy").replace(b"ssa_3", b"ssa_7")) == "proved"
    assert verdict(old(1, 0, "xy"), old(0, 1, "xy")) != "proved"
    assert verdict(old(1, 0, "xy"), old(1, 0, "x")) != "proved"


@pytest.mark.parametrize(
    "body",
    [
        MEMBER.replace("[3]", f"[{'9' * 5000}]"),
        MEMBER.replace("->data", "->"),
        loaded(f"@load_push_constant (%1) (base={'9' * 5000})"),
        "32 %5 = deref_var &b (function_temp uint); @store_deref (%5) (wrmask=x)",
    ],
    ids=["index", "member without a name", "base", "operand"],
)
def test_a_line_that_makes_no_sense_gives_a_verdict_and_no_proof(body):
    assert verdict(shader(store("%1")), shader(body)) != "proved"


@pytest.mark.parametrize(("value", "most"), [("invocation", 63), ("size", 64)])
def test_a_subgroup_is_no_larger_than_the_header_says(value, most):
    def limited(bound):
        opening = f"32 %5 = @load_subgroup_{value}; 32 %6 = load_const ({bound:#010x});"
        return shader(opening + loaded("umin %5, %6"))

    assert verdict(limited(most), limited(1000)) == "proved"
    assert verdict(limited(most - 1), limited(1000)) != "proved"


def test_an_index_that_the_optimizer_folds_reads_back():
    before = shader("32 %3 = iadd %4, %4;" + MEMBER.replace("(*%6)[3]", "(*%6)[%3]"))
    result = verirules.optimize(before, check=True)
    assert b"iadd" not in result.data
    assert result.checked == "proved"


def test_a_type_counts_where_a_colour_is_fetched_or_the_stage_is_not_printed():
    fetch = loaded("@load_output (%0) (base=0, component=0, dest_type=float32)")
    write = shader("@store_output (%1, %0) (base=0, wrmask=x, component=0, src_type=float32)")
    for before in (shader(fetch, stage="FRAGMENT"), write[write.index(b"impl") :]):
        assert verdict(before, before.replace(b"float32", b"uint32")) != "proved"


@pytest.mark.parametrize("op", ["tex", "gradient_pan", "sparse_residency_intel", "txl"])
def test_only_a_texture_operation_without_derivatives_may_sink_into_a_branch(op):
    sample = f"32 %9 = (float32){op} %1 (coord), 0 (texture), 0 (sampler), 2D"
    branch, rest = (
        "1 %8 = ult %1, %2; if %8 {; block b1:",
        store("%9") + "; } else {; block b2:; }; block b3:",
    )
    found = verdict(shader(f"{sample}; {branch}; {rest}"), shader(f"{branch}; {sample}; {rest}"))
    assert (found == "proved") == (op == "txl")


def test_the_number_after_a_type_counts_only_in_a_cast():
    before = shader(MEMBER).replace(b"Block", b"Block#1").replace(b"uint[]", b"uint[]#2")
    assert verdict(before, shader(MEMBER)) == "proved"
    cast = shader(MEMBER.replace("deref_var &#0", "deref_cast (Block *)%2"))
    assert verdict(cast, cast.replace(b"Block", b"Block#1")) != "proved"


def test_a_log_message_is_no_setting():
    before = shader(store("%1"))
    assert verdict(before, before.replace(b"max_sub", b"warning: slow path\nmax_sub")) == "proved"
