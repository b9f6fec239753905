"""Findings in words. Every report format says the same thing about a rule."""

from collections import Counter
from collections.abc import Iterable

from ..gate.causes import instance_cause, shown_instance
from ..gate.review import Review
from ..gate.standing import at_least
from ..prove.results import SEVERITIES, Caveat, InstanceResult, RuleResult
from ..prove.steps import witness_lines
from ..rules.discovery import Candidate
from ..rules.pattern import Rule
from .sizes import extent, sizing_words

_MAX_LINE = 1000


def printable(line: str) -> str:
    """Text from a rule file stays text: no escape sequence or control character reaches the reader."""
    if len(line) > _MAX_LINE:
        line = f"{line[: _MAX_LINE // 2]} ... {line[-_MAX_LINE // 2 :]}"
    return line if line.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def circumstances(result: RuleResult, shown: InstanceResult) -> list[str]:
    """The sizes and mode of the counterexample, unless the line above leaves no doubt."""
    peers = [x for x in result.instances if x.advisory <= shown.advisory]
    example = shown.counterexample
    wrong = {tuple(x.class_sizes) for x in peers if x.verdict == "refuted"}
    if example is None or (len(wrong) == 1 and shown.mode == "ieee"):
        return []
    sizing = sizing_words(peers, shown)
    floats = " and ".join(map(str, example.mode_sizes))
    return [f"at {sizing}" + (f", with {floats}-bit floats in {shown.mode}:" if floats else ":")]


def _refutation(result: RuleResult, shown: InstanceResult, with_witness: bool) -> list[str]:
    example = shown.counterexample
    assert example is not None
    peers = [instance for instance in result.instances if instance.advisory <= shown.advisory]
    lines = [extent(peers, "refuted", "wrong")]
    if shown.advisory:
        lines.append("only a free size of 1 bit fails; the optimizer never applies the rule there")
    elif result.rule.expected_to_fail:
        but = ", which does not excuse a new or edited rule" if result.rule.is_new else ""
        lines.append(f"marked XFAIL by its author{but}")
    elif result.severity == "note" and not shown.caveats:
        lines.append("an inexact lowering")
    if shown.holds_for:
        lines.append(f"right only for {shown.holds_for}, but Mesa also applies it to others")
    elif shown.holds_with:
        lines.append(f"holds with {', '.join(shown.holds_with)}")
    elif not shown.licences_decided:
        lines.append("whether a marker would make it hold could not be decided")
    if result.severity == "error" and shown.mode != "ieee":
        in_ieee = {instance_cause(x) for x in peers if x.counterexample and x.mode == "ieee"}
        if in_ieee == {"nan-bits"}:
            lines.append("in ieee, the inputs found change only the bits of a NaN")
    if with_witness:
        lines += circumstances(result, shown) + witness_lines(example)
    return lines


def shown_caveats(result: RuleResult) -> list[Caveat]:
    """Of the refuted instances, only the one that is shown counts."""
    shown = shown_instance(result)
    instances = [x for x in result.instances if x is shown or x.verdict == "proved"]
    return [caveat for instance in instances for caveat in instance.caveats]


def details(result: RuleResult, with_witness: bool = True) -> list[str]:
    """What there is to say about a rule, under its text."""
    shown = shown_instance(result)
    if result.verdict == "unknown":
        binding = [instance for instance in result.instances if not instance.advisory]
        crashed = any(instance.method == "crashed" for instance in binding)
        hint = "a solver crashed, overran or ran out of memory" if crashed else "try a larger --timeout"
        return [extent(binding, "unknown", "undecided"), hint]
    if result.reason:
        return [f"{'can never match' if result.verdict == 'vacuous' else result.verdict}: {result.reason}"]
    lines = _refutation(result, shown, with_witness) if shown else []
    for caveat in shown_caveats(result):
        lines.append(caveat.message)
        is_shown = shown and caveat.example and caveat.example == shown.counterexample
        if with_witness and caveat.example and not is_shown:
            lines += witness_lines(caveat.example)
    return lines


def gist(result: RuleResult) -> list[str]:
    """The details that fit on one line."""
    if result.verdict == "proved":
        return [caveat.message for caveat in shown_caveats(result) if caveat.severity == result.severity][:1]
    if result.verdict == "unsupported" and result.reason:
        return [result.reason]
    lines, shown = details(result, with_witness=False)[:1], shown_instance(result)
    if result.verdict == "refuted" and shown and shown.holds_for:
        lines.append(f"right only for {shown.holds_for}")
    elif result.verdict == "refuted" and shown and shown.holds_with:
        lines.append(f"holds with {', '.join(shown.holds_with)}")
    return lines


def advice(result: RuleResult) -> list[str]:
    """What to write instead."""
    repairs = [f"{'or' if index else 'repair':<9}{text}" for index, text in enumerate(result.repairs)]
    return repairs + [f"also holds without {part}: {text}" for part, text in result.needless]


def conditions_of(rule: Rule) -> list[str]:
    lines = [] if rule.condition == "true" else [f"if {rule.condition}"]
    return [*lines, f"when {rule.when}"] if rule.when else lines


def _some(names: list[str], limit: int | None) -> str:
    if limit is None or len(names) <= limit + 1:
        return ", ".join(names)
    return f"{', '.join(names[:limit])} and {len(names) - limit} more"


def driver_lines(rule: Rule, review: Review, limit: int | None = None) -> list[str]:
    """Who turns the rule on. `limit` is for the names in one list."""
    reach = review.reaches.get(rule)
    if reach is None or not (reach.on or reach.perhaps or reach.off):
        return []
    if not reach.on and not reach.perhaps:
        return ["on for no driver in this tree"]
    if len(reach.on) > 2 * len(reach.perhaps + reach.off) + 1:
        words = "on for every driver"
        if reach.off:
            words += f" but {_some(reach.off, limit)}"
        return [f"{words}; perhaps off for {_some(reach.perhaps, limit)}" if reach.perhaps else words]
    lists = {"on": reach.on, "perhaps on": reach.perhaps}
    return ["; ".join(f"{state} for {_some(names, limit)}" for state, names in lists.items() if names)]


def standing_lines(result: RuleResult, review: Review) -> list[str]:
    rule = result.rule
    lines = [review.remarks[rule]] if rule in review.remarks else []
    if review.comparison and rule in review.comparison.worsened:
        lines.append("the baseline has this rule, but it now fails in a way that was not accepted")
    if rule.accept and result.is_accepted:
        lines.append(f"accepted at line {rule.accept.line}: {rule.accept.reason}")
    elif rule.accept and rule.accept.reason and result.verdict != "proved":
        lines.append(f"the comment at line {rule.accept.line} cannot accept what was not checked")
    return lines


def rule_details(result: RuleResult, review: Review) -> list[str]:
    """All that a report says under the text of a rule on its own."""
    setting = conditions_of(result.rule) + driver_lines(result.rule, review)
    return setting + details(result) + standing_lines(result, review) + advice(result)


def run_lines(files: Iterable[Candidate]) -> list[str]:
    """The user knows of the files that were named."""
    return [f"ran {file.path}" for file in files if file.purpose is not None]


def scope_lines(review: Review) -> list[str]:
    """The files that were run, what was left out and why, and the entries that a baseline can lose."""
    lines = run_lines(review.files_run) + review.notes
    if review.since is not None:
        count = len(review.results) + review.skipped
        lines.append(f"{counted(count, 'rule') if count else 'No rule'} changed since {review.since}.")
    if review.comparison:
        lines.append(f"The baseline accepts {counted(len(review.comparison.accepted), 'finding')}.")
    if accepted := sum(result.is_accepted for result in review.results):
        lines.append(f"Comments in the source accept {counted(accepted, 'finding')}.")
    below = Counter(
        x.severity for x in review.results if not review.accepts(x) and at_least(x, review.severity) is not x
    )
    if below:
        tally = " and ".join(counted(below[severity], severity) for severity in SEVERITIES if below[severity])
        lines.append(f"--severity {review.severity} leaves out {tally}.")
    return lines + stale_lines(review)


def stale_lines(review: Review) -> list[str]:
    stale = review.comparison.stale if review.comparison else []
    lines = [f"no longer occurs: {entry.rule.file}: {entry.rule.text}" for entry in stale]
    return [*lines, "`verirules baseline --prune` drops such entries."] if stale else []
