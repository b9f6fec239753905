"""ACO programs are compared as what a wave does. A separate interpreter says which changes matter."""

import random
import re

import pytest
from support.aco_machine import run
from support.aco_tools import DUMPS, halves, optimizer, program

import verirules


def compared(before, after, **options):
    return verirules.compare(before.encode(), after.encode(), cache=False, **options)


@pytest.mark.parametrize("dump", DUMPS, ids=lambda dump: dump.stem)
def test_the_optimizers_output_is_proved(dump):
    before, _ = halves(dump)
    after = optimizer(check=False).run(before.encode()).data.decode()
    assert after != before
    assert compared(before, after).verdict == "proved"


def test_no_mutant_that_the_interpreter_tells_apart_is_proved():
    pick, verdicts = random.Random(1), []
    changes = [("s_and_", "s_or_"), ("_lt_", "_le_"), ("-1, 0", "0, -1"), ("branch_z", "branch_nz")]
    while len(verdicts) < 5:
        dump, (old, new) = pick.choice(DUMPS), pick.choice(changes)
        before, wave = halves(dump)[0], int(dump.stem[-2:])
        at = pick.choice([found.start() for found in re.finditer(old, before)] or [len(before)])
        after = before[:at] + before[at:].replace(old, new, 1)
        if any(run(before, wave, seed) != run(after, wave, seed) for seed in range(3)):
            verdicts.append(compared(before, after, timeout=0.2).verdict)
    assert "proved" not in verdicts


def test_a_wrong_value_is_followed_through_copies_to_its_store():
    before = program(
        "s1: %30 = s_cselect_b32 %2, %3, %11:scc; v1: %31 = p_parallelcopy %30; ds_write_b32 %4, %31"
    )
    assert compared(before, before.replace("%2, %3, %11", "%3, %2, %11")).verdict == "refuted"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("offset:4", "offset:8"),
        ("0000002a", "0000002b"),
        ("kind: uniform", "kind: discard"),
        ("v_sub_", "v_add_"),
    ],
)
def test_a_change_outside_the_scalar_arithmetic_is_not_proved(old, new):
    before = program("v1: %30 = v_sub_u32 %1, %4; ds_write_b32 %4, %30 offset:4")
    before += "\n/* constant data */\n[000000]  0000002a\n"
    assert compared(before, before.replace(old, new)).verdict != "proved"


def test_a_program_after_register_allocation_is_not_compared():
    _, late = halves(DUMPS[0])
    (step,) = compared(late, late.replace("s_cmp_lt", "s_cmp_gt")).steps
    assert step.verdict == "unknown"
    assert "register allocation" in step.finding.reason


def test_an_excerpt_is_refused_since_its_values_have_no_users():
    excerpt = program("s1: %30 = s_cselect_b32 %2, %3, %11:scc").partition("\tp_logical_end")[0]
    with pytest.raises(verirules.InputError, match=r"<before>:13: the program stops before its s_endpgm"):
        compared(excerpt, excerpt.replace("%2, %3, %11", "%3, %2, %11"))


@pytest.mark.parametrize(("op", "may_move"), [("s_mul_hi_u32", True), ("s_mul_f32", False)])
def test_a_scalar_float_stays_on_its_side_of_a_change_of_mode(op, may_move):
    product, mode, store = f"s1: %30 = {op} %1, %2", "s_denorm_mode imm:0", "ds_write_b32 %4, %30"
    result = compared(program(f"{product}; {mode}; {store}"), program(f"{mode}; {product}; {store}"))
    assert (result.verdict == "proved") == may_move
