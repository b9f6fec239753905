"""Makes random small edits to the C of a tree's opcodes and helpers, and sees what `--since` does.

python benchmarks/tree_edits.py MESA_CHECKOUT [COUNT]

The edits are made in a scratch copy, beside a rule file that uses each opcode and condition once.
"""

import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import verirules
from verirules.c.tokens import without_comments
from verirules.opcodes.opcode import parse_signature
from verirules.opcodes.text import DESTINATION_TYPE
from verirules.opcodes.unmodelled import FOLDED_WRONGLY
from verirules.rules.checkout import OPCODE_FILE, meaning_files
from verirules.rules.loading import open_checkout

RULE_FILE = "src/rules.py"
SWAPS = {
    **{" + ": " - ", " - ": " + ", " * ": " + ", " & ": " | ", " | ": " ^ ", " << ": " >> ", " >> ": " << "},
    **{" < ": " <= ", " > ": " >= ", " <= ": " < ", " >= ": " > ", " == ": " != ", " != ": " == "},
    **{" && ": " || ", " || ": " && ", "(!": "(", "true": "false", "false": "true", "src1": "src0"},
    **{"uint64_t": "uint32_t", "uint32_t": "uint16_t", "uint16_t": "uint8_t"},
}
PLACES = re.compile("|".join([*map(re.escape, SWAPS), r"(?<![\w.])\d+(?![\w.])"]))


def edited(code, dice):
    """The code with one edit, and the line that has it; None if there is no place for one."""
    if not (places := list(PLACES.finditer(code))):
        return None
    at = dice.choice(places)
    new = SWAPS.get(at[0]) or str(int(at[0]) + 1)
    before, after = code[: at.start()], code[at.end() :]
    return (
        before + new + after,
        f"{before.splitlines()[-1][-50:] if before else ''}[{at[0]}=>{new}]{after[:25]}",
    )


def rules_for(tree, opcodes):
    uses = [
        (name, *"abcdefghijklmnop"[: len(parse_signature(text.signature)[0])])
        for name, text in opcodes.items()
    ]
    uses += [
        ("iadd", f"a({name})", "b") if tree.condition(name).takes_an_operand else (f"iadd({name})", "a", "b")
        for name in tree.condition_names()
    ]
    return "optimizations = [\n" + "".join(f"    ({use!r}, 'a'),\n" for use in uses) + "]\n"


def opcode_edit(tree, opcodes, dice):
    text = opcodes[dice.choice(sorted(opcodes))]
    if change := edited(without_comments(text.body), dice):
        body = change[0].replace(DESTINATION_TYPE, "{dest_type}")
        return (
            text.name,
            OPCODE_FILE,
            f"{tree.sources.text(OPCODE_FILE)}\nopcodes[{text.name!r}].const_expr = {body!r}\n",
            change[1],
        )
    return None


def helper_edit(tree, helpers, dice):
    name = dice.choice(helpers)
    for file in meaning_files(tree.sources, RULE_FILE)[2:]:
        source = tree.sources.text(file) or ""
        found = re.search(
            rf"^(?:static [^(\n]*)?\b{name}\([^;{{]*({{.*?^}})", source, re.DOTALL | re.MULTILINE
        )
        if found and (change := edited(without_comments(found[1]), dice)):
            return name, file, source[: found.start(1)] + change[0] + source[found.end(1) :], change[1]
    return None


def main(mesa, count=100):
    tree, dice, tally = open_checkout(Path(mesa)), random.Random(1), Counter()
    opcodes = {name: tree.opcode_text(name) for name in tree.opcodes if not FOLDED_WRONGLY.fullmatch(name)}
    needed = [x for text in opcodes.values() for x in text.helpers]
    needed += [x for name in tree.condition_names() for x in tree.condition(name).definitions]
    helpers = sorted({x.name for x in needed if x.kind == "function"})
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for file in meaning_files(tree.sources, RULE_FILE)[:-1]:
            (root / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(Path(mesa, file), root / file)
        (root / RULE_FILE).write_text(rules_for(tree, opcodes))
        identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]
        for command in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Start"]):
            subprocess.run(["git", *command], cwd=root, check=True)
        while tally.total() < int(count):
            edit = helper_edit(tree, helpers, dice) if tally.total() % 2 else opcode_edit(tree, opcodes, dice)
            if edit:
                name, file, text, line = edit
                (root / file).write_text(text)
                selected = len(verirules.changed_rules("HEAD", root / RULE_FILE).rules)
                shutil.copyfile(Path(mesa, file), root / file)
                outcome = "noticed" if selected else "harmless"
                tally[outcome] += 1
                print(f"{outcome:9}{selected:4} {name}: {' '.join(line.split())}", flush=True)
    print(dict(tally))


if __name__ == "__main__":
    main(*sys.argv[1:])
