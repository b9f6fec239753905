"""Loading rules. A rule file is a Python program, so it runs in a child process with limits."""

import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..files import note_inputs
from ..opcodes.releases import Release, release_named
from ..opcodes.text import DESTINATION_TYPE
from ..processes import run_as_group
from ..remembered import remembered
from .checkout import OPCODE_FILE, Checkout, Home, sources_at
from .comments import with_comments
from .discovery import (
    LIKENESS,
    Candidate,
    candidates,
    mesa_version,
    opcode_file,
    python_path,
    shipped,
    tree_root,
)
from .mistaken import what_to_use
from .pattern import Rule, stand_in
from .scripts.libraries import unused_lines
from .scripts.origins import Span
from .scripts.purpose import Gap, Purpose
from .syntax import parse_rule
from .vocabulary import as_declared

CPU_SECONDS = 20
WALL_SECONDS = 120
MEMORY_BYTES = 2 << 30
MAX_FILE_BYTES = 16 << 20
COMMAND_LINE = "<rule>"
_PLACE = ("pass_name", "line", "end_line", "column")


# The child imports the runner without running the package's __init__, which needs installed packages.
_START = """
import sys, types
package = sys.modules["verirules"] = types.ModuleType("verirules")
package.__path__ = sys.argv[1:]
from verirules.rules.runner import main
for name in [name for name in sys.modules if name.partition(".")[0] == "verirules"]:
    del sys.modules[name]
main()
"""


class Loaded(NamedTuple):
    rules: list[Rule]
    reads: Sequence[Path] = ()  # the user's modules and data files that went into them
    bindings: Sequence[dict[str, Any]] = ()  # for each rule that was built: see `Loader.as_if`


def _unchecked(gap: Gap, name: str, release: Release) -> Rule:
    span, text, reason = gap
    return replace(stand_in(text, f"not checked: {reason}", release, name, span), unchecked=True)


def _run(
    name: str, release: Release, import_path: Sequence[Path], number: int | None = None, **request: Any
) -> dict[str, Any]:
    request.update(boolean_sizes=release.boolean_sizes, opcode_names=sorted(LIKENESS.opcodes))
    request.update(destination_type=DESTINATION_TYPE)
    request.update(seconds=CPU_SECONDS, memory=MEMORY_BYTES, parent=os.getpid())
    flags = ["-P", "-S"] if "source" in request else ["-P"]
    command = [sys.executable, *flags, "-c", _START, str(Path(__file__).parent.parent)]
    environment = {
        **os.environ,
        "PYTHONHASHSEED": "0",  # a loop over a set keeps its order
        "PYTHONPATH": os.pathsep.join(map(str, import_path)),
    }
    with tempfile.TemporaryDirectory(prefix="verirules-") as scratch:
        try:
            finished = run_as_group(
                command,
                input=json.dumps(request).encode(),
                cwd=scratch,
                env=environment,
                timeout=WALL_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"{name}: the rule file is still running after {WALL_SECONDS} seconds") from None
    if finished.returncode or not finished.stdout:
        raise InputError(
            f"{name}: the rule file stopped with status {finished.returncode} before its end; "
            f"it may use {CPU_SECONDS} CPU seconds and {MEMORY_BYTES >> 30} GiB"
        )
    answer: dict[str, Any] = json.loads(finished.stdout)
    if "error" in answer:
        line = f":{at}" if (at := number or answer["line"]) else ""
        raise InputError(f"{answer.get('file', name)}{line}: {answer['error']}")
    return answer


def _loaded(answer: dict[str, Any], name: str, release: Release, home: Home | None = None) -> Loaded:
    rules = (
        parse_rule(
            raw,
            release,
            file=name,
            home=home,
            in_no_pass=index >= answer["given"],
            **dict(zip(_PLACE, place, strict=True)),
        )
        for index, (*place, raw) in enumerate(answer["rules"])
    )
    note_inputs(answer["reads"])
    tree = home.checkout if home else None
    unchecked = [_unchecked(Gap(*gap), name, release) for gap in answer["gaps"]]
    return Loaded(as_declared(list(rules), release, tree) + unchecked, list(map(Path, answer["reads"])))


def split_line(target: str | os.PathLike[str]) -> tuple[Path, int | None]:
    """The two parts of `PATH:LINE`."""
    match = None if os.path.exists(target) else re.fullmatch(r"(.+):(\d{1,9})", os.fspath(target))
    if match and os.path.isdir(match[1]):
        raise InputError(f"{target}: a line number needs a file, not a folder")
    return (Path(match[1]), int(match[2])) if match else (Path(target), None)


def _is_library(file: Candidate, outcome: Loaded | InputError) -> bool:
    """Whether an imported file makes no pass of its own, so that its importers stand for it."""
    if file.purpose is Purpose.GENERATOR:
        return isinstance(outcome, Loaded) and all(rule.unchecked for rule in outcome.rules)
    return file.purpose is not None


@dataclass
class Loader:
    """It runs each file once, however often its rules are asked for."""

    release: str | None = None  # overrides the VERSION file of the tree that holds a file
    import_path: list[Path] = field(default_factory=python_path)
    cache: bool = True  # keep what comparing a tree's C with the models found
    is_history: bool = False  # the files are those of a commit, so what one gives by itself may be kept
    files_run: list[Candidate] = field(default_factory=list)
    _checkouts: dict[Path, Checkout] = field(default_factory=dict)
    _outcomes: dict[tuple[str, bool], Loaded | InputError] = field(default_factory=dict)

    def _release_of(self, file: Candidate) -> Release:
        return release_named(self.release or mesa_version(file.path))

    def _gaps_of(self, file: Candidate, name: str) -> list[Rule]:
        release = self._release_of(file)
        return [_unchecked(gap, name, release) for gap in file.gaps]

    def _load(self, file: Candidate, name: str) -> Loaded:
        if advice := what_to_use(file.path):
            raise InputError(f"{name}: {advice}")
        meaning, unchecked = self._release_of(file), self._gaps_of(file, name)
        if file.purpose is Purpose.MIXED:
            return Loaded(with_comments(unchecked, file.path.read_bytes()))
        if file.path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{name}: a rule file may have at most {MAX_FILE_BYTES >> 20} MiB")
        self.files_run.append(file)
        where: dict[str, Any] = {"path": str(file.path.absolute()), "opcodes": opcode_file(file.path)}
        run = partial(_run, name, meaning, self.import_path, as_main=file.runs_as_main, **where)
        if self.cache and self.is_history and file.stands_alone:
            texts = (hashlib.sha256(Path(x).read_bytes()).hexdigest() for x in where.values() if x)
            question = "rules", *texts, file.runs_as_main, meaning.boolean_sizes, sys.version
            (answer,) = remembered(question, lambda: [run()])
        else:
            answer = run()
        loaded = _loaded(answer, name, meaning, self._home_of(file.path, meaning, answer["declared"]))
        return Loaded(with_comments(loaded.rules or unchecked, file.path.read_bytes()), loaded.reads)

    def as_if(self, path: Path, text: bytes, watched: Mapping[Span, Sequence[str]] | None = None) -> Loaded:
        """What the file would give if it held this text. The file is left as it is.

        For a rule whose tuple is `watched`, the bindings are the values that those variables had.
        """
        ((file,),) = candidates([path]).values()
        meaning, name = self._release_of(file), str(path)
        where = {"path": str(path.absolute()), "opcodes": opcode_file(path), "as_main": file.runs_as_main}
        with tempfile.TemporaryDirectory(prefix="verirules-") as scratch:
            (copy := Path(scratch, "text")).write_bytes(text)
            request: dict[str, Any] = {**where, "text_path": str(copy), "watched": [*(watched or {}).items()]}
            answer = _run(name, meaning, self.import_path, **request)
        loaded = _loaded(answer, name, meaning, self._home_of(path, meaning, answer["declared"]))
        return Loaded(with_comments(loaded.rules, text), loaded.reads, answer["bindings"])

    def _home_of(self, path: Path, release: Release, declared: dict[str, Any] | None) -> Home | None:
        if (root := tree_root(path)) is None:
            return None
        if root not in self._checkouts:
            self._checkouts[root] = Checkout(sources_at(root), release, declared, self.cache)
        return Home(self._checkouts[root], path.resolve().relative_to(root).as_posix())

    def _outcome(self, file: Candidate, name: str | None = None) -> Loaded | InputError:
        key = os.path.abspath(file.path), file.runs_as_main
        if key not in self._outcomes:
            try:
                self._outcomes[key] = self._load(file, name or str(file.path))
            except OSError as error:
                self._outcomes[key] = InputError(f"{file.path}: {error.strerror}")
            except InputError as error:
                self._outcomes[key] = error
        return self._outcomes[key]

    def file(self, file: Candidate, name: str | None = None) -> Loaded:
        """The rules report `name` as their file, if one is given."""
        if isinstance(outcome := self._outcome(file, name), InputError):
            raise outcome
        return outcome

    def reads_of(self, file: Candidate) -> Sequence[Path]:
        outcome = self._outcome(file)
        return outcome.reads if isinstance(outcome, Loaded) else ()

    def files(self, files: Iterable[Candidate]) -> dict[Path, list[Rule]]:
        outcomes = {file: self._outcome(file) for file in files}
        programs = [
            {path.resolve() for path in (file.path, *outcome.reads)}
            for file, outcome in outcomes.items()
            if isinstance(outcome, Loaded) and outcome.reads
        ]
        imported = {path.resolve() for x in outcomes.values() if isinstance(x, Loaded) for path in x.reads}
        rules = {}
        for file, outcome in outcomes.items():
            if (path := file.path.resolve()) in imported and _is_library(file, outcome):
                importers = {x for program in programs if path in program for x in program - {path}}
                rules[file.path] = self._library_rules(file, outcome, importers)
            else:
                rules[file.path] = self.file(file).rules
        return rules

    def _library_rules(
        self, file: Candidate, outcome: Loaded | InputError, importers: set[Path]
    ) -> list[Rule]:
        own = outcome.rules if isinstance(outcome, Loaded) else self._gaps_of(file, str(file.path))
        texts = (path.read_bytes() for path in importers if path.suffix == ".py" and path.is_file())
        unused = unused_lines(file.path.read_bytes(), texts) if any(x.unchecked for x in own) else set()
        return [rule for rule in own if not rule.unchecked or rule.line in unused]

    def targets(self, targets: Sequence[str | os.PathLike[str]]) -> tuple[list[Rule], list[Rule]]:
        """The rules that files, folders and `PATH:LINE` select, and all the rules of their files."""
        places = list(map(split_line, targets))
        found = candidates([path for path, _ in places])
        by_file = self.files(file for files in found.values() for file in files)
        chosen: list[Rule] = []
        for path, line in places:
            rules = [rule for file in found[path] for rule in by_file[file.path]]
            if not rules:
                raise InputError(f"{path}: no rules found: no AlgebraicPass call and no list of rules")
            if line is not None and not (rules := [x for x in rules if x.line <= line <= x.end_line]):
                raise InputError(f"{path}:{line}: no rule covers this line")
            chosen += rules
        return list(dict.fromkeys(chosen)), [rule for rules in by_file.values() for rule in rules]


def load(*paths: str | os.PathLike[str], release: str | None = None) -> list[Rule]:
    """The rules of files, folders and `PATH:LINE` selections; with none, the built-in rules.

    The files are executed. `release` overrides the VERSION file of the tree that holds them. Where a file
    has rules that could not be had, a rule marked `unchecked` stands for them, and is `unsupported`.
    """
    if paths:
        return Loader(release).targets(paths)[0]
    loader, files = Loader(release or "26.2"), sorted(shipped("rulesets").glob("*.py"))
    return [rule for file in files for rule in loader.file(Candidate(file), f"rulesets/{file.name}").rules]


def parse(text: str, release: str | None = None, number: int = 1) -> list[Rule]:
    """The rule in a piece of Python text, in which single letters are variables. The text is executed.

    `number` stands for its line, to tell several texts apart.
    """
    meaning = release_named(release)
    answer = _run(COMMAND_LINE, meaning, python_path(), number, path=COMMAND_LINE, source=text)
    rules = _loaded(answer, COMMAND_LINE, meaning).rules
    if not rules:
        raise InputError(f"{COMMAND_LINE}:{number}: no rules found")
    return [replace(rule, line=number, end_line=number) for rule in rules]


def open_checkout(path: Path, release: str | None = None) -> Checkout:
    """The Mesa tree that holds `path`. Its nir_opcodes.py is executed."""
    root, opcodes = tree_root(path), opcode_file(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if root is None or opcodes is None:
        raise InputError(f"{path}: not in a Mesa tree: there is no VERSION beside {OPCODE_FILE}")
    meaning = release_named(release or mesa_version(path))
    answer = _run(opcodes, meaning, python_path(), path=opcodes, opcodes=opcodes, source="[]")
    return Checkout(sources_at(root), meaning, answer["declared"])
