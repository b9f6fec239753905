"""`when(...)` is C. Expected values follow the C standard's conversions on a 64-bit machine."""

import pytest

from verirules.opcodes.context import FloatMode
from verirules.semantics.when import Clause
from verirules.terms.graph import FALSE, TRUE, const, var


def clause(text):
    """With u = 0xff as uint and s = -1 as int, both of 8 bits; x = 1.5; and a, which is not a constant."""
    lanes = {"u": const(0xFF, 8), "s": const(0xFF, 8), "x": const(0x3E00, 16), "a": var("a", 16)}
    reader = Clause(lanes, {"u": "uint", "s": "int", "x": "float"}, FloatMode(), frozenset(), var)
    return reader.may_hold(text), reader.unmodelled


@pytest.mark.parametrize(
    "fact",
    [
        "u == 255 && s == -1",
        "~u == 0xffffffffffffff00",
        "u + 1 == 256",
        "!(u > -1)",
        "!(s < u)",
        "!(-1 < 1u) && -1 < 1l && -1l < 1u",
        "0xffffffff + 1 == 0 && 4294967295 + 1 == 0x100000000",
        "-0x80000000 > 0 && -2147483648 < 0",
        "(uint8_t)s + (uint8_t)s == 510",
        "(int8_t)u == -1 && (unsigned)s == UINT32_MAX",
        "a->bit_size - 17 < 0 && u_def->bit_size == 8",
        "s >> 1 == -1 && (uint64_t)s >> 63 == 1",
        "-7 / 2 == -3 && -7 % 2 == -1 && 010 == 8",
        "(1 ? -1 : 0u) > 0",
        "(u & 1 == 1) == 1 && (u > 1) + (u > 2) == 2",
        "x > 1 && x * 2 == 3 && (int)x == 1 && 0.1f != 0.1 && fabs(-x) == x",
        "BITFIELD64_MASK(64) == UINT64_MAX && BITFIELD64_MASK(0) == 0 && BITFIELD64_BIT(40) == 1ull << 40",
        "u_uintN_max(a->bit_size) == 0xffff && u_intN_min(8) == -128 && u_intN_max(8) == 127",
        "util_logbase2(u) == 7 && util_logbase2(1ull << 40) == 0 && util_last_bit64(1ull << 40) == 41",
        "ffs(8) == 4 && ffs(0) == 0 && ffs(1ull << 40) == 0 && util_bitcount64(s) == 64",
        "MIN2(s, u) == 255 && MAX2(s, 0) == 0",
        "1 || 1 << 40",
    ],
)
def test_c_arithmetic(fact):
    assert clause(fact) == (TRUE, [])
    assert clause(f"!({fact})") == (FALSE, [])


@pytest.mark.parametrize(
    "undefined", ["1 << 40", "u << s", "u / 0", "INT32_MAX + 1 > 0", "(int8_t)(x * 100)"]
)
def test_undefined_behaviour_rules_nothing_out(undefined):
    assert clause(undefined)[0] is clause(f"!({undefined})")[0] is TRUE


ZEROS = "nir_def_num_lsb_zero(state->numlsb_ht, nir_get_scalar((nir_def *)a, a_var->src.swizzle[component]))"
FLUSHES = "nir_is_denorm_flush_to_zero(info->float_controls_execution_mode, {})"


@pytest.mark.parametrize(
    ("rule", "when", "verdict"),
    [
        ("('ior', a, '#b(uint)'), b", "b == u_uintN_max(a->bit_size)", "proved"),
        ("('ior', a, '#b(uint)'), b", "b == UINT32_MAX", "refuted"),
        ("('ior', a, '#b(int)'), b", "b == -1", "proved"),
        ("('ior', 'a@32', '#b(uint)'), b", "b == -1", "vacuous"),
        ("('umod', 'a@8', '#b(uint,is_not_uint_zero)'), 0", "b < 2", "proved"),
        ("('iand', 'a@16', '#b(uint)'), 0", f"{ZEROS} >= util_last_bit64(b)", "proved"),
        ("('iand', 'a@16', '#b(uint)'), 0", f"{ZEROS} + 1 >= util_last_bit64(b)", "refuted"),
        # The analysis may know of fewer zeros than there are.
        ("('iand', 'a@16', 1), 1", f"{ZEROS} == 0", "refuted"),
        ("('fmul', a, 1.0), a", "!" + FLUSHES.format("a->bit_size"), "proved"),
        ("('fmul', a, 1.0), a", "!" + FLUSHES.format(32), "refuted"),
        ("('fmul', 'a@32', 1.0), a", "!nir_is_denorm_flush_to_zero(0, 32)", "refuted"),
        ("('fmul', 'a@32', 1.0), a", "!nir_is_denorm_flush_to_zero(options->mode, 32)", "unsupported"),
        ("('iadd', a, 1), a", FLUSHES.format(32), "refuted"),
        ("('flt', ('fsat', a), '#b'), True", "b > 1", "proved"),
        ("('flt', ('fsat', a), '#b'), True", "!(b <= 1)", "refuted"),
        # In this dialect, the index of a piece has 32 bits whatever the size of the value.
        ("('extract_u8', '#a(uint)', '#b(uint)'), ('iand', ('ushr', a, ('imul', b, 8)), 255)", "1", "proved"),
        ("('bcsel', '#c', a, b), a", "c", "proved"),
        ("('bany_inequal2', '#a@8(uint)', 0), False", "a == 0", "proved"),
        ("('iadd', a, '#b(uint)'), a", "b == 0 && is_cheap(a)", "proved"),
        ("('iadd', a, '#b(uint)'), a", "b == 0 || is_cheap(a)", "unsupported"),
        ("('iadd', a, '#b(uint)'), a", "b == 0 || options->has_magic", "refuted"),
        ("('iadd', a, '#b(uint)'), a", "b == ", "unsupported"),
        ("('iadd', a, '#b'), a", "b == 0", "invalid"),
        # There is no 8-bit float, so the clause has to keep the rule from that size.
        ("('ixor(is_used_once)', a, '#b(uint)'), ('fabs', a)", "b == 0", "invalid"),
        ("('ior', a, '#b(uint)'), ('bcsel', True, a, ('fabs', a))", "b == 0 && a->bit_size > 8", "proved"),
    ],
)
def test_clause_is_assumed(decide, rule, when, verdict):
    assert decide(f"({rule}, when({when!r}))").verdict == verdict


def test_replacement_node_with_its_own_lane_count(decide):
    rule = "(('unpack_32_2x16.y', ('inot', a)), ('inot(vec{}).y', ('unpack_32_2x16', a)))"
    assert decide(rule.format(2)).verdict == "proved"
    assert decide(rule.format(1)).verdict == "invalid"
