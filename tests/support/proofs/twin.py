"""A second copy of the product's modules, compiled from the same source, that runs on unknown terms.

In it, a constructor gives an unknown term that equals the plain one. So a function is proved for one step,
and by induction on the depth of calls, for all of them.
"""

import ast
import builtins
from functools import cached_property
from importlib.util import find_spec, resolve_name
from pathlib import Path as File
from types import ModuleType
from typing import NamedTuple

from .claims import Node, width_rules
from .symbolic import Path, UnknownTerm, among, plain, same

GRAPH, FLOATS = "verirules.terms.graph", "verirules.terms.floats"
_SHARED = ("verirules.terms.formats", "verirules.terms.evaluate", "verirules.terms.integers")
_COMPARISONS = {ast.Is: "_same", ast.IsNot: "_same", ast.In: "_among", ast.NotIn: "_among"}


class Constructor(NamedTuple):
    plain: object
    simplifying: object


def source_of(module):
    return File(find_spec(module).origin).read_text()


class _Rewriter(ast.NodeTransformer):
    """Python gives an object no say in `is` and `in`, so they become calls."""

    def __init__(self, replaced):
        self.replaced = replaced

    def visit_FunctionDef(self, node):
        return None if node.name in self.replaced else self.generic_visit(node)

    def visit_Compare(self, node):
        self.generic_visit(node)
        if not any(type(op) in _COMPARISONS for op in node.ops):
            return node
        (op,), (right,) = node.ops, node.comparators
        call = ast.Call(ast.Name(_COMPARISONS[type(op)], ast.Load()), [node.left, right], [])
        return ast.copy_location(
            ast.UnaryOp(ast.Not(), call) if isinstance(op, ast.IsNot | ast.NotIn) else call, node
        )


class Twin:
    """`sources` replaces the text of some modules."""

    def __init__(self, sources=None):
        self.sources, self.modules, self.constructors = sources or {}, {}, {}
        # Functions that are not run but replaced by what they mean. Each is tested on its own.
        self.primitives = {
            GRAPH: {
                "node": self.node,
                "const": self.const,
                "_fold": self.equal_to_node,
                "_exponent_of": _exponent_of,
            },
            FLOATS: {"_evaluated": self.equal_to, "_exact_reciprocal": self._exact_reciprocal},
            "verirules.terms.rewriting": {"simplifies": self._simplifies},
        }

    def __getitem__(self, name):
        if name not in self.modules:
            module = self.modules[name] = ModuleType(name)
            replaced = self.primitives.get(name, {})
            vars(module).update(replaced, _same=same, _among=among, __package__=name.rpartition(".")[0])
            module.__builtins__ = {**vars(builtins), "__import__": self._import}
            tree = _Rewriter(replaced).visit(ast.parse(self.source(name)))
            exec(compile(ast.fix_missing_locations(tree), f"<{name}>", "exec"), vars(module))
        return self.modules[name]

    def source(self, name):
        return self.sources.get(name) or source_of(name)

    def _import(self, name, namespace=None, local_names=None, names=(), level=0):
        full = resolve_name("." * level + name, namespace["__package__"]) if level else name
        if not full.startswith("verirules") or full in _SHARED:
            return __import__(full, fromlist=names)
        if find_spec(full).submodule_search_locations is None:
            return self[full]
        package = ModuleType(full)
        vars(package).update({part: self[f"{full}.{part}"] for part in names})
        return package

    @cached_property
    def term(self):
        """The class of unknown terms, with the operators of the product's."""
        return type("Unknown", (UnknownTerm, self[GRAPH].Term), {"__hash__": None})

    def const(self, value, width):
        if isinstance(value, int) and isinstance(width, int):
            value %= 1 << width
            return self.term(width, Node("const", width, (), value)).known_as("const", (), value)
        Path.current.required.append(plain(width) >= 1)
        return self.term(width, Node("const", plain(width), (), plain(value)))

    def node(self, op, width, args=(), param=0):
        widths = [plain(arg.width) for arg in args]
        Path.current.required += width_rules(op, plain(width), widths, plain(param))
        made = Node(op, plain(width), tuple(arg.node for arg in args), plain(param))
        return self.term(width, made).known_as(op, args, param)

    def equal_to(self, term):
        return self.term(term.width, term.node)

    def equal_to_node(self, op, width, args, param=0):
        return self.equal_to(self.node(op, width, args, param))

    def _simplifies(self, plain_form):
        def decorate(function):
            self.constructors[function.__name__] = Constructor(plain_form, function)
            return lambda *args, **named: self.equal_to(plain_form(*args, **named))

        return decorate

    def _exact_reciprocal(self, a):
        if not Path.current.pick((False, True)):
            return None
        reciprocal = self.term(a.width)
        fact = Node("reciprocals", 1, (a.node, reciprocal.node))
        Path.current.premises.append((fact, Node("const", 1, (), 1), False))
        return reciprocal


def _exponent_of(value):
    path = Path.current
    if not path.pick((False, True)):
        return None
    exponent = path.number(0)
    path.script.assume(path.script.power(exponent.formula) == plain(value))
    return exponent
