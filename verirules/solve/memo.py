"""Equal goals, which are common across sizes, modes and loops, are solved once in a process."""

from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

from .budget import Budget
from .outcome import UNKNOWN, Outcome

Key = TypeVar("Key", bound=Hashable)
_MAX_ENTRIES = 20_000


class Memo(Generic[Key]):
    def __init__(self) -> None:
        # With each outcome, the seconds that it was given: "unknown" is only final for no more than that.
        self._known: dict[Key, tuple[Outcome, float]] = {}

    def peek(self, key: Key) -> Outcome:
        return self._known.get(key, (UNKNOWN, 0.0))[0]

    def first(self, key: Key, attempts: Iterable[Outcome], budget: Budget) -> Outcome:
        """The first attempt that decides. `attempts` should be lazy."""
        return self.once(key, lambda: next((x for x in attempts if x.decided), UNKNOWN), budget)

    def once(self, key: Key, attempt: Callable[[], Outcome], budget: Budget) -> Outcome:
        seconds = budget.left
        if key in self._known and (self.peek(key).decided or seconds <= self._known[key][1] * 1.01):
            return self.peek(key)
        if len(self._known) >= _MAX_ENTRIES:
            del self._known[next(iter(self._known))]
        outcome = attempt()
        self._known[key] = outcome, seconds
        return outcome
