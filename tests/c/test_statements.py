"""Running C. Expected values are those of a C compiler where there is one, and of Python's arithmetic."""

import random
import shutil
import subprocess

import pytest

from verirules.c.definitions import scan
from verirules.c.library import FUNCTIONS
from verirules.c.program import Program
from verirules.c.statements import Interpreter
from verirules.c.values import CValue, NoModel
from verirules.terms.evaluate import values_of
from verirules.terms.graph import var

A, B = var("a", 32), var("b", 32)
EDGES = [0, 1, 2, 5, 31, 32, 255, 256, 0x7FFFFFFF, 0x80000000, 0xFFFF0001, 0xFFFFFFFF]
INPUTS = [(a, b) for a in EDGES for b in EDGES]
HELPERS = """
#define TWICE(x) ((x) + (x))
#define NAMED(n) step_##n
#define STEP(n) static unsigned step_##n(unsigned v) { return v + n; }
STEP(3)
#if defined(__cplusplus) || 2 < 1
static unsigned pick(unsigned v) { return 0; }
#elif !defined __cplusplus
static unsigned pick(unsigned v) { return v ^ 9; } // with a /* comment
#else
#error not reached
#endif
#define DOUBLED TWICE
#define MIN2(x, y) 7
#define LEAST MIN2
typedef enum { BELOW = -1, LEVEL } side;
enum wide { TOP = 1u << 31 };
enum __attribute__((packed)) small { ONLY };
enum colour { RED, GREEN = 4, BLUE };
typedef union { float f; uint32_t u; uint16_t low; } bits;
struct pair { uint8_t x, y; };
static const unsigned LIMIT = 100;
static void swap(unsigned *p, unsigned *q) { unsigned t = *p; *p = *q; *q = t; }
static int first_set(unsigned v) { for (int i = 0; i < 32; i++) if (v >> i & 1) return i; return -1; }
static unsigned sum(const unsigned *v, unsigned n) { return n ? 0 : v[0]; }
static unsigned forever(unsigned v) { return v ? forever(v - 1) : 0; }
"""


def function(body, name="f"):
    return f"uint32_t {name}(uint32_t a, uint32_t b) {{ {body} }}"


def read(body):
    """The function's result on two numbers, or None where it is undefined."""
    program = Program(scan(HELPERS + function(body)))
    result = Interpreter(program, {}, FUNCTIONS).enter("f", [CValue(A, "uint"), CValue(B, "uint")])

    def run(a, b):
        undefined, value = values_of([result.undefined, result.term], {A: a, B: b})
        return None if undefined else value

    return run


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "if (a < b) return b - a; else if (a == 5) a++; return a;",
            lambda a, b: b - a if a < b else a + (a == 5),
        ),
        ("unsigned n = 0; while (a) { n += a & 1; a >>= 1; } return n;", lambda a, b: a.bit_count()),
        (
            "unsigned n = 0; do n++; while (a >>= 8); return n;",
            lambda a, b: max((a.bit_length() + 7) // 8, 1),
        ),
        (
            "unsigned n = 0; for (int i = 0; i < 8; i++) { if (a >> i & 1) continue; "
            "if (i == b) break; n++; } return n;",
            lambda a, b: sum(not a >> i & 1 for i in range(b if b < 8 and not a >> b & 1 else 8)),
        ),
        (
            "switch (a) { case 1: b++; case 2: b *= 2; break; default: b = 7; "
            "case 5: return b + 1; } return b;",
            lambda a, b: {1: 2 * (b + 1), 2: 2 * b, 5: b + 1}.get(a, 8),
        ),
        ("switch (a) { case 0: return 9; } return b;", lambda a, b: b if a else 9),
        ("unsigned x = 1; { unsigned x = 2; a += x; } return a + x;", lambda a, b: a + 3),
        (
            "unsigned n = 0; if (a && n++ == 0) n += 10; return b ? n++ : n + 100;",
            lambda a, b: 11 * bool(a) + 100 * (not b),
        ),
        ("if (a > b) swap(&a, &b); return a;", min),
        ("return first_set(a) + 1;", lambda a, b: (a & -a).bit_length()),
        ("return TWICE(NAMED(3)(a)) + pick(b) + BLUE + LIMIT;", lambda a, b: 2 * (a + 3) + (b ^ 9) + 105),
        (
            "struct pair p = {a}, q; q = p; q.y += b; return q.x << 8 | q.y | p.y;",
            lambda a, b: (a & 255) << 8 | b & 255,
        ),
        ("bits v; v.f = 1.0f; v.low = a; return v.u;", lambda a, b: 0x3F800000 | a & 0xFFFF),
        (
            "unsigned v[3] = {a, b}; v[2] += sizeof v / sizeof(v[0]); return sum(v, 0) + v[2];",
            lambda a, b: a + 3,
        ),
        (
            "uint8_t x = a; x <<= 1; bool y = b; return x + y + sizeof(a < b);",
            lambda a, b: (a << 1 & 255) + bool(b) + 4,
        ),
        ("return DOUBLED(a) + LEAST(a, b);", lambda a, b: 2 * a + 7),
        (
            "enum colour c = a; side s = b; return (c < 3) + 2 * (s < LEVEL);",
            lambda a, b: (a < 3) + 2 * (b >> 31),
        ),
        (
            "long unsigned int x = a; signed short int y = b; return (x << 32 >> 32) + (y < 0);",
            lambda a, b: a + (b >> 15 & 1),
        ),
        ("switch ((int)a) { case 0xffffffffll: return 1; } return 0;", lambda a, b: a == 0xFFFFFFFF),
        # Undefined behaviour counts where it is reached, even if the value is dropped.
        ("return a << b;", lambda a, b: a << b if b < 32 else None),
        ("if (a) (void)(1 / b); return 1;", lambda a, b: None if a and not b else 1),
        ("return b && a / b;", lambda a, b: int(b and a // b > 0)),
        ("unsigned x; if (a) x = 1; return b ? x : 2;", lambda a, b: 2 if not b else 1 if a else None),
        ("int x = a; x++; return 0;", lambda a, b: None if a == 0x7FFFFFFF else 0),
        ("if (a) return 1;", lambda a, b: 1 if a else None),
        ("bits v; v.low = 1; return a ? v.u : v.low;", lambda a, b: None if a else 1),
        ('if (a == 2) UNREACHABLE("no"); assert(a != 1); return a;', lambda a, b: None if a == 2 else a),
        ("return (uint8_t)(float)a;", lambda a, b: a if a < 256 else None),
    ],
)
def test_statements(body, expected):
    run = read(body)
    wanted = [expected(a, b) for a, b in INPUTS]
    assert [run(a, b) for a, b in INPUTS] == [None if x is None else x % 2**32 for x in wanted]


@pytest.mark.parametrize(
    ("body", "construct"),
    [
        ("goto out; out: return a;", "goto out"),
        ("while (a) a--; return a;", "a loop that may run more than"),
        ("for (;;) a++;", "a loop that may run more than"),
        ("return forever(a);", "recursion in forever"),
        ("return lookup(a);", "the function lookup"),
        ("return missing;", "the name missing"),
        ("static unsigned n; return n++;", "the static variable n"),
        ("unsigned v[2] = {1, 2}; return v[a & 1];", "an array index that is not a constant"),
        ("unsigned v[2] = {1, 2}; return v[2];", "an index outside its array"),
        ("float x = a; return *(uint32_t *)&x;", "a cast of a pointer"),
        ("long double x = a; return x;", "a type that is not known"),
        ("return (uint64_t)TOP >> 32;", "too large for an int"),
        ("enum small x = a; return x;", "enum small"),
        ("switch (a) { case 1: return 3; { case 2: return 4; } } return 0;", "a case inside another"),
        ("int *p = &a; return *p < 0;", "a pointer to another type"),
        ("return a +;", "the syntax of f"),
        ("for (int i = 0; i < 200; i++) for (int j = 0; j < 200; j++) b = 0; return b;", "more than 20,000"),
    ],
)
def test_what_is_not_read_is_named(body, construct):
    with pytest.raises(NoModel, match=construct):
        read(body)


TYPES = ["uint8_t", "int8_t", "uint16_t", "int16_t", "uint32_t", "int32_t", "uint64_t", "int64_t", "bool"]
OPERATORS = "+ - * / % & | ^ << >> < <= == != && ||".split()  # noqa: SIM905


def random_expression(dice, depth):
    if not depth:
        return dice.choice([*"abxyabxy", "1", "3u", "7", "0x80", "-2", "31", "1ull", "0xffffffff"])
    x, y, z = (random_expression(dice, dice.randrange(depth)) for _ in range(3))
    return dice.choice(
        [f"({x} {dice.choice(OPERATORS)} {y})"] * 4
        + [f"({x} ? {y} : {z})", f"(({dice.choice(TYPES)}){x})", f"({dice.choice('-~!')} {x})"]
        + [f"(int)(({dice.choice(['float', 'double'])}){x} {dice.choice('+*/<')} {y})"]
    )


def random_statement(dice, depth, in_loop=False):
    value = random_expression(dice, 2)
    plain = [f"{dice.choice('abxy')} {dice.choice(['', '+', '^', '>>', '*'])}= {value};"] * 4
    jumps = [f"if ({value}) {jump};" for jump in ("return x", *(("break", "continue") if in_loop else ()))]
    if not depth:
        return dice.choice(plain + jumps)
    one, other = (random_statement(dice, depth - 1, in_loop) for _ in range(2))
    looped = " ".join(random_statement(dice, depth - 1, True) for _ in range(2))
    return dice.choice(
        [
            f"if ({value}) {{ {one} }} else {{ {other} }}",
            f"for (int i = 0; i < 3; i++) {{ y += i; {looped} }}",
            f"switch (a & 3) {{ case 1: {one} default: {other} break; case 2: x++; }}",
            f"{one} {other}",
        ]
    )


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_random_functions_against_a_compiler(tmp_path):
    dice, calls, expected, source = random.Random(12), [], [], []
    for index in range(150):
        locals_ = f"{dice.choice(TYPES)} x = a; {dice.choice(TYPES)} y = b;"
        body = f"{locals_} {random_statement(dice, 2)} return a ^ b ^ x ^ y;"
        source.append(function(body, f"f{index}"))
        run = read(body)
        for a, b in dice.sample(INPUTS, 12):
            if (value := run(a, b)) is not None:
                calls.append(f'printf("%u\\n", f{index}({a}u, {b}u));')
                expected.append((body, a, b, value))
    includes = [f"#include <{name}.h>" for name in ("stdbool", "stdint", "stdio")]
    (tmp_path / "f.c").write_text("\n".join([*includes, *source, "int main(void) {", *calls, "}"]))
    subprocess.run(["cc", "-w", "-ffp-contract=off", "f.c", "-o", "f"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "f"], text=True).split()
    assert len(expected) > 1000
    assert [(*case[:3], int(x)) for case, x in zip(expected, printed, strict=True)] == expected
