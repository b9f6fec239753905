import json
import shutil
from pathlib import Path

import pytest

from verirules import InputError, read_baseline, review_rules

STORED = Path(__file__).parents[1] / "data" / "baseline-v1.json"  # never regenerate: users hold files like it
ADD = "(('iadd', a, 0), a)"
WRONG = "(('isub', a, b), a)"
SHIFT = "(('ushr', ('ishl', a, 24), 24), ('iand', a, 0xff))"
FLUSH = "(('fmul(nnan,nsz)', 'a@32', 1.0), a, 'options->fast  &&  !options->slow')"
NEVER = "(('feq', '#b@16', float('nan')), ('flt', b, -float('inf')))"


@pytest.fixture
def accepted(project):
    shutil.copy(STORED, "base.json")
    project.rules(ADD, SHIFT, FLUSH, NEVER)
    return project


def gate(*paths, **options):
    return review_rules(*paths or ["rules.py"], baseline=read_baseline("base.json"), jobs=1, **options)


def failing_lines(report):
    return [result.rule.line for result in report.open_results if result.severity]


def test_a_version_1_file_still_accepts_its_findings(accepted):
    report = gate()
    assert (report.exit_status, len(report.comparison.accepted), report.comparison.stale) == (0, 3, [])


def test_a_file_saved_on_windows_reads_alike(accepted):
    Path("base.json").write_bytes(b"\xef\xbb\xbf\r\n" + STORED.read_bytes().replace(b"\n", b"\r\n"))
    assert len(gate().comparison.accepted) == 3


def test_written_then_moved_then_extended(project, run_cli):
    project.rules(ADD, SHIFT, FLUSH, NEVER, "(('iadd', a), a)", "(('iadd', a, 0), b)")
    written = run_cli("baseline", "rules.py", "-o", "base.json")
    assert written.stdout == "base.json accepts 5 findings: 5 added, 0 dropped.\n"
    first = Path("base.json").read_bytes()
    project.rules("(('iadd', a, 0), b)", NEVER, "(('iadd', a), a)", FLUSH, ADD, SHIFT)
    passed = run_cli("verify", project.root / "rules.py", "--baseline", project.root / "base.json", cwd="/")
    assert passed.returncode == 0
    assert passed.stdout.endswith("The baseline accepts 5 findings.\n") and "error:" not in passed.stdout
    run_cli("baseline", "rules.py", "-o", "base.json")
    assert Path("base.json").read_bytes() == first
    project.rules(SHIFT, WRONG)
    assert failing_lines(gate()) == [4]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"a@64 -> 64 ieee"', '"a@32 -> 32 ieee"'),  # it now fails at another size
        ('"error"', '"warning"'),
        ('"error"', '"unknown"'),
        ('"error"', '"note"'),
    ],
)
def test_a_rule_that_got_worse_is_not_hidden(accepted, old, new):
    Path("base.json").write_text(STORED.read_text().replace(old, new))
    report = gate()
    assert (report.exit_status, failing_lines(report)) == (1, [4])
    assert [rule.line for rule in report.comparison.worsened] == [4]


def test_a_rule_that_got_better_stays_accepted(accepted):
    Path("base.json").write_text(STORED.read_text().replace('"warning"', '"error"'))
    assert gate().exit_status == 0


def test_a_wider_condition_or_a_copy_is_not_accepted(accepted):
    accepted.rules(SHIFT, FLUSH.replace("  &&  !options->slow", ""), SHIFT)
    assert len(failing_lines(gate())) == 2
    accepted.rules(SHIFT, name="other.py")
    assert failing_lines(gate("other.py")) == [3]


def test_a_copy_is_not_accepted_when_only_changes_are_checked(accepted):
    accepted.commit()
    accepted.rules(ADD, SHIFT, FLUSH, NEVER, SHIFT)
    assert failing_lines(gate(since="HEAD")) == [7]


def test_only_open_findings_get_repairs(accepted):
    accepted.rules(SHIFT, "(('ushr', ('ishl', a, 16), 16), ('iand', a, 0xffff))")
    assert [bool(result.repairs) for result in gate(repairs=None).results] == [False, True]


def test_a_renamed_file_keeps_its_entries(accepted):
    Path("rules.py").rename("moved.py")
    report = gate("moved.py")
    assert (report.exit_status, report.comparison.stale) == (0, [])


def test_stale_entries_are_told_and_pruned(accepted, run_cli):
    accepted.rules(FLUSH, NEVER)
    finished = run_cli("verify", "rules.py", "--baseline", "base.json")
    assert finished.returncode == 0
    assert "no longer occurs: rules.py: ushr(ishl(a, 24), 24) -> iand(a, 0xff)\n" in finished.stdout
    accepted.rules(FLUSH, NEVER, WRONG)
    pruned = run_cli("baseline", "rules.py", "-o", "base.json", "--prune")
    assert pruned.stdout == "base.json accepts 2 findings: 0 added, 1 dropped.\n"


def test_a_partial_run_calls_nothing_stale_and_loses_nothing(accepted, run_cli):
    assert gate(sizes=[32]).comparison.stale == []
    assert gate("rules.py:3").comparison.stale == []
    accepted.rules(WRONG, name="other.py")
    assert run_cli("baseline", "other.py", "-o", "base.json").stdout.endswith("1 added, 0 dropped.\n")
    assert gate(".").exit_status == 0


def test_a_file_that_is_no_baseline_is_not_overwritten(accepted, run_cli):
    Path("notes.txt").write_text("mine")
    finished = run_cli("baseline", "rules.py", "-o", "notes.txt")
    assert (finished.returncode, Path("notes.txt").read_text()) == (2, "mine")
    assert finished.stderr.startswith("notes.txt:1: error: not a verirules baseline")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x.update(version=2), "version 2 needs a newer verirules"),
        (lambda x: x.pop("format"), "not a verirules baseline"),
        (lambda x: x.update(entries={}), '"entries" must be a list'),
        (lambda x: x["entries"].append(7), "entry 4: not an object"),
        (lambda x: x["entries"][1].update(rule="print(1)"), 'entry 2: "rule" must be a tuple'),
        (lambda x: x["entries"][0].update(finding="fine"), "entry 1: 'fine' is not one of"),
        (lambda x: x["entries"][0].pop("instances"), 'entry 1: "instances" must be'),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, change, message):
    document = json.loads(STORED.read_text())
    change(document)
    (tmp_path / "base.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=message):
        read_baseline(tmp_path / "base.json")
