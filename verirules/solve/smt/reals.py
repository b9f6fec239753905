"""Terms as SMT-LIB text in which floats are real numbers and the rest stays bit-precise.

Whatever has no counterpart becomes an unconstrained constant: the bits of a real number, the number that
some bits encode, a rounded result, a function such as exp2. That can only make a goal harder to prove.
"""

from fractions import Fraction

from ...terms.floats import FLOAT_OPERATIONS, FLOAT_RESULT, is_rounded, literal
from ...terms.formats import DOWN, FORMATS, NEAREST, TOWARD_ZERO, UP
from ...terms.graph import Term
from ...terms.walk import subterms
from .bits import Query, sort_of
from .integers import IntegerPrinter

_FLOOR = "(to_int {0})"
_CEILING = "(- (to_int (- {0})))"
_HALF_UP = "(to_int (+ {0} 0.5))"
_TO_WHOLE = {
    DOWN: _FLOOR,
    UP: _CEILING,
    TOWARD_ZERO: f"(ite (< {{0}} 0.0) {_CEILING} {_FLOOR})",
    NEAREST: f"(- {_HALF_UP} (ite (is_int (+ {{0}} 0.5)) (mod {_HALF_UP} 2) 0))",
}
_FORMULAS = {
    **dict.fromkeys(("canonical", "fconvert"), "{0}"),
    "fneg": "(- {0})",
    "fabs": "(ite (< {0} 0.0) (- {0}) {0})",
    "fmin": "(ite (< {0} {1}) {0} {1})",
    "fmax": "(ite (< {0} {1}) {1} {0})",
    "fadd": "(+ {0} {1})",
    "fmul": "(* {0} {1})",
    "fdiv": "(/ {0} {1})",
    "ffma": "(+ (* {0} {1}) {2})",
    "flt": "(< {0} {1})",
    "feq": "(= {0} {1})",
}


def _ratio(value: Fraction | int) -> str:
    text = f"(/ {abs(value.numerator)}.0 {value.denominator}.0)"
    return f"(- {text})" if value < 0 else text


class _RealPrinter(IntegerPrinter):
    def __init__(self) -> None:
        super().__init__()
        self.reals: dict[Term, str] = {}
        self.real_symbols: dict[str, Term] = {}

    def real(self, term: Term) -> str:
        if term not in self.reals:
            body = self._real_body(term)
            self.reals[term] = self.declare("Real") if body is None else self.define("Real", body)
            if term.op == "var":
                self.real_symbols[self.reals[term]] = term
        return self.reals[term]

    def _real_body(self, term: Term) -> str | None:
        if term.value is not None:
            return _ratio(Fraction(literal(term) or 0)) if FORMATS[term.width].is_finite(term.value) else None
        if term.op == "ite":
            return f"(ite {self.name(term.args[0])} {self.real(term.args[1])} {self.real(term.args[2])})"
        if is_rounded(term):
            return None
        if term.op in ("from_int", "from_uint"):
            return f"(to_real {self.integer(term.args[0], term.op == 'from_int')})"
        if term.op == "flush":
            value, form = self.real(term.args[0]), FORMATS[term.width]
            least = _ratio(Fraction(form.decode(form.smallest_normal)))
            return f"(ite (and (< (- {least}) {value}) (< {value} {least})) 0.0 {value})"
        if term.op == "fround":
            return f"(to_real {_TO_WHOLE[term.param].format(self.real(term.args[0]))})"
        return _FORMULAS[term.op].format(*map(self.real, term.args)) if term.op in _FORMULAS else None

    def opaque(self, term: Term) -> str:
        return f"(bv2nat {self.name(term)})"

    def unwrapped(self, term: Term, signed: bool) -> str | None:
        if term.op in ("to_int", "to_uint"):
            return _TO_WHOLE[TOWARD_ZERO].format(self.real(term.args[0]))
        return super().unwrapped(term, signed)

    def name(self, term: Term) -> str:
        if term not in self.names:
            self.names[term] = self._name(term)
        return self.names[term]

    def _name(self, term: Term) -> str:
        op, args = term.op, term.args
        if op in ("flt", "feq"):
            return self.define("Bool", _FORMULAS[op].format(*map(self.real, args)))
        if op in ("fits_int", "fits_uint"):
            bound, value = 1 << (term.param - (op == "fits_int")), self.real(args[0])
            least = _ratio(-bound if op == "fits_int" else 0)
            return self.define("Bool", f"(and (<= {least} {value}) (< {value} {_ratio(bound)}))")
        if op in ("to_int", "to_uint") and term.width > 1:
            return self.define(sort_of(term), f"((_ int2bv {term.width}) {self.integer(term, False)})")
        if op in ("is_nan", "is_inf") and args[0].op in FLOAT_RESULT:
            return "false"
        if op in FLOAT_OPERATIONS:
            return self.declare(sort_of(term))
        if op in ("eq", "ult", "slt") and any(part.op in ("to_int", "to_uint") for part in subterms(term)):
            return self.comparison(term)
        return self.integer_term(term)


def real_query_for(goal: Term) -> Query:
    printer = _RealPrinter()
    for term in subterms(goal):  # operands first, which keeps the recursion shallow
        if term.width == 1 or term.op in FLOAT_RESULT:
            (printer.name if term.width == 1 else printer.real)(term)
    printer.lines.append(f"(assert (not {printer.name(goal)}))")
    return Query("ALL", "\n".join(printer.lines), printer.symbols | printer.real_symbols)
