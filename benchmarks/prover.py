"""Prints the tables of docs/performance.md. Run it while nothing else does."""

import argparse
from pathlib import Path
from statistics import mean

import interfaces
import solvers
from measuring import print_table

import verirules

MAIN_FILE = "src/compiler/nir/nir_opt_algebraic.py"
PARTS = ("coverage", "scaling", "interfaces", "solvers")


def coverage(mesa: Path, others: list[Path]) -> None:
    everything = verirules.load(mesa)
    inputs = {
        "Main file": [rule for rule in everything if rule.file.endswith(MAIN_FILE)],
        "Driver files": [rule for rule in everything if not rule.file.endswith(MAIN_FILE)],
        **{f"Main file of {tree.name}": verirules.load(tree / MAIN_FILE) for tree in others},
    }
    runs = {name: solvers.cold(rules) for name, rules in inputs.items()}
    rows = [
        (name, *report.summary.values(), cost.cpu, cost.wall, int(cost.megabytes))
        for name, (report, cost) in runs.items()
    ]
    main = runs["Main file"][0]
    print_table("Cold runs", ["Input", *main.summary, "CPU s", "Wall s", "Peak MiB"], rows)
    solvers.print_stages(main)


def scaling(rules: list[verirules.Rule]) -> None:
    (alone, one), (paired, two) = (solvers.cold(rules, jobs) for jobs in (1, 2))
    tenth = mean(solvers.cold(rules[start::10], 2)[1].wall for start in range(10))
    verdicts = [
        [x.verdict for result in report.results for x in result.instances] for report in (alone, paired)
    ]
    rows = [
        ("Two workers against one", f"{one.wall / two.wall:.2f}x faster"),
        ("All rules against a tenth (the mean of ten)", f"{two.wall / tenth:.1f}x the time"),
        ("Instances whose verdict depends on `--jobs`", sum(map(str.__ne__, *verdicts))),
    ]
    print_table("Scaling", ["Measure", "Result"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mesa", type=Path, help="a checkout of Mesa 26.2")
    parser.add_argument(
        "--also", type=Path, action="append", default=[], help="another Mesa checkout to cover"
    )
    parser.add_argument("--only", choices=PARTS, action="append", help="print only this part")
    parser.add_argument(
        "--solver", choices=("bitwuzla", "z3"), action="append", help="compare only with this"
    )
    parser.add_argument("--every", type=int, default=1, metavar="N", help="compare on every Nth rule")
    parser.add_argument("--plot", metavar="FILE", help="draw instances decided against time")
    options = parser.parse_args()
    parts, rules = options.only or PARTS, verirules.load(options.mesa / MAIN_FILE)
    if "coverage" in parts:
        coverage(options.mesa, options.also)
    if "scaling" in parts:
        scaling(rules)
    if "interfaces" in parts:
        interfaces.run(options.mesa / MAIN_FILE, rules[0].release.name)
    if "solvers" in parts:
        solvers.compare(rules[:: options.every], options.solver or ("bitwuzla", "z3"), options.plot)


if __name__ == "__main__":
    main()
