"""What the optimizer did, in the style of the shader-db reports in Mesa's commit messages."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ..optimizer.api import Firing, ShaderResult
from ..prove.results import VERDICTS
from ..rules.pattern import Rule
from .findings import counted, printable

_MEASURES = ("ALU instructions", "weighted cost", "s_cselect instructions")


def _change(pairs: Sequence[tuple[int, int]]) -> str:
    before, after = sum(pair[0] for pair in pairs), sum(pair[1] for pair in pairs)
    return f"{before} -> {after} ({(after - before) / (before or 1):+.2%})"


def _measure_lines(name: str, pairs: Sequence[tuple[int, int]]) -> Iterator[str]:
    affected = [(before, after) for before, after in pairs if before != after]
    helped = sum(after < before for before, after in affected)
    yield f"total {name}: {_change(pairs)}"
    if affected and len(pairs) > 1:
        yield f"{name} in affected programs: {_change(affected)}"
    yield f"helped: {helped}"
    yield f"HURT: {len(affected) - helped}"


def summary(shaders: Sequence[ShaderResult]) -> str:
    parts = [f"programs: {len(shaders)}"]
    for index, name in enumerate(_MEASURES):
        pairs = [(shader.before[index], shader.after[index]) for shader in shaders]
        if index < 2 or any(map(any, pairs)):  # only ACO has the third
            parts.append("\n".join(_measure_lines(name, pairs)))
    return "\n\n".join(parts)


def firing_lines(firings: Sequence[Firing]) -> Iterator[str]:
    """Each rule that fired, the busiest first, with the places beneath it."""
    places: dict[Rule, list[str]] = {rule: [] for rule, _ in Counter(x.rule for x in firings).most_common()}
    for place, rule in firings:
        places[rule].append(place)
    for rule, listed in places.items():
        yield printable(f"{len(listed)}x {rule.location}: {rule.text}")
        yield from (printable(f"    {place}") for place in dict.fromkeys(listed))


def skipped_lines(skipped: Mapping[Rule, str]) -> Iterator[str]:
    lines = (f"{rule.location}: skipped: {rule.text}: {reason}" for rule, reason in skipped.items())
    return map(printable, dict.fromkeys(lines))


def skipped_summary(skipped: Mapping[Rule, str]) -> str:
    """The first word of a reason is the verdict, if the verdict is the reason."""
    words = (reason.partition(" ")[0] for reason in skipped.values())
    counts = Counter(word if word in VERDICTS else "cannot be applied" for word in words)
    tally = ", ".join(f"{count} {why}" for why, count in counts.most_common())
    return f"note: skipped {counted(len(skipped), 'rule')}, wholly or in part: {tally}; --trace lists them"
