"""Who has a rule turned on. The answers are kept, since finding them reads every source file of a tree."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from ...remembered import remembered
from ...rules.discovery import tree_root
from ...rules.pattern import Rule

_SUFFIXES = (".c", ".cc", ".cpp", ".h", ".hpp", ".rs")
_COMMON_CODE = "src/compiler/"


class Reach(NamedTuple):
    by_default: bool  # it is on with no option set
    on: list[str]
    perhaps: list[str]  # on some hardware or stages, or by a value that could not be read
    off: list[str]


def _is_one_drivers(rule: Rule) -> bool:
    return rule.home is not None and not rule.home.rule_file.startswith(_COMMON_CODE)


def remoteness(rule: Rule, reach: Reach | None) -> int:
    """0 for a rule that is on by default, 1 behind an option, 2 in a driver's pass, 3 if on for none."""
    if reach and reach.off and not reach.on and not reach.perhaps:
        return 3
    if _is_one_drivers(rule):
        return 2
    return 1 if reach and not reach.by_default else 0


def _stamps(root: Path) -> dict[str, tuple[int, int]]:
    """Each source file but the tests, with what tells that it changed."""
    stamps, start = {}, len(os.path.join(root, ""))
    for folder, subfolders, names in os.walk(root / "src"):
        subfolders[:] = sorted(name for name in subfolders if name not in ("test", "tests"))
        for name in sorted(name for name in names if name.endswith(_SUFFIXES)):
            with suppress(OSError):
                found = os.stat(path := f"{folder}/{name}")
                stamps[path[start:]] = found.st_size, found.st_ctime_ns
    return stamps


def _states(root: Path, conditions: list[str], use_cache: bool) -> list[dict[str, str]]:
    stamps = _stamps(root)

    def answer() -> list[Any]:
        from .evaluation import TreeOptions, drivers_of  # a warm run needs no C parser and no NumPy

        files = [file for file in stamps if not file.startswith(_COMMON_CODE)]
        stored = remembered(("option tables", str(root), stamps), lambda: drivers_of(root, files), use_cache)
        return list(map(TreeOptions(root, stored).states, conditions))

    return remembered(("drivers", str(root), stamps, conditions), answer, use_cache)


def _by_default(conditions: list[str]) -> list[Any]:
    from ...lint.switches import is_on

    return [is_on(condition, frozenset()) for condition in conditions]


def _that_run(rule: Rule, states: dict[str, str]) -> dict[str, str]:
    """A driver's own pass runs in no other."""
    if rule.home is None or not _is_one_drivers(rule):
        return states
    folders = PurePosixPath(rule.home.rule_file).parts
    return {name: states[name] for name in [name for name in folders if name in states][-1:]}


def reaches(rules: Iterable[Rule], use_cache: bool) -> dict[Rule, Reach]:
    """For the rules that have a condition."""
    rules = [rule for rule in rules if rule.condition != "true"]
    if not rules:
        return {}
    conditions = sorted({rule.condition for rule in rules})
    defaults = remembered(("by default", conditions), lambda: _by_default(conditions), use_cache)
    by_default = dict(zip(conditions, defaults, strict=True))
    root_of = cache(lambda file: tree_root(Path(file)))
    by_root: dict[Path, list[Rule]] = defaultdict(list)
    for rule in rules:
        if rule.home and "options" in rule.condition and (root := root_of(rule.file)):
            by_root[root].append(rule)
    states: dict[Rule, dict[str, str]] = defaultdict(dict)
    for root, members in by_root.items():
        asked = sorted({rule.condition for rule in members})
        answers = dict(zip(asked, _states(root, asked, use_cache), strict=True))
        states |= {rule: _that_run(rule, answers[rule.condition]) for rule in members}

    def those(rule: Rule, state: str) -> list[str]:
        return [name for name, its in states[rule].items() if its == state]

    return {
        rule: Reach(by_default[rule.condition], those(rule, "on"), those(rule, "perhaps"), those(rule, "off"))
        for rule in rules
    }
