"""Opcodes and conditions from a user's own file."""

import json
import re
import sys
from pathlib import Path

import pytest

import verirules

EXAMPLE = re.search(
    r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/releases.md").read_text(), re.S
)[1]
RULES = """[
    (('uavg_acme', a, b), ('uhadd', b, a)),
    (('uavg_acme', a, b), ('ushr', ('iadd', a, b), 1)),
    (('iand', 'a(is_even)', 1), 0),
    (('iadd(is_in_hot_loop)', a, 1), a),
]"""


def verdicts(*extensions):
    return [
        x.verdict for x in verirules.verify(verirules.parse(RULES), extensions=extensions, jobs=1).results
    ]


def test_documented_extension_reaches_workers_and_cache(tmp_path):
    file = tmp_path / "acme.py"
    file.write_text(EXAMPLE)
    assert verdicts(file) == ["proved", "refuted", "proved", "refuted"]
    assert verdicts() == ["invalid", "invalid", "unsupported", "unsupported"]
    file.write_text(EXAMPLE.replace("(a & b) + ((a ^ b) >> 1)", "(a + b) >> 1").replace("v & 1", "v & 2"))
    assert verdicts(file) == ["refuted", "proved", "refuted", "refuted"]


def test_command_line_option(run_cli, tmp_path):
    (tmp_path / "acme.py").write_text(EXAMPLE)
    rule = "(('uavg_acme', a, a), a)"
    finished = run_cli("verify", "-e", rule, "--release", "26.2", "--extend", "acme.py", "--format", "json")
    assert json.loads(finished.stdout)["summary"]["proved"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "@opcode('uint -> uint32')\ndef f(o, a): return a",
            r"bad\.py:2: ValueError: f must return .* 32 bits",
        ),
        ("@opcode('word -> word')\ndef f(o, a): return a", r"bad\.py:2: ValueError: 'word' is not a type"),
        ("@opcode('uint -> uint')\ndef f(o, a):\n return a if a else 0", r"bad\.py:4: TypeError: .*use ite"),
        ("@condition\ndef f(v): return v", r"bad\.py:2: ValueError: f must return a term of 1 bit"),
        ("def f(:", r"bad\.py:2: SyntaxError"),
        ("x = 1", "defines no opcode and no condition"),
        (None, "No such file"),
    ],
)
def test_bad_extension_is_refused_with_its_line(tmp_path, text, message):
    if text is not None:
        (tmp_path / "bad.py").write_text("from verirules.extend import *\n" + text)
    with pytest.raises(verirules.InputError, match=message):
        verirules.verify([], extensions=[tmp_path / "bad.py"])


@pytest.mark.parametrize("place", ["data file", "environment", "namespace package", "import in the meaning"])
def test_the_cache_follows_what_an_extension_reads(tmp_path, monkeypatch, place):
    name = "acme_" + place.replace(" ", "_")
    start, value = {
        "data file": (
            "import pathlib",
            f"int(pathlib.Path(__file__).with_name('{name}.py').read_text()[4:])",
        ),
        "environment": ("import os", "int(os.environ['ACME_N'])"),
        "namespace package": (f"from acme_space import {name}", f"{name}.N"),
        "import in the meaning": ("", f"__import__('{name}').N"),
    }[place]
    folder = tmp_path / "acme_space" if place == "namespace package" else tmp_path
    folder.mkdir(exist_ok=True)
    monkeypatch.setattr(sys, "path", sys.path[:])
    (tmp_path / "acme.py").write_text(
        f"import sys\nsys.path.insert(0, {str(tmp_path)!r})\n{start}\nfrom verirules.extend import opcode\n"
        f"@opcode('uint -> uint')\ndef step_acme(o, a): return a + {value}"
    )
    rules = verirules.parse("(('step_acme@8', a), a)")
    for number, verdict in enumerate(["proved", "refuted"]):
        if place == "environment":
            monkeypatch.setenv("ACME_N", str(number))
        else:
            (folder / f"{name}.py").write_text(f"N = {number}")
        assert verirules.verify(rules, extensions=[tmp_path / "acme.py"], jobs=1).summary[verdict] == 1
