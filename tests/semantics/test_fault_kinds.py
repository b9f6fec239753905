"""Each kind of fault that Mesa has shipped, on a small rule: the wrong form, then the mended one."""

import pytest

KINDS = {
    "nan": (
        "(('bcsel', ('fge', 'a@32', 2.0), b, c), ('bcsel', ('flt', a, 2.0), c, b))",
        "(('bcsel', ('fge', 'a@32(is_a_number)', 2.0), b, c), ('bcsel', ('flt', a, 2.0), c, b))",
        "ieee",
        lambda a, **_: a & 0x7FFFFFFF > 0x7F800000,
    ),
    "infinity": (
        "(('fsub', 'a@32(is_a_number)', a), 0.0)",
        "(('fsub', 'a@32(is_finite)', a), 0.0)",
        "ieee",
        lambda a: a & 0x7FFFFFFF == 0x7F800000,
    ),
    "signed zero": (
        "(('fmul', 'a@32', -1.0), ('fadd', 0.0, ('fneg', a)))",
        "(('fmul', 'a@32', -1.0), ('fadd', -0.0, ('fneg', a)))",
        "ieee",
        lambda a: a == 0,
    ),
    "denormal": (
        "(('fmax', 'a@32', a), a)",
        "(('fmax', 'a@32', a), ('fcanonicalize', a))",
        "ftz",
        lambda a: 0 < a & 0x7FFFFFFF < 0x00800000,
    ),
    "rounding": (
        "(('fmul', ('fmul', 'a@16', 0.25), 4.0), ('fcanonicalize', a))",
        "(('~fmul', ('fmul', 'a@16', 0.25), 4.0), ('fcanonicalize', a))",
        "ieee",
        lambda a: 0 < a & 0x7FFF < 0x0C00,
    ),
    "wrong even when inexact": (
        "(('~fabs', ('fadd', 'a@32', b)), ('fadd', ('fabs', a), ('fabs', b)))",
        "(('~fabs', ('fmul', 'a@32', b)), ('fmul', ('fabs', a), ('fabs', b)))",
        "ieee",
        lambda a, b: a >> 31 != b >> 31,
    ),
    "bit size": (
        "(('ixor', a, 0xffffffff), ('inot', a))",
        "(('ixor', 'a@32', 0xffffffff), ('inot', a))",
        "ieee",
        lambda a: True,
    ),
    "shift": (
        "(('ushr', ('ushr', 'a@32', b), 1), ('ushr', a, ('iadd', b, 1)))",
        "(('ushr', ('ushr', 'a@32', b), 1), ('ushr', ('ushr', a, 1), b))",
        "ieee",
        lambda a, b: b % 32 == 31,
    ),
    "integer": (
        "(('ige', ('iabs', 'a@16'), 0), True)",
        "(('ige', ('iabs', 'a@16'), 0), ('ine', a, 0x8000))",
        "ieee",
        lambda a: a == 0x8000,
    ),
    "conversion": (
        "(('f2u8', 'a@32'), ('f2i8', a))",
        "(('f2u8', 'a@32'), ('i2i8', ('f2i16', a)))",
        "ieee",
        lambda a: 0x43000000 <= a < 0x43800000,  # from 128 up to 256
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_fault_is_refuted_with_a_witness_of_its_kind(decide, kind):
    wrong, mended, mode, is_witness = KINDS[kind]
    decision = decide(wrong)
    assert decision.verdict == "refuted"
    first = next(instance for instance in decision.instances if instance.verdict == "refuted")
    assert first.mode == mode
    assert is_witness(**{name: lanes[0] for name, lanes in first.counterexample.inputs.items()})
    assert decide(mended).verdict == "proved"


def test_size_fault_is_only_at_64_bits(decide):
    instances = decide(KINDS["bit size"][0]).instances
    assert [instance.result_size for instance in instances if instance.verdict == "refuted"] == [64]
