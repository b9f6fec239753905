"""Logs of NIR_DEBUG=print. Mesa 26.2 printed the example, in which nir_opt_uub miscompiles."""

import re
from itertools import chain, zip_longest
from pathlib import Path

import pytest

import verirules

LOG = (Path(__file__).parent.parent.parent / "examples/uub.log").read_text()
SECTIONS = re.findall(r"(?s).*?\n}\n\n", LOG)  # each with the names of passes above it
PASSES = re.findall(r"(\w+)\nshader:", LOG)[1:]
EXPECTED = [(name, "refuted" if name == "nir_opt_uub" else "proved") for name in PASSES]


def steps(text):
    return [(step.pass_name, step.verdict) for step in verirules.compare_log(text.encode(), jobs=1).steps]


@pytest.mark.parametrize(
    "text",
    [
        LOG,
        "\ufeff" + LOG.replace("\n", "\r\n"),
        re.sub(r"(?m)^", "[ 12.5] MESA: info: ", LOG),
        "Loading layer VK_LAYER\n"
        + LOG.replace("\nshader:", "\nwarning: slow path\nDone\nshader:")
        + "Passed: 1/1\n",
        re.sub(r"(\w+)\nshader:", r"\1\nnir_inner_pass\nskipping nir_other\n\1 (finished)\nshader:", LOG),
    ],
    ids=["plain", "windows", "margins", "other lines", "nested passes"],
)
def test_each_step_has_its_pass_and_verdict(text):
    assert steps(text) == EXPECTED


def test_interleaved_shaders_are_followed_apart():
    others = [section.replace("name: t", "name: other") for section in SECTIONS[:3]]
    result = verirules.compare_log(
        "".join(chain(*zip_longest(others, SECTIONS, fillvalue=""))).encode(), jobs=2
    )
    for shader, expected in (("compute shader t", EXPECTED), ("compute shader other", EXPECTED[:2])):
        assert [(x.pass_name, x.verdict) for x in result.steps if x.shader == shader] == expected
    assert [(x.shader, x.pass_name) for x in result.first_breaks] == [("compute shader t", "nir_opt_uub")]


def test_a_second_compilation_of_one_source_is_no_step():
    lowered = SECTIONS[-1].replace("name: t", "name: t\nflrp_lowered: true")
    assert steps("".join([*SECTIONS[:-1], lowered, *SECTIONS[:2]])) == EXPECTED + EXPECTED[:1]


def test_a_log_that_is_cut_short_keeps_its_other_steps():
    assert steps("".join(SECTIONS[:3])[:-300]) == [EXPECTED[0], (PASSES[1], "unknown")]


@pytest.mark.parametrize("end", ["MESA_SHADER_COM", "MESA_SHADER_COMPUTE\n", "name: t\n"])
def test_a_log_that_ends_in_a_header_has_a_step_unknown(end):
    marked = "".join(SECTIONS[:2]).replace("name: t", "name: t\nflrp_lowered: true")
    stump = SECTIONS[2].partition(end)[0] + end
    assert steps(marked + stump) == [EXPECTED[0], (PASSES[1], "unknown")]


def test_one_dump_is_not_enough():
    with pytest.raises(verirules.InputError, match="only one dump; give a second file"):
        steps(SECTIONS[0])


def test_two_specializations_of_one_source_are_two_shaders():
    first, second = (
        "".join(SECTIONS[:2]).replace("name: t", f"name: t\nspec[0] = {value:#010x}") for value in (1, 2)
    )
    assert steps(first + second) == EXPECTED[:1] * 2


def test_a_refutation_that_may_span_two_compilations_says_so():
    first_line = SECTIONS[-1].count("\n") + SECTIONS[0].count("\n") + 2
    result = verirules.compare_log((SECTIONS[0] + SECTIONS[-1] + SECTIONS[0]).encode(), jobs=1)
    assert [step.verdict for step in result.steps] == ["refuted", "refuted"]
    (note,) = (note for note in result.notes if "another compilation" in note)
    assert note.startswith(f"<log>:{first_line}: ")
