import numpy as np
import pytest

from verirules.opcodes.concrete import template
from verirules.opcodes.context import FloatMode
from verirules.opcodes.releases import release_named
from verirules.opcodes.table import OPCODES
from verirules.solve.sampling import sample_column
from verirules.synthesis.arrays import evaluated
from verirules.synthesis.vocabulary import EVERY_OPCODE
from verirules.terms.evaluate import arrays_of
from verirules.terms.graph import var

ROWS = 200
SCALAR = sorted(
    name for name in EVERY_OPCODE & OPCODES.keys() if all(kind.lanes <= 1 for kind in OPCODES[name].inputs)
)


@pytest.mark.parametrize(("size", "mode"), [(16, "ieee"), (32, "ftz"), (64, "rtz")])
def test_every_opcode_has_the_values_that_the_prover_gives_it(size, mode):
    for name in SCALAR:
        opcode = OPCODES[name]
        operands, results, poison = template(opcode, size, FloatMode.named(mode), release_named("26.2"))
        columns = {
            x: sample_column(x.width, kind.is_float, index, ROWS)[0]
            for index, ((x,), kind) in enumerate(zip(operands, opcode.inputs, strict=True))
        }
        ours, theirs = (
            evaluated([poison, *results], columns, (ROWS,)),
            arrays_of([poison, *results], columns, ROWS),
        )
        allowed = 2 if name in ("ffma", "ffmaz") else 0  # these round twice
        assert max(int((a != b).sum()) for a, b in zip(ours, theirs, strict=True)) <= allowed, name


def test_columns_broadcast_and_a_missing_one_is_zero():
    a, b, c = (var(name, 8) for name in "abc")
    columns = {a: np.array([[1], [200]], np.uint64), b: np.array([0, 100], np.uint64)}
    assert evaluated([a + b + c], columns, (2, 2))[0].tolist() == [[1, 101], [200, 44]]
