"""Break rules in small ways, and see that the prover alone never proves a mutant that testing tells apart.

PYTHONPATH=tests python -m support.mutation [--count N] [--seed N] [--hard] [PATH...]
"""

import argparse
import random
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import patch

from support.deciding import rule_of
from support.division import sequences
from support.hard_rules import KINDS

import verirules
from verirules.opcodes.table import OPCODES
from verirules.prove import witness
from verirules.prove.refinement import check
from verirules.rules.pattern import Constant, Expression, Variable, nodes
from verirules.semantics.guarantees import shape_of
from verirules.semantics.instances import instances_of
from verirules.semantics.obligation import Obligation
from verirules.solve import sampling
from verirules.solve.budget import Budget
from verirules.solve.outcome import UNKNOWN, Outcome
from verirules.solve.reals import extended
from verirules.solve.reals import stages as real_stages
from verirules.terms.rewriting import as_written


def changes(node, chooser):
    """Each small change to one node, with its kind."""
    if isinstance(node, Constant):
        value = node.value
        others = [not value] if isinstance(value, bool) else [value + 1, value - 1, -value, value * 2]
        yield "constant", Constant(chooser.choice(others))
        return
    if node.condition:
        yield "dropped condition", replace(node, condition=None)
    if node.size:
        yield "size", replace(node, size=chooser.choice([None, 8, 16, 32, 64]))
    if isinstance(node, Variable):
        return
    if flags := sorted(node.flags & {"~", "nsz", "nnan", "ninf", "contract"}):
        yield "dropped flag", replace(node, flags=node.flags - {chooser.choice(flags)})
    if opcode := OPCODES.get(node.opcode):
        alike = [x.name for x in OPCODES.values() if (x.inputs, x.output) == (opcode.inputs, opcode.output)]
        yield "opcode", replace(node, opcode=chooser.choice(alike))
        if len(node.operands) > 1 + opcode.commutative:
            yield "operand order", replace(node, operands=(*node.operands[1:], node.operands[0]))


def substituted(root, old, new):
    if root is old:
        return new
    if isinstance(root, Expression):
        return replace(root, operands=tuple(substituted(operand, old, new) for operand in root.operands))
    return root


def mutants(rules, chooser):
    """An endless supply of distinct mutants: the kind of change and one instance. Rare kinds are favoured."""
    seen, made = {rule.text for rule in rules}, Counter()
    while True:
        rule = chooser.choice(rules)
        options = [
            (old, *x) for old in (*nodes(rule.search), *nodes(rule.replace)) for x in changes(old, chooser)
        ]
        if not options:
            continue
        old, kind, new = chooser.choices(options, [1 / (1 + made[kind]) for _, kind, _ in options])[0]
        mutant = replace(
            rule, search=substituted(rule.search, old, new), replace=substituted(rule.replace, old, new)
        )
        try:
            instances = list(instances_of(mutant, shape_of(mutant)))
        except verirules.InputError:
            continue
        if instances and mutant.text not in seen:
            seen.add(mutant.text)
            made[kind] += 1
            yield kind, chooser.choice(instances)


def told_apart(instance, finding):
    """By evaluation alone. An exact rule is lowered afresh, with the simplifier off."""
    exact = [Obligation(instance, way) for way in instance.ways]
    for obligation in finding.rests_on if instance.guarantees.inexact else exact:
        if obligation.over_reals:
            models = (
                x for x in sampling.models(obligation.goal, 100) if extended.falsifies(x, obligation.goal)
            )
            outcome = next((Outcome("refuted", "testing", model) for model in models), UNKNOWN)
        else:
            with as_written():
                obligation = obligation.replayed(None)
                goal = obligation.goal
            outcome = sampling.test(goal, 1024)
            outcome = outcome if outcome.refuted else sampling.test_thoroughly(goal, 1024)
        if outcome.refuted and witness.replays(obligation, outcome.model):
            return True
    return False


def check_without_testing(instance, seconds):
    with ExitStack() as stack:
        for owner, name in ((sampling, "test"), (sampling, "test_thoroughly"), (real_stages, "_test")):
            stack.enter_context(patch.object(owner, name, lambda *_: UNKNOWN))
        return check(instance, Budget(seconds))


def hard_rules():
    divisions = [rule for size in (16, 32, 64) for rule in sequences(size // 2 - 1, size)]
    return [rule_of(rule) for kind in (divisions, *KINDS.values()) for rule in kind]


def run(rules, count, seed, seconds=0.5):
    """A tally of (kind, told apart, the prover's answer), and the wrongly proved mutants."""
    tally, wrong, supply = Counter(), [], mutants(rules, random.Random(seed))
    for _ in range(count):
        kind, instance = next(supply)
        finding = check_without_testing(instance, seconds)
        differs = told_apart(instance, finding)
        tally[kind, differs, finding.outcome.status] += 1
        if differs and finding.outcome.proved:
            wrong.append(f"{instance.rule.text} at {instance.sizing.sizes} in {instance.mode}")
    return tally, wrong


if __name__ == "__main__":
    from tabulate import tabulate

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", help="rule files to use besides the built-in rules")
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--hard", action="store_true", help="use the hard kinds of arithmetic instead")
    options = parser.parse_args()
    loaded = verirules.load() + (verirules.load(*options.paths) if options.paths else [])
    if options.hard:
        loaded = hard_rules()
    proved = [result.rule for result in verirules.verify(loaded).results if result.verdict == "proved"]
    tally, wrong = run(proved, options.count, options.seed)
    columns = [(differs, status) for differs in (True, False) for status in ("proved", "refuted", "unknown")]
    rows = [
        [kind, *(tally[kind, *column] for column in columns)] for kind in sorted({key[0] for key in tally})
    ]
    rows.append(["total", *map(sum, list(zip(*rows, strict=True))[1:])])
    print(
        tabulate(rows, ["change", *(f"{'told apart' if d else 'alike'}, {s}" for d, s in columns)], "github")
    )
    print(*wrong, sep="\n")
    raise SystemExit(bool(wrong))
