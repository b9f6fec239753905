"""The examples in the README and the manual run, and their links lead somewhere."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

import verirules

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(text, id=f"{page.name}-{number}")
        for page in PAGES
        for number, text in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL))
    ]


@pytest.mark.parametrize("text", blocks("console"))
def test_commands_print_what_is_shown(text, run_cli, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for example in re.split(r"(?m)^\$ ", text)[1:]:
        command, _, shown = example.partition("\n")
        program, *arguments = shlex.split(command)
        assert program == "verirules"
        printed = run_cli(*arguments).stdout
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


@pytest.mark.parametrize("text", blocks("pycon"))
def test_sessions(text):
    example = doctest.DocTestParser().get_doctest(text, {}, "example", None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize("text", [x for x in blocks("python") if "optimizations = [" in x.values[0]])
def test_rule_files_are_proved(text, tmp_path):
    (tmp_path / "rules.py").write_text(text)
    assert verirules.verify(verirules.load(tmp_path / "rules.py")).exit_status == 0


@pytest.mark.parametrize("text", [x for x in blocks("python") if "\nassert " in x.values[0]])
def test_programs_meet_their_assertions(text):
    exec(text, {})


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_ci_runs_the_test_command_of_the_readme():
    (command,) = re.findall(r"(?m)^python3 .*pytest.*", PAGES[0].read_text())
    assert command.replace(" && ", "\n") in (ROOT / ".ci/run").read_text()
