"""A rule with more conditions, and how well they fit the inputs on which it is right."""

from typing import NamedTuple

from ...rules.pattern import Rule
from .covering import Truths


class Fit(NamedTuple):
    """Over sampled, ordinary values of the variables that a condition speaks of."""

    share: float  # of them all, the part that it admits
    recall: float  # of those for which the rule is right, the part that it admits
    waste: float  # of those that it turns away, the part for which the rule is right
    admitted: int  # how many it admits, ordinary or not, that are not odd


def fit_of(passes: Truths, good: Truths, bad: Truths, ordinary: Truths, is_odd: Truths) -> Fit:
    every, right = int(((good | bad) & ordinary).sum()), int((good & ordinary).sum())
    kept = int((good & ordinary & passes).sum())
    return Fit(
        share=kept / max(every, 1),
        recall=kept / right if right else 1.0,
        waste=(right - kept) / max(right - kept + int((bad & ~passes).sum()), 1),
        admitted=int((good & passes & ~is_odd).sum()),
    )


class Conditioned(NamedTuple):
    rule: Rule
    chance: float  # that the matcher sees the conditions to hold, where they do
    fit: Fit = Fit(1.0, 1.0, 0.0, 0)  # as here, if no value is turned away

    @property
    def survives(self) -> float:
        """How much of the rule is left, from 0 to 1. Inputs on which it was wrong count for little."""
        return float(self.chance * self.fit.recall * max(self.fit.share, 0.001) ** 0.25)
