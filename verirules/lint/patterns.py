"""A rule's search, with what is needed to compare it with others."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count

from ..ir.program import Instruction
from ..optimizer.matcher import MAX_COMMUTATIVE, Matcher, compile_search
from ..rules.pattern import Constant, Expression, Node, Rule, Variable, expressions, nodes, signature_of
from ..rules.sizes import Shape, Sizing
from ..semantics.guarantees import Guarantees, literal_bits, shape_of
from ..semantics.when import constant_types


class Pattern:
    """A well-formed rule, ready to be compared. Raises InputError for any other."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.proved_shape = shape_of(rule)
        if rule.when is not None:
            constant_types(rule, self.proved_shape.widest)  # refuses a constant of unclear type

    @cached_property
    def shape(self) -> Shape:
        return self.proved_shape.as_matched

    @cached_property
    def checked(self) -> frozenset[Variable]:
        return self.guarantees(self.shape.widest).checked

    @cached_property
    def constants(self) -> frozenset[str]:
        return self.guarantees(self.shape.widest).constants

    def guarantees(self, sizing: Sizing) -> Guarantees:
        return Guarantees(self.rule, self.shape, sizing)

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
