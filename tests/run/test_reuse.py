"""What one run has decided serves another at other sizes and modes, and the answer is that of a cold run."""

import sys
from dataclasses import replace

import pytest
from support.shader_tools import nir

import verirules
from verirules.run.ledger import find_proofs
from verirules.run.pool import run_jobs

RULES = """[
    (('fmul', a, 1.0), a),
    (('fmul', a, 0.0), 0.0),
    (('ushr', ('ishl', a, 24), 24), ('iand', a, 0xff)),
    (('fsub', a, b), ('fadd', a, ('fneg', b))),
    (('fsat', ('fneg(nnan)', a)), ('fmin', ('fmax', ('fneg', a), 0.0), 1.0)),
    (('fdiv', a, b), ('fmul', a, ('frcp', b)), 'options->lower_fdiv'),
    (('fneg@64', ('fneg', a)), a, 'nir_is_denorm_flush_to_zero(info->float_controls_execution_mode, 64)'),
    (('iadd@8', 'a@8', 'b(no_such_condition)'), a),
    (('iand', ('b2i32', a), 1), ('b2i32', a), 'false'),
]"""
SUBSETS = [{"modes": ["ieee"]}, {"modes": ["ftz", "rtz"], "sizes": [16]}, {"sizes": [32, 64]}]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VERIRULES_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def rules():
    return verirules.parse(RULES)


def gist(report):
    """How long an instance took, and which witness was found, may depend on what else its worker solved."""
    return report.skipped, [
        (
            result.verdict,
            result.severity,
            [
                replace(
                    x,
                    seconds=0,
                    method="",
                    counterexample=None,
                    caveats=[caveat.kind for caveat in x.caveats],
                )
                for x in result.instances
            ],
        )
        for result in report.results
    ]


def times(report):
    """An instance that is decided again takes another number of microseconds."""
    return {
        (result.rule, tuple(x.class_sizes), x.mode, x.seconds)
        for result in report.results
        for x in result.instances
    }


@pytest.mark.parametrize("subset", SUBSETS)
def test_part_after_whole(rules, subset):
    whole = verirules.verify(rules, jobs=1)
    part = verirules.verify(rules, jobs=1, **subset)
    assert times(part) < times(whole)
    assert gist(part) == gist(verirules.verify(rules, jobs=1, cache=False, **subset))


def test_whole_after_part(rules):
    part = verirules.verify(rules, jobs=1, **SUBSETS[1])
    whole = verirules.verify(rules, jobs=1)
    assert times(part) < times(whole)
    assert gist(whole) == gist(verirules.verify(rules, jobs=1, cache=False))


@pytest.fixture
def asked(monkeypatch):
    """The number of jobs and of workers in each request to the pool that has any jobs."""
    requests = []

    def counting(jobs, workers, seconds):
        if jobs:
            requests.append((len(jobs), workers))
        return run_jobs(jobs, workers, seconds)

    monkeypatch.setattr(sys.modules["verirules.run.verify"], "run_jobs", counting)
    return requests


def test_warm_run_and_optimizer_start_no_worker(rules, asked):
    cold = [find_proofs(rules, modes, jobs=1, cache=False) for modes in (["ieee"], ["ieee", "ftz"])]
    verirules.verify(rules, jobs=1)
    asked.clear()
    verirules.verify(rules)
    assert [find_proofs(rules, modes) for modes in (["ieee"], ["ieee", "ftz"])] == cold
    assert asked == []


def test_jobs_of_optimize_bound_its_proving(project, asked):
    from verirules.cli import main

    project.rules("(('iadd', a, 0), a)", "(('imul', a, 1), a)")
    project.write("x.nir", nir("32 %6 = udiv %1, %2; @store (%6)").decode())
    with pytest.raises(SystemExit, match="0"):
        main(["optimize", "x.nir", "-o", "x.nir", "--rules", "rules.py", "--jobs", "1"])
    assert asked == [(2, 1)]


def test_remark_follows_the_earlier_rules(project):
    def remarks(*rules):
        project.rules(*rules)
        return [text.split(",")[0] for text in verirules.review_rules("rules.py", jobs=1).remarks.values()]

    wrong, taker, other = "(('iadd', a, 1), a)", "(('iadd', a, b), ('iadd', b, a))", "(('isub', a, 0), a)"
    assert remarks(taker, wrong) == remarks(taker, wrong) == ["every failing case is taken first at line 3"]
    assert remarks(other, wrong) == []
    assert remarks(other, taker, wrong) == ["every failing case is taken first at line 4"]


def test_results_keep_their_order_when_large_rules_start_first():
    text = (
        "[(('iadd', ('ineg', ('ineg', a)) if n % 7 else a, n), ('iadd', a, n + n % 2)) for n in range(260)]"
    )
    rules, counts = verirules.parse(text), []
    report = verirules.verify(rules, sizes=[16], jobs=2, progress=lambda *done: counts.append(done))
    assert [(x.rule, x.verdict) for x in report.results] == list(
        zip(rules, ["proved", "refuted"] * 130, strict=True)
    )
    assert counts == [(done, 260) for done in range(1, 261)]
