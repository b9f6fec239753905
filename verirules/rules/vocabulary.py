"""Giving a rule's names the meaning that they have in its release, its tree, or a user's extension."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache

from ..opcodes.extensions import Extension
from ..opcodes.forms import Declaration, Form, model_for, undeclared_form
from ..opcodes.history import WITH_WHEN
from ..opcodes.releases import Release
from ..opcodes.table import UNSIZED_CONVERSIONS
from ..opcodes.unmodelled import FOLDED_WRONGLY
from ..remembered import remembered
from .checkout import Checkout
from .pattern import Constant, Expression, Node, Rule, edited, expressions, nodes


def _with_forms(rule: Rule, form_of: Callable[[Expression], Form | None]) -> Rule:
    def edit(node: Node) -> Node:
        return replace(node, form=form_of(node)) if isinstance(node, Expression) else node

    every = [] if rule.syntax_error else expressions(rule.search) + expressions(rule.replace)
    return edited(rule, edit) if any(form_of(node) is not node.form for node in every) else rule


def _with_condition_texts(rule: Rule, even_if_known: Collection[str] = ()) -> Rule:
    if rule.home is None or rule.syntax_error:
        return rule
    written = (node.condition for node in nodes(rule.search) if not isinstance(node, Constant))
    texts = (
        rule.home.checkout.condition(name, rule.home.rule_file) for name in dict.fromkeys(written) if name
    )
    kept = tuple(text for text in texts if text and (not text.is_known or text.name in even_if_known))
    return replace(rule, tree_conditions=kept) if kept else rule


def as_declared(rules: list[Rule], release: Release, tree: Checkout | None) -> list[Rule]:
    """The rules of one file. `tree` is the checkout that holds it, if one does."""
    is_declared = tree is not None and tree.opcodes is not None
    newest = WITH_WHEN if not is_declared and any(rule.when is not None for rule in rules) else {}

    @cache
    def form_named(name: str) -> Form | None:
        if name in newest:
            return Form(name, Declaration(newest[name]))
        return tree.form(name) if tree else undeclared_form(name, release, in_tree=False)

    return [_with_condition_texts(_with_forms(rule, lambda node: form_named(node.opcode))) for rule in rules]


def ready_for_clause(rule: Rule) -> Rule:
    """Outside a tree, a `when` clause brings in the signatures of the files that have one."""
    if rule.release.named or rule.when is not None:
        return rule
    return _with_forms(rule, _form_beside_clause)


def _form_beside_clause(node: Expression) -> Form | None:
    if node.opcode in WITH_WHEN and node.form is None:
        return Form(node.opcode, Declaration(WITH_WHEN[node.opcode]))
    return node.form


def in_place_of(original: Rule, edit: Rule) -> Rule:
    """An edit of a rule, with its names as they are meant where that rule stands."""
    tree = original.home.checkout if original.home else None
    forms = {node.opcode: node.form for node in expressions(original.search) + expressions(original.replace)}

    def form_of(node: Expression) -> Form | None:
        if node.opcode in forms:
            return forms[node.opcode]
        return tree.form(node.opcode) if tree else undeclared_form(node.opcode, original.release, False)

    written = {node.condition for node in nodes(edit.search) if not isinstance(node, Constant)}
    placed = replace(
        original,
        search=edit.search,
        replace=edit.replace,
        condition=edit.condition,
        when=edit.when,
        own_conditions=tuple(pair for pair in original.own_conditions if pair[0] in written),
    )
    placed = _with_forms(placed, form_of)
    if edit.when is not None and not (tree and tree.opcodes is not None):
        placed = _with_forms(placed, _form_beside_clause)
    return _with_condition_texts(placed, dict(original.own_conditions))


def _clash(tree: Checkout, name: str, extension: Extension) -> str | None:
    """How the extension's meaning of an opcode differs from the tree's."""
    text, form, own = tree.opcode_text(name), tree.form(name), extension.opcodes[name]
    if text is None or text.signature != own.signature or FOLDED_WRONGLY.fullmatch(name):
        return None
    model = None if form and form.text else model_for(name, text.signature)

    def compare() -> list[str | None]:
        from ..opcodes.judgement import against_extension

        return [against_extension(text, own, model, tree.release)]

    question = "extension", text.digest, extension.digest, tree.release.name, tree.release.named
    (found,) = remembered(question, compare, tree.cache_answers)
    return found and f"{extension.name} and the tree both define opcode {name!r}, and differ: {found}"


def extended(rules: Iterable[Rule], extensions: Sequence[Extension]) -> list[Rule]:
    """An extension outranks the built-in meaning of a name, and a later one an earlier one.

    It does not outrank a tree's C that can be read: the two have to agree.
    """
    opcodes = {name: extension for extension in extensions for name in extension.opcodes}
    conditions = {name: extension for extension in extensions for name in extension.conditions}
    clash = cache(_clash)

    def with_extension(name: str, form: Form | None, tree: Checkout | None) -> Form | None:
        if name in UNSIZED_CONVERSIONS and name not in opcodes:
            sized = {x.name: x for x in form.sized} if form else {}
            own = [x for size in UNSIZED_CONVERSIONS[name] if (x := f"{name}{size}") in opcodes]
            sized |= {x: made for x in own if (made := with_extension(x, sized.get(x), tree))}
            return replace(form or Form(name), sized=tuple(sized.values())) if own else form
        if name not in opcodes or (form and form.extension is opcodes[name]):
            return form
        declared, text = (form.declared, form.text) if form else (None, None)
        return Form(name, declared, clash(tree, name, opcodes[name]) if tree else None, opcodes[name], text)

    def extend(rule: Rule) -> Rule:
        tree = rule.home.checkout if rule.home else None
        written = [node.condition for node in nodes(rule.search) if not isinstance(node, Constant)]
        own = tuple((name, conditions[name]) for name in dict.fromkeys(written) if name in conditions)
        with_forms = _with_forms(rule, lambda node: with_extension(node.opcode, node.form, tree))
        return _with_condition_texts(replace(with_forms, own_conditions=own), conditions)

    return list(map(extend, rules)) if extensions else list(rules)
