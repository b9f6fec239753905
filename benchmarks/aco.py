"""Compare verirules with ACO's own optimizer: python benchmarks/aco.py LOG...

Each log is what RADV prints for one shader under RADV_DEBUG=shaders,preoptir, with the program before ACO's
optimizer and after register allocation. The time for large generated programs follows.
"""

import re
import sys
import time
from collections import Counter
from pathlib import Path

import verirules

_WIDENING = re.compile(r"= s_cselect_b\d\d (?:-1, 0|0, -1),")


def widenings(text: str) -> int:
    return len(_WIDENING.findall(text))


def compare(optimizer: verirules.Optimizer, logs: list[Path]) -> None:
    totals: Counter[str] = Counter()
    for log in logs:
        before, marker, allocated = log.read_text(errors="replace").partition("After RA:")
        if not marker:
            continue
        ours, theirs = widenings(optimizer.run(before.encode(), str(log)).data.decode()), widenings(allocated)
        totals.update(shaders=1, before=widenings(before), verirules=ours, aco=theirs)
        totals.update(fewer=int(ours < theirs), more=int(ours > theirs))
        if ours != theirs:
            print(f"{log.name}: {widenings(before)} before, {ours} with verirules, {theirs} with ACO")
    print("s_cselect that make a lane mask:", dict(totals))


def chain(links: int) -> bytes:
    """One chain of uniform logic, with three instructions for each link."""
    lines = ["BB0", "/* logical preds: / linear preds: / kind: uniform, */", "s1: %1 = p_startpgm"]
    lines += ["p_logical_start", "s1: %2:scc = s_cmp_eq_u32 %1, 0", "s2: %3 = s_cselect_b64 -1, 0, %2:scc"]
    last = 3
    for link in range(links):
        at, op = 4 * link + 4, ("and", "or", "xor")[link % 3]
        lines += [
            f"s1: %{at}:scc = s_cmp_lt_u32 %1, {link:#x}",
            f"s2: %{at + 1} = s_cselect_b64 -1, 0, %{at}:scc",
            f"s2: %{at + 2}, s1: %{at + 3}:scc = s_{op}_b64 %{last}, %{at + 1}",
        ]
        last = at + 2
    lines += [f"s2: %{last + 2}, s1: %{last + 3}:scc = s_and_b64 %{last}, %0:exec"]
    return "\n".join([*lines, "p_logical_end", f"p_cbranch_z %{last + 3}:scc"]).encode()


def main() -> None:
    compare(verirules.Optimizer(check=True), [Path(name) for name in sys.argv[1:]])
    optimizer = verirules.Optimizer()
    for links in (1_000, 10_000, 100_000):
        data, start = chain(links), time.process_time()
        after = optimizer.run(data).shaders[0].after
        seconds = time.process_time() - start
        print(f"{3 * links:,} instructions: {seconds:.2f} CPU seconds, {after.selects} s_cselect left")


if __name__ == "__main__":
    main()
