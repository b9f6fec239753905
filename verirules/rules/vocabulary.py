"""Giving a rule's names the meaning that they have in its release, its tree, or a user's extension."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache

from ..opcodes.extensions import Extension
from ..opcodes.forms import Declaration, Form, form_in
from ..opcodes.history import WITH_WHEN
from ..opcodes.releases import Release
from .pattern import Constant, Expression, Node, Rule, edited, expressions, nodes


def _with_forms(rule: Rule, form_of: Callable[[Expression], Form | None]) -> Rule:
    def edit(node: Node) -> Node:
        return replace(node, form=form_of(node)) if isinstance(node, Expression) else node

    every = [] if rule.syntax_error else expressions(rule.search) + expressions(rule.replace)
    return edited(rule, edit) if any(form_of(node) is not node.form for node in every) else rule


def as_declared(rules: list[Rule], release: Release, tree: dict[str, Declaration] | None) -> list[Rule]:
    """The rules of one file. `tree` has the declarations of the checkout that holds it, if one does."""
    newest = WITH_WHEN if tree is None and any(rule.when is not None for rule in rules) else {}

    @cache
    def form_named(name: str) -> Form | None:
        return Form(name, Declaration(newest[name])) if name in newest else form_in(name, release, tree)

    return [_with_forms(rule, lambda node: form_named(node.opcode)) for rule in rules]


def extended(rules: Iterable[Rule], extensions: Sequence[Extension]) -> list[Rule]:
    """An extension outranks the built-in meaning of a name, and a later one an earlier one."""
    opcodes = {name: extension for extension in extensions for name in extension.opcodes}
    conditions = {name: extension for extension in extensions for name in extension.conditions}

    def form_of(node: Expression) -> Form | None:
        if node.opcode not in opcodes:
            return node.form
        return Form(node.opcode, node.form.declared if node.form else None, extension=opcodes[node.opcode])

    def extend(rule: Rule) -> Rule:
        written = [node.condition for node in nodes(rule.search) if not isinstance(node, Constant)]
        own = tuple((name, conditions[name]) for name in dict.fromkeys(written) if name in conditions)
        return replace(_with_forms(rule, form_of), own_conditions=own)

    return list(map(extend, rules)) if extensions else list(rules)
