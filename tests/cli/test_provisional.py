"""Findings are named while the run goes on, and Ctrl-C prints the report so far."""

import os
import signal
import subprocess
import sys
import threading
from functools import partial

import pytest

import verirules
from verirules.cli import provisional

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")

# The meaning is built for the first time when the file is read, and stalls only in a worker.
STALLING = """import os, time
from verirules.extend import opcode

@opcode("int, int -> int")
def stall(o, a, b):
    if os.getsid(0) == os.getpid():
        time.sleep(600)
    return a
"""


def test_findings_come_before_the_end(project, run_cli):
    project.write("stalling.py", STALLING)
    rules = ["(('iadd', a, 2), a)", "(('iadd', a, 0), a)", "(('iadd', a, 1), a)", "(('stall', a, b), a)"]
    project.rules(*rules)
    assert run_cli("baseline", "rules.py:3", "-o", "base.json").returncode == 0
    options = "--extend stalling.py --baseline base.json --report json=report.json --jobs 1"
    with subprocess.Popen(
        [sys.executable, "-m", "verirules", "verify", "rules.py", *options.split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
    ) as run:
        first = run.stderr.readline()
        run.send_signal(signal.SIGINT)
        output, errors = run.communicate(timeout=60)
    assert first == "rules.py:5: error: iadd(a, 1) -> a: wrong at 8, 16, 32, 64 bits\n"
    assert (run.returncode, errors) == (130, "interrupted\n")
    assert output.startswith("rules.py:5: error: iadd(a, 1) -> a\n")
    assert "rules.py:3" not in output
    assert "Interrupted, with 1 rule not checked." in output
    assert not os.path.exists("report.json")


@pytest.mark.parametrize(("is_terminal", "count"), [(True, 30), (False, 10)])
def test_a_log_gets_only_the_first_findings(capsys, monkeypatch, is_terminal, count):
    rules = [verirules.parse(f"(('iadd', 'a@8', {n}), a)", None, n)[0] for n in range(1, 31)]
    results = verirules.verify(rules, jobs=1).results
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setattr(provisional, "QUIET_SECONDS", 0)
    with provisional.watched(with_findings=True) as callbacks:
        for result in results:
            callbacks["decided"](result)
        for timer in (x for x in threading.enumerate() if isinstance(x, threading.Timer)):
            timer.join()
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == count
    assert ("iadd(a@8, 30)" if is_terminal else "More findings follow") in lines[-1]
