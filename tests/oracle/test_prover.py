"""A seeded slice of the oracle's search for wrong proofs."""

import verirules
from oracle.campaign import Campaign


def test_nothing_that_passes_changes_a_program():
    campaign = Campaign(seed=1)
    campaign.random_rules(range(120))
    campaign.mutants(verirules.load(), range(200))
    campaign.chains(60)
    assert not campaign.wrong, "\n\n".join(map(str, campaign.wrong))
    assert not campaign.crashes
    for group in ("random", "mutant", "chain"):
        assert campaign.tally[group, "matched"] >= 20
