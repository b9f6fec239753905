"""Small ACO programs, and what a text does with booleans."""

import math
import re
from collections import Counter
from functools import cache
from pathlib import Path

from support.aco_machine import run, statements

import verirules

ROOT = Path(__file__).parent.parent.parent
DUMPS = sorted((ROOT / "tests/data/aco").glob("*.aco"))


@cache
def rules():
    return [rule for rule in verirules.Optimizer().rules if "aco" in rule.file]


@cache
def optimizer(check=True):
    return verirules.Optimizer(rules(), check=check)


def optimized(text, wave=64, using=None, runs=8):
    """The result, which must also behave like the input."""
    after = (using or optimizer()).run(text.encode(), "in.aco").data.decode()
    for seed in range(runs):
        assert run(after, wave, seed) == run(text, wave, seed), f"{text}\nbecame\n{after}"
    return after


def halves(dump):
    """The program before ACO's optimizer, and after register allocation."""
    before, _, after = dump.read_text().partition("After RA:\n")
    return before, after


def block(number, predecessors, lines, wave=64):
    """`M` stands for the class of a lane mask, `bW` for its size, and `;` for a new line."""
    listed = "".join(f"BB{x}, " for x in predecessors)
    body = "".join(f"\t{line.strip()}\n" for line in lines.replace(";", "\n").splitlines() if line.strip())
    body = body.replace("M:", f"s{wave // 32}:").replace("bW", f"b{wave}")
    return f"BB{number}\n/* logical preds: {listed}/ linear preds: {listed}/ kind: uniform, */\n{body}"


# %11, %12 and %13 are uniform booleans, %21, %22 and %23 their masks, and %24 is a divergent mask.
OPENING = (
    "s1: %1, s1: %2, s1: %3, v1: %4 = p_startpgm; p_logical_start; M: %24 = v_cmp_lt_u32 %1, %4;"
    + "".join(
        f"s1: %1{n}:scc = s_cmp_lt_u32 %{n}, 4; M: %2{n} = s_cselect_bW -1, 0, %1{n}:scc;" for n in (1, 2, 3)
    )
)


def program(lines, wave=64):
    return "ACO shader stage: compute_cs\n" + block(0, [], f"{OPENING}{lines}; p_logical_end; s_endpgm", wave)


def tested(mask, at=90):
    """What instruction selection makes of storing `mask ? %1 : %2`."""
    return (
        f"M: %{at}, s1: %{at + 1}:scc = s_and_bW %{mask}, %0:exec;"
        f"s1: %{at + 2} = s_cselect_b32 %1, %2, %{at + 1}:scc; p_unit_test %{at + 2};"
    )


tested.__test__ = False


def boolean_logic(text, last_selected=math.inf):
    """Each logic instruction and each widening to a mask, as a formula over the comparisons' temporaries.

    A formula ends in `.scc` where a user reads that definition and not the register. Temporaries above
    `last_selected` were made after instruction selection.
    """
    formulas, found = {}, Counter()
    for _, _, body in statements(text):
        for definitions, op, operands in body:
            operands = [x for x in operands if not x.startswith("BB")]
            numbers = [re.sub(r":.*", "", x).lstrip("%") for x in operands]
            read = [
                "exec" if "exec" in x else formulas.get(n, "?")
                for x, n in zip(operands, numbers, strict=True)
            ]
            names = [number for _, number, _ in definitions]
            if op == "p_parallelcopy":
                formulas.update(zip(names, read, strict=True))
            elif op == "p_linear_phi" and len({*read} - {"?"}) == 1 and int(names[0]) > last_selected:
                formulas[names[0]] = min({*read} - {"?"})  # the register allocator moved the value
            elif op.startswith("s_cmp"):
                formulas[names[0]] = f"%{names[0]}"
            elif op.startswith("s_cselect") and operands[:2] == ["-1", "0"]:
                formulas[names[0]] = f"mask({read[2]})"
                found[formulas[names[0]]] += 1
            elif (
                op.startswith(("s_cselect", "p_cbranch"))
                and "".join(operands).endswith(":scc")
                and read[-1] != "?"
            ):
                found[f"test({read[-1]})"] += 1
            elif re.match(r"s_(and|or|xor|absdiff|not|xnor)_[bi]", op) and {*read} - {"?", "exec"}:
                formula = f"{op}({', '.join(sorted(read))})"
                formulas.update(zip(names, [formula, f"{formula}.scc"], strict=True))
                found[formula] += 1
    return found


def opcodes(text):
    return Counter(op for _, _, body in statements(text) for _, op, _ in body)
