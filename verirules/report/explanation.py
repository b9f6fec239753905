"""`verirules explain` as text."""

import math
from collections.abc import Iterable, Iterator
from textwrap import indent

from click import style
from tabulate import tabulate

from ..gate.causes import shown_instance
from ..gate.explanation import Explanation
from ..gate.standing import label_of
from ..prove.results import Counterexample, InstanceResult, RuleResult
from ..prove.steps import witness_lines
from ..semantics.guarantees import float_nodes, shape_of
from ..terms.formats import FORMATS
from .assumptions import assumptions
from .findings import (
    advice,
    circumstances,
    counted,
    details,
    driver_lines,
    printable,
    shown_caveats,
    standing_lines,
)
from .grid import grid_of, how_decided
from .text import block

_CLAIMS = {
    "exact": "wherever the search is defined, the replacement is defined and has the same bits",
    "relaxed": "the same, with the marked nodes and those that stand in for them read over the real numbers",
}
_CAVEATS = {
    "inherited flag": "Where an inherited flag does harm",
    "idle marker": "Where the marker would make it wrong",
    "accuracy": "The worst input found",
}
_MODES = {"ftz": "denormals are flushed to zero", "rtz": "rounding is toward zero"}
_METHODS = {
    "normal form": "simplifying the two sides settled it",
    "testing": "edge values and seeded random values gave a counterexample",
    "exhaustive": "every input was tried",
    "polynomial": "the two sides are the same polynomial",
    "order": "only the order of values matters, so one proof at 16 bits covers every size",
    "case split": "it was settled case by case",
    "abstraction": "a solver proved it with the costly operations replaced by lemmas about them",
    "z3": "the SMT solver Z3 decided it",
    "bitwuzla": "the SMT solver Bitwuzla decided it",
    "crashed": "a solver crashed, overran or ran out of memory",
}


def _section(title: str, lines: Iterable[str]) -> list[str]:
    body = "\n".join(map(printable, lines))
    return [f"{style(printable(title), bold=True)}\n{indent(body, '  ')}"] if body else []


def _walk_through(example: Counterexample) -> list[str]:
    return witness_lines(example, always_by_steps=True)


def _float_gap(wanted: int, got: int, size: int) -> str:
    form = FORMATS[size]
    x, y = form.decode(wanted), form.decode(got)
    if not (math.isfinite(x) and math.isfinite(y)):
        return "one result is NaN or infinite"
    if x == y:
        return "the results differ in the sign of zero"
    first, second = (form.sign - bits if bits & form.sign else bits for bits in (wanted, got))
    relative = f", or {abs(x - y) / abs(x):.2g} of the search's value" if x else ""
    units = counted(abs(first - second), "unit")
    return f"the results differ by {abs(x - y):.3g}: {units} in the last place{relative}"


def _gap(result: RuleResult, shown: InstanceResult, example: Counterexample) -> Iterator[str]:
    rule = result.rule
    if example.search is None or example.replace is None:
        yield "the replacement is undefined here"
    elif rule.search in float_nodes(rule, shape_of(rule).widest):
        pairs = [pair for pair in zip(example.search, example.replace, strict=True) if pair[0] != pair[1]]
        yield from (_float_gap(wanted, got, shown.result_size) for wanted, got in pairs[:1])


def _in_ieee(exact: RuleResult) -> Iterator[str]:
    shown = shown_instance(exact)
    if exact.verdict == "proved":
        yield "the two sides never differ, so this mode does not need the marker"
    elif shown and shown.counterexample:
        yield from circumstances(exact, shown)
        yield from _walk_through(shown.counterexample)
        yield from _gap(exact, shown, shown.counterexample)
        if shown.holds_with and shown.holds_with != ["~"]:
            yield f"rounding never differs at this size: it is exact with {', '.join(shown.holds_with)}"
    else:
        yield "no input on which the two sides differ was found, nor a proof that there is none"


def _instances(result: RuleResult) -> Iterator[str]:
    grid = grid_of(result)
    rows = [[name, *(how_decided(x) if x else "excluded" for x in row)] for name, row in grid.rows.items()]
    yield from tabulate(rows, ["bits", *grid.modes], "plain", disable_numparse=True).splitlines()
    yield from (f"{mode}: {_MODES[mode]}" for mode in grid.modes if mode in _MODES)
    methods = dict.fromkeys(instance.method for instance in result.instances)
    yield from (f"{method}: {_METHODS[method]}" for method in methods if method in _METHODS)
    if any(instance.advisory for instance in result.instances):
        yield "a free size of 1 bit does not count towards the verdict"


def _about(result: RuleResult, explanation: Explanation) -> list[str]:
    rule, shown = result.rule, shown_instance(result)
    origin = f"read as Mesa {rule.release.name}" + (f", in {rule.pass_name}" if rule.pass_name else "")
    lines = [
        origin,
        *driver_lines(rule, explanation.review),
        *details(result, with_witness=False),
        *standing_lines(result, explanation.review),
    ]
    parts = [block(label_of(result) or "proved", rule, lines)]
    if result.instances:
        taken = assumptions(rule)
        parts += _section("Assumes", taken or ["nothing: the inputs may have any value"])
        parts += _section("Must hold", dict.fromkeys(_CLAIMS[x.semantics] for x in result.instances))
        parts += _section("Instances", _instances(result))
    if shown and shown.counterexample:
        steps = [*circumstances(result, shown), *_walk_through(shown.counterexample)]
        parts += _section("Counterexample", steps)
    for caveat in shown_caveats(result):
        if caveat.example:
            parts += _section(_CAVEATS[caveat.kind], _walk_through(caveat.example))
    if rule in explanation.as_exact:
        parts += _section("In IEEE arithmetic", _in_ieee(explanation.as_exact[rule]))
    return parts + _section("Advice", advice(result))


def as_explanation(explanation: Explanation) -> str:
    return "\n\n\n".join("\n\n".join(_about(result, explanation)) for result in explanation.review.results)
