"""Everything that a user waits for, through the command line and the API."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measuring import print_table

import verirules
from verirules.report.formats import FORMATS

RULE = "(('iadd', ('iand', a, b), ('ior', a, b)), ('iadd', a, b))"


def fastest(work: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def python(*arguments: object) -> None:
    finished = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, check=False
    )
    assert finished.returncode in (0, 1, 3) and not finished.stderr, finished.stderr


def run(main_file: Path, release: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["VERIRULES_CACHE_DIR"] = folder
        copy = Path(shutil.copy(main_file, folder))
        verify = partial(python, "-m", "verirules", "verify", "--release", release)
        imports = fastest(partial(python, "-c", "import numpy, z3"))
        first_run = fastest(partial(verify, copy), 1)
        rules = verirules.load(copy, release=release)
        small = {
            "`verirules --help`": partial(python, "-m", "verirules", "--help"),
            "One rule with `-e`, no cache": partial(verify, "--no-cache", "-e", RULE),
            "The same through the API": lambda: verirules.verify(verirules.parse(RULE), cache=False),
            "One `PATH:LINE`, no cache": partial(
                verify, "--no-cache", f"{copy}:{rules[len(rules) // 2].line}"
            ),
        }
        rows = [(name, seconds := fastest(work), f"{seconds / imports:.1f}x") for name, work in small.items()]
        print_table(
            f'Small inputs, against `python -c "import numpy, z3"` ({imports:.2f} s)',
            ["Task", "Wall s", "Ratio"],
            rows,
        )

        def edit_and_verify() -> None:
            added = f"optimizations = [(('ixor', ('ixor', a, {time.time_ns()}), a), 0),"
            copy.write_text(main_file.read_text().replace("\noptimizations = [", f"\n{added}", 1))
            verify(copy)

        large = {
            "`verirules.load`": partial(verirules.load, copy, release=release),
            "Warm `verirules.verify`": partial(verirules.verify, rules),
            **{f"Warm run, `--format {form}`": partial(verify, copy, "--format", form) for form in FORMATS},
            "Run after adding one rule": edit_and_verify,
        }
        rows = [
            (name, seconds := fastest(work, 3), f"{seconds / first_run:.1%}") for name, work in large.items()
        ]
        print_table(
            f"The main file, against a cold run of the command ({first_run:.1f} s)",
            ["Task", "Wall s", "Share"],
            rows,
        )
