"""`verirules verify --fix` and `--diff`, with the repairs that the search finds."""

import json
import subprocess

import pytest

RULES = """\
from nir_algebraic import TestStatus
a, b = 'a', 'b'
optimizations = [
   (('ishl', a, -32), a),  # a no-op
   (('iadd', a, ('ineg', b)), ('isub', b, a)),
   (('umin', a, 0), a),  # verirules: accept: the hardware does so
   (('umax', a, 0), 0, 'true', TestStatus.XFAIL),
   (('iand', a, a), a),
]
"""
FIXED = RULES.replace("('isub', b, a)", "('isub', a, b)").replace(
    "(('ishl', a, -32), a)", ",\n   ".join(f"(('ishl', 'a@{bits}', -32), a)" for bits in (8, 16, 32))
)


@pytest.fixture
def rules(tmp_path):
    path = tmp_path / "rules.py"
    path.write_bytes(RULES.replace("\n", "\r\n").encode())
    return path


def test_fix_writes_and_reports_on_the_new_file(run_cli, rules):
    rules.chmod(0o754)
    finished = run_cli("verify", "rules.py", "--fix")
    assert (finished.returncode, finished.stderr) == (0, "Fixed 2 rules in 1 file; 0 left.\n")
    assert rules.read_bytes() == FIXED.replace("\n", "\r\n").encode()
    assert rules.stat().st_mode & 0o777 == 0o754
    assert [path.name for path in rules.parent.iterdir()] == ["rules.py"]


def test_git_applies_the_diff(run_cli, rules):
    rules.write_text(RULES.rstrip())
    finished = run_cli("verify", "rules.py", "--diff")
    assert finished.returncode == 1 and rules.read_text() == RULES.rstrip()
    subprocess.run(["git", "apply"], input=finished.stdout, text=True, cwd=rules.parent, check=True)
    assert rules.read_text() == FIXED.rstrip()


def test_sarif_carries_each_fix(run_cli, rules):
    (run,) = json.loads(run_cli("verify", "rules.py", "--format", "sarif").stdout)["runs"]
    lines = RULES.splitlines()
    for result in (result for result in run["results"] if result["level"] == "error"):
        ((change,),) = (fix["artifactChanges"] for fix in result["fixes"])
        (replacement,) = change["replacements"]
        region, text = replacement["deletedRegion"], replacement["insertedContent"]["text"]
        line = lines[region["startLine"] - 1]
        assert change["artifactLocation"]["uri"] == "rules.py" and region["startLine"] == region["endLine"]
        lines[region["startLine"] - 1] = (
            line[: region["startColumn"] - 1] + text + line[region["endColumn"] - 1 :]
        )
    assert "\n".join(lines).splitlines() == FIXED.splitlines()


def test_only_what_is_asked_for_and_not_in_the_baseline_is_fixed(run_cli, rules):
    run_cli("baseline", "rules.py:4", "-o", "known.json")
    assert run_cli("verify", "rules.py", "--baseline", "known.json", "--fix").returncode == 0
    assert rules.read_text() == RULES.replace("('isub', b, a)", "('isub', a, b)")
    rules.write_text(RULES)
    assert run_cli("verify", "rules.py:4", "rules.py:8", "--fix").returncode == 0
    assert rules.read_text() == FIXED.replace("('isub', a, b)", "('isub', b, a)")


def test_a_rule_on_the_command_line_is_listed(run_cli):
    finished = run_cli("verify", "-e", "(('iadd', a, ('ineg', b)), ('isub', b, a))", "--fix")
    assert finished.returncode == 1
    assert "<rule>:1: note: not fixed: it is not in a file; its repair is" in finished.stderr


def test_fix_and_diff_exclude_each_other(run_cli, rules):
    assert run_cli("verify", "rules.py", "--fix", "--diff").returncode == 2


SWAPPED = "optimizations = [(('iadd', 'a', ('ineg', 'b')), ('isub', 'b', 'a'))]\n"
UNSWAPPED = SWAPPED.replace("'b', 'a'", "'a', 'b'")


@pytest.mark.parametrize(
    ("here", "applied_in"), [(".", "."), ("mesa/src", "mesa/src"), ("mesa/build", "mesa")]
)
def test_the_patch_applies_where_the_user_stands_or_says_where(run_cli, tmp_path, here, applied_in):
    subprocess.run(["git", "init", "-q", "mesa"], cwd=tmp_path, check=True)
    for folder in ("src", "build"):
        (tmp_path / "mesa" / folder).mkdir()
    (path := tmp_path / "mesa/src/rules.py").write_text(SWAPPED)
    finished = run_cli("verify", path, "--diff", cwd=tmp_path / here)
    assert (f"apply the patch in {tmp_path / applied_in}\n" in finished.stderr) == (here != applied_in)
    subprocess.run(["git", "apply"], input=finished.stdout, text=True, cwd=tmp_path / applied_in, check=True)
    assert path.read_text() == UNSWAPPED


def test_a_file_under_two_names(run_cli, rules):
    rules.write_text(SWAPPED)
    (link := rules.with_name("link.py")).symlink_to(rules)
    assert run_cli("verify", "link.py", "rules.py", "--fix").returncode == 0
    assert link.is_symlink() and rules.read_text() == UNSWAPPED


def test_a_named_line_that_the_repair_removes(run_cli, rules):
    text = "optimizations = [\n  (('ineg', ('ineg', 'a')), {}),\n  (('umin', 'a', 0), 'a'),\n]\n"
    rules.write_text(text.format("('inot',\n    'a')"))
    assert run_cli("verify", "rules.py:3", "--fix").returncode == 0
    assert rules.read_text() == text.format("'a'")
