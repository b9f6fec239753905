"""Telling the user which of the tree's definitions no longer mean what their models do."""

from collections.abc import Iterable

from ..rules.pattern import Rule, expressions
from ..semantics.condition_lookup import standing_of


def changed_meanings(rules: Iterable[Rule]) -> list[str]:
    """One note for each such definition that the rules use, with an input on which it differs."""
    notes: dict[str, None] = {}
    for rule in rules:
        if rule.home is None or rule.syntax_error:
            continue
        forms = [x.form for side in (rule.search, rule.replace) for x in expressions(side) if x.form]
        for form in [*forms, *(sized for conversion in forms for sized in conversion.sized)]:
            if form.change:
                notes[f"opcode {form.name} has changed, and the tree's meaning is used: {form.change}"] = None
        for text in rule.tree_conditions:
            if change := standing_of(text, rule.release).change:
                notes[f"condition {text.name} has changed, and the tree's meaning is used: {change}"] = None
    return list(notes)
