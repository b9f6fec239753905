"""The argument by which a proof on ranks holds for the bits, step by step. And truth tables.

A counterexample gives a magnitude to each unknown. Rank all magnitudes in their order, with the constants at
their own ranks: there is room for that. The text of every operation then gives the top bit and the rank of
its result, so the query has a model. Defined operations are composed of those.
"""

import random
from itertools import pairwise, product

import pytest
from support.proofs.claims import Claim, Node, width_rules
from support.proofs.formulas import Formula, choose, every, formula
from support.proofs.integers import IntegerReading
from support.proofs.symbolic import Number, explore, plain
from support.random_goals import about_a_half, holds

from verirules.solve.budget import Budget
from verirules.solve.outcome import falsifies
from verirules.solve.smt import ranks
from verirules.solve.smt.ranks import Ranked
from verirules.solve.smt.solvers import solve
from verirules.solve.tautologies import is_tautology
from verirules.terms import graph as g
from verirules.terms.integers import OPERATIONS


def steps(op):
    """For each way to a text of the operation, at unknown widths: whether that text is right."""

    def run(path):
        count = OPERATIONS[op].__code__.co_argcount - 3
        args = tuple(Node("var", path.number(1)) for _ in range(count))
        term = Node(op, path.number(1), args, path.number(0))
        widths = [plain(arg.width) for arg in args]
        path.assume(width_rules(op, plain(term.width), widths, plain(term.param)))
        kinds = [kind_of(x, path) for x in (*args, term)]
        names = [[f"top{at}", f"rank{at}"] for at in range(count)]
        operands = [tuple(parts_of(*pair, kind)) for pair, kind in zip(names, kinds, strict=False)]
        *widths, width = (1 if x.width == 1 else plain(x.width) for x in (*args, term))
        read = Node(op, width, tuple(Node("var", size) for size in widths), plain(term.param))
        return read, kinds, operands, ranks._plain(term, operands)

    for path, (term, kinds, operands, text) in explore(run):
        if text is not None and path.script.check(True) != "unsat":
            yield gives_ranks(IntegerReading(Claim(term, known=path.script)), term, kinds, operands, text)


def kind_of(term, path):
    kind = "word" if ranks._is_word(term) else "truth" if term.width == 1 else "size"
    assert path.script.check(True) != "unsat", "no widths lead this way"
    return kind


def parts_of(top, rank, kind):
    return {"truth": [top], "word": [top, rank], "size": [rank]}[kind]


def gives_ranks(reading, term, kinds, operands, text):
    script, sizes, parts = reading.script, [], []
    for x, kind in zip((*term.args, term), kinds, strict=True):
        value, half = reading.number(x), script.power(x.width - 1)
        sizes.append(choose(value >= half, value - half, value) if kind == "word" else value)
        parts.append(parts_of(value >= half, script.apply("rank", "Int Int", sizes[-1]), kind))
    for a, b in product(sizes, repeat=2):
        script.assume((a < b) == (Formula(f"(rank {a.text})") < Formula(f"(rank {b.text})")))
    for names, values in zip(operands, parts, strict=False):
        for name, value in zip(names, values, strict=True):
            script.lines[f"(define-fun {name} () {'Bool' if 'top' in name else 'Int'} {value.text})"] = None
    printed = [Formula(part.replace("bvult", "<")) for part in text]
    agree = every(a == b for a, b in zip(printed, parts[-1], strict=True))
    return script.proves(agree, products=term.op in ("concat", "extract"))


@pytest.mark.parametrize("op", OPERATIONS)
def test_the_text_of_an_operation_gives_the_rank_of_its_result(op):
    proofs = list(steps(op))
    assert all(proofs)
    assert bool(proofs) == (op in ("not", "and", "or", "xor", "ite", "eq", "ult", "slt", "concat", "extract"))


def test_a_wrong_text_fails_its_proof(monkeypatch):
    as_written = ranks._less
    monkeypatch.setattr(ranks, "_less", lambda op, a, b: as_written("ult", a, b))
    assert not all(steps("slt"))


class Mark(Number):
    """An unknown constant, which a set tells from others by asking."""

    def __hash__(self):
        return 0


@pytest.mark.parametrize("count", range(3))
def test_there_is_room_for_every_counterexample(count):
    """Two constants show every kind of gap: after zero, between constants, and before the end."""

    def run(path):
        size, unknowns = path.number(2), path.number(0)
        constants, end = [Mark(path.number(0).formula) for _ in range(count)], 1 << size
        path.assume(mark.formula < end.formula for mark in constants)
        return ranks._Scale.of(size, set(constants), unknowns), unknowns.formula, end

    for path, (scale, unknowns, end) in explore(run):
        marks = [formula(plain(x)) for x in (*scale.constants, end)]
        places = [formula(plain(x)) for x in (*scale.ranks, scale.greatest + 1)]
        between = path.script.declare("Int")  # how many distinct magnitudes lie strictly inside a gap
        path.script.assume(between >= 0, between <= unknowns)
        assert path.script.proves((marks[0] == 0) & (places[0] == 0))
        for (low, high), (first, last) in zip(pairwise(marks), pairwise(places), strict=True):
            assert path.script.proves((low < high) & ((between < high - low) == (between < last - first)))


def ordered_words(dice, width, others=()):
    """That a few comparisons of three words and some constants are never all true."""

    def word(depth):
        if depth == 0:
            return dice.choice([g.const(dice.getrandbits(width), width), *(g.var(x, width) for x in "xyz")])
        a, b = word(depth - 1), word(0)
        joined = g.concat(truth(0), g.extract(a, 0, width - 1))
        return dice.choice([a, b, g.ite(truth(0), a, b), joined, *(other(a, b) for other in others)])

    def truth(depth):
        a, b = word(depth), word(depth)
        sizes = [g.extract(x, 0, width - 1) for x in (a, b)]
        found = dice.choice([g.ult(a, b), g.slt(a, b), g.eq(a, b), g.ult(*sizes), g.sign_bit(a)])
        return dice.choice([found, found, ~found])

    return g.any_of(~truth(dice.randrange(3)) for _ in range(dice.randrange(2, 9)))


@pytest.mark.parametrize(("width", "others"), [(4, ()), (6, ()), (4, (g.add, g.xor)), (5, ()), (2, ())])
def test_ranks_agree_with_every_input(width, others):
    seen = set()
    for seed in range(120):
        goal = ordered_words(random.Random(seed), width, others)
        ranked = Ranked(goal)
        outcome = solve(ranked.query, Budget(60), "z3" if seed % 8 == 0 else None)
        if outcome.proved:
            assert holds(goal), seed
        elif ranked.is_exact:
            assert falsifies(ranked.lift(outcome.model), goal), seed
        seen.add(outcome.status)
    assert seen == {"proved", "refuted"}


@pytest.mark.parametrize("count", range(1, 6))
def test_there_is_room_for_each_unknown_and_no_more(count):
    def rising(gap):
        chain = [g.const(7, 32), *(g.var(f"x{n}", 32) for n in range(count)), g.const(7 + gap, 32)]
        return solve(Ranked(~g.all_of(map(g.ult, chain, chain[1:]))).query, Budget(60)).status

    assert [rising(count), rising(count + 1), rising(1000)] == ["proved", "refuted", "refuted"]


def test_ranks_read_floats_as_the_evaluator_does():
    for seed in range(100):
        goal = about_a_half(random.Random(seed), wholes=False)
        ranked = Ranked(goal)
        outcome = solve(ranked.query, Budget(60))
        assert ranked.is_exact
        assert holds(goal) if outcome.proved else falsifies(ranked.lift(outcome.model), goal), seed


def test_truth_tables_agree_with_every_input():
    def formula(dice, depth):
        if depth == 0:
            return g.var(dice.choice("pqr"), 1)
        a, b, c = (formula(dice, depth - 1) for _ in range(3))
        return dice.choice([~a, a & b, a | b, a | ~b, a ^ b, g.ite(a, b, c)])

    goals = [goal for seed in range(400) if (goal := formula(random.Random(seed), 3)).value is None]
    assert list(map(is_tautology, goals)) == list(map(holds, goals))
    assert any(map(is_tautology, goals))
