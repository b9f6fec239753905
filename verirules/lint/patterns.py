"""A rule's search, with what is needed to compare it with others."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count

from ..ir.program import Instruction
from ..opcodes.table import UNSIZED_CONVERSIONS
from ..optimizer.matcher import MAX_COMMUTATIVE, Matcher, compile_search
from ..rules.pattern import Constant, Expression, Node, Rule, Variable, expressions, nodes, occurrences
from ..rules.sizes import Shape, Sizing, infer_shape, signature_of
from ..semantics.when import constant_types
from .terms import literal_bits


def _written_sizes(node: Node) -> Iterator[tuple[Node, Collection[int]]]:
    """The sizes to which the text of a node limits it and its operands."""
    if isinstance(node, Constant):
        yield from [(node, [1])] * isinstance(node.value, bool)
    elif node.size or (isinstance(node, Variable) and node.kind == "bool"):
        yield node, [node.size or 1]
    if isinstance(node, Expression):
        opcode = signature_of(node)
        yield from (
            (x, [kind.size]) for x, kind in zip(node.operands, opcode.inputs, strict=True) if kind.size
        )
        if opcode.output.size:
            yield node, UNSIZED_CONVERSIONS.get(node.opcode, [opcode.output.size])


def _with_wide_booleans(rule: Rule, shape: Shape) -> Shape:
    """Proofs read a boolean of open size as one bit, but the rule matches the wider ones too."""
    choices = [set(rule.release.boolean_sizes if sizes == (1,) else sizes) for sizes in shape.choices]
    for node in shape.class_of:
        for part, sizes in _written_sizes(node):
            choices[shape.class_of[part]].intersection_update(sizes)
    return replace(shape, choices=tuple(tuple(sorted(sizes)) for sizes in choices))


class Pattern:
    """A well-formed rule, ready to be compared. Raises InputError for any other."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.proved_shape = infer_shape(rule)
        if rule.when is not None:
            constant_types(rule, self.proved_shape.widest)  # refuses a constant of unclear type

    @cached_property
    def shape(self) -> Shape:
        return _with_wide_booleans(self.rule, self.proved_shape)

    @cached_property
    def checked(self) -> set[Variable]:
        """The occurrences whose `#` and condition the matcher enforces."""
        every = occurrences(self.rule.search)
        first = {node.name: node for node in reversed(every)}.values()
        return set(every if self.rule.release.conditions_checked_everywhere else first)

    @cached_property
    def constants(self) -> set[str]:
        return {node.name for node in self.checked if node.is_constant}

    @cached_property
    def matcher(self) -> Matcher:
        """For the search with any constant in place of each literal, so that literals can be judged apart."""
        class_of, numbers = dict(self.shape.class_of), count()

        def loosen(node: Node) -> Node:
            new = Variable(str(next(numbers)), is_constant=True) if isinstance(node, Constant) else node
            if isinstance(node, Expression):
                new = replace(node, operands=tuple(map(loosen, node.operands)))
            class_of[new] = class_of[node]
            return new

        search = loosen(self.rule.search)
        assert isinstance(search, Expression)
        return compile_search(replace(self.rule, search=search), replace(self.shape, class_of=class_of))

    @cached_property
    def is_predictable(self) -> bool:
        """False if a match also depends on a `when` clause or on the order of commutative operands."""
        commutative = sum(signature_of(node).commutative for node in expressions(self.rule.search))
        return self.rule.when is None and commutative <= MAX_COMMUTATIVE

    def sizing_of(self, sizes: tuple[int, ...], values: Sequence[Instruction]) -> Sizing | None:
        """For what the matcher found; None if the rule does not match at those sizes."""
        sizing = Sizing(self.shape.class_of, sizes, False)
        matched = zip(nodes(self.rule.search), values, strict=True)
        allowed = all(size in choices for size, choices in zip(sizes, self.shape.choices, strict=True))
        return sizing if allowed and all(sizing[node] == value.size for node, value in matched) else None

    def fits(self, root: Instruction) -> bool:
        """Whether the search has the shape and the sizes of the instruction."""
        return bool(self.matcher(root, lambda sizes, values, _: self.sizing_of(sizes, values)))

    def can_match(self, sizing: Sizing) -> bool:
        literals = (node for node in nodes(self.rule.search) if isinstance(node, Constant))
        return all(literal_bits(node, sizing[node], self.rule) for node in literals)

    def sizings(self) -> list[Sizing]:
        return list(filter(self.can_match, self.shape.sizings()))
