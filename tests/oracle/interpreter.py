"""Runs a program on many samples at once.

Where NIR leaves a result undefined, the program before a rewrite gets poison, which spreads and allows
anything. The program after it gets a random value. So a difference counts on either reading of "undefined".
"""

import re
from typing import NamedTuple

import numpy as np

from verirules.opcodes.table import OPCODES
from verirules.terms.evaluate import arrays_of

from .arithmetic import formula
from .bits import PRECISION, as_floats, as_signed, infinity, is_nan, magnitude, ones, random_bits, sign_bit
from .program import INFINITY, NAN, ROUNDING, ZERO_SIGN, Input, Literal, values_in


class Lane(NamedTuple):
    """One component of a value. Each field has an entry for each sample."""

    size: int
    bits: np.ndarray
    poison: np.ndarray
    any_nan: np.ndarray  # a computed NaN, which could have had other bits
    loose: np.ndarray  # it depends on an instruction that may lose its rounding
    unrounded: np.ndarray | None = None  # a real number where `bits` is only near it, else None
    unnarrowed: "Lane | None" = None  # what a conversion may read in place of a mediump result


def _either(condition, first, second):
    fields = zip(first[1:6], second[1:6], strict=True)
    return Lane(
        first.size, *(None if a is None and b is None else np.where(condition, a, b) for a, b in fields)
    )


_WRAPPING = [
    (r"iadd|s_add_[ui]32(_scc)?", lambda size, a, b: a + b),
    (r"isub|s_sub_[ui]32(_scc)?", lambda size, a, b: a - b),
    (r"imul|amul|s_mul_i32", lambda size, a, b: a * b),
    (r"ishl", lambda size, a, b: a << (b % size)),
    (r"ineg", lambda size, a: -a),
]


def _wraps(opcode, flag, operands):
    size, signed = operands[0].size, flag == "no_signed_wrap"
    numbers = [(as_signed(x.bits, x.size) if signed else x.bits).astype(object) for x in operands]
    least = -sign_bit(size) if signed else 0
    for names, operation in _WRAPPING:
        if re.fullmatch(names, opcode.name):
            result = operation(size, *numbers)
            return (result < least) | (result > least + ones(size))
    return False


def _outside_domain(opcode, operand):
    if opcode.name in ("fsqrt", "frsq"):
        return as_floats(operand.bits, operand.size) < 0
    if opcode.name in ("flog2", "fpow"):
        return as_floats(operand.bits, operand.size) <= 0
    return False


def _is_waived(floats, waives):
    """Whether a NaN or an infinity occurs that the instruction need not keep."""
    found = False
    for lane in floats:
        if NAN in waives:
            found |= is_nan(lane.bits, lane.size)
        if INFINITY in waives:
            found |= magnitude(lane.bits, lane.size) == infinity(lane.size)
    return found


def _spread_poison(opcode, operands, guards):
    poison = np.any([lane.poison for lane in operands], 0)
    if guards and opcode.name in ("iand", "ior") and operands[0].size == 1:
        settling = 0 if opcode.name == "iand" else 1  # as the guard does in isnan(a) || ...
        poison &= ~np.any([~lane.poison & (lane.bits == settling) for lane in operands], 0)
    return poison


def _reads_open_nan(opcode, typed):
    reads_bits = opcode.name in ("fcopysign_pco", "f2bf")
    return np.any([lane.any_nan for lane, kind in typed if reads_bits or not kind.is_float], 0)


class Run:
    """One execution. With `random`, open choices are made at random; without, as Mesa's folder makes them.

    New instructions keep every flag unless `inherit` is set. The note on inherited flags leaves out inputs on
    which any instruction that is read is undefined, so logic then guards nothing. `reals` lets instructions
    lose their rounding.
    """

    def __init__(self, inputs, count, mode, random=None, *, after=False, inherit=False, reals=None):
        self.inputs, self.count, self.mode, self.random = inputs, count, mode, random
        self.after, self.inherit, self.reals = after, inherit, reals
        self.never = np.zeros(count, bool)
        self.ill_formed = self.never  # a wide boolean is neither 0 nor all ones
        self.has_picks = False

    def pick(self):
        self.has_picks = True
        return self.never if self.random is None else self.random.random(self.count) < 0.5

    def result_of(self, program):
        lanes = {}
        for value in values_in(program):
            if isinstance(value, Input):
                undefined = self.never | value.undefined
                lanes[value] = [
                    self.undefined_if(undefined, self.known(x, value)) for x in self.inputs[value]
                ]
            elif isinstance(value, Literal):
                lane = self.known(np.full(self.count, value.bits, np.uint64), value)
                lanes[value] = [self.reals.literal(value, lane) if self.reals else lane]
            else:
                read = [
                    [lanes[source.value][lane] for lane in value.lanes_read(index)]
                    for index, source in enumerate(value.sources)
                ]
                lanes[value] = self.instruction(value, read)
        return lanes[program]

    def known(self, bits, value):
        return Lane(value.size, bits, self.never, self.never, self.never)

    def undefined_if(self, condition, lane):
        if not self.after:
            return lane._replace(poison=lane.poison | condition)
        if not condition.any():
            return lane
        junk = random_bits(self.random or np.random.default_rng(0), lane.size, self.count)
        return _either(condition, self.known(junk, lane), lane)

    def instruction(self, instruction, read):
        opcode = instruction.opcode
        if opcode.moves and not opcode.selector:
            return [lane for operand in read for lane in operand]
        if opcode.output.lanes:
            return self.operation(instruction, opcode, read)
        kinds = list(zip(read, opcode.inputs, strict=True))
        return [
            self.lane(instruction, [lanes if kind.lanes else [lanes[index]] for lanes, kind in kinds])
            for index in range(instruction.lanes)
        ]

    def lane(self, instruction, operands):
        opcode = instruction.opcode
        (result,) = self.operation(instruction, opcode, operands)
        wide = operands[0][0].unnarrowed
        if wide and opcode.converts and not opcode.inputs[0].size and opcode.inputs[0].base != "bool":
            result = _either(self.pick(), self.operation(instruction, opcode, [[wide]])[0], result)
        if opcode.unnarrowed:
            (wide,) = self.operation(instruction, OPCODES[opcode.unnarrowed], operands)
            result = result._replace(unnarrowed=wide)
        return result

    def with_either_zero(self, lane):
        flipped = (magnitude(lane.bits, lane.size) == 0) & self.pick()
        return lane._replace(bits=np.where(flipped, lane.bits ^ sign_bit(lane.size), lane.bits))

    def with_any_nan(self, lane):
        nan = is_nan(lane.bits, lane.size)
        if not (self.after and self.random and nan.any()):
            return lane._replace(any_nan=nan)
        quiet = infinity(lane.size) | 1 << (PRECISION[lane.size] - 2)
        return lane._replace(
            bits=np.where(nan, random_bits(self.random, lane.size, self.count) | quiet, lane.bits)
        )

    def operation(self, instruction, opcode, operands):
        waives = instruction.waives if self.inherit or not instruction.new else frozenset()
        if ZERO_SIGN in waives:
            operands = [
                [self.with_either_zero(lane) for lane in lanes] if kind.is_float else lanes
                for lanes, kind in zip(operands, opcode.inputs, strict=True)
            ]
        typed = [(lane, kind) for lanes, kind in zip(operands, opcode.inputs, strict=True) for lane in lanes]
        results, undefined, takes_first, shows_nan = self.compute(instruction, opcode, operands)
        floats = [lane for lane, kind in typed if kind.is_float]
        undefined |= _is_waived(floats + results if opcode.output.is_float else floats, waives)
        undefined |= self.has_stray_boolean(opcode, typed)
        if ROUNDING in waives and not self.after:
            undefined |= _outside_domain(opcode, operands[0][0])
        for flag in instruction.no_wrap:
            undefined |= _wraps(opcode, flag, [lane for lane, _ in typed])

        passed_nan = self.never
        if opcode.selector:  # only the arm that is taken counts from here on
            arm = _either(takes_first, operands[1][0], operands[2][0])
            typed, passed_nan = [typed[0], (arm._replace(any_nan=self.never), typed[1][1])], arm.any_nan
        poison = _spread_poison(opcode, [lane for lane, _ in typed], guards=not self.inherit)
        if not self.after:  # a NaN has too many bit patterns to try, so such a sample says nothing
            poison |= shows_nan | _reads_open_nan(opcode, typed)
        loose = np.any([lane.loose for lane, _ in typed], 0) | (ROUNDING in waives)

        results = [lane._replace(poison=poison, loose=loose, any_nan=passed_nan) for lane in results]
        if opcode.output.is_float:
            results = [self.with_any_nan(lane) for lane in results]
            if ZERO_SIGN in waives:
                results = [self.with_either_zero(lane) for lane in results]
        return [self.undefined_if(undefined, lane) for lane in results]

    def has_stray_boolean(self, opcode, typed):
        stray = self.never
        for index, (lane, kind) in enumerate(typed):
            if lane.size > 1 and (kind.base == "bool" or (opcode.name, index) == ("bcsel_pan", 0)):
                stray = stray | ((lane.bits != 0) & (lane.bits != ones(lane.size)))
        self.ill_formed = self.ill_formed | stray
        return stray

    def compute(self, instruction, opcode, operands):
        """The results, and the samples in which they are undefined, take the first arm, and show a NaN."""
        meaning = formula(opcode, tuple(lanes[0].size for lanes in operands), self.mode)
        given = {
            name: lane
            for names, lanes in zip(meaning.operands, operands, strict=True)
            for name, lane in zip(names, lanes, strict=True)
        }
        given |= {name: self.known(self.pick().astype(np.uint64), Literal(0, 1)) for name in meaning.picks}
        roots = [meaning.poison, meaning.takes_first, meaning.shows_nan, *meaning.results]
        if self.reals and (opcode.moves or any(kind.is_float for kind in (*opcode.inputs, opcode.output))):
            may_drop = opcode.output.is_float and (instruction.new or ROUNDING in instruction.waives)
            if opcode.hidden_floats and not opcode.output.is_float and ROUNDING in instruction.waives:
                self.reals.out_of_reach[:] = True  # a packed half cannot hold an unrounded number
            values = self.reals.evaluate(roots, given, may_drop)
        else:
            arrays = arrays_of(roots, {name: lane.bits for name, lane in given.items()}, self.count)
            values = [(bits, None) for bits in arrays]
        results = [
            Lane(term.width, bits, self.never, self.never, self.never, unrounded)
            for term, (bits, unrounded) in zip(meaning.results, values[3:], strict=True)
        ]
        return results, *(bits != 0 for bits, _ in values[:3])
