"""Everything that is known about a few rules."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Unpack

from ..errors import InputError
from ..opcodes.opcode import CONTRACT, INEXACT
from ..prove.results import RuleResult
from ..rules.pattern import Expression, Node, Rule, edited
from ..run.verify import VerifyOptions, verify
from .review import Review, review_selection
from .selection import select

MAX_RULES = 20  # for a whole file


@dataclass
class Explanation:
    review: Review
    # For each relaxed rule that is proved: the result without `~` and `contract`, in IEEE arithmetic.
    as_exact: dict[Rule, RuleResult]


def _exact(node: Node) -> Node:
    return replace(node, flags=node.flags - {INEXACT, CONTRACT}) if isinstance(node, Expression) else node


def explain(
    *paths: str | os.PathLike[str],
    texts: Sequence[str] = (),
    release: str | None = None,
    **settings: Unpack[VerifyOptions],
) -> Explanation:
    """What `verirules explain` does. `settings` are the keyword arguments of `verify`."""
    if not paths and not texts:
        raise InputError("name a rule, as PATH:LINE or with -e")
    chosen = select(paths, texts, release, cache=settings.get("cache", True))
    if len(chosen.rules) > MAX_RULES and any(map(os.path.exists, paths)):
        raise InputError(f"these are {len(chosen.rules)} rules; name one as PATH:LINE")
    if settings.get("repairs") is None:
        settings["repairs"] = True
    review = review_selection(chosen, **settings)
    relaxed = {
        edited(result.rule, _exact): result.rule
        for result in review.results
        if result.verdict == "proved" and any(x.semantics == "relaxed" for x in result.instances)
    }
    # The rules already carry their extensions.
    settings |= {"modes": ["ieee"], "repairs": False, "needless": False, "extensions": (), "decided": None}
    return Explanation(review, {relaxed[x.rule]: x for x in verify(relaxed, **settings).results})
