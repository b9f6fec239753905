"""What the engine proves, refutes and leaves open, each on the smallest pair that shows it."""

import pytest
from support.short_nir import nir

import verirules


def finding(before, after):
    [step] = verirules.compare(nir(before), nir(after), cache=False, timeout=2).steps
    return step.finding


def counting(limit, body, start="0", after="store s"):
    """A loop with the counter `i`, whose `body` computes `t` as the next value of `s`."""
    head = f"loop; i = phi 0, j; s = phi {start}, t; c = 1 uge i, {limit}; if c; break; end"
    return f"{head}; {body}; j = iadd i, 1; end; {after}"


def leaving(last, limit):
    """A loop that does `last` just before its `break`."""
    return f"loop; i = phi 0, j; c = 1 uge i, {limit}; if c; {last}; break; end; j = iadd i, 1; end;"


BALLOT = "y = @ballot (d) ()"
SECOND_LOOP = "loop; k = phi 0, l; {}; e = 1 uge k, b; if e; break; end; l = iadd k, 1; end; store y"
LOAD = "@load_ssbo (0, {}) (access=none)"
INPUT = "@load_push_constant ({}) (base=0)"
BARRIER = "@barrier () (execution_scope=WORKGROUP, memory_scope=WORKGROUP)"
KEPT, NSZ = " // preserve:sz,inf,nan", " // exact, preserve:inf,nan"


def one_of(loose, strict):
    """A value that is the loose one on some inputs only is replaced by the loose one."""
    return f"x = {loose}; y = {strict}; c = 1 flt! a, d; z = bcsel c, x, y; store z", f"x = {loose}; store x"


FUSED = "m = fmul a, b; x = fadd m, d; ", "x = ffma a, b, d; "

PROVED = {
    "a flattened branch": (
        "c = 1 ult a, b; if c; x = iadd a, 1; else; y = isub b, 1; end; p = phi x, y; store p",
        "c = 1 uge a, b; x = iadd a, 1; y = iadd b, -1; p = bcsel c, y, x; store p",
    ),
    "stores of both arms become one": (
        "c = 1 ult a, b; if c; store a; else; store b; end",
        "x = umin a, b; store x",
    ),
    "swapped arms": (
        "c = 1 ult a, b; if c; store a; else; store b, 4; end",
        "c = 1 uge a, b; if c; store b, 4; else; store a; end",
    ),
    "a fact that holds only in the branch": (
        f"c = 1 ieq a, 8; if c; x = {LOAD.format('a')}; store x, a; end",
        f"c = 1 ieq a, 8; if c; x = {LOAD.format(8)}; store x, 8; end",
    ),
    "a range from far above": (
        "x = iand a, 255; y = iadd x, 1; z = ushr y, 1; store z, 4; w = umin z, 128; store w",
        "x = iand a, 255; y = iadd x, 1; z = ushr y, 1; store z, 4; store z",
    ),
    "a bound that the workgroup gives": (
        "i = @load_local_invocation_index () (); x = iand i, 7; store x",
        "i = @load_local_invocation_index () (); store i",
    ),
    "a branch that is always taken": (
        "c = 1 feq a, a; if c; store b; else; store d, 4; end",
        "store b",
    ),
    "a loop in a branch that is never taken": (
        "e = 1 ult a, 0; if e;" + counting("a", "t = iadd s, b") + "; end; store b",
        "store b",
    ),
    "an undefined arm": ("u = undefined; c = 1 ult a, b; x = bcsel c, u, d; store x", "store d"),
    "a promise that is true": (
        "x = iand a, 255; y = iadd x, 1; store y",
        "x = iand a, 255; y = iadd.nuw x, 1; store y",
    ),
    "fusion": (FUSED[0] + "store x", FUSED[1] + "store x"),
    "fusion beneath an exact operation": (
        FUSED[0] + "y = fadd! x, a; store y",
        FUSED[1] + "y = fadd! x, a; store y",
    ),
    "regrouping": ("x = fmul a, 3.0; y = fmul x, 0.1; store y", "y = fmul a, 0.3; store y"),
    "a zero's sign under nsz": ("x = fadd a, 0.0; store x", "store a"),
    "a change in a loop of any count": (
        counting("a", "t = imul s, 4", "b"),
        counting("a", "t = ishl s, 2", "b"),
    ),
    "fusion in a loop": (
        counting("a", "m = fmul s, b; t = fadd m, d", "b"),
        counting("a", "t = ffma s, b, d", "b"),
    ),
    "a load leaves a loop that does not write": (
        counting("a", f"x = {LOAD.format(8)}; t = iadd s, x"),
        f"x = {LOAD.format(8)};" + counting("a", "t = iadd s, x"),
    ),
    "unrolling": (counting(3, "t = iadd s, b"), "x = imul b, 3; store x"),
    "unrolling by a bound": (
        "n = iand a, 3;" + counting("n", "t = iadd s, b"),
        "n = iand a, 3; x = imul n, b; store x",
    ),
    "one loop is unrolled inside another": (
        counting(
            "a",
            "loop; k = phi 0, l; t = phi s, v; e = 1 uge k, 2; if e; break; end;"
            "v = iadd t, i; l = iadd k, 1; end",
        ),
        counting("a", "v = iadd s, i; t = iadd v, i"),
    ),
    "a loop that does nothing": (counting("a", "t = iadd s, b", after="store b"), "store b"),
    "a discard takes in its branch": (
        "c = 1 ult a, b; if c; @terminate () (); end; store d",
        "c = 1 ult a, b; @terminate_if (c) (); store d",
    ),
    "a discard joins its conditions": (
        "c = 1 ult a, b; if c; e = 1 ult a, d; @demote_if (e) (); end; store d",
        "c = 1 ult a, b; e = 1 ult a, d; g = 1 iand c, e; @demote_if (g) (); store d",
    ),
    "a conversion that is not exact, and never rounds": (
        f"h = 16 u2u16 a; k = 16 u2u16 b; x = 16 fmin h, k{KEPT}; store x",
        f"h = 16 u2u16 a; k = 16 u2u16 b; v = f2f32 h{KEPT}; w = f2f32 k{KEPT}; m = fmin v, w{KEPT};"
        f"x = 16 f2f16 m{KEPT}; store x",
    ),
    "a derivative of an equal value": (
        "x = imul a, 2; y = @ddx (x) (); store y",
        "x = ishl a, 1; y = @ddx (x) (); store y",
    ),
}

REFUTED = {
    "one input in four billion": (
        "c = 1 ieq a, b; x = imul a, 7919; e = 1 ieq x, 0x12345677; y = bcsel e, 1, b; store y",
        "store b",
    ),
    "a store is lost": ("store a; store b, 4", "store b, 4"),
    "a store leaves its branch": ("c = 1 ult a, b; if c; store a; end", "store a"),
    "a store goes elsewhere": ("store a, b", "store a, d"),
    "another input is read": ("x = iadd a, b; store x", "x = iadd a, d; store x"),
    "an input of another size is read": (f"h = 16 {INPUT.format(32)}; w = u2u32 h; store w", "store a"),
    "a discard has another condition": (
        "c = 1 ult a, b; if c; @terminate () (); end; store d",
        "c = 1 ilt a, b; @terminate_if (c) (); store d",
    ),
    "a promise that is false": ("y = iadd a, 1; store y", "y = iadd.nuw a, 1; store y"),
    "exact code is fused": ("m = fmul! a, b; x = fadd! m, d; store x", "x = ffma! a, b, d; store x"),
    "exact code loses its NaN": ("x = fadd! a, b; store x", "x = fadd a, b // exact; store x"),
    "a zero's sign": ("x = fadd! a, 0.0; store x", "store a"),
    "fast math is not any math": (FUSED[0] + "store x", "x = ffma a, d, b; store x"),
    "one iteration too few": (counting(4, "t = iadd s, b"), counting(3, "t = iadd s, b")),
    "a fault in a late iteration": (
        counting("a", "t = iadd s, i"),
        counting("a", "k = iand i, 15; t = iadd s, k"),
    ),
    "a value after the loop": (
        counting("a", "t = iadd s, 2"),
        counting("a", "t = iadd s, 2", after="store i"),
    ),
}

# These are wrong, or may be, but no input can show it.
NOT_PROVED = {
    "a fault beyond any unrolling": (
        counting("a", "t = iadd s, i"),
        counting("a", "k = iand i, 0xffff; t = iadd s, k"),
    ),
    "a loop becomes its first iterations": (
        counting("a", "t = iadd s, 1"),
        "x = umin a, 100; store x",
    ),
    "a loop that may not end is added": (
        "store b",
        counting("a", "t = iadd s, b", after="store b").replace("iadd i, 1", "iadd i, 2"),
    ),
    "a load leaves a loop that writes": (
        counting("a", f"x = {LOAD.format('b')}; t = iadd s, x; store t, d"),
        f"x = {LOAD.format('b')};" + counting("a", "t = iadd s, x; store t, d"),
    ),
    "a load passes a store": (
        f"store a, b; x = {LOAD.format('d')}; store x",
        f"x = {LOAD.format('d')}; store a, b; store x",
    ),
    "exactness is lost": ("x = fadd! a, b; store x", "x = fadd a, b // preserve:sz,inf,nan; store x"),
    "a conversion that rounds is no longer exact": (
        "x = 16 f2f16! a; store x",
        f"x = 16 f2f16 a{KEPT}; store x",
    ),
    "a demotion ends the invocation": (
        "c = 1 ult a, b; @demote_if (c) ()",
        "c = 1 ult a, b; @terminate_if (c) ()",
    ),
    "a zero's sign is given up": (
        "x = fmul! a, b; store x",
        "x = fmul a, b // exact, preserve:inf,nan; store x",
    ),
    "an undefined value is brought in": ("store 0", "u = undefined; x = ixor u, u; store x"),
    "an undefined value is more than its mask allows": ("u = undefined; x = iand u, 1; store x", "store 2"),
    "a derivative enters a branch": (
        "y = @ddx (a) (); c = 1 ult a, b; if c; store y; end",
        "c = 1 ult a, b; if c; y = @ddx (a) (); store y; end",
    ),
    "a derivative's operand is equal only where it is used": (
        "y = @ddx (a) (); c = 1 ieq a, b; if c; store y; end",
        "y = @ddx (b) (); c = 1 ieq a, b; if c; store y; end",
    ),
    "the barriers of both arms become one": (
        f"c = 1 ult a, b; if c; {BARRIER}; else; {BARRIER}; end",
        BARRIER,
    ),
    "a ballot passes the end of some invocations": (
        "c = 1 ult a, b; if c; @terminate () (); end; y = @ballot (d) (); if c; else; store y; end",
        "c = 1 ult a, b; y = @ballot (d) (); if c; @terminate () (); end; if c; else; store y; end",
    ),
    "those that leave a loop in different iterations vote together": (
        "n = iand b, 3; loop; i = phi 0, j; c = 1 uge i, n; if c; y = @ballot (d) (); break; end;"
        "j = iadd i, 1; end; store y",
        "loop; y = @ballot (d) (); break; end; store y",
    ),
    "a ballot moves from a break into a loop of one trip": (
        leaving(BALLOT, "a") + "store y",
        leaving("", "a") + f"loop; {BALLOT}; break; end; store y",
    ),
    "the same, from a loop that can be unrolled": (
        "n = iand b, 3;" + leaving(BALLOT, "n") + "store y",
        "n = iand b, 3;" + leaving("", "n") + f"loop; {BALLOT}; break; end; store y",
    ),
    "a ballot moves from a break into the next loop": (
        leaving(BALLOT, "a") + SECOND_LOOP.format(""),
        leaving("", "a") + SECOND_LOOP.format(BALLOT),
    ),
    "a loop that waits is removed": (
        f"loop; x = {LOAD.format(0)}; c = 1 ieq x, 0; if c; break; end; end; store b, 8",
        "store b, 8",
    ),
    "a product is fused into an exact sum": (
        "m = fmul a, b; x = fadd! m, d; store x",
        "x = ffma! a, b, d; store x",
    ),
    "fast math is done in halves": (
        "x = fmul a, b; store x",
        "h = 16 f2f16 a; k = 16 f2f16 b; y = 16 fmul h, k; x = f2f32 y; store x",
    ),
    "an exact value gives way to an inexact one in a branch": (
        f"x = fadd a, b{KEPT}; y = fadd! a, b; store x; c = 1 ult a, d; if c; store y, 4; end",
        f"x = fadd a, b{KEPT}; store x; c = 1 ult a, d; if c; store x, 4; end",
    ),
    "one arm's exactness is lost": one_of(f"fadd a, b{KEPT}", "fadd! a, b"),
    "one arm's NaN is lost": one_of("fadd a, b // exact", "fadd! a, b"),
    "one arm gains a promise": one_of("iadd.nuw a, b", "iadd a, b"),
    "a licence is taken from dead code": (
        "x = fadd! a, b; m = fmul a, d; c = 1 ult a, 0; r = bcsel c, m, x;"
        "store x; e = 1 ult a, b; if e; store r, 4; end",
        f"x = fadd! a, b; y = fadd a, b{KEPT}; store x; e = 1 ult a, b; if e; store y, 4; end",
    ),
    "an inexact value is taken for its exact copy": (
        f"m = fmul a, b{KEPT}; x = fadd m, d{KEPT}; store x; e = 1 ult a, b; if e; store 0, 4; end",
        f"m = fmul a, b{KEPT}; x = fadd m, d{KEPT}; store x; n = fmul! a, b; y = fadd! n, d;"
        "c = 1 flt! x, y; z = b2i32 c; e = 1 ult a, b; if e; store z, 4; end",
    ),
    "a value with another pick is taken for the one that it replaced": (
        f"p = fadd a, 0.0{NSZ}; t = ixor p, 1; store p; store t, 4; store 1, 8",
        f"p = fadd a, 0.0{NSZ}; q = fmul! a, 1.0; t = ixor q, 1; store p; store t, 4;"
        "z = ixor t, p; store z, 8",
    ),
    "a widened phi has upper bits where the narrow one is undefined": (
        "f = 16 u2u16 b;"
        + counting("a", "t = 16 iadd.nuw s, f", "f", "w = u2u32 s; store w; store 0, 4").replace(
            "s = phi", "s = 16 phi"
        ),
        "f = iand b, 0xffff;"
        + counting(
            "a",
            "u = iadd s, f; v = iand u, 0xffff; k = 1 ieq u, 0x1fedc; t = bcsel k, u, v",
            "f",
            "w = iand s, 0xffff; store w; h = ushr s, 16; store h, 4",
        ),
    ),
    "a fused value is taken for the one that it replaced": (
        FUSED[0] + "store x; store 0, 4",
        FUSED[1] + "store x; m = fmul! a, b; y = fadd! m, d; c = 1 flt x, y // preserve:inf,nan;"
        "e = 1 fisfinite! y; g = 1 iand c, e; z = b2i32 g; store z, 4",
    ),
}

# These are right, or may be, by a fact that the model lacks.
NOT_REFUTED = {
    "a comparison after regrouping": (
        "x = fadd a, b; y = fadd x, d; z = ffloor y; store z",
        "x = fadd b, d; y = fadd x, a; z = ffloor y; store z",
    ),
    "equal over the real numbers": (
        "x = fadd a, b; y = fsub x, b; c = 1 fneu y, a; z = fmul d, d; w = bcsel c, z, d; store w",
        "store d",
    ),
    "the sign of what cancels": (
        "x = fadd a, b; y = fsub x, b; z = fsub y, a; w = fabs z; v = fsign w; store v",
        "store 0",
    ),
    "equal bits": ("x = fmul a, b; y = fdiv x, b; c = 1 ieq y, a; w = bcsel c, b, d; store w", "store b"),
    "cancellation": ("x = fadd a, 1000000.0; y = fadd x, -1000000.0; store y", "store a"),
    "an approximate division": ("x = fdiv! a, b; store x", "r = frcp! b; x = fmul! a, r; store x"),
    "a store is overwritten": ("store a; store b", "store b"),
    "independent stores change places": ("store a; store b, 4", "store b, 4; store a"),
    "a load sees a store": (
        f"t = {LOAD.format(0)}; u = iadd t, 1; store u; x = {LOAD.format(0)}; store x, 4",
        f"t = {LOAD.format(0)}; u = iadd t, 1; store u; store u, 4",
    ),
    "a load is cut from a wider one": (
        f"h = 16 {INPUT.format(2)}; w = u2u32 h; x = iadd w, a; store x",
        "w = ushr a, 16; x = iadd w, a; store x",
    ),
    "a load is joined from two": (
        f"w = {INPUT.format(2)}; store w",
        "w = ushr a, 16; v = ishl b, 16; x = ior w, v; store x",
    ),
    "an offset moves into the base": (
        f"x = iadd a, 4; y = {INPUT.format('x')}; store y",
        "y = @load_push_constant (a) (base=4); store y",
    ),
    "two stores become a wider one": (
        "h = 16 u2u16 a; k = 16 u2u16 b; store h; store k, 2; store d, 8",
        "h = 16 u2u16 a; k = 16 u2u16 b; p = pack_32_2x16_split h, k; store p; store d, 8",
    ),
    "half of a store is overwritten": (
        "h = 16 u2u16 b; store a; store h, 2",
        "h = 16 u2u16 b; x = iand a, 0xffff; store x; store h, 2",
    ),
    "a store writes back what is there": (f"x = {LOAD.format(0)}; store x; store a, 4", "store a, 4"),
    "a store follows a discard": (
        "c = 1 ult a, b; @terminate_if (c) (); x = bcsel c, a, d; store x",
        "c = 1 ult a, b; @terminate_if (c) (); store d",
    ),
    "the bits of a computed NaN": (
        "x = fneg! a; y = iadd x, 1; store y",
        "x = ixor a, 0x80000000; y = iadd x, 1; store y",
    ),
    "the hardware bounds a system value": (
        "i = @load_subgroup_id () (); x = umin i, 7; store x",
        "i = @load_subgroup_id () (); store i",
    ),
    "a range holds in every invocation": (
        "m = iand a, 255; y = @read_first_invocation (m) (); x = iand y, 255; store x",
        "m = iand a, 255; y = @read_first_invocation (m) (); store y",
    ),
    "a system value is known": ("x = @load_subgroup_size () (); store x", "store 64"),
}


@pytest.mark.parametrize("name", PROVED)
def test_proved(name):
    assert finding(*PROVED[name]).verdict == "proved"


@pytest.mark.parametrize("name", REFUTED)
def test_refuted(name):
    assert finding(*REFUTED[name]).verdict == "refuted"


@pytest.mark.parametrize("name", NOT_PROVED)
def test_not_proved(name):
    found = finding(*NOT_PROVED[name])
    assert found.verdict != "proved"
    assert found.reason


@pytest.mark.parametrize("name", NOT_REFUTED)
def test_not_refuted(name):
    assert finding(*NOT_REFUTED[name]).verdict != "refuted"


def test_a_refutation_shows_where_the_difference_starts():
    rest = "z = imul y, b; w = iadd z, d; store w"
    found = finding(f"x = iand a, 255; y = imax x, 256; {rest}", f"y = iand a, 255; {rest}")
    before, after = found.first_difference
    assert "imax" in before.text
    assert "iand" in after.text
    assert before.value == "0x00000100"
    assert found.rule == "(('imax', 0x100, 'a@32'), 'a@32')"


def test_a_wrong_change_is_told_from_the_right_ones_that_read_it():
    found = finding(
        "x = udiv a, 4; y = imul x, 2; z = isub y, b; store z",
        "x = ishr a, 2; y = ishl x, 1; n = ineg b; z = iadd y, n; store z",
    )
    assert found.rule == "(('udiv', 'a@32', 4), ('ishr', 'a@32', 2))"


def test_changes_are_found_where_every_sample_has_become_zero():
    def chain(change):
        lines = ["x0 = mov a"]
        for n in range(12):
            masks = [f"m{n}_{k} = iand m{n}_{k - 1}, {'abd'[k % 3]}" for k in range(1, 5)]
            lines += [f"m{n}_0 = imul x{n}, x{n}", *masks, f"x{n + 1} = {change.format(f'm{n}_4')}"]
        return ";".join([*lines, "store x12"])

    assert finding(chain("imul {}, 8"), chain("ishl {}, 3")).verdict == "proved"


def test_an_undefined_operand_names_the_flag():
    found = finding(*REFUTED["a promise that is false"])
    assert found.reason == "store_ssbo gets an undefined value from iadd, which has no_unsigned_wrap"
    assert "0xffffffff" in [shown.value for shown in found.inputs]
    assert found.rule is None
