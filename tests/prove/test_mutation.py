from support import mutation

import verirules


def test_no_mutant_that_testing_tells_apart_is_proved():
    tally, wrong = mutation.run(verirules.load(), count=300, seed=7, seconds=0.2)
    assert wrong == []
    assert len({kind for kind, _, _ in tally}) == 6
    assert (
        sum(count for (_, differs, status), count in tally.items() if differs and status == "refuted") > 100
    )


def test_no_near_miss_of_hard_arithmetic_is_proved():
    tally, wrong = mutation.run(mutation.hard_rules(), count=120, seed=7, seconds=0.1)
    assert wrong == []
    assert sum(count for (_, differs, status), count in tally.items() if differs and status == "refuted") > 50
