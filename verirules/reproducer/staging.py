"""A failure as a program on which the rule can fire.

Each variable is loaded, so that nothing folds, unless the rule asks for a constant. A condition on a value is
made evident to the compiler by operations that leave the counterexample as it is.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_

from ..ir.flags import EXCLUDED_BY, GUARANTEES, WRAP_FLAGS
from ..ir.program import IDENTITY, OPAQUE, Function, Instruction, constant, move
from ..lint.terms import build
from ..opcodes.context import Context
from ..opcodes.opcode import NSZ
from ..opcodes.table import OPCODES
from ..prove.witness import describe
from ..rules.pattern import Constant, Expression, Node, Variable, expressions, occurrences
from ..semantics.condition_lookup import condition_of
from ..semantics.conditions import CONDITIONS
from ..semantics.guarantees import assumed, built_bits
from ..semantics.site import OperandUse
from ..solve.bits.stages import decide
from ..solve.budget import Budget
from ..terms.formats import FORMATS
from ..terms.graph import Term, all_of, const, var
from .failures import FailingInput

# An operation that changes nothing, given this second operand at each size.
_NEUTRAL: dict[str, Callable[[int], int]] = {
    "fmul": lambda size: FORMATS[size].one,
    "fadd": lambda size: FORMATS[size].sign,
    "iadd": lambda size: 0,
    "ior": lambda size: 0,
    "iand": lambda size: (1 << size) - 1,
}
_PRODUCTS = frozenset({"is_fmul", "is_created_as_float", "can_add_output_modifier"})
_SECOND_USE = frozenset({"is_used_more_than_once", "has_multiple_uses"})
# The plain program does not meet these, and nothing is added for them.
_NOT_ARRANGED = frozenset(
    {"is_used_by_if", "is_only_used_by_if", "is_undef", "xz_components_unused", "is_ubo_or_input"}
)
# Steps that bound a value by the counterexample's own. Range analysis follows each of them.
_BOUNDS = [("fmax",), ("fmin",), ("fmax", "fmin"), ("ffloor",), ("fmax", "ffloor")]
_PROOF_SECONDS = 1.0


@dataclass
class Input:
    name: str
    load: Instruction
    bits: tuple[int, ...]


@dataclass
class StagedProgram:
    inputs: list[Input] = field(default_factory=list)
    outputs: list[Instruction] = field(default_factory=list)  # the result, then what needs a second use
    unmet: list[str] = field(default_factory=list)  # conditions of the rule that may not hold

    @property
    def result(self) -> Instruction:
        return self.outputs[0]

    def body(self) -> list[Instruction]:
        """All but the loads, operands first."""
        found: dict[Instruction, None] = {}

        def visit(value: Instruction) -> None:
            if value not in found and value.op != OPAQUE:
                for operand in value.operands:
                    visit(operand)
                found[value] = None

        for output in self.outputs:
            visit(output)
        return list(found)

    def insert_into(self, function: Function) -> None:
        """The function loads each input and each output, and then stores the outputs that it loaded."""
        loads = [x for x in function.instructions() if x.op == OPAQUE and x.size]
        real = {given.load: load for given, load in zip(self.inputs, loads, strict=False)}
        placeholders, body = loads[len(self.inputs) :], self.body()
        block = loads[0].block
        assert block
        for value in body:
            value.operands = [real.get(operand, operand) for operand in value.operands]
            value.attach(block)
        end = block.instructions.index(loads[-1]) + 1
        block.instructions[end:end] = body
        for placeholder, output in zip(placeholders, self.outputs, strict=True):
            placeholder.replace_uses(real.get(output, output))
            placeholder.detach()
            block.instructions.remove(placeholder)
        function.changed = True


def operation(op: str, *operands: Instruction, size: int = 0) -> Instruction:
    """A per-component instruction that gives up no guarantee."""
    first = operands[0]
    flags = GUARANTEES if OPCODES[op].carries else 0
    swizzles = [IDENTITY[first.lanes]] * len(operands)
    return Instruction(op, size or first.size, first.lanes, list(operands), swizzles, flags)


def splat(bits: int, like: Instruction, size: int = 0) -> Instruction:
    return constant(size or like.size, (bits,) * like.lanes)


class _Stage:
    def __init__(self, failure: FailingInput, in_memory: bool) -> None:
        self.replay = failure.obligation.replayed(failure.model)
        self.instance, self.in_memory = self.replay.instance, in_memory
        self.rule, self.guarantees = self.instance.rule, self.instance.guarantees
        self.program = StagedProgram()
        self.variables = {
            name: self._variable(name, tuple(bits))
            for name, bits in describe(failure.obligation, failure.model).inputs.items()
        }

    def _load(self, name: str, size: int, bits: tuple[int, ...]) -> Instruction:
        is_widened = size == 1 and self.in_memory
        load = Instruction(OPAQUE, 32 if is_widened else size, len(bits), [])
        self.program.inputs.append(Input(name, load, bits))
        return operation("ine", load, splat(0, load), size=1) if is_widened else load

    def _through(self, op: str, value: Instruction) -> Instruction:
        bits = (_NEUTRAL[op](value.size),) * value.lanes
        return operation(op, value, self._load(f"neutral_{len(self.program.inputs)}", value.size, bits))

    def _variable(self, name: str, bits: tuple[int, ...]) -> Instruction:
        uses = [
            (parent, node, kind)
            for parent, node, kind in self.guarantees.operands()
            if isinstance(node, Variable) and node.name == name
        ]
        size = self.instance.sizing[uses[0][1]]
        checked = [(node, kind.base) for _, node, kind in uses if node in self.guarantees.checked]
        conditions = [assumed(self.rule, node) for node, _ in checked]
        is_index = any(
            parent.opcode.startswith(("extract_", "insert_")) and node is parent.operands[1]
            for parent, node, _ in uses
        )
        needs_constant = any(x.needs_constant or x.whole_vector for x in conditions)
        if name in self.guarantees.constants or needs_constant or is_index:
            return constant(size, bits)
        steps = self._evidence([x for x in checked if x[0].condition not in _PRODUCTS], size, bits)
        if steps is None:
            return constant(size, bits)
        value = self._load(name, size, bits)
        if size > 1 and any(node.kind == "bool" for node, _ in checked):
            value = operation("ine32", value, splat(0, value))
        for step in steps:
            operands = [value, constant(size, bits)]
            value = operation(step, *operands[: len(OPCODES[step].inputs)])
        is_product = any(node.condition in _PRODUCTS for node, _ in checked)
        return self._through("fmul", value) if is_product and size in FORMATS else value

    def _evidence(
        self, uses: Sequence[tuple[Variable, str]], size: int, bits: tuple[int, ...]
    ) -> tuple[str, ...] | None:
        """Steps after which any value meets the conditions, and the counterexample is unchanged."""
        tests = [(test, base) for node, base in uses if (test := assumed(self.rule, node).each_lane)]

        def after(steps: tuple[str, ...], value: Term, own: int) -> Term:
            for step in steps:
                operands = [[value], [const(own, size)]][: len(OPCODES[step].inputs)]
                (value,), _ = OPCODES[step].apply(Context(self.rule.release, self.replay.mode), operands)
            return value

        def suffice(steps: tuple[str, ...], own: int) -> bool:
            value = after(steps, var("x", size), own)
            holds = all_of(test(value, OperandUse(base, self.rule.release, False)) for test, base in tests)
            keeps = after(steps, const(own, size), own).value == own
            return keeps and decide(holds, Budget(_PROOF_SECONDS)).proved

        is_float = size in FORMATS and any(base == "float" for _, base in tests)
        tried: list[tuple[str, ...]] = [(), *(_BOUNDS if is_float else [("iand",)])]
        return next((steps for steps in tried if all(suffice(steps, own) for own in bits)), None)

    def _leaf(self, node: Variable | Constant, lanes: int) -> Instruction:
        if isinstance(node, Variable):
            value = self.variables[node.name]
            if not node.swizzle or node in occurrences(self.rule.search):  # the matcher ignores a swizzle
                return value
            return move(value, (*node.swizzle, *[0] * lanes)[:lanes])
        size = self.instance.sizing[node]
        matched = [
            value.number.value for (owner, _), value in self.replay.search.values.items() if owner is node
        ]
        bits = matched[0] if matched else built_bits(node, size)
        assert bits is not None
        return constant(size, (bits,) * lanes)

    def _flags(self, node: Expression) -> int:
        """Every guarantee that the rule tolerates, so that few other rules apply."""
        waived = self.guarantees.required.get(node, frozenset())
        flags = GUARANTEES & ~reduce(or_, (EXCLUDED_BY[marker] for marker in waived), 0)
        flags = flags if self.instance.sizing.opcode(node).carries else 0
        return flags | WRAP_FLAGS.get(assumed(self.rule, node).no_wrap or "", 0)

    def _as_used(self, root: Instruction) -> Instruction:
        """The result as the users that the rule asks for see it."""
        users, name = self.guarantees.users, self.rule.search.condition or ""
        only_user = name.partition("is_only_used_by_")[2]
        if users.low_bits:
            return operation("iand", root, splat((1 << min(users.low_bits, root.size)) - 1, root))
        if users.holds_floats:
            product = self._through("fmul", root)
            if users.hides_zero_sign:
                product.flags &= ~EXCLUDED_BY[NSZ]
            return product
        return self._through(only_user, root) if only_user in _NEUTRAL else root

    def _conditioned(self) -> Iterator[tuple[Expression, Variable | Expression]]:
        """Each node of the search that has a condition, after the instruction that the condition looks at."""
        for parent in expressions(self.rule.search):
            named: list[Variable | Expression] = [
                parent,
                *(x for x in parent.operands if isinstance(x, Variable)),
            ]
            yield from ((parent, node) for node in named if node.condition)

    def build(self, side: Node) -> StagedProgram:
        program, sizing = self.program, self.instance.sizing
        values = build(side, self.rule, sizing, self.instance.lanes, self._leaf)
        for node in expressions(side):
            values[node].opcode, values[node].flags = sizing.opcode(node), self._flags(node)
        root, lanes = values[side], self.instance.lanes
        component = side.component if isinstance(side, Expression) else None
        if component is not None or root.lanes != lanes:
            root = move(root, IDENTITY[lanes] if component is None else (component,) * lanes)
        program.outputs = [self._as_used(root)]
        for parent, conditioned in self._conditioned():
            name = str(conditioned.condition)
            if name in _SECOND_USE and parent in values:
                program.outputs.append(values[parent])
            elif name in _NOT_ARRANGED or name not in CONDITIONS or not condition_of(self.rule, conditioned):
                program.unmet.append(name)
        if self.in_memory:
            program.outputs = [operation("b2i32", x, size=32) if x.size == 1 else x for x in program.outputs]
        return program


def staged(failure: FailingInput, side: Node, in_memory: bool) -> StagedProgram:
    """One side of the rule on the failure's inputs. `in_memory` loads and stores booleans as 32-bit words."""
    return _Stage(failure, in_memory).build(side)
