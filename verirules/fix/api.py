"""`verirules.plan_fixes`."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Unpack

from ..errors import InputError
from ..gate.review import Review
from ..prove.results import Repair, RuleResult
from ..rules.loading import COMMAND_LINE, Loader
from ..rules.pattern import Rule
from ..rules.scripts.origins import Span
from ..run.verify import Effort, verify
from ..solve.budget import DEFAULT_TIMEOUT
from .importers import names_in_importers
from .names import Names
from .plan import EditedFile, FixPlan
from .sites import EditTarget, RuleSite, edits_for
from .sizing import with_sizes
from .source import Source, UneditableError, site_of
from .trying import Attempt, Bench, meaning_of, splices_of
from .vetting import objections


def _to_mend(review: Review) -> Iterator[RuleResult]:
    for result in review.open_results:
        is_wrong = result.verdict == "refuted" and result.severity in ("error", "warning")
        if is_wrong and not result.rule.expected_to_fail:
            yield result


def _obstacle(rule: Rule, proposals: Sequence[Repair]) -> str | None:
    if not proposals:
        return "no repair was found"
    if not proposals[0].unattended:
        return f"its best repair needs review: {proposals[0].text}"
    if rule.file == COMMAND_LINE or not Path(rule.file).is_file():
        return f"it is not in a file; its repair is {proposals[0].text}"
    return None


def _place(rule: Rule) -> Hashable:
    """The same for a rule however often its file is loaded, and under whichever name."""
    return site_of(rule), meaning_of(rule)


class _FileFixer:
    def __init__(self, repairs: Mapping[Rule, Repair], others: Collection[Path], effort: Effort) -> None:
        first = next(iter(repairs))
        self.repairs, self.effort, self.path = repairs, effort, Path(first.file)
        self.source = Source(self.path.read_bytes())
        self.names = Names(self.source, names_in_importers(self.path, others))
        self.loader = Loader(
            first.release.name if first.release.named else None, cache=effort.get("cache", True)
        )
        self.reasons: dict[Span, str] = {}

    def _load(self, data: bytes) -> list[Rule]:
        return self.loader.as_if(self.path, data).rules

    def _sites(self) -> tuple[list[Rule], dict[Span, RuleSite]]:
        """The file's rules, and the texts that build those with a repair."""
        literals, wanted = self.source.literals, {_place(x): repair for x, repair in self.repairs.items()}
        spans = set(map(site_of, self.repairs))
        watched = {span: self.names.loop_variables(literals[span]) for span in spans & literals.keys()}
        self.reasons |= dict.fromkeys(spans - literals.keys(), "no tuple of this file spells the rule")
        loaded = self.loader.as_if(self.path, self.source.data, watched)
        targets: dict[Span, list[EditTarget]] = defaultdict(list)
        for rule, bindings in zip(loaded.rules, loaded.bindings, strict=False):
            if site_of(rule) in watched:
                repair = wanted.get(_place(rule))
                targets[site_of(rule)].append(EditTarget(rule, bindings, repair.rules if repair else (rule,)))
        present: set[Hashable] = set(map(_place, loaded.rules))
        for rule in self.repairs:
            if _place(rule) not in present:
                self.reasons[site_of(rule)] = "the file gives other rules now than when it was verified"
        sites = {}
        for span in sorted(targets.keys() - self.reasons.keys()):
            try:
                sized = with_sizes(targets[span], self.effort.get("timeout", DEFAULT_TIMEOUT))
            except UneditableError as error:
                self.reasons[span] = str(error)
            else:
                sites[span] = RuleSite(literals[span], sized)
        return loaded.rules, sites

    def _sound(self, bench: Bench, attempts: list[Attempt]) -> list[Attempt]:
        """The attempts that are left when the file with all their edits has passed every check."""
        while True:
            kept: list[Attempt] = []
            bench.settle(attempts, kept)
            refused = kept and dict(objections(kept, bench.rules, bench.rules_after(kept), self.effort))
            if not refused:
                return kept
            for attempt, reason in refused.items():
                attempt.reason = reason
            attempts = [attempt for attempt in kept if attempt not in refused]

    def add_to(self, plan: FixPlan) -> None:
        rules, sites = self._sites()
        edits = partial(
            edits_for, source=self.source, names=self.names, sites={x.node: x for x in sites.values()}
        )
        attempts = {span: Attempt(site, edits(site)) for span, site in sites.items()}
        kept = self._sound(
            Bench(self.source, rules, self._load), [x for x in attempts.values() if x.advance()]
        )
        for rule, repair in self.repairs.items():
            attempt = attempts.get(site_of(rule))
            if attempt and attempt in kept:
                plan.fixed[rule] = list(map(self.source.as_edit, sorted(attempt.splices)))
            else:
                reason = attempt.reason if attempt else self.reasons[site_of(rule)]
                plan.left[rule] = f"{reason}; its repair is {repair.text}"
        if kept:
            plan.files.append(EditedFile(self.path, self.source, splices_of(kept)))


def _file_plan(
    proposals: Mapping[Rule, Sequence[Repair]], others: Collection[Path], effort: Effort
) -> FixPlan:
    """Where the best repair cannot be written, the second best gets its turn."""
    best = {rule: found[0] for rule, found in proposals.items()}
    plan, again = FixPlan(), FixPlan()
    _FileFixer(best, others, effort).add_to(plan)
    if seconds := {rule: x for rule in plan.left for x in proposals[rule][1:2] if x.unattended}:
        _FileFixer(best | seconds, others, effort).add_to(again)
    return again if again.fixed.keys() > plan.fixed.keys() else plan


def plan_fixes(review: Review, *, search: bool = True, **effort: Unpack[Effort]) -> FixPlan:
    """What `verirules verify --diff` works out. Nothing is written until the plan's `write` is called.

    It covers the errors and warnings that the review leaves open. Without `search`, only repairs that the
    review already has are used. The rule files are executed again.
    """
    wrong = list(_to_mend(review))
    proposals = {result.rule: result.proposals for result in wrong}
    if search:
        # The results' rules already carry their extensions.
        again = verify(proposals, repairs=True, context=review.context, **effort | Effort(extensions=()))
        proposals |= {result.rule: result.proposals for result in again.results}
    plan = FixPlan()
    by_file: dict[Path, dict[Rule, list[Repair]]] = defaultdict(dict)
    for rule, found in proposals.items():
        if reason := _obstacle(rule, found):
            plan.left[rule] = reason
        else:
            by_file[Path(rule.file).resolve()][rule] = found
    files = set(map(Path, {rule.file for rule in review.context}))
    for repairs in by_file.values():
        try:
            part = _file_plan(repairs, files, effort | Effort(progress=None))
        except (InputError, OSError, SyntaxError, UnicodeDecodeError) as error:  # as when it is being edited
            part = FixPlan(left=dict.fromkeys(repairs, f"the file no longer loads: {error}"))
        plan.files += part.files
        plan.fixed |= part.fixed
        plan.left |= part.left
    plan.left = dict(sorted(plan.left.items(), key=lambda item: (item[0].file, item[0].line)))
    return plan
