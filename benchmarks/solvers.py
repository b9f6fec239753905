"""The staged prover against the same obligations handed straight to each solver."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import accumulate

from measuring import Cost, measure, print_table

import verirules
from verirules.run.audit import Checked
from verirules.run.cache import rule_key
from verirules.solve.smt.solvers import installed

LIMIT = 5.0


def cold(rules: Sequence[verirules.Rule], jobs: int | None = None) -> tuple[verirules.Report, Cost]:
    return measure(partial(verirules.verify, rules, cache=False, jobs=jobs))


def decided(report: verirules.Report) -> int:
    return sum(report.summary[verdict] for verdict in ("proved", "refuted", "vacuous"))


def distinct_instances(report: verirules.Report) -> list[verirules.InstanceResult]:
    results = {rule_key(result.rule): result for result in report.results}.values()
    return [instance for result in results for instance in result.instances]


def print_stages(report: verirules.Report) -> None:
    counts: Counter[str] = Counter()
    seconds: dict[str, float] = {}
    for instance in distinct_instances(report):
        stage = "refuted, with its licence and witness" if instance.verdict == "refuted" else instance.method
        counts[stage or "unknown"] += 1
        seconds[stage or "unknown"] = seconds.get(stage or "unknown", 0) + instance.seconds
    rows = [(stage, count, seconds[stage]) for stage, count in counts.most_common()]
    print_table("Time by the stage that settled an instance", ["Stage", "Instances", "CPU s"], rows)


def _rules_decided(checked: list[Checked], total: int) -> int:
    left = {id(x.result) for x in checked if x.opinion.status == "unknown" and not x.instance.advisory}
    return total - len(left - {id(x.result) for x in checked if x.opinion.status == "refuted"})


def _plot(times: dict[str, list[float]], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="tight")
    axes = figure.subplots()
    for name, seconds in times.items():
        axes.plot(list(accumulate(sorted(seconds))), range(1, len(seconds) + 1), label=name)
    axes.set(
        xscale="log",
        xlim=(0.1, None),
        xlabel="CPU seconds, quickest instances first",
        ylabel="Instances decided",
    )
    axes.legend()
    figure.savefig(path)


def seconds_where_decided(checked: Sequence[Checked]) -> tuple[float, float]:
    """The solver's and verirules's, on only the instances that the solver decides."""
    done = [entry for entry in checked if entry.opinion.status != "unknown"]
    return sum(entry.opinion.seconds for entry in done), sum(entry.instance.seconds for entry in done)


def compare(rules: Sequence[verirules.Rule], solvers: Sequence[str], plot: str | None) -> None:
    rules = list({rule_key(rule): rule for rule in rules}.values())
    report, cost = cold(rules)
    instances = distinct_instances(report)
    times = {"verirules": [x.seconds for x in instances if x.verdict != "unknown"]}
    rows: list[Sequence[object]] = [
        ("verirules", decided(report), len(times["verirules"]), cost.cpu, cost.wall, int(cost.megabytes))
    ]
    disagreements = 0
    for solver in (solver for solver in solvers if solver in installed()):
        checked, used = measure(partial(verirules.cross_check, report, timeout=LIMIT, solver=solver))
        done = [entry for entry in checked if entry.opinion.status != "unknown"]
        times[solver] = [entry.opinion.seconds for entry in done]
        cpu = sum(entry.opinion.seconds for entry in checked)
        # The run also repeats the staged prover, to learn which obligations a relaxed rule rests on.
        wall = used.wall * cpu / used.cpu
        theirs, ours = seconds_where_decided(checked)
        ratios = f"{cpu / cost.cpu:.1f}x", f"{theirs / ours:.1f}x"
        rows.append(
            (solver, _rules_decided(checked, len(rules)), len(done), cpu, wall, int(used.megabytes), *ratios)
        )
        disagreements += sum(entry.disagrees for entry in checked)
    headers = [
        "Route",
        "Rules decided",
        "Instances decided",
        "CPU s",
        "Wall s",
        "Peak MiB",
        "CPU ratio",
        "On what it decides",
    ]
    title = f"{len(rules):,} distinct rules, {len(instances):,} instances; {disagreements} disagreements"
    print_table(title, headers, rows)
    if plot:
        _plot(times, plot)
