"""Check that `lint` finds the faults that Mesa later removed from its rule set.

Usage: python benchmarks/rule_set_faults.py MESA_REPOSITORY

rule_set_faults.json gives each fix, its model-labelled `kind`, and the faulty lines in its parent. A line is
found if a finding of that kind names the rule there, as the culprit or as a party.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from verirules import lint_rules

RULES = "src/compiler/nir/nir_opt_algebraic.py"


def findings(repository: str, revision: str) -> list:
    with tempfile.TemporaryDirectory() as folder:
        for name in ("VERSION", "src/compiler/nir/nir_opcodes.py", RULES):
            file = Path(folder, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(subprocess.check_output(["git", "-C", repository, "show", f"{revision}:{name}"]))
        return lint_rules(file).faults


def main(repository: str) -> None:
    for case in json.loads(Path(__file__).with_suffix(".json").read_bytes()):
        wanted = {case["kind"], "undoes-lowering"} if case["kind"] == "loop" else {case["kind"]}
        found: dict[int, str] = {}
        for fault in findings(repository, case["fix"] + "^"):
            for rule in (fault.rule, *fault.others) if fault.kind in wanted else ():
                found.update({n: fault.severity for n in case["lines"] if rule.line <= n <= rule.end_line})
        count = f"{len(found)} of {len(case['lines'])} lines"
        print(f"{case['fix'][:11]}  {case['kind']:<16}{count:<16}{', '.join(sorted(set(found.values())))}")


if __name__ == "__main__":
    main(*sys.argv[1:])
