"""The scalar opcodes, the rules over them, and what the optimizer infers about them."""

import random
from itertools import product

import pytest
from support.aco_machine import scalar
from support.aco_tools import ROOT, rules

import verirules
from verirules.ir.facts import UNIFORM_MASK, ZERO_OR_ONE
from verirules.opcodes.scalar import RESULT_OF, SCALAR, SCC_OF, SETS_SCC
from verirules.opcodes.table import OPCODES
from verirules.optimizer.lane_masks import KEPT_BY


def edges(size):
    return [
        x % 2**size for x in (0, 1, 2, 31, 32, 63, 64, -1, -2, 2**31, 2 ** (size - 1), 2 ** (size - 1) - 1)
    ]


@pytest.mark.parametrize("op", sorted(SCALAR - RESULT_OF.keys()))
def test_meanings_agree_with_the_reference(op):
    sizes, rng = [kind.size for kind in OPCODES[op].inputs], random.Random(op)
    cases = list(product(*(edges(size)[: 3 if at == 2 else None] for at, size in enumerate(sizes))))
    cases += [[rng.getrandbits(size) for size in sizes] for _ in range(50)]
    names = [op, *[SCC_OF.get(op)] * (op in SCC_OF)]
    results = [verirules.evaluate(name, 32, list(zip(*cases, strict=True))) for name in names]
    assert [list(row) for row in zip(*results, strict=True)] == [scalar(op, case) for case in cases]
    if OPCODES[op].commutative:
        assert all(scalar(op, [b, a, *rest]) == scalar(op, [a, b, *rest]) for a, b, *rest in cases)


def test_absdiff_gives_the_examples_in_amds_manual():
    lowest = 0x80000000
    operands = [[2, 0xFFFFFFFF, lowest, lowest, lowest, lowest], [5, 0, 0, 1, 0xFFFFFFFF, 0xFFFFFFFE]]
    assert verirules.evaluate("s_absdiff_i32", 32, operands) == [
        3,
        1,
        lowest,
        lowest - 1,
        lowest - 1,
        lowest - 2,
    ]


def test_rules_are_proved_for_both_wave_sizes():
    results = verirules.verify(rules()).results
    assert {result.verdict for result in results} == {"proved"}
    roots = {result.rule.search.opcode for result in results}
    assert roots >= {
        f"s_{op}_b{wave}{half}" for op in ("and", "or", "xor") for wave in (32, 64) for half in ("", "_scc")
    }


def test_near_misses_are_refuted():
    results = verirules.verify(verirules.load(ROOT / "examples/aco_wrong_rules.py")).results
    assert [(x.verdict, x.severity) for x in results] == [("refuted", "error")] * 5
    *waves, xor = (result.instances[0].counterexample for result in results)
    for wave, without_exec, narrowed in ((32, *waves[:2]), (64, *waves[2:])):
        assert (without_exec.inputs["e"], without_exec.search, without_exec.replace) == ([0], [0], [1])
        assert (narrowed.search, narrowed.replace) == ([2**wave - 1], [1])
    (a,), (b,) = xor.inputs["a"], xor.inputs["b"]
    assert max(a, b) > 1 and xor.search == [a ^ b] != xor.replace == scalar("s_absdiff_i32", [a, b])[:1]


def test_inferred_facts_are_proved():
    claims = []
    facts = {"is_zero_or_one": ZERO_OR_ONE, "is_uniform_mask": UNIFORM_MASK}
    assert all(kept & ~sum(facts.values()) == 0 for kept in KEPT_BY.values())
    for op, condition in product(KEPT_BY, facts):
        if KEPT_BY[op] & facts[condition]:
            claims.append(((op, *(f"{x}({condition})" for x in "ab"[: len(OPCODES[op].inputs)])), condition))
    claims += [((op, *"abc"[: len(OPCODES[op].inputs)]), "is_zero_or_one") for op in sorted(SETS_SCC)]
    claims += [((f"s_cselect_b{wave}", -1, 0, "c"), "is_uniform_mask") for wave in (32, 64)]
    listed = [
        (("ult", value if condition == "is_zero_or_one" else ("iadd", value, 1), 2), True)
        for value, condition in claims
    ]
    report = verirules.verify(verirules.parse(repr(listed)))
    assert [x.verdict for x in report.results] == ["proved"] * len(claims)
