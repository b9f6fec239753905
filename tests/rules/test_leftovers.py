"""Rules that a file has, and that running it gives to no pass."""

import json

import pytest

import verirules

RIGHT = "(('iadd', 'a@32', 0), 'a')"
WRONG = "(('imul', 'a@32', 0), 'a')"
PLAIN = f"early = [{RIGHT}]\n"
MESA = (
    "import argparse, os, sys\nfrom nir_algebraic import AlgebraicPass\n"
    "parser = argparse.ArgumentParser()\nparser.add_argument('--late', action='store_true')\n"
    f"args = parser.parse_args()\n{PLAIN}"
)
EARLY = "\nAlgebraicPass('early', early)"


@pytest.fixture
def load(project):
    def load(text):
        project.write("rules.py", text)
        rules = verirules.load("rules.py")
        return [x.text for x in rules if not x.unchecked], [x.line for x in rules if x.unchecked]

    return load


@pytest.mark.parametrize("start", [PLAIN, MESA + EARLY + "\n"], ids=["plain", "mesa"])
@pytest.mark.parametrize(
    "text",
    [
        f"late = [{WRONG}]",
        "late = [[('imul', 'a@32', 0), 'a']]",
        f"late = {{'gfx9': [{WRONG}]}}",
        "late = {('imul', 'a@32', 0): 'a'}",
        f"late = [('late', [[{WRONG}]])]",
        f"late = {{{WRONG}}}",
        f"late = {WRONG}",
        "late = (((op, 'a@32', 0), 'a') for op in ['imul'])",
        "late = zip([('imul', 'a@32', 0)], 'a')",
        f"class Late:\n    rules = [{WRONG}]",
        f"import dataclasses\n@dataclasses.dataclass\nclass P:\n    rules: list\nlate = P([{WRONG}])",
        f"def f():\n    late = [{WRONG}]\nf()",
        f"late = [{WRONG}]\nlate = []",
        f"late = [{WRONG}]\nfor search, replace in late:\n    assert len(search) == 3",
        f"late = [(s, r) for s, r in [{WRONG}] if s[0] != 'imul']",
    ],
)
def test_a_rule_that_was_built_is_checked_wherever_it_is(load, start, text):
    assert load(start + text) == (["iadd(a@32, 0) -> a", "imul(a@32, 0) -> a"], [])


def test_a_choice_between_lists_checks_both(load):
    both = (["iadd(a@32, 0) -> a", "imul(a@32, 0) -> a"], [])
    assert load(MESA + f"late = [{WRONG}]\nAlgebraicPass('p', late if args.late else early)") == both
    assert load(MESA + f"late = [{WRONG}]\nif args.late: AlgebraicPass('p', late)" + EARLY) == both


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"def late():\n    return [{WRONG}]", 2),
        (f"def late():\n    yield {WRONG}", 2),
        ("late = lambda op: ((op, 'a', 0), 'a')", 1),
        (f"class Late:\n    def rules(self):\n        return [[{WRONG[1:-1]}]]", 3),
        (f"ON = False\nif ON:\n    early.append({WRONG})", 3),
        ("def unit(op): return ((op, 'a@32', 0), 'a')\nearly += [unit('iadd')]\nf = lambda: unit('imul')", 3),
        ("def late():\n    import acme\n    early.extend(acme.rules)", 3),
        (f"try:\n    import acme_only\n    early += [{WRONG}]\nexcept ImportError:\n    pass", 3),
        ("try:\n    import acme_only\n    early += acme_only.rules\nexcept ImportError:\n    pass", 3),
        (f"if args.late:\n    AlgebraicPass('late', [{WRONG}])", 2),
        ("def late():\n    import acme\n    AlgebraicPass('late', acme.rules)", 3),
        ("op = 'imul' if args.late else 'iadd'\nAlgebraicPass('p', [((op, 'a@32', 0), 'a')])", 2),
        ("if args.late:\n    from acme import more\n    early += more", 4),
        ("n = int(os.environ.get('N', 0))\nearly.append((('iadd', 'a@32', n), 'a'))", 3),
        ("def add(op): early.append(((op, 'a@32', 0), 'a'))\nadd('iadd')\nif sys.argv[1:]: add('imul')", 4),
        (
            "for op in ('iadd', 'imul'):\n    if op == 'imul' and not args.late: continue\n"
            "    early.append(((op, 'a@32', 0), 'a'))",
            4,
        ),
    ],
)
def test_what_running_the_file_cannot_give_is_named(load, text, line):
    checked, unchecked = load(MESA + text + EARLY)
    assert set(checked) == {"iadd(a@32, 0) -> a"}
    assert MESA.count("\n") + line in unchecked


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("class G:\n  def run(self, late):", "G().run(args.late)"),
        (
            "class G:\n  def __init__(self, x): self.x = x\n  def run(self):\n    late = self.x",
            "G(args.late).run()",
        ),
        ("def main(late):", "main(**vars(args))"),
        ("def main(late='--late' in sys.argv):", "main()"),
        ("import click\n@click.command()\n@click.option('--late', is_flag=True)\ndef main(late):", "main()"),
        ("import settings\ndef main():\n    late = settings.LATE", "main()"),
    ],
)
def test_a_flag_is_followed_to_its_pass(project, load, start, end):
    project.write("settings.py", "import os\nLATE = os.getenv('LATE_RULES')\n")
    call = "    AlgebraicPass('p', [(('imul' if late else 'ior', 'a', 0), 'a')])"
    text = f"{MESA}{start}\n{call}\n{end}"
    assert load(text)[1] == [text.splitlines().index(call) + 1]


def test_an_output_path_beside_the_rules_of_an_object_does_not_make_them_depend(load):
    methods = "  def __init__(self, out): self.out = out; self.rules = early\n"
    methods += "  def run(self): AlgebraicPass('p', self.rules)\n"
    assert load(f"{MESA}class G:\n{methods}G(args.late).run()") == (["iadd(a@32, 0) -> a"], [])


def test_a_list_that_a_flag_chooses_is_checked_though_rules_were_made_from_it(load):
    made = "early += [(('ineg', s), ('ineg', s)) for s, _ in late]"
    checked, _ = load(f"{MESA}late = [{WRONG}]\n{made}\nAlgebraicPass('p', late if args.late else early)")
    assert "imul(a@32, 0) -> a" in checked


def test_an_ill_formed_rule_in_no_pass_is_invalid(project):
    project.write("rules.py", PLAIN + "late = {'gfx9': [(('imul', 'a', 0), 'b')]}")
    assert [x.verdict for x in verirules.verify(verirules.load("rules.py"), jobs=1).results] == [
        "proved",
        "invalid",
    ]


def test_a_plain_list_that_depends_on_the_environment_is_named(load):
    assert load("import os\nr = [((os.getenv('OP', 'iadd'), 'a', 0), 'a')]") == (["iadd(a, 0) -> a"], [2])


@pytest.mark.parametrize(
    "text",
    [
        f"base = [{WRONG}]\nr = [rule + ('false',) for rule in base]",
        f"r = [(s, t, 'false') for s, t in [{WRONG}]]",
        f"def fix(rule): return [(rule[0], 0)]\nr = fix({WRONG})",
        f"def fix(s): return ('iadd', s[1], 0)\nbase = [{WRONG}]\nr = [(fix(x[0]), x[1]) for x in base]",
        f"base = [{WRONG}]\nr = [(('iadd',) + x[0][1:], x[1]) for x in base]",
        "r = [(('fabs', x), ('fabs', 'a')) for x in (('fneg', 'a'), ('fabs', 'a'))]",
        "r = [((op, (op, x)), x) for op, x in (('ineg', 'a'), ('inot', 'a'))]",
        f"import itertools\nnames = (f'v{{n}}' for n in itertools.count())\nr = [{RIGHT}]",
        f"CODES = [('fadd', 0), ('fmul', 1)]\nPATTERNS = [('fneg', 'a'), ('fabs', 'a')]\nr = [{RIGHT}]",
    ],
)
def test_templates_and_tables_are_not_rules(project, text):
    project.write("rules.py", f"from nir_algebraic import AlgebraicPass\n{text}\nAlgebraicPass('p', r)")
    assert {rule.pass_name for rule in verirules.load("rules.py")} == {"p"}


def test_an_unchecked_rule_gives_status_3_in_every_format_and_a_baseline_can_accept_it(project, run_cli):
    project.write("rules.py", PLAIN + f"def late():\n    return [{WRONG}]\n")
    assert verirules.verify(verirules.load("rules.py"), jobs=1).exit_status == 3
    assert verirules.lint_rules("rules.py", jobs=1).exit_status == 3
    review = verirules.review_rules("rules.py", since="HEAD", jobs=1)
    for form in ("text", "json", "html", "junit", "gitlab", "github", "sarif"):
        assert "not checked: running the file does not build this rule" in verirules.render(review, form)
    finished = run_cli("verify", "rules.py", "--format", "json")
    assert finished.returncode == 3
    assert [x["line"] for x in json.loads(finished.stdout)["rules"] if x["unchecked"]] == [3]
    run_cli("baseline", "rules.py", "-o", "accepted.json")
    assert run_cli("verify", "rules.py", "--baseline", "accepted.json").returncode == 0
