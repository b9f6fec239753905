"""The C that enables a rule. An option may be any number, and a mode query must name the shader."""

import pytest

from verirules.ir.program import FloatControls
from verirules.optimizer.options import Options


@pytest.mark.parametrize(
    ("condition", "option"),
    [
        ("options->n && options->n != true", 2),
        ("options->n && !(options->n == 1)", 2),
        ("options->n && options->m && !(options->n & 1)", 2),
        ("!options->n & !options->m | options->n > 4", 5),
        ("(options->n != 0) != (options->n == true)", 3),
        ("options->n ? options->n != true : false", -1),
    ],
)
def test_wrong_rule_that_a_number_can_enable_is_refuted(decide, condition, option):
    assert decide(f"(('iadd', a, 1), a, {condition!r})").verdict == "refuted"
    assert Options({"n": option, "m": 1}, ["n m"]).enable(condition, FloatControls()) is True


@pytest.mark.parametrize(
    "condition",
    ["options->n == true && !options->n", "options->n != 0 && options->n == false", "32 < 16", "false"],
)
def test_rule_that_nothing_enables_is_vacuous(decide, condition):
    assert decide(f"(('iadd', a, 1), a, {condition!r})").verdict == "vacuous"
    assert Options({"n": 1}, ["n"]).enable(condition, FloatControls()) is False


@pytest.mark.parametrize(
    ("mode", "size", "verdict"),
    [
        ("info->float_controls_execution_mode", "32", "proved"),
        ("shader->info.float_controls_execution_mode", "0x10 * 2u", "proved"),
        ("info->float_controls_execution_mode", "16", "refuted"),
        ("0", "32", "refuted"),
        ("options->mode", "32", "refuted"),
        ("other->float_controls_execution_mode", "32", "unsupported"),
        ("info->float_controls_execution_mode & 1", "32", "unsupported"),
    ],
)
def test_query_counts_only_for_the_shaders_own_mode(decide, mode, size, verdict):
    condition = f"!nir_is_denorm_flush_to_zero({mode}, {size})"
    assert decide(f"(('fmul', 'a@32', 1.0), a, {condition!r})").verdict == verdict
    enabled = Options({}, ()).enable(condition, FloatControls(flush=frozenset({32})))
    assert enabled is {"proved": False, "refuted": True, "unsupported": None}[verdict]
