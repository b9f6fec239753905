"""Running Python code on unknown terms and numbers, once for each way through it.

Whenever the code asks something of an unknown, `Path.pick` answers, and notes what the answer implies.
`explore` runs the code again until every sequence of answers has been given.
"""

from contextlib import suppress

from verirules.terms.floats import FLOAT_RESULT, FUNCTIONS, ROUNDING
from verirules.terms.formats import DOWN, FORMATS, NEAREST, REAL, TOWARD_ZERO, UP

from .claims import COMPARISONS, SAME_WIDTH, Claim, Node, all_hold, width_rules
from .formulas import Formula, Script, call

DIRECTIONS = (NEAREST, TOWARD_ZERO, UP, DOWN)
_COUNTS = {"not": 1, "neg": 1, "fadd": 2, "fmul": 2, "fdiv": 2, "fmin": 2, "fmax": 2, "pow": 2, "ffma": 3}
_COUNTS |= {"flt": 2, "feq": 2}


class Path:
    current = None

    def __init__(self, answers):
        self.answers, self.options = answers, []
        self.script, self.premises, self.required = Script(), [], []
        self._decided = {}

    def pick(self, options):
        index = len(self.options)
        self.options.append(len(options))
        if index == len(self.answers):
            self.answers.append(0)
        return options[self.answers[index]]

    def once(self, question):
        if question not in self._decided:
            self._decided[question] = self.pick((False, True))
        return self._decided[question]

    def decide(self, condition):
        answer = self.once(condition.text)
        self.script.assume(condition if answer else ~condition)
        return answer

    def number(self, least):
        symbol = self.script.declare("Int")
        self.script.assume(symbol >= least)
        return Number(symbol)

    def assume(self, rules):
        if (condition := all_hold(rules)) is not None:
            self.script.assume(condition)

    def claim(self, conclusion):
        premises = [
            Node("not", 1, (_equality(a, b),)) if differ else _equality(a, b)
            for a, b, differ in self.premises
        ]
        return Claim(conclusion, premises, self.script)


def _equality(a, b):
    return Node("eq", 1, (a, b))


def explore(run):
    """Each path through `run`, with its result. A failed assertion in the code gives no result."""
    answers = []
    while True:
        path = Path.current = Path(answers)
        with suppress(AssertionError):
            yield path, run(path)
        while answers and answers[-1] + 1 == path.options[len(answers) - 1]:
            answers.pop()
        if not answers:
            return
        answers[-1] += 1


def plain(value):
    return value.formula if isinstance(value, Number) else value


def _arithmetic(name):
    return lambda a, b: Number(getattr(Formula, name)(a.formula, plain(b)))


def _comparison(name):
    return lambda a, b: Path.current.decide(getattr(Formula, name)(a.formula, plain(b)))


class Number:
    """An unknown integer. What is not defined here raises an error, and so cannot be proved."""

    def __init__(self, formula):
        self.formula = formula

    __add__, __sub__, __mul__ = map(_arithmetic, ("__add__", "__sub__", "__mul__"))
    __radd__, __rsub__, __rmul__ = map(_arithmetic, ("__radd__", "__rsub__", "__rmul__"))
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("__lt__", "__le__", "__gt__", "__ge__"))

    def __eq__(self, other):
        if not isinstance(other, int | Number):
            return False
        if isinstance(other, Number) and self.formula.text == other.formula.text:
            return True
        return Path.current.decide(self.formula == plain(other))

    def __bool__(self):
        return self != 0

    def __mod__(self, divisor):
        if not (isinstance(divisor, int) and divisor > 0):
            return NotImplemented
        return Number(call("mod", self.formula, divisor))

    def __rlshift__(self, value):
        Path.current.required.append(self.formula >= 0)
        return Number(value * Path.current.script.power(self.formula))


class _Value(Number):
    """That of a constant of known width. To compare it with a number says which term the constant is."""

    def __init__(self, term):
        self._term = term

    @property
    def formula(self):
        return self._term.constant()

    def __eq__(self, other):
        if not isinstance(other, int) or not 0 <= other < 1 << self._term.width:
            return super().__eq__(other)
        path, term = Path.current, self._term
        answer = path.once((term.node, other))
        if answer or term.width == 1:
            path.premises.append((term.node, Node("const", term.width, (), other), not answer))
        return answer


class _Op:
    def __init__(self, term):
        self._term = term

    def __eq__(self, name):
        if not isinstance(name, str):
            raise TypeError("compare an unknown operation with a name")
        return self._term.has_op(name)


class UnknownTerm:
    """`node` is what it stands for. Its operation and operands are made up when the code asks for them."""

    def __init__(self, width, node=None):
        self.width, self.node = width, node or Node("var", plain(width))
        self._op, self._args, self._param, self._value, self._constant = None, (), 0, None, None
        self._is_not = set()

    def known_as(self, op, args=(), param=0):
        self._op, self._args, self._param = op, args, param
        self._value = param if op == "const" else None
        return self

    def like_it(self, width):
        return type(self)(width)

    def has_op(self, name):
        if self._op is None and name not in self._is_not:
            if self._can_be(name) and Path.current.pick((False, True)):
                self.become(name)
            else:
                self._is_not.add(name)
        return self._op == name

    def _can_be(self, name):
        if name in FLOAT_RESULT and not isinstance(self.width, int):
            raise TypeError("a float needs a known width")
        return name not in FLOAT_RESULT or self.width in FORMATS

    def _operands_for(self, op):
        """Their widths, and the parameter."""
        path, width = Path.current, self.width
        if op in SAME_WIDTH:
            return [width] * _COUNTS.get(op, 2), 0
        if op in COMPARISONS:
            return [path.number(1)] * 2, 0
        if op == "ite":
            return [1, width, width], 0
        if op == "concat":
            return [path.number(1), path.number(1)], 0
        if op in ("extract", "sext"):
            return [path.number(1)], path.number(0) if op == "extract" else 0
        if op not in FLOAT_RESULT:  # a test, or a conversion to an integer
            source = path.pick(list(FORMATS))
            return [source] * _COUNTS.get(op, 1), path.number(1) if op.startswith("fits") else 0
        if op == "fround":
            return [width], path.pick(DIRECTIONS)
        rounding = path.pick((*DIRECTIONS, REAL)) if op in ROUNDING | FUNCTIONS else 0
        if op == "fconvert":
            return [path.pick(list(FORMATS))], rounding
        if op in ("from_int", "from_uint"):
            return [path.number(1)], rounding
        return [width, 32] if op == "fscale" else [width] * _COUNTS.get(op, 1), rounding

    def become(self, op):
        if op == "const":
            self._op = op
            self._value = _Value(self) if isinstance(self.width, int) else Number(self.constant())
            self._param = self._value
            return
        widths, param = self._operands_for(op)
        Path.current.assume(width_rules(op, plain(self.width), list(map(plain, widths)), plain(param)))
        self.known_as(op, tuple(map(self.like_it, widths)), param)
        self._stands_for(op, tuple(arg.node for arg in self._args), plain(param))

    def _stands_for(self, op, args, param):
        if self.node.op == "var":
            self.node.op, self.node.args, self.node.param = op, args, param
        else:
            Path.current.premises.append((self.node, Node(op, self.node.width, args, param), False))

    def constant(self):
        if self._constant is None:
            script = Path.current.script
            self._constant = Path.current.number(0).formula
            script.assume(self._constant < script.power(plain(self.width)))
            self._stands_for("const", (), self._constant)
        return self._constant

    @property
    def op(self):
        return self._op or _Op(self)

    @property
    def value(self):
        return self._value if self.has_op("const") else None

    @property
    def args(self):
        self._need_op()
        return self._args

    @property
    def param(self):
        self._need_op()
        return self._param

    @property
    def order(self):
        return _Order()

    def _need_op(self):
        if self._op is None:
            raise TypeError("the code reads the parts of a term whose operation it has not tested")

    def __eq__(self, other):
        return same(self, other)


class _Order:
    def __lt__(self, other):
        return Path.current.pick((False, True))


def same(a, b):
    """`a is b`. If two terms are not one, that says nothing of their values."""
    if a is b or not isinstance(a, UnknownTerm) or not isinstance(b, UnknownTerm):
        if isinstance(a, Number | _Op) and isinstance(b, Number | _Op | int | str):
            raise TypeError("compare numbers and names with ==")
        return a is b
    path = Path.current
    if isinstance(a.width, int) and isinstance(b.width, int) and a.width != b.width:
        return False
    if not path.pick((False, True)):
        return False
    path.assume([plain(a.width) == plain(b.width)])
    path.premises.append((a.node, b.node, False))
    return True


def among(value, container):
    """`value in container`."""
    if isinstance(value, _Op):
        return any(value == name for name in sorted(container))
    return value in container
