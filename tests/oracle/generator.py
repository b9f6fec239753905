"""Random rules, many of them right and most of the others nearly so; and mutants of given rules."""

import ast
import configparser
from dataclasses import replace
from functools import cache
from pathlib import Path

from support.mutation import changes, substituted

from verirules.opcodes.releases import release_named
from verirules.rules.pattern import Constant, Expression, Variable, expressions, nodes, occurrences
from verirules.rules.syntax import parse_rule

from . import helpers
from .program import can_keep
from .sizes import opcode_for

HOLES = {"X": "float", "Y": "float", "Z": "float", "I": "int", "J": "int", "P": "bool", "Q": "bool"}
VARIABLES = {"float": "abc", "int": "ij", "bool": "pq"}
# Written the same on both sides, around the parts that change.
CONTEXTS = {
    "float": "fadd(X, Y); fmul(X, Y); fneg(X); fabs(X); fmax(X, Y); fsat(X); frcp(X); ffloor(X); "
    "bcsel(P, X, Y); bcsel(P, X, Y); ffma(X, Y, Z); b2f(P)",
    "int": "iadd(I, J); isub(I, J); iand(I, J); umin(I, J); bcsel(P, I, J); iand(X, I); b2i(P)",
    "bool": "flt(X, Y); feq(X, Y); ilt(I, J); ieq(I, J); ieq(X, Y); iand(P, Q); ior(P, Q); inot(P)",
}
MARKERS = [{"~"}] * 4 + [{"contract"}] * 3 + [{"nsz"}, {"nsz"}, {"nnan"}, {"ninf"}, {"nnan", "ninf", "nsz"}]
MARKERS += [{"contract", "nsz"}, {"contract", "nnan", "ninf", "nsz"}]
FLOAT_CONDITIONS = [*helpers.EXCLUDED_CLASSES, "is_created_as_float"]
INTEGER_CONDITIONS = [
    *sorted({*helpers.OF_CONSTANTS, *helpers.SIXTEEN_BIT_SCALES, *helpers.OF_INTEGERS} - helpers.ON_FLOATS),
    *("is_not_const_zero", "is_not_negative", "is_not_negative", "is_gt_zero"),
]
USES = [*helpers.LOW_BITS_USED, *[*helpers.FLOAT_USES, "r300_is_only_used_as_float"] * 2]
ENABLING = [
    "!nir_is_denorm_flush_to_zero(info->float_controls_execution_mode, {})",
    "!nir_is_denorm_flush_to_zero(0, {})",
    "!nir_is_rounding_mode_rtz(info->float_controls_execution_mode, {})",
    "!nir_is_denorm_preserve(info->float_controls_execution_mode, {})",
]


def _tuples(text):
    """`fadd(X, 1.0)` as a rule file writes it."""

    def convert(node):
        if isinstance(node, ast.Call):
            return (node.func.id, *map(convert, node.args))
        if isinstance(node, ast.Name):
            return node.id if node.id in HOLES else float(node.id)
        return ast.literal_eval(node)

    return convert(ast.parse(text.strip(), mode="eval").body)


@cache
def _temptations():
    file = configparser.ConfigParser(allow_no_value=True, delimiters=["="])
    file.optionxform = str
    file.read(Path(__file__).with_name("temptations.txt"))
    return {kind: [[*map(_tuples, line.split("->"))] for line in file[kind]] for kind in file.sections()}


def _sides(kind, depth, size, chooser, changing):
    """A search and its replacement. With `changing`, they differ somewhere."""
    if not changing and (depth <= 0 or chooser.random() < 0.65):
        name = chooser.choice(VARIABLES[kind])
        return f"{name}@{1 if kind == 'bool' else size}", name
    if kind == "other" or chooser.random() < (0.3 if not changing else 0.65 if depth > 1 else 1):
        shapes, changing = chooser.choice(_temptations()[kind]), False
    else:
        shapes = [_tuples(chooser.choice(CONTEXTS[kind].split(";")))] * 2
    filled = {}

    def fill(shape, side):
        if isinstance(shape, tuple):
            return (shape[0], *(fill(operand, side) for operand in shape[1:]))
        if shape in HOLES and shape not in filled:
            filled[shape] = _sides(HOLES[shape], depth - 1, size, chooser, changing and not filled)
        return filled[shape][side] if shape in HOLES else shape

    return fill(shapes[0], 0), fill(shapes[1], 1)


def _decorated(node, chooser, share, done):
    """With markers and conditions. Equal subpatterns mostly get the same."""
    if isinstance(node, Constant):
        return node
    if str(node) in done and isinstance(node, Expression) and chooser.random() < 0.7:
        return _copy(done[str(node)])
    if isinstance(node, Variable):
        if node.condition or node.size == 1 or chooser.random() > 0.1:
            return node
        conditions = FLOAT_CONDITIONS if node.name in "abcmn" else INTEGER_CONDITIONS
        return replace(node, condition=chooser.choice(conditions))
    result = replace(node, operands=tuple(_decorated(x, chooser, share, done) for x in node.operands))
    if chooser.random() < (share if can_keep(opcode_for(node.opcode)) else share / 8):
        result = replace(result, flags=frozenset(chooser.choice(MARKERS)))
    elif node.opcode in ("iadd", "isub", "imul", "ishl", "ineg") and chooser.random() < 0.5:
        result = replace(result, condition=chooser.choice(helpers.WRAP_FLAGS))
    done[str(node)] = result
    return result


def _copy(node):
    if isinstance(node, Expression):
        return replace(node, operands=tuple(map(_copy, node.operands)))
    return replace(node)


def random_rule(chooser):
    size = chooser.choice([32] * 6 + [16, 16, 64])
    kind = chooser.choices(["float", "int", "bool", "other"], [10, 5, 4, 1])[0]
    raw = _sides(kind, chooser.choice([1, 1, 2, 2, 3]), size, chooser, changing=True)
    # A rule that returns a float as it is must say why nothing needs flushing.
    excuse_share = 0.4 if kind == "float" and isinstance(raw[1], str) else 0.06
    if chooser.random() < excuse_share:
        raw = (*raw, chooser.choice(ENABLING).format(size))
    rule = parse_rule(raw, release_named(None))
    search = _decorated(rule.search, chooser, chooser.choice([0.2, 0.5]), {})
    if not search.condition and chooser.random() < 1.5 * excuse_share:
        search = replace(search, condition=chooser.choice(USES))
    return replace(rule, search=search)


def _changes_of_meaning(node, rule, chooser):
    """Changes to what a match guarantees. `changes` has those to what is computed."""
    in_search = any(node is part for part in nodes(rule.search))
    if isinstance(node, Variable):
        if not in_search:
            yield replace(node, swizzle=chooser.choice([(0,), (1, 0), (0, 1)]))
            yield Variable(chooser.choice(occurrences(rule.search)).name)
        elif node.condition:
            floats = node.condition in helpers.ON_FLOATS
            yield replace(node, condition=chooser.choice(FLOAT_CONDITIONS if floats else INTEGER_CONDITIONS))
    if isinstance(node, Expression):
        if in_search and (node.flags or can_keep(opcode_for(node.opcode))):
            yield replace(node, flags=frozenset(chooser.choice(MARKERS)))
        if in_search and node.flags and (inner := expressions(node)[1:]):
            lower = chooser.choice(inner)
            yield replace(substituted(node, lower, replace(lower, flags=node.flags)), flags=frozenset())
        if node is not rule.search:
            yield chooser.choice(node.operands)
        if node.opcode[3:] in ("16", "mp"):
            yield replace(node, opcode=node.opcode[:3] + ("mp" if node.opcode[3:] == "16" else "16"))


def mutant_of(rule, chooser):
    """The rule with one small change. It may be ill-formed."""
    parts = [*nodes(rule.search), *nodes(rule.replace)]
    options = [(old, new) for old in parts for _, new in changes(old, chooser)]
    options += [(old, new) for old in parts for new in _changes_of_meaning(old, rule, chooser)]
    old, new = chooser.choice(options or [(None, None)])
    return replace(
        rule, search=substituted(rule.search, old, new), replace=substituted(rule.replace, old, new)
    )
