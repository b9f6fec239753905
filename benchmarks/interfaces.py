"""Everything that a user waits for, through the command line and the API."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from checkouts import Checkout, Target, faster, fastest_of_each
from measuring import print_table

import verirules
from verirules.report.formats import FORMATS

RULE = "(('iadd', ('iand', a, b), ('ior', a, b)), ('iadd', a, b))"
SHADER = "impl main {\nblock b0:\n32 %1 = @load_input\n32 %2 = iand %1, %1\n@store_output (%2)\n}\n"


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
    assert finished.returncode in (0, 1, 3), finished.stderr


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


def _many_lines(both: Sequence[Checkout], main_file: Path, rules: Sequence[verirules.Rule]) -> Target:
    """A copy of the file counts how often it is run."""
    lines = list(dict.fromkeys(rule.line for rule in rules))[:100]
    loads = []
    for checkout in both:
        copy, tally = checkout.scratch / "counting.py", checkout.scratch / "tally"
        copy.write_text(f"{main_file.read_text()}\nwith open({str(tally)!r}, 'a') as f:\n    f.write('x')\n")
        checkout.run(
            "verify", "--release", rules[0].release.name, "--no-repairs", *(f"{copy}:{x}" for x in lines)
        )
        loads.append(len(tally.read_text()))
    name = f"{len(lines)} `FILE:LINE` arguments, loads of the file"
    return Target(name, str(loads[0]), str(loads[1]), loads[0] / loads[1], "1 load", loads[1] == 1)


def _optimize_after_verify(both: Sequence[Checkout], main_file: Path, warm_seconds: float) -> Target:
    shader = both[1].scratch / "shader.nir"
    shader.write_text(SHADER)
    fastest_of_each(both, "optimize", shader, "-o", "out.nir", repeats=1)  # compiles the bytecode
    earlier, ours = fastest_of_each(
        both, "optimize", shader, "-o", "out.nir", "--rules", main_file, repeats=1
    )
    row = faster("The first `optimize --rules F` after `verify F`", earlier, ours, 1)
    return row._replace(wanted="at most two warm runs", met=ours <= 2 * warm_seconds)


def _corpus(ours: Checkout, folder: Path) -> Target:
    def spirv_opt() -> None:
        for file in folder.rglob("*.spv"):
            subprocess.run(
                ["spirv-opt", "-O", file, "-o", ours.scratch / "x"], capture_output=True, check=False
            )

    outputs = (ours.scratch / f"{folder.name}-{number}" for number in range(4))
    seconds = min(ours.run("optimize", folder, "-o", output)[1].wall for output in outputs)
    return faster(
        f"One `optimize` over {folder.name}, against `spirv-opt -O`", fastest(spirv_opt, 3), seconds, 2
    )


def targets(
    both: Sequence[Checkout], main_file: Path, rules: Sequence[verirules.Rule], corpora: Sequence[Path]
) -> Iterator[Target]:
    """`both` is the earlier checkout and this one. Each has verified the main file, and nothing else."""
    earlier, ours = fastest_of_each(both, "verify", main_file)
    yield faster("A warm run", earlier, ours, 1)
    yield faster(
        "One rule with `-e`", *fastest_of_each(both, "verify", "--no-cache", "-e", RULE, repeats=15), 1
    )
    yield _optimize_after_verify(both, main_file, ours)
    yield _many_lines(both, main_file, rules)
    for folder in corpora:
        yield _corpus(both[1], folder.resolve())
