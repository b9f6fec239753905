"""Changing what follows the replacement in a rule's tuple: the condition and `when`."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..rules.pattern import Rule
from .patterns import Style
from .source import Splice, UneditableError
from .varying import Bindings, choice_of, expression_for

_WHEN_NAMES = {
    "when": "when",
    "TransformCondExpr": "TransformCondExpr",
    "nir_algebraic": "nir_algebraic.TransformCondExpr",
}
_CLOSING_BRACKETS = re.compile(r"(?:(?:\s|#.*)*\))*")
_ENDS = re.compile(r"([A-Za-z]*['\"])(?!['\"])(.*)(['\"])", re.DOTALL)


class Member(NamedTuple):
    """One of the rules that a text builds, and what it should be."""

    old: Rule
    new: Rule
    bindings: Bindings


def _is_status(node: ast.expr) -> bool:
    return isinstance(node, ast.Attribute) and node.attr in ("PASS", "XFAIL", "UNSUPPORTED")


def _is_when(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func) in _WHEN_NAMES.values()


def _inserted(style: Style, rule: ast.Tuple | ast.List, after: ast.expr, text: str) -> Splice:
    source = style.source
    limit = source.span(rule)[1] - (1 if source.span(rule)[0] < source.span(rule.elts[0])[0] else 0)
    brackets = _CLOSING_BRACKETS.match(source.text, source.span(after)[1], limit)  # as in `(a)`
    assert brackets
    gap = source.break_before(after) if source.starts_line(after) else " "
    return Splice(brackets.end(), brackets.end(), f",{gap}{text}")


def _extended(
    style: Style, node: ast.expr, olds: Sequence[str], news: Sequence[str], bindings: Sequence[Bindings]
) -> str | None:
    """The node's text with what the new strings have before and after the old ones."""
    if not all(old != "true" and old in new for old, new in zip(olds, news, strict=True)):
        return None
    befores, _, afters = zip(*map(str.partition, news, olds), strict=True)
    text, is_uniform = style.source.of(node), len({*befores}) == len({*afters}) == 1
    if len({*befores}) > 1:  # brackets do no harm, but the rules would not be the ones that were proved
        return None
    ends = _ENDS.fullmatch(text) if isinstance(node, ast.Constant | ast.JoinedStr) else None
    if ends and is_uniform:
        return f"{ends[1]}{befores[0]}{ends[2]}{afters[0]}{ends[3]}"
    text = f"({text})" if isinstance(node, ast.IfExp) else text
    before, after = (expression_for(parts, bindings, style.quote) for parts in (befores, afters))
    after = f"({after})" if " else " in after else after
    return " + ".join([*([before] if befores[0] else []), text, *([after] if any(afters) else [])])


def _string(
    style: Style, node: ast.expr | None, pairs: Sequence[tuple[str, str]], members: Sequence[Member]
) -> str:
    """Python for the second string of each pair, where `node` gives the first."""
    active = [(*pair, x.bindings) for pair, x in zip(pairs, members, strict=True) if pair[0] != pair[1]]
    olds, news, bindings = zip(*active, strict=True)
    text = node and _extended(style, node, olds, news, bindings)
    text = text or expression_for(news, bindings, style.quote)
    kept = style.source.of(node) if node else f"{style.quote}true{style.quote}"
    texts = [kept if old == new else text for old, new in pairs]
    return choice_of(texts, [x.bindings for x in members], style.quote, kept)


def clause_splices(style: Style, rule: ast.Tuple | ast.List, members: Sequence[Member]) -> Iterator[Splice]:
    extras, added = rule.elts[2:], []
    condition = next((x for x in extras if not _is_status(x) and not _is_when(x)), None)
    if any(x.old.condition != x.new.condition for x in members):
        text = _string(style, condition, [(x.old.condition, x.new.condition) for x in members], members)
        if condition:
            yield style.source.replacing(condition, text)
        elif extras:  # Mesa wants the condition before the status
            start = style.source.span(extras[0])[0]
            yield Splice(start, start, f"{text}, ")
        else:
            added.append(text)
    if any(x.old.when != x.new.when for x in members):
        clause = next((x.args[0] for x in extras if isinstance(x, ast.Call) and _is_when(x) and x.args), None)
        text = _string(
            style, clause, [(x.old.when or "true", x.new.when or "true") for x in members], members
        )
        maker = next((call for name, call in _WHEN_NAMES.items() if style.names.is_bound(name)), None)
        if clause:
            yield style.source.replacing(clause, text)
        elif maker:
            added.append(f"{maker}({text})")
        else:
            raise UneditableError("the repair needs when(...), which this file does not import")
    if added:
        yield _inserted(style, rule, rule.elts[-1], ", ".join(added))
