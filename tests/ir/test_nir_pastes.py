"""NIR as people paste it, and as Mesa's debug options print it."""

import re

import pytest
from support.shader_tools import DATA, built_in, nir, stored

from verirules import InputError

DUMP = (DATA / "nir" / "alg.mesa25-anv-before-algebraic.nir").read_text()
LOOPS = (DATA / "nir" / "control_flow.mesa26-lavapipe.nir").read_text()
DIVISION = "32 %6 = load_const (0x00000008); 32 %7 = udiv %1, %6 (0x8); @store (%7)"
FLUSH = "float_controls_execution_mode: 0x00000010"
TIMES_ONE = "32 %6 = load_const (0x3f800000); 32 %7 = fmul %1, %6 (1.000000) // exact; @store (%7)"


def optimized(text, **settings):
    return built_in(check=False, **settings).run(text.encode()).data.decode()


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def excerpt(text, **settings):
    return lines_of(optimized(text.replace("; ", "\n"), **settings))


def busy(dump):
    """The dump with something to rewrite wherever it adds."""
    return re.sub(r"= iadd (%\d+), .*", r"= iand \1, \1", dump)


@pytest.mark.parametrize(
    "margin",
    ["MESA: info: ", "> ", "{n:>4} | ", "01-02 13:05:{n:02}.{n:03}  812 {n:>5} I MESA    : ", "{n}\t"],
)
def test_a_margin_on_every_line_is_kept(margin):
    lines = [margin.format(n=n) + line for n, line in enumerate(DUMP.splitlines())]
    result = optimized("\n".join(lines)).splitlines()
    pattern = re.compile(" *" + re.sub(r"\\{.*?\\}", r" *\\d+", re.escape(margin)))
    assert all(map(pattern.match, result))
    assert [pattern.sub("", line, count=1) for line in result] == optimized(DUMP).splitlines()
    assert result[-2:] == lines[-2:]


def test_float_controls_are_found_behind_a_margin():
    text = "".join(f"MESA: {line}\n" for line in nir(TIMES_ONE, FLUSH).decode().splitlines())
    assert "fcanonicalize %1" in optimized(text)


@pytest.mark.parametrize("dump", [DUMP, busy(LOOPS)], ids=["straight", "loops"])
@pytest.mark.parametrize("name", ["lane", "x", "light.pos[2]", "ssa_7", "two words"])
@pytest.mark.parametrize("prefix", ["%", "ssa_"])
def test_debug_names_change_nothing_else(dump, name, prefix):
    named = re.sub(r"%(\d+)", rf"{prefix}\1.{name}", dump)
    result = optimized(named)
    assert result != named
    bare = re.sub(rf"{prefix}(\d+)(?:\.{re.escape(name)}(?!\w))?", r"%\1", result)
    if name == "x":  # a new value has no name, so its swizzle went too
        assert lines_of(bare.replace(".x", "")) == lines_of(optimized(dump).replace(".x", ""))
    else:
        assert lines_of(bare) == lines_of(optimized(dump))


def test_pass_flags_change_nothing_else():
    dump, flags = busy(LOOPS), " (pass_flags: 0x1f)"
    flagged = re.sub(r"(?m)^.*(?: = |@|break$|continue$).*", rf"\g<0>{flags}", dump)
    result = optimized(flagged)
    assert result.replace(flags, "") == optimized(dump) != dump
    assert all(line.endswith(flags) for line in result.splitlines() if " = phi " in line or "@" in line)


def test_ssa_names_in_the_later_syntax_keep_their_float_controls():
    text = nir(TIMES_ONE, FLUSH).decode()
    assert lines_of(optimized(text.replace("%", "ssa_"))) == lines_of(optimized(text).replace("%", "ssa_"))
    assert "fcanonicalize %1 // exact" in optimized(text)


def test_float_controls_beside_the_old_syntax_leave_floats_alone():
    old = (
        nir(TIMES_ONE.replace(" // exact", ""), FLUSH)
        .decode()
        .replace("32 %", "vec1 32 %")
        .replace("%", "ssa_")
    )
    assert optimized(old) == old


def test_a_variable_called_exact_does_not_make_a_dump_a_later_one():
    # In Mesa 25 this bit flushes single precision, and in Mesa 26 it is not defined.
    body = "32 %6 = load_const (0x00000000); 32 %7 = fadd %1, %6; @store (%7)  // exact"
    assert not built_in().run(nir(body, "float_controls_execution_mode: 0x00002000")).notes


@pytest.mark.parametrize("prefix", ["%", "ssa_"])
def test_a_source_name_is_not_a_value(prefix):
    kept = [
        "decl_var  INTERP_MODE_NONE float ssa_70",
        "// 0x1c0 my%20file.comp:3:4",
        "32 %8 = deref_var &ssa_70 (function_temp ssa_71)",
        "32 %9 = deref_struct &%8->ssa_72 (function_temp float)  // &ssa_70.ssa_72",
        "32 %10 = deref_cast (ssa_71 *)%9 (function_temp ssa_71)",
        "32 %11 = @load_input (%10)  // ssa_73",
        "call ssa_74 (indirect %6) ssa_75 %6",
    ]
    before, after = (
        re.sub(r"%(\d+\b)", rf"{prefix}\1", nir("\n".join(body)).decode())
        for body in (["32 %6 = iand %1, %1", *kept], [line.replace("%6", "%1") for line in kept])
    )
    assert optimized(before) == after


@pytest.mark.parametrize("flags", [" // exact, rtz", " // preserve:sz,denorm", ".sat"])
def test_an_unknown_flag_keeps_its_instruction(flags):
    product = f"fmul{flags} %1, %6" if flags[0] == "." else f"fmul %1, %6{flags}"
    data = nir(f"32 %6 = load_const (0x3f800000); 32 %7 = {product}; @store (%7)")
    assert built_in().run(data).data == data


@pytest.mark.parametrize(
    "stray",
    ["switch %1 {", "[other thread] break", "[other thread] 32 %9 = ineg %1", "block b1: // preds: b9"],
)
def test_a_line_that_may_be_code_leaves_the_shader_alone(stray):
    data = nir(f"{DIVISION}; {stray}")
    result = built_in().run(data, "x")
    assert result.data == data
    assert re.fullmatch(r"x: left as it is: .*line 13 .*", *result.notes)


def test_a_stray_message_is_carried_through():
    result = built_in().run(nir(f"{DIVISION}; radv: cache is 100%9 full")).data
    assert stored(result) == ["ushr(a, 0x3)"] and b"radv: cache is 100%9 full" in result


@pytest.mark.parametrize("path", ["nir/alg_fc.mesa26-lavapipe-after-algebraic.nir", "aco/loop.wave64.aco"])
def test_text_with_nothing_to_rewrite_comes_back_byte_for_byte(path):
    settled = built_in().run((DATA / path).read_bytes()).data
    data = b"\xef\xbb\xbf\xff log\r" + settled.replace(b"\n", b"\r\n", 40).rstrip()
    assert built_in().run(data).data == data


def test_an_excerpt_takes_its_inputs_from_the_opcodes_and_the_inline_constants():
    assert excerpt("32 %9 = udiv %4.y, %5 (0x8); @store (%9, %2)") == [
        "32 %10 = load_const (0x00000003)",
        "32 %11 = ushr %4.y, %10 (0x3)",
        "@store (%11, %2)",
    ]


def test_the_results_of_an_excerpt_keep_their_names():
    assert excerpt("32 %7 = imul %1, %2 (0x4); 32 %8 = inot %3; 32 %9 = inot %8") == [
        "32 %10 = load_const (0x00000002)",
        "32 %7 = ishl %1, %10 (0x2)",
        "32 %9 = mov %3",
    ]


def test_nothing_moves_across_the_control_flow_of_an_excerpt():
    text = "32 %7 = iadd %1, %2; 32 %8 = iand %7, %7; } else {; 32 %9 = iadd %1, %2; }"
    text += "; 32 %10 = phi b1: %8, b2: %9"
    assert excerpt(text) == text.replace("iand %7, %7", "mov %7").split("; ")


def test_an_excerpt_without_its_header_may_flush():
    text = "32 %6 = load_const (0x3f800000); 32 %7 = fmul %1, %6 (1.000000) // exact; @store (%7)"
    assert excerpt(text) == text.split("; ")
    assert excerpt(text, fast_math=True) == ["@store (%1)"]
    assert "fcanonicalize" in excerpt(f"shader: MESA_SHADER_COMPUTE; {FLUSH}; {text}")[2]


def test_an_excerpt_does_not_guess_a_size_or_a_rounded_constant():
    for text in ("1 %7 = ieq %1, %1", "32 %7 = fmul %1, %2 (1.000000)"):
        assert excerpt(text, fast_math=True) == [text]


@pytest.mark.parametrize("dump", sorted((DATA / "nir").glob("*.nir")), ids=lambda path: path.stem)
def test_any_window_of_a_dump_is_read(dump):
    lines = busy(dump.read_text()).partition("impl ")[2].splitlines()[1:]
    for start in range(0, len(lines) - 25, 13):
        text = "\n".join(lines[start : start + 25])
        if re.search(r"(%|ssa_)\d+ = ", text):
            before, after = (
                [set(re.findall(pattern, x)) for pattern in (r"(?:%|ssa_)\d+", r"((?:%|ssa_)\d+) = ")]
                for x in (text, optimized(text))
            )
            assert after[0] - after[1] <= before[0] - before[1]  # no use has lost its definition


def test_two_excerpts_in_one_file_are_refused():
    with pytest.raises(InputError, match="<input>:1: %7 is defined twice"):
        excerpt("32 %7 = inot %1; after:; 32 %7 = ineg %1")


def test_an_excerpt_still_ends_with_its_line_end():
    assert built_in().run(b"32 %2 = iadd %1, %0 (0x0)\n").data.split(b"\n") == [b"32    %2 = mov %1", b""]
