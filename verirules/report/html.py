"""One self-contained HTML page. It loads nothing, and needs its script only to search and to pick a cell."""

from collections import Counter
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from ..gate.review import Review
from ..gate.standing import LABELS, instance_label, label_of
from ..prove.results import Report, RuleResult
from .annotations import repository_path
from .findings import printable, rule_details, scope_lines, shown_instance, witness_lines
from .grid import grid_of, how_decided

_ORDER = (*LABELS, "accepted", "proved")


def _row(result: RuleResult, review: Review, path: str) -> dict[str, Any]:
    return {
        "result": result,
        "rule": result.rule,
        "label": "accepted" if review.accepts(result) else label_of(result) or "proved",
        "place": f"{path}:{result.rule.line}",
        "lines": rule_details(result, review),
        "grid": grid_of(result),
        "shown": shown_instance(result),
    }


def as_html(report: Report) -> str:
    review = Review.of(report)
    paths = {file: repository_path(file) for file in {result.rule.file for result in review.results}}
    rows = [_row(result, review, paths[result.rule.file]) for result in review.results]
    rows.sort(key=lambda row: _ORDER.index(row["label"]))
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if isinstance(value, str) else value,
    )
    page = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8")).render(
        review=review,
        rows=rows,
        counts=Counter(row["label"] for row in rows),
        scope=scope_lines(review),
        how_decided=how_decided,
        instance_label=instance_label,
        witness_lines=witness_lines,
    )
    return page.encode("ascii", "xmlcharrefreplace").decode()
