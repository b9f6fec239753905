"""Running the command line of this checkout and of an earlier one, under the same conditions."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from measuring import Cost, measure

import verirules


class Target(NamedTuple):
    """A row of the table of targets."""

    measure: str
    other: str  # the figure of the earlier checkout, or of the tool that is compared
    ours: str
    ratio: float  # above 1 if this checkout is better
    wanted: str
    met: bool


def faster(name: str, other: float, ours: float, factor: float) -> Target:
    return Target(
        name, f"{other:.2f} s", f"{ours:.2f} s", other / ours, f"{factor:g}x", other >= factor * ours
    )


class Checkout:
    """It has a cache of its own, and compiled bytecode, as an installed package has."""

    def __init__(self, scratch: Path, root: Path | None = None) -> None:
        root = (root or Path(verirules.__file__).parent.parent).resolve()
        if not (root / "verirules" / "__main__.py").is_file():
            raise SystemExit(f"{root} is not a checkout of verirules")
        self.scratch = scratch
        scratch.mkdir()
        self._environment = {
            **os.environ,
            "PYTHONPATH": str(root),
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
            "VERIRULES_CACHE_DIR": str(scratch / "cache"),
        }
        self.run("verify", "--no-cache", "-e", "[(('~fexp2', ('flog2', a)), a), (('fmul', a, 0.0), 0.0)]")

    def run(self, *arguments: object) -> tuple[str, Cost]:
        """Its standard output, and what it cost."""
        command = [sys.executable, "-m", "verirules", *map(str, arguments)]
        finished, cost = measure(
            lambda: subprocess.run(
                command, cwd=self.scratch, env=self._environment, capture_output=True, text=True, check=False
            )
        )
        assert finished.returncode in (0, 1, 3), finished.stderr
        return finished.stdout, cost


def fastest_of_each(checkouts: Sequence[Checkout], *arguments: object, repeats: int = 5) -> list[float]:
    """Wall seconds. The checkouts take turns, so that a busy moment does not favour one."""
    rounds = [[checkout.run(*arguments)[1].wall for checkout in checkouts] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]
