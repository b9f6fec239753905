"""A proved repair, with what it is ranked by."""

from typing import NamedTuple

from ..prove.results import RepairKind
from ..rules.pattern import Rule


class Draft(NamedTuple):
    rules: tuple[Rule, ...]
    kinds: tuple[RepairKind, ...]
    survives: float  # from 0 to 1: roughly, the part of the rule's matches in real programs that is left
    needs_review: bool = False  # it is a guess at what was meant, or has a price that a person should weigh

    def then(self, later: "Draft") -> "Draft":
        """`later` is a further edit of this one's rule."""
        kinds = tuple(dict.fromkeys(self.kinds + later.kinds))
        return Draft(
            later.rules, kinds, self.survives * later.survives, self.needs_review or later.needs_review
        )
