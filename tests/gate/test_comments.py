"""`# verirules: accept: REASON`, and `--severity`."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

import verirules
from verirules import Report, Review, render, review_rules

WRONG, RIGHT = "(('iadd', a, 1), a)", "(('iadd', a, 0), a)"
ZERO_SIGN = "(('fadd@32', a, 0.0), ('fcanonicalize', a))"
NO_MODEL = "(('isub', 'a(is_special)', b), a)"
ACCEPT = "# verirules: accept: the hardware adds it"


def write(project, *lines):
    """The first is line 3."""
    project.write("rules.py", "\n".join(["a, b = 'ab'", "optimizations = [", *lines, "]\n"]))


def review(**settings):
    return review_rules("rules.py", jobs=1, **settings)


def reported(report):
    return sorted(issue["location"]["lines"]["begin"] for issue in json.loads(render(report, "gitlab")))


@pytest.mark.parametrize(
    ("lines", "status", "places"),
    [
        ([f"{WRONG},  {ACCEPT}"], 0, []),
        ([ACCEPT, f"{WRONG},"], 0, []),
        ([f"(('iadd', a, 1),  {ACCEPT}", " a),"], 0, []),
        ([f"{WRONG},  # noqa  #Verirules:ACCEPT:yes"], 0, []),
        ([ACCEPT, "*[(('iadd', a, n), a) for n in range(3)],"], 0, []),
        # It reaches one rule only.
        ([f"{WRONG},  {ACCEPT}", f"{ZERO_SIGN},"], 1, [4]),
        (["(('iadd', a, 1),", f" a),  {ACCEPT}", f"{ZERO_SIGN},"], 1, [3, 4, 5]),
        ([ACCEPT, "", f"{WRONG},"], 1, [3, 5]),
        ([f"# {ZERO_SIGN},  {ACCEPT}", f"{WRONG},"], 1, [3, 4]),
        ([f"*list(),  {ACCEPT}", f"{WRONG},"], 1, [3, 4]),
        ([f"*[  {ACCEPT}", f"{WRONG}],"], 0, []),
        ([f"(('iadd', a, 1), a, 'x /* {ACCEPT} */'),"], 1, [3]),
        # No reason; nothing to accept.
        (["# verirules: accept:  ", f"{WRONG},"], 1, [3, 4]),
        (["# verirules: accept", f"{RIGHT},"], 1, [3]),
        ([ACCEPT, f"{RIGHT},"], 1, [3]),
        # What was not checked cannot be accepted.
        ([ACCEPT, f"{NO_MODEL},"], 3, [4]),
        ([ACCEPT, "(('iadd', 'a@1', 'b@8'), a),"], 1, [4]),
    ],
)
def test_what_a_comment_accepts(project, lines, status, places):
    write(project, *lines)
    report = review()
    assert (report.exit_status, reported(report)) == (status, places)


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_line_ends_and_a_byte_order_mark(project, newline):
    text = f"\ufeffa = 'a'\noptimizations = [\n{ACCEPT}\n{WRONG},\n]\n".replace("\n", newline)
    (project.root / "rules.py").write_bytes(text.encode())
    report = review()
    assert (report.exit_status, report.results[0].rule.accept.reason) == (0, "the hardware adds it")


def test_every_format(project):
    write(project, f"{WRONG},  {ACCEPT}", f"{RIGHT},  # verirules: accept: long ago")
    report = review()
    text = render(report, "text")
    assert "iadd(a, 1)" not in text and "Comments in the source accept 1 finding." in text
    for form in ("text", "json", "html", "junit", "gitlab", "sarif", "github"):
        assert "no longer accepts anything" in render(report, form), form
    rule = json.loads(render(report, "json"))["rules"][0]
    assert (rule["verdict"], rule["accepted"], rule["accept_reason"]) == (
        "refuted",
        True,
        "the hardware adds it",
    )
    cases = ElementTree.fromstring(render(report, "junit").encode()).iter("testcase")
    assert [[child.tag for child in case] for case in cases] == [["skipped"], [], ["failure"]]
    assert "accepted at line 3: the hardware adds it" in render(report, "html")


def test_the_verdict_stays_and_the_cache_keeps_no_acceptance(project):
    write(project, f"{WRONG},  {ACCEPT}")
    told = []
    assert (review(decided=told.append).exit_status, told) == (0, [])
    report = verirules.verify(verirules.load("rules.py"), jobs=1)
    assert (report.exit_status, report.results[0].verdict) == (0, "refuted")
    write(project, f"{WRONG},")
    assert (review(decided=told.append).exit_status, len(told)) == (1, 1)


def test_the_optimizer_does_not_apply_an_accepted_rule(project, run_cli):
    write(project, f"(('iadd', a, b), a),  {ACCEPT}", "(('imul', a, 1), a),")
    shader = "32    %1 = undefined\n32    %2 = iadd %1, %1\n@use (%2)\n"
    project.write("x.nir", shader)
    finished = run_cli("optimize", "x.nir", "-o", "y.nir", "--rules", "rules.py")
    assert (project.root / "y.nir").read_text() == shader
    assert "note: skipped 1 rule, wholly or in part: 1 refuted; --trace lists them\n" in finished.stderr


def test_a_comment_is_not_stale_at_sizes_that_were_left_out(project):
    write(project, f"(('ishl', a, 32), a),  {ACCEPT}")
    assert review(sizes=[32]).exit_status == 0


def test_since_follows_the_comment(project):
    write(project, f"{WRONG},  {ACCEPT}", f"{RIGHT},")
    project.commit()
    write(project, f"{WRONG},  # verirules: accept: in other words", f"{RIGHT},")
    assert review(since="HEAD").results == []
    write(project, f"{WRONG},", f"{RIGHT},")
    assert reported(review(since="HEAD")) == [3]
    write(project, f"{WRONG},  {ACCEPT}", f"{RIGHT},  {ACCEPT}")
    assert reported(review(since="HEAD")) == [4]


def test_since_sees_a_comment_go_stale_when_its_loop_loses_the_wrong_rule(project):
    loop = "*[(('iadd', a, n), a) for n in range({})],"
    write(project, ACCEPT, loop.format(2))
    project.commit()
    write(project, ACCEPT, loop.format(1))
    assert reported(review(since="HEAD")) == reported(review()) == [3]


def test_a_baseline_holds_only_what_no_comment_accepts(project):
    write(project, f"{WRONG},  {ACCEPT}", f"{ZERO_SIGN},")
    report = review()
    baseline = verirules.empty_baseline("baseline.json").accepting(report, report.complete)
    assert [entry.label for entry in baseline.entries] == ["warning"]
    assert review(baseline=baseline).exit_status == 0
    write(project, f"{WRONG},", f"{ZERO_SIGN},")
    assert reported(review(baseline=baseline)) == [3]


def test_an_undecided_instance_is_never_set_aside(project):
    write(project, f"(('fadd', a, 0.0), ('fcanonicalize', a)),  {ACCEPT}")
    (result,) = review().results
    *others, last = result.instances
    result.instances = [*others, replace(last, verdict="unknown", severity=None, counterexample=None)]
    bare = replace(result, rule=replace(result.rule, accept=None))
    for report in (Report([result]), Review([bare], severity="error")):
        assert report.exit_status == 3
        assert "undecided at 64 bits in rtz" in render(report, "text")


@pytest.mark.parametrize(
    ("rules", "severity", "status", "places"),
    [
        ([WRONG, ZERO_SIGN], "error", 1, [3]),
        ([ZERO_SIGN], "error", 0, []),
        ([ZERO_SIGN, NO_MODEL], "error", 3, [4]),
        ([ZERO_SIGN, "(('iadd', a, 1), a, 'true', TestStatus.XFAIL)"], "warning", 1, [3]),
        (["(('iadd', a, 1), a, 'true', TestStatus.XFAIL)"], "note", 0, [3]),
    ],
)
def test_severity(project, rules, severity, status, places):
    listed = ",\n".join(rules)
    project.write("rules.py", f"from nir_algebraic import *; a, b = 'ab'\noptimizations = [\n{listed}]\n")
    report = review(severity=severity)
    assert (report.exit_status, reported(report)) == (status, places)


def test_severity_on_the_command_line(run_cli):
    finished = run_cli("verify", "-e", RIGHT, "-e", ZERO_SIGN, "--severity", "ERROR")
    assert finished.returncode == 0 and finished.stdout.endswith("--severity error leaves out 1 warning.\n")
    with pytest.raises(verirules.InputError, match="unknown severity"):
        review_rules(texts=[RIGHT], severity="fatal")
