"""What each function of the simplifier must be shown to do, on each way through it."""

import inspect
from collections.abc import Callable
from typing import NamedTuple

from verirules.terms.floats import FUNCTIONS
from verirules.terms.formats import FORMATS, NEAREST, REAL, TOWARD_ZERO

from .claims import Node, all_hold
from .symbolic import DIRECTIONS, Path, explore, plain
from .twin import FLOATS, Twin


class Contract(NamedTuple):
    """Callers of a helper are proved for any `result` that meets the `equations`, and it is proved to."""

    result: Callable
    equations: Callable


def _not_wider(path, a):
    return path.pick([width for width in FORMATS if width <= a.width])


def _contracts(twin):
    f, term = twin[FLOATS], twin.term
    return {
        "_read": Contract(lambda path, a: term(a.width), lambda r, a: [(f.canonical(r), f.canonical(a))]),
        "_without_negation": Contract(
            lambda path, a: (path.pick((False, True)), term(a.width)),
            lambda r, a: [(f.fneg(r[1]) if r[0] else f.canonical(r[1]), f.canonical(a))],
        ),
        "_narrow": Contract(
            lambda path, a: term(_not_wider(path, a)),
            lambda r, a: [
                (f.fconvert(r, a.width, NEAREST), f.canonical(a)),
                (_truth(twin, r.width <= a.width), twin.const(1, 1)),
            ],
        ),
        "_compared": Contract(
            lambda path, a, b: [term(width) for width in [_not_wider(path, a)] * 2],
            lambda r, a, b: [(f.flt(*r), f.flt(a, b)), (f.feq(*r), f.feq(a, b))],
        ),
        "_fold": Contract(
            lambda path, *given: twin.equal_to_node(*given), lambda r, *given: [(r, twin.node(*given))]
        ),
    }


def _truth(twin, holds):
    return twin.const(int(holds), 1)


class Simplifier:
    def __init__(self, sources=None):
        self.twin = Twin(sources)
        self.contracts, floats = _contracts(self.twin), self.twin[FLOATS]
        self.functions = {
            name: constructor.simplifying for name, constructor in self.twin.constructors.items()
        }
        for name, contract in self.contracts.items():
            self.functions[name] = getattr(floats, name)
            setattr(floats, name, _by_contract(contract))

    def is_about_floats(self, name):
        return self.functions[name].__module__ == FLOATS

    def _arguments(self, path, name):
        """The most general ones. A term of the graph has any width."""
        term = self.twin.term
        if name == "_fold":  # it treats all operations alike
            args = tuple(term(path.number(1)) for _ in range(path.pick((1, 2, 3))))
            return ["any", path.number(1), args, path.pick((0, REAL))], {}
        width = path.pick(list(FORMATS)) if self.is_about_floats(name) else None
        if name == "function":
            op = path.pick(sorted(FUNCTIONS))
            operands = [term(width) for _ in range(2 if op == "pow" else 1)]
            return [op, *operands], {"rounding": path.pick((*DIRECTIONS, REAL))}
        makers = {
            "rounding": lambda: path.pick((*DIRECTIONS, REAL)),
            "direction": lambda: path.pick(DIRECTIONS),
            "signed": lambda: path.pick((False, True)),
            "low": lambda: term(path.number(1)) if name == "concat" else path.number(0),
            "width": lambda: path.pick(list(FORMATS)) if name == "fconvert" else path.number(1),
            "condition": lambda: term(1),
            "exponent": lambda: term(32),
        }
        if name == "from_integer":
            makers.update(a=lambda: term(path.number(1)), width=lambda: width)
        common = width
        if width is None and name != "concat":
            common = path.number(1)
        names = inspect.signature(self.functions[name]).parameters
        return [
            makers.get(x, lambda: term(path.number(1) if common is None else common))() for x in names
        ], {}

    def _equations(self, path, name):
        args, named = self._arguments(path, name)
        if name in self.contracts:
            return self.contracts[name].equations(self.functions[name](*args), *args)
        expected = self.twin.constructors[name].plain(*args, **named)
        path.assume(path.required)  # the caller's duty
        path.required = []
        if name == "to_integer":  # it has a value only where that fits
            f, (a, width, signed) = self.twin[FLOATS], args
            fits = f.fits_integer(f.fround(a, TOWARD_ZERO), width, signed)
            path.premises.append((fits.node, Node("const", 1, (), 1), False))
        return [(self.functions[name](*args, **named), expected)]

    def steps(self, name):
        """For each way through the function: what its widths must meet, and a claim."""
        return steps(lambda path: self._equations(path, name))


def _by_contract(contract):
    def call(*args):
        path = Path.current
        result = contract.result(path, *args)
        path.premises += [(a.node, b.node, False) for a, b in contract.equations(result, *args)]
        return result

    return call


def steps(equations):
    for path, pairs in explore(equations):
        for a, b in pairs:
            widths = all_hold([*path.required, plain(a.width) == plain(b.width)])
            yield widths, path.claim(Node("eq", 1, (a.node, b.node)))
