"""Each built-in rule rewrites a program made from its own search, and the check agrees."""

from itertools import product

from support.shader_tools import built_in, built_in_rules

import verirules
from verirules.ir.dominance import order_blocks
from verirules.ir.flags import NO_SIGNED_WRAP, NO_UNSIGNED_WRAP
from verirules.ir.program import IDENTITY, OPAQUE, Block, FloatControls, Function, Instruction, constant
from verirules.ir.validate import use_lists_agree, validate
from verirules.optimizer.export import is_nir
from verirules.rules.pattern import Constant, Variable, expressions, occurrences
from verirules.run.ledger import find_proofs
from verirules.semantics.guarantees import assumed, shape_of
from verirules.terms.formats import FORMATS

# Values that meet each condition. `x` is an input, and a number in a tuple is a shift count.
MEETING = {
    "is_pos_power_of_two": 4,
    "is_const_bitmask": 0x7F,
    "is_fmul": ("fmul", "x", "x"),
    "is_created_as_float": ("fmul", "x", "x"),
    "is_not_negative": ("fmul", "x", "x"),
    "is_not_negative_or_negative_zero": ("fabs(keeps)", "x"),
    "is_a_number_not_negative": ("fsat", "x"),
    "is_a_number_zero_to_one": ("fmul", ("fsat", "x"), ("fsat", "x")),
    "is_integral": ("ffloor", "x"),
    **{
        f"is_unsigned_multiple_of_{1 << n}": ("iadd", ("ishl", "x", (n,)), ("ishl", "x", (6,)))
        for n in range(1, 7)
    },
}


class Program:
    def __init__(self, rule, sizing, controls, shared):
        self.shared = [x for x in expressions(rule.search)[1:] if shared and not x.condition]
        self.block, self.sizing, self.variables = Block(), sizing, {}
        self.conditions = {x.name: x for x in occurrences(rule.search) if x.condition or x.is_constant}
        root = self.node(rule.search, shape_of(rule).lanes, False)
        if low_bits := assumed(rule, rule.search).low_bits:
            root = self.add(f"u2u{low_bits}", low_bits, [root])
        elif rule.search.condition == "is_only_used_as_float":
            root = self.add("fsin", root.size, [root])
        self.block.append(Instruction(OPAQUE, 0, 0, [root]))
        self.function = Function("example", [self.block], controls)
        order_blocks(self.function)

    def add(self, op, size, operands, lanes=1, flags=0):
        return self.block.append(
            Instruction(op, size, lanes, operands, [IDENTITY[x.lanes] for x in operands], flags)
        )

    def number(self, value, size, lanes=1):
        bits = FORMATS[size].encode(value) if isinstance(value, float) else value % (1 << size)
        return self.block.append(constant(size, (bits,) * lanes))

    def recipe(self, recipe, size, lanes=1):
        if recipe == "x":
            return self.add(OPAQUE, size, [], lanes)
        if isinstance(recipe, int) or len(recipe) == 1:
            return self.number(recipe, size) if isinstance(recipe, int) else self.number(recipe[0], 32)
        operands = [self.recipe(part, size) for part in recipe[1:]]
        operands = [operands[0]] * 2 if recipe[1:] == ("x", "x") else operands
        return self.add(recipe[0].removesuffix("(keeps)"), size, operands, flags=int("keeps" in recipe[0]))

    def node(self, node, lanes, is_float):
        size = self.sizing[node]
        if isinstance(node, Constant):
            return self.number(node.value, size, lanes)
        if isinstance(node, Variable):
            if node.name not in self.variables:
                marked, odd = self.conditions.get(node.name, node), 3 + 2 * len(self.variables)
                if marked.is_constant and marked.condition not in MEETING:
                    self.variables[node.name] = self.number(float(odd) if is_float else odd, size, lanes)
                else:
                    self.variables[node.name] = self.recipe(MEETING.get(marked.condition, "x"), size, lanes)
            return self.variables[node.name]
        opcode = self.sizing.opcode(node)
        operands = [
            self.node(operand, kind.lanes or lanes, kind.is_float or (opcode.moves and is_float))
            for operand, kind in zip(node.operands, opcode.inputs, strict=True)
        ]
        flags = {"no_signed_wrap": NO_SIGNED_WRAP, "no_unsigned_wrap": NO_UNSIGNED_WRAP}.get(
            node.condition, 0
        )
        value = self.add(opcode.name, size, operands, opcode.output.lanes or lanes, flags)
        if node in self.shared:
            self.add(OPAQUE, 0, [value])
        return value


def fires(rule, optimizer):
    ((proofs, _),) = find_proofs([rule], ["ieee"])
    sizings = [x for x in shape_of(rule).sizings() if ("ieee", x.sizes) in proofs]
    modes = [FloatControls(), FloatControls(flush=frozenset(FORMATS))]
    for variant in product(sizings[::-1], modes, [False, True]):
        function = Program(rule, *variant).function
        validate(function)
        fired = optimizer.rewrite(function)
        validate(function)
        assert use_lists_agree(function)
        if rule in fired:
            return True
    return False


def test_every_built_in_rule_fires():
    lowering = dict.fromkeys(["lower_fsign", "lower_flrp16", "lower_flrp32", "lower_flrp64", "avoid_ffma"], 1)
    late = [rule for rule in built_in_rules() if rule.pass_name.startswith("late")]
    optimizers = [
        built_in(),
        verirules.Optimizer(built_in_rules(), check=True, options=lowering),
        verirules.Optimizer(late, check=True),  # what these match can also arise after the main pass
    ]
    nir_rules = filter(is_nir, built_in_rules())  # the others are fired in tests/aco
    silent = [rule for rule in nir_rules if not any(fires(rule, each) for each in optimizers)]
    assert [f"{rule.location}: {rule.text}" for rule in silent] == []
