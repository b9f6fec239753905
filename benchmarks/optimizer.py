"""Measure what the optimizer saves and how fast it is.

python benchmarks/optimizer.py [FOLDER_OF_SPV_FILES...] [--mesa nir_opt_algebraic.py] [--largest N]
python benchmarks/optimizer.py FOLDER_OF_SPV_FILES... --only commands
"""

import argparse
import gc
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median
from time import perf_counter, process_time

from tabulate import tabulate

from verirules import Optimizer, load
from verirules.ir.formats import read_document
from verirules.optimizer.cost import measure

NO_FUSION = {"avoid_ffma": 1}
INTEGER_OPS = ["iadd"] * 6 + ["imul"] * 3 + ["iand", "iand", "ior", "ushr", "ishl", "isub", "udiv", "umod"]
FLOAT_OPS = ["fadd", "fadd", "fmul", "fmul", "fmul", "fsub", "fmax"]
NUMBERS = {"int": [1, 2, 3, 4, 5, 7, 8, 12, 15, 16], "float": [0x3F000000, 0x40000000, 0x40400000]}


def long_shader(instructions: int) -> bytes:
    """One function of NIR text, with about the mix of a compute kernel. All of it is live."""
    pick, lines = random.Random(1), ["shader: MESA_SHADER_COMPUTE", "impl main {", "block b0:"]

    def define(text: str) -> str:
        lines.append(f"32 %{len(lines)} = {text}")
        return f"%{len(lines) - 1}"

    constants = {
        kind: [define(f"load_const ({x:#010x})") for x in values] for kind, values in NUMBERS.items()
    }
    address = define("@load_local_invocation_index")
    while len(lines) < instructions:
        for kind, ops in (("int", INTEGER_OPS), ("float", FLOAT_OPS)):
            loaded = [define(f"@load_shared ({address})") for _ in range(2)]
            value = loaded[0]
            for _ in range(6):
                other = pick.choice(constants[kind] if pick.random() < 0.4 else loaded)
                value = define(f"{pick.choice(ops)} {value}, {other}")
            lines.append(f"@store_shared ({value}, {address})")
            address = value if kind == "int" else address
    return "\n".join([*lines, "}", ""]).encode()


def timed(work: Callable[[], object]) -> float:
    start = process_time()
    work()
    return process_time() - start


def phases(optimizer: Optimizer, files: Iterable[bytes]) -> tuple[int, float, float, float]:
    """The number of instructions, and the CPU seconds to read, rewrite and write them."""
    count, reading, rewriting, writing = 0, 0.0, 0.0, 0.0
    gc.collect()
    gc.disable()  # as `Optimizer.run` does
    for data in files:
        start = process_time()
        document = read_document(data, "input", optimizer.fast_math)
        reading += process_time() - start
        for function in (function for shader in document.shaders for function in shader.functions):
            count += sum(len(block.instructions) for block in function.blocks)
            rewriting += timed(lambda: optimizer.rewrite(function))  # noqa: B023
        writing += timed(document.write)
    gc.enable()
    return count, reading, rewriting, writing


def speed(inputs: dict[str, list[bytes]]) -> None:
    optimizer, rows = Optimizer(fast_math=True), []
    for name, files in inputs.items():
        phases(optimizer, files if len(files) > 1 else [long_shader(5000)])  # compiles the matchers
        count, *seconds = phases(optimizer, files)
        rows.append([name, count, *seconds, round(count / seconds[1]), round(count / sum(seconds))])
    headers = ["input", "instructions", "read s", "rewrite s", "write s", "rewritten/s", "end to end/s"]
    print(tabulate(rows, headers, "github", floatfmt=".2f", intfmt=","), end="\n\n")


def savings(corpora: dict[str, list[bytes]]) -> None:
    """The results are measured on the written files, read afresh."""
    rows = []
    for name, files in corpora.items():
        for label, optimizer in {
            "--strict": Optimizer(strict=True),
            "default, no fusion": Optimizer(options=NO_FUSION),
            "--fast-math, no fusion": Optimizer(fast_math=True, options=NO_FUSION),
            "default": Optimizer(),
            "--fast-math": Optimizer(fast_math=True),
        }.items():
            sizes = [
                [
                    measure(read_document(x, name).shaders[0].functions)
                    for x in (data, optimizer.run(data).data)
                ]
                for data in files
            ]
            row: list[object] = [name, label]
            for index in (0, 1):
                before, after = (sum(pair[side][index] for pair in sizes) for side in (0, 1))
                row.append(f"{before:,} -> {after:,} ({after / before - 1:+.1%})")
            hurt = sum(new.instructions > old.instructions or new.cost > old.cost for old, new in sizes)
            rows.append([*row, sum(old != new for old, new in sizes) - hurt, hurt])
    headers = ["corpus", "mode", "ALU instructions", "weighted cost", "helped", "hurt"]
    print(tabulate(rows, headers, "github"), end="\n\n")


def against_mesa(path: Path, inputs: dict[str, list[bytes]]) -> None:
    optimizers, rows = [Optimizer(fast_math=True), Optimizer(load(path), fast_math=True)], []
    for name, files in inputs.items():
        # The first run proves and compiles the rules.
        runs = [[phases(optimizer, files) for optimizer in optimizers] for _ in range(4)][1:]
        rewriting = [min(run[side][2] for run in runs) for side in (0, 1)]
        whole = [min(sum(run[side][1:]) for run in runs) for side in (0, 1)]
        rows.append([name, *rewriting, rewriting[1] / rewriting[0], whole[1] / whole[0]])
    counts = [f"{len(optimizer.rules):,} rules, s" for optimizer in optimizers]
    print(tabulate(rows, ["rewriting", *counts, "ratio", "end to end"], "github", floatfmt=".2f"), end="\n\n")


def run_all(
    commands: list[list[str | Path]], environment: dict[str, str] | None = None
) -> tuple[float, float]:
    """Wall and CPU seconds."""
    wall, cpu = perf_counter(), sum(os.times()[2:4])
    for command in commands:
        subprocess.run(command, capture_output=True, check=False, env=environment)
    return perf_counter() - wall, sum(os.times()[2:4]) - cpu


def against_spirv_opt(folders: list[Path]) -> None:
    """The middle one of three runs, after one that fills the caches of rules and of bytecode."""
    rows = []
    for folder in folders:
        with tempfile.TemporaryDirectory() as scratch:
            environment = os.environ | {
                "PYTHONDONTWRITEBYTECODE": "",
                "PYTHONPYCACHEPREFIX": f"{scratch}/pyc",
            }
            ours: list[str | Path] = [
                sys.executable,
                "-m",
                "verirules",
                "optimize",
                folder,
                "-o",
                f"{scratch}/out",
            ]
            theirs = [["spirv-opt", "-O", file, "-o", f"{scratch}/x"] for file in folder.rglob("*.spv")]
            subprocess.run(ours, capture_output=True, check=True, env=environment)
            runs = [(*run_all([ours], environment), *run_all(theirs)) for _ in range(3)]
        wall, cpu, their_wall, their_cpu = map(median, zip(*runs, strict=True))
        rows.append(
            [folder.name, len(theirs), wall, their_wall, their_wall / wall, cpu, their_cpu, their_cpu / cpu]
        )
    headers = ["corpus", "files", "wall s", "spirv-opt", "ratio", "CPU s", "spirv-opt", "ratio"]
    print(tabulate(rows, headers, "github", floatfmt=".2f"), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--mesa", type=Path, help="a rule file to compare with the built-in rules")
    parser.add_argument("--largest", type=int, default=1_000_000, help="instructions in the longest shader")
    parser.add_argument("--only", choices=["savings", "commands"], help="measure nothing else")
    arguments = parser.parse_args()
    corpora = {x.name: [file.read_bytes() for file in sorted(x.rglob("*.spv"))] for x in arguments.folders}
    if not arguments.only:
        lengths = [arguments.largest // 100, arguments.largest // 10, arguments.largest]
        speed({f"NIR, {length:,}": [long_shader(length)] for length in lengths} | corpora)
        if arguments.mesa:
            against_mesa(arguments.mesa, {"NIR, 20,000": [long_shader(20_000)]} | corpora)
    if corpora and arguments.only != "commands":
        savings(corpora)
    if corpora and arguments.only != "savings":
        against_spirv_opt(arguments.folders)


if __name__ == "__main__":
    main()
