"""Findings in words. Every report format says the same thing about a rule."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..gate.review import Review
from ..gate.standing import LABELS, label_of
from ..opcodes.context import MODES
from ..prove.results import SEVERITIES, Caveat, Counterexample, InstanceResult, Report, RuleResult
from ..rules.discovery import Candidate
from ..rules.loading import COMMAND_LINE
from ..rules.pattern import Rule

_MAX_LISTED_SIZINGS = 4
_MAX_LINE = 1000


def printable(line: str) -> str:
    """Text from a rule file stays text: no escape sequence or control character reaches the reader."""
    if len(line) > _MAX_LINE:
        line = f"{line[: _MAX_LINE // 2]} ... {line[-_MAX_LINE // 2 :]}"
    return line if line.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def _unique(words: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(words))


def sizing_names(instances: list[InstanceResult]) -> dict[tuple[int, ...], str]:
    """A short name for each sizing: a number if one size says it all, else the sizes that vary."""
    sizings = {tuple(instance.class_sizes): instance for instance in instances}
    varying = [sizes for sizes in zip(*sizings, strict=True) if len(set(sizes)) > 1]
    if not varying:
        return {
            key: str(x.result_size if x.result_size > 1 else max([1, *x.sizes.values()]))
            for key, x in sizings.items()
        }
    columns = {name: tuple(x.sizes[name] for x in sizings.values()) for name in instances[0].sizes}
    columns["result"] = tuple(x.result_size for x in sizings.values())
    owners = {sizes: name for name, sizes in reversed(columns.items())}
    if len(varying) == 1 and varying[0] in owners:
        return dict(zip(sizings, map(str, varying[0]), strict=True))
    return {
        key: " ".join(f"{owners.get(sizes, 'inner')}@{sizes[row]}" for sizes in varying)
        for row, key in enumerate(sizings)
    }


def _sizes(names: list[str], unit: bool = True) -> str:
    if all(name.isdigit() for name in names):
        return ", ".join(names) + ("" if not unit else " bit" if names == ["1"] else " bits")
    more = len(names) - _MAX_LISTED_SIZINGS
    return ", ".join(names[:_MAX_LISTED_SIZINGS]) + (f" and {more} more sizings" if more > 0 else "")


def _extent(instances: list[InstanceResult], verdict: str, word: str) -> str:
    """Such as "wrong at 64 bits; proved at 8, 16, 32"."""
    names = sizing_names(instances)

    def sizes_of(chosen: Iterable[InstanceResult]) -> list[str]:
        return _unique(names[tuple(instance.class_sizes)] for instance in chosen)

    modes = [mode for mode in MODES if any(instance.mode == mode for instance in instances)]
    groups: dict[str, list[str]] = {}
    for mode in modes:
        if found := sizes_of(x for x in instances if (x.mode, x.verdict) == (mode, verdict)):
            groups.setdefault(_sizes(found), []).append(mode)
    places = [
        f"at {sizes}" + ("" if listed == list(MODES) or modes == ["ieee"] else f" in {', '.join(listed)}")
        for sizes, listed in groups.items()
    ]
    parts = [f"{word} {' and '.join(places)}"]
    open_sizes = sizes_of(x for x in instances if x.verdict != "proved")
    if proved := [name for name in sizes_of(instances) if name not in open_sizes]:
        parts.append(f"proved at {_sizes(proved, unit=False)}")
    if clean := [m for m in modes if all(x.verdict == "proved" for x in instances if x.mode == m)]:
        parts.append(f"proved in {', '.join(clean)}")
    return "; ".join(parts)


def shown_instance(result: RuleResult) -> InstanceResult | None:
    """The refuted instance that says most: the worst, in the plainest mode, at the most familiar size."""
    return min(
        (instance for instance in result.instances if instance.counterexample),
        key=lambda x: (
            x.advisory,
            SEVERITIES.index(x.severity or "note"),
            MODES.index(x.mode),
            sum(size != 32 for size in x.class_sizes),
        ),
        default=None,
    )


def circumstances(result: RuleResult, shown: InstanceResult) -> list[str]:
    """The sizes and mode of the counterexample, unless the line above leaves no doubt."""
    peers = [x for x in result.instances if x.advisory <= shown.advisory]
    example = shown.counterexample
    wrong = {tuple(x.class_sizes) for x in peers if x.verdict == "refuted"}
    if example is None or (len(wrong) == 1 and shown.mode == "ieee"):
        return []
    sizing = _sizes([sizing_names(peers)[tuple(shown.class_sizes)]])
    floats = " and ".join(map(str, example.mode_sizes))
    return [f"at {sizing}" + (f", with {floats}-bit floats in {shown.mode}:" if floats else ":")]


def witness_lines(example: Counterexample) -> list[str]:
    lines = [f"{name} = {value}" for name, value in example.shown_inputs.items()]
    lines += [f"search   {example.search_steps}", f"replace  {example.replace_steps}"]
    return lines + ([example.remark] if example.remark else [])


def _refutation(result: RuleResult, shown: InstanceResult, with_witness: bool) -> list[str]:
    example = shown.counterexample
    assert example is not None
    peers = [instance for instance in result.instances if instance.advisory <= shown.advisory]
    lines = [_extent(peers, "refuted", "wrong")]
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
        return [_extent(binding, "unknown", "undecided"), hint]
    if result.reason:
        return [f"{'can never match' if result.verdict == 'vacuous' else result.verdict}: {result.reason}"]
    lines = _refutation(result, shown, with_witness) if shown else []
    for caveat in shown_caveats(result):
        lines.append(caveat.message)
        is_shown = shown and caveat.example and caveat.example == shown.counterexample
        if with_witness and caveat.example and not is_shown:
            lines += witness_lines(caveat.example)
    return lines


def advice(result: RuleResult) -> list[str]:
    """What to write instead."""
    repairs = [f"{'or' if index else 'repair':<9}{text}" for index, text in enumerate(result.repairs)]
    return repairs + [f"also holds without {part}: {text}" for part, text in result.needless]


def conditions_of(rule: Rule) -> list[str]:
    lines = [] if rule.condition == "true" else [f"if {rule.condition}"]
    return [*lines, f"when {rule.when}"] if rule.when else lines


def more_from_line(count: int) -> list[str]:
    return [f"and {counted(count, 'more rule')} from this line"] if count else []


def standing_lines(result: RuleResult, review: Review) -> list[str]:
    lines = [review.remarks[result.rule]] if result.rule in review.remarks else []
    if review.comparison and result.rule in review.comparison.worsened:
        lines.append("the baseline has this rule, but it now fails in a way that was not accepted")
    return lines


def rule_details(result: RuleResult, review: Review) -> list[str]:
    """All that a report says under a rule's text."""
    return conditions_of(result.rule) + details(result) + standing_lines(result, review) + advice(result)


@dataclass
class Finding:
    """The rules that one line of a file made and that fail alike."""

    label: str
    results: list[RuleResult]

    @property
    def first(self) -> RuleResult:
        return self.results[0]


def finding_details(finding: Finding, review: Review) -> list[str]:
    return rule_details(finding.first, review) + more_from_line(len(finding.results) - 1)


def findings(report: Report) -> list[Finding]:
    """Worst first, then in the order of the files. What a baseline accepts is left out."""
    groups: dict[object, Finding] = {}
    review = Review.of(report)
    for result in review.open_results:
        if label := label_of(result):
            rule = result.rule
            # Rules that are merely written on one line stay apart.
            place = rule if rule.file == COMMAND_LINE else (rule.file, rule.line, rule.column)
            key = (label, result.verdict, result.reason, place, review.remarks.get(rule))
            groups.setdefault(key, Finding(label, [])).results.append(result)
    return sorted(groups.values(), key=lambda finding: LABELS.index(finding.label))


def run_lines(files: Iterable[Candidate]) -> list[str]:
    """The user knows of the files that were named."""
    return [f"ran {file.path}" for file in files if file.purpose is not None]


def scope_lines(review: Review) -> list[str]:
    """The files that were run, what `--since` and a baseline left out, and the entries that it can lose."""
    lines = run_lines(review.files_run) + review.notes
    if review.since is not None:
        count = len(review.results) + review.skipped
        lines.append(f"{counted(count, 'rule') if count else 'No rule'} changed since {review.since}.")
    if review.comparison:
        lines.append(f"The baseline accepts {counted(len(review.comparison.accepted), 'finding')}.")
    return lines + stale_lines(review)


def stale_lines(review: Review) -> list[str]:
    stale = review.comparison.stale if review.comparison else []
    lines = [f"no longer occurs: {entry.rule.file}: {entry.rule.text}" for entry in stale]
    return [*lines, "`verirules baseline --prune` drops such entries."] if stale else []
