"""Finding the rules that a rule set lacks."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import ceil
from pathlib import Path
from time import monotonic

from ..errors import InputError
from ..garbage import without_collection
from ..opcodes.releases import release_named
from ..optimizer.api import Optimizer
from ..optimizer.inputs import shader_files
from ..optimizer.rewriter import CycleError
from ..prove.settings import Settings
from ..rules.loading import parse
from ..rules.pattern import Rule
from ..rules.python_text import as_python
from ..run.ledger import find_proofs, proofs_of
from ..run.verify import Effort, verify
from ..solve.budget import DEFAULT_TIMEOUT
from ..synthesis.vocabulary import EVERY_OPCODE
from .corpus import Additions, Corpus, Effect
from .expressions import rules_for
from .merging import GivenRules
from .proposals import Proposer
from .results import Discovery, DiscoveryInterrupted, FoundRule, Measured
from .rounds import Rounds
from .selection import Gain, is_hurt

DEFAULT_SECONDS = 300.0
_SUFFIXES = (".spv", ".nir")


def input_files(shaders: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Each once, however many paths lead to it."""
    files: dict[str, Path] = {}
    for path in shaders:
        for file in shader_files(Path(path), _SUFFIXES):
            files.setdefault(os.path.realpath(file), file)
    return list(files.values())


def _proved(rules: Sequence[Rule], effort: Effort) -> dict[Rule, Additions]:
    """For each rule that `verify` passes without a warning, the rule that its text loads as."""
    if not rules:
        return {}
    release = rules[0].release
    loaded = parse(f"[{', '.join(map(as_python, rules))}]", release.name if release.named else None)
    results = {result.rule: result for result in verify(loaded, **effort).results}
    return {
        rule: {read: proofs_of(results[read])}
        for rule, read in zip(rules, loaded, strict=True)
        if read in results and results[read].verdict == "proved" and results[read].severity in (None, "note")
    }


def _harmless(corpus: Corpus, additions: Additions) -> Effect:
    """Takes rules out, the last first, until all together hurt no shader. They were adopted one by one."""
    while True:
        try:
            effect = corpus.effect_of(additions)
        except CycleError as error:
            suspects = [set(error.rules) & additions.keys() or set(additions)]
        else:
            pairs = zip(effect.shaders, effect.firings, strict=True)
            suspects = [
                {x.rule for x in fired} for shader, fired in pairs if is_hurt(shader.before, shader.after)
            ]
            if not suspects:
                return effect
        order = list(additions)
        for rule in {max(rules, key=order.index) for rules in suspects}:
            del additions[rule]


def _delivered(corpus: Corpus, given: GivenRules, gains: Mapping[Rule, Gain], effort: Effort) -> Discovery:
    guarded = given.without_loops(sorted(gains, key=gains.__getitem__, reverse=True))
    proved = _proved(list(guarded.values()), effort)
    additions: Additions = {}
    gain_of: dict[Rule, Gain] = {}
    for rule, form in guarded.items():
        additions |= proved.get(form, {})
        gain_of |= dict.fromkeys(proved.get(form, ()), gains[rule])
    effect = _harmless(corpus, additions)
    hits = Counter(firing.rule for fired in effect.firings for firing in fired)
    shaders = Counter(rule for fired in effect.firings for rule in {firing.rule for firing in fired})
    places = {firing.rule: firing.place for fired in effect.firings[::-1] for firing in fired}
    found = [
        FoundRule(x, Measured(hits[x], shaders[x], places[x], *gain_of[x])) for x in additions if hits[x]
    ]
    return Discovery(found, effect.shaders, notes=corpus.notes)


def _for_expressions(
    texts: Sequence[str], release: str | None, given: GivenRules, opcodes: frozenset[str], effort: Effort
) -> Discovery:
    found = (rule for text in texts for rule in rules_for(text, release, effort["timeout"], opcodes))
    rules = list({rule.content: rule for rule in found}.values())
    kept = given.without_loops(rules)
    notes = [f"left out, as it would loop: {rule.text}" for rule in rules if rule not in kept]
    derived = [rule for rule in kept.values() if given.derive(rule)]
    notes += [f"left out, as the given rules derive it: {rule.text}" for rule in derived]
    rules = [rule for rule in kept.values() if rule not in derived]
    proved = _proved(rules, effort)
    notes += [f"left out, as `verify` does not pass it: {x.text}" for x in rules if x not in proved]
    return Discovery([FoundRule(rule) for each in proved.values() for rule in each], notes=notes)


def discover(
    *shaders: str | os.PathLike[str],
    expressions: Sequence[str] = (),
    rules: Iterable[Rule] | None = None,
    release: str | None = None,
    options: Mapping[str, str | int] | None = None,
    seconds: float = DEFAULT_SECONDS,
    patterns: int | None = None,
    jobs: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    cache: bool = True,
    progress: Callable[[int, int], None] | None = None,
) -> Discovery:
    """Proved rules that make shaders smaller than `rules` do, by default the built-in ones.

    `shaders` are files or folders. The search ends after `seconds`, or after so many `patterns`. Instead of
    shaders, `expressions` give patterns to replace or rules to generalize, as Python text, which is executed.
    """
    if bool(shaders) == bool(expressions):
        raise InputError("give either shaders or -e" + (", not both" if shaders else ""))
    if not 0 < seconds <= 1e6 or (patterns is not None and patterns < 1):
        raise InputError("the time must be above 0 and at most 1e6 seconds, and the patterns at least 1")
    Settings.checked(None, None, timeout)
    files = input_files(shaders)
    effort = Effort(jobs=jobs, timeout=timeout, cache=cache)
    prover = partial(find_proofs, jobs=jobs, timeout=timeout, cache=cache, progress=progress)
    optimizer = Optimizer(rules, options=options, prover=prover)
    given = GivenRules(optimizer, options or {})
    meaning = release_named(release) if release or not optimizer.rules else optimizer.rules[0].release
    if expressions:
        opcodes = EVERY_OPCODE - given.lowered
        if rules is None:  # the built-in ones stand in only for shaders
            given = GivenRules(Optimizer([]), {})
        elif meaning.named:
            release = meaning.name
        return _for_expressions(expressions, release, given, opcodes, effort)
    with without_collection():
        corpus = Corpus(files, optimizer)
        rounds = Rounds(corpus, given, Proposer(given.usable_opcodes, jobs, cache), meaning)
    started = monotonic()

    def step() -> None:
        if progress:
            share = max(
                (monotonic() - started) / seconds, len(rounds.searched) / (patterns or len(rounds.seen))
            )
            progress(min(ceil(1000 * share), 999), 1000)

    def found_so_far() -> Discovery:
        discovery = _delivered(corpus, given, rounds.selection.gains, effort)
        return replace(discovery, patterns=len(rounds.seen), searched=len(rounds.searched))

    try:
        rounds.run(started + seconds, patterns, step)
        return found_so_far()
    except KeyboardInterrupt:
        raise DiscoveryInterrupted(found_so_far()) from None
