"""Measure `compare`: its verdicts on real passes, optimizers and mutants, and how its time grows.

python benchmarks/compare.py --pairs PAIRS.jsonl.gz
python benchmarks/compare.py FOLDER_OF_SPV_FILES... [--only optimize,spirv-opt,mutants] [--seed N]
python benchmarks/compare.py --scale

A line of PAIRS has `id`, `before`, `after`, `shape`, `expect` (same or differs), and perhaps a `caveat`.
"""

import argparse
import gzip
import json
import random
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from statistics import median
from time import process_time

from measuring import print_table

import verirules

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support import spirv_machine

VERDICTS = ("proved", "refuted", "unknown")
RUNS = 6  # of the interpreter, to tell a mutant from its original
TRIES = 4  # mutants of one module


class Tally:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.verdicts: dict[str, Counter[str]] = defaultdict(Counter)
        self.times: dict[str, list[float]] = defaultdict(list)

    def compare(
        self, row: str, name: object, before: bytes, after: bytes, *quiet: str, fast_math: bool = False
    ) -> None:
        """Prints the reason, unless the verdict is among `quiet`."""
        start = process_time()
        result = verirules.compare(
            before, after, cache=False, jobs=1, timeout=self.seconds, fast_math=fast_math
        )
        self.times[row].append(process_time() - start)
        self.verdicts[row][result.verdict] += 1
        if result.verdict not in quiet:
            finding = next(step.finding for step in result.steps if step.verdict == result.verdict)
            print(f"{row}: {name}: {finding.verdict}: {finding.reason} {finding.rule or ''}", file=sys.stderr)

    def show(self, title: str) -> None:
        rows = [
            [
                row,
                counts.total(),
                *(counts[x] for x in VERDICTS),
                1000 * median(self.times[row]),
                sum(self.times[row]),
            ]
            for row, counts in sorted(self.verdicts.items())
        ]
        print_table(title, ["", "pairs", *VERDICTS, "median CPU ms", "total CPU s"], rows)


def passes(path: Path, tally: Tally) -> None:
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        for pair in map(json.loads, file):
            row = f"{pair['expect']}, {'with' if pair['shape'] == 'loop' else 'without'} loops"
            right = "proved" if pair["expect"] == "same" else "refuted"
            texts = pair["before"].encode(), pair["after"].encode()
            tally.compare("with a caveat" if pair.get("caveat") else row, pair["id"], *texts, right)
    tally.show("Real passes")
    print(f"median of all: {1000 * median(x for times in tally.times.values() for x in times):.1f} ms\n")


def tool(*command: str, data: bytes) -> bytes | None:
    finished = subprocess.run([*command, "-"], input=data, capture_output=True, check=False)
    return None if finished.returncode else finished.stdout


def modules(folders: list[Path], every: int) -> Iterator[tuple[str, Path]]:
    return ((folder.name, file) for folder in folders for file in sorted(folder.rglob("*.spv"))[::every])


def optimized(
    title: str,
    files: list[tuple[str, Path]],
    optimize: Callable[[bytes], bytes | None],
    tally: Tally,
    fast_math: bool,
) -> None:
    """Only the modules that the optimizer changes."""
    for corpus, file in files:
        before = file.read_bytes()
        after = optimize(before)
        if after is None:
            print(f"{file}: {title} fails", file=sys.stderr)
        elif after != before:
            tally.compare(corpus, file, before, after, "proved", fast_math=fast_math)
    tally.show(title)


def told_apart(module: bytes, pick: random.Random) -> Iterator[tuple[str, object, bytes]]:
    """A few valid mutants on which the interpreter sees something else, with the kind and place of each."""
    text = tool("spirv-dis", "--raw-id", data=module)
    lines = spirv_machine.parse(text.decode()) if text else []
    expected = {run: seen for run in range(RUNS) if lines and (seen := spirv_machine.observed(lines, run))}
    assemble = "spirv-as", "--preserve-numeric-ids", "--target-env", f"spv1.{module[5]}", "-o", "-"
    for _ in range(TRIES if expected else 0):
        changed, kind = spirv_machine.mutant(lines, pick)
        mutant = tool(*assemble, data=spirv_machine.unparse(changed).encode())
        if not mutant or tool("spirv-val", "--scalar-block-layout", data=mutant) is None:
            continue
        if any(spirv_machine.observed(changed, run) not in (None, seen) for run, seen in expected.items()):
            yield kind, next(old for old, new in zip(lines, changed, strict=False) if old != new), mutant


def mutants(files: list[tuple[str, Path]], count: int, seed: int, tally: Tally) -> None:
    """The optimizer's input is compared with mutants of its output."""
    pick, optimizer = random.Random(seed), verirules.Optimizer(strict=True)
    found = (
        (file, *mutant)
        for _, file in pick.sample(files, len(files))
        for mutant in told_apart(optimizer.run(file.read_bytes()).data, pick)
    )
    for file, kind, place, mutant in islice(found, count):
        tally.compare(kind, f"{file} at {place}", file.read_bytes(), mutant, "refuted", "unknown")
    tally.show("Mutants")


def long_pair(instructions: int, changes: int) -> tuple[bytes, bytes]:
    """One chain of arithmetic with branches and stores. In the second text, some of it is rewritten."""
    pick, sides = random.Random(1), (["block b0:"], ["block b0:"])
    numbers, blocks = iter(range(1 << 30)), 0

    def define(text: str, size: int = 32) -> str:
        name = f"%{next(numbers)}"
        for lines in sides:
            lines.append(f"{size} {name} = {text}")
        return name

    def add(*texts: str) -> None:
        for lines in sides:
            lines.extend(texts)

    constants = [define(f"load_const ({x:#010x})") for x in range(32)]
    recent = [define(f"@load_push_constant ({constants[4 * x]}) (base=0)") for x in range(4)]
    changed = 0
    while len(sides[0]) < instructions:
        for _ in range(20):
            op = pick.choice(["iadd", "iadd", "ixor", "isub", "imul", "ior"])
            recent = [*recent[-7:], define(f"{op} {recent[-1]}, {pick.choice(recent[:-1] + constants[1:4])}")]
        value = recent[-1]
        if changed * instructions < changes * len(sides[0]):
            old, new = pick.choice(
                [(("imul", 8), ("ishl", 3)), (("udiv", 4), ("ushr", 2)), (("umod", 16), ("iand", 15))]
            )
            recent.append(define(f"{old[0]} {value}, {constants[old[1]]}"))
            sides[1][-1] = f"32 {recent[-1]} = {new[0]} {value}, {constants[new[1]]}"
            changed += 1
        add(f"if {define(f'ult {value}, {recent[0]}', 1)} {{", f"block b{blocks + 1}:")
        taken = define(f"iadd {recent[-1]}, {value}")
        add(f"@store_ssbo ({taken}, {constants[0]}, {recent[1]}) (wrmask=x)")
        add("} else {", f"block b{blocks + 2}:", "}", f"block b{blocks + 3}:")
        recent.append(define(f"phi b{blocks + 1}: {taken}, b{blocks + 2}: {value}"))
        blocks += 3
    before, after = ("\n".join(["shader: MESA_SHADER_COMPUTE", "impl main {", *x, "}", ""]) for x in sides)
    return before.encode(), after.encode()


def scale(tally: Tally) -> None:
    Tally(tally.seconds).compare("", "warming up", *long_pair(200, 2), "proved")
    for size in (10_000, 100_000):
        # A line in six is a brace or a label.
        tally.compare(
            f"{size:,} instructions, {size // 100:,} changes",
            "",
            *long_pair(size * 6 // 5, size // 100),
            "proved",
        )
    tally.show("Scale")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--pairs", type=Path)
    parser.add_argument("--scale", action="store_true")
    parser.add_argument("--only", default="optimize,spirv-opt,mutants")
    parser.add_argument("--every", type=int, default=1, help="take every Nth module")
    parser.add_argument("--mutants", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=20)
    given = parser.parse_args()
    files, wanted = list(modules(given.folders, given.every)), given.only.split(",")
    if given.pairs:
        passes(given.pairs, Tally(given.timeout))
    if given.scale:
        scale(Tally(120))
    if files and "optimize" in wanted:
        optimizer = verirules.Optimizer(strict=True)
        optimized("optimize --strict", files, lambda x: optimizer.run(x).data, Tally(given.timeout), False)
    if files and "spirv-opt" in wanted:
        optimized(
            "spirv-opt -O",
            files,
            lambda x: tool("spirv-opt", "-O", "-o", "-", data=x),
            Tally(given.timeout),
            True,
        )
    if files and "mutants" in wanted:
        mutants(files, given.mutants, given.seed, Tally(given.timeout))


if __name__ == "__main__":
    main()
