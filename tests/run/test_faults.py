"""Crashes, interruptions and damaged caches never change a verdict or leave a process behind."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from support.deciding import TRUE_BUT_HARD
from support.processes import state_of, wait_for

import verirules
from verirules.errors import WorkerError
from verirules.run import cache
from verirules.run.pool import run_jobs

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
RULES = "[(('iadd', a, 0), a), (('iadd', a, 1), a), (('fmul', a, 1.0), a)]"
VERDICTS = ["proved", "refuted", "refuted"]


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("VERIRULES_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def verdicts(text=RULES, **settings):
    return [result.verdict for result in verirules.verify(verirules.parse(text), **settings).results]


@pytest.fixture
def proved_afresh(monkeypatch):
    """How many rules each run gave to the workers."""
    counts = []

    def counting(jobs, *arguments):
        counts.append(len(jobs))
        return run_jobs(jobs, *arguments)

    monkeypatch.setattr(sys.modules["verirules.run.verify"], "run_jobs", counting)
    return counts


def test_cache_follows_the_rule_and_the_prover(proved_afresh, monkeypatch):
    assert verdicts() == verdicts() == VERDICTS
    assert verdicts(RULES.replace("a, 0", "a, 2")) == ["refuted"] * 3
    assert verdicts(modes=["ieee"]) == ["proved", "refuted", "proved"]
    monkeypatch.setattr(cache, "prover_version", lambda: "another")
    assert verdicts() == verdicts(cache=False) == VERDICTS
    assert proved_afresh == [3, 0, 1, 3, 3, 3]


def test_unknown_is_kept_only_for_the_same_budget(proved_afresh):
    for timeout in (0.05, 0.05, 0.06):
        assert verdicts(TRUE_BUT_HARD, timeout=timeout) == ["unknown"]
    assert proved_afresh == [1, 0, 1]


def test_changed_opcode_meaning_changes_the_verdict(tmp_path, run_cli):
    import shutil

    package = shutil.copytree(Path(verirules.__file__).parent, tmp_path / "verirules")
    assert run_cli("verify", "-e", "(('isub', a, a), 0)").returncode == 0
    source = package / "opcodes" / "integer.py"
    source.write_text(source.read_text() + '\ndefine("isub", same("int", 2), lambda o, a, b: a + b)\n')
    assert run_cli("verify", "-e", "(('isub', a, a), 0)").returncode == 1


def _forge(path):
    with sqlite3.connect(path) as database:
        database.execute("update decisions set decision = replace(decision, 'refuted', 'proved')")


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"not a database" * 100),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"\xff")),
        lambda path: (path.unlink(), path.mkdir()),
        _forge,
    ],
)
def test_damaged_cache(cache_folder, damage):
    verdicts()
    (path,) = cache_folder.iterdir()
    damage(path)
    assert verdicts() == verdicts() == VERDICTS


def test_cache_that_cannot_be_made(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("VERIRULES_CACHE_DIR", str(tmp_path / "file" / "cache"))
    assert verdicts() == VERDICTS


def test_read_only_cache(monkeypatch, proved_afresh):
    verdicts("(('iadd', a, 0), a)")
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda path, **_: connect(f"file:{path}?mode=ro", uri=True))
    assert verdicts() == VERDICTS
    assert proved_afresh == [1, 2]


def start(*arguments, **options):
    command = [sys.executable, "-m", "verirules", "verify", "--format", "json", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def verdicts_of(process):
    output, errors = process.communicate(timeout=120)
    assert errors == ""
    return [rule["verdict"] for rule in json.loads(output)["rules"]]


@linux_only
def test_full_disk():
    import resource

    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (6000, 6000))
    assert verdicts_of(start("-e", RULES, preexec_fn=limit)) == VERDICTS
    assert verdicts() == VERDICTS


def test_two_runs_on_one_cache():
    runs = [start("-e", RULES, "--jobs", str(jobs)) for jobs in (1, 3)]
    assert [verdicts_of(run) for run in runs] == [VERDICTS] * 2
    assert verdicts() == VERDICTS


@pytest.fixture
def interruptible():
    """Children inherit an ignored SIGINT, which is what a shell gives to tests run in the background."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def busy_worker(parent):
    """A child that has used a second of CPU, and so is inside the solver."""

    def find():
        states = {int(path.name): state_of(path.name) for path in Path("/proc").glob("[0-9]*")}
        ticks = os.sysconf("SC_CLK_TCK")
        return [pid for pid, s in states.items() if s and int(s[1]) == parent.pid and int(s[11]) > ticks]

    return wait_for(find)[0]


@linux_only
def test_killed_worker_costs_one_unknown(proved_afresh):
    run = start("-e", TRUE_BUT_HARD, "-e", RULES, "--jobs", "1", "--timeout", "1000")
    os.kill(busy_worker(run), signal.SIGKILL)
    assert verdicts_of(run) == ["unknown", *VERDICTS]


@linux_only
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopped_run_leaves_no_worker_and_a_usable_cache(how, proved_afresh, interruptible):
    run = start("-e", RULES, "-e", TRUE_BUT_HARD, "--jobs", "1", "--timeout", "1000")
    worker = busy_worker(run)
    run.send_signal(how)
    output, errors = run.communicate(timeout=60)
    wait_for(lambda: state_of(worker) is None)
    assert verdicts() == VERDICTS
    if how == signal.SIGINT:
        assert (run.returncode, errors, proved_afresh) == (130, "interrupted\n", [0])
        report = json.loads(output)
        assert [rule["verdict"] for rule in report["rules"]] == VERDICTS
        assert report["notes"] == ["Interrupted, with 1 rule not checked."]


@linux_only
@pytest.mark.parametrize(
    ("victim", "how", "status"),
    [("parent", "SIGINT", 130), ("parent", "SIGKILL", -9), ("workers", "SIGKILL", 2)],
)
def test_stopped_optimizer_leaves_no_worker(tmp_path, victim, how, status, interruptible):
    shader = tmp_path / "x.nir"
    shader.write_text("impl main {\nblock b0:\n32 %1 = @load_input\n@store_output (%1)\n}")
    os.mkfifo(tmp_path / "stalls")
    names = [shutil.copy(shader, tmp_path / f"{number}.nir") for number in range(8)]
    command = [sys.executable, "-m", "verirules", "optimize", *names, "stalls", "-o", "out", "--jobs", "2"]
    run = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    wait_for(lambda: len(list(tmp_path.glob("out/*.nir"))) == 8)
    states = {int(path.name): state_of(path.name) for path in Path("/proc").glob("[0-9]*")}
    workers = [pid for pid, state in states.items() if state and int(state[1]) == run.pid]
    with (tmp_path / "stalls").open("wb"):  # returns once a worker has opened the other end
        for pid in workers if victim == "workers" else [run.pid]:
            os.kill(pid, getattr(signal, how))
        _, errors = run.communicate(timeout=60)
    wait_for(lambda: not any(map(state_of, workers)))
    assert (len(workers), run.returncode, "Traceback" in errors) == (2, status, False)


def steps(fault, abandoned, starting):
    for step in range(3):
        if step not in abandoned:
            starting(step)
            if step == 1:
                fault()
    return list(abandoned)


def spin():
    while True:
        pass


@pytest.mark.parametrize(
    "fault", [os.abort, partial(bytearray, 1 << 60), pytest.param(spin, marks=linux_only)]
)
def test_only_the_step_that_crashes_or_overruns_is_abandoned(fault):
    assert dict(run_jobs([partial(steps, fault), partial(steps, int)], 1, 1.5)) == {0: [1], 1: []}


def test_fault_in_the_prover_costs_one_step_and_is_reported(caplog):
    assert dict(run_jobs([partial(steps, partial(divmod, 1, 0))], 1, 60)) == {0: [1]}
    assert "ZeroDivisionError" in caplog.text
    assert f'File "{__file__}"' in caplog.text
    with pytest.raises(WorkerError, match="TypeError"):
        list(run_jobs([divmod], 1, 60))


def test_crash_keeps_its_traceback(caplog):
    assert dict(run_jobs([partial(steps, os.abort)], 1, 60)) == {0: [1]}
    assert "in steps" in caplog.text


def test_worker_that_cannot_read_its_job_says_why(monkeypatch):
    monkeypatch.setattr(sys, "path", [x for x in sys.path if Path(x) != Path(__file__).parent.parent])
    with pytest.raises(WorkerError, match="ModuleNotFoundError"):
        list(run_jobs([partial(steps, int)], 1, 60))


@pytest.mark.parametrize("forked", [False, pytest.param(True, marks=linux_only)])
def test_faults_inside_a_batch_cost_the_other_jobs_nothing(forked):
    faults = {40: partial(os._exit, 1), 41: partial(divmod, 1, 0), 43: partial(os._exit, 1)}
    jobs = [partial(steps, faults.get(index, int)) for index in range(100)]
    answers = sorted(run_jobs(jobs, 2, 60, forked=forked))
    assert answers == [(index, [1] if index in faults else []) for index in range(100)]


def test_prover_version_covers_all_that_a_worker_imports():
    imports = "verirules.run.verify, verirules.prove.checker, verirules.repair.search"
    code = f"import sys, {imports}; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    packages = {name.split(".")[1] for name in modules if name.startswith("verirules.")}
    assert "semantics" in packages
    assert packages.isdisjoint(cache.USERS_OF_VERDICTS)


def test_script_needs_no_main_guard_under_spawn(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import multiprocessing, verirules\nmultiprocessing.set_start_method('spawn')\n"
        f"print([x.verdict for x in verirules.verify(verirules.parse({RULES!r}), jobs=2).results])\n"
    )
    assert subprocess.check_output([sys.executable, script], text=True) == f"{VERDICTS}\n"
