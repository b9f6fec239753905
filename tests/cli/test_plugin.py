import shlex
import subprocess
import sys
from pathlib import Path

import pytest

RULES = ["(('iadd', a, 0), a)", "(('isub', a, b), a)", "(('isub', 'a(is_special)', b), a)"]


def run_pytest(*args):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *args]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("options", [[], ["-n", "2"]])
def test_each_rule_is_a_test_and_an_undecided_one_fails(project, options):
    project.rules(*RULES)
    finished = run_pytest("--verirules=rules.py", *options)
    assert finished.returncode == 1 and "2 failed, 1 passed" in finished.stdout
    assert "rules.py:4: error: isub(a, b) -> a\n  wrong at 8, 16, 32, 64 bits\n" in finished.stdout


def test_settings_baseline_and_selection(project, run_cli):
    project.rules(*RULES)
    run_cli("baseline", "rules.py:4", "-o", "base.json")
    project.write("pytest.ini", "[pytest]\nverirules = rules.py\nverirules_baseline = base.json\n")
    finished = run_pytest("-k", "not is_special")
    assert finished.returncode == 0 and "1 passed, 1 deselected, 1 xfailed" in finished.stdout


def test_a_broken_file_is_a_usage_error(project):
    project.write("rules.py", "rules = [\n")
    finished = run_pytest("--verirules=rules.py")
    assert finished.returncode == pytest.ExitCode.USAGE_ERROR and "rules.py:1: SyntaxError" in finished.stderr


def test_unused_it_imports_nothing(project):
    check = "assert 'pytest_verirules' in sys.modules and 'verirules' not in sys.modules"
    project.write("test_imports.py", f"import sys\ndef test_imports():\n    {check}\n")
    assert run_pytest().returncode == 0


def test_the_pre_commit_entry_stops_a_wrong_rule_only(project):
    hooks = (Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text()
    entry = hooks.partition("entry: ")[2].splitlines()[0]
    project.rules(RULES[1])
    project.commit()
    project.write(".git/hooks/pre-commit", f"#!/bin/sh\nexec {shlex.quote(sys.executable)} -m {entry}\n")
    Path(".git/hooks/pre-commit").chmod(0o755)
    project.rules(RULES[1], RULES[0])
    project.commit()
    project.rules(RULES[1], RULES[0], "(('iadd', a, 1), a)")
    with pytest.raises(subprocess.CalledProcessError):
        project.commit()
    assert project.git("rev-list", "--count", "HEAD") == "2\n"


def test_comments_and_severity(project):
    lines = [
        f"{RULES[1]},  # verirules: accept: it is never matched",
        f"{RULES[0]},  # verirules: accept: long ago",
        "(('fadd@32', a, 0.0), ('fcanonicalize', a)),",
    ]
    project.write(
        "rules.py", "\n".join(["a, b = 'ab'", "rules = [", *lines, "]", "# verirules: accept: lost"])
    )
    finished = run_pytest("--verirules=rules.py", "--verirules-severity=warning")
    assert "3 failed, 1 xfailed" in finished.stdout
    assert "rules.py:4: warning: # verirules: accept: long ago" in finished.stdout
    assert "rules.py:7: warning: " in finished.stdout
    assert "1 passed, 2 xfailed" in run_pytest("--verirules=rules.py", "--verirules-severity=error").stdout
