"""Looks for rules that the prover passes and that change a program. Run it with tests/ on PYTHONPATH."""

import argparse
from collections import Counter
from contextlib import suppress

from tabulate import tabulate

import verirules

from .campaign import Campaign
from .checking import is_within_reach

COLUMNS = (
    "rules",
    "proved",
    "matched",
    "programs",
    "wrongly proved",
    "outside the claim",
    "refuted",
    "refuted by both",
)

parser = argparse.ArgumentParser(prog="python -m oracle", description=__doc__)
parser.add_argument("paths", nargs="*", help="rule files or a Mesa tree, besides the built-in rules")
parser.add_argument("--random", type=int, default=0, metavar="N", help="random rules")
parser.add_argument("--mutants", type=int, default=0, metavar="N", help="mutants of the given rules")
parser.add_argument("--chains", type=int, default=0, metavar="N", help="pairs of rules that passed")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument(
    "--first", type=int, default=0, metavar="N", help="the number of the first generated rule"
)
parser.add_argument("--generated-only", action="store_true", help="do not check the given rules themselves")
parser.add_argument("-j", "--jobs", type=int, help="workers that decide the given rules")
options = parser.parse_args()

campaign = Campaign(options.seed, lambda wrong: print(wrong, end="\n\n", flush=True))
try:
    groups = {"built-in": verirules.load(), "given": verirules.load(*options.paths) if options.paths else []}
except verirules.InputError as error:
    parser.error(str(error))
# One rule of each line, or a few loops would supply most mutants.
parents = {rule.location: rule for rules in groups.values() for rule in rules if is_within_reach(rule)}
with suppress(KeyboardInterrupt):  # the table then tells how far it got
    if not options.generated_only:
        for group, rules in groups.items():
            campaign.given(group, verirules.verify(rules, jobs=options.jobs).results)
    campaign.random_rules(range(options.first, options.first + options.random))
    campaign.mutants(list(parents.values()), range(options.first, options.first + options.mutants))
    campaign.chains(options.chains)

names = dict.fromkeys(group for group, _ in campaign.tally)
print(
    tabulate(
        [[name, *(campaign.tally[name, x] for x in COLUMNS)] for name in names], ["", *COLUMNS], "github"
    )
)
if campaign.wrong:
    kinds = Counter(wrong.kind for wrong in campaign.wrong)
    print("", tabulate(kinds.most_common(), ["kind", "wrongly proved"], "github"), sep="\n")
for crash in campaign.crashes:
    print("the prover crashed on", crash)
raise SystemExit(1 if campaign.wrong or campaign.crashes else 0)
