"""`verirules reproduce`."""

import json

import pytest
from support.lavapipe import Device

from verirules.prove.results import EXIT_FINDINGS
from verirules.reproducer.results import DriverRun, Reproduction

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


def test_running_names_the_driver(run_cli, tmp_path):
    name = Device().driver.name
    finished = run_cli("reproduce", "rules.py:4", "-o", "out", "--run")
    assert finished.returncode == 0 and f"right: {name} gives" in finished.stdout
    assert name in (tmp_path / "out/line_4.md").read_text()
    finished = run_cli("reproduce", "rules.py:5", "rules.py:6", "-o", "out", "--run")
    assert finished.returncode == 3
    assert "has no shader to run" in finished.stdout
    assert "lacks shaderDenormFlushToZeroFloat32" in finished.stdout


def test_a_wrong_driver_decides_the_status(tmp_path):
    class Ran:
        def __init__(self, verdict):
            self.run = DriverRun(verdict, "")

    assert Reproduction(tmp_path, [Ran("not run"), Ran("wrong")]).exit_status == EXIT_FINDINGS
    assert Reproduction(tmp_path, [Ran("allowed"), Ran("right")]).exit_status == 0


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
        (["-o", "out"], "name a rule"),
    ],
)
def test_bad_input(run_cli, arguments, message):
    finished = run_cli("reproduce", *arguments)
    assert finished.returncode == 2 and message in finished.stderr
