"""Linting rule files."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

from ..errors import InputError
from ..lint.dead import dead, dead_fault, stray_rules
from ..lint.fault import Fault
from ..lint.loops import loop_faults
from ..lint.passes import Passes, PassKey, place_of
from ..lint.patterns import Pattern
from ..lint.protection import protections, takers
from ..lint.relowering import relowering_faults
from ..lint.shadowing import shadow_faults
from ..lint.trial import Trial
from ..opcodes.extensions import Extension
from ..opcodes.table import UnmodelledError
from ..optimizer.pass_order import is_late
from ..prove.results import EXIT_FINDINGS, EXIT_OK, EXIT_UNDECIDED, SEVERITIES
from ..rules.discovery import Candidate
from ..rules.pattern import Rule
from ..rules.sizes import NeverMatchesError
from ..rules.vocabulary import extended
from ..run.verify import VerifyOptions, verify
from .selection import select, source_path


@dataclass
class Lint:
    rules: int  # how many were asked about
    faults: list[Fault] = field(default_factory=list)
    unread: dict[Rule, str] = field(default_factory=dict)  # rules with an opcode that has no model, and which
    files_run: list[Candidate] = field(default_factory=list)
    context: list[Rule] = field(default_factory=list)  # every rule of the files that were loaded

    @property
    def exit_status(self) -> int:
        if any(fault.severity != "note" for fault in self.faults):
            return EXIT_FINDINGS
        return EXIT_UNDECIDED if self.unread else EXIT_OK


def _note_ill_formed(rule: Rule, lint: Lint) -> None:
    try:
        Pattern(rule)
    except NeverMatchesError as error:
        lint.faults.append(dead(rule, f"no instruction has these sizes: {error}"))
    except UnmodelledError as error:
        lint.unread[rule] = str(error)
    except InputError as error:
        lint.faults.append(Fault("invalid", "error", rule, (f"invalid: {error}",)))


def runs_repeatedly(key: PassKey) -> bool:
    """Mesa repeats its core passes until nothing changes, and so does `optimize`. A driver may not."""
    path = source_path(key[0])
    return key[1].startswith("nir_opt_") or path is None or b"AlgebraicPass" not in path.read_bytes()


def loops_from(passes: Passes, is_asked: Callable[[Rule], bool]) -> Iterator[Fault]:
    """The loops that the asked rules lead into."""
    for key, listed in passes.rules.items():
        if any(map(is_asked, listed)):
            patterns = passes.patterns(key)
            asked = [pattern for pattern in patterns if is_asked(pattern.rule)]
            yield from loop_faults(Trial(patterns), asked, runs_repeatedly(key))


def _pass_faults(passes: Passes, key: PassKey, asked: list[Pattern]) -> Iterator[Fault]:
    """Every fault that the asked rules may be part of."""
    patterns = passes.patterns(key)
    yield from shadow_faults(patterns, passes.order_of(patterns[0]))
    yield from filter(None, map(dead_fault, asked))
    trial = Trial(patterns)
    yield from loop_faults(trial, asked, runs_repeatedly(key))
    if is_late(key[1]):
        others = [x for x in passes.rules if x[0] == key[0] and not is_late(x[1])]
        yield from relowering_faults(trial, asked, [x for other in others for x in passes.patterns(other)])


def _protected(patterns: list[Pattern], passes: Passes, settings: VerifyOptions) -> Iterator[Fault]:
    """Only rules that lose some matches to an earlier one need the prover."""
    exposed = [x.rule for x in patterns if any(takers(x, passes.order_of(x)).values())]
    results = verify(exposed, **settings).results
    remarks = protections(results, passes, settings)
    for rule, (remark, is_total) in remarks.items():
        if is_total:
            yield Fault("protected", "note", rule, (f"wrong on its own, but {remark}",))


def lint_rules(
    *paths: str | os.PathLike[str],
    texts: Sequence[str] = (),
    release: str | None = None,
    since: str | None = None,
    **settings: Unpack[VerifyOptions],
) -> Lint:
    """What `verirules lint` does. `settings` are keyword arguments of `verify`.

    A rule is judged among all the rules of its pass, also when `PATH:LINE` or `since` picks it out.
    """
    extensions = list(settings.pop("extensions", ()))
    chosen = select(paths, texts, release, since, extensions, settings.get("cache", True))
    every = extended(chosen.context, [*map(Extension.read, extensions)])
    places = set(map(place_of, chosen.rules))
    asked = dict.fromkeys(rule for rule in every if place_of(rule) in places)
    passes, lint = Passes(every), Lint(len(chosen.rules), files_run=chosen.files_run, context=every)
    patterns: list[Pattern] = []
    for key in dict.fromkeys((rule.file, rule.pass_name) for rule in asked):
        if own := [pattern for pattern in passes.patterns(key) if pattern.rule in asked]:
            faults = _pass_faults(passes, key, own)
            lint.faults += [x for x in faults if any(rule in asked for rule in (x.rule, *x.others))]
        patterns += own
    well_formed = {pattern.rule for pattern in patterns}
    for rule in (rule for rule in asked if rule not in well_formed):
        _note_ill_formed(rule, lint)
    faulty = {fault.rule for fault in lint.faults if fault.severity != "note"}
    lint.faults += _protected([x for x in patterns if x.rule not in faulty], passes, settings)
    for file, meaning in {rule.file: rule.release for rule in every}.items():
        if (path := source_path(file)) and Path(file) not in chosen.narrowed:
            lint.faults += stray_rules(file, path, meaning)
    lint.faults.sort(key=lambda x: (SEVERITIES.index(x.severity), x.rule.file, x.rule.line))
    return lint
