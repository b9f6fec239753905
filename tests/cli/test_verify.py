import json
import subprocess
import sys

import pytest
from support.deciding import TRUE_BUT_HARD

SHIFT = "(('ushr', ('ishl', a, 24), 24), ('iand', a, 0xff))"


def test_text_report(run_cli, tmp_path):
    (tmp_path / "rules.py").write_text(
        f"a, b = 'ab'\nmain = [\n    {SHIFT},\n    (('iadd', a, 0), a),\n]\n"
        "late = [((f'fadd@{n}', a, 0.0), ('fcanonicalize', a)) for n in (16, 32, 64)]\n"
    )
    finished = run_cli("verify", "rules.py")
    assert finished.returncode == 1
    assert finished.stderr == ""
    assert [line for line in finished.stdout.splitlines() if not line.startswith(("  repair ", "  or "))] == [
        "== A wrong value on ordinary inputs (1 rule)",
        "",
        "rules.py:3: error: ushr(ishl(a, 24), 24) -> iand(a, 0xff)",
        "  wrong at 64 bits; proved at 8, 16, 32",
        "  a = 0x100",
        "  search   ushr(ishl(0x100, 24) = 0x100000000, 24) = 0x100",
        "  replace  iand(0x100, 0xff) = 0x0",
        "",
        "== Wrong only through a zero's sign (3 rules)",
        "",
        "rules.py:6: warning: fadd@32(a, 0.0) -> fcanonicalize(a)",
        "  all 3 rules of this line: fadd@16; fadd@32; fadd@64",
        "  wrong at 32 bits",
        "  holds with nsz",
        "  a = 0x80000000 (-0.0)",
        "  search   fadd(-0.0, 0.0) = 0x00000000 (0.0)",
        "  replace  fcanonicalize(-0.0) = 0x80000000 (-0.0)",
        "",
        "pass      rules    proved    refuted    vacuous    unknown    unsupported    invalid",
        "------  -------  --------  ---------  ---------  ---------  -------------  ---------",
        "main          2         1          1          0          0              0          0",
        "late          3         0          3          0          0              0          0",
        "total         5         1          4          0          0              0          0",
        "",
        "1 error, 3 warnings, 0 notes in 19 instances, read as Mesa 26.2.",
    ]


def test_json_report(run_cli):
    document = json.loads(run_cli("verify", "-e", SHIFT, "--sizes", "32,64", "--format", "json").stdout)
    assert document["schema"] == 1
    assert document["summary"] == {
        "rules": 1, "proved": 0, "refuted": 1, "vacuous": 0, "unknown": 0, "unsupported": 0, "invalid": 0
    }  # fmt: skip
    (rule,) = document["rules"]
    assert (rule["text"], rule["verdict"], rule["severity"]) == (
        "ushr(ishl(a, 24), 24) -> iand(a, 0xff)",
        "refuted",
        "error",
    )
    right, wrong = rule["instances"]
    assert (right["verdict"], right["counterexample"]) == ("proved", None)
    expected = {
        "sizes": {"a": 64},
        "result_size": 64,
        "mode": "ieee",
        "semantics": "exact",
        "holds_with": None,
    }
    assert wrong.items() >= expected.items()
    assert (
        wrong["counterexample"].items()
        >= {"inputs": {"a": ["0x100"]}, "search": ["0x100"], "replace": ["0x0"]}.items()
    )


def test_poison_is_null_in_json(run_cli):
    document = json.loads(
        run_cli("verify", "-e", "(('ushr', 'a@8', 8), ('extract_u8', a, 1))", "--format=json").stdout
    )
    assert document["rules"][0]["instances"][0]["counterexample"]["replace"] is None


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["-e", "(('iadd', a, 0), a)"], 0, "0 errors"),
        (["-e", "(('iadd', a, 1), a, 'true', TestStatus.XFAIL)"], 0, "note: "),
        (["-e", "(('fmul', a, 1.0), a)"], 1, "in ftz; proved in ieee, rtz"),
        (["-e", "(('fmul', a, 1.0), a)", "--modes", "IEEE, rtz"], 0, "0 warnings"),
        (["-e", "(('nope', a), a)", "-e", "(('iadd', a, 0), a)"], 1, "unknown opcode 'nope'"),
        (["-e", "(('fmul', 'a@32', 0.1), a)"], 1, "can never match"),
        (["-e", "(('iadd', a, 'b(is_blue)'), a)"], 3, "is_blue"),
        (["-e", TRUE_BUT_HARD, "--timeout", "0.05"], 3, "try a larger --timeout"),
        (["-e", "(('iadd', a, 0), "], 2, "<rule>:1: error: SyntaxError"),
        (["-e", "(('fneg', a), a)", "--sizes", "8"], 2, "no rule has an instance"),
        (["missing.py"], 2, "missing.py: no such file"),
        (["."], 2, "no rule files"),
        (["--modes", "fast"], 2, "unknown float mode 'fast'"),
        (["--sizes", "7"], 2, "unknown bit size 7"),
        (["--sizes", "x"], 2, "not a list of numbers"),
        (["--timeout", "nan"], 2, "time-out"),
        (["--release", "new"], 2, "not a Mesa release"),
    ],
)
def test_exit_status(run_cli, arguments, status, said):
    finished = run_cli("verify", *arguments)
    assert finished.returncode == status
    assert said in (finished.stderr if status == 2 else finished.stdout)


def test_rule_text_stays_text(run_cli):
    finished = run_cli("verify", "-e", r"(('iadd', 'ä', 1), 'ä', 'x\x1b[2J')", PYTHONIOENCODING="ascii")
    assert finished.returncode == 1
    assert "\x1b" not in finished.stdout
    assert r"if x\x1b[2J" in finished.stdout


def test_closed_pipe():
    command = [sys.executable, "-m", "verirules", "verify", "-e", SHIFT]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_and_progress_on_a_terminal(monkeypatch, no_color):
    import os
    import pty

    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setenv("TERM", "xterm")
    reader, terminal = pty.openpty()
    command = [
        sys.executable,
        "-m",
        "verirules",
        "verify",
        "--no-cache",
        "-e",
        SHIFT,
        "-e",
        "(('ior', a, 0), a)",
    ]
    shown = b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal):
        os.close(terminal)
        with pytest.raises(OSError):  # the end of a terminal's output
            while True:
                shown += os.read(reader, 4096)
    os.close(reader)
    assert b"Proving" in shown
    assert (b"\x1b[31m" in shown) != bool(no_color)
