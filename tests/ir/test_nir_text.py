import re

import pytest
from support.shader_tools import DATA, built_in, nir, optimizer_for, stored

from verirules import InputError
from verirules.ir import formats
from verirules.ir.formats import read_document

DUMPS = sorted((DATA / "nir").glob("*.nir"))
BEFORE_ALGEBRAIC = (DATA / "nir" / "alg.mesa25-anv-before-algebraic.nir").read_bytes()
each_dump = pytest.mark.parametrize("dump", DUMPS, ids=lambda path: path.stem)


@each_dump
def test_a_dump_is_written_as_it_was_read(dump):
    read = read_document(dump.read_bytes(), "dump")
    for function in read.shaders[0].functions:
        function.changed = True
    assert read.write() == dump.read_bytes()


@each_dump
def test_the_blocks_have_the_predecessors_that_mesa_printed(dump):
    printed = re.findall(r"block (\w+):\s*/[/*] preds:([ \w]*)", dump.read_text())
    blocks = {
        block.name: block for block in read_document(dump.read_bytes(), "dump").shaders[0].functions[0].blocks
    }
    assert printed
    for name, sources in printed:
        assert {source.name for source in blocks[name].predecessors if source.name} == set(sources.split())


@each_dump
def test_the_result_reads_back_with_the_size_that_was_reported(dump):
    optimizer = optimizer_for(
        "(('iadd', a, '#b'), ('isub', a, ('ineg', b)))", "(('ult', a, b), ('inot', ('uge', a, b)))"
    )
    result = optimizer.run(dump.read_bytes())
    assert result.fired
    assert optimizer.run(result.data).shaders[0].before == result.shaders[0].after


def test_a_real_dump_is_simplified():
    values = [
        re.sub(r"%\d+|\b[a-e]\b", "x", value)
        for value in written_values(built_in().run(BEFORE_ALGEBRAIC).data)
    ]
    # Such as (a & b) | (a & ~b), a * 8 + b % 16, pow(y, 2.0), and last a precise x * y + 0.0.
    assert values == [
        *("x", "x", "iadd(ishl(x, 0x3), iand(x, 0xf))", "x", "b2i32(uge(x, x))"),
        *("fabs(x)", "fmul(x, x)", "x", "fsat(x)", "fadd(fmul(x, x), 0x0)"),
    ]


def written_values(data):
    return stored(re.sub(rb"@store_deref \((%\d+), (%\d+)", rb"@store (\2, \1", data))


def test_new_lines_are_in_the_dialect_of_the_dump():
    body = "impl main {\n\tblock block_0:\n\tvec2 32 div ssa_0 = intrinsic load_x () ()\n%s\n}\n"
    old = (
        "\tvec1 32 con ssa_1 = load_const (0x40800000 = 4.000000)\n\tvec1 32 div ssa_2 = fdiv! ssa_0.y, ssa_1"
    )
    new = "\tvec1 32 con ssa_1 = load_const (0x3e800000)\n\tvec1 32 div ssa_2 = fmul! ssa_0.y, ssa_1"
    use = "\n\tintrinsic store (ssa_2) ()"
    assert built_in().run((body % (old + use)).encode()).data.decode() == body % (new + use)


def test_ffma_is_fused_only_from_mesa_26():
    body = "32 %6 = ffma %1, %2, %3; @store (%6); 32 %7 = fmul %1, %2; 32 %8 = fadd %7, %4; @store (%8)"
    assert stored(built_in().run(nir(body)).data) == ["ffma(a, b, c)", "ffma(a, b, d)"]
    older = built_in().run(nir(body, header="")).data
    assert stored(older) == ["ffma_weak(a, b, c)", "ffma_weak(a, b, d)"]
    assert older.count(b"= ffma ") == 2


PLUS_ZERO = "32 %6 = load_const (0x00000000); 32 %7 = fadd %1, %6; @store (%7)"


@pytest.mark.parametrize(
    ("header", "result", "notes"),
    [
        ("", "a", 0),
        ("float_controls_execution_mode: 0x00000092", "fadd(a, 0x0)", 0),  # preserve all three at 32 bits
        ("float_controls_execution_mode: 0x00000001", "a", 0),  # only the zeros of halves
        ("float_controls_execution_mode: 0x00002000", "fadd(a, 0x0)", 0),  # flush, but no fcanonicalize
        ("source_sha1: {0}\nfloat_controls_execution_mode: 0x00000001", "fadd(a, 0x0)", 1),
        ("max_subgroup_size: 8\nfloat_controls_execution_mode: 0x00000001", "fadd(a, 0x0)", 1),
    ],
)
def test_float_controls_in_the_header(header, result, notes):
    optimized = built_in().run(nir(PLUS_ZERO, header))
    assert (stored(optimized.data), len(optimized.notes)) == ([result], notes)


def test_a_release_that_hides_its_float_controls_gets_no_licence_from_them():
    old = re.sub(rb"32 %", b"vec1 32 %", nir(PLUS_ZERO, "")).replace(b"%", b"ssa_")
    assert stored(built_in().run(old).data) == ["fadd(a, 0x0)"]
    assert stored(built_in(fast_math=True).run(old).data) == ["a"]


def test_what_has_no_model_is_carried_through():
    kept = ["32 %7 = fancy_op_xyz %1, %2", "32 %8 = fadd.sat -%7, abs(%1)", '@printf (%8) (fmt="%99")']
    body = "\n".join(["32 %6 = iand %1, %1", kept[0].replace("%1", "%6"), *kept[1:]])
    assert built_in().run(nir(body)).data == nir("\n".join(kept))


def test_unstructured_control_flow_is_left_alone():
    data = nir("32 %6 = iand %1, %1; goto b1; block b1:; @store (%6)")
    result = built_in().run(data)
    assert (result.data, len(result.notes)) == (data, 1)


def test_several_shaders_and_log_lines():
    log = b"MESA: info: compiling 100% \xff\n\n"
    one = built_in().run(BEFORE_ALGEBRAIC).data
    result = built_in().run(log + BEFORE_ALGEBRAIC + log + BEFORE_ALGEBRAIC + log, "dump")
    assert result.data == log + one + log + one + log
    assert [shader.name for shader in result.shaders] == ["dump:3", f"dump:{5 + BEFORE_ALGEBRAIC.count(10)}"]


def test_windows_line_ends_a_byte_order_mark_and_blank_lines():
    clean = built_in().run(BEFORE_ALGEBRAIC).data
    assert built_in().run(b"\xef\xbb\xbf" + BEFORE_ALGEBRAIC.replace(b"\n", b"\r\n")).data == clean
    assert built_in().run(BEFORE_ALGEBRAIC.replace(b"\n", b"\n\n")).data.split() == clean.split()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("32 %6 = iadd %1, %9", "x:10: %9 is used but not defined"),
        ("32 %5 = ineg %1", "x:10: %5 is defined twice"),
        ("16 %6 = ineg %1", "x:10: the number or sizes of the operands and result do not fit ineg"),
        ("32 %6 = iadd %1", "x:10: the number or sizes of the operands and result do not fit iadd"),
        ("32 %6 = ineg %1.y", "x:10: an operand of ineg does not have the components that are read"),
        ("24 %6 = ineg %1", "x:10: NIR has no value of 1 x 24 bits"),
        ("8 %6 = load_const (0x100)", "x:10: load_const needs 1 hexadecimal or boolean value(s) of 8 bits"),
        ("break", "x:10: 'break' does not fit the ifs and loops around it"),
        ("block b1:; 32 %6 = phi b7: %1", "x:11: this phi needs one operand for each of b0"),
        ("loop {; block b1:", "x:12: impl main is not closed; the dump is cut short"),
        (
            "if %1 {; block b1:; 32 %6 = ineg %1; } else {; block b2:; @store (%6); }; block b3:",
            "x:15: an operand is not defined on every path to its use",
        ),
    ],
)
def test_bad_text(body, message):
    with pytest.raises(InputError) as caught:
        read_document(nir(body), "x")
    assert str(caught.value) == message


def test_limits(monkeypatch):
    monkeypatch.setattr(formats, "MAX_INSTRUCTIONS", 100)
    with pytest.raises(InputError, match="at most 100 lines"):
        read_document(BEFORE_ALGEBRAIC, "x")
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="at most 1 MiB"):
        read_document(bytes(2 << 20), "x")


def test_deep_nesting_needs_no_recursion():
    depth = 3000
    opening = [f"if %1 {{; block t{n}:" for n in range(depth)]
    closing = [f"}} else {{; block e{n}:; }}; block j{n}:" for n in range(depth)]
    data = nir(";".join([*opening, "32 %6 = ior %2, %2; @store (%6)", *closing]))
    assert stored(built_in(check=False).run(data).data) == ["b"]
