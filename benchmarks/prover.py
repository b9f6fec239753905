"""Prints the tables of docs/performance.md. Run it while nothing else does."""

import argparse
import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import interfaces
import solvers
from checkouts import Checkout, Target, faster
from measuring import print_table

import verirules

MAIN_FILE = "src/compiler/nir/nir_opt_algebraic.py"
PARTS = ("coverage", "scaling", "interfaces", "solvers", "targets")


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


def _ran_out(rule: dict[str, Any]) -> bool:
    return any(x["verdict"] == "unknown" or not x["licences_decided"] for x in rule["instances"])


def _seconds(rule: dict[str, Any]) -> float:
    return sum(instance["seconds"] for instance in rule["instances"])


def _cold_targets(both: Sequence[Checkout], main_file: Path) -> Iterator[Target]:
    outputs, (earlier, ours) = zip(
        *(x.run("verify", main_file, "--format", "json") for x in both), strict=True
    )
    reports = [json.loads(output)["rules"] for output in outputs]
    yield faster("The main file, cold, wall", earlier.wall, ours.wall, 3)
    yield faster("The main file, cold, CPU", earlier.cpu, ours.cpu, 3)
    if late := {rule["line"] for report in reports for rule in report if _ran_out(rule)}:
        # Equal rules are decided once, and so are taken off once.
        lost = [
            {(x["text"], x["condition"]): _seconds(x) for x in report if x["line"] in late}
            for report in reports
        ]
        name = f"The same, less the lines where either met a time-out ({len(late)})"
        yield faster(name, earlier.cpu - sum(lost[0].values()), ours.cpu - sum(lost[1].values()), 3)
    memory = [f"{cost.megabytes:.0f} MiB" for cost in (earlier, ours)]
    yield Target(
        "Its peak memory", *memory, earlier.megabytes / ours.megabytes, "1 GiB", ours.megabytes < 1024
    )
    decided = [sum(x["verdict"] not in ("unknown", "unsupported") for x in report) for report in reports]
    yield Target(
        "Its decided rules", *map(str, decided), decided[1] / decided[0], "all", decided[1] == len(reports[1])
    )


def _hard_target(ours: Checkout, file: Path) -> Target:
    """The earlier checkout would only measure its time-out here."""
    rules = json.loads(ours.run("verify", file.resolve(), "--no-cache", "--format", "json")[0])["rules"]
    slowest, proved = max(map(_seconds, rules)), sum(rule["verdict"] == "proved" for rule in rules)
    name = f"The slowest rule of {file.name}, CPU; {proved} of {len(rules)} proved"
    return Target(name, "", f"{slowest:.2f} s", 2 / slowest, "2 s", slowest < 2 and proved == len(rules))


def targets(options: argparse.Namespace, rules: list[verirules.Rule]) -> None:
    main_file = (options.mesa / MAIN_FILE).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        both = [Checkout(Path(scratch, "earlier"), options.against), Checkout(Path(scratch, "ours"))]
        rows = [*_cold_targets(both, main_file), *interfaces.targets(both, main_file, rules, options.corpus)]
        rows += [_hard_target(both[1], file) for file in options.hard]
    checked = verirules.cross_check(solvers.cold(rules[::20])[0], timeout=solvers.LIMIT, solver="bitwuzla")
    name = "Every 20th rule, CPU, against Bitwuzla on what it decides"
    rows.append(faster(name, *solvers.seconds_where_decided(checked), 15))
    cells = [
        (x.measure, x.other, x.ours, f"{x.ratio:.2f}x", x.wanted, "yes" if x.met else "NO") for x in rows
    ]
    print_table("Targets", ["Measure", "Other", "This checkout", "Ratio", "Target", "Met"], cells)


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
    parser.add_argument("--against", type=Path, help="a checkout of commit dc78fe0, for the part `targets`")
    parser.add_argument("--corpus", type=Path, action="append", default=[], help="a folder of SPIR-V, for it")
    parser.add_argument("--hard", type=Path, action="append", default=[], help="a file of hard rules, for it")
    options = parser.parse_args()
    if "targets" in (options.only or ()) and not options.against:
        parser.error("the part `targets` needs --against")
    parts, rules = options.only or PARTS, verirules.load(options.mesa / MAIN_FILE)
    if "coverage" in parts:
        coverage(options.mesa, options.also)
    if "scaling" in parts:
        scaling(rules)
    if "interfaces" in parts:
        interfaces.run(options.mesa / MAIN_FILE, rules[0].release.name)
    if "solvers" in parts:
        solvers.compare(rules[:: options.every], options.solver or ("bitwuzla", "z3"), options.plot)
    if "targets" in parts and options.against:
        targets(options, rules)


if __name__ == "__main__":
    main()
