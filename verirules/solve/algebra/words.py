"""The integers that bit-vector terms stand for, in one case of a proof."""

from collections.abc import Hashable
from itertools import combinations, pairwise

from ...terms.graph import Term, const, eq, extract, selects_constants, sign_bit
from ...terms.integers import mask, signed
from ...terms.walk import substitute, subterms
from .. import ring
from ..budget import Steps
from ..ring import Polynomial
from .facts import Facts
from .floors import Floors, Number, exactly

# Where each variable is cut into pieces. A piece is an atom.
Cuts = dict[Term, set[int]]

BITWISE = frozenset({"and", "or", "xor", "not"})
_MAX_BITWISE_OPERANDS = 6
_MAX_CONDITION_SIZE = 16


def _span(term: Term) -> tuple[Term, int]:
    """What the term is a part of, and where it starts."""
    return (term.args[0], term.param) if term.op == "extract" else (term, 0)


def cuts_of(goal: Term) -> Cuts:
    """Variables are cut where the goal takes a part of them, and below a bit that is read as a sign."""
    cuts: Cuts = {}
    for term in subterms(goal):
        for part in map(sign_bit, term.args) if term.op in ("sext", "slt") else (term,):
            whole, start = _span(part)
            if whole.op == "var":
                cuts.setdefault(whole, set()).update((start, start + part.width))
    return cuts


def _key(number: Number) -> Hashable:
    return frozenset(number.polynomial.items())


def _bitwise_operands(term: Term) -> list[Term]:
    found, seen = [term], {term}
    for part in found:  # grows as it goes
        if part.op in BITWISE:
            found += [arg for arg in dict.fromkeys(part.args) if arg not in seen]
            seen.update(part.args)
    return [part for part in found if part.op not in BITWISE]


def _gate(op: str, x: Polynomial, y: Polynomial, bits: range | set[int]) -> Polynomial:
    """A bitwise operation on values that are 0 or 1."""
    both = ring.multiply(x, y, bits)
    return both if op == "and" else ring.add(ring.add(x, y), both, -1 if op == "or" else -2)


class Words:
    def __init__(self, cuts: Cuts, thorough: bool, steps: Steps) -> None:
        """`cuts` grows if more are needed. Pieces from before and after that are unrelated."""
        self.cuts = cuts
        self.facts = Facts(steps)
        self.floors = Floors(self.facts, thorough)
        self.pieces: dict[tuple[Term, int, int], int] = {}  # the atom for the bits from start to end
        self.open_conditions: dict[Term, None] = {}  # those that a case split would settle, innermost first
        self._atoms: dict[Hashable, int] = {}
        self._assumed: dict[Term, Number] = {}
        self._residues: dict[Term, Number] = {}
        self._values: dict[tuple[Term, int], Number] = {}

    def assume(self, condition: Term) -> None:
        holds = condition.op != "not"
        term = condition if holds else condition.args[0]
        if holds and term.op == "eq":
            difference = self.residue(term.args[0]).plus(self.residue(term.args[1]), -1)
            if max(-difference.low, difference.high) >> term.args[0].width:
                difference = self._wrapped(difference, term.args[0].width, 0)
        else:
            difference = self.unsigned(term).plus(exactly(holds), -1)
        before = len(self.facts.assumed)
        self.facts.assume_zero(difference.within((0, 0)).polynomial)
        for fact in self.facts.assumed[before:] if self.floors.thorough else ():
            if self.facts.shows(ring.scaled(fact, -1)):
                self.facts.assume_zero(fact)
        self._assumed[term] = exactly(holds)
        self._residues, self._values = dict(self._assumed), {}

    def _wrapped(self, number: Number, width: int, least: int) -> Number:
        """The number from `least` upward that is equal modulo 2^width."""
        wraps = self.floors.floor(number.plus(exactly(-least)), 1 << width)
        return number.plus(wraps, -(1 << width)).within((least, least + mask(width)))

    def _value(self, term: Term, least: int) -> Number:
        if (term, least) not in self._values:
            self._values[term, least] = self._wrapped(self.residue(term), term.width, least)
        return self._values[term, least]

    def unsigned(self, term: Term) -> Number:
        return self._value(term, 0)

    def signed(self, term: Term) -> Number:
        return self._value(term, -(1 << (term.width - 1)))

    def residue(self, term: Term) -> Number:
        """An integer that equals the term modulo 2^width."""
        if term not in self._residues:
            try:
                found = self._residue(term)
            except ring.TooLargeError:
                found = self._atom(term, 0, mask(term.width))
            self._residues[term] = found.within(self.facts.range_of(found.polynomial))
        return self._residues[term]

    def _atom(self, key: Hashable, low: int, high: int) -> Number:
        if key not in self._atoms:
            self._atoms[key] = self.facts.new_atom((low, high))
        return self.floors.number({(self._atoms[key],): 1}).within((low, high))

    def _condition(self, term: Term) -> Number:
        value = self.unsigned(term)
        if value.low == value.high:
            return exactly(value.low)
        self.open_conditions[term] = None
        return value

    def _residue(self, term: Term) -> Number:
        args, width, floors = term.args, term.width, self.floors
        if term.value is not None:
            return exactly(signed(term.value, width) if width > 1 else term.value)
        if _span(term)[0].op == "var":
            return self._of_variable(term)
        match term.op:
            case "add":
                return self.residue(args[0]).plus(self.residue(args[1]))
            case "neg":
                return exactly(0).plus(self.residue(args[0]), -1)
            case "not":
                return exactly(1 if width == 1 else -1).plus(self.residue(args[0]), -1)
            case "mul":
                return floors.times(self.residue(args[0]), self.residue(args[1]))
            case "concat":
                return self.unsigned(args[1]).plus(self._upper_part(args[0]), 1 << args[1].width)
            case "extract":
                return floors.floor(self.residue(args[0]), 1 << term.param)
            case "sext":
                if args[0].op == "var":
                    self._condition(sign_bit(args[0]))
                return self.signed(args[0])
            case "ite":
                return self._selected(*args)
            case "eq":  # a multiple of 2^width is where the quotient steps
                difference, size = self.residue(args[0]).plus(self.residue(args[1]), -1), 1 << args[0].width
                before = floors.floor(difference.plus(exactly(-1)), size)
                return floors.floor(difference, size).plus(before, -1).within((0, 1))
            case "ult" | "slt":
                a, b = map(self.signed if term.op == "slt" else self.unsigned, args)
                return exactly(0).plus(floors.floor(a.plus(b, -1), 1 << args[0].width), -1)
            case "udiv" | "urem":
                return self._divided(term)
            case "shl" | "lshr" | "ashr":
                return self._shifted(term)
            case "and" | "or" | "xor":
                return self._logic(term) if width == 1 else self._bitwise(term)
        return self._atom(term, 0, mask(width))

    def _upper_part(self, term: Term) -> Number:
        return self.residue(term) if term.value is None else exactly(term.value)

    def _of_variable(self, term: Term) -> Number:
        variable, start = _span(term)
        end, cuts = start + term.width, self.cuts.setdefault(variable, set())
        cuts.update((start, end))
        total = exactly(0)
        for low, high in pairwise(sorted(cut for cut in cuts if start <= cut <= end)):
            key = variable, low, high
            total = total.plus(self._atom(key, 0, mask(high - low)), 1 << (low - start))
            self.pieces[key] = self._atoms[key]
        return total

    def _selected(self, condition: Term, if_true: Term, if_false: Term) -> Number:
        holds = self._condition(condition)
        if holds.low == holds.high:
            return self.residue(if_true if holds.low else if_false)
        yes, no = self.residue(if_true), self.residue(if_false)
        either = min(yes.low, no.low), max(yes.high, no.high)
        return no.plus(self.floors.times(holds, yes.plus(no, -1))).within(either)

    def _divided(self, term: Term) -> Number:
        a, b = map(self.unsigned, term.args)
        by_zero = exactly(0) if b.low else self._condition(eq(term.args[1], 0))
        if by_zero.low:
            return exactly(0)
        if by_zero.high:
            return self._atom((term.op, _key(a), _key(b)), 0, mask(term.width))
        quotient = self.floors.quotient(a, b.within((1, b.high)))
        if term.op == "udiv":
            return quotient
        return a.plus(self.floors.times(quotient, b), -1).within((0, min(a.high, b.high - 1)))

    def _shifted(self, term: Term) -> Number:
        count = self.unsigned(term.args[1])
        if count.low == count.high:
            power = exactly(1 << min(count.low, term.width))
        else:  # two to the count, or to the width if that is less
            power = self._atom(("power", term.width, _key(count)), 1, 1 << term.width)
            power = power.within((1 << min(count.low, term.width), 1 << min(count.high, term.width)))
        if term.op == "shl":
            return self.floors.times(self.residue(term.args[0]), power)
        return self.floors.quotient(
            (self.signed if term.op == "ashr" else self.unsigned)(term.args[0]), power
        )

    def _logic(self, term: Term) -> Number:
        x, y = map(self._condition, term.args)
        p = _gate(term.op, x.polynomial, y.polynomial, self.facts.bits)
        if len(p) > _MAX_CONDITION_SIZE:
            raise ring.TooLargeError
        return self.floors.number(p).within((0, 1))

    def _seams(self, term: Term) -> set[int]:
        """The places at which the term falls into simpler parts."""
        args, (whole, start) = term.args, _span(term)
        if term.value is not None:
            changes = term.value ^ (term.value << 1)
            return {bit for bit in range(term.width) if changes >> bit & 1}
        if whole.op == "var":
            return {cut - start for cut in self.cuts.get(whole, ())}
        if term.op == "concat":
            return {args[1].width}
        if term.op == "sext":
            return {args[0].width}
        if term.op == "shl" and args[1].value is not None:
            return {args[1].value}
        return self._seams(args[1]) | self._seams(args[2]) if selects_constants(term) else set()

    def _bitwise(self, term: Term) -> Number:
        operands, width = _bitwise_operands(term), term.width
        if seams := {seam for operand in operands for seam in self._seams(operand) if 0 < seam < width}:
            total = exactly(0)
            for low, high in pairwise(sorted({0, width} | seams)):
                total = total.plus(self.unsigned(extract(term, low, high - low)), 1 << low)
            return total
        values = {operand: self.unsigned(operand) for operand in operands}
        fixed = {x: const(v.low, width) for x, v in values.items() if v.low == v.high and x.value is None}
        if fixed:
            return self.residue(substitute(term, fixed))
        if len(operands) > _MAX_BITWISE_OPERANDS:
            raise ring.TooLargeError
        # At each position, the result is one polynomial in the operands' bits. A product of bits is an `and`.
        total = exactly(0)
        for monomial, coefficient in _bit_polynomial(term, operands).items():
            total = total.plus(self._conjunction([operands[index] for index in monomial], width), coefficient)
        return total.within((0, mask(width)))

    def _conjunction(self, operands: list[Term], width: int) -> Number:
        """The unsigned value of the `and` of operands that have no seams."""
        for index, operand in enumerate(operands):
            if operand.value is not None or selects_constants(operand):  # all its bits are the same
                others = self._conjunction(operands[:index] + operands[index + 1 :], width)
                return self.floors.times(self.unsigned(extract(operand, 0, 1)), others)
        distinct = {_key(self.unsigned(operand)): operand for operand in operands}
        operands = list(distinct.values())
        if len(operands) < 2:
            return self.unsigned(operands[0]) if operands else exactly(mask(width))
        key = "and", width, frozenset(distinct)
        is_new = key not in self._atoms
        value = self._atom(key, 0, mask(width))

        def without(*dropped: Term) -> Number:
            return self._conjunction([operand for operand in operands if operand not in dropped], width)

        if is_new:  # with one operand or two inverted, the `and` is not negative either
            inverted = [without(x).plus(value, -1) for x in operands]
            inverted += [
                without(x, y).plus(without(x), -1).plus(without(y), -1).plus(value)
                for x, y in combinations(operands, 2)
            ]
            self.facts.define(self._atoms[key], *[number.polynomial for number in inverted])
        return value


def _bit_polynomial(term: Term, operands: list[Term]) -> Polynomial:
    """One bit of the term, from that bit of each operand. An atom is an index into `operands`."""
    known: dict[Term, Polynomial] = {operand: {(index,): 1} for index, operand in enumerate(operands)}

    def of(part: Term) -> Polynomial:
        if part not in known:
            x, *others = map(of, part.args)
            known[part] = (
                _gate(part.op, x, others[0], range(len(operands)))
                if others
                else ring.add({ring.ONE: 1}, x, -1)
            )
        return known[part]

    return of(term)
