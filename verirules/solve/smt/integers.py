"""Bit-vector terms as SMT-LIB integers. Wide products and quotients are often easier that way."""

from ...terms.graph import Term
from ...terms.walk import subterms
from .bits import Printer, Query


class IntegerPrinter(Printer):
    """Gives each term a value as an unsigned or a signed integer."""

    def __init__(self) -> None:
        super().__init__()
        self._integers: dict[tuple[Term, bool], str] = {}

    def opaque(self, term: Term) -> str:
        """The unsigned value of a term that arithmetic cannot express."""
        raise NotImplementedError

    def unwrapped(self, term: Term, signed: bool) -> str | None:
        """An integer that equals the term modulo 2^width."""
        args = term.args
        match term.op:
            case "const":
                return str(term.value)
            case "neg" | "not":
                return f"(- 0 {self.integer(args[0], signed)} {int(term.op == 'not')})"
            case "add" | "mul":
                left, right = (self.integer(arg, signed or arg.op == "sext") for arg in args)
                return f"({'+' if term.op == 'add' else '*'} {left} {right})"
            case "shl" if args[1].value is not None:
                return f"(* {self.integer(args[0], signed)} {1 << min(args[1].value, term.width)})"
            case "udiv" | "urem":
                left, right = (self.integer(arg, False) for arg in args)
                return f"(ite (= {right} 0) 0 ({'div' if term.op == 'udiv' else 'mod'} {left} {right}))"
            case "sext":
                return self.integer(args[0], True)
            case "extract":
                value = self.integer(args[0], False)
                return f"(div {value} {1 << term.param})" if term.param else value
        return None

    def integer(self, term: Term, signed: bool) -> str:
        if (term, signed) not in self._integers:
            self._integers[term, signed] = self.define("Int", self._integer_body(term, signed))
        return self._integers[term, signed]

    def _integer_body(self, term: Term, signed: bool) -> str:
        args, modulus = term.args, 1 << term.width
        if term.width == 1:
            return f"(ite {self.name(term)} {'(- 1)' if signed else 1} 0)"
        if term.op == "ite":
            return (
                f"(ite {self.name(args[0])} {self.integer(args[1], signed)} {self.integer(args[2], signed)})"
            )
        if term.op == "concat":
            return (
                f"(+ (* {self.integer(args[0], signed)} {1 << args[1].width}) {self.integer(args[1], False)})"
            )
        body = self.unwrapped(term, signed)
        if body is None and not signed:
            return self.opaque(term)
        value, least = self.define("Int", body or self.integer(term, False)), f"(- {signed * modulus // 2})"
        inside = f"(and (<= {least} {value}) (< {value} (+ {least} {modulus})))"
        return f"(ite {inside} {value} (+ {least} (mod (- {value} {least}) {modulus})))"

    def comparison(self, term: Term) -> str:
        left, right = (self.integer(arg, term.op == "slt") for arg in term.args)
        return self.define("Bool", f"({'=' if term.op == 'eq' else '<'} {left} {right})")


class _PureIntegerPrinter(IntegerPrinter):
    """Whatever is not arithmetic becomes an unconstrained value, which can only make a goal harder."""

    def opaque(self, term: Term) -> str:
        name = self.declare("Int")
        self.lines.append(f"(assert (<= 0 {name} {(1 << term.width) - 1}))")
        if term.op == "var":
            self.symbols[name] = term
        return name

    def add(self, term: Term) -> None:
        if term.op in ("eq", "ult", "slt"):
            self.names[term] = self.comparison(term)
        elif term.op == "extract":
            self.names[term] = self.define("Bool", f"(= 1 (mod {self.unwrapped(term, False)} 2))")
        elif term.op in ("const", "var", "not", "and", "or", "xor", "ite"):
            self.names[term] = self.integer_term(term)
        else:
            self.names[term] = self.declare("Bool")


def integer_query_for(goal: Term) -> Query:
    printer = _PureIntegerPrinter()
    for term in subterms(goal):
        if term.width == 1:
            printer.add(term)
    printer.lines.append(f"(assert (not {printer.name(goal)}))")
    return Query("ALL", "\n".join(printer.lines), printer.symbols)
