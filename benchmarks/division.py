"""Prove every sequence for a division by a constant, at 16, 32 and 64 bits.

PYTHONPATH=tests python benchmarks/division.py [--up-to 1000] [--every 1]
"""

import argparse
from collections import Counter, defaultdict
from time import process_time

from measuring import print_table
from support.deciding import decide, rule_of
from support.division import sequences


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--up-to", type=int, default=1000, help="the greatest divisor")
    parser.add_argument("--every", type=int, default=1, help="take only each nth divisor")
    options = parser.parse_args()
    seconds: dict[tuple[str, int], list[float]] = defaultdict(list)
    proved: Counter[tuple[str, int]] = Counter()
    for size in (16, 32, 64):
        for divisor in range(2, options.up_to + 1, options.every):
            for search, replace in sequences(divisor, size):
                started = process_time()
                result = decide(rule_of((search, replace)), timeout=20.0)
                seconds[search[0], size].append(process_time() - started)
                if result.verdict == "proved":
                    proved[search[0], size] += 1
                else:
                    print(f"{result.verdict}: {result.rule.text}")
    rows = [
        (*kind, len(times), proved[kind], 1000 * sum(times) / len(times), 1000 * max(times))
        for kind, times in sorted(seconds.items())
    ]
    print_table("Division by constants", ["Opcode", "Bits", "Rules", "Proved", "Mean ms", "Worst ms"], rows)
    return int(proved.total() < sum(map(len, seconds.values())))


if __name__ == "__main__":
    raise SystemExit(main())
