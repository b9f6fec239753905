"""How often a broken rule gets the right repair back.

python benchmarks/repairs.py NIR_OPT_ALGEBRAIC_PY [MORE_RULE_FILES] [--mutants N] [--conditions N] [--seed N]

Mutants: one token of a proved rule's replacement is changed, and the prover refutes the result. The first
repair should leave the search and its conditions alone.
Conditions: a proved rule loses its value conditions and its `when` clause, and the prover refutes the result.
A repair should match every input that the original matches with a defined result, which the solver decides.

Both draw a source line at random, and then one of its rules, so that a large loop counts once.
"""

import argparse
import random
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from time import process_time

from measuring import print_table

import verirules
from verirules.opcodes.context import MODES, FloatMode
from verirules.opcodes.table import OPCODES, UNSIZED_CONVERSIONS
from verirules.prove.results import Repair
from verirules.repair.search import find_repairs
from verirules.rules.pattern import (
    Constant,
    Expression,
    Node,
    Rule,
    Variable,
    edited,
    nodes,
    occurrences,
    signature_of,
)
from verirules.run.advice import BRIEF_SECONDS
from verirules.semantics.guarantees import assumed
from verirules.semantics.instances import Instance
from verirules.semantics.obligation import Obligation
from verirules.solve.bits.stages import decide
from verirules.solve.budget import DEFAULT_TIMEOUT, Budget
from verirules.synthesis.holding import Judge, counted_instances
from verirules.terms.graph import TRUE, Term, implies
from verirules.terms.walk import substitute, variables


def shuffled_by_line(rules: list[Rule], chooser: random.Random) -> list[Rule]:
    lines = defaultdict(list)
    for rule in rules:
        lines[rule.location].append(rule)
    return [chooser.choice(group) for group in chooser.sample(list(lines.values()), len(lines))]


def failing_mode(rule: Rule) -> str | None:
    return next((mode for mode in MODES if Judge(BRIEF_SECONDS).rule_on(rule, [mode]).failure), None)


def one_token_changes(rule: Rule, node: Node, chooser: random.Random) -> Iterator[tuple[str, Node]]:
    names = sorted({variable.name for variable in occurrences(rule.search)})
    if isinstance(node, Constant) and isinstance(node.value, bool):
        yield "constant", Constant(not node.value)
    elif isinstance(node, Constant):
        value = node.value
        others = [value + 1, value - 1, -value, value * 2, type(value)(chooser.randrange(1000))]
        yield "constant", Constant(chooser.choice(others))
        yield "variable for constant", Variable(chooser.choice(names))
    elif isinstance(node, Variable):
        yield "variable", replace(node, name=chooser.choice(names))
        yield "constant for variable", Constant(chooser.choice([0, 1, -1, 2]))
    else:
        own, stem = signature_of(node), node.opcode.rstrip("0123456789")
        if stem in UNSIZED_CONVERSIONS:
            sizes = UNSIZED_CONVERSIONS[stem] if stem != node.opcode else []
            others = [name + node.opcode[len(stem) :] for name in UNSIZED_CONVERSIONS]
            yield "opcode", replace(node, opcode=chooser.choice(others), form=None)
            if sizes:
                yield "size", replace(node, opcode=f"{stem}{chooser.choice(sizes)}", form=None)
            return
        if len(node.operands) == 1:
            yield "opcode left out", node.operands[0]
        layout = [(x.is_float, x.size, x.lanes) for x in (*own.inputs, own.output)]
        alike = [
            name
            for name, other in OPCODES.items()
            if [(x.is_float, x.size, x.lanes) for x in (*other.inputs, other.output)] == layout
            if rule.home is None or name in (rule.home.checkout.opcodes or OPCODES)
        ]
        yield "opcode", replace(node, opcode=chooser.choice(alike or [node.opcode]), form=None)
        if len(node.operands) > 1 + own.commutative:
            first, second = chooser.sample(range(len(node.operands)), 2)
            operands = list(node.operands)
            operands[first], operands[second] = operands[second], operands[first]
            yield "operand order", replace(node, operands=tuple(operands))


def mutants(rules: list[Rule], chooser: random.Random) -> Iterator[tuple[str, Rule, Rule, str]]:
    """The kind of change, the original, the mutant, and the first mode in which it fails."""
    for rule in shuffled_by_line(rules, chooser):
        changes = [(old, *x) for old in nodes(rule.replace) for x in one_token_changes(rule, old, chooser)]
        kinds = Counter(kind for _, kind, _ in changes)  # each kind that the rule allows is as likely
        weights = [1 / kinds[kind] for _, kind, _ in changes]
        for old, kind, new in chooser.choices(changes, weights, k=3) if changes else ():
            mutant = edited(rule, lambda node, old=old, new=new: new if node is old else node)
            if mutant.text != rule.text and (mode := failing_mode(mutant)):
                yield kind, rule, mutant, mode
                break


def without_conditions(rule: Rule) -> Rule:
    """A `#` stays. So do conditions on the program around a match."""

    def edit(node: Node) -> Node:
        is_assumed = isinstance(node, Variable) and assumed(rule, node).assumes_something
        return replace(node, condition=None) if is_assumed else node

    return replace(edited(rule, edit), when=None)


def matched(instance: Instance, way: FloatMode, with_defined_result: bool) -> Term:
    """An analysis of trailing zeros is taken to find them all, and the search to pick zeros."""
    obligation = Obligation(instance, way)
    term = obligation.matchable & (~obligation.never_defined if with_defined_result else TRUE)
    unknowns = {x: x.like(-1 if x.width == 7 else 0) for x in variables(term) if x.param.startswith("?")}
    return substitute(term, unknowns)


def is_as_weak(repair: Repair, original: Rule) -> bool:
    """Whether the repair matches all that the original does, by the solver."""
    if len(repair.rules) > 1 or repair.rules[0].condition != original.condition:
        return False
    (rule,) = repair.rules
    pairs = list(zip(nodes(rule.search), nodes(original.search), strict=False))
    for new, old in pairs:
        if isinstance(old, Expression) and not (isinstance(new, Expression) and new.head == old.head):
            return False
    own = {(x.sizing.sizes, x.mode): x for x in counted_instances(rule)}
    for instance in counted_instances(original):
        if not any(decide(~matched(instance, x, True), Budget(5)).refuted for x in instance.ways):
            continue
        twins = [
            x
            for x in own.values()
            if x.mode == instance.mode and all(x.sizing[a] == instance.sizing[b] for a, b in pairs)
        ]
        if not twins or not twins[0].guarantees.constants <= instance.guarantees.constants:
            return False
        for way in instance.ways:
            claim = implies(matched(instance, way, True), matched(twins[0], way, False))
            if not decide(claim, Budget(DEFAULT_TIMEOUT)).proved:
                return False
    return True


def timed_repairs(rule: Rule, mode: str, seconds: list[float]) -> list[Repair]:
    """Without the tree, as in a worker."""
    started = process_time()
    repairs = find_repairs(replace(rule, home=None), mode, BRIEF_SECONDS, lambda: None)
    seconds.append(process_time() - started)
    if seconds[-1] > BRIEF_SECONDS:
        print(f"line {rule.line}: {rule.text} took {seconds[-1]:.0f} seconds\n", flush=True)
    return repairs


def show_miss(original: Rule, broken: Rule, repairs: list[Repair]) -> None:
    print(f"line {original.line}: {original.text} {original.when or ''}\n  broken   {broken.text}")
    print(*(f"  offered  {repair.text}" for repair in repairs), "", sep="\n", flush=True)


def times(seconds: list[float]) -> str:
    return f"CPU seconds: median {statistics.median(seconds):.2f}, most {max(seconds):.2f}"


def measure_mutants(rules: list[Rule], count: int, chooser: random.Random) -> None:
    tried, mended, restored, seconds = Counter(), Counter(), Counter(), []
    for kind, original, mutant, mode in mutants(rules, chooser):
        if not Judge(BRIEF_SECONDS).holds(original):
            continue
        repairs = timed_repairs(mutant, mode, seconds)
        first = repairs[0].rules if repairs else ()
        keeps = [(str(x.search), x.condition, x.when) for x in first] == [
            (str(mutant.search), mutant.condition, mutant.when)
        ]
        for key in (kind, "all"):
            tried[key] += 1
            mended[key] += keeps
            restored[key] += keeps and first[0].text == original.text
        if not keeps:
            show_miss(original, mutant, repairs)
        if tried["all"] == count:
            break
    rows = [[kind, tried[kind], mended[kind], restored[kind]] for kind in sorted(tried)]
    headers = ["Change", "Mutants", "First repair keeps the search", "It is the original"]
    print_table(f"One-token mutants ({times(seconds)})", headers, rows)


def measure_conditions(rules: list[Rule], count: int, chooser: random.Random) -> None:
    tried, some, first, seconds = Counter(), Counter(), Counter(), []
    for original in shuffled_by_line(
        [x for x in rules if without_conditions(x).content != x.content], chooser
    ):
        broken = without_conditions(original)
        if not (mode := failing_mode(broken)) or not Judge(BRIEF_SECONDS).holds(original):
            continue
        repairs = timed_repairs(broken, mode, seconds)
        as_weak = [is_as_weak(repair, original) for repair in repairs]
        for key in ("when" if original.when else "named", "all"):
            tried[key] += 1
            some[key] += any(as_weak)
            first[key] += any(as_weak[:1])
        if not any(as_weak):
            show_miss(original, broken, repairs)
        if tried["all"] == count:
            break
    rows = [[kind, tried[kind], some[kind], first[kind]] for kind in sorted(tried)]
    headers = ["Removed", "Rules", "A repair is at least as weak", "The first one is"]
    print_table(f"Removed conditions ({times(seconds)})", headers, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--mutants", type=int, default=300)
    parser.add_argument("--conditions", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    loaded = [rule for rule in verirules.load(*options.paths) if not rule.syntax_error]
    if options.mutants:
        measure_mutants(loaded, options.mutants, random.Random(options.seed))
    if options.conditions:
        measure_conditions(loaded, options.conditions, random.Random(options.seed))
