"""How many of Mesa's rules the search finds again, and how many concrete ones it generalizes back.

python benchmarks/synthesis.py MESA [--seed N] [--searches 200] [--concrete 100] [--verbose]
"""

import argparse
import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import median
from time import process_time

from measuring import print_table
from rule_cases import covers, made_concrete

import verirules
from verirules.discover.expressions import replacement_for
from verirules.discover.generalize import generalize
from verirules.errors import InputError
from verirules.rules.pattern import Rule, expressions, occurrences
from verirules.synthesis.cost import Prices
from verirules.synthesis.holding import Judge
from verirules.synthesis.replacements import plainest_instance

SECONDS = 2.0  # for the proof of one instance


def costs(rule: Rule) -> tuple[int, int]:
    prices = Prices(rule, plainest_instance(rule).sizing)
    return prices[rule.search].cost, prices[rule.replace].cost


def shuffled(rules: list[Rule], seed: int, suits: Callable[[Rule], bool]) -> Iterator[Rule]:
    """Without their enabling conditions, and only those that hold so."""
    for rule in random.Random(seed).sample(rules, len(rules)):
        rule = replace(rule, condition="true")
        try:
            if suits(rule) and Judge(SECONDS).holds(rule):
                yield rule
        except InputError:
            continue


def is_short_and_cheaper(rule: Rule) -> bool:
    return len(expressions(rule.replace)) <= 3 and costs(rule)[1] < costs(rule)[0]


def has_symbols(rule: Rule) -> bool:
    return any(variable.is_constant for variable in occurrences(rule.search))


def timed(work: Callable[..., object], *arguments: object) -> tuple[object, float]:
    started = process_time()
    return work(*arguments), process_time() - started


def searches(rules: list[Rule], options: argparse.Namespace) -> list[tuple[bool, float]]:
    """A find counts if it costs no more than Mesa's, and matches all that Mesa's rule does."""
    results = []
    for rule in islice(shuffled(rules, options.seed, is_short_and_cheaper), options.searches):
        found, seconds = timed(replacement_for, replace(rule, replace=rule.search), SECONDS)
        is_met = bool(found) and costs(found)[1] <= costs(rule)[1] and covers([found], rule)
        results.append((is_met, seconds))
        if options.verbose and not is_met:
            print(f"{rule.line}: {rule.text}\n  found: {found and found.text}", flush=True)
    return results


def generalizations(rules: list[Rule], options: argparse.Namespace) -> list[tuple[bool, bool, float]]:
    """Whether the first rule alone, and whether all together, match all that Mesa's rule does."""
    dice, results = random.Random(options.seed), []
    pairs = ((rule, made_concrete(rule, dice)) for rule in shuffled(rules, options.seed, has_symbols))
    for rule, concrete in islice(((rule, x) for rule, x in pairs if x), options.concrete):
        found, seconds = timed(generalize, concrete, SECONDS)
        assert all(Judge(10 * SECONDS).holds(each) for each in found), concrete.text
        results.append((covers(found[:1], rule), covers(found, rule), seconds))
        if options.verbose and not results[-1][0]:
            lines = [f"{rule.line}: {rule.text}", f"given: {concrete.text}", *(x.text for x in found)]
            print("\n  ".join(lines), flush=True)
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mesa", type=Path)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--searches", type=int, default=200)
    parser.add_argument("--concrete", type=int, default=100)
    parser.add_argument("--verbose", action="store_true", help="show each miss")
    options = parser.parse_args()
    rules = verirules.load(options.mesa / "src/compiler/nir/nir_opt_algebraic.py")
    found, general = searches(rules, options), generalizations(rules, options)
    rows, is_met = [], True
    for name, results, column, share in (
        ("A replacement at least as cheap", found, 0, 0.9),
        ("Generalized as far, by the first rule", general, 0, 0.75),
        ("Generalized as far, by all rules", general, 1, 0.75),
    ):
        if results:
            met, seconds = sum(result[column] for result in results), [result[-1] for result in results]
            rows.append((name, len(results), met, f"{share:.0%}", median(seconds), max(seconds)))
            is_met &= met >= share * len(results) and median(seconds) <= 2
    print_table("Synthesis", ["Task", "Rules", "Met", "Wanted", "Median CPU s", "Worst CPU s"], rows)
    return 0 if is_met else 1


if __name__ == "__main__":
    raise SystemExit(main())
