"""Check rules that Mesa shipped wrong, before and after the commit that fixed each.

Usage: python benchmarks/mesa_fixes.py MESA_REPOSITORY

mesa_fixes.json gives each fix, the rule's lines in its parent, and its lines afterwards if the fix is sound.
`kind` and `narrowed` (the fix restricted the search and kept the replacement) are model-labelled.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

import verirules

RULES = "src/compiler/nir/nir_opt_algebraic.py"


def rules_at(repository: str, commit: str, lines: list[int]) -> list[verirules.Rule]:
    with tempfile.TemporaryDirectory() as tree:
        for name in ("VERSION", "src/compiler/nir/nir_opcodes.py", RULES):
            file = Path(tree, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(subprocess.check_output(["git", "-C", repository, "show", f"{commit}:{name}"]))
        rules = verirules.load(Path(tree, RULES))
    return [rule for rule in rules if any(rule.line <= line <= rule.end_line for line in lines)]


def main(repository: str) -> None:
    rows = []
    for case in json.loads(Path(__file__).with_suffix(".json").read_text()):
        before = verirules.verify(
            rules_at(repository, case["fix"] + "^", case["before"]), repairs=True
        ).results
        after = verirules.verify(rules_at(repository, case["fix"], case["after"])).results
        refuted = [result for result in before if result.verdict == "refuted"]
        rows.append(
            {
                "fix": case["fix"],
                "kind": case["kind"],
                "refuted before": {x.rule.line for x in refuted} == {x.rule.line for x in before},
                "proved after": all(result.verdict == "proved" for result in after) if after else None,
                "repaired": all(result.repairs for result in refuted) if case["narrowed"] else None,
            }
        )
    print(tabulate(rows, headers="keys", disable_numparse=True))
    for column in ("refuted before", "proved after", "repaired"):
        counted = [row[column] for row in rows if row[column] is not None]
        print(f"{column}: {sum(counted)} of {len(counted)}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
