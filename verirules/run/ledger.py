"""The ledger in proofs/: the sizes and modes at which each built-in rule is proved.

An entry is found by a hash of the rule, of what its opcodes and conditions mean, and of the kernel's
revision, so a change to any of them leaves it unused.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any, Unpack

from ..opcodes.context import MODES, Context, FloatMode
from ..opcodes.conversion import FLOAT_SIZES, INTEGER_SIZES
from ..opcodes.releases import Release
from ..opcodes.table import OPCODES, UNSIZED_CONVERSIONS
from ..prove.results import RuleResult
from ..rules.discovery import shipped
from ..rules.pattern import Rule, expressions, occurrences
from ..semantics import REVISION
from ..semantics.conditions import CONDITIONS
from ..semantics.site import OperandUse
from ..solve.budget import DEFAULT_TIMEOUT
from ..terms.graph import Term, var
from ..terms.walk import subterms
from .cache import Cache, rule_key
from .verify import Effort, recall, verify

SCHEMA = 1

Proofs = frozenset[tuple[str, tuple[int, ...]]]  # each mode with the `Sizing.sizes` proved in it
Prover = Callable[[Sequence[Rule], Sequence[str]], Sequence[tuple[Proofs, str]]]


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def _structure(roots: list[Term]) -> str:
    number = {term: index for index, term in enumerate(subterms(*roots))}
    rows = [(term.op, term.width, term.param, [number[arg] for arg in term.args]) for term in number]
    return _digest(rows, [number[root] for root in roots])


@cache
def opcode_digest(name: str, release: Release) -> str:
    if name in UNSIZED_CONVERSIONS:
        return _digest(*(opcode_digest(f"{name}{size}", release) for size in UNSIZED_CONVERSIONS[name]))
    if name not in OPCODES:
        return name
    opcode, roots = OPCODES[name], []
    unsized = [kind for kind in (*opcode.inputs, opcode.output) if not kind.size]
    sizes = FLOAT_SIZES if any(kind.is_float for kind in unsized) else INTEGER_SIZES if unsized else (32,)
    for size in opcode.sizes or sizes:
        operands = [
            [var(f"x{index}.{lane}", kind.size or size) for lane in range(kind.lanes or 1)]
            for index, kind in enumerate(opcode.inputs)
        ]
        for mode in MODES if opcode.float_sizes(size) else MODES[:1]:
            context = Context(release, FloatMode.named(mode), choose=lambda: var("choice", 1))
            results, poison = opcode.apply(context, operands)
            roots += [*results, poison]
    traits = opcode.commutative, opcode.moves, opcode.logic, opcode.sees_zero_sign, opcode.unnarrowed
    return _digest(opcode.inputs, opcode.output, sorted(opcode.carries), traits, _structure(roots))


@cache
def _condition_digest(name: str, release: Release) -> str:
    if name not in CONDITIONS or (test := CONDITIONS[name].each_lane) is None:
        return name
    places = [OperandUse(base, release, False, flushes=True) for base in ("int", "uint", "float")]
    return _structure([test(var("v", size), at) for size in FLOAT_SIZES for at in places])


def fingerprint(rule: Rule) -> str:
    opcodes = sorted({node.opcode for side in (rule.search, rule.replace) for node in expressions(side)})
    conditions = sorted({node.condition for node in occurrences(rule.search) if node.condition})
    return _digest(
        REVISION,
        rule_key(rule),
        [opcode_digest(name, rule.release) for name in opcodes],
        [_condition_digest(name, rule.release) for name in conditions],
    )


def _fingerprints(rules: Sequence[Rule], use_cache: bool) -> list[str]:
    """Building every opcode's meaning at every size takes longer than optimizing most shaders."""
    question = "fingerprints", [rule_key(rule) for rule in rules]
    with closing(Cache(use_cache and bool(rules))) as store:
        if (answer := store.get_answer(question)) is None:
            store.put_answer(question, answer := [fingerprint(rule) for rule in rules])
    return answer


def proofs_of(result: RuleResult) -> Proofs:
    """The optimizer checks sizes, and keeps from vectors a rule whose lanes read one another."""
    if result.loses_accuracy:
        return frozenset()
    right = [x for x in result.instances if x.verdict == "proved" or x.holds_for]
    usable = (found for found in right if not found.advisory)
    return frozenset((found.mode, tuple(found.class_sizes)) for found in usable)


def _entry(result: RuleResult) -> dict[str, Any]:
    rule, proved = result.rule, sorted(proofs_of(result))
    sizings = {
        mode: " ".join(",".join(map(str, sizes)) for m, sizes in proved if m == mode) for mode in MODES
    }
    text = rule.text if rule.condition == "true" else f"{rule.text} if {rule.condition}"
    return {"rule": text, "hash": fingerprint(rule), "proved": {mode: s for mode, s in sizings.items() if s}}


def ledger_files(results: Iterable[RuleResult]) -> dict[str, str]:
    """The name and text of one file for each ruleset, with one line for each rule."""
    lines: dict[str, set[str]] = defaultdict(set)
    for result in results:
        lines[Path(result.rule.file).stem].add(json.dumps(_entry(result)))
    return {
        f"{topic}.json": f'{{"schema": {SCHEMA}, "rules": [\n' + ",\n".join(sorted(entries)) + "\n]}\n"
        for topic, entries in lines.items()
    }


def read_ledger(folder: Path) -> dict[str, Proofs]:
    """A file that is damaged or has another schema gives no entries, so its rules are proved again."""
    entries: dict[str, Proofs] = {}
    for file in folder.glob("*.json"):
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            content = json.loads(file.read_bytes())
            for entry in content["rules"] if content["schema"] == SCHEMA else ():
                entries[entry["hash"]] = frozenset(
                    (mode, tuple(map(int, sizes.split(","))))
                    for mode, sizings in entry["proved"].items()
                    for sizes in sizings.split()
                )
    return entries


def is_built_in(rule: Rule) -> bool:
    return rule.file.startswith("rulesets/")


def find_proofs(
    rules: Sequence[Rule], modes: Sequence[str], folder: Path | None = None, **settings: Unpack[Effort]
) -> list[tuple[Proofs, str]]:
    """Each rule's proofs and its verdict, from the ledger, the cache or `verify` with these settings."""
    recorded = read_ledger(folder or shipped("proofs"))
    built_in = [rule for rule in rules if is_built_in(rule)]
    hashes = _fingerprints(built_in, settings.get("cache", True))
    found = {
        rule: (proofs, "proved")
        for rule, hashed in zip(built_in, hashes, strict=True)
        if (proofs := recorded.get(hashed))
    }
    missing = [rule for rule in rules if rule not in found]
    results = {}
    if missing and settings.get("cache", True):
        results = recall(missing, modes, settings.get("timeout", DEFAULT_TIMEOUT))
    if missing := [rule for rule in missing if rule not in results]:
        results |= {result.rule: result for result in verify(missing, modes=modes, **settings).results}
    found |= {
        rule: (proofs_of(result), "inaccurate" if result.loses_accuracy else result.verdict)
        for rule, result in results.items()
        if result
    }
    return [found.get(rule, (frozenset(), "proved")) for rule in rules]
