import json
import os
import re
import shutil
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from verirules import Report, load, parse, render, verify
from verirules.prove.results import Repair

FILE = "my rules/a,b%0A<i>&é.py"
MARKUP = "</pre></script><script>document.title='ran'</script> ]]> {0} [x](1) %0A \x1b[31m"
RULES = [
    "(('iadd', a, 0), a)",
    "(('ushr', ('ishl', a, 24), 24), ('iand', a, 0xff))",
    f"(('fadd', a, 0.0), a, {MARKUP!r})",
    "(('isub', 'a(is_special)', b), a)",
    "(('iadd', 'a@1', 'b@8'), a)",
]
WITNESS = "ushr(ishl(0x100, 24) = 0x100000000, 24) = 0x100"
REPAIR = "(('ushr', ('ishl', 'a@32', 24), 24), ('iand', 'a', 0xff))"


@pytest.fixture
def report(project):
    project.rules(*RULES, name=FILE)
    report = verify(load(project.root / FILE), jobs=1)
    report.results[1].proposals = [Repair(tuple(parse(REPAIR)), ("size",), True)]
    return report


@pytest.mark.parametrize("form", ["text", "json", "html", "junit", "gitlab", "sarif", "github"])
def test_every_format_has_the_witness_and_the_repair(report, form):
    document = render(report, form).replace("&#39;", "'")
    assert WITNESS in document and REPAIR in document


def test_gitlab(report, project):
    issues = json.loads(render(report, "gitlab"))
    assert [(x["check_name"], x["severity"], x["location"]["lines"]["begin"]) for x in issues] == [
        ("verirules/refuted", "critical", 4),
        ("verirules/invalid", "critical", 7),
        ("verirules/refuted", "major", 5),
        ("verirules/unsupported", "minor", 6),
    ]
    assert {issue["location"]["path"] for issue in issues} == {FILE}
    project.rules(*reversed(RULES), RULES[1], name=FILE)
    moved = {issue["fingerprint"] for issue in json.loads(render(verify(load(FILE)), "gitlab"))}
    assert len(moved) == 5 and moved > {issue["fingerprint"] for issue in issues}


def test_paths_start_at_the_top_of_the_repository(report, monkeypatch):
    monkeypatch.chdir("my rules")
    assert json.loads(render(report, "gitlab"))[0]["location"]["path"] == FILE


def test_github(report):
    commands = []
    for line in render(report, "github").split("\n"):  # read as the Actions runner reads them
        level, listed, message = re.fullmatch(r"::(\w+) (.*?)::(.*)", line).groups()
        properties = {key: unquote(value) for key, value in (x.split("=", 1) for x in listed.split(","))}
        commands.append((level, properties["file"], properties["line"], unquote(message)))
    assert [command[:3] for command in commands] == [
        ("error", FILE, "4"),
        ("error", FILE, "7"),
        ("warning", FILE, "5"),
        ("warning", FILE, "6"),
    ]
    assert "if " + MARKUP.replace("\x1b", "\\x1b") in commands[2][3].split("\n")


def test_github_counts_what_it_has_no_room_for(project):
    project.rules(*(f"(('iadd@8', a, {n}), a, 'x ##[error]y')" for n in range(1, 13)))
    lines = render(verify(load("rules.py"), jobs=1), "github").split("\n")
    commands = [line for line in lines if line.lstrip().startswith("::")]
    assert len(commands) == 10
    assert commands[-1].endswith("::3 more, in full in the log: rules.py:12, rules.py:13, rules.py:14")
    assert "rules.py:14: error: iadd@8(a, 12) -> a" in lines
    assert not any("##[" in line for line in lines if line not in commands)


def test_sarif(report):
    (run,) = json.loads(render(report, "sarif"))["runs"]
    assert len({x["partialFingerprints"]["primaryLocationLineHash"] for x in run["results"]}) == 4
    assert [result["level"] for result in run["results"]] == ["error", "error", "warning", "warning"]
    for result in run["results"]:
        assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
        uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        assert uri == "my%20rules/a%2Cb%250A%3Ci%3E%26%C3%A9.py"
    assert "{{0}} [x] (1)" in run["results"][2]["message"]["text"]


def test_junit(report):
    root = ElementTree.fromstring(render(report, "junit").encode("ascii"))
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["5", "3", "1"]
    cases = root.findall("testsuite/testcase")
    outcomes = [[child.tag for child in case] for case in cases]
    assert outcomes == [[], ["failure"], ["failure"], ["error"], ["failure"]]
    assert {case.get("classname") for case in cases} == {FILE}
    assert MARKUP.replace("\x1b", "\\x1b") in cases[2][0].text


def test_the_published_schemas(report):
    if "VERIRULES_SCHEMAS" not in os.environ:
        pytest.skip("set VERIRULES_SCHEMAS to a folder with the schemas that docs/ci.md lists")
    jsonschema, xmlschema = pytest.importorskip("jsonschema"), pytest.importorskip("xmlschema")
    folder = Path(os.environ["VERIRULES_SCHEMAS"])
    for each in (report, Report([])):
        sarif = json.loads((folder / "sarif-schema-2.1.0.json").read_bytes())
        jsonschema.validate(json.loads(render(each, "sarif")), sarif)
        issue = json.loads((folder / "codeclimate.json").read_bytes())
        jsonschema.validate(json.loads(render(each, "gitlab")), {"type": "array", "items": issue})
        xmlschema.validate(render(each, "junit"), str(folder / "junit-10.xsd"))


def test_one_run_writes_several_reports(report, run_cli):
    finished = run_cli("verify", FILE, "--report", "gitlab=quality.json", "--report", "text=log.txt")
    assert finished.returncode == 1
    assert Path("log.txt").read_text("utf-8") == finished.stdout
    assert len(json.loads(Path("quality.json").read_text())) == 4


@pytest.mark.parametrize("value", ["pdf=out.pdf", "html", "html=missing/out.html", "html=."])
def test_a_bad_report_option_is_refused(run_cli, value):
    finished = run_cli("verify", "-e", RULES[0], "--report", value)
    assert (finished.returncode, finished.stdout) == (2, "")


def test_the_page_in_a_browser(report):
    chromium = shutil.which("chromium") or pytest.skip("Chromium is not on the PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    file = Path("report.html").absolute()
    file.write_text(render(report, "html"))
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(file.as_uri())
        rules = page.locator("details:visible")
        assert (page.title(), rules.count()) == ("verirules report", 5)

        page.fill("#search", "FADD <i>")
        assert (rules.count(), page.inner_text("#shown")) == (1, "1 of 5 shown")
        assert "<script>document.title='ran'</script>" in rules.inner_text()
        assert rules.locator("thead th").all_inner_texts() == ["bits", "ieee", "ftz", "rtz"]
        assert rules.locator("tbody th").all_inner_texts() == ["16", "32", "64"]
        assert "a = 0x8000 (-0.0)" not in rules.inner_text()
        page.click("button[value='16 ieee']:visible")
        assert "a = 0x8000 (-0.0)" in rules.inner_text()

        page.fill("#search", "")
        page.uncheck("input[value=error]")
        assert rules.locator("summary b").all_inner_texts() == ["warning", "unsupported", "proved"]
    assert (requests, errors) == ([file.as_uri()], [])
