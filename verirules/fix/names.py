"""Where the value of a name or a call is written. These are guesses; loading the edited file tests them."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Set
from itertools import islice, product
from typing import NamedTuple

from .source import Source

_COMPREHENSIONS = (ast.ListComp, ast.GeneratorExp, ast.SetComp)
_COMPUTED = ast.Constant(None)  # in place of an item that is not written out, as one of a range
_MAX_ROWS = 1000


class Written(NamedTuple):
    value: ast.expr
    row: dict[str, ast.expr]  # what the other names of the same row or call are given


def _unpacked(target: ast.expr, value: ast.expr) -> dict[str, ast.expr]:
    if isinstance(target, ast.Name):
        return {} if value is _COMPUTED else {target.id: value}
    if isinstance(target, ast.Tuple | ast.List) and isinstance(value, ast.Tuple | ast.List):
        parts = map(_unpacked, target.elts, value.elts)
        return {name: part for found in parts for name, part in found.items()}
    return {}


def _items(whole: ast.expr, index: ast.expr) -> list[ast.expr]:
    if isinstance(whole, ast.Dict):
        return whole.values
    if not isinstance(whole, ast.Tuple | ast.List):
        return []
    at = index.value if isinstance(index, ast.Constant) else None
    return whole.elts[at : at + 1] if isinstance(at, int) else whole.elts


def _stored(target: ast.expr) -> list[str]:
    return [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]


def _parameters(function: ast.FunctionDef) -> list[str]:
    return [x.arg for x in (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)]


class Names:
    def __init__(self, source: Source, in_importers: Set[str]) -> None:
        self.source, self.in_importers = source, in_importers
        self._loads: dict[str, list[ast.Name]] = defaultdict(list)
        self._stores: dict[str, list[ast.Assign | ast.For]] = defaultdict(list)
        self._functions: dict[str, ast.FunctionDef] = {}
        self.imported: set[str] = set()
        for node in source.nodes:
            match node:
                case ast.Name(ctx=ast.Load()):
                    self._loads[node.id].append(node)
                case ast.Assign() | ast.For():
                    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                    for name in (name for target in targets for name in _stored(target)):
                        self._stores[name].append(node)
                case ast.FunctionDef():
                    self._functions[node.name] = node
                case ast.alias():
                    self.imported.add(node.asname or node.name)

    def is_bound(self, name: str) -> bool:
        return name in self._stores or name in self._functions or name in self.imported

    def may_serve_importers(self, node: ast.expr) -> bool:
        """Whether the node is in a function, and another file may come to call that."""
        is_in_function = any(isinstance(x, ast.FunctionDef) for x in self.source.ancestors(node))
        return is_in_function and any(name in self._functions for name in self.in_importers)

    def loop_variables(self, node: ast.expr) -> list[str]:
        """What may differ between the rules of one text: the innermost first."""
        found: list[str] = []
        for outer in self.source.ancestors(node):
            if isinstance(outer, _COMPREHENSIONS):
                found += [name for loop in reversed(outer.generators) for name in _stored(loop.target)]
            elif isinstance(outer, ast.For):
                found += _stored(outer.target)
            elif isinstance(outer, ast.FunctionDef):
                found += _parameters(outer)
        return list(dict.fromkeys(found))

    def _scope(self, node: ast.AST) -> ast.AST:
        return next(x for x in self.source.ancestors(node) if isinstance(x, ast.FunctionDef | ast.Module))

    def _binders(self, name: str, use: ast.expr) -> list[ast.AST]:
        """What may have given the name its value at this place."""
        around = list(self.source.ancestors(use))
        for outer in around:
            if isinstance(outer, _COMPREHENSIONS):
                if loops := [loop for loop in outer.generators if name in _stored(loop.target)]:
                    return [*loops]
            elif isinstance(outer, ast.FunctionDef | ast.Module):
                stores = [x for x in self._stores.get(name, ()) if self._scope(x) is outer]
                earlier = [
                    x
                    for x in stores
                    if x.lineno <= use.lineno and not (x in around and x.__class__ is ast.Assign)
                ]
                found: list[ast.AST] = []
                for store in sorted(earlier or stores, key=lambda x: x.lineno, reverse=True):
                    found.append(store)
                    if self.source.parent(store) in around:  # it is not just one branch
                        break
                if found:
                    return found
                if isinstance(outer, ast.FunctionDef) and name in _parameters(outer):
                    return [outer]
        return []

    def _elements(self, table: ast.expr) -> Iterator[ast.expr]:
        match table:
            case ast.List(elts=rows) | ast.Tuple(elts=rows) | ast.Set(elts=rows):
                yield from rows
            case ast.Call(func=ast.Attribute(value=mapping, attr="items")):
                for written in [x.value for x in self.written(mapping)] or [mapping]:
                    pairs = (
                        zip(written.keys, written.values, strict=True)
                        if isinstance(written, ast.Dict)
                        else ()
                    )
                    yield from (ast.Tuple([key, value]) for key, value in pairs if key)
            case ast.Call(func=ast.Name(id="product") | ast.Attribute(attr="product"), args=tables):
                columns = [[*self._elements(table)] or [_COMPUTED] for table in tables]
                yield from (ast.Tuple([*row]) for row in islice(product(*columns), _MAX_ROWS))
            case ast.Name():
                for found in self.written(table):
                    if not isinstance(found.value, ast.Name):
                        yield from self._elements(found.value)

    def _rows(self, binder: ast.AST) -> Iterator[dict[str, ast.expr]]:
        match binder:
            case ast.Assign():
                yield from (_unpacked(target, binder.value) for target in binder.targets)
            case ast.For() | ast.comprehension():
                yield from (_unpacked(binder.target, row) for row in self._elements(binder.iter))
            case ast.FunctionDef():
                for call in map(self.source.parent, self._loads[binder.name]):
                    if isinstance(call, ast.Call):
                        named = {x.arg: x.value for x in call.keywords if x.arg}
                        yield dict(zip(_parameters(binder), call.args, strict=False)) | named

    def written(self, node: ast.expr) -> list[Written]:
        """The expressions of which the node may have the value."""
        match node:
            case ast.Name(id=name):
                rows = (row for binder in self._binders(name, node) for row in self._rows(binder))
                return [Written(row[name], row) for row in rows if name in row]
            case ast.IfExp():
                return [Written(node.body, {}), Written(node.orelse, {})]
            case ast.Call(func=ast.Name(id=name)) if name in self._functions:
                returns = (x for x in ast.walk(self._functions[name]) if isinstance(x, ast.Return))
                return [Written(x.value, {}) for x in returns if x.value]
            case ast.Subscript(value=table, slice=index):
                return [Written(x, row) for whole, row in self.written(table) for x in _items(whole, index)]
        return []

    def may_equal(self, node: ast.expr, value: object) -> bool:
        """For the value of a binding."""
        if value is None:
            return True
        if isinstance(node, ast.Tuple) and not any(isinstance(x, ast.Starred) for x in node.elts):
            return (
                isinstance(value, list)
                and len(value) == len(node.elts)
                and all(map(self.may_equal, node.elts, value))
            )
        if isinstance(node, ast.Name) and self.stands_for_itself(node.id, node):
            return value == node.id
        try:
            return repr(ast.literal_eval(node)) == repr(value)
        except ValueError:
            return True

    def other_uses(self, node: ast.expr) -> Iterator[ast.Name]:
        """Where else the same name or function is read."""
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            yield from (use for use in self._loads[node.func.id] if use is not node.func)
        elif isinstance(node, ast.Name):
            binders = set(self._binders(node.id, node))
            others = (use for use in self._loads[node.id] if use is not node)
            yield from (use for use in others if not binders.isdisjoint(self._binders(node.id, use)))

    def stands_for_itself(self, name: str, place: ast.expr) -> bool:
        """As after `a = 'a'`."""
        values = [row.get(name) for binder in self._binders(name, place) for row in self._rows(binder)]
        return bool(values) and all(isinstance(x, ast.Constant) and x.value == name for x in values)
