"""The one thing that is shared with the prover: what an opcode computes, with the simplifier off."""

from functools import cache
from typing import NamedTuple

from verirules.opcodes.context import Context
from verirules.opcodes.releases import release_named
from verirules.terms import floats
from verirules.terms.graph import FALSE, Term, var
from verirules.terms.rewriting import as_written


class Formula(NamedTuple):
    operands: list[list[Term]]
    picks: list[Term]
    results: list[Term]
    poison: Term
    takes_first: Term  # for a select: whether its first arm is taken
    shows_nan: Term  # the bits of a NaN that it computes show in an integer


@cache
def formula(opcode, sizes, mode):
    """`sizes` are those of the operands."""
    operands = [
        [var(f"operand{index}.{lane}", size) for lane in range(kind.lanes or 1)]
        for index, (kind, size) in enumerate(zip(opcode.inputs, sizes, strict=True))
    ]
    picks, shows_nan = [], FALSE

    def choose():
        picks.append(var(f"pick{len(picks)}", 1))
        return picks[-1]

    def bits_of(value):
        nonlocal shows_nan
        if value.op == "var":
            return value
        shows_nan |= floats.is_nan(value)
        return floats.canonical(value)

    context = Context(release_named("26.2"), mode, choose=choose, bits_of=bits_of)
    with as_written():
        results, poison = opcode.apply(context, operands)
        first = context.flush(operands[0][0]) if opcode.inputs[0].is_float else operands[0][0]
        takes_first = opcode.selector(first) if opcode.selector else FALSE
    return Formula(operands, picks, results, poison, takes_first, shows_nan)
