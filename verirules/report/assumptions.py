"""What a proof takes for granted about a match, in words."""

import re
from collections.abc import Iterator

from ..opcodes.opcode import INEXACT, NINF, NNAN, NSZ
from ..rules import conditions
from ..rules.pattern import Constant, Expression, Rule, Variable, expressions, nodes, occurrences
from ..rules.sizes import Sizing
from ..semantics.enabling import enabling
from ..semantics.licences import CONTRACT, licence_of

_MARKERS = {
    NSZ: "may ignore the sign of a zero",
    NNAN: "is undefined on a NaN operand or result",
    NINF: "is undefined on an infinite operand or result",
    INEXACT: "may be rewritten by any identity of real numbers",
    CONTRACT: "may skip a rounding, but not be regrouped",
}
_RANGES = {
    "lt_zero": "below zero",
    "gt_zero": "above zero",
    "not_negative": "not below zero (either zero passes)",
    "not_positive": "not above zero (either zero passes)",
    "not_negative_or_negative_zero": "+0.0 or above",
    "not_zero": "not zero",
    "zero_to_one": "in [0, 1]",
    "gt_0_and_lt_1": "between 0 and 1, exclusive",
    "le_pos_one": "at most 1",
    "ge_pos_one": "at least 1",
    "integral": "whole or infinite",
    "integral_not_negative": "whole or infinite, and not below zero",
}
_RANGES |= {"ge_zero": _RANGES["not_negative"], "le_zero": _RANGES["not_positive"], "ne_zero": "not zero"}
_VALUES = {
    "is_pos_power_of_two": "is a positive power of two",
    "is_neg_power_of_two": "is minus a power of two",
    "is_bitcount2": "has exactly two bits set",
    "is_odd": "is odd",
    "is_ult_32": "is below 32, unsigned",
    "is_ult_0xfffc07fc": "is below 0xfffc07fc, unsigned",
    "is_first_5_bits_uge_2": "is at least 2, modulo 32",
    "is_5lsb_not_zero": "is not a multiple of 32",
    "is_upper_half_zero": "has an upper half of zeros",
    "is_lower_half_zero": "has a lower half of zeros",
    "is_upper_half_negative_one": "has an upper half of ones",
    "is_lower_half_negative_one": "has a lower half of ones",
    "is_const_bitmask": "is one less than a power of two, and not all ones",
    "is_const_bfm": "is one unbroken run of ones, and not all ones",
    "is_not_uint_zero": "is not zero",
    "is_not_uint_max": "is not all ones",
    "is_not_int_min": "is not the smallest signed integer",
    "is_16_bits": "fits in 16 bits, signed or unsigned",
    "is_2x_16_bits": "fits in 16 bits when it is doubled",
    "is_neg2x_16_bits": "fits in 16 bits when it is doubled and negated",
    "is_zero_or_one": "is 0 or 1",
    "is_uniform_mask": "is all zeros or all ones",
    "is_nonempty_mask": "is not zero",
    "is_nan": "is NaN",
    "is_any_comp_nan": "has a component that is NaN",
    "is_negative_zero": "is -0.0",
    "is_representable_as_f16": "is exactly a half float that is zero, normal or infinite",
    "is_a_number": "is not NaN",
    "is_finite": "is finite",
    "is_finite_not_zero": "is finite and not zero",
    "is_not_const_zero": "is not a constant zero; a value that is not constant may still be zero",
    "is_created_as_float": "comes from a float operation, so it is already flushed where that is required",
    conditions.UNDEFINED: "is undefined, so it may be taken to be any value",
    **{f"{lane}_is_zero": f"has a zero as its {lane} component" for lane in "xyzw"},
    **{f"is_a_number_{name}": f"is {words}, and not NaN" for name, words in _RANGES.items()},
}


def _value_words(rule: Rule, name: str, on_float: bool) -> str:
    if rule.own_condition(name):
        return "meets your own definition"
    if name in _VALUES:
        return _VALUES[name]
    if words := _RANGES.get(name.removeprefix("is_")):
        constant_only = (
            name in ("is_zero_to_one", "is_gt_0_and_lt_1") and rule.release.unit_range_needs_constant
        )
        return f"is {words}" + ", or NaN" * (on_float and not constant_only)
    if multiple := re.fullmatch(r"is_unsigned_multiple_of_(\d+)", name):
        return f"is a multiple of {multiple[1]}"
    return _no_constraint(name, on_variable=True)


def _no_constraint(name: str, on_variable: bool) -> str:
    if conditions.is_modelled(name, on_variable):
        return "has a condition on the program around it, which says nothing about values"
    return "has a condition with no model, so nothing is assumed"


def _use_words(name: str) -> str:
    if name in conditions.LOW_BIT_USES:
        return f"is compared in its low {conditions.LOW_BIT_USES[name]} bits only"
    if name in conditions.FLOAT_USES:
        free = (
            "NaN bits, flushing and a zero's sign" if conditions.FLOAT_USES[name] else "NaN bits and flushing"
        )
        return f"is read only as a float, so {free} may differ"
    if name in conditions.NO_WRAP:
        return f"does not overflow as {'a signed' if conditions.NO_WRAP[name] else 'an unsigned'} number"
    return _no_constraint(name, on_variable=False)


def _about_variables(rule: Rule, sizing: Sizing) -> Iterator[str]:
    first = {node.name: node for node in reversed(occurrences(rule.search))}
    floats = {
        operand
        for node in expressions(rule.search)
        for operand, kind in zip(node.operands, sizing.opcode(node).inputs, strict=True)
        if kind.is_float or sizing.opcode(node).moves
    }
    for node in occurrences(rule.search):
        if node is not first[node.name] and not rule.release.conditions_checked_everywhere:
            if node.condition and node.condition != first[node.name].condition:
                yield f"nothing from {node}: this release checks only a variable's first occurrence"
            continue
        if node.is_constant:
            yield f"{node.name} is a constant"
        if node.size:
            yield f"{node.name} has {node.size} bit{'s' * (node.size > 1)}"
        if node.kind == "bool":
            yield f"{node.name} is a boolean: zero or all ones"
        if node.condition:
            yield f"{node.name} {_value_words(rule, node.condition, node in floats)} ({node.condition})"


def _named(node: Expression) -> str:
    operands = (
        x.name if isinstance(x, Variable) else x if isinstance(x, Constant) else "..." for x in node.operands
    )
    return f"{node.opcode}({', '.join(map(str, operands))})"


def _about_instructions(rule: Rule, sizing: Sizing) -> Iterator[str]:
    licence = licence_of(rule, sizing)
    for node in expressions(rule.search):
        if node.size:
            yield f"{_named(node)} has {node.size} bit{'s' * (node.size > 1)}"
        if node.condition:
            yield f"{_named(node)} {_use_words(node.condition)} ({node.condition})"
        covered = expressions(node if rule.release.markers_are_scoped else rule.search)
        for marker, words in _MARKERS.items():
            relaxes = marker in (INEXACT, CONTRACT) and marker in node.flags
            if relaxes and not licence.inexact.isdisjoint(covered):
                yield f"{'the whole search' if rule.search in covered else _named(node)} {words} ({marker})"
            elif marker in licence.flags[node]:
                yield f"{_named(node)} {words} ({marker})"
            elif marker in node.flags:
                yield f"nothing from {marker} on {_named(node)}: Mesa's matcher does not enforce it there"


def assumptions(rule: Rule, sizing: Sizing) -> list[str]:
    lines = [*_about_variables(rule, sizing), *_about_instructions(rule, sizing)]
    literals = [node.value for node in nodes(rule.search) if isinstance(node, Constant)]
    if any(isinstance(value, float) and value == 0 for value in literals):
        both = rule.release.zero_matches_both_signs
        lines.append(f"a literal zero matches {'both zeros' if both else 'only the zero of its own sign'}")
    if rule.when:
        lines.append(f"the matched values satisfy: {rule.when}")
    if rule.condition != "true":
        kind = "lowering" if enabling(rule.condition).is_lowering else "rule"
        lines.append(f"the {kind} is enabled: {rule.condition}")
    return list(dict.fromkeys(lines))
