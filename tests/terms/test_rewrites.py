"""Every way through the simplifier is proved, at all widths and for all operands."""

import ast
import sys
from fractions import Fraction
from functools import cache
from pathlib import Path

import pytest
from support.proofs.prover import proof_of
from support.proofs.rewrites import Simplifier, steps
from support.proofs.twin import FLOATS, GRAPH, source_of
from support.vector_exceptions import as_float

from verirules.solve.bits.orders import BY_LEMMAS, BY_ORDER
from verirules.terms import floats, graph
from verirules.terms.formats import FORMATS, REAL
from verirules.terms.integers import OPERATIONS
from verirules.terms.walk import subterms


@cache
def simplifier():
    return Simplifier()


def unproved(simplifier, name):
    for widths, claim in simplifier.steps(name):
        if not simplifier.is_about_floats(name) or name == "_fold":
            readings = [{}]
        else:
            terms = subterms(*claim.premises, claim.conclusion)
            # `order` lets rounded results be any floats, so its rewrites may not look into them.
            unknown = BY_LEMMAS if name in BY_ORDER or name.startswith("_") else ()
            is_unrounded = any(term.param is REAL for term in terms)
            readings = [] if is_unrounded else [{"unknown": unknown}]
            readings.append({"over_reals": True, "on_floats": True})
            if name == "from_integer":  # which compares a width with the format's precision
                readings = [{**reading, "sized": True} for reading in readings]
        yield from ((reading, claim) for reading in readings if not proof_of(widths, claim, **reading))


@pytest.mark.parametrize("name", Simplifier().functions)
def test_rewrites_are_proved(name):
    assert next(unproved(simplifier(), name), None) is None


def lines_run(simplifier):
    found = set()

    def trace(frame, event, argument):
        found.add((frame.f_code.co_filename, frame.f_lineno))
        return trace

    earlier = sys.gettrace()
    sys.settrace(lambda frame, *_: trace if frame.f_code.co_filename.startswith("<verirules") else None)
    try:
        for name in simplifier.functions:
            assert list(simplifier.steps(name)), name
    finally:
        sys.settrace(earlier)
    return found


# They build no term, or are definitions.
NOT_REWRITES = {"__repr__", "like", "literal", "float_operands", "is_rounded"}
BRANCHES = (
    ast.If,
    ast.IfExp,
    ast.BoolOp,
    ast.While,
    ast.For,
    ast.Match,
    ast.Try,
    ast.comprehension,
    ast.Subscript,
)


def unreached(simplifier):
    """The statements in functions that branch, which no proof has run."""
    run = lines_run(simplifier)
    for module in (GRAPH, FLOATS):
        for function in ast.walk(ast.parse(simplifier.twin.source(module))):
            if not isinstance(function, ast.FunctionDef):
                continue
            parts = [part for statement in function.body for part in ast.walk(statement)]
            is_exempt = function.name in NOT_REWRITES or function.name in simplifier.twin.primitives[module]
            if not is_exempt and any(isinstance(part, BRANCHES) for part in parts):
                for part in parts:
                    if isinstance(part, ast.Return | ast.Assign) and (f"<{module}>", part.lineno) not in run:
                        yield function.name


def test_every_branch_is_reached_by_a_proof():
    assert not list(unreached(simplifier()))


def test_a_rewrite_outside_the_proofs_is_noticed():
    source = source_of(GRAPH).replace(
        "    return ~premise | conclusion",
        "    return TRUE if premise is conclusion else ~premise | conclusion",
    )
    smaller = Simplifier({GRAPH: source})
    smaller.functions = {"not_": smaller.functions["not_"]}
    assert "implies" in set(unreached(smaller)) and "all_of" not in set(unreached(smaller))


@pytest.mark.parametrize("op", sorted({*OPERATIONS, *floats.FLOAT_OPERATIONS}))
def test_rebuilding_a_term_keeps_its_operation(op):
    twin = simplifier().twin

    def equations(path):
        width = 1 if op in floats.FLOAT_TESTS else 32 if op in floats.FLOAT_OPERATIONS else path.number(1)
        like = twin.term(width)
        like.become(op)
        return [(twin[GRAPH].CONSTRUCTORS[op](like, *like.args), like)]

    for widths, claim in steps(equations):
        assert proof_of(widths, claim)


def test_no_other_module_rewrites():
    files = Path(graph.__file__).parent.parent.rglob("*.py")
    assert {file.name for file in files if "@simplifies" in file.read_text()} == {"graph.py", "floats.py"}
    # That one only puts its operands in order.
    assert graph.CONSTRUCTORS.keys() - OPERATIONS.keys() - floats.FLOAT_OPERATIONS <= {"zero_wins"}


def test_exponents_of_powers_of_two():
    powers = {2**n: n for n in range(300)}
    for value in [*range(1 << 12), *(power + step for power in powers for step in (-1, 0, 1, 2 * power))]:
        assert graph._exponent_of(value) == powers.get(value)


@pytest.mark.parametrize("width", FORMATS)
def test_every_listed_reciprocal_is_exact(width):
    reciprocals = FORMATS[width].reciprocals
    assert len(reciprocals) == 2 * (2 * FORMATS[width].bias + 1)
    for bits in reciprocals:
        reciprocal = floats._exact_reciprocal(graph.const(bits, width))
        assert Fraction(as_float(bits, width)) * Fraction(as_float(reciprocal.value, width)) == 1


FALSE_REWRITES = [
    (GRAPH, "neg", "    if a.width == 1:\n        return a\n", "    if a.width <= 2:\n        return a\n"),
    (GRAPH, "and_", "extract(a, 0, kept)", "extract(a, 1, kept)"),
    (
        GRAPH,
        "or_",
        "    if a is b or b.value == 0:\n        return a",
        "    if a is b or b.value == 12345:\n        return a",
    ),
    (
        GRAPH,
        "mul",
        "if b.value == mask(a.width):\n            return neg(a)",
        "if b.value == mask(a.width) or a.width == 77:\n            return neg(a)",
    ),
    (GRAPH, "shl", "min(inner + count.value, a.width)", "(inner + count.value)"),
    (GRAPH, "ashr", "min(count.value, a.width - 1)", "min(count.value, a.width - 2)"),
    (GRAPH, "slt", "        return sign_bit(a)", "        return ~sign_bit(a)"),
    (GRAPH, "ite", "no = no.args[2]", "no = no.args[1]"),
    (
        GRAPH,
        "extract",
        '(low == 0 and a.op in ("neg", "add", "mul"))',
        '(low == 0 and a.op in ("neg", "add", "udiv"))',
    ),
    (GRAPH, "extract", '(low == 0 and a.op in ("neg", "add", "mul"))', 'a.op == "add"'),
    (GRAPH, "concat", " and high.args[0] is low.args[0]", ""),
    (GRAPH, "resize", "a.args[0].value == 0)", "a.args[0].value is not None)"),
    (FLOATS, "fneg", 'canonical(a.args[0]) if a.op == "fneg"', 'a.args[0] if a.op == "fneg"'),
    (
        FLOATS,
        "flush",
        'in ("fneg", "fabs", "fmin", "fmax"):',
        'in ("fneg", "fabs", "fmin", "fmax", "fsqrt"):',
    ),
    (FLOATS, "fadd", "ite(is_zero(a), b, canonical(a))", "canonical(a)"),
    (FLOATS, "fmul", "fneg(fmul(a, b, _MIRRORED.get(rounding, rounding)))", "fneg(fmul(a, b, rounding))"),
    (FLOATS, "ffma", '    assert rounding != DOWN, "as for a sum"\n', ""),
    (FLOATS, "fconvert", " and rounding in (NEAREST, TOWARD_ZERO)", ""),
    (FLOATS, "from_integer", ".fraction_bits and rounding", ".fraction_bits + 2 and rounding"),
    (
        FLOATS,
        "from_integer",
        " and rounding != REAL:\n        rounding = NEAREST  #",
        " + 5:\n        rounding = NEAREST  #",
    ),
    (FLOATS, "to_integer", " and a.param == TOWARD_ZERO", ""),
    (FLOATS, "feq", "~is_nan(a) if a is b", "~FALSE if a is b"),
    (
        FLOATS,
        "is_inf",
        '"fabs", "fround"):\n        return is_inf',
        '"fabs", "fconvert"):\n        return is_inf',
    ),
    (FLOATS, "_narrow", "a.args[0].width < a.width and a.param", "a.param"),
    (FLOATS, "_fold", "ite(choice.args[0], yes, no)", "ite(choice.args[0], no, yes)"),
    # False over the reals only: it drops a rounding.
    (
        FLOATS,
        "fconvert",
        'if a.op == "flush" and',
        'if a.op == "fmul" and a.param == REAL:\n        return fconvert(a, width, REAL)\n'
        '    if a.op == "flush" and',
    ),
]


@pytest.mark.parametrize(("module", "name", "old", "new"), FALSE_REWRITES)
def test_a_false_rewrite_is_not_proved(module, name, old, new):
    source = source_of(module)
    assert source.count(old) == 1
    assert next(unproved(Simplifier({module: source.replace(old, new)}), name), None) is not None
