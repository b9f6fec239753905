"""Applying a rule to the programs that it matches, until one of them shows a difference."""

import re
from collections import Counter
from itertools import product

from verirules.opcodes.context import FloatMode
from verirules.rules.pattern import Constant, Expression, Variable, expressions, nodes

from .building import Layout, build, has_range_test, random_sizing, size_choices
from .program import FLOAT_SIZES, can_keep, instructions_in, why_invalid
from .refinement import Comparison, Difference
from .rewriting import match
from .sizes import opcode_for, written_sizes

MODES = ("ieee", "ftz", "rtz")
_QUERY = re.compile(r"(!?)nir_is_(\w+)\([\w>.-]*float_controls_execution_mode, *(\d+)\)")
# With these options the back end rounds halves toward zero where the shader leaves it open.
_TRUNCATE_HALVES = ("options->has_pack_half_2x16_rtz", "options->force_f2f16_rtz")
_WIDENINGS = {"float": ["f2f32"], "int": ["i2i32", "u2u32"], "uint": ["i2i32", "u2u32"]}


def is_within_reach(rule):
    """Whether the rule is well formed, and written in the language of Mesa 26.2."""
    if rule.syntax_error or rule.when or rule.own_conditions or rule.release.version != (26, 2):
        return False
    for node in (*nodes(rule.search), *nodes(rule.replace)):
        if isinstance(node, Variable) and node.kind:
            return False
        if isinstance(node, Expression):
            opcode = opcode_for(node.opcode)
            if opcode is None or len(opcode.inputs) != len(node.operands):
                return False
    return True


def _sizes_of_floats(parts):
    return {size for opcode, size in parts for size in opcode.float_sizes(size) if size in FLOAT_SIZES}


def is_enabled(rule, mode):
    """Only a query that the whole condition depends on is read. Options can have any value."""
    for clause in rule.condition.split("&&") if "||" not in rule.condition else ():
        if clause.strip() in _TRUNCATE_HALVES and 16 not in mode.toward_zero:
            return False
        if query := _QUERY.fullmatch(clause.strip()):
            negated, name, size = query[1], query[2], int(query[3])
            flushes, truncates = size in mode.flush, size in mode.toward_zero
            # A shader may also ask for neither, so only these answers are certain.
            true = {"denorm_flush_to_zero": flushes, "rounding_mode_rtz": truncates}
            false = {"denorm_preserve": flushes, "rounding_mode_rtne": truncates}
            if name in true and true[name] == bool(negated):
                return False
            if false.get(name) and not negated:
                return False
    return True


def random_mode(name, programs, random):
    """All float sizes of the programs are in the mode, or some."""
    parts = [
        (instruction.opcode, value.size)
        for program in programs
        for instruction in instructions_in(program)
        for value in (instruction, instruction.sources[0].value)
    ]
    sizes = sorted(_sizes_of_floats(parts))
    some = [size for size in sizes if random.random() < 0.5] if random.random() < 0.3 else []
    return FloatMode.named(name, frozenset(some or sizes))


def layouts(rule, random):
    """A scalar, a vector, and whatever else could matter to this rule."""
    parts = list(nodes(rule.search))
    found = [Layout(), Layout(lanes=int(random.integers(2, 5)))]
    if max(Counter(node.opcode for node in expressions(rule.search)).values()) > 1:
        found.append(Layout(shared=True))
        if not all(isinstance(node, Constant | Expression) for node in parts):
            found.append(Layout(shared=True, aliased=True))
    if any(map(has_range_test, parts)):
        found.append(Layout(waived=True))
    return found


def sizings(rule, count, random):
    """Up to `count` different ones."""
    classes, choices = size_choices(rule.search, written_sizes(rule))
    drawn = filter(None, (random_sizing(classes, choices, random) for _ in range(4 * count)))
    return list({tuple(sizing.sizes.values()): sizing for sizing in drawn}.values())[:count]


def compare(before, after, guards, mode, random, inherit=False):
    if fault := why_invalid(after):
        return Difference(before, after, mode, f"invalid: {fault}")
    return Comparison(before, after, guards, mode, random, inherit).difference()


class Check:
    """`claim` tells which matches are said to be right; the others are left out."""

    def __init__(self, rule, random, mode_names=MODES, claim=lambda found, mode_name: True):
        self.rule, self.random, self.mode_names, self.claim = rule, random, mode_names, claim
        self.programs = 0
        narrowing = [
            opcode_for(x.opcode) for x in expressions(rule.replace) if opcode_for(x.opcode).unnarrowed
        ]
        self.widenings = _WIDENINGS[narrowing[0].output.base] if narrowing else []

    def inherited_difference(self, sizings):
        """With only the flags that Mesa gives new instructions. Almost any regrouping can overflow, so
        relaxed rules are left out.
        """
        if any(node.flags & {"~", "contract"} for node in expressions(self.rule.search)):
            return None
        if not any(can_keep(opcode_for(node.opcode)) for node in expressions(self.rule.replace)):
            return None
        cases = (self.case(sizing, self.mode_names[0], Layout(), inherit=True) for sizing in sizings)
        return next(filter(None, cases), None)

    def difference(self, sizings):
        """Each sizing is tried in each mode on scalars, and each other layout once or more."""
        plain, *others = layouts(self.rule, self.random)
        cases = [(sizing, name, plain) for sizing, name in product(sizings, self.mode_names)]
        for layout in others if cases else ():
            chosen = self.random.permutation(len(sizings) * len(self.mode_names))[: len(sizings)]
            cases += [(*cases[index][:2], layout) for index in chosen]
        return next(filter(None, (self.case(*case) for case in cases)), None)

    def case(self, sizing, mode_name, layout, inherit=False):
        for widening in (None, *self.widenings):
            built = build(self.rule.search, sizing, layout, self.random, widening)
            found = built and match(self.rule, built[1], built[0])
            if not found:
                continue
            before, after = found.program, found.rewritten()
            mode = random_mode(mode_name, [before, after], self.random)
            repeats_ieee = mode == FloatMode() and layout == Layout() and mode_name != self.mode_names[0]
            if repeats_ieee or not (is_enabled(self.rule, mode) and self.claim(found, mode_name)):
                continue
            self.programs += 1
            if difference := compare(before, after, found.guards, mode, self.random, inherit):
                return difference
        return None
