"""Words that are only compared and selected, as SMT-LIB text in which each has just a few bits.

A word is its top bit and a magnitude. If nothing but their order is read, the magnitudes of a counterexample
can be numbered in that order, with room for every unknown between any two constants. So ranks do in place of
magnitudes. The result of any other operation is one more unknown, which can only make a goal harder to prove.
"""

from bisect import bisect_right
from collections import Counter
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from ...terms.expansion import DEFINED, definition_of
from ...terms.graph import Term, var
from ...terms.integers import mask
from ...terms.walk import subterms
from ..outcome import Model
from .bits import Query

# The text of a one-bit term, of a magnitude, or of a word's top bit and its magnitude.
Parts = tuple[str, ...]
Constants = set[tuple[int, int]]  # each as a width and a magnitude


def _size_of(width: int) -> int:
    """The width of the magnitude. Words have an even width above two; other terms are all magnitude."""
    return width - 1 if width % 2 == 0 and width > 2 else width


def _is_word(term: Term) -> bool:
    return _size_of(term.width) < term.width


def _constant(value: int, width: int, constants: Constants) -> Parts:
    top, size = "true" if value >> (width - 1) else "false", _size_of(width)
    if width == 1:
        return (top,)
    constants.add((size, value & mask(size)))
    name = f"c{size}_{value & mask(size)}"
    return (name,) if size == width else (top, name)


def _less(op: str, a: Parts, b: Parts) -> str:
    if len(a) == 1:
        return f"(bvult {a[0]} {b[0]})"
    return f"(ite (= {a[0]} {b[0]}) (bvult {a[1]} {b[1]}) {a[0] if op == 'slt' else b[0]})"


def _plain(term: Term, operands: list[Parts]) -> Parts | None:
    """None if the operation reads more than top bits and the order of magnitudes."""
    op, first, (a, b) = term.op, term.args[0], (operands[0], operands[-1])
    if term.width == 1 and op in ("not", "and", "or", "xor"):
        return (f"({op} {' '.join([operand[0] for operand in operands])})",)
    if op == "ite":
        return tuple([f"(ite {a[0]} {yes} {no})" for yes, no in zip(operands[1], b, strict=True)])
    if op == "eq":
        return (f"(and (= {a[0]} {b[0]}) (= {a[1]} {b[1]}))" if _is_word(first) else f"(= {a[0]} {b[0]})",)
    if (op == "ult" and first.width > 1) or (op == "slt" and _is_word(first)):
        return (_less(op, a, b),)
    if op == "concat" and first.width == 1 and _is_word(term):
        return a + b
    if op == "extract" and _is_word(first) and term.param == first.width - 1:
        return (a[0],)
    if op == "extract" and _is_word(first) and (term.param, term.width) == (0, first.width - 1):
        return (a[1],)
    return None


@cache
def _pattern(body: Term, names: tuple[Term, ...]) -> tuple[Parts, Constants] | None:
    """A definition's text, with a field for each part of each operand."""
    constants: Constants = set()
    texts: dict[Term, Parts] = {x: (f"{{{at}[0]}}", f"{{{at}[1]}}") for at, x in enumerate(names)}
    for term in subterms(body):
        if term.value is not None:
            texts[term] = _constant(term.value, term.width, constants)
        elif term.args:
            if (text := _plain(term, [texts[arg] for arg in term.args])) is None:
                return None
            texts[term] = text
    return texts[body], constants


class _Scale(NamedTuple):
    """The constants of one width in their order, and the rank of each."""

    constants: list[int]
    ranks: list[int]
    greatest: int

    @staticmethod
    def of(size: int, constants: set[int], unknowns: int) -> "_Scale":
        marks = sorted({0, *constants})
        gaps = [min(high - low, unknowns + 1) for low, high in pairwise([*marks, 1 << size])]
        *ranks, end = accumulate(gaps, initial=0)
        return _Scale(marks, ranks, end - 1)

    @property
    def bits(self) -> int:
        return max(2, self.greatest.bit_length())

    def magnitude(self, rank: int) -> int:
        below = bisect_right(self.ranks, rank) - 1
        return self.constants[below] + rank - self.ranks[below]


class Ranked:
    """If `query` has no model, the goal holds. If `is_exact`, each of its models falsifies the goal."""

    def __init__(self, goal: Term) -> None:
        self._constants: Constants = set()
        self._unknowns: dict[Term, Parts] = {}
        self._definitions: list[tuple[str, int, str]] = []  # a name, the width that it stands for, a body
        self._texts: dict[Term, Parts] = {}
        for term in subterms(goal):
            self._texts[term] = self._text(term)
        self.is_exact = all(term.op == "var" for term in self._unknowns)
        counts = Counter(_size_of(term.width) for term in self._unknowns if term.width > 1)
        self._scales = {
            size: _Scale.of(size, {value for of, value in self._constants if of == size}, counts[size])
            for size in sorted({*counts, *(size for size, _ in self._constants)})
        }
        self.query = self._query(goal)

    def _text(self, term: Term) -> Parts:
        if term.value is not None:
            return _constant(term.value, term.width, self._constants)
        name = f"t{len(self._texts)}"
        names = (name + "s", name) if _is_word(term) else (name,)
        if bodies := self._operation(term) if term.args else None:
            widths = (1, term.width - 1) if _is_word(term) else (term.width,)
            self._definitions += zip(names, widths, bodies, strict=True)
        else:
            self._unknowns[term] = names
        return names

    def _operation(self, term: Term) -> Parts | None:
        operands = [self._texts[arg] for arg in term.args]
        if term.op not in DEFINED:
            return _plain(term, operands)
        if (found := _pattern(*definition_of(term))) is None:
            return None
        self._constants |= found[1]
        return tuple([part.format(*operands) for part in found[0]])

    def _query(self, goal: Term) -> Query:
        sorts = {1: "Bool", **{size: f"(_ BitVec {scale.bits})" for size, scale in self._scales.items()}}
        lines, symbols = [], {}
        for size, scale in self._scales.items():
            for value, rank in zip(scale.constants, scale.ranks, strict=True):
                lines.append(f"(define-fun c{size}_{value} () {sorts[size]} (_ bv{rank} {scale.bits}))")
        for term, names in self._unknowns.items():
            if term.width == 1 or _is_word(term):
                lines.append(f"(declare-const {names[0]} Bool)")
                symbols[names[0]] = var(names[0], 1)
            if term.width > 1:
                scale = self._scales[_size_of(term.width)]
                lines.append(f"(declare-const {names[-1]} {sorts[_size_of(term.width)]})")
                lines.append(f"(assert (bvule {names[-1]} (_ bv{scale.greatest} {scale.bits})))")
                symbols[names[-1]] = var(names[-1], scale.bits)
        lines += [f"(define-fun {name} () {sorts[width]} {body})" for name, width, body in self._definitions]
        lines.append(f"(assert (not {self._texts[goal][0]}))")
        return Query("QF_BV", "\n".join(lines), symbols, is_plain=True)

    def lift(self, model: Model) -> Model:
        """A model of the query, as values of the goal's variables."""
        values = {}
        for term, names in self._unknowns.items():
            if term.op == "var":
                value = model.get(names[-1], 0)
                if term.width > 1:
                    value = self._scales[_size_of(term.width)].magnitude(value)
                if _is_word(term):
                    value |= model.get(names[0], 0) << (term.width - 1)
                values[term.param] = value
        return values
