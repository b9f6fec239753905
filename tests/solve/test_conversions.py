"""Goals that are taken apart at a conversion."""

import pytest

import verirules
from verirules.semantics.obligation import Obligation
from verirules.solve import sampling
from verirules.solve.bits import conversions
from verirules.synthesis.holding import counted_instances
from verirules.terms.graph import all_of, eq

SCALED = "('fmul', ('fmul', ('u2f32', ('extract_u16', 'a@32', b)), 0x37800080), 65535.0)"


@pytest.mark.parametrize(
    ("value", "verdict"), [(f"('fround_even', {SCALED})", "proved"), (SCALED, "refuted")]
)
def test_every_value_of_a_field_is_tried(value, verdict):
    """0x8080 comes back as 32895.996."""
    rules = verirules.parse(f"(('f2u32', {value}), ('extract_u16', a, b))")
    assert verirules.verify(rules, modes=["ieee"], jobs=1).results[0].verdict == verdict


@pytest.mark.parametrize("scale", [65535.0, 2.0**127])
def test_denormal_cases_say_what_the_goal_says(scale):
    scaled = f"('fround_even', ('fmul', ('fsat', ('f2f32', a)), {scale}))"
    (rule,) = verirules.parse(f"(('pack_unorm_2x16', 'a@64'), ('pack_uvec2_to_uint', ('f2u32', {scaled})))")
    (instance,) = counted_instances(rule, ["ftz"])
    goal = Obligation(instance, next(way for way in instance.ways if way.flush == {32})).goal
    cases = list(conversions.denormal_cases(goal))
    assert len(cases) == 4
    assert not sampling.test(eq(goal, all_of(cases)), 4096).refuted


def test_contract_on_an_opcode_without_a_float_size(decide):
    assert decide("(('bfmul(contract)', a, b), ('bfmul_mixed_intel', a, ('bf2f', b)))").verdict == "refuted"
