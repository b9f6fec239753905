"""A counterexample in words."""

import re

from .results import Counterexample

_MAX_NESTED = 90  # characters
# An operation whose operands are all values, and its own value.
_STEP = re.compile(r"\w+\([^()]*\)(?:\.\w)? = (\[[^\]]*\]|[^,()]+ \([^()]*\)$|[^,()]+)")


def _one_by_one(steps: str) -> list[str]:
    """Operands come before their users, and a step that is repeated stands once."""
    lines, start = [], 0
    while step := _STEP.search(steps, start):
        lines.append(step[0])
        steps = steps[: step.start()] + step[1] + steps[step.end() :]
        # Its user is next at the earliest, so a large rule is not read again from its start.
        user = steps.rfind("(", 0, step.start())
        start = max(steps.rfind("(", 0, max(user, 0)), 0)
    return list(dict.fromkeys(lines)) or [steps]


def witness_lines(example: Counterexample, always_by_steps: bool = False) -> list[str]:
    """A side that is long has one operation a line."""
    lines = [f"{name} = {value}" for name, value in example.shown_inputs.items()]
    for side, steps in (("search", example.search_steps), ("replace", example.replace_steps)):
        first, *rest = _one_by_one(steps) if always_by_steps or len(steps) > _MAX_NESTED else [steps]
        lines += [f"{side:<9}{first}", *(" " * 9 + line for line in rest)]
    return [*lines, example.remark] if example.remark else lines
