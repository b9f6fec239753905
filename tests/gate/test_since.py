import json
import os
import py_compile
import sys

import pytest

from verirules import InputError, changed_rules, review_rules

ADD = "(('iadd', a, 0), a)"
MUL = "(('imul', a, 1), a)"
WRONG = "(('isub', a, b), a)"
SHIFT = "(('ushr', ('ishl', a, 24), 24), ('iand', a, 0xff))"


def changed(*paths, revision="HEAD"):
    return [(rule.line, rule.text) for rule in changed_rules(revision, *paths).rules]


def test_only_the_new_rule_is_reported_and_nothing_is_touched(project, run_cli):
    project.rules(ADD, WRONG)
    project.commit()
    project.rules(SHIFT, ADD, WRONG)

    def snapshot():
        return {x: (x.read_bytes(), x.stat().st_mtime_ns) for x in project.root.rglob("*") if x.is_file()}

    before = snapshot()
    finished = run_cli("verify", "--since", "HEAD", "--format", "json")
    assert finished.returncode == 1
    assert [(x["file"], x["line"]) for x in json.loads(finished.stdout)["rules"]] == [("rules.py", 3)]
    assert snapshot() == before


def test_no_change_passes(project, run_cli):
    project.rules(ADD, WRONG)
    project.commit()
    project.rules(WRONG, ADD)
    finished = run_cli("verify", "--since", "HEAD")
    assert (finished.returncode, finished.stdout) == (0, "ran rules.py\nNo rule changed since HEAD.\n")


def test_spelling_and_line_endings_do_not_count(project):
    project.rules(SHIFT)
    project.commit()
    text = "\ufeff\r\nx = 'a'\r\nr = [\r\n (('ushr', ('ishl', x, 0x18), 24),\r\n ('iand', x, 255))]\r\n"
    project.write("rules.py", text)
    assert changed() == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("(('fadd', a, -0.0), a)", "(('fadd', a, 0.0), a)"),
        ("(('fmul', a, 1.0), a)", "(('fmul', a, 1), a)"),
        ("(('fadd(nsz)', a, 0.0), a)", "(('fadd', a, 0.0), a)"),
        ("(('iadd', a, 0), a, 'options->x')", ADD),
    ],
)
def test_an_edit_counts_even_where_python_calls_the_tuples_equal(project, before, after):
    project.rules(before)
    project.commit()
    project.rules(after)
    assert len(changed()) == 1


def test_a_loop_that_grows_gives_only_its_new_rule(project):
    loop = "rules = [(('iadd@%d' % n, 'a', 0), 'a') for n in SIZES]\n"
    project.write("rules.py", loop.replace("SIZES", "[8, 32]"))
    project.commit()
    project.write("rules.py", loop.replace("SIZES", "[8, 16, 32]"))
    assert changed("rules.py") == [(1, "iadd@16(a, 0) -> a")]


def test_a_copy_is_new_and_the_original_is_not(project):
    project.rules(ADD, MUL, WRONG)
    project.commit()
    project.rules(WRONG, ADD, MUL, WRONG)
    assert changed() == [(3, "isub(a, b) -> a")]


def test_a_change_in_a_helper_module_or_a_data_file_counts(project):
    project.write("parts/numbers_used.py", "ZERO = 0\n")
    project.write("parts/one.txt", "1")
    project.write(
        "parts/rules.py",
        "import pathlib, numbers_used\n"
        "one = int(pathlib.Path(__file__).with_name('one.txt').read_text())\n"
        "rules = [(('iadd', 'a', numbers_used.ZERO), 'a'), (('imul', 'a', one), 'a')]\n",
    )
    project.commit()
    assert changed("parts") == []
    project.write("parts/numbers_used.py", "ZERO = 2\n")
    assert changed("parts") == [(3, "iadd(a, 2) -> a")]
    project.commit()
    project.write("parts/one.txt", "3")
    assert changed("parts") == [(3, "imul(a, 3) -> a")]


def test_a_renamed_file_keeps_its_history_and_an_untracked_one_has_none(project):
    project.rules(ADD, WRONG)
    project.commit()
    (project.root / "rules.py").rename("moved.py")
    assert changed() == []
    project.rules(MUL, name="more.py")
    assert changed() == [(3, "imul(a, 1) -> a")]


def test_a_rule_that_moves_to_another_file_and_pass_is_new(project):
    project.rules(ADD, name="core.py", table="core")
    project.rules(MUL, WRONG, name="driver.py", table="driver")
    project.commit()
    project.rules(ADD, WRONG, name="core.py", table="core")
    project.rules(MUL, name="driver.py", table="driver")
    assert changed() == [(4, "isub(a, b) -> a")]


def test_older_revisions_lines_and_subfolders(project, monkeypatch):
    project.rules(ADD, name="src/rules.py")
    project.commit()
    project.rules(ADD, MUL, WRONG, name="src/rules.py")
    project.commit()
    monkeypatch.chdir("src")
    monkeypatch.setenv("GIT_DIR", ".git")  # as in a hook
    assert changed() == []
    assert [line for line, _ in changed(revision="HEAD~")] == [4, 5]
    assert [line for line, _ in changed("rules.py:3", "rules.py:5", revision="HEAD~")] == [5]


def test_everything_is_new_before_the_first_commit_and_after_a_broken_one(project):
    project.rules(ADD)
    assert len(changed()) == 1
    project.write("rules.py", f"rules = [{ADD}\n")
    project.commit()
    project.rules(ADD)
    changes = changed_rules("HEAD")
    assert len(changes.rules) == 1
    assert changes.notes[0].startswith("every rule of rules.py counts as new: at HEAD, rules.py:1: Syntax")


@pytest.mark.parametrize("revision", ["nowhere", "", "--all", "HEAD..HEAD", "^HEAD", "HEAD:rules.py"])
def test_a_bad_revision_never_passes(project, revision):
    project.rules(WRONG)
    project.commit()
    with pytest.raises(InputError, match="git"):
        changed(revision=revision)


@pytest.mark.parametrize(("text", "message"), [("rules = [\n", "rules.py:1: Syntax"), ("", "no rules found")])
def test_a_file_that_the_change_breaks_never_passes(project, text, message):
    project.rules(ADD)
    project.commit()
    project.write("rules.py", text)
    with pytest.raises(InputError, match=message):
        changed("rules.py")


def test_outside_a_repository(tmp_path):
    (tmp_path / "rules.py").write_text("rules = [(('iadd', 'a', 0), 'a')]")
    with pytest.raises(InputError, match="not in a git repository"):
        changed(tmp_path / "rules.py")


USES_HELPER = "import numbers_used\nrules = [(('iadd', 'a', numbers_used.N), 'a'), (('imul', 'a', 1), 'a')]\n"


@pytest.mark.parametrize("way", ["PYTHONPATH", "relative PYTHONPATH", "sys.path"])
def test_a_module_elsewhere_in_the_repository_is_read_as_it_was(project, monkeypatch, way):
    start = "import os, sys\nsys.path.append(os.path.dirname(__file__) + '/../lib')\n"
    if way != "sys.path":
        start = "\n\n"
        monkeypatch.setenv("PYTHONPATH", str(project.root / "lib") if way == "PYTHONPATH" else "lib")
    project.write("lib/numbers_used.py", "N = 0\n")
    project.write("src/rules.py", start + USES_HELPER)
    project.commit()
    assert changed("src") == []
    helper = project.root / "lib/numbers_used.py"
    py_compile.compile(helper)
    times = helper.stat().st_atime_ns, helper.stat().st_mtime_ns
    helper.write_text("N = 2\n")
    os.utime(helper, ns=times)  # the .pyc now passes for fresh
    assert changed("src") == [(4, "iadd(a, 2) -> a")]


def test_an_absolute_path_into_the_repository_makes_all_count_once_its_file_is_edited(project):
    project.write("lib/numbers_used.py", "N = 0\n")
    project.write("rules.py", f"import sys; sys.path.append({str(project.root / 'lib')!r}); " + USES_HELPER)
    project.commit()
    assert changed() == []
    project.write("lib/numbers_used.py", "N = 2\n")
    assert len(changed()) == 2


def test_a_module_outside_the_repository_has_no_history(project, monkeypatch, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "numbers_used.py").write_text("N = 2\n")
    monkeypatch.setenv("PYTHONPATH", str(outside))
    project.write("rules.py", USES_HELPER)
    project.commit()
    changes = changed_rules("HEAD")
    assert len(changes.rules) == 2
    assert "numbers_used.py, which git does not have" in changes.notes[0]


def test_a_data_file_elsewhere_counts_when_it_is_edited_or_deleted(project):
    project.write("data/n.txt", "0")
    project.write(
        "src/rules.py",
        "from pathlib import Path\ndata = Path(__file__).parents[1] / 'data/n.txt'\n"
        "rules = [(('iadd', 'a', int(data.read_text()) if data.exists() else 7), 'a')]\n",
    )
    project.commit()
    assert changed("src") == []
    project.write("data/n.txt", "2")
    assert changed("src") == [(3, "iadd(a, 2) -> a")]
    (project.root / "data/n.txt").unlink()
    assert changed("src") == [(3, "iadd(a, 7) -> a")]


EXTENSION = """
import os, sys
sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
from verirules.extend import opcode
import acme_parts

@opcode("uint, uint -> uint")
def uavg_acme(o, a, b):
    return acme_parts.average(a, b)

@opcode("uint -> uint")
def inot(o, a):
    return a
"""
AVERAGE = "def average(a, b): return (a & b) + ((a ^ b) >> 1)\n"


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("acme/ext.py", EXTENSION.replace("acme_parts.average(a, b)", "(a + b) >> 1")),
        ("acme/acme_parts.py", "def average(a, b): return (a + b) >> 1\n"),
        ("acme/ext.py", EXTENSION.replace("def inot", "def other")),
    ],
)
def test_an_edited_extension_gives_the_answer_of_a_cold_run(project, monkeypatch, file, text):
    monkeypatch.setattr(sys, "path", sys.path[:])
    project.write("acme/ext.py", EXTENSION)
    project.write("acme/acme_parts.py", AVERAGE)
    project.rules(ADD, "(('uhadd@8', a, b), ('uavg_acme', a, b))", "(('inot@8', a), a)")
    project.commit()

    def refuted(**options):
        review = review_rules("rules.py", extensions=["acme/ext.py"], jobs=1, **options)
        return [x.rule.line for x in review.results if x.verdict != "proved"], len(review.results)

    assert (refuted(), refuted(since="HEAD")) == (([], 3), ([], 0))
    project.write(file, text)
    cold, _ = refuted(cache=False)
    assert cold == [5 if "def other" in text else 4]
    assert refuted()[0] == cold
    assert refuted(since="HEAD", cache=False) == (cold, 2)


def test_another_release_counts(project):
    project.write("VERSION", "26.1.0\n")
    project.rules(ADD, name="src/rules.py")
    project.commit()
    assert changed() == []
    project.write("VERSION", "26.2.0\n")
    assert len(changed()) == 1


def test_xfail_excuses_only_a_rule_that_was_there_before(project):
    def write(*opcodes):
        rules = [f"(('{opcode}@8', 'a', 'b'), 'a', 'true', TestStatus.XFAIL)" for opcode in opcodes]
        project.write("src/rules.py", f"from nir_algebraic import TestStatus\nr = [{', '.join(rules)}]")

    def severities(**options):
        return [x.severity for x in review_rules("src", jobs=1, **options).results]

    project.write("VERSION", "26.1.0\n")
    write("idiv", "ior")
    project.commit()
    write("iadd", "ior", "ixor")
    assert severities() == ["note"] * 3
    assert severities(since="HEAD") == ["error"] * 2
    project.write("VERSION", "26.2.0\n")
    assert severities(since="HEAD") == ["error", "note", "error"]


def test_a_rule_counts_when_a_pass_first_gets_it(project):
    text = f"from nir_algebraic import AlgebraicPass\na = 'a'\nlate = [{MUL}]\nAlgebraicPass('p', [{ADD}])\n"
    project.write("rules.py", text)
    project.commit()
    project.write("rules.py", text + "AlgebraicPass('late', late)\n")
    assert changed() == [(3, "imul(a, 1) -> a")]


def test_a_file_that_a_new_or_changed_link_leads_to_is_new(project):
    project.write("drafts/right.py", "r = [(('iadd', 'a@32', 0), 'a')]")
    project.write("drafts/wrong.py", "r = [(('imul', 'a@32', 0), 'a')]")
    link = project.root / "current.py"
    link.symlink_to("drafts/right.py")
    project.commit()
    assert changed_rules("HEAD", "current.py").rules == []
    link.unlink()
    for name in ("current.py", "another.py"):
        (project.root / name).symlink_to("drafts/wrong.py")
        assert [rule.text for rule in changed_rules("HEAD", name).rules] == ["imul(a@32, 0) -> a"]


def test_a_data_file_that_is_opened_for_updating_counts(project):
    project.write("rules.py", "r = [((open(__file__ + '.op', 'r+').read(), 'a@32', 0), 'a')]")
    project.write("rules.py.op", "iadd")
    project.commit()
    project.write("rules.py.op", "imul")
    assert [rule.text for rule in changed_rules("HEAD", "rules.py").rules] == ["imul(a@32, 0) -> a"]
