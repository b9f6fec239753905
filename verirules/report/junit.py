"""JUnit XML: a suite for each pass, a test case for each rule."""

from collections import defaultdict
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..gate.review import Review
from ..prove.results import Report
from ..rules.pattern import Rule
from .annotations import repository_path
from .cases import RuleCase, case_names, case_of, comment_case
from .findings import printable

_ELEMENTS = {"failed": "failure", "undecided": "error", "tolerated": "skipped"}


class _Test(NamedTuple):
    rule: Rule
    case: RuleCase
    seconds: float


def _seconds(tests: list[_Test]) -> str:
    return f"{sum(test.seconds for test in tests):.3f}"


def _counts(parent: Element) -> dict[str, str]:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error"}
    return {name: str(len(parent.findall(f".//{tag}"))) for name, tag in tags.items()}


def as_junit(report: Report) -> str:
    review = Review.of(report)
    tests = [_Test(x.rule, case_of(x, review), sum(y.seconds for y in x.instances)) for x in review.results]
    tests += [_Test(fault.rule, comment_case(fault), 0.0) for fault in review.open_faults]
    rules = [test.rule for test in tests]
    names = dict(zip(rules, case_names(rules), strict=True))
    passes: dict[tuple[str, str], list[_Test]] = defaultdict(list)
    for test in tests:
        passes[test.rule.file, test.rule.pass_name].append(test)
    root = Element("testsuites", name="verirules", time=_seconds(tests))
    for (file, pass_name), members in passes.items():
        path = printable(repository_path(file))
        suite = SubElement(root, "testsuite", name=printable(pass_name) or path, file=path)
        for test in members:
            element = SubElement(
                suite, "testcase", classname=path, name=names[test.rule], time=_seconds([test])
            )
            if test.case.outcome in _ELEMENTS:
                SubElement(
                    element, _ELEMENTS[test.case.outcome], message=test.case.headline
                ).text = test.case.text
        skipped = str(len(suite.findall(".//skipped")))
        suite.attrib.update(_counts(suite), skipped=skipped, time=_seconds(members))
    root.attrib.update(_counts(root))
    indent(root)
    # Character references make the document the same under any encoding of the output.
    body: bytes = tostring(root, "us-ascii")
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + body.decode()
