"""The roundings that `contract` lets a replacement have: none that regroups, and none that is coarser."""

from functools import cached_property

from ..opcodes.concrete import template
from ..opcodes.context import FloatMode
from ..rules.pattern import Expression, Node, expressions, occurrences
from ..solve.polynomials import real_polynomials_up_to_sign
from ..terms.floats import FUNCTIONS, fmul, fneg, is_rounded, literal
from ..terms.formats import DOWN, REAL, TOWARD_ZERO, UP
from ..terms.graph import Term
from ..terms.walk import subterms
from .unrounded import Unrounded

_MAX_POWER = 16
_UNROUNDED_STEP = {"frsq": "fsqrt", "ffmaz": "fmul"}  # one operation each, with no value in between


def _is_function(term: Term) -> bool:
    is_reciprocal_root = term.op == "fdiv" and literal(term.args[0]) == 1 and term.args[1].op == "fsqrt"
    return term.op in FUNCTIONS or term.op == "fsqrt" or is_reciprocal_root


def _arms(term: Term) -> list[Term]:
    """The term, and what it may be if it is a select or an absolute value."""
    passed = {"ite": term.args[1:], "fabs": term.args}.get(term.op, ())
    return [term, *(arm for operand in passed for arm in _arms(operand))]


class Contraction:
    """For `built`, a part of the replacement that stands in for `searched`."""

    def __init__(self, values: Unrounded, searched: list[Expression], built: Node) -> None:
        self._values, self._sizing, self._built = values, values.instance.sizing, built
        self._searched = [node for top in searched for node in expressions(top)]
        self._formed = [step for node in self._searched for step in self._steps(node)]
        self._inputs = values.terms(*(node for top in searched for node in occurrences(top)))
        self._results = [arm for lane in values.terms(built) for arm in _arms(lane)]
        self._lanes = [
            lane for top in searched for lane in zip(values.terms(top), values.terms(built), strict=False)
        ]
        sizes = (
            size
            for node in self._searched
            for size in self._sizing.opcode(node).float_sizes(self._sizing.instruction_size(node))
        )
        self._widest = max(sizes, default=64)  # bfloat16 opcodes have no float size

    def _steps(self, node: Expression) -> list[Term]:
        return [step for step in self._values.steps(node) if step.op != _UNROUNDED_STEP.get(node.opcode)]

    @cached_property
    def _built_steps(self) -> list[Term]:
        return [step for node in expressions(self._built) for step in self._steps(node)]

    @cached_property
    def _powers(self) -> list[Term]:
        """What a power or a logarithm of the search may be multiplied out to."""
        powers: list[Term] = []
        if any(step.op in ("pow", "log2") for step in self._built_steps):
            return powers
        for base in (step.args[0] for step in self._formed if step.op in ("pow", "log2")):
            power = base
            for _ in range(_MAX_POWER):
                powers.append(power := fmul(power, base, REAL))
        return powers

    @cached_property
    def _keys(self) -> dict[Term, object]:
        return real_polynomials_up_to_sign(
            *self._formed, *self._inputs, *self._powers, *self._built_steps, *self._results
        )

    def _is_among(self, step: Term, terms: list[Term]) -> bool:
        """Whether one of them is the same polynomial, or its opposite, in no wider format."""
        fitting = [term for term in terms if term.width <= step.width]
        return step in fitting or any(self._keys[term] == self._keys[step] for term in fitting)

    @cached_property
    def _may_trade_functions(self) -> bool:
        searched, built = ({*filter(_is_function, steps)} for steps in (self._formed, self._built_steps))
        return len(built) <= len(searched)

    def _is_result_or_formed(self, step: Term) -> bool:
        """In each lane that rounds it: whether it is that lane's result, or the search rounds it there."""
        lanes = [(set(subterms(old)), new) for old, new in self._lanes if step in subterms(new)]
        allowed = [_arms(new) + [x for x in self._formed if x in old] for old, new in lanes]
        return all(self._is_among(step, terms) for terms in allowed or [self._results + self._formed])

    def _feeds_function(self, step: Term) -> bool:
        new = (x for x in self._built_steps if _is_function(x) and not self._is_among(x, self._formed))
        return self._may_trade_functions and any({step, fneg(step)} & {*function.args} for function in new)

    def _is_accounted_for(self, step: Term) -> bool:
        if self._is_result_or_formed(step):
            return True
        if step.op == "fconvert":
            return self._is_among(step, self._inputs)
        if step.width < self._widest:
            return False
        if _is_function(step):
            return self._may_trade_functions
        if step.op != "fmul":
            return False
        first, second = step.args
        if literal(second) in (0.5, 2.0):
            return self._is_among(first, self._formed) or self._feeds_function(step)
        is_multiple = any(map(_is_function, step.args))
        return (is_multiple and self._feeds_function(step)) or self._is_among(step, self._powers)

    def _rounds_one_way(self, node: Expression) -> bool:
        opcode, size = self._sizing.opcode(node), self._sizing.instruction_size(node)
        meaning = template(opcode, size, FloatMode(), self._values.instance.rule.release)
        return any(is_rounded(x) and x.param in (TOWARD_ZERO, UP, DOWN) for x in subterms(*meaning.results))

    def allows(self, node: Expression) -> bool:
        """A node may round the result, or a value that the search rounds, or its half or double. In place of
        the search's function it may compute a power, or another function with a scaled operand."""
        opcode = self._sizing.opcode
        if self._rounds_one_way(node) and all(opcode(x) is not opcode(node) for x in self._searched):
            return False
        return all(map(self._is_accounted_for, self._steps(node)))
