"""Setting the oracle against the prover, on many rules."""

import random
from collections import Counter
from typing import NamedTuple

import numpy as np
from support.deciding import decide

from verirules.rules.pattern import expressions, nodes, occurrences

from . import helpers
from .chains import likely_pairs, run_chain
from .checking import MODES, Check, is_within_reach, sizings
from .claims import Claim
from .generator import mutant_of, random_rule
from .program import FORMULA, ROUNDING, instructions_in, uses_of
from .sizes import opcode_for

TIMEOUT = 0.08  # CPU seconds for an instance of a generated rule


def _mixes_lanes(rule):
    fixes_width = any(opcode_for(node.opcode).output.lanes for node in expressions(rule.replace))
    return fixes_width or any(node.swizzle for node in occurrences(rule.replace))


class WrongProof(NamedTuple):
    origin: str
    rules: tuple
    difference: object

    @property
    def kind(self):
        """A guess at what was overlooked, from the features of the programs."""
        before, after = instructions_in(self.difference.before), instructions_in(self.difference.after)
        conditions = {getattr(x, "condition", None) for rule in self.rules for x in nodes(rule.search)}
        features = {
            "inherited flags": self.difference.inherited,
            "vectors": self.difference.before.lanes > 1 and any(map(_mixes_lanes, self.rules)),
            "equal subpatterns": any(len(uses_of(x, self.difference.before)) > 1 for x in before),
            "mediump": any(x.opcode.unnarrowed and x.new for x in after),
            "wide booleans": any(
                x.opcode.inputs[0].base == "bool" and x.sources[0].value.size > 1 for x in after
            ),
            "wrap flags": any(x.no_wrap for x in before),
            "~": any(FORMULA in x.waives for x in before),
            "contract": any(ROUNDING in x.waives for x in before),
            "a NaN's sign": any(x.opcode.name == "fcopysign_pco" for x in before),
            "enabling conditions": any(rule.condition != "true" for rule in self.rules),
            "conditions": conditions - {None, *helpers.WRAP_FLAGS},
        }
        return next((name for name, present in features.items() if present), "other")

    def __str__(self):
        rules = [
            rule.text if rule.condition == "true" else f"{rule.text} if {rule.condition}"
            for rule in self.rules
        ]
        return f"{self.origin} [{self.kind}]: " + "\n  then ".join(rules) + f"\n{self.difference}"


class Campaign:
    """Each rule has a seed of its own, so one can be run again alone."""

    def __init__(self, seed, on_wrong=lambda wrong: None):
        self.seed, self.on_wrong = seed, on_wrong
        self.tally, self.wrong, self.crashes = Counter(), [], []
        self.passed = {}  # the claim for each rule that passed

    def _found(self, group, origin, rules, difference):
        self.tally[group, "wrongly proved"] += 1
        self.wrong.append(WrongProof(origin, rules, difference))
        self.on_wrong(self.wrong[-1])

    def _keep_for_chains(self, claim):
        if claim.passes:
            self.passed[claim.result.rule] = claim

    def _judge(self, group, origin, claim, chosen, generator):
        rule = claim.result.rule
        self.tally[group, "rules"] += 1
        if claim.is_made:
            check = Check(rule, generator, claim.mode_names, claim)
            difference = check.difference(chosen)
            if not difference and claim.needs_no_marker:
                difference = check.inherited_difference(chosen)
            self.tally[group, "proved"] += 1
            self.tally[group, "matched"] += check.programs > 0
            self.tally[group, "programs"] += check.programs
            if difference:
                self._found(group, origin, (rule,), difference)
        elif claim.result.verdict == "refuted":
            self.tally[group, "refuted"] += 1
            self.tally[group, "refuted by both"] += bool(
                Check(rule, generator, claim.mode_names).difference(chosen)
            )

    def given(self, group, results, sizings_each=3):
        """Rules that the prover has decided in full."""
        for index, result in enumerate(results):
            if is_within_reach(result.rule):
                generator = np.random.default_rng([self.seed, index])
                chosen = sizings(result.rule, sizings_each, generator)
                claim = Claim(result, MODES)
                self._judge(group, result.rule.location, claim, chosen, generator)
                self._keep_for_chains(claim)

    def generated(self, group, make, numbers):
        """Each is decided at one sizing, in one mode."""
        seen = set()
        for number in numbers:
            origin = f"{group} {self.seed}:{number}"
            chooser, generator = random.Random(origin), np.random.default_rng([self.seed, number])
            claim = None
            while claim is None:
                rule = make(chooser)
                is_new = _is_worth_deciding(rule) and rule.content not in seen
                if is_new and (chosen := sizings(rule, 1, generator)):
                    seen.add(rule.content)
                    (mode_name,) = chooser.choices(MODES, [5, 4, 1])
                    try:
                        claim = _claim_at(rule, chosen[0], mode_name)
                    except Exception as error:  # one crash of the prover must not end a long run
                        self.crashes.append(f"{origin}: {rule.text} in {mode_name}: {error!r}")
            self._judge(group, origin, claim, chosen, generator)
            self._keep_for_chains(Claim(claim.result, ()))  # a chain may have sizes that were not asked about

    def random_rules(self, numbers):
        self.generated("random", random_rule, numbers)

    def mutants(self, rules, numbers):
        self.generated("mutant", lambda chooser: mutant_of(chooser.choice(rules), chooser), numbers)

    def chains(self, count):
        """Of the rules that have passed so far."""
        pairs = likely_pairs(list(self.passed), random.Random(self.seed))
        generator, done = np.random.default_rng(self.seed), set()
        for _ in range(200 * count):
            pair = next(pairs)
            applied, difference = (False, None) if pair in done else run_chain(*pair, self.passed, generator)
            if applied:
                done.add(pair)
                self.tally.update(("chain", column) for column in ("rules", "proved", "matched", "programs"))
            if difference and not difference.is_claimed:
                self.tally["chain", "outside the claim"] += 1
            elif difference:
                self._found("chain", f"chain {self.seed}:{len(done)}", pair, difference)
            if len(done) == count:
                break


def _claim_at(rule, sizing, mode_name):
    """If the prover sees nothing to check in the mode, a pass in `ieee` vouches for it too."""
    for modes in dict.fromkeys([(mode_name,), tuple(dict.fromkeys(("ieee", mode_name)))]):
        if result := decide(rule, modes=modes, sizes=tuple(sorted({1, *sizing.free})), timeout=TIMEOUT):
            return Claim(result, modes)
    return None


def _is_worth_deciding(rule):
    bound = {node.name for node in occurrences(rule.search)}
    is_small = len(expressions(rule.search)) <= 12
    return (
        is_within_reach(rule) and is_small and all(node.name in bound for node in occurrences(rule.replace))
    )
