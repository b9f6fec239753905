"""Every lemma is proved in every case that it lists, and the prover gets facts in no other way."""

import re
from pathlib import Path

import pytest
from support.proofs.lemmas import claims_of, every_lemma
from support.proofs.prover import proof_of
from support.proofs.twin import Twin, source_of
from support.random_terms import Terms

import verirules
from verirules.solve import sampling
from verirules.solve.bits.abstraction import abstract
from verirules.solve.lemmas import floats as float_lemmas
from verirules.solve.lemmas import rounding as rounding_lemmas
from verirules.solve.lemmas.cases import float_operation
from verirules.solve.lemmas.schema import Lemma
from verirules.terms import floats as f
from verirules.terms import graph as g
from verirules.terms.walk import subterms

LEMMAS = every_lemma()


@pytest.mark.parametrize("name", LEMMAS)
def test_lemma_is_proved(name):
    lemma, twin = LEMMAS[name], Twin()
    for case in lemma.cases:
        claims = list(claims_of(lemma, case, twin))
        assert claims, case
        for widths, claim in claims:
            assert proof_of(widths, claim, lemma.over_reals), (case, claim)


def test_only_a_lemma_makes_a_fact():
    """With this, mypy refuses any other term where a fact is expected."""
    files = Path(verirules.__file__).parent.rglob("*.py")
    makers = [file.name for file in files if re.search(r"\b(Fact|Lemma)\(|cast\(\W*Fact", file.read_text())]
    assert makers == ["schema.py"]


def some_operations(seed):
    terms = Terms(seed)
    roots = [terms.any(3) for _ in range(6)]
    goal = g.all_of(g.eq(root, g.var(f"is{index}", root.width)) for index, root in enumerate(roots))
    costly = f.ROUNDING - {"fscale"} | {"mul", "udiv", "urem"}
    return goal, [term for term in subterms(goal) if term.op in costly]


def test_abstraction_assumes_nothing_but_lemmas(monkeypatch):
    monkeypatch.setattr(Lemma, "__call__", lambda *arguments: [])
    hidden = 0
    for seed in range(50):
        goal, operations = some_operations(seed)
        assert abstract(goal, lambda term: False, operations.__contains__) is goal
        for term in operations:
            test = g.eq(term, g.var("other", term.width))
            abstracted = abstract(test, lambda part, term=term: part is term)
            assert sum(part.op != "var" for part in subterms(abstracted)) <= 2  # only the equation
            hidden += 1
    assert hidden > 100


def test_facts_about_real_operands_are_true():
    """The proofs are about variables. This checks the substitution, with the evaluator."""
    count = 0
    for seed in range(150):
        _, operations = some_operations(seed)
        facts = [fact for r in operations for fact in float_lemmas.facts_about(r)]
        facts += [fact for r in operations for fact in rounding_lemmas.facts_about(r)]
        facts += [fact for r in operations for s in operations for fact in float_lemmas.facts_between(r, s)]
        assert not sampling.test(g.all_of(facts), 128).refuted, seed
        count += len(facts)
    assert count > 2000


def test_a_lemma_says_nothing_of_a_case_that_it_does_not_list():
    def never_nan(r):
        yield ~f.is_nan(r) | f.is_nan(r.args[0]) | g.sign_bit(r.args[0])

    lemma = Lemma(never_nan, [(float_operation("fsqrt", 16, "RNE"),)], over_reals=False)
    half, single = g.var("a", 16), g.var("a", 32)
    assert lemma(f.fsqrt(half, "RNE"))
    assert not lemma(f.fsqrt(single, "RNE")) and not lemma(f.fsqrt(half, "RTZ"))
    assert not lemma(f.fround(half, "RNE"))


FALSE_LEMMAS = [
    (
        "floats._sum",
        "implies(_at_most(_one(x), x), ~is_denormal(r))",
        "implies(~is_denormal(x), ~is_denormal(r))",
    ),
    ("floats._sum", "sign_bit(a) & sign_bit(b)))", "sign_bit(a) | sign_bit(b)))"),
    (
        "floats._product",
        "valid & _at_most(y, _one(y)), _at_most(r, x)",
        "valid & ~_at_most(_one(y), y), ~_at_most(x, r) | is_zero(x) | is_inf(x)",
    ),
    ("floats._reciprocal", "magnitude(b), form.smallest_normal)", "magnitude(b), 1)"),
    ("floats._fused", "valid & ~no_product & is_zero(c)", "valid & is_zero(c)"),
    ("floats._conversion", "if r.width > a.width else implies", "if True else implies"),
    ("floats._from_integer", "_at_most(r, r.like(FORMATS[r.width].infinity))", "~is_inf(r)"),
    ("floats._exponential", "implies(~is_nan(a), ~sign_bit(r))", "implies(is_finite(a), ~is_zero(r))"),
    ("floats._monotonic", " and r.param not in (UP, DOWN)", ""),
    ("floats._fused_pair", " & ~(flipped & is_zero(r))", ""),
    ("floats._through_wider", "(wide, narrow.width, narrow.param)", '(wide, narrow.width, "RTZ")'),
    ("floats._through_wider", "_same_size(narrowed, narrow))", "eq(narrowed, narrow))"),
    ("scaling._needs_no_fusing", " & eq(second, fconvert(y, r.width, NEAREST))", ""),
    ("rounding._scaling", " & eq(sign_bit(moved), sign_bit(x))", ""),
    ("scaling._fuses", "_grows(k) | _is_above_denormals(product)", "_grows(k) | ~is_zero(product)"),
    ("scaling._fuses", "if rounding == TOWARD_ZERO else", "if False else"),
    ("scaling._collects_multiples", " & feq(total, fneg(fadd(fneg(m), fneg(k), UP)))", ""),
    ("scaling._moves_into_a_product", "| is_whole)", "| _grows(y))"),
    ("scaling._is_common", "both & _grows(k) & is_finite(total)", "both & is_finite(total)"),
    ("rounding._fraction", "fle(r, number(1, r.width))", "flt(r, number(1, r.width))"),
    ("integers._division", "eq(b, 0) | ult(r, b)", "ult(r, b)"),
    ("integers._by_power_of_two", "~eq(b, 0) & eq(b, b.like", "eq(b, b.like"),
    ("integers._whole_product", "yield eq(r, 0) | eq(sign_bit(r)", "yield eq(sign_bit(r)"),
    ("integers._divisions", "if r.width <= s.width:\n        widened", "if True:\n        widened"),
    ("integers._dividing_a_product", " & ~eq(y, 0)", ""),
    ("reals._function", "fle(number(overflow, r.width), x)", "fle(number(overflow - 1, r.width), x)"),
    ("reals._functions", "defined = ~(undefined_at(r) | undefined_at(s))", "defined = ~undefined_at(r)"),
    ("reals._two_wholes", "one = number(1, a.width)", "one = number(2, a.width)"),
    ("reals._rounding_keeps_sign", "exact), fle(r, rounded))", "exact), flt(r, rounded))"),
]


@pytest.mark.parametrize(("name", "old", "new"), FALSE_LEMMAS)
def test_a_false_lemma_is_not_proved(name, old, new, monkeypatch):
    monkeypatch.setattr("verirules.solve.lemmas.schema.LEMMAS", [])
    module, _, function = f"verirules.solve.lemmas.{name}".rpartition(".")
    source = source_of(module)
    assert source.count(old) == 1
    source, namespace = (
        source.replace(old, new),
        {"__name__": module, "__package__": "verirules.solve.lemmas"},
    )
    exec(source, namespace)
    lemma, twin = namespace[function], Twin({module: source})
    claims = (claim for case in lemma.cases for claim in claims_of(lemma, case, twin))
    assert not all(proof_of(widths, claim, lemma.over_reals) for widths, claim in claims)
