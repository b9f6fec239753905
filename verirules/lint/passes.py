"""Rules among their neighbours: grouped by pass, in the order in which they are tried."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress

from ..errors import InputError
from ..rules.pattern import Rule
from .covering import Order
from .patterns import Pattern

PassKey = tuple[str, str]  # a file and the name of a pass


def place_of(rule: Rule) -> Hashable:
    """The same for a rule however often its file is loaded."""
    return rule.file, rule.pass_name, rule.line, rule.column, rule.content


class Passes:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules: dict[PassKey, list[Rule]] = defaultdict(list)
        self._patterns: dict[PassKey, list[Pattern]] = {}
        self._orders: dict[PassKey, Order] = {}
        for rule in rules:
            self.rules[rule.file, rule.pass_name].append(rule)

    def patterns(self, key: PassKey) -> list[Pattern]:
        """The well-formed rules of a pass."""
        if key not in self._patterns:
            self._patterns[key] = []
            for rule in self.rules.get(key, []):
                with suppress(InputError):
                    self._patterns[key].append(Pattern(rule))
        return self._patterns[key]

    def pattern_of(self, rule: Rule) -> Pattern | None:
        alike = (x for x in self.patterns((rule.file, rule.pass_name)) if x.rule.line == rule.line)
        return next((pattern for pattern in alike if place_of(pattern.rule) == place_of(rule)), None)

    def order_of(self, pattern: Pattern) -> Order:
        key = pattern.rule.file, pattern.rule.pass_name
        if key not in self._orders:
            self._orders[key] = Order(self.patterns(key))
        return self._orders[key]
