"""Where each rule was written, and what became of it.

A rule file is rewritten to report its tuples here as it builds them.
"""

import ast
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

Span = tuple[int, int, int]  # first line, last line, column


def span_of(tree: ast.expr | ast.stmt) -> Span:
    return tree.lineno, tree.end_lineno or tree.lineno, tree.col_offset


def has_rule_shape(value: object) -> bool:
    return isinstance(value, tuple | list) and len(value) > 0 and isinstance(value[0], tuple)


def _with_members(value: object) -> list[object]:
    return [value, *value] if isinstance(value, tuple | list) else [value]


def _inner_tuples(rules: Iterable[Any]) -> set[int]:
    found: set[int] = set()
    pending = list(rules)
    while pending:
        for item in pending.pop():
            if isinstance(item, tuple) and id(item) not in found:
                found.add(id(item))
                pending.append(item)
    return found


def _plain(value: object, depth: int = 8) -> object:
    """As far as it is strings, numbers and short tuples of them. The rest is None."""
    if isinstance(value, tuple) and depth and len(value) <= 5:
        return [_plain(item, depth - 1) for item in value]
    return value if type(value) in (str, int, float, bool) else None


class Origins:
    def __init__(self, watched: Mapping[Span, Sequence[str]] | None = None) -> None:
        """`watched` names the variables whose values are noted whenever a literal is evaluated."""
        self._watched = watched or {}
        self._latest: dict[Span, dict[str, object]] = {}
        self.bindings: dict[int, dict[str, object]] = {}  # by the id of a rule
        # These keep each value alive, and so its id unique.
        self._known: dict[int, tuple[object, Span, bool]] = {}
        self._materials: dict[int, object] = {}  # what was taken apart, or had tuples made from it
        self.built: list[Any] = []  # every tuple that has the shape of a rule
        self.reached: set[Span] = set()  # the literals and calls that were evaluated
        self.making: set[Span] = set()  # the calls that built rules
        self._own_search: set[int] = set()  # the rules whose search is written inside them
        self._arguments: list[tuple[object, int]] = []  # of open calls, and how much was built by then

    @property
    def hooks(self) -> dict[str, object]:
        hooks = self._written, self._calling, self._argument, self._returned, self._iterated, self._adding
        return {f"_verirules{hook.__name__}": hook for hook in hooks}

    def _written(self, span: Span, has_own_search: bool, literal: Any) -> object:
        # New objects, even for constants that the compiler shares.
        items = list(literal)
        has_own_search = has_own_search and len(items[0]) > 0 and isinstance(items[0][0], str)
        if has_own_search:
            items[0] = tuple(iter(items[0]))
        value = type(literal)(items)
        self.reached.add(span)
        self._known[id(value)] = value, span, True
        if span in self._watched:
            frame = sys._getframe(1)
            values = {x: frame.f_locals.get(x, frame.f_globals.get(x)) for x in self._watched[span]}
            self._latest[span] = self.bindings[id(value)] = {name: _plain(x) for name, x in values.items()}
        if has_own_search:
            self._own_search.add(id(value))
        if isinstance(value, tuple) and has_rule_shape(value):
            self.built.append(value)
        return value

    def _calling(self, span: Span) -> int:
        self.reached.add(span)
        self._arguments.append((None, len(self.built)))  # for a call without arguments
        return len(self._arguments) - 1

    def _adding(self, span: Span, value: object) -> object:
        self.reached.add(span)
        return value

    def _argument(self, value: object) -> object:
        self._arguments.append((value, len(self.built)))
        return value

    def _returned(self, span: Span, from_literal: bool, first_argument: int, result: object) -> object:
        """Rules that a call or `+` rebuilt belong to the rule written in it, or else to the call."""
        for value in result if isinstance(result, list) else [result]:
            if isinstance(value, tuple) and has_rule_shape(value):
                _, _, settled = self._known.get(id(value), (None, None, False))
                if id(value) not in self._known:
                    self.built.append(value)
                if id(value) not in self._known or (from_literal and not settled):
                    self._known[id(value)] = value, span, from_literal
                    if span in self._latest:
                        self.bindings[id(value)] = self._latest[span]
        arguments = self._arguments[first_argument:]
        del self._arguments[first_argument:]
        made_rules = bool(arguments) and len(self.built) > arguments[-1][1]
        if made_rules:
            self.making.add(span)
        if made_rules or isinstance(result, tuple):
            kept = set(map(id, _with_members(result)))
            for argument, _ in arguments:
                sources = _with_members(argument) if made_rules else [argument]
                self._materials |= {id(x): x for x in sources if id(x) not in kept}
        return result

    def _iterated(self, unpacks: bool, value: object) -> object:
        return self._items(unpacks, value) if isinstance(value, tuple | list) else value

    def _items(self, unpacks: bool, table: Iterable[object]) -> Iterator[object]:
        """A table that a loop makes rules from is no rule, and nor is a row that it takes apart."""
        for row in table:
            before = len(self.built)
            yield row
            if len(self.built) > before:
                self._materials[id(table)] = table
                if unpacks:
                    self._materials[id(row)] = row

    def span(self, value: object, default: Span) -> Span:
        return self._known[id(value)][1] if id(value) in self._known else default

    def without_templates(self, candidates: list[Any], used: list[Any]) -> Iterator[Any]:
        """Those that no other rule was made from. `used` are the rules of the passes."""
        candidates = [rule for rule in candidates if id(rule) not in self._materials]
        if not candidates:
            return
        every = [rule for rule in {id(x): x for x in self.built + used}.values() if has_rule_shape(rule)]
        nested = _inner_tuples(item for rule in every for item in rule if isinstance(item, tuple))
        replacements = {id(rule[1]) for rule in every if len(rule) > 1}
        last_with_search = {id(rule[0]): rule for rule in every}
        last_with_sides = {tuple(map(id, rule[:2])): rule for rule in every}
        for rule in candidates:
            search = id(rule[0])
            search_is_reused = id(rule) in self._own_search and (
                search in self._materials
                or search in nested
                or search in replacements
                or last_with_search.get(search, rule) is not rule
            )
            is_rebuilt = last_with_sides.get(tuple(map(id, rule[:2])), rule) is not rule
            is_operands = id(rule) not in self._own_search and nested.issuperset(map(id, rule))
            if not (search_is_reused or is_rebuilt or is_operands):
                yield rule


def _starts_with_tuple(tree: ast.AST) -> bool:
    return isinstance(tree, ast.Tuple | ast.List) and bool(tree.elts) and isinstance(tree.elts[0], ast.Tuple)


def _hook(name: str, tree: ast.expr, *values: Any) -> ast.Call:
    where: Any = {key: getattr(tree, key) for key in ("lineno", "col_offset", "end_lineno", "end_col_offset")}
    arguments = [value if isinstance(value, ast.expr) else ast.Constant(value, **where) for value in values]
    return ast.Call(ast.Name(f"_verirules_{name}", ast.Load(), **where), arguments, [], **where)


class Instrument(ast.NodeTransformer):
    def __init__(self) -> None:
        self.literals: set[Span] = set()  # those that could be rules
        self.callees: dict[Span, str] = {}  # such as "f" or "rules.append"

    def _literal(self, tree: ast.Tuple | ast.List) -> ast.expr:
        if not isinstance(tree.ctx, ast.Load):
            return tree
        if len(tree.elts) > 1 and not isinstance(tree.elts[0], ast.Constant):
            self.literals.add(span_of(tree))
        has_own_search = _starts_with_tuple(tree)
        # An expression inside a rule needs no line, and skipping it saves most of the work.
        tree.elts = [
            item if isinstance(item, ast.Tuple) and item.elts and isinstance(item.elts[0], ast.Constant)
            else self.visit(item)
            for item in tree.elts
        ]  # fmt: skip
        return _hook("written", tree, span_of(tree), has_own_search, tree)

    def visit_Tuple(self, tree: ast.Tuple) -> ast.expr:
        return self._literal(tree)

    def visit_List(self, tree: ast.List) -> ast.expr:
        return self._literal(tree)

    def _rebuilding(self, tree: ast.expr, parts: list[ast.expr]) -> ast.expr:
        literal = next((x for x in parts if isinstance(x, ast.Tuple) and _starts_with_tuple(x)), None)
        self.generic_visit(tree)
        start = _hook("calling", tree, span_of(tree))
        return _hook("returned", tree, span_of(literal or tree), literal is not None, start, tree)

    def visit_Call(self, tree: ast.Call) -> ast.AST:
        if getattr(tree.func, "id", None) in ("isinstance", "len", "range"):  # common, and never give rules
            return self.generic_visit(tree)
        match tree.func:
            case ast.Name() | ast.Attribute(value=ast.Name()):
                self.callees[span_of(tree)] = ast.unparse(tree.func)
        call = self._rebuilding(tree, tree.args)
        tree.args = [x if isinstance(x, ast.Starred) else _hook("argument", x, x) for x in tree.args]
        for keyword in tree.keywords:
            keyword.value = _hook("argument", keyword.value, keyword.value)
        return call

    def visit_AugAssign(self, tree: ast.AugAssign) -> ast.AST:
        self.generic_visit(tree)
        if isinstance(tree.op, ast.Add) and isinstance(tree.target, ast.Name):
            self.callees[span_of(tree)] = f"{tree.target.id}.+="
            tree.value = _hook("adding", tree.value, span_of(tree), tree.value)
        return tree

    def visit_BinOp(self, tree: ast.BinOp) -> ast.AST:
        return (
            self._rebuilding(tree, [tree.left]) if isinstance(tree.op, ast.Add) else self.generic_visit(tree)
        )

    def visit_Subscript(self, tree: ast.Subscript) -> ast.AST:
        if not isinstance(tree.slice, ast.Slice) or not isinstance(tree.ctx, ast.Load):
            return self.generic_visit(tree)
        part = self._rebuilding(tree, [])
        tree.value = _hook("argument", tree, tree.value)
        return part

    def _loop(self, tree: ast.For | ast.comprehension) -> ast.AST:
        self.generic_visit(tree)
        tree.iter = _hook("iterated", tree.iter, isinstance(tree.target, ast.Tuple), tree.iter)
        return tree

    def visit_For(self, tree: ast.For) -> ast.AST:
        return self._loop(tree)

    def visit_comprehension(self, tree: ast.comprehension) -> ast.AST:
        return self._loop(tree)
