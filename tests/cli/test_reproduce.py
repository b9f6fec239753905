"""`verirules reproduce`."""

import json
from types import SimpleNamespace

import pytest
from support.lavapipe import Device

from verirules.reproducer.results import DriverRun, Reproducer, Reproduction

RULES = """\
a, b = 'a', 'b'
optimizations = [
   (('udiv', a, 1), a),
   (('udiv', 'a@32', '#b(is_pos_power_of_two)'), 0),
   *[((op, 'a@32', b), a) for op in ('iadd', 'imul24')],
   (('fmul@32', a, 1.0), a),
   (('iadd', 'a@32', 1), 0),
]
"""


@pytest.fixture(autouse=True)
def rules(tmp_path):
    (tmp_path / "rules.py").write_text(RULES)


def test_files_and_earlier_rules(run_cli, tmp_path):
    finished = run_cli("reproduce", "rules.py", "-o", "out/new", "--format", "json")
    assert finished.returncode == 0
    power, added, _, _, shadowed = json.loads(finished.stdout)["reproducers"]
    assert power["counterexample"]["inputs"]["b"] != ["0x1"], "line 3 would take it"
    assert "line 5 takes these inputs first" in shadowed["notes"][0]
    endings = [".md", ".spv", "_after.nir", "_before.nir", "_expected.bin", "_input.bin", "_test.cpp"]
    assert added["files"] == [f"out/new/line_5_1{ending}" for ending in endings]
    assert all((tmp_path / name).stat().st_size for name in added["files"])
    assert "   nir_opt_algebraic(b->shader);" in (tmp_path / added["files"][-1]).read_text()


def test_running_names_the_driver(run_cli, tmp_path):
    name = Device().driver.name
    finished = run_cli("reproduce", "rules.py:4", "-o", "out", "--run")
    assert finished.returncode == 0 and f"right: {name} gives" in finished.stdout
    assert name in (tmp_path / "out/line_4.md").read_text()
    finished = run_cli("reproduce", "rules.py:5", "rules.py:6", "-o", "out", "--run")
    assert finished.returncode == 3
    assert "has no shader to run" in finished.stdout
    assert "lacks shaderDenormFlushToZeroFloat32" in finished.stdout


@pytest.mark.parametrize(
    ("verdicts", "forbids_the_rule", "status"),
    [
        (["not run", "wrong"], True, 1),
        (["allowed", "right"], True, 0),
        (["right"], False, 0),
        (["allowed", "right"], False, 3),
    ],
)
def test_the_driver_decides_the_status(tmp_path, verdicts, forbids_the_rule, status):
    shader = SimpleNamespace(is_decisive=forbids_the_rule)
    ran = [Reproducer("", None, None, "ieee", {}, [], {}, shader, [], DriverRun(x, "")) for x in verdicts]
    assert Reproduction(tmp_path, ran).exit_status == status


def test_no_file_replaces_an_input_or_a_report(run_cli, tmp_path):
    finished = run_cli("reproduce", "rules.py:4", "-o", ".", "--report", "text=line_4.md")
    assert finished.returncode == 2 and "would both go here" in finished.stderr
    (tmp_path / "line_4_test.cpp").symlink_to("rules.py")
    finished = run_cli("reproduce", "rules.py:4", "-o", ".")
    assert finished.returncode == 2 and "would replace the rule file" in finished.stderr
    assert (tmp_path / "rules.py").read_text() == RULES


def test_without_a_driver(run_cli, tmp_path):
    Device()
    finished = run_cli(
        "reproduce", "rules.py:4", "-o", "out", "--run", VK_ICD_FILENAMES=str(tmp_path / "none")
    )
    assert finished.returncode == 2 and "no driver for Vulkan 1.2" in finished.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rules.py:3", "-o", "out"], "rules.py:3: error: nothing to reproduce"),
        (["rules.py:4", "-o", "rules.py"], "rules.py is not a folder"),
        (["rules.py:4", "-o", ""], "folder is empty"),
        (["-o", "out"], "name a rule"),
    ],
)
def test_bad_input(run_cli, arguments, message):
    finished = run_cli("reproduce", *arguments)
    assert finished.returncode == 2 and message in finished.stderr
