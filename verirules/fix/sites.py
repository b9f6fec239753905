"""The ways to edit the text of one rule, or of all the rules that a loop or a helper builds from it."""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..rules.pattern import Rule
from .clauses import Member, clause_splices
from .names import Names
from .patterns import Change, PatternEditor, Style
from .source import Source, Splice, UneditableError
from .varying import Bindings, choice_of

_SIZE_NAMES = ("bits", "bit_size", "rule_bits")


class EditTarget(NamedTuple):
    """A rule that the text builds, and the rules that should stand in its place."""

    old: Rule
    bindings: Bindings
    rules: tuple[Rule, ...]
    sizes: tuple[int, ...] = ()  # one for each rule, if the text must come to loop over sizes


@dataclass
class RuleSite:
    node: ast.Tuple | ast.List
    targets: Sequence[EditTarget]


def _side(node: ast.Tuple | ast.List, index: int) -> ast.expr:
    """The search or the replacement. In `(*rule, condition)` it is an item of `rule`."""
    for at, part in enumerate(node.elts[: index + 1]):
        match part:
            case ast.Starred(
                value=ast.Subscript(value=whole, slice=ast.Slice(lower=ast.Constant(int(first))))
            ):
                return ast.copy_location(ast.Subscript(whole, ast.Constant(first + index - at)), part)
            case ast.Starred(value=ast.Subscript(value=whole, slice=ast.Slice()) | whole):
                return ast.copy_location(ast.Subscript(whole, ast.Constant(index - at)), part)
    return node.elts[index]


def _rule_text(style: Style, node: ast.Tuple | ast.List, members: Sequence[Member]) -> str:
    splices = list(clause_splices(style, node, members))
    # Each rule has bindings of its own, by which the rewriter tells it from the others.
    searches = [Change(x.old.search, x.new.search, dict(x.bindings)) for x in members]
    replacements = [Change(x.old.replace, x.new.replace, dict(x.bindings)) for x in members]
    for part, changes in ((_side(node, 0), searches), (_side(node, 1), replacements)):
        text = PatternEditor(style, part, changes).pattern(part, changes)
        if text != style.source.of(part):
            splices.append(style.source.replacing(part, text))
    return style.source.of(node, splices)


def _repeatable(source: Source, node: ast.expr) -> ast.expr | ast.Expr | None:
    """The item of a list, or the statement, that holds the rule and can be written several times."""
    for outer in source.ancestors(node):
        if isinstance(outer, ast.List):
            return node
        if isinstance(outer, ast.Expr):
            return outer if source.starts_line(outer) else None
        if not isinstance(outer, ast.Call | ast.Starred):
            break
        node = outer
    return None


def _copies(style: Style, site: RuleSite) -> Splice | None:
    """The rule once for each size, which is how Mesa mostly writes it."""
    source, holder = style.source, _repeatable(style.source, site.node)
    if holder is None or len({x.sizes for x in site.targets}) > 1:
        return None
    texts = []
    for index in range(len(site.targets[0].sizes)):
        members = [Member(x.old, x.rules[index], x.bindings) for x in site.targets]
        texts.append(source.of(holder, [source.replacing(site.node, _rule_text(style, site.node, members))]))
    comma = "" if isinstance(holder, ast.Expr) else ","
    return source.replacing(holder, (comma + source.break_before(holder)).join(texts))


def _looped(style: Style, site: RuleSite) -> Splice:
    source, node = style.source, site.node
    taken = {x.id for x in ast.walk(node) if isinstance(x, ast.Name)} | {*style.names.loop_variables(node)}
    name = next((name for name in _SIZE_NAMES if name not in taken), _SIZE_NAMES[-1])
    members = [
        Member(x.old, rule, {name: size, **x.bindings})
        for x in site.targets
        for rule, size in zip(x.rules, x.sizes, strict=True)
    ]
    sizes = choice_of([str(x.sizes) for x in site.targets], [x.bindings for x in site.targets], style.quote)
    loop = f"for {name} in " + (sizes if len({x.sizes for x in site.targets}) == 1 else f"({sizes})")
    text = _rule_text(style, node, members)
    match source.parent(node):
        case ast.ListComp() | ast.GeneratorExp() as outer:
            whole = source.of(outer, [source.replacing(node, text)])
            inside = whole[:-1].rstrip()
            return source.replacing(outer, f"{inside}{source.break_before(node)}{loop}{whole[len(inside) :]}")
        case ast.List():
            return source.replacing(node, f"*[{text} {loop}]")
        case ast.Call(func=ast.Attribute(value=rules, attr="append")) as outer:
            return source.replacing(outer, f"{source.of(rules)}.extend([{text} {loop}])")
    raise UneditableError("the rule must be written once for each of several sizes, and it is not in a list")


def _splices(style: Style, site: RuleSite) -> frozenset[Splice]:
    if any(x.sizes for x in site.targets):
        own = _copies(style, site) or _looped(style, site)
    else:
        members = [Member(x.old, x.rules[0], x.bindings) for x in site.targets]
        own = style.source.replacing(site.node, _rule_text(style, site.node, members))
    narrowed = map(style.source.narrowed, [own, *style.elsewhere])
    return frozenset(x for x in narrowed if x.text or x.start < x.end)


def _private(source: Source, names: Names, sites: Mapping[ast.expr, RuleSite]) -> Callable[[ast.expr], bool]:
    """Whether only rules that are being edited use a name or a function."""

    def is_private(node: ast.expr) -> bool:
        if isinstance(node, ast.Name) and names.stands_for_itself(node.id, node):
            return False
        return all(not sites.keys().isdisjoint(source.ancestors(use)) for use in names.other_uses(node))

    return is_private


def edits_for(
    site: RuleSite, source: Source, names: Names, sites: Mapping[ast.expr, RuleSite]
) -> Iterator[frozenset[Splice] | UneditableError]:
    """Best first: where a shared pattern is defined, else in the rule itself."""
    if names.may_serve_importers(site.node):
        yield UneditableError("it is built in a helper that another file may use too")
        return
    local = Style(source, names, source.quote_in(site.node), lambda _: False, uses_bare_names=True)
    styles = [local, replace(local, uses_bare_names=False, elsewhere=[])]
    if not names.in_importers and not any(x.sizes for x in site.targets):
        styles.insert(0, replace(local, may_edit_definition=_private(source, names, sites), elsewhere=[]))
    seen = set()
    for style in styles:
        try:
            splices = _splices(style, site)
        except UneditableError as error:
            yield error
        else:
            if splices not in seen:
                seen.add(splices)
                yield splices
