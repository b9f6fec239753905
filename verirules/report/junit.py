"""JUnit XML: a suite for each pass, a test case for each rule."""

from collections import defaultdict
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..gate.review import Review
from ..prove.results import Report, RuleResult
from .annotations import repository_path
from .cases import case_names, case_of
from .findings import printable

_ELEMENTS = {"failed": "failure", "undecided": "error", "tolerated": "skipped"}


def _seconds(results: list[RuleResult]) -> str:
    return f"{sum(instance.seconds for result in results for instance in result.instances):.3f}"


def _counts(parent: Element) -> dict[str, str]:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error"}
    return {name: str(len(parent.findall(f".//{tag}"))) for name, tag in tags.items()}


def as_junit(report: Report) -> str:
    review = Review.of(report)
    rules = [result.rule for result in review.results]
    names = dict(zip(rules, case_names(rules), strict=True))
    passes: dict[tuple[str, str], list[RuleResult]] = defaultdict(list)
    for result in review.results:
        passes[result.rule.file, result.rule.pass_name].append(result)
    root = Element("testsuites", name="verirules", time=_seconds(review.results))
    for (file, pass_name), results in passes.items():
        path = printable(repository_path(file))
        suite = SubElement(root, "testsuite", name=printable(pass_name) or path, file=path)
        for result in results:
            test = SubElement(
                suite, "testcase", classname=path, name=names[result.rule], time=_seconds([result])
            )
            case = case_of(result, review)
            if case.outcome in _ELEMENTS:
                SubElement(test, _ELEMENTS[case.outcome], message=case.headline).text = case.text
        skipped = str(len(suite.findall(".//skipped")))
        suite.attrib.update(_counts(suite), skipped=skipped, time=_seconds(results))
    root.attrib.update(_counts(root))
    indent(root)
    # Character references make the document the same under any encoding of the output.
    body: bytes = tostring(root, "us-ascii")
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + body.decode()
