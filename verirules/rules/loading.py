"""Loading rules. A rule file is a Python program, so it runs in a child process with limits."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..opcodes.forms import Declaration
from ..opcodes.releases import Release, release_named
from ..processes import run_as_group
from .discovery import mesa_version, opcode_file, rule_files, shipped
from .pattern import Rule
from .syntax import parse_rule
from .vocabulary import as_declared

CPU_SECONDS = 20
WALL_SECONDS = 120
MEMORY_BYTES = 2 << 30
MAX_FILE_BYTES = 16 << 20
COMMAND_LINE = "<rule>"


def _run(name: str, release: Release, **request: Any) -> list[Rule]:
    request.update(boolean_sizes=release.boolean_sizes, seconds=CPU_SECONDS, memory=MEMORY_BYTES)
    command = [
        sys.executable,
        "-B",
        "-P",
        *["-S"] * ("source" in request),
        str(Path(__file__).with_name("runner.py")),
    ]
    with tempfile.TemporaryDirectory(prefix="verirules-") as scratch:
        try:
            finished = run_as_group(
                command,
                input=json.dumps(request).encode(),
                cwd=scratch,
                env={**os.environ, "PYTHONHASHSEED": "0"},  # a loop over a set keeps its order
                timeout=WALL_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"{name}: the rule file is still running after {WALL_SECONDS} seconds") from None
    if finished.returncode or not finished.stdout:
        raise InputError(
            f"{name}: the rule file stopped with status {finished.returncode} before its end; "
            f"it may use {CPU_SECONDS} CPU seconds and {MEMORY_BYTES >> 30} GiB"
        )
    answer = json.loads(finished.stdout)
    if "error" in answer:
        line = f":{answer['line']}" if answer["line"] else ""
        raise InputError(f"{answer.get('file', name)}{line}: {answer['error']}")
    rules = (
        parse_rule(raw, release, file=name, line=line, end_line=end_line, column=column, pass_name=pass_name)
        for pass_name, line, end_line, column, raw in answer["rules"]
    )
    tree = answer["declared"] and {
        opcode: Declaration(signature, None if flags is None else tuple(flags))
        for opcode, (signature, flags) in answer["declared"].items()
    }
    return as_declared(list(rules), release, tree)


def load_file(file: Path, release: str | None = None, name: str | None = None) -> list[Rule]:
    """The rules of one file. They report `name` as their file, if one is given."""
    if file.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{file}: a rule file may have at most {MAX_FILE_BYTES >> 20} MiB")
    meaning = release_named(release or mesa_version(file))
    return _run(name or str(file), meaning, path=str(file.absolute()), opcodes=opcode_file(file))


def _load_path(target: str, release: str | None) -> list[Rule]:
    match = None if os.path.exists(target) else re.fullmatch(r"(.+):(\d{1,9})", target)
    path = Path(match[1] if match else target)
    if match and path.is_dir():
        raise InputError(f"{target}: a line number needs a file, not a folder")
    try:
        rules = [rule for file in rule_files(path) for rule in load_file(file, release)]
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from None
    if not rules:
        raise InputError(f"{path}: no rules found: no AlgebraicPass call and no module-level list of rules")
    if match:
        rules = [rule for rule in rules if rule.line <= int(match[2]) <= rule.end_line]
        if not rules:
            raise InputError(f"{target}: no rule covers this line")
    return rules


def load(*paths: str | os.PathLike[str], release: str | None = None) -> list[Rule]:
    """The rules of files, folders and `PATH:LINE` selections; with none, the built-in rules.

    The files are executed. `release` overrides the VERSION file of the tree that holds them.
    """
    if paths:
        return [
            rule for path in dict.fromkeys(os.fspath(x) for x in paths) for rule in _load_path(path, release)
        ]
    files = sorted(shipped("rulesets").glob("*.py"))
    return [rule for file in files for rule in load_file(file, release or "26.2", f"rulesets/{file.name}")]


def parse(text: str, release: str | None = None) -> list[Rule]:
    """The rule in a piece of Python text, in which single letters are variables. The text is executed."""
    rules = _run(COMMAND_LINE, release_named(release), path=COMMAND_LINE, source=text)
    if not rules:
        raise InputError(f"{COMMAND_LINE}: no rules found")
    return rules
