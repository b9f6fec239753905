"""Prove the hard kinds of arithmetic, and every sequence for a division by a constant.

PYTHONPATH=tests python benchmarks/arithmetic.py [--up-to 1000] [--every 1]
"""

import argparse
from collections import defaultdict
from collections.abc import Mapping, Sequence
from time import process_time

from measuring import print_table
from support.deciding import decide, rule_of
from support.division import sequences
from support.hard_rules import KINDS

from verirules.solve.budget import DEFAULT_TIMEOUT


def all_proved(title: str, kinds: Mapping[str, Sequence[object]]) -> bool:
    rows = []
    for kind, rules in kinds.items():
        proved, milliseconds = 0, []
        for rule in rules:
            started = process_time()
            result = decide(rule_of(rule), timeout=DEFAULT_TIMEOUT)
            milliseconds.append(1000 * (process_time() - started))
            if result.verdict == "proved":
                proved += 1
            else:
                print(f"{result.verdict}: {result.rule.text}")
        rows.append((kind, len(rules), proved, sum(milliseconds) / len(rules), max(milliseconds)))
    print_table(title, ["Kind", "Rules", "Proved", "Mean CPU ms", "Worst CPU ms"], rows)
    return all(count == proved for _, count, proved, *_ in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--up-to", type=int, default=1000, help="the greatest divisor")
    parser.add_argument("--every", type=int, default=1, help="take only each nth divisor")
    options = parser.parse_args()
    divisions = defaultdict(list)
    for size in (16, 32, 64):
        for divisor in range(2, options.up_to + 1, options.every):
            for search, replace in sequences(divisor, size):
                divisions[f"{search[0]}@{size}"].append((search, replace))
    results = [all_proved("Hard kinds, at all sizes and modes", KINDS), all_proved("Division", divisions)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    raise SystemExit(main())
