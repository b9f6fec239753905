"""What is to be proved: a one-bit term, whose widths and constants may be formulas."""

from dataclasses import dataclass, field

from verirules.terms.floats import FLOAT_OPERATIONS

from .formulas import Script, every, formula

SAME_WIDTH = ("not", "neg", "and", "or", "xor", "add", "mul", "udiv", "urem", "shl", "lshr", "ashr")
COMPARISONS = ("eq", "ult", "slt")
_KEEP_WIDTH = FLOAT_OPERATIONS - {"fconvert", "fscale", "from_int", "from_uint", "to_int", "to_uint"}
FLOAT_TESTS = ("flt", "feq", "is_nan", "is_inf", "is_denormal", "fits_int", "fits_uint")


@dataclass(eq=False)
class Node:
    """Has the fields of a term."""

    op: str
    width: object
    args: tuple = ()
    param: object = 0

    def __repr__(self):
        width, param = (getattr(part, "text", part) for part in (self.width, self.param))
        return f"{self.op}:{width}[{param}]" + (f"({', '.join(map(repr, self.args))})" if self.args else "")


@dataclass
class Claim:
    conclusion: object
    premises: list = field(default_factory=list)
    known: Script = field(default_factory=Script)  # about widths and constants

    def __repr__(self):
        return "\n".join([*self.known.lines, *(f"if {term}" for term in self.premises), f"{self.conclusion}"])


def is_exactly(value, number):
    """Whether a width or constant is this very number, and no formula."""
    return isinstance(value, int) and value == number


def are_the_same(a, b):
    def label(term):
        return term.op, *(getattr(part, "text", part) for part in (term.width, term.param))

    return a is b or (bool(a.args) and label(a) == label(b) and all(map(are_the_same, a.args, b.args)))


def width_rules(op, width, widths, param):
    """What the widths of a term and of its operands must meet."""
    yield width >= 1
    if op in COMPARISONS or op in FLOAT_TESTS:
        yield from (width == 1, widths[0] == widths[-1])
    elif op in SAME_WIDTH or op in _KEEP_WIDTH:
        yield from (width == other for other in widths)
    elif op == "ite":
        yield from (widths[0] == 1, widths[1] == width, widths[2] == width)
    elif op == "extract":
        yield from (param >= 0, param + width <= widths[0])
    elif op == "concat":
        yield width == widths[0] + widths[1]
    elif op == "sext":
        yield width > widths[0]
    elif op == "fscale":
        yield from (width == widths[0], widths[1] == 32)


def all_hold(rules):
    """The rules as one formula, or None if they are plainly true."""
    left = [formula(rule) for rule in rules if rule is not True]
    return every(left) if left else None
