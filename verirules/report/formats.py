"""The formats of a report, by name. Each is imported only when it is used."""

from importlib import import_module

from ..errors import InputError
from ..prove.results import Report
from .annotations import ANNOTATION_FORMATS, annotations_of, render_annotations

FORMATS = ("text", "json", "html", "junit", *ANNOTATION_FORMATS)


def render(report: Report, form: str) -> str:
    """The report in one of FORMATS. The text has colours, which `click.echo` and `click.unstyle` can drop."""
    if form not in FORMATS:
        raise InputError(f"unknown format {form!r}; choose from {', '.join(FORMATS)}")
    if form in ANNOTATION_FORMATS:
        return render_annotations(annotations_of(report), form)
    document: str = getattr(import_module(f"{__package__}.{form}"), f"as_{form}")(report)
    return document
