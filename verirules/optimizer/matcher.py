"""Matching the shape of a search: opcodes, literals, `#`, repeated variables and swizzles.

A search becomes a short Python function, since most attempts fail within two comparisons. For
`iadd(ineg(a), a)` it is, in outline:

    def match(n0, accept):
        for i0 in (0, 1):
            n1 = n0.operands[i0]
            if n1.op != 'ineg': continue
            n2 = n1.operands[0]
            n3 = n0.operands[1 - i0]
            if n3 is not n2: continue
            if found := accept(sizes, (n0, n1, n2, n3), swizzles): return found
"""

from collections.abc import Callable
from typing import Any

from ..ir.program import CONSTANT, IDENTITY, Instruction, Swizzle, pick
from ..opcodes.conversion import INTEGER_SIZES
from ..opcodes.table import UNSIZED_CONVERSIONS
from ..rules.pattern import Constant, Expression, Node, Rule, Variable, nodes, signature_of
from ..rules.sizes import Shape
from ..semantics.guarantees import literal_bits

MAX_COMMUTATIVE = 8  # as in Mesa, later nodes are tried one way only

# Gets `Sizing.sizes`, and the value and swizzle of each node of the search in the order of `nodes`.
Accept = Callable[[tuple[int, ...], tuple[Instruction, ...], tuple[Swizzle, ...]], Any]
Matcher = Callable[[Instruction, Accept], Any]


def ops_of(node: Expression, rule: Rule) -> list[str]:
    """The opcodes of the IR that a node stands for."""
    if node.opcode in UNSIZED_CONVERSIONS:
        return [f"{node.opcode}{size}" for size in UNSIZED_CONVERSIONS[node.opcode]]
    return ["ffma_weak" if node.opcode == "ffma" and not rule.release.ffma_is_fused else node.opcode]


def _literal(node: Constant, rule: Rule) -> frozenset[tuple[int, int]]:
    """Each size and bit pattern that the constant matches."""
    return frozenset((size, bits) for size in INTEGER_SIZES for bits in literal_bits(node, size, rule))


def _uniform(value: Instruction, swizzle: Swizzle) -> int | None:
    first, *others = pick(value.value, swizzle)
    return first if others.count(first) == len(others) else None


class _Source:
    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.number = {node: index for index, node in enumerate(nodes(rule.search))}
        self.names: dict[str, Any] = {"IDENTITY": IDENTITY, "pick": pick, "uniform": _uniform}
        self.lines = ["def match(n0, accept):"]
        self.loops = 0
        self.bound: dict[str, int] = {}
        self.swizzles: list[str] = []  # worked out late, since most attempts never need them

    def add(self, line: str) -> None:
        self.lines.append(" " * (self.loops + 1) + line)

    def fail_if(self, condition: str) -> None:
        self.add(f"if {condition}: {'continue' if self.loops else 'return None'}")

    def expression(self, node: Expression) -> None:
        at, opcode = self.number[node], signature_of(node)
        if node.component is not None:
            self.swizzles.append(f"?w{at} != ({node.component},)")
        elif opcode.output.lanes and at:
            self.swizzles.append(f"?w{at} != IDENTITY[len(w{at})]")
        places = [str(index) for index in range(len(node.operands))]
        if opcode.commutative and self.loops < MAX_COMMUTATIVE:
            self.add(f"for i{at} in (0, 1):")
            self.loops += 1
            places[:2] = f"i{at}", f"1 - i{at}"
        for operand, place, kind in zip(node.operands, places, opcode.inputs, strict=True):
            self.add(f"n{self.number[operand]} = n{at}.operands[{place}]")
            own = f"n{at}.swizzles[{place}]"
            self.operand(operand, own if kind.lanes or not at else f"pick({own}, w{at})")
        for operand in node.operands:
            if isinstance(operand, Expression):
                self.expression(operand)

    def operand(self, node: Node, swizzle: str) -> None:
        at = self.number[node]
        self.swizzles.append(f"w{at} = {swizzle}")
        if isinstance(node, Expression):
            self.names[f"OPS{at}"] = frozenset(ops_of(node, self.rule))
            self.fail_if(f"n{at}.op not in OPS{at}")
        elif isinstance(node, Constant):
            self.names[f"BITS{at}"] = _literal(node, self.rule)
            self.fail_if(
                f"not n{at}.value or n{at}.lanes == 1 and (n{at}.size, n{at}.value[0]) not in BITS{at}"
            )
            self.swizzles.append(f"?n{at}.lanes > 1 and (n{at}.size, uniform(n{at}, w{at})) not in BITS{at}")
        else:
            if node.is_constant:
                self.fail_if(f"not n{at}.value")
            if (first := self.bound.setdefault(node.name, at)) != at:
                self.fail_if(f"n{at} is not n{first}")
                self.swizzles.append(f"?w{at} != w{first}")

    def finish(self, shape: Shape) -> str:
        self.add("w0 = IDENTITY[n0.lanes]")
        for step in self.swizzles:
            if step.startswith("?"):
                self.fail_if(step[1:])
            else:
                self.add(step)
        matched = {shape.class_of[node]: f"n{at}.size" for node, at in self.number.items()}
        for node, at in self.number.items():  # a replacement can join fixed sizes that nothing else ties
            if len(choices := shape.choices[shape.class_of[node]]) == 1:
                self.fail_if(f"n{at}.size != {choices[0]}")
        sizes = "".join(f"{matched.get(group, choices[0])}," for group, choices in enumerate(shape.choices))
        values, swizzles = ("".join(f"{letter}{at}," for at in self.number.values()) for letter in "nw")
        self.add(f"if found := accept(({sizes}), ({values}), ({swizzles})): return found")
        return "\n".join(self.lines)


def compile_search(rule: Rule, shape: Shape) -> Matcher:
    """The caller checks the root's opcode. No text of the rule gets into the code, only numbers."""
    source = _Source(rule)
    if not shape.any_lane_count:
        source.fail_if(f"n0.lanes not in {shape.lane_counts}")
    source.expression(rule.search)
    exec(source.finish(shape), source.names)
    matcher: Matcher = source.names["match"]
    return matcher


def could_match(rule: Rule, op: str, operand_ops: tuple[str, ...]) -> bool:
    """Whether the search can match an instruction whose operands have these opcodes."""

    def fits(node: Node, found: str) -> bool:
        if isinstance(node, Expression):
            return found in ops_of(node, rule)
        return found == CONSTANT or (isinstance(node, Variable) and not node.is_constant)

    operands = rule.search.operands
    return len(operands) == len(operand_ops) and any(
        all(map(fits, order, operand_ops)) for order in signature_of(rule.search).orders(operands)
    )
