"""The pass that replaces divisions by constants. It writes and proves a rule for each divisor."""

from contextlib import closing

from ..ir.program import Instruction, pick
from ..prove.results import RuleResult
from ..prove.settings import Settings
from ..rules.pattern import Rule
from ..run.cache import Cache, rule_key
from ..run.ledger import Proofs, proofs_of
from .division_rules import DIVISIONS, division_rule
from .rulebook import Pass, Rewrite, Rulebook

KEEP_DIVISIONS = "keep_divisions"  # the option that turns the pass off
_SETTINGS = Settings(modes=("ieee",))


def _prove(rule: Rule) -> tuple[Proofs, str]:
    """In this process, since a worker takes a hundred times as long to start as the proof does."""
    key = rule_key(rule)
    with closing(Cache()) as store:
        decision = store.decisions([key], _SETTINGS).get(key)
        if decision is None:
            from ..prove.checker import decide_rule

            store.put(key, _SETTINGS, decision := decide_rule(rule, _SETTINGS))
    assert decision
    return proofs_of(RuleResult(rule, decision.verdict, decision.instances)), decision.verdict


def _divisors(division: Instruction) -> set[int]:
    """Empty unless they are constant and none is zero, for which the result is left to the device."""
    divisor = division.operands[1]
    found = set(pick(divisor.value, division.swizzles[1])) if divisor.value and division.size > 1 else set()
    return set() if 0 in found else found


class DivisionPass(Pass):
    def __init__(self, book: Rulebook) -> None:
        super().__init__([])
        self.by_op = {op: [] for op in DIVISIONS}
        self.splits = lambda division: len(_divisors(division)) > 1
        self._book = book
        self._entries: dict[tuple[str, int, int], list[Rewrite]] = {}

    def candidates(self, root: Instruction) -> list[Rewrite]:
        divisors = _divisors(root)
        if len(divisors) != 1:
            return []
        key = root.op, root.size, divisors.pop()
        if key not in self._entries:
            rule = division_rule(*key)
            proofs, verdict = _prove(rule)
            if verdict != "proved":
                self._book.skipped[rule] = verdict
            self._entries[key] = [Rewrite(rule, proofs, self._book)]
        return self._entries[key]
