"""Terms as SMT-LIB text. Every solver is given this text, and no name of the user's appears in it."""

from typing import NamedTuple

from ...terms.expansion import expand
from ...terms.floats import FUNCTIONS, ROUNDING, float_operands
from ...terms.formats import FORMATS
from ...terms.graph import Term
from ...terms.walk import subterms

_BIT_VECTOR = {
    name: "bv" + name for name in ("not", "neg", "and", "or", "xor", "add", "mul", "shl", "lshr", "ashr")
}
_PREDICATES = {"eq": "=", "ult": "bvult", "slt": "bvslt"}
_FLOAT = {"fadd": "fp.add", "fmul": "fp.mul", "fdiv": "fp.div", "ffma": "fp.fma", "fsqrt": "fp.sqrt"}


class Query(NamedTuple):
    """Declarations and assertions that are satisfiable exactly when the goal can be false."""

    logic: str
    text: str
    symbols: dict[str, Term]  # the symbol of each variable
    is_plain: bool = False  # a solver would gain nothing by simplifying it

    @property
    def script(self) -> str:
        return f"(set-logic {self.logic})\n{self.text}\n"


def sort_of(term: Term) -> str:
    return "Bool" if term.width == 1 else f"(_ BitVec {term.width})"


class Printer:
    """Names each term once. A one-bit term is a Bool."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names: dict[Term, str] = {}
        self.symbols: dict[str, Term] = {}

    def declare(self, sort: str) -> str:
        name = f"t{len(self.lines)}"
        self.lines.append(f"(declare-const {name} {sort})")
        return name

    def define(self, sort: str, body: str) -> str:
        name = f"t{len(self.lines)}"
        self.lines.append(f"(define-fun {name} () {sort} {body})")
        return name

    def name(self, term: Term) -> str:
        return self.names[term]

    def vector(self, term: Term) -> str:
        return f"(ite {self.name(term)} #b1 #b0)" if term.width == 1 else self.name(term)

    def _vector_body(self, term: Term) -> str:
        args = " ".join(map(self.vector, term.args))
        match term.op:
            case "extract":
                return f"((_ extract {term.param + term.width - 1} {term.param}) {args})"
            case "sext":
                return f"((_ sign_extend {term.width - term.args[0].width}) {args})"
            case "udiv" | "urem":
                zero = f"(_ bv0 {term.width})"
                return f"(ite (= {self.vector(term.args[1])} {zero}) {zero} (bv{term.op} {args}))"
        return f"({_BIT_VECTOR.get(term.op, term.op)} {args})"

    def integer_term(self, term: Term) -> str:
        """The text for a term that is not a float operation, whose operands have names."""
        if term.value is not None:
            return ("false", "true")[term.value] if term.width == 1 else f"(_ bv{term.value} {term.width})"
        if term.op == "var":
            name = self.declare(sort_of(term))
            self.symbols[name] = term
            return name
        if term.op in _PREDICATES:
            body = f"({_PREDICATES[term.op]} {' '.join(map(self.vector, term.args))})"
        elif term.op == "ite" or (term.width == 1 and term.op in ("not", "and", "or", "xor")):
            body = f"({term.op} {' '.join(map(self.name, term.args))})"
        else:
            body = self._vector_body(term) if term.width > 1 else f"(= #b1 {self._vector_body(term)})"
        return self.define(sort_of(term), body)


def _float_sort(width: int, name: str = "FloatingPoint") -> str:
    return f"(_ {name} {FORMATS[width].exponent_bits} {FORMATS[width].fraction_bits + 1})"


class _FloatPrinter(Printer):
    def __init__(self) -> None:
        super().__init__()
        self.floats: dict[Term, str] = {}

    def number(self, term: Term) -> str:
        return self.floats.get(term) or f"({_float_sort(term.width, 'to_fp')} {self.name(term)})"

    def name(self, term: Term) -> str:
        if term not in self.names:  # SMT-LIB has no way from a float to its bits but an equation
            bits = self.names[term] = self.declare(sort_of(term))
            number, nan = self.floats[term], f"(_ bv{FORMATS[term.width].nan} {term.width})"
            same = f"(= ({_float_sort(term.width, 'to_fp')} {bits}) {number})"
            self.lines.append(f"(assert (ite (fp.isNaN {number}) (= {bits} {nan}) {same}))")
        return self.names[term]

    def add(self, term: Term) -> None:
        assert term.op not in FUNCTIONS, "abstract them first"
        if term.op not in ROUNDING:
            self.names[term] = self.integer_term(term)
            return
        operands = " ".join(map(self.number, float_operands(term))) or self.vector(term.args[0])
        conversion = _float_sort(term.width, "to_fp_unsigned" if term.op == "from_uint" else "to_fp")
        body = f"({_FLOAT.get(term.op, conversion)} {term.param} {operands})"
        self.floats[term] = self.define(_float_sort(term.width), body)


def query_for(goal: Term) -> Query:
    printer, goal = _FloatPrinter(), expand(goal)
    for term in subterms(goal):
        printer.add(term)
    printer.lines.append(f"(assert (not {printer.name(goal)}))")
    return Query("QF_BVFP" if printer.floats else "QF_BV", "\n".join(printer.lines), printer.symbols)
