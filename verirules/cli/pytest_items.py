"""Rules as pytest items. `pytest_verirules` registers this when it is given rules."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from ..errors import InputError
from ..gate.baseline import Acceptance, Entry
from ..gate.comments import misplaced_comments, stale_comments
from ..gate.review import Review
from ..gate.selection import select
from ..gate.storage import read_baseline
from ..prove.results import SEVERITIES
from ..prove.settings import Settings
from ..report.cases import RuleCase, case_names, case_of, comment_case
from ..report.findings import printable, run_lines
from ..rules.comments import rules_by_comment
from ..rules.pattern import Rule
from ..run.verify import verify
from ..solve.budget import DEFAULT_TIMEOUT

# Under xdist, a worker is handed tests as it goes, so it proves only a little ahead.
_XDIST_BATCH = 50


class RuleItem(pytest.Item):
    def __init__(self, *, rule: Rule, tests: "RuleTests", **node: Any) -> None:
        super().__init__(**node)
        self.rule, self._tests = rule, tests
        self.add_marker("verirules")

    def runtest(self) -> None:
        case = self._tests.case_for(self)
        if case.outcome == "tolerated":
            pytest.xfail(case.headline)
        if case.outcome != "passed":
            pytest.fail(case.text, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.rule.line - 1, f"rule at line {self.rule.line}"


class RuleCollector(pytest.File):
    def __init__(self, *, rules: list[Rule], tests: "RuleTests", **node: Any) -> None:
        super().__init__(**node)
        self._rules, self._tests = rules, tests

    def collect(self) -> Iterator[RuleItem]:
        for rule, name in zip(self._rules, case_names(self._rules), strict=True):
            yield RuleItem.from_parent(self, name=name, rule=rule, tests=self._tests)


class RuleTests:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._cases: dict[Rule, RuleCase] = {}
        self._entries: dict[Rule, Entry] = {}
        self._remarks: list[str] = []
        self._context: list[Rule] = []
        self._selected: list[Rule] = []
        named = (self._option("severity") or "note").lower()
        if named not in SEVERITIES:
            raise pytest.UsageError(f"--verirules-severity: choose from {', '.join(SEVERITIES)}")
        self._severity = named
        config.addinivalue_line("markers", "verirules: a rewrite rule, checked by verirules")
        try:
            self._timeout = float(self._option("timeout") or DEFAULT_TIMEOUT)
            Settings.checked(None, None, self._timeout)
        except (ValueError, InputError) as error:
            raise pytest.UsageError(f"--verirules-timeout: {error}") from None

    def _option(self, name: str) -> str | None:
        given: str | None = self._config.getoption(f"verirules_{name}")
        return given if given is not None else self._config.getini(f"verirules_{name}") or None

    def _load(self) -> list[Rule]:
        config = self._config
        paths = config.getoption("verirules") or config.getini("verirules")
        chosen = select(paths, release=self._option("release"), since=self._option("since"))
        self._remarks = run_lines(chosen.files_run) + chosen.notes
        if (file := self._option("baseline")) is not None:
            from_ini = config.inipath is not None and config.getoption("verirules_baseline") is None
            baseline = read_baseline(config.inipath.parent / file if config.inipath and from_ini else file)
            self._entries = baseline.apart_from(chosen.unchanged).entries_of(chosen.rules)
        self._context, self._selected = chosen.context, chosen.rules
        faults = Review([], severity=self._severity, comment_faults=[*misplaced_comments(chosen)]).open_faults
        self._cases |= {fault.rule: comment_case(fault) for fault in faults}
        return chosen.rules + [fault.rule for fault in faults]

    def _decide(self, rules: list[Rule], jobs: int | None) -> None:
        """Whether a comment is stale depends on all the rules that it stands by."""
        sharing = rules_by_comment(self._selected)
        others = [x for rule in rules if rule.accept for x in sharing[rule.file, rule.accept]]
        review = Review.of(verify(dict.fromkeys(rules + others), jobs=jobs, timeout=self._timeout))
        review.severity, review.comparison = self._severity, Acceptance.of(review.unaccepted, self._entries)
        review.comment_faults = list(stale_comments(review.results, self._context))
        self._cases |= {result.rule: case_of(result, review) for result in review.results}
        stale = {(fault.rule.file, fault.rule.line): fault for fault in review.open_faults}
        for (file, comment), (first, *_) in sharing.items():
            if fault := stale.get((file, comment.line)):
                self._cases[first] = comment_case(fault)

    @pytest.hookimpl(tryfirst=True)  # before -k and -m deselect
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        by_file: dict[Path, list[Rule]] = defaultdict(list)
        try:
            for rule in self._load():
                by_file[Path(rule.file).absolute()].append(rule)
        except InputError as error:
            raise pytest.UsageError(str(error)) from None
        for path, rules in by_file.items():
            name = Path(os.path.relpath(path, self._config.rootpath)).as_posix()
            items += session.genitems(
                RuleCollector.from_parent(session, path=path, nodeid=name, rules=rules, tests=self)
            )

    def pytest_report_collectionfinish(self) -> list[str]:
        return [printable(f"verirules: {line}") for line in self._remarks]

    def case_for(self, item: RuleItem) -> RuleCase:
        """Starting the prover costs more than most proofs, so the selected rules are proved together."""
        if item.rule not in self._cases:
            later = item.session.items[item.session.items.index(item) :]
            rules = [x.rule for x in later if isinstance(x, RuleItem) and x.rule not in self._cases]
            in_xdist = hasattr(self._config, "workerinput")
            batch, jobs = (rules[:_XDIST_BATCH], 1) if in_xdist else (rules, None)
            self._decide(batch, jobs)
        return self._cases.get(item.rule) or RuleCase("undecided", text="the rule has no instance to check")
