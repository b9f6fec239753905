"""The rules that may fire in a shader with given float modes, grouped in passes and indexed by opcode."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ..ir.flags import EXCLUDED_BY
from ..ir.program import RELEASE, FloatControls, Instruction, Swizzle
from ..opcodes.context import FloatMode
from ..opcodes.opcode import CONTRACT, FLOAT_FLAGS, INEXACT
from ..opcodes.table import OPCODES
from ..rules.pattern import (
    Constant,
    Expression,
    Node,
    Rule,
    Variable,
    expressions,
    nodes,
)
from ..rules.sizes import Shape
from ..run.ledger import Proofs, Prover, opcode_digest
from ..semantics.condition_lookup import condition_of, deciding_texts
from ..semantics.enabling import enabling
from ..semantics.guarantees import assumed, built_bits, shape_of
from ..semantics.instances import Instance, float_sizes_of, instances_of
from ..semantics.site import OperandUse
from .clauses import ClauseTest
from .float_ranges import FloatRanges
from .folding import varies_by_device
from .matcher import Matcher, compile_search, could_match, ops_of
from .options import Options
from .pass_order import PassOrder, is_late
from .sites import SiteTest, can_test, site_test


class Match(NamedTuple):
    form: ProvedForm
    values: tuple[Instruction, ...]  # for each node of the search, in the order of `nodes`
    swizzles: tuple[Swizzle, ...]


class ProvedForm:
    """A rule at sizes where it is proved, with what the proof assumes of a match."""

    def __init__(self, instance: Instance, ranges: FloatRanges) -> None:
        rule, sizing = self.rule, self.sizing = instance.rule, instance.sizing
        number = {node: index for index, node in enumerate(nodes(rule.search))}
        self.variables = {node.name: at for node, at in number.items() if isinstance(node, Variable)}
        self.expressions = [at for node, at in number.items() if isinstance(node, Expression)]
        self.constants = {x: built_bits(x, sizing[x]) for x in nodes(rule.replace) if isinstance(x, Constant)}

        guarantees = instance.guarantees
        self.users = guarantees.users
        self.reads_undefined = bool(guarantees.undefined)
        self.relaxed = bool(guarantees.inexact)
        self.clause = ClauseTest(instance, ranges.mode, self.variables) if rule.when else None
        self.checkable = True  # false if a marker sits on an opcode that has no such flag in the IR
        self.forbidden: list[tuple[int, int]] = []  # a node, and the guarantees that it must not have
        self.tests: list[tuple[SiteTest, int, int]] = []  # each with a node and the one that reads it
        for node, flags in guarantees.flags.items():
            markers = flags.intersection(FLOAT_FLAGS)
            self.checkable &= markers <= sizing.opcode(node).carries
            excluded = sum(EXCLUDED_BY[marker] for marker in markers)
            if node in guarantees.inexact:
                excluded |= EXCLUDED_BY[INEXACT if node in guarantees.regroupable else CONTRACT]
            if excluded:
                self.forbidden.append((number[node], excluded))
            if node.condition:
                self.tests.append((site_test(assumed(rule, node), None, ranges), number[node], number[node]))
        for parent, operand, kind in guarantees.operands():
            if isinstance(operand, Variable) and operand in guarantees.checked and operand.condition:
                test = site_test(assumed(rule, operand), OperandUse(kind.base, rule.release), ranges)
                self.tests.append((test, number[operand], number[parent]))

    @cached_property
    def leaves_rounding_open(self) -> bool:
        """Whether the rule may change results only because devices may differ in the first place."""
        switch, search = enabling(self.rule.condition), expressions(self.rule.search)
        return any(varies_by_device(OPCODES[op]) for node in search for op in ops_of(node, self.rule)) or any(
            switch.rounds_toward_zero(node.opcode) for node in search + expressions(self.rule.replace)
        )

    @property
    def is_bit_exact(self) -> bool:
        return not (self.forbidden or self.leaves_rounding_open or self.users.hides_zero_sign)


class Rewrite:
    """One rule. Its matcher and its forms are made when they are first needed."""

    def __init__(self, rule: Rule, proofs: Proofs, book: Rulebook) -> None:
        self.rule = rule
        self._proofs = proofs
        self._book = book
        self._forms: dict[tuple[int, ...], ProvedForm | None] = {}

    @cached_property
    def shape(self) -> Shape:
        return shape_of(self.rule)

    @cached_property
    def matcher(self) -> Matcher:
        return compile_search(self.rule, self.shape)

    def has_size(self, size: int) -> bool:
        root = self.shape.class_of[self.rule.search]
        return any(sizes[root] == size for _, sizes in self._proofs)

    def _form(self, sizes: tuple[int, ...]) -> ProvedForm | None:
        book, shape = self._book, replace(self.shape, choices=tuple((size,) for size in sizes))
        if not any(proved == sizes for _, proved in self._proofs):
            return None
        floats, controls = float_sizes_of(self.rule, next(shape.sizings())), book.controls
        if floats and not controls.allows_float_rewrites:
            return None
        way = FloatMode(controls.flush & floats, controls.toward_zero & floats)
        for instance in instances_of(self.rule, shape):
            if way in instance.ways and (instance.mode, sizes) in self._proofs:
                form = ProvedForm(instance, book.ranges)
                return form if form.checkable and (form.is_bit_exact or not book.strict) else None
        return None

    def accept(
        self, sizes: tuple[int, ...], values: tuple[Instruction, ...], swizzles: tuple[Swizzle, ...]
    ) -> Match | None:
        if sizes not in self._forms:
            self._forms[sizes] = self._form(sizes)
        form = self._forms[sizes]
        if form is None:
            return None
        for at, flags in form.forbidden:
            if values[at].flags & flags:
                return None
        for test, at, reader in form.tests:
            if not test(values[at], swizzles[at], values[reader]):
                return None
        if form.clause and not form.clause(values, swizzles):
            return None
        if not self.shape.is_lanewise and values[0].lanes != self.shape.lane_counts[0]:
            return None  # it may be right for scalars only
        return Match(form, values, swizzles)


def _depth(node: Node) -> int:
    return 1 + max(map(_depth, node.operands), default=0) if isinstance(node, Expression) else 0


class Pass:
    def __init__(self, entries: Sequence[Rewrite]) -> None:
        self.by_op: dict[str, list[Rewrite]] = defaultdict(list)
        for entry in entries:
            for op in ops_of(entry.rule.search, entry.rule):
                self.by_op[op].append(entry)
        self.depth = max((_depth(entry.rule.search) for entry in entries), default=0)
        self.splits: Callable[[Instruction], bool] | None = None  # which vectors it takes lane by lane
        self._candidates: dict[tuple[object, ...], list[Rewrite]] = {}

    def candidates(self, root: Instruction) -> list[Rewrite]:
        """In the order of the rule file, the rules that the opcodes of the root and its operands leave."""
        operands = root.operands
        key: tuple[object, ...] = root.op, root.size, operands[0].op, operands[-1].op
        if len(operands) > 2:
            key += tuple([operand.op for operand in operands[1:-1]])
        found = self._candidates.get(key)
        if found is None:
            ops = tuple(operand.op for operand in operands)
            fitting = (entry for entry in self.by_op[root.op] if could_match(entry.rule, root.op, ops))
            found = self._candidates[key] = [entry for entry in fitting if entry.has_size(root.size)]
        return found


def _obstacle(rule: Rule) -> str | None:
    """Why the matcher could not make sure of what a proof of this rule assumes."""
    written = expressions(rule.search) + expressions(rule.replace)
    foreign = [node.opcode for node in written if node.form] + [name for name, _ in rule.own_conditions]
    foreign += [text.name for text in deciding_texts(rule)]
    if foreign:
        return f"{foreign[0]} does not have its built-in meaning"
    for node in nodes(rule.search):
        if isinstance(node, Constant):
            continue
        if node.condition and not can_test(condition_of(rule, node)):
            return f"the optimizer cannot test {node.condition}"
        if isinstance(node, Variable) and node.kind and (node.kind, node.size or 1) != ("bool", 1):
            return f"the optimizer cannot test {node}"
    if rule.release.name != RELEASE.name:
        for name in sorted({node.opcode for node in written} - {"ffma"}):
            if opcode_digest(name, rule.release) != opcode_digest(name, RELEASE):
                return f"{name} means something else in Mesa {rule.release.name}"
    return None


class Rulebook:
    def __init__(
        self, rules: Sequence[Rule], options: Options, controls: FloatControls, strict: bool, prover: Prover
    ) -> None:
        self.controls = controls
        self.strict = strict
        self.ranges = FloatRanges(controls.mode)
        self.skipped: dict[Rule, str] = {}
        switches: Mapping[str, bool | None] = {
            condition: options.enable(condition, controls) for condition in {rule.condition for rule in rules}
        }
        order = PassOrder(rules)
        usable = []
        for rule in rules:
            if rule.pass_name in order.optional and not options.is_set(rule.pass_name):
                continue
            if switches[rule.condition] is None:
                self.skipped[rule] = "its condition string cannot be evaluated"
            elif switches[rule.condition] and (obstacle := _obstacle(rule)):
                self.skipped[rule] = obstacle
            elif switches[rule.condition]:
                usable.append(rule)
        modes = [
            "ieee",
            *(mode for mode, sizes in (("ftz", controls.flush), ("rtz", controls.toward_zero)) if sizes),
        ]
        passes: dict[str, list[Rewrite]] = defaultdict(list)
        for rule, (proofs, verdict) in zip(usable, prover(usable, modes), strict=True):
            if verdict != "proved":
                self.skipped[rule] = f"{verdict} at some sizes or modes" if proofs else verdict
            if proofs:
                passes[order.name_of(rule)].append(Rewrite(rule, proofs, self))
        names = sorted(passes, key=order.rank)
        self.passes = [Pass(passes[name]) for name in names]
        main = order.main(names)
        self.main = None if main is None else names.index(main)
        self.first_late = next((at for at, name in enumerate(names) if is_late(name)), len(names))
