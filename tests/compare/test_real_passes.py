"""Pairs from Mesa's own passes, and mutants of them that an independent interpreter judges."""

import gzip
import json
import random
import re
from pathlib import Path

import pytest
from support.nir_machine import Machine, UnsupportedError

import verirules

with gzip.open(Path(__file__).parent.parent / "data/nir/passes.jsonl.gz") as file:
    PAIRS = {pair["id"]: pair for pair in map(json.loads, file) if "caveat" not in pair}

ALIKE = [
    ["iadd", "isub", "ior", "ixor", "iand", "umin", "umax", "imin", "imax"],
    ["ushr", "ishr", "ishl"],
    ["ult", "uge", "ilt", "ige", "ieq", "ine"],
    ["u2u32", "i2i32"],
]


def finding(before, after, seconds=20):
    [step] = verirules.compare(before.encode(), after.encode(), cache=False, timeout=seconds).steps
    return step.finding


@pytest.mark.parametrize("name", PAIRS)
def test_a_pair_gets_the_verdict_of_mesas_evaluator(name):
    pair = PAIRS[name]
    expected = {"same": "proved", "differs": "refuted"}[pair["expect"]]
    assert finding(pair["before"], pair["after"]).verdict == expected


def test_verify_refutes_the_rule_of_each_real_miscompile(tmp_path):
    wrong = [x for x in PAIRS.values() if (x["origin"], x["expect"]) == ("real", "differs")]
    rules = [finding(pair["before"], pair["after"]).rule for pair in wrong]
    path = tmp_path / "rules.py"
    path.write_text("rules = [" + ",\n".join(rules) + "]")
    report = verirules.verify(verirules.load(path), modes=["ieee"], repairs=False, jobs=1)
    assert [result.verdict for result in report.results] == ["refuted"] * len(wrong)


def mutant(text, pick):
    lines = text.splitlines()
    at = pick.choice([n for n, line in enumerate(lines) if re.search(r"%\d+ = [^@]", line)])
    op = re.search(r"= (\S+)", lines[at])[1]
    if op == "load_const":
        lines[at] = re.sub(
            r"(0x\w*)(\w)\b.*",
            lambda x: f"{x[1]}{int(x[2], 16) ^ 1 << pick.randrange(3):x})",
            lines[at],
            count=1,
        )
    else:
        others = next((group for group in ALIKE if op in group), [op])
        lines[at] = lines[at].replace(f"= {op}", f"= {pick.choice(others)}")
    return "\n".join(lines)


def differ(before, after):
    for seed in range(30):

        def load(offset, size, seed=seed):
            pick = random.Random(f"{seed} {offset}")
            return pick.choice(
                [pick.getrandbits(size), pick.randrange(9), -pick.randrange(9), 1 << pick.randrange(size)]
            )

        if after.run(load) not in (None, before.run(load)):
            return True
    return False


def test_every_mutant_that_the_interpreter_tells_apart_is_refuted():
    pick, verdicts = random.Random(15), []
    pairs = [x for x in PAIRS.values() if x["expect"] == "same" and x["shape"] != "straight"]
    for pair in pairs * 5:
        changed = mutant(pair["after"], pick)
        try:
            if differ(Machine(pair["before"]), Machine(changed)):
                verdicts.append(finding(pair["before"], changed, 3).verdict)
        except UnsupportedError:
            continue
    assert len(verdicts) >= 30
    assert set(verdicts) == {"refuted"}
