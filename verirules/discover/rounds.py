"""Harvest, search, generalize and adopt, in rounds: each new rule removes patterns and uncovers others."""

from collections.abc import Callable
from dataclasses import replace
from time import monotonic

from ..opcodes.releases import Release
from ..rules.pattern import Constant, Rule, edited
from ..rules.syntax import parse_rule
from .corpus import Corpus, Sample
from .harvest import Tree, as_written, by_promise, harvested
from .merging import GivenRules
from .proposals import Proposer
from .selection import Selection

_FIRST_ROUND, _LARGEST_ROUND = 250, 2000  # patterns
_OPERATIONS, _MOST_OPERATIONS = 4, 5  # in a pattern: at first, and once those have run out
_SHARE_OF_SEARCH = 0.6  # of the time that is left; the rest is for what the search finds


def kind_of(rule: Rule) -> str:
    """The same for rules that differ only in literals, and so are likely to have one general form."""
    return edited(rule, lambda node: replace(node, value=0) if isinstance(node, Constant) else node).text


class Rounds:
    def __init__(self, corpus: Corpus, given: GivenRules, proposer: Proposer, release: Release) -> None:
        self._corpus, self._given, self._proposer, self._release = corpus, given, proposer, release
        self.selection = Selection(corpus)
        self.seen: set[Tree] = set()
        self.searched: set[Tree] = set()
        self._harvests: dict[Sample, dict[Tree, float]] = {}
        self._operations = _OPERATIONS
        self._waiting: dict[Tree, Rule] = {}  # finds that have not had their turn

    def _remaining(self) -> list[Tree]:
        for sample in self._corpus.samples:
            if sample in self.selection.changed:
                self._harvests[sample] = harvested(sample.settled, self._operations)
        self.selection.changed.clear()
        trees = by_promise(self._harvests.values())
        self.seen.update(trees)
        return trees

    def _search(self, trees: list[Tree], deadline: float, step: Callable[[], None]) -> None:
        patterns = {parse_rule((as_written(tree), 0), self._release): tree for tree in trees}
        self.searched.update(tree for pattern, tree in patterns.items() if pattern.syntax_error)
        for pattern, found in self._proposer.finds([x for x in patterns if not x.syntax_error], deadline):
            self.searched.add(patterns[pattern])
            if found and self._given.admit(found) and not self._given.derive(found):
                self._waiting[patterns[pattern]] = found
            step()

    def _adopt(self, trees: list[Tree], deadline: float) -> None:
        """One find of each kind. The others wait, and are dropped if their patterns go meanwhile."""
        self._waiting = {tree: self._waiting[tree] for tree in trees if tree in self._waiting}
        firsts: dict[str, Rule] = {}
        taken = set()
        for rule in self._waiting.values():
            if kind_of(rule) not in firsts and rule.content not in taken and monotonic() < deadline:
                taken.add(rule.content)
                if self.selection.helps(rule):
                    firsts[kind_of(rule)] = rule
        self._waiting = {tree: rule for tree, rule in self._waiting.items() if rule.content not in taken}
        forms = self._proposer.general_forms(list(firsts.values()), (monotonic() + deadline) / 2)
        for rule in firsts.values():
            if monotonic() > deadline:
                return
            if rule in forms:
                self.selection.offer(list(filter(self._given.admit, forms[rule])), rule)

    def run(self, deadline: float, most: int | None, step: Callable[[], None]) -> None:
        """Until the deadline, or until `most` patterns or all of them have been searched."""
        size = _FIRST_ROUND
        while True:
            trees = self._remaining()
            room = size if most is None else min(size, most - len(self.searched))
            fresh = [tree for tree in trees if tree not in self.searched][:room]
            if room and not fresh and self._operations < _MOST_OPERATIONS:
                self._operations += 1
                self.selection.changed.update(self._corpus.samples)
                continue
            if monotonic() > deadline or not (fresh or self._waiting):
                return
            self._search(fresh, monotonic() + _SHARE_OF_SEARCH * (deadline - monotonic()), step)
            self._adopt(trees, deadline)
            if monotonic() > deadline or (room < size and len(self.searched) >= (most or 0)):
                return
            size = min(2 * size, _LARGEST_ROUND)
