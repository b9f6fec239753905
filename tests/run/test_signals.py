"""A run that is told to end leaves no scratch folder and no process."""

import os
import signal
import subprocess
import sys

import pytest
from support.processes import state_of, wait_for

import verirules

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

STARTS_A_CHILD = """import os, subprocess, time
child = subprocess.Popen(["sleep", "600"])
with open({pids!r} + ".new", "w") as file:
    print(os.getpid(), child.pid, file=file)
os.rename({pids!r} + ".new", {pids!r})
time.sleep({seconds})
optimizations = [(("iadd", "a", 0), "a")]
"""


@pytest.fixture
def start(project):
    """Starts `verify`, and returns once the rule file and its child are running."""
    pids, scratch = project.root / "pids", project.root / "scratch"
    scratch.mkdir()
    project.write("rules.py", STARTS_A_CHILD.format(pids=str(pids), seconds=600))

    def run(*arguments, ignored=()):
        def set_signals():
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                signal.signal(number, signal.SIG_IGN if number in ignored else signal.SIG_DFL)

        command = [sys.executable, "-m", "verirules", "verify", "rules.py", *arguments]
        environment = {**os.environ, "TMPDIR": str(scratch)}
        process = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, preexec_fn=set_signals)
        wait_for(pids.exists)
        return process, pids.read_text().split()

    return run


def end(process, children, how):
    process.send_signal(how)
    _, errors = process.communicate(timeout=60)
    wait_for(lambda: not any(map(state_of, children)))
    assert (process.returncode, b"Traceback" in errors, os.listdir("scratch")) == (128 + how, False, [])


@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_while_a_rule_file_runs(start, how):
    end(*start(), getattr(signal, how))


def test_while_an_earlier_revision_runs(start, project):
    project.commit()
    project.rules("(('iadd', a, 0), a)")
    end(*start("--since", "HEAD"), signal.SIGTERM)


def test_rule_file_ends_with_a_killed_run(start):
    process, children = start()
    process.kill()
    process.communicate(timeout=60)
    wait_for(lambda: not any(map(state_of, children)))


def test_nohup_is_respected(start):
    process, children = start(ignored=[signal.SIGHUP])
    process.send_signal(signal.SIGHUP)
    end(process, children, signal.SIGTERM)


def test_child_of_a_rule_file_ends_with_it(project):
    pids = project.root / "pids"
    project.write("rules.py", STARTS_A_CHILD.format(pids=str(pids), seconds=0))
    assert len(verirules.load("rules.py")) == 1
    wait_for(lambda: not any(map(state_of, pids.read_text().split())))
