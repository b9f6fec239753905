"""Measure what `discover` finds after Mesa's rules, with lavapipe's options.

python benchmarks/discover.py nir_opt_algebraic.py FOLDER_OF_SPV_FILES... -o rules.py [--dumps FOLDER]
python benchmarks/discover.py nir_opt_algebraic.py FOLDER_OF_SPV_FILES... -o rules.py --held-out SEED

--dumps names what lavapipe_nir.py made of the same folders, in which each rule's pattern is then looked for.
--held-out finds rules in one half of the shaders, and measures them on the other. SEED picks the halves.
"""

import argparse
import hashlib
import os
from collections import Counter, defaultdict
from pathlib import Path

from tabulate import tabulate

import verirules
from verirules.discover.corpus import Additions, Corpus, Lineup
from verirules.discover.results import Discovery
from verirules.discover.rounds import kind_of
from verirules.report.statistics import summary
from verirules.run.ledger import find_proofs

_LOWERED = """scmp flrp16 flrp32 flrp64 fsat bitfield_insert bitfield_extract8 bitfield_extract16
    bitfield_extract fdph fmod hadd uadd_sat usub_sat iadd_sat pack_snorm_2x16 pack_snorm_4x8 pack_unorm_2x16
    pack_unorm_4x8 pack_split unpack_snorm_2x16 unpack_snorm_4x8 unpack_unorm_2x16
    unpack_unorm_4x8 extract_byte extract_word insert_byte insert_word uadd_carry usub_borrow
    mul_2x32_64 ifind_msb fisnormal pack_64_4x16 fquantize2f16"""
# Those of llvmpipe's options that rules read.
LAVAPIPE = {
    **{f"lower_{name}": "1" for name in _LOWERED.split()},
    **{f"float_mul_add{size}": "nir_float_muladd_support_keep_weak_ffma" for size in (16, 32, 64)},
    "lower_int64_options": "nir_lower_imul_2x32_64|nir_lower_bitfield_extract64",
    "lower_doubles_options": "nir_lower_dround_even",
}


def is_held_out(file: Path, folder: Path, seed: str) -> bool:
    """One sample's shaders stay together, in all their languages, so that no half has twins of the other."""
    name = file.stem if file.parent == folder else file.parent.name
    return hashlib.sha256(f"{seed} {name}".encode()).digest()[0] % 2 == 1


def additions_of(discovery: Discovery) -> Additions:
    rules = [found.rule for found in discovery.rules]
    return {rule: proofs for rule, (proofs, _) in zip(rules, find_proofs(rules, ["ieee"]), strict=True)}


def against_driver(
    discovery: Discovery, optimizer: verirules.Optimizer, folders: list[Path], dumps: Path
) -> None:
    """For each rule: of the dumped shaders that it fires in, in how many the driver leaves its pattern."""
    dump_of = {
        file: dumps / file.relative_to(folder.parent).with_suffix(".nir")
        for folder in folders
        for file in sorted(folder.rglob("*.spv"))
    }
    dump_of = {file: dump for file, dump in dump_of.items() if dump.exists()}
    additions = additions_of(discovery)
    fired = Corpus(dump_of, optimizer).effect_of(additions).firings
    # Exactly as printed, and with the main pass run again, which turns late forms such as isub back.
    printed = Corpus(dump_of.values(), verirules.Optimizer([]))
    again = Corpus(dump_of.values(), optimizer)
    # Some patterns arise only once another found rule has fired.
    on_dumps = again.effect_of(additions)
    counts: dict[verirules.Rule, Counter[str]] = defaultdict(Counter)
    for rule, proofs in additions.items():
        plain = Lineup(printed.optimizer, {rule: proofs}), Lineup(optimizer, {rule: proofs})
        for firings, later, *samples in zip(
            fired, on_dumps.firings, printed.samples, again.samples, strict=True
        ):
            is_printed, is_left = map(Lineup.matches, plain, samples)
            is_left |= any(firing.rule is rule for firing in later)
            is_reported = any(firing.rule is rule for firing in firings)
            counts[rule].update(
                reported=is_reported,
                left=is_reported and (is_printed or is_left),
                printed=is_printed,
                anywhere=is_printed or is_left,
            )
    columns = ["reported", "left", "printed", "anywhere"]
    rows = [[rule.text, *(int(count[x]) for x in columns)] for rule, count in counts.items()]
    print(tabulate(rows, ["rule", *columns], "github"))
    reported = [count for count in counts.values() if count["reported"]]
    print(f"\n{len(reported)} rules fire in dumped shaders; of their patterns the driver leaves")
    print(f"  {sum(bool(count['left']) for count in reported)} in a shader that the rule fires in,")
    print(f"  {sum(bool(count['anywhere']) for count in reported)} in some shader,")
    print(f"  {sum(bool(count['printed']) for count in reported)} in some shader exactly as printed.")
    print(f"\nThe rules on the driver's output:\n\n{summary(on_dumps.shaders)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mesa", type=Path)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("-o", "--output", required=True, type=Path)
    parser.add_argument("--dumps", type=Path)
    parser.add_argument("--held-out", metavar="SEED")
    parser.add_argument("--time", type=float, default=480)
    parser.add_argument("--patterns", type=int)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    halves = defaultdict(list)
    for folder in arguments.folders:
        for file in sorted(folder.rglob("*.spv")):
            halves[bool(arguments.held_out) and is_held_out(file, folder, arguments.held_out)].append(file)
    rules, start = verirules.load(arguments.mesa), os.times()
    discovery = verirules.discover(
        *halves[False],
        rules=rules,
        options=LAVAPIPE,
        seconds=arguments.time,
        patterns=arguments.patterns,
        jobs=arguments.jobs,
    )
    end = os.times()
    arguments.output.write_text(discovery.text)
    kinds = {kind_of(found.rule) for found in discovery.rules}
    print(f"{len(discovery.rules)} rules, of which {len(kinds)} differ in more than literals")
    print(f"{discovery.searched:,} of {discovery.patterns:,} patterns searched")
    print(f"{end.elapsed - start.elapsed:.0f} s, and {sum(end[:4]) - sum(start[:4]):.0f} s of CPU\n")
    print(summary(discovery.shaders), end="\n\n", flush=True)
    optimizer = verirules.Optimizer(rules, options=LAVAPIPE)
    if arguments.held_out:
        effect = Corpus(halves[True], optimizer).effect_of(additions_of(discovery))
        print(f"The other half:\n\n{summary(effect.shaders)}\n")
    if arguments.dumps:
        against_driver(discovery, optimizer, arguments.folders, arguments.dumps)


if __name__ == "__main__":
    main()
