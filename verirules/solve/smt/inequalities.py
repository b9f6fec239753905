"""Polynomial inequalities over the integers, as SMT-LIB text."""

from collections.abc import Sequence

from ...terms.graph import var
from ..budget import Budget
from ..outcome import Outcome
from ..ring import Polynomial, atoms_of
from .bits import Query
from .solvers import solve


def _integer(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


def _sum(p: Polynomial) -> str:
    products = (
        " ".join([_integer(value), *[f"x{atom}" for atom in monomial]]) for monomial, value in p.items()
    )
    return f"(+ 0 0 {' '.join(f'(* 1 {product})' for product in products)})"


def solve_inequalities(
    rows: Sequence[Polynomial], ranges: Sequence[tuple[int, int]], budget: Budget
) -> Outcome:
    """Proved if no integers in these ranges make every row at least zero. A model names atoms by number."""
    atoms = sorted({atom for row in rows for atom in atoms_of(row)})
    lines = [f"(declare-const x{atom} Int)" for atom in atoms]
    lines += [f"(assert (<= {_integer(ranges[x][0])} x{x} {_integer(ranges[x][1])}))" for x in atoms]
    lines += [f"(assert (<= 0 {_sum(row)}))" for row in rows]
    return solve(Query("ALL", "\n".join(lines), {f"x{atom}": var(str(atom), 1) for atom in atoms}), budget)
