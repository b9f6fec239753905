import codecs
import textwrap

import pytest

import verirules
from verirules.rules import loading


@pytest.fixture
def write(tmp_path):
    def write(text, name="rules.py"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        return path

    return write


def places(rules):
    return [(rule.pass_name, rule.line, rule.text) for rule in rules]


def test_every_rule_knows_where_its_tuple_starts(write):
    path = write("""
        def twice(rule):
            return [tuple(list(rule)) for _ in range(2)]
        def build(op):
            return ((op, 'a', 0), 'a')
        shared = [(('ior', 'a', 0), 'a')]
        main = [
            (('iadd', 'a', 0),
             'a'),
            (('iadd', 'a', 0), 'a'),
            build('ixor'),
            *twice(
                (('isub', 'a', 0), 'a')),
            (('ishl', 'a', 0), 'a') + ('options->x',),
            *shared,
        ]
        late = []
        for size in (8, 16):
            late.append(((f'imul@{size}', 'a', 1), 'a'))
        pairs = [('ieq', 'ine')]
    """)
    assert places(verirules.load(path)) == [
        ("main", 7, "iadd(a, 0) -> a"),
        ("main", 9, "iadd(a, 0) -> a"),
        ("main", 4, "ixor(a, 0) -> a"),
        ("main", 12, "isub(a, 0) -> a"),
        ("main", 12, "isub(a, 0) -> a"),
        ("main", 13, "ishl(a, 0) -> a"),
        ("main", 5, "ior(a, 0) -> a"),
        ("late", 18, "imul@8(a, 1) -> a"),
        ("late", 18, "imul@16(a, 1) -> a"),
    ]
    assert [rule.line for rule in verirules.load(f"{path}:8")] == [7]


def test_constants_that_python_calls_equal_stay_apart(write):
    path = write("rules = [(('mov', x), x) for x in (1, 1.0, True, 0.0, -0.0)]")
    assert [str(rule.replace) for rule in verirules.load(path)] == ["1", "1.0", "True", "0.0", "-0.0"]


MESA_STYLE = """
    import argparse, sys
    import nir_algebraic
    from nir_algebraic import TestStatus
    from nir_opcodes import type_sizes

    codes = [('ior', 0), ('iand', 1)]
    rules = [((f'b2b{n}', f'a@{n}'), 'a', 'true', TestStatus.XFAIL) for n in type_sizes('bool')]

    def main():
        parser = argparse.ArgumentParser()
        parser.add_argument('-p', '--import-path', required=True)
        parser.add_argument('--out', required=True)
        with open(parser.parse_args().out, 'w') as file:
            file.write(nir_algebraic.AlgebraicPass('example', rules).render())
        print('generated')

    if __name__ == '__main__':
        sys.exit(main())
"""


def test_mesa_style_file_follows_its_tree_and_writes_nothing_there(write, tmp_path):
    path = write(MESA_STYLE, "mesa tree/src/compiler/nir/example.py")
    write("raise SystemExit('must not run')", "mesa tree/src/other.py")
    write("25.1.3\n", "mesa tree/VERSION")
    before = sorted(tmp_path.rglob("*"))
    rules = verirules.load(tmp_path / "mesa tree")
    assert [(x.pass_name, x.line, x.release.name, x.expected_to_fail) for x in rules] == [
        ("example", 7, "25.1", True)
    ] * 4
    assert len(verirules.load(path, release="26.2")) == 2
    assert sorted(tmp_path.rglob("*")) == before


def test_file_as_editors_save_it(write):
    text = "# größer ≥ 0\n\nrules = [\n\t(('iadd', 'a', 0), 'a'),\n]"
    saved = codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()
    assert places(verirules.load(write(saved))) == [("rules", 4, "iadd(a, 0) -> a")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\nrules = [(('iadd', 'a', 0), 'a')\n", r"rules.py:2: SyntaxError"),
        (
            "\n\nrules = [(('iadd', a, 0), a)]".replace("\n", "#\n"),
            r"rules.py:3: NameError: name 'a' is not defined",
        ),
        ("def f():\n    return 1 / 0\nf()", r"rules.py:2: ZeroDivisionError"),
        ("rules = [(('iadd', 'a', 0)\n ('a'))]", r"rules.py:1: TypeError: 'tuple' object is not callable"),
        ("import sys\nrules = [(('iadd', 'a', 0), 'a')]\nsys.exit(0)", r"rules.py:3: the rule file exits"),
        ("import os\nos._exit(0)", r"rules.py: the rule file stopped"),
        ("x = 1\ny = bytearray(8 << 30)", r"rules.py:2: the rule file ran out of the memory"),
        ("x = 1\nwhile True: x += 1", r"rules.py:2: the rule file is still running after 1 seconds"),
        ("rules = [(('iadd', 'a', 0), 'a')] * 200_001", r"at most 200,000 rules"),
        ("print('hello')\nnumbers = [1, 2]", r"rules.py: no rules found"),
        ("", r"rules.py: no rules found"),
        (b"\x00\xff\xfe", r"rules.py.*(SyntaxError|ValueError)"),
    ],
)
def test_bad_file(write, monkeypatch, text, message):
    monkeypatch.setattr(loading, "CPU_SECONDS", 1)
    with pytest.raises(verirules.InputError, match=message):
        verirules.load(write(text))


def test_file_that_waits_for_ever(write, monkeypatch):
    monkeypatch.setattr(loading, "WALL_SECONDS", 1)
    with pytest.raises(verirules.InputError, match="still running"):
        verirules.load(write("import time\ntime.sleep(1000)"))


def test_rules_past_the_limits_are_invalid_and_the_rest_go_on(write):
    path = write("""
        deep = wide = many = 'a'
        for _ in range(5000): deep = ('ineg', deep)
        for _ in range(60): wide = ('iadd', wide, wide)
        for _ in range(10): many = ('u2u', many)
        rules = [(deep, 'a'), (wide, 'a'), (many, 0), 7, (('iadd', 'a', None), 'a'), (('iadd', 'a', 0), 'a')]
    """)
    results = verirules.verify(verirules.load(path)).results
    assert [result.verdict for result in results] == ["invalid"] * 5 + ["proved"]
    assert "nested 100 deep" in results[0].reason
    assert "more than 5000 ways" in results[2].reason


def test_rule_at_the_depth_limit_is_decided(write):
    path = write(
        "deep = 'a'\nfor _ in range(98): deep = ('fneg', deep)\nrules = [(deep, ('fcanonicalize', 'a'))]"
    )
    assert verirules.verify(verirules.load(path)).summary["proved"] == 1


@pytest.mark.parametrize("since", [None, "HEAD"])
def test_a_hundred_lines_run_their_file_once(project, since):
    log = project.root / "runs"
    project.write(
        "rules.py",
        "r = [\n" + "(('imul', 'a@8', 0), 'a'),\n" * 101 + f"]\nprint('run', file=open({str(log)!r}, 'a'))",
    )
    lines = [f"rules.py:{line}" for line in range(2, 102)]
    assert len(verirules.review_rules(*lines, "./rules.py:2", since=since, jobs=1).results) == 100
    assert log.read_text() == "run\n"
