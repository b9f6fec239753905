"""No output replaces an input or another output, and a refused command writes nothing."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.shader_tools import nir, stored

from verirules.cli import main

RULES = "a = 'a'\noptimizations = [(('iadd', a, 0), a)]\n"
EXTENSION = "from verirules.extend import structural\nis_mine = structural()\n"
BASELINE = '{"format": "verirules-baseline", "version": 1, "entries": []}'


def times(factor):
    return nir(f"32 %6 = load_const ({factor:#010x}); 32 %7 = imul %1, %6; @store (%7)")


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def run(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def files(project):
    for name, text in {"rules/r.py": RULES, "ext.py": EXTENSION, "base.json": BASELINE}.items():
        project.write(name, text)
    for name, factor in {"s/a.nir": 2, "s/out/a.nir": 4, "t/a.nir": 8, "t/b.nir": 16}.items():
        project.write(name, times(factor).decode())
    for folder in ("crossed", "merged", "hard", "smt", "onto_rules"):
        os.mkdir(folder)
    links = {
        "link.py": "rules/r.py",
        "dangling": "new",
        "here": ".",
        "crossed/a.nir": "../t/b.nir",
        "merged/a.nir": "b.nir",
        "smt/x.smt2": "../rules/r.py",
        "onto_rules/b.nir": "../rules/r.py",
    }
    for name, target in links.items():
        os.symlink(target, name)
    os.link("rules/r.py", "hard.py")
    os.link("t/b.nir", "hard/a.nir")


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("optimize s -o s/out", "s/out/a.nir: the output for s/a.nir would replace the input s/out/a.nir"),
        ("optimize s -o s/missing/../out", "would replace the input s/out/a.nir"),
        ("optimize t -o crossed", "would replace the input t/b.nir"),
        ("optimize t -o hard", "would replace the input t/b.nir"),
        ("optimize t -o merged", "the output for t/a.nir and the output for t/b.nir would both go here"),
        ("optimize t/a.nir --rules rules/r.py -o rules/r.py", "would replace the rule file rules/r.py"),
        ("optimize rules/r.py --rules rules/r.py -o rules/r.py", "would replace the rule file"),
        ("optimize t --rules rules -o onto_rules", "would replace the rule file rules/r.py"),
        ("export rules/r.py -o rules/r.py", "the exported rules would replace the rule file rules/r.py"),
        ("export rules -o link.py", "would replace the rule file rules/r.py"),
        ("export rules/r.py:2 -o hard.py", "would replace the rule file rules/r.py"),
        ("verify rules/r.py --report json=here/rules/r.py", "the json report would replace the rule file"),
        ("verify --since HEAD --report json=hard.py", "would replace the rule file"),
        ("verify rules --extend ext.py --report html=ext.py", "would replace the extension ext.py"),
        ("verify rules --baseline base.json --report json=base.json", "would replace the baseline"),
        ("verify rules --report json=new --report sarif=./new", "the json report and the sarif report"),
        ("verify rules --report json=new --report sarif=dangling", "would both go here"),
        ("verify rules --report json=new --emit-smt new/smt", "where another output needs a folder"),
        ("verify rules --report json=t/x.smt2 --emit-smt t", "would both go here"),
        ("verify rules --report json=new --emit-smt rules/r.py", "needs a folder"),
        ("verify rules --emit-smt smt", "an SMT-LIB script would replace the rule file"),
        ("lint rules --report json=link.py", "would replace the rule file"),
        ("lint rules --report json=new --report text=new", "would both go here"),
        ("baseline rules -o rules/r.py", "the baseline would replace the rule file"),
    ],
)
def test_clash_is_refused(command, problem):
    before = contents()
    finished = run(command)
    assert (finished.exit_code, finished.stdout) == (2, "")
    assert problem in finished.stderr
    assert contents() == before


@pytest.mark.parametrize(
    "command",
    [
        "t/a.nir -o t/a.nir",
        "t/a.nir -o here/t/a.nir",
        "t -o t",
        "t t/a.nir -o t",
        "t/a.nir here/t/a.nir -o .",
    ],
)
def test_file_may_be_optimized_onto_itself(command):
    assert run(f"optimize {command}").exit_code == 0
    assert stored(Path("t/a.nir").read_bytes()) == ["ishl(a, 0x3)"]


@pytest.mark.parametrize(
    "command",
    [
        "export user.py -o clash_helper.py",
        "optimize t/a.nir --rules user.py -o clash_helper.py",
        "verify user.py --report json=clash_helper.py",
        "lint user.py --report json=clash_helper.py",
        "verify rules --extend reader.py --report json=clash_helper.py",
    ],
)
def test_what_the_rules_import_or_read_is_an_input(project, command):
    project.write("clash_helper.py", "ZERO = 0\n")
    project.write("user.py", "from clash_helper import ZERO\n" + RULES.replace("0", "ZERO"))
    project.write("reader.py", EXTENSION + "import pathlib\npathlib.Path('clash_helper.py').read_text()\n")
    before = contents()
    finished = run(command)
    assert finished.exit_code == 2
    assert "would replace a file that the rules need" in finished.stderr
    assert contents() == before


def test_earlier_outputs_and_devices_may_be_written_again():
    command = (
        f"verify rules --report json=new --emit-smt t --report html={os.devnull} --report text={os.devnull}"
    )
    assert [run(command).exit_code, run(command).exit_code] == [0, 0]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/stdout")
def test_report_onto_standard_output():
    command = [sys.executable, "-m", "verirules", "verify", "rules", "--report", "json=log"]
    with open("log", "w") as log:
        finished = subprocess.run(command, stdout=log, stderr=subprocess.PIPE, text=True)
    assert finished.returncode == 2
    assert "standard output and the json report would both go here" in finished.stderr
