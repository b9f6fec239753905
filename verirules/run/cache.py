"""Decisions kept between runs, keyed by what a rule says and by the prover's own code.

The cache only saves time: if it cannot be read or written, the run goes on without it.
"""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

from ..prove.results import Decision, InstanceResult
from ..prove.settings import Settings
from ..remembered import cache_folder, code_version
from ..rules.pattern import Rule, expressions
from ..semantics.condition_lookup import deciding_texts
from ..solve.smt.solvers import installed

_FLUSH_SECONDS = 1.0
_KEPT_VERSIONS = 3
# The import contract keeps the prover from these packages. A wheel also holds the last two folders.
USERS_OF_VERDICTS = (
    "cli",
    "report",
    "gate",
    "discover",
    "lint",
    "optimizer",
    "compare",
    "ir",
    "rulesets",
    "proofs",
)


def rule_key(rule: Rule) -> str:
    """Everything about a rule that bears on its verdict. Its file, line and pass do not."""
    release = rule.release
    key = f"{rule.content} in {release.name}{'' if release.named else '?'}"
    if rule.syntax_error:
        return f"{key}: {rule.syntax_error}"
    forms = [node.form for side in (rule.search, rule.replace) for node in expressions(side) if node.form]
    meanings = [form.key for form in forms]
    conditions = [(name, extension.digest) for name, extension in rule.own_conditions]
    conditions += [(text.name, text.digest) for text in deciding_texts(rule)]
    return f"{key} with {meanings} {conditions}" if meanings or conditions else key


def prover_version() -> str:
    return code_version(without=USERS_OF_VERDICTS)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


class _Scopes(NamedTuple):
    """A row's key is its rule's digest, then one of these."""

    final: str
    within_budget: str  # for a decision that more time or another solver might change


@cache
def _scopes(settings: Settings) -> _Scopes:
    final = _digest(settings.modes, settings.sizes)
    return _Scopes(final, _digest(final, settings.timeout, installed()))


def _is_settled(instance: InstanceResult) -> bool:
    return instance.verdict != "unknown" and instance.licences_decided


class Cache:
    def __init__(self, enabled: bool = True) -> None:
        self._pending: list[tuple[str, str, str]] = []
        self._flushed = monotonic()
        self._database: sqlite3.Connection | None = None
        if enabled:
            with suppress(OSError, sqlite3.Error):
                self._database = self._open(cache_folder() / f"decisions-{prover_version()}.sqlite")

    @staticmethod
    def _open(path: Path) -> sqlite3.Connection:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            others = sorted(path.parent.glob("decisions-*.sqlite"), key=os.path.getmtime, reverse=True)
            for stale in others[_KEPT_VERSIONS - 1 :]:
                stale.unlink(missing_ok=True)
        database = sqlite3.connect(path, timeout=5)
        try:
            database.execute("pragma synchronous = off")  # a checksum guards each row instead
            database.execute("create table if not exists decisions (key primary key, decision, checksum)")
        except sqlite3.DatabaseError as error:
            database.close()
            if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                path.unlink(missing_ok=True)  # the next run starts afresh
            raise
        return database

    def _rows(self, where: str, *values: str) -> Iterator[Any]:
        if self._database is not None:
            with suppress(sqlite3.Error):
                query = f"select key, decision, checksum from decisions where {where}"
                for key, text, checksum in self._database.execute(query, values).fetchall():
                    if checksum == _digest(key, text):
                        yield json.loads(text)

    def _write(self, key: str, data: object) -> None:
        if self._database is not None:
            text = json.dumps(data, default=vars)
            self._pending.append((key, text, _digest(key, text)))
            if monotonic() - self._flushed > _FLUSH_SECONDS:
                self._flush()

    def decisions(self, rules: Iterable[str], settings: Settings) -> dict[str, Decision | None]:
        """For those of the rules that were decided with these settings. None if they left it no instance."""
        scopes, found = _scopes(settings), {}
        for rule in rules:
            prefix = _digest(rule)
            for data in self._rows("key in (?, ?)", prefix + scopes.final, prefix + scopes.within_budget):
                found[rule] = data and Decision.from_json(data)
                break
        return found

    def settled_instances(self, rule: str) -> list[InstanceResult]:
        """Those that a run at any sizes and modes has decided for good."""
        prefix = _digest(rule)
        decisions = map(
            Decision.from_json, filter(None, self._rows("key between ? and ?", prefix, prefix + "~"))
        )
        return [
            instance for decision in decisions for instance in decision.instances if _is_settled(instance)
        ]

    def put(self, rule: str, settings: Settings, decision: Decision | None) -> None:
        instances = decision.instances if decision else []
        if any(instance.method == "crashed" for instance in instances):
            return
        if decision and decision.verdict == "invalid":
            return  # the cause may pass, as when an extension is edited during the run
        scopes = _scopes(settings)
        is_final = instances and all(map(_is_settled, instances))
        self._write(_digest(rule) + (scopes.final if is_final else scopes.within_budget), decision)

    def get_answer(self, question: object) -> list[Any] | None:
        return next(self._rows("key = ?", _digest(question, installed())), None)

    def put_answer(self, question: object, answer: list[Any]) -> None:
        self._write(_digest(question, installed()), answer)

    def _flush(self) -> None:
        if self._database is not None and self._pending:
            with suppress(sqlite3.Error), self._database:
                self._database.executemany("insert or replace into decisions values (?, ?, ?)", self._pending)
        self._pending, self._flushed = [], monotonic()

    def close(self) -> None:
        self._flush()
        if self._database is not None:
            self._database.close()
