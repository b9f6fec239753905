"""Which files of a folder are run."""

import json
import subprocess
import sys

import pytest

import verirules
from verirules.rules.loading import Loader

RIGHT = "optimizations = [(('iadd', 'a@32', 0), 'a')]\n"
WRONG = "(('imul', 'a@32', 0), 'a')"
MARK = "Path(__file__).with_name('was-run').touch()"


@pytest.fixture
def folder(project):
    project.write("rules.py", RIGHT)
    return project


def texts(*paths):
    return [rule.text for rule in verirules.load(*paths) if not rule.unchecked]


@pytest.mark.parametrize(
    "text",
    [
        "FOLDERS = (('results', 'old results'), ('build', 'build products'))",
        "PAIRS = [(('src', 'build'), 'clean'), (('docs', 'html'), 'clean')]",
        "RULES = [('*.tmp', 'delete'), ('*.log', 'keep')]",
        "x = y = 0\nCORNERS = [((x, y), (y, x))]",
        "CODES = [('fadd', 0), ('fmul', 1)]\nSIGNS = (('fadd', '+'), ('fmul', '*'))",
        "INVERSES = [(('ieq', 'ine'), ('ilt', 'ige'))]",
        "# Looks for AlgebraicPass( in files.\nWANTED = 'nir_algebraic.AlgebraicPass('",
        "import unittest\nclass T(unittest.TestCase):\n    p = AlgebraicPass('t', [])\n"
        f"    def test(self): self.refuse({WRONG})",
        "optimizations = ['-O%d' % level for level in range(4)]",
        "import unittest\ndef make(rules): return AlgebraicPass('t', rules)\n"
        f"class T(unittest.TestCase):\n    def test(self): make([{WRONG}])",
        "print 'Python 2', (('a b', 'c'), 1)",
    ],
)
def test_a_file_without_rules_is_neither_run_nor_reported(folder, text):
    folder.write("tidy_rules.py", f"from pathlib import Path\n{MARK}\n{text}\n")
    assert [rule.file for rule in verirules.load(".")] == ["rules.py"]
    assert [rule.file for rule in verirules.changed_rules("HEAD").rules] == ["rules.py"]
    assert not (folder.root / "was-run").exists()


@pytest.mark.parametrize(
    "work",
    [
        MARK,
        f"def tidy():\n    {MARK}\ndone = tidy()",
        "import os\nstatus = os.system('touch was-run')",
        "from shutil import copy as keep\nkept = keep(__file__, __file__ + '.old')",
        "log = open(Path(__file__).with_name('was-run'), mode='a')",
        "from os import rename as add\nadd(__file__, 'was-run')",
        "import database\ndatabase.update(SAMPLES)",
        "import tools\ntools.publish(SAMPLES)",
    ],
)
def test_rules_in_a_script_that_does_other_work_are_named_and_not_run(folder, work):
    folder.write("bench.py", f"from pathlib import Path\nSAMPLES = [{WRONG}]\n{work}\n")
    review = verirules.review_rules(".", jobs=1)
    assert [(x.rule.location, x.verdict) for x in review.results] == [
        ("bench.py:2", "unsupported"),
        ("rules.py:1", "proved"),
    ]
    assert review.exit_status == 3
    assert [str(file.path) for file in review.files_run] == ["rules.py"]
    assert sorted(x.name for x in folder.root.iterdir()) == [".git", "bench.py", "rules.py"]


@pytest.mark.parametrize(
    "text",
    [
        "from tools import clean\noptimizations = clean()",
        "import tools\nrules = tools.clean()",
        "import eager\nenabled_optimizations = []",
        "import tools\ndone = [tools.clean() for case in [(('open', 'a', 'b'), 1)]]",
        "import tools\nCOLUMNS = [('fadd', 'x')]\nif tools.clean(): pass",
        "import tools\ndef unused(): AlgebraicPass('p', [])\ndone = tools.clean()",
    ],
)
def test_a_hint_of_rules_is_no_leave_to_run_what_a_file_imports(folder, text):
    folder.write("tools.py", f"from pathlib import Path\ndef clean():\n    {MARK}\n")
    folder.write("eager.py", "from tools import clean\nclean()\n")
    folder.write("firewall_rules.py", text)
    assert [rule.file for rule in verirules.load(".") if rule.unchecked] == ["firewall_rules.py"]
    assert not (folder.root / "was-run").exists()


def test_a_script_whose_main_block_leads_to_no_pass_is_not_run_as_one(folder):
    unused = "def unused():\n    AlgebraicPass('p', [])"
    folder.write("bench.py", f"from pathlib import Path\n{unused}\nif __name__ == '__main__':\n    {MARK}")
    assert [rule.location for rule in verirules.load(".") if rule.unchecked] == ["bench.py:3"]
    assert not (folder.root / "was-run").exists()


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("optimizations = [(('acme_mul', 'x', 0), 'x')]", "acme_mul(x, 0) -> x"),
        ("TABLE = [((op, 'x', 1), 0) for op in ['imul']]", "imul(x, 1) -> 0"),
        ("from shapes import add\noptimizations = []\nadd(optimizations, 'imul')", "imul(a, 0) -> a"),
        ("import shapes\noptimizations: list = []\nshapes.add(optimizations, 'imul')", "imul(a, 0) -> a"),
    ],
)
def test_a_file_with_few_signs_of_rules_is_run_if_it_only_builds_them(folder, text, rule):
    add = "def add(rules, op): rules.append(((op, 'a', 0), 'a'))\n" if "shapes" in text else ""
    folder.write("shapes.py", f"from pathlib import Path\n{add}def save(): {MARK}\n")
    folder.write("more.py", text)
    assert [x.text for x in verirules.load(".")] == [rule, "iadd(a@32, 0) -> a"]
    folder.commit()
    assert verirules.changed_rules("HEAD").rules == []


@pytest.mark.parametrize(
    "late",
    [
        f"def late(): return [{WRONG}]",
        f"late = [{WRONG}]; open('log', 'w')",
        f"late = [{WRONG}]; from . import x",
    ],
)
def test_the_rules_of_a_helper_that_no_importer_takes_are_named(project, late):
    project.write("parts/__init__.py", "x = 0\n")
    project.write("parts/lib.py", f"def early(): return [(('iadd', 'a', 0), 'a')]\n{late}\n")
    project.write("rules.py", f"from parts import lib\n{RIGHT}optimizations += lib.early()\n")
    assert [rule.location for rule in verirules.load(".") if rule.unchecked] == ["parts/lib.py:2"]


def test_the_main_block_of_a_plain_file_runs_only_if_the_file_is_named(folder):
    folder.write(
        "more.py", f"from pathlib import Path\nr = [{WRONG}]\nif __name__ == '__main__':\n    {MARK}\n"
    )
    assert "imul(a@32, 0) -> a" in texts(".")
    assert not (folder.root / "was-run").exists()
    assert texts(".", "./more.py").count("imul(a@32, 0) -> a") == 1
    assert (folder.root / "was-run").exists()


def test_what_a_rule_file_was_at_the_revision_is_not_run_either(folder):
    folder.write("more.py", f"from pathlib import Path\nPath({str(folder.root / 'was-run')!r}).touch()\n")
    folder.write("gone.py", (folder.root / "more.py").read_text() + f"r = [{WRONG}]\n")
    folder.commit()
    (folder.root / "gone.py").unlink()
    folder.write("more.py", f"r = [{WRONG}]\n")
    folder.write("new.py", RIGHT)
    assert [rule.file for rule in verirules.changed_rules("HEAD").rules] == ["more.py", "new.py"]
    assert not (folder.root / "was-run").exists()


@pytest.mark.parametrize(
    "text",
    [
        "r = [((op, 'a@32', 0), 'a') for op in ('iadd', 'imul')]",
        "a = 'a@32'\nr = []\nfor t in 'i':\n    r.append(((t + 'mul', a, 0), 'a'))",
        "r = [((f'{t}mul', 'a@32', 0), 'a') for t in 'i']",
        "search = ('imul', 'a@32', 0)\nr = [(search, 'a')]",
        "r = list(zip([('imul', 'a@32', 0)], 'a'))",
        "def op(*parts): return parts\nr = [(op('imul', 'a@32', 0), 'a')]",
        "import json\nrules = [(tuple(s), 'a') for s in [json.loads('[\"i' 'mul\", \"a@32\", 0]')]]",
        "r = [[('imul', 'a@32', 0), 'a']]",
        f"import logging, sys\nr = [{WRONG}]\nlogging.getLogger().debug(r)\nsys.stdout.write(str(r))",
        f"import unittest\nr = [{WRONG}]",
        f"import unittest, nir_algebraic\nnir_algebraic.AlgebraicPass('p', [{WRONG}])",
        f"from nir_algebraic import AlgebraicPass as P\nif __name__ == '__main__':\n    P('p', [{WRONG}])",
        f"import nir_algebraic as n\nmake = n.AlgebraicPass\nmake ('p', transforms=[{WRONG}])",
        f"import nir_algebraic\nclass Mine(nir_algebraic.AlgebraicPass): pass\nMine('p', [{WRONG}])",
        f"\ufeff# größer\r\nr = [\r\n  ( # why\r\n {WRONG[1:]}]\r\n",
    ],
)
def test_a_rule_file_is_found_at_any_depth_however_it_is_written(folder, text):
    folder.write("driver/passes/more_rules.py", text)
    assert "imul(a@32, 0) -> a" in texts(".")


def test_a_plain_file_in_a_mesa_tree_is_found(tree):
    assert texts(tree("26.2.0", {"acme/rules.py": f"r = [{WRONG}]"})) == ["imul(a@32, 0) -> a"]


def test_installed_packages_are_left_out_and_links_are_followed_once(folder, tmp_path_factory):
    for name in ("env/lib/r.py", ".hidden/r.py", "lib/site-packages/r.py"):
        folder.write(name, f"r = [{WRONG}]")
    folder.write("env/pyvenv.cfg", "")
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    (elsewhere / "r.py").write_text(RIGHT)
    (folder.root / "linked").symlink_to(elsewhere)
    (folder.root / "loop").symlink_to(".")
    (folder.root / "up").symlink_to("..")
    assert [rule.file for rule in verirules.load(".")] == ["rules.py", "linked/r.py"]


def test_patterns_that_make_no_rule_are_named(folder):
    folder.write("own.py", "import types\nr = types.SimpleNamespace(search=('imul', 'a', 0), replace='a')")
    assert [rule.location for rule in verirules.load(".") if rule.unchecked] == ["own.py:2"]


def test_a_broken_rule_file_in_a_folder_is_an_error(folder):
    folder.write("sub/more.py", f"r = [{WRONG}\n")
    with pytest.raises(verirules.InputError, match=r"sub/more\.py:1: SyntaxError"):
        verirules.load(".")


def test_a_helper_is_judged_by_the_file_that_imports_it(project):
    project.write("parts/__init__.py", "ZERO = 0\n")
    project.write("parts/make.py", "from . import ZERO\ndef unit(op): return ((op, 'a', ZERO), 'a')\n")
    project.write("shapes.py", "def one(op): return ((op, 'a', 1), 'a')\n")
    project.write(
        "rules.py",
        "from parts.make import unit\nfrom shapes import one\noptimizations = [unit('ior'), one('imul')]",
    )
    assert [rule.text for rule in verirules.load(".")] == ["ior(a, 0) -> a", "imul(a, 1) -> a"]


def test_the_report_says_which_files_were_run(folder, run_cli):
    folder.write("tidy.py", f"from pathlib import Path\n{MARK}\n")
    assert run_cli("verify", ".").stdout.endswith("\nran rules.py\n")
    assert run_cli("verify", ".", "--format", "sarif").stderr == "ran rules.py\n"
    assert json.loads(run_cli("verify", "rules.py", "--format", "json").stdout)["files_run"] == ["rules.py"]


def test_the_pytest_plugin_fails_on_what_it_may_not_run(folder):
    folder.write("bench.py", f"from pathlib import Path\nSAMPLES = [{WRONG}]\n{MARK}\n")
    command = [sys.executable, "-m", "pytest", "-q", "--verirules=."]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert "verirules: ran rules.py\n" in finished.stdout
    assert "1 failed, 1 passed" in finished.stdout
    assert "not checked: this file does more than build rules" in finished.stdout
    assert not (folder.root / "was-run").exists()


def test_every_rule_of_mesa_is_in_a_pass_and_only_its_generators_are_run(mesa):
    loader = Loader()
    rules, _ = loader.targets([mesa])
    sources = {str(file.path): file.path.read_text() for file in loader.files_run}
    assert all("nir_algebraic.AlgebraicPass(" in text for text in sources.values())
    assert all(rule.pass_name and rule.pass_name in sources[rule.file] for rule in rules)
    assert not any(rule.unchecked for rule in rules)
