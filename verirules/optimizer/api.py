"""Optimizing a file's bytes with a set of rules."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from ..errors import InputError
from ..garbage import without_collection
from ..ir.formats import read_document
from ..ir.program import Document, FloatControls, Function, Instruction
from ..rules.pattern import Rule
from ..run.ledger import Prover, find_proofs, is_built_in
from .built_in import built_in_rules
from .cost import Size, measure
from .division_rules import division_of, division_rule
from .divisions import KEEP_DIVISIONS, DivisionPass
from .options import Options
from .pass_order import PassOrder
from .rewriter import Observer, RewriteError, Rewriter
from .rulebook import Match, Rulebook

# Names a rule to another process: its position, or the operands of `division_rule`.
RuleKey = int | tuple[str, int, int]


class Firing(NamedTuple):
    place: str  # a line of text or a SPIR-V id: the instruction that was being rewritten
    rule: Rule


class ShaderResult(NamedTuple):
    name: str
    before: Size
    after: Size


@dataclass
class Optimized:
    data: bytes = field(repr=False)
    shaders: list[ShaderResult]
    fired: Counter[Rule]
    firings: list[Firing]  # empty unless asked for
    notes: list[str]  # what was left alone or could only be sampled, and why
    checked: Literal["proved", "sampled"] | None = None


def tracer(document: Document, firings: list[Firing]) -> Observer:
    """A new instruction has the place of the one that it came from."""
    sources: dict[Instruction, Instruction] = {}

    def trace(old: Instruction, new: Instruction, match: Match | None) -> None:
        source, stack = sources.get(old, old), [new]
        while stack:
            value = stack.pop()
            if value.opcode and value.origin is None and value not in sources:
                sources[value] = source
                stack += value.operands
        if match:
            firings.append(Firing(document.locate(source), match.form.rule))

    return trace


class Optimizer:
    """Rules and settings, for any number of files. Rules that the ledger lacks are proved on first use.

    `strict` applies only bit-exact rules. `fast_math` allows whatever a file does not itself forbid.
    `check` proves that the output refines the input, or else samples each change.
    `options` are those that condition strings read.
    """

    def __init__(
        self,
        rules: Iterable[Rule] | None = None,
        *,
        strict: bool = False,
        fast_math: bool = False,
        check: bool = False,
        trace: bool = False,
        options: Mapping[str, str | int] | None = None,
        prover: Prover = find_proofs,
    ) -> None:
        if strict and fast_math:
            raise InputError("--strict and --fast-math contradict each other")
        self.rules = built_in_rules() if rules is None else list(rules)
        self.strict = strict
        self.fast_math = fast_math
        self.check = check
        self.trace = trace
        switches = {rule.condition for rule in self.rules} | PassOrder(self.rules).optional
        has_built_in = any(map(is_built_in, self.rules))
        self.options = Options(options or {}, switches | {KEEP_DIVISIONS} if has_built_in else switches)
        self._replaces_divisions = has_built_in and not self.options.is_set(KEEP_DIVISIONS)
        self._prover = prover
        self._books: dict[FloatControls, Rulebook] = {}

    @property
    def skipped(self) -> dict[Rule, str]:
        """The enabled rules that were held back, wholly or in part, from the files so far; and why."""
        return {rule: reason for book in self._books.values() for rule, reason in book.skipped.items()}

    @cached_property
    def _positions(self) -> dict[Rule, int]:
        return {rule: position for position, rule in enumerate(self.rules)}

    def key_of(self, rule: Rule) -> RuleKey:
        return self._positions[rule] if rule in self._positions else division_of(rule)

    def rule_of(self, key: RuleKey) -> Rule:
        return self.rules[key] if isinstance(key, int) else division_rule(*key)

    def rulebook(self, controls: FloatControls) -> Rulebook:
        if controls not in self._books:
            book = Rulebook(self.rules, self.options, controls, self.strict, self._prover)
            if self._replaces_divisions:
                book.passes.insert(book.first_late, DivisionPass(book))
            self._books[controls] = book
        return self._books[controls]

    def rewrite(self, function: Function, *observers: Observer) -> Counter[Rule]:
        """Optimize one function in place, and count the rules that fired."""
        rewriter = Rewriter(function, self.rulebook(function.controls), observers)
        with without_collection():
            rewriter.run()
        return rewriter.fired

    def run(self, data: bytes, name: str = "<input>") -> Optimized:
        """Raises InputError if the file is bad, the rules cycle on it, or the check finds a difference."""
        with without_collection():
            result = self._run(data, name)
        if self.check:
            from .check import unproved
            from .sampler import Sampler

            def sample() -> object:
                return self._run(data, name, Sampler)

            doubts = unproved(data, result.data, name, self.fast_math, sample)
            result.checked = "sampled" if doubts else "proved"
            result.notes += doubts
        return result

    def _run(self, data: bytes, name: str, *watchers: Callable[[Function], Observer]) -> Optimized:
        document = read_document(data, name, self.fast_math)
        result = Optimized(data, [], Counter(), [], document.notes)
        observers = [tracer(document, result.firings)] if self.trace else []
        for shader in document.shaders:
            before = measure(shader.functions)
            try:
                for function in shader.functions:
                    result.fired.update(self.rewrite(function, *observers, *(x(function) for x in watchers)))
            except RewriteError as error:
                error.args = (f"{shader.name}: {error}",)
                raise
            after = measure(shader.functions) if any(x.changed for x in shader.functions) else before
            result.shaders.append(ShaderResult(shader.name, before, after))
        result.data = document.write()
        for shader in document.shaders:
            for function in shader.functions:
                function.dismantle()
        return result


def optimize(
    data: bytes,
    rules: Iterable[Rule] | None = None,
    *,
    strict: bool = False,
    fast_math: bool = False,
    check: bool = False,
    options: Mapping[str, str | int] | None = None,
) -> Optimized:
    """Optimize a SPIR-V binary, NIR text or ACO text with proved rules, by default the built-in ones."""
    return Optimizer(rules, strict=strict, fast_math=fast_math, check=check, options=options).run(data)
