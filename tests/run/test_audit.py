import shutil
import subprocess

import pytest
import z3

import verirules
from verirules.run.audit import cross_check, emit_smt

RULES = """[
    (('imul', 'a@8', '#b(is_pos_power_of_two)'), ('ishl', a, ('find_lsb', b))),
    (('fmul', 'a@16', 1.0), a),
    (('~fadd', 'a@32', ('fadd', b, c)), ('fadd', ('fadd', a, b), c)),
    (('~fexp2', ('flog2', 'a@32')), ('fcanonicalize', a), 'x) (assert false) ; |'),
    (('~fmax', 'a@32', ('fabs', a)), ('fabs', a)),
]"""


@pytest.fixture
def report():
    return verirules.verify(verirules.parse(RULES))


def test_second_route_agrees(report):
    checked = cross_check(report, timeout=60)
    assert len(checked) == 13
    for entry in checked:
        assert entry.opinion.status == (
            "unknown" if "fexp2" in entry.result.rule.text else entry.instance.verdict
        )


def test_wrong_verdict_is_caught(report):
    report.results[1].instances[1].verdict = "proved"
    (caught,) = [entry for entry in cross_check(report, timeout=60) if entry.disagrees]
    assert (caught.result, caught.instance.mode) == (report.results[1], "ftz")


def answer_of_z3(path):
    solver = z3.Solver()
    solver.from_file(str(path))
    return str(solver.check())


def answer_of_cvc5(path):
    if not shutil.which("cvc5"):
        pytest.skip("cvc5 is not installed")
    return subprocess.check_output(["cvc5", "--fp-exp", path], text=True, timeout=30).strip()


@pytest.mark.parametrize("answer", [answer_of_z3, answer_of_cvc5])
def test_other_solvers_can_check_the_scripts(report, tmp_path, answer):
    paths = emit_smt(report, tmp_path / "with spaces")
    answers = [answer(path) for path in paths]
    assert sorted(answers) == ["sat"] + ["unsat"] * 12
    assert all(
        f"(set-info :status {said})" in path.read_text() for path, said in zip(paths, answers, strict=True)
    )


def test_command_line(run_cli, tmp_path):
    finished = run_cli("verify", "-e", "(('iadd', a, 0), a)", "--cross-check", "--emit-smt", "out")
    assert finished.returncode == 0
    assert "cross-check: 5 instances agree, 0 disagree, 0 not decided" in finished.stderr
    assert len(list((tmp_path / "out").glob("*.smt2"))) == 5
