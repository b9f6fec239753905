"""Run one opcode on concrete values."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ..errors import InputError
from ..terms.evaluate import values_of
from ..terms.floats import canonical
from ..terms.formats import FORMATS
from ..terms.graph import Term, var
from .context import Context, FloatMode
from .forms import opcode_of, undeclared_form
from .opcode import Opcode
from .releases import Release, release_named
from .table import find_opcode


class Template(NamedTuple):
    """An opcode's meaning at one size and mode, over variables."""

    operands: list[list[Term]]
    results: list[Term]
    poison: Term

    def run(self, operands: Sequence[Sequence[int]]) -> list[int] | None:
        pairs = zip(self.operands, operands, strict=True)
        inputs = {name: bits for names, lanes in pairs for name, bits in zip(names, lanes, strict=True)}
        poison, *results = values_of([self.poison, *self.results], inputs)
        return None if poison else results


@lru_cache(maxsize=4096)
def template(opcode: Opcode, size: int, mode: FloatMode, release: Release) -> Template:
    """`size` is that of the opcode's unsized types. Open choices go the way of Mesa's constant folder."""
    operands = [
        [var(f"x{index}.{lane}", kind.size or size) for lane in range(kind.lanes or 1)]
        for index, kind in enumerate(opcode.inputs)
    ]
    results, poison = opcode.apply(Context(release, mode), operands)
    return Template(operands, list(map(canonical, results)) if opcode.output.is_float else results, poison)


def evaluate(
    opcode: str,
    bit_size: int,
    operands: Sequence[Sequence[int]],
    mode: str = "ieee",
    release: str | None = None,
) -> list[int] | None:
    """The bit patterns of an opcode's result, one for each component, or None if it is poison.

    Each operand is a list of bit patterns. `bit_size` is the size of the opcode's unsized types.
    """
    found, version = find_opcode(opcode), release_named(release)
    if form := undeclared_form(opcode, version, in_tree=False):
        found = opcode_of(form)
    if len(operands) != len(found.inputs):
        raise InputError(f"{opcode} takes {len(found.inputs)} operands, not {len(operands)}")
    unsized = [kind for kind in (*found.inputs, found.output) if not kind.size]
    if any(bit_size not in (FORMATS if kind.is_float else (1, 8, 16, 32, 64)) for kind in unsized):
        raise InputError(f"{opcode} has no {bit_size}-bit form")
    meaning = template(found, bit_size, FloatMode.named(mode), version)
    count = max((len(x) for x, kind in zip(operands, found.inputs, strict=True) if not kind.lanes), default=1)
    for index, (lanes, kind) in enumerate(zip(operands, found.inputs, strict=True)):
        if len(lanes) != (kind.lanes or count) or not lanes:
            raise InputError(f"operand {index} of {opcode} needs {kind.lanes or count or 1} components")
    results: list[int] = []
    for lane in range(count):
        chosen = [
            [bits % (1 << (kind.size or bit_size)) for bits in (lanes if kind.lanes else [lanes[lane]])]
            for lanes, kind in zip(operands, found.inputs, strict=True)
        ]
        result = meaning.run(chosen)
        if result is None:
            return None
        results += result
    return results
