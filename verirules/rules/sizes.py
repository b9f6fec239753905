"""Bit sizes of a rule's nodes, inferred as Mesa's generator infers them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import prod

from ..errors import InputError
from ..opcodes.conversion import FLOAT_SIZES, INTEGER_SIZES
from ..opcodes.forms import opcode_of, sized_opcode
from ..opcodes.opcode import Opcode, Type
from ..opcodes.table import OPCODES, UNSIZED_CONVERSIONS
from .lanes import lanes_of
from .pattern import Constant, Expression, Node, Rule, Variable, expressions, nodes, signature_of

MAX_SIZINGS = 5000
_SIZES_OF = {"float": FLOAT_SIZES, "bool": (1, 8, 16, 32)}


class NeverMatchesError(InputError):
    """Mesa's generator accepts the search, but no valid instruction has its sizes."""


def _listed(sizes: Collection[int]) -> str:
    return " or ".join(map(str, sorted(sizes))) + (" bit" if {*sizes} == {1} else " bits")


@dataclass(frozen=True)
class Sizing:
    """One way of giving every node of a rule a size."""

    class_of: dict[Node, int]
    sizes: tuple[int, ...]
    has_free_bit: bool  # some size that the rule leaves free is 1

    def __getitem__(self, node: Node) -> int:
        return self.sizes[self.class_of[node]]

    def opcode(self, node: Expression) -> Opcode:
        if node.opcode in UNSIZED_CONVERSIONS:
            return sized_opcode(node.form, self[node]) if node.form else OPCODES[f"{node.opcode}{self[node]}"]
        return opcode_of(node.form) if node.form else OPCODES[node.opcode]

    def instruction_size(self, node: Expression) -> int:
        """The size of the opcode's unsized types."""
        kinds = zip(self.opcode(node).inputs, node.operands, strict=True)
        return next((self[operand] for kind, operand in kinds if not kind.size), self[node])


@dataclass(frozen=True)
class Shape:
    """Which nodes share a size, the sizes that each such class can take, and the root's lanes."""

    class_of: dict[Node, int]
    choices: tuple[tuple[int, ...], ...]
    lanes: int  # the most that the search can match, or 1 if there is no limit
    any_lane_count: bool  # the search is per-component all the way
    is_lanewise: bool  # no lane of either side reads another, so one lane stands for any number
    lane_counts: tuple[int, ...]  # those that stand for all that the search can match, least first
    # For each class of booleans whose size is left open, the sizes that it matches besides its choice.
    wide_booleans: tuple[tuple[int, tuple[int, ...]], ...] = ()
    # Sizes that the replacement cannot have and that only `when` can rule out: a node, its size, the fault.
    strays: tuple[tuple[Node, int, str], ...] = ()

    @property
    def widest(self) -> Sizing:
        return Sizing(self.class_of, tuple(map(max, self.choices)), False)

    def with_size(self, node: Node, size: int) -> Sizing:
        sizes = list(self.widest.sizes)
        sizes[self.class_of[node]] = size
        return Sizing(self.class_of, tuple(sizes), False)

    @property
    def as_matched(self) -> "Shape":
        """With every size of a boolean among the choices."""
        wide = dict(self.wide_booleans)
        return replace(self, choices=tuple(x + wide.get(index, ()) for index, x in enumerate(self.choices)))

    def with_wide_booleans(self, sizing: Sizing) -> list[Sizing]:
        """The sizings that differ from this one only in having wider booleans."""
        wide = dict(self.wide_booleans)
        _, *others = product(*((size, *wide.get(index, ())) for index, size in enumerate(sizing.sizes)))
        return [replace(sizing, sizes=sizes) for sizes in others]

    def sizings(self, allowed: Collection[int] | None = None) -> Iterator[Sizing]:
        """`allowed` narrows the sizes that the rule leaves free."""
        free = [len(sizes) > 1 for sizes in self.choices]
        for sizes in product(*self.choices):
            chosen = [size for size, is_free in zip(sizes, free, strict=True) if is_free]
            if allowed is None or all(size in allowed for size in chosen):
                yield Sizing(self.class_of, sizes, 1 in chosen)


class _Class:
    """A set of nodes with one size."""

    def __init__(self, node: Node) -> None:
        self.members = [node]
        self.sizes = set(INTEGER_SIZES)
        self.fixed = self.boolean = False
        self.bound_by: Node | None = None  # a variable or the root: the match decides this size

    @property
    def name(self) -> str:
        return f"the size of {self.bound_by}" if self.bound_by and not self.fixed else _listed(self.sizes)


class _Inference:
    def __init__(self, rule: Rule, floats: Collection[Expression]) -> None:
        self.classes = {node: _Class(node) for root in (rule.search, rule.replace) for node in nodes(root)}
        self.release, self.in_search = rule.release, True
        # What NIR's types allow. Mesa's generator does not check it, so it is applied last.
        self.legal: dict[bool, list[tuple[Node, Collection[int], str]]] = {True: [], False: []}
        self.strays: list[tuple[Node, int, str]] = []
        first: dict[str, Variable] = {}
        for node in self.classes:
            if isinstance(node, Variable):
                self.classes[node].bound_by = node
                self.join(first.setdefault(node.name, node), node, f"variable {node.name!r}")
                if size := node.size or (1 if node.kind == "bool" else None):
                    self.fix(node, size, f"'{node}'")
        self.constrain(rule.search)
        for node in floats:
            self.allow(node, FLOAT_SIZES, str(node.condition))
        self.classes[rule.search].bound_by = self.classes[rule.search].bound_by or rule.search
        self.in_search = False
        self.constrain(rule.replace)
        self.join(rule.search, rule.replace, "the search and the replacement")
        for node in nodes(rule.replace):
            if not (self.classes[node].fixed or self.classes[node].bound_by):
                raise InputError(
                    f"the size of {node} in the replacement is ambiguous; give it one with @bits"
                )
        try:
            for node, sizes, where in self.legal[True]:
                self.limit(node, sizes, where)
        except InputError as error:
            if rule.release.named:
                raise NeverMatchesError(str(error).removeprefix("size clash: ")) from None
            raise
        for node, sizes, where in self.legal[False]:
            matched = self.classes[node].sizes - {1}
            self.limit(node, sizes, where)
            if not matched <= set(sizes) and not self.is_guarded(rule, node):
                message = (
                    f"size clash: {where} needs {_listed(sizes)}, but the search also matches at "
                    f"{_listed(matched - set(sizes))}; fix the size with @bits"
                )
                if rule.when is None:
                    raise InputError(message)
                self.strays += [(node, size, message) for size in matched - set(sizes)]

    def is_guarded(self, rule: Rule, node: Node) -> bool:
        """Whether `node` is a boolean, or has the size of a float literal that the search must match."""
        group = self.classes[node]
        literals = (x for x in nodes(rule.search) if isinstance(x, Constant) and isinstance(x.value, float))
        return group.boolean or any(self.classes[x] is group for x in literals)

    def allow(self, node: Node, sizes: Collection[int], where: str) -> None:
        self.legal[self.in_search].append((node, sizes, where))

    def limit(self, node: Node, sizes: Collection[int], where: str) -> None:
        group = self.classes[node]
        if group.sizes.isdisjoint(sizes):
            raise InputError(
                f"size clash: {where} needs {_listed(sizes)}, but {node} has {_listed(group.sizes)}"
            )
        group.sizes &= set(sizes)

    def fix(self, node: Node, size: int, where: str) -> None:
        group = self.classes[node]
        if not self.in_search and group.bound_by and not group.fixed and size in group.sizes:
            raise InputError(
                f"size clash: {where} needs {_listed([size])}, but the search leaves {group.name} free; "
                f"add @{size} there"
            )
        self.limit(node, [size], where)
        group.fixed = True

    def join(self, a: Node, b: Node, where: str) -> None:
        kept, merged = self.classes[a], self.classes[b]
        if kept is merged:
            return
        if kept.sizes.isdisjoint(merged.sizes):
            raise InputError(
                f"size clash in {where}: {a} has {_listed(kept.sizes)} and {b} has {_listed(merged.sizes)}"
            )
        decided = all(group.fixed or group.bound_by for group in (kept, merged))
        if not self.in_search and decided and not (kept.fixed and merged.fixed):
            raise InputError(
                f"size clash in {where}: {a} has {kept.name} and {b} has {merged.name}, "
                "which the search does not make equal"
            )
        if len(kept.members) < len(merged.members):
            kept, merged = merged, kept
        kept.members += merged.members
        kept.sizes &= merged.sizes
        kept.fixed |= merged.fixed
        kept.boolean |= merged.boolean
        kept.bound_by = kept.bound_by or merged.bound_by
        self.classes.update(dict.fromkeys(merged.members, kept))

    def constrain(self, node: Node) -> None:
        if isinstance(node, Constant) and isinstance(node.value, bool):
            self.fix(node, 1, str(node))
        elif isinstance(node, Constant) and isinstance(node.value, float) and not self.in_search:
            self.allow(node, FLOAT_SIZES, f"the float {node}")
        if not isinstance(node, Expression):
            return
        opcode = signature_of(node)
        if len(node.operands) != len(opcode.inputs):
            count = len(opcode.inputs)
            noun = "operand" if count == 1 else "operands"
            raise InputError(f"{node.opcode} takes {count} {noun}, not {len(node.operands)}")
        for operand in node.operands:
            self.constrain(operand)
        typed: list[tuple[Node, Type]] = list(zip(node.operands, opcode.inputs, strict=True))
        if node.opcode not in UNSIZED_CONVERSIONS:
            typed.append((node, opcode.output))
        elif node.size:
            raise InputError(f"{node.opcode} takes no @bits; write {node.opcode}{node.size}")
        else:
            self.allow(node, UNSIZED_CONVERSIONS[node.opcode], node.opcode)
            self.classes[node].boolean |= opcode.output.base == "bool"
        any_size = "find_msb" in node.opcode and not self.release.find_msb_needs_words
        unsized = [part for part, kind in typed if not kind.size]
        for part, kind in typed:
            if kind.size:
                self.fix(part, kind.size, node.opcode)
            else:
                self.join(unsized[0], part, node.opcode)
                sizes = None if any_size else opcode.sizes
                self.allow(part, sizes or _SIZES_OF.get(kind.base, INTEGER_SIZES), node.opcode)
                self.classes[part].boolean |= kind.base == "bool"
        if node.size:
            self.fix(node, node.size, node.head)


def infer_sizes(rule: Rule, floats: Collection[Expression]) -> Shape:
    """For `shape_of`, which knows the nodes whose conditions make them `floats`."""
    for node in expressions(rule.search) + expressions(rule.replace):
        signature_of(node)
    inference = _Inference(rule, floats)
    classes = inference.classes
    index = {group: number for number, group in enumerate(dict.fromkeys(classes.values()))}
    choices = tuple((min(group.sizes),) if group.boolean else tuple(sorted(group.sizes)) for group in index)
    wide_booleans = tuple(
        (number, wider)
        for group, number in index.items()
        if group.boolean and group.bound_by
        if (
            wider := tuple(x for x in rule.release.boolean_sizes if x in group.sizes and x > min(group.sizes))
        )
    )
    if prod(map(len, choices)) * prod(1 + len(wider) for _, wider in wide_booleans) > MAX_SIZINGS:
        raise InputError(f"the rule can be sized in more than {MAX_SIZINGS} ways; fix some sizes with @bits")
    class_of = {node: index[group] for node, group in classes.items()}
    return Shape(class_of, choices, *lanes_of(rule), wide_booleans, tuple(inference.strays))
