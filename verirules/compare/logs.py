"""Which dumps to compare with which: those of two files, or those that follow each other in a log."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from ..errors import InputError
from ..ir.comparable import Dump
from ..ir.nir.dumps import ends_in_header, starts_afresh


class Pair(NamedTuple):
    shader: str  # tells it from the other shaders of its file
    before: Dump
    after: Dump
    pass_name: str | None = None
    may_be_a_restart: bool = False  # the pass is the one that made the shader's first dump


def _titles(dumps: list[Dump]) -> list[str]:
    """A shader is known by its stage and its name, and by its line if that is not enough."""
    titles = []
    for dump in dumps:
        identity = dump.identity
        stage = (identity.get("shader") or identity.get("stage") or "").removeprefix("MESA_SHADER_").lower()
        name = identity.get("name") or identity.get("label") or identity.get("entry points")
        titles.append(" ".join(filter(None, [stage, "shader", name])))
    counts = Counter(titles)
    return [
        f"{title} of line {dump.start + 1}" if counts[title] > 1 else title
        for title, dump in zip(titles, dumps, strict=True)
    ]


def _refuse_strangers(before: Dump, after: Dump) -> None:
    if before.format != after.format:
        raise InputError(
            f"{after.location}: this is {after.format}, but {before.location} is {before.format}; "
            "both must be in one format"
        )
    for field, value in before.identity.items():
        other = after.identity.get(field)
        if value and other and value != other and field != "phase":
            label = "stage" if field == "shader" else field
            raise InputError(
                f"{after.location}: this is not the shader of {before.location}: "
                f"{label} {other!r} here, {value!r} there"
            )


def pairs_of_files(before: list[Dump], after: list[Dump]) -> list[Pair]:
    for pair in zip(before, after, strict=False):
        _refuse_strangers(*pair)
    if len(before) != len(after):
        raise InputError(
            f"{before[0].file} and {after[0].file} hold {len(before)} and {len(after)} dumps, which cannot "
            "be paired; to check each step of a log, give only the log"
        )
    return [Pair(*pair) for pair in zip(_titles(before), before, after, strict=True)]


def _may_be(cut: Dump, whole: Dump) -> bool:
    """Whether a header, as far as it goes, names that shader."""
    return all(whole.identity.get(field, "").startswith(value) for field, value in cut.identity.items())


def _compilations(dumps: list[Dump]) -> list[list[Dump]]:
    """The dumps of each shader. Those of several may be interleaved."""
    found: list[list[Dump]] = []
    latest: dict[frozenset[tuple[str, str]], list[Dump]] = {}
    for dump in dumps:
        if ends_in_header(dump) and (own := next((x for x in reversed(found) if _may_be(dump, x[0])), None)):
            own.append(dump)  # so that its step is unknown, and not passed over
            continue
        identity = frozenset(dump.identity.items())
        if identity not in latest or starts_afresh(latest[identity][-1], dump):
            latest[identity] = []
            found.append(latest[identity])
        latest[identity].append(dump)
    return found


def pairs_in_log(dumps: list[Dump]) -> tuple[list[Pair], list[str]]:
    """The steps in the order of the log, and notes on what it does not show."""
    file, printed = dumps[0].file, [dump for dump in dumps if dump.format == "NIR"]
    if not printed:
        raise InputError(
            f"{file}: a log is what NIR_DEBUG=print gives; for {dumps[0].format}, give two files"
        )
    compilations = _compilations(printed)
    pairs, notes = [], []
    for title, listed in zip(_titles([listed[0] for listed in compilations]), compilations, strict=True):
        opening = listed[0].made_by
        pairs += [
            Pair(title, before, after, after.made_by, bool(opening) and after.made_by == opening)
            for before, after in pairwise(listed)
        ]
        if len(listed) == 1:
            notes.append(f"{listed[0].location}: not checked: this is the only dump of the {title}")
        elif opening:
            notes.append(f"{listed[0].location}: {opening} is not checked: its input is not printed")
    if not pairs:
        found = (
            "only one dump" if len(printed) == 1 else f"{len(printed)} shaders, with only one dump of each"
        )
        raise InputError(
            f"{file}: this log has {found}; give a second file, or a log of a debug build of Mesa "
            "under NIR_DEBUG=print"
        )
    return sorted(pairs, key=lambda pair: pair.after.start), notes
