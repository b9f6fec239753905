"""`optimize`, `export` and `ledger` on the command line, and the ledger itself."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest
from support.shader_tools import built_in_rules, nir, stored

import verirules
from verirules.files import write_atomically
from verirules.opcodes.table import OPCODES
from verirules.optimizer import built_in
from verirules.rules.discovery import shipped
from verirules.run import ledger
from verirules.run.cache import rule_key

TIMES_EIGHT = nir("32 %6 = load_const (0x00000008); 32 %7 = imul %1, %6; 32 %8 = iand %7, %7; @store (%8)")
RULES = """a, b = "ab"
rules = [
    (("iand", a, a), a),
    (("ushr", ("ishl", a, 24), 24), ("iand", a, 0xFF), "!options->lower_bitops"),
    (("fneg", ("fneg", a)), a),
    (("iadd", a, b), a),
    (("fmin", a, float("inf")), ("fmin", float("inf"), ("fneg", ("fneg", a)))),
]
"""


def test_report_and_trace(run_cli, tmp_path):
    (tmp_path / "my shader.nir").write_bytes(TIMES_EIGHT)
    (tmp_path / "same.nir").write_bytes(nir("32 %6 = udiv %1, %2; @store (%6)"))
    finished = run_cli("optimize", "my shader.nir", "same.nir", "-o", "out", "--trace", "--check")
    assert (finished.returncode, finished.stderr) == (0, "")
    trace, *report = finished.stdout.split("\n\n")
    assert [line.partition(": ")[2] or line for line in trace.splitlines()] == [
        "iand(a, a) -> a",
        "    my shader.nir:12",
        "imul(a, #b(is_pos_power_of_two)) -> ishl(a, find_lsb(b))",
        "    my shader.nir:11",
    ]
    assert report == [
        "programs: 2",
        "total ALU instructions: 3 -> 2 (-33.33%)\n"
        "ALU instructions in affected programs: 2 -> 1 (-50.00%)\nhelped: 1\nHURT: 0",
        "total weighted cost: 39 -> 35 (-10.26%)\n"
        "weighted cost in affected programs: 5 -> 1 (-80.00%)\nhelped: 1\nHURT: 0\n"
        "--check: files proved: 2, only sampled: 0\n",
    ]
    assert stored((tmp_path / "out" / "my shader.nir").read_bytes()) == ["ishl(a, 0x3)"]


def test_bad_inputs_do_not_stop_the_others(run_cli, tmp_path):
    contents = {
        "a/x.nir": TIMES_EIGHT,
        "b/x.nir": TIMES_EIGHT[:-9],
        "c.spv": b"\x03\x02\x23\x07\0",
        "d": b"hello",
    }
    for name, data in contents.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    finished = run_cli("optimize", "d", "c.spv", "missing", "b", "a/x.nir", "-o", "out")
    assert finished.returncode == 2
    assert finished.stderr.splitlines() == [
        "error: d: neither a SPIR-V binary nor NIR text nor ACO text",
        "error: c.spv: damaged SPIR-V: it is cut short",
        "error: missing: No such file or directory",
        "b/x.nir:13: error: impl main is not closed; the dump is cut short",
    ]
    assert [path for path in (tmp_path / "out").rglob("*") if path.is_file()] == [tmp_path / "out/a/x.nir"]


def test_workers_change_neither_files_nor_report(run_cli, tmp_path):
    (tmp_path / "rules.py").write_text(RULES.replace('(("fmin"', "# "))
    (tmp_path / "in").mkdir()
    flushing = nir(
        "32 %6 = fneg %1; 32 %7 = fneg %6 // exact; @store (%7)", "float_controls_execution_mode: 0x00000010"
    )
    for number, data in enumerate([TIMES_EIGHT] * 10 + [b"hello", flushing]):
        (tmp_path / "in" / f"{number:02}.nir").write_bytes(data)
    outcomes = []
    for jobs in "13":
        run = run_cli("optimize", "in", "-o", jobs, "--rules", "rules.py", "--trace", "--jobs", jobs)
        files = {path.name: path.read_bytes() for path in (tmp_path / jobs).iterdir()}
        outcomes.append((run.returncode, run.stdout, run.stderr, files))
    assert outcomes[0] == outcomes[1]
    assert (run.returncode, len(files), "09.nir" in run.stdout) == (2, 11, True)
    assert "fneg(fneg(a)) -> a: refuted at some sizes or modes" in run.stderr


def test_own_rules_in_place(run_cli, tmp_path):
    (tmp_path / "rules.py").write_text(RULES.replace('(("fmin"', "# "))
    (tmp_path / "x.nir").write_bytes(TIMES_EIGHT)
    finished = run_cli("optimize", "x.nir", "-o", "x.nir", "--rules", "rules.py", "--option", "lower_bitops")
    assert (finished.returncode, finished.stderr) == (
        0,
        "note: skipped 1 rule, wholly or in part: 1 refuted; --trace lists them\n",
    )
    assert stored((tmp_path / "x.nir").read_bytes()) == ["imul(a, 0x8)"]


def test_a_cycle_writes_nothing(run_cli, tmp_path):
    (tmp_path / "rules.py").write_text("rules = [(('imul', 'a', 'b'), ('imul', 'b', 'a'))]")
    (tmp_path / "x.nir").write_bytes(TIMES_EIGHT)
    finished = run_cli("optimize", "x.nir", "-o", "y.nir", "--rules", "rules.py")
    assert finished.returncode == 1
    assert finished.stderr == (
        "error: x.nir: the rules do not settle in main; these keep firing: "
        "rules.py:1: imul(a, b) -> imul(b, a)\n"
    )
    assert not (tmp_path / "y.nir").exists()


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    (file := tmp_path / "x").write_bytes(b"old")
    file.chmod(0o600)
    write_atomically(file, "newer")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(verirules.InputError, match="x: cannot write: No space left on device"):
        write_atomically(file, b"newest")
    assert (list(tmp_path.iterdir()), file.read_bytes(), file.stat().st_mode & 0o777) == (
        [file],
        b"newer",
        0o600,
    )


def test_export_narrows_each_rule_to_where_it_holds(run_cli, tmp_path):
    (tmp_path / "rules.py").write_text(RULES)
    finished = run_cli("export", "rules.py", "-o", "proved.py")
    assert (finished.stdout, finished.returncode) == ("proved.py: 4 of 5 rules\n", 0)
    rules = verirules.load(tmp_path / "proved.py")
    no_flush = "!nir_is_denorm_flush_to_zero(info->float_controls_execution_mode, {})"
    assert [(str(rule.search), rule.condition) for rule in rules] == [
        ("iand(a, a)", "true"),
        *((f"ushr(ishl(a@{bits}, 24), 24)", "!options->lower_bitops") for bits in (1, 8, 16, 32)),
        *((f"fneg(fneg(a@{bits}))", no_flush.format(bits)) for bits in (16, 32, 64)),
        ("fmin(a, inf)", "true"),
    ]
    report = verirules.verify(rules)
    assert report.summary["proved"] == len(rules)


def test_mesas_generator_accepts_the_exported_rules(run_cli, tmp_path, mesa):
    pytest.importorskip("mako", reason="Mesa's generator needs Mako")
    assert run_cli("export", "-o", "proved.py").returncode == 0
    command = [sys.executable, "-B", tmp_path / "proved.py", "-p", mesa / "src/compiler/nir"]
    assert "late_optimizations(" in subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_ledger_is_up_to_date(run_cli):
    finished = run_cli("ledger", "--check")
    assert finished.returncode == 0, f"{finished.stdout}run `verirules ledger`"


def test_an_entry_is_tied_to_the_rule_and_to_its_opcodes(monkeypatch):
    recorded = ledger.read_ledger(shipped("proofs"))
    rule = next(rule for rule in built_in_rules() if rule.text == "isub(a, a) -> 0")
    assert ledger.fingerprint(replace(rule, line=999)) in recorded
    assert ledger.fingerprint(replace(rule, replace=rule.search.operands[0])) not in recorded
    monkeypatch.setitem(OPCODES, "isub", replace(OPCODES["isub"], meaning=lambda o, a, b: b - a))
    monkeypatch.setattr(ledger, "opcode_digest", ledger.opcode_digest.__wrapped__)
    assert ledger.fingerprint(rule) not in recorded


@pytest.mark.parametrize(
    "damage", [("", ""), ('"schema": 1', '"schema": 2'), ("]}", ""), ('"hash": "', '"hash": "0')]
)
def test_an_unusable_entry_is_proved_on_the_spot(tmp_path, damage):
    rule = next(rule for rule in built_in_rules() if rule.text == "isub(a, a) -> 0")
    # Only the ledger would give this one size.
    entry = f'{{"hash": "{ledger.fingerprint(rule)}", "proved": {{"ieee": "8"}}}}'
    (tmp_path / "topic.json").write_text(f'{{"schema": 1, "rules": [{entry}]}}'.replace(*damage))
    ((proofs, _),) = ledger.find_proofs([rule], ["ieee"], tmp_path)
    assert proofs == {("ieee", (size,)) for size in ([8, 16, 32, 64] if damage[0] else [8])}


def test_the_cached_built_in_rules_are_the_loaded_ones(tmp_path, monkeypatch):
    def described(rules):
        return [(rule_key(rule), rule.location, rule.pass_name) for rule in rules]

    monkeypatch.setenv("VERIRULES_CACHE_DIR", str(tmp_path))
    expected, kept = described(built_in_rules()), tmp_path / "built-in-rules"
    kept.write_bytes(b"damaged\n[]")
    assert described(built_in.built_in_rules()) == expected
    monkeypatch.setattr(built_in, "load", list)
    assert described(built_in.built_in_rules()) == expected
    kept.write_bytes(kept.read_bytes().replace(b"iadd", b"isub"))
    assert built_in.built_in_rules() == []
