"""`verirules compare`, and what `verify` says of the files that belong to it."""

import json
import re
import shlex
from pathlib import Path

import pytest
from support.shader_tools import compiled_file

import verirules

EXAMPLES = Path(__file__).parent.parent.parent / "examples"
BEFORE, AFTER, LOG = (EXAMPLES / name for name in ("uub_before.nir", "uub_after.nir", "uub.log"))


def test_a_refutation_ends_in_a_rule_that_verify_refutes(run_cli):
    finished = run_cli("compare", BEFORE, AFTER)
    assert finished.returncode == 1
    assert f"before {BEFORE}:15: 32 %5 = imax" in finished.stdout
    (command,) = (line for line in finished.stdout.splitlines() if "verirules verify" in line)
    assert verirules.verify(verirules.parse(shlex.split(command)[-1]), jobs=1).results[0].verdict == "refuted"


def test_the_json_of_a_log_is_the_same_from_the_cache(run_cli):
    cold, warm = (run_cli("compare", LOG, "--format", "json", "-j", "1") for _ in range(2))
    assert (cold.returncode, cold.stdout) == (1, warm.stdout)
    report = json.loads(cold.stdout)
    assert report["schema"] == 1
    assert [step["pass"] for step in report["steps"] if step["verdict"] != "proved"] == ["nir_opt_uub"]
    assert [step["pass"] for step in report["first_breaks"]] == ["nir_opt_uub"]


@pytest.mark.parametrize(
    ("old", "new", "status", "shown"),
    [
        ("imax %3, %4 (0x100)", "mov %4", 0, "1 proved, 0 refuted, 0 unknown in 1 step"),
        ("size: 1, 1, 1", "size: 2, 1, 1", 3, "after.nir:1: unknown: they differ in workgroup_size"),
        ("@store_ssbo", "@store_\x1b[2J", 3, "store_ is new"),
    ],
)
def test_exit_statuses(run_cli, tmp_path, old, new, status, shown):
    (tmp_path / "after.nir").write_text(BEFORE.read_text().replace(old, new))
    finished = run_cli("compare", BEFORE, "after.nir")
    assert finished.returncode == status
    assert shown in finished.stdout
    assert "\x1b" not in finished.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("compare", BEFORE, "a.spv"), "this is SPIR-V, but .* is NIR; both must be in one format"),
        (("compare", "a.spv"), "for SPIR-V, give two files"),
        (("compare", BEFORE, "missing"), "missing: No such file"),
        (("verify", LOG), "this is a shader, not a rule file. Use `verirules compare"),
        (("verify", "pass.c"), "this is C, not a rule file.*verirules compare"),
    ],
)
def test_bad_input(run_cli, tmp_path, arguments, message):
    (tmp_path / "a.spv").write_bytes(compiled_file("integers"))
    (tmp_path / "pass.c").write_text("bool nir_opt_nothing(nir_shader *shader) { return false; }\n")
    finished = run_cli(*arguments)
    assert finished.returncode == 2
    assert re.search(message, finished.stderr)
