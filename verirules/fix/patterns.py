"""The new text of a search or a replacement, for all the rules that one text builds."""

import ast
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..rules.pattern import Constant, Expression, Node, Variable, nodes
from .names import Names, Written
from .source import Source, Splice, UneditableError
from .strings import Spelling, Token, in_base_of, literal_in, respelled
from .varying import Bindings, choice_of, expression_for, formula_for, with_field

_IGNORE_EXACT = "ignore_exact"
_MAX_WRITTEN_OUT = 240  # characters
_MAX_STEPS = 4  # from a name to its definition, to that of a name in it, and so on


class Change(NamedTuple):
    """What one place of the text gives for one rule, and what it should give."""

    old: Node
    new: Node
    bindings: Bindings

    @property
    def is_idle(self) -> bool:
        return _identity(self.old) == _identity(self.new)


def _identity(node: Node) -> tuple[str, tuple[type, ...]]:
    return str(node), tuple(map(type, nodes(node)))


def _word(node: Node) -> str:
    """An expression's opcode string, or a variable's string."""
    return (
        replace(node, flags=node.flags - {_IGNORE_EXACT}).head if isinstance(node, Expression) else str(node)
    )


def _parts(node: ast.expr) -> list[ast.expr] | None:
    """The opcode string and the operands, where an expression is written out."""
    match node:
        case ast.Tuple(elts=parts) | ast.Call(func=ast.Name(id="ignore_exact"), args=parts):
            return None if any(isinstance(part, ast.Starred) for part in parts) else parts
    return None


def _operands(node: Node) -> tuple[Node, ...]:
    return node.operands if isinstance(node, Expression) else ()


def _below(changes: Sequence[Change], index: int) -> list[Change]:
    return [Change(_operands(x.old)[index], _operands(x.new)[index], x.bindings) for x in changes]


def _keeps_shape(operands: int, changes: Sequence[Change]) -> bool:
    """Whether it is enough to change an expression's parts. It is not where the old one is wrapped."""
    return operands > 0 and all(
        len(_operands(x.old)) == len(_operands(x.new)) == operands
        and _identity(x.old) not in map(_identity, _operands(x.new))
        for x in changes
    )


@dataclass
class Style:
    """One way of editing. `elsewhere` collects the changes outside the rule."""

    source: Source
    names: Names
    quote: str
    may_edit_definition: Callable[[ast.expr], bool]
    uses_bare_names: bool  # `a` for 'a', where the file has `a = 'a'`
    elsewhere: list[Splice] = field(default_factory=list)


class PatternEditor:
    """For one pattern of the source. What the new pattern shares with the old keeps its text."""

    def __init__(self, style: Style, root: ast.expr, changes: Sequence[Change], steps: int = 0) -> None:
        self.style, self.source, self.root, self.steps = style, style.source, root, steps
        # Each piece of the text, with what it gives for each rule.
        self._pieces: list[tuple[ast.expr, dict[int, object]]] = []
        self._collect(root, [(id(x.bindings), x.old) for x in changes])

    def _collect(self, node: ast.expr, values: list[tuple[int, Node]]) -> None:
        self._pieces.append((node, {owner: _identity(value) for owner, value in values}))
        parts = _parts(node)
        if parts and all(len(_operands(value)) == len(parts) - 1 for _, value in values):
            for index, part in enumerate(parts[1:]):
                self._collect(part, [(owner, _operands(value)[index]) for owner, value in values])

    def _reused(self, changes: Sequence[Change]) -> str | None:
        wanted = {id(x.bindings): _identity(x.new) for x in changes}.items()
        return next((self.source.of(node) for node, gives in self._pieces if wanted <= gives.items()), None)

    def _choice(self, texts: Sequence[str], changes: Sequence[Change], default: str | None = None) -> str:
        return choice_of(texts, [x.bindings for x in changes], self.style.quote, default)

    def _written_out(self, changes: Sequence[Change]) -> str:
        if reused := self._reused(changes):
            return reused
        first, bindings, quote = changes[0].new, [x.bindings for x in changes], self.style.quote
        if len({(type(x.new), len(_operands(x.new))) for x in changes}) > 1:
            return self._choice([self._written_out([x]) for x in changes], changes)
        values = [x.new.value if isinstance(x.new, Constant) else _word(x.new) for x in changes]
        text = expression_for(values, bindings, quote)
        if isinstance(first, Expression):
            below = [
                [x._replace(new=_operands(x.new)[at]) for x in changes] for at in range(len(first.operands))
            ]
            call = _IGNORE_EXACT if _IGNORE_EXACT in first.flags else ""
            return f"{call}({', '.join([text, *map(self._written_out, below)])})"
        is_plain = isinstance(first, Variable) and set(values) == {first.name}
        has_alias = is_plain and self.style.names.stands_for_itself(str(first), self.root)
        return str(first) if has_alias and self.style.uses_bare_names else text

    def _may_give(self, written: Written, change: Change, is_word: bool) -> bool:
        names = self.style.names
        is_row = all(names.may_equal(given, change.bindings.get(name)) for name, given in written.row.items())
        return is_row and self._could_be(written.value, change.old, is_word)

    def _could_be(self, node: ast.expr, value: Node, is_word: bool) -> bool:
        if parts := _parts(node):
            operands = _operands(value)
            if is_word or len(operands) != len(parts) - 1 or not self._could_be(parts[0], value, True):
                return False
            return all(self._could_be(part, x, False) for part, x in zip(parts[1:], operands, strict=True))
        if (literal := literal_in(node)) and (token := Token.of(self.source.of(literal))):
            template, spelling = Spelling.of(token.body), Spelling.of(_word(value))
            is_string = is_word or isinstance(value, Variable)
            return bool(is_string and template and spelling and template.may_give(spelling))
        if isinstance(node, ast.Constant):
            return isinstance(value, Constant) and repr(value.value) == repr(node.value)
        return True

    def _edit_definitions(self, node: ast.expr, changes: Sequence[Change], is_word: bool) -> bool:
        """Changes the text that the node takes its value from, if the style allows and that can be done."""
        style, found, reached = self.style, [], set()
        if self.steps == _MAX_STEPS or not style.may_edit_definition(node):
            return False
        count = len(style.elsewhere)
        with suppress(UneditableError):
            for written in style.names.written(node):
                own = [x for x in changes if self._may_give(written, x, is_word)]
                reached |= {id(x) for x in own}
                # The loop's variables are not in scope there.
                own = [x._replace(bindings={}) for x in own]
                if own:
                    rewriter = PatternEditor(style, written.value, own, self.steps + 1)
                    text = (rewriter.word if is_word else rewriter.pattern)(written.value, own)
                    found.append(self.source.replacing(written.value, text))
            if len(reached) == len(changes):
                style.elsewhere += [x for x in found if x.text != self.source.text[x.start : x.end]]
                return True
        del style.elsewhere[count:]
        return False

    def _respelled(self, node: ast.expr, changes: Sequence[Change]) -> str | None:
        """The node's own string or format string, changed alike for all."""
        literal = literal_in(node) or node
        token = Token.of(self.source.of(literal))
        if isinstance(node, ast.Name) and len({_word(x.old) for x in changes}) > 1:
            token = Token("f", self.style.quote, f"{{{node.id}}}")
        if token is None:
            return None
        bodies = [
            x for change in changes if (x := respelled(token.body, _word(change.old), _word(change.new)))
        ]
        if len(bodies) < len(changes):
            return None
        body: str | None = bodies[0]
        if len(set(bodies)) > 1:
            body = with_field(bodies, [x.bindings for x in changes]) if literal is node else None
            token = token._replace(prefix="f")
        text = body and str(token._replace(body=body))
        return text and self.source.of(node, [self.source.replacing(literal, text)])

    def _for_some(
        self, node: ast.expr, changes: Sequence[Change], idle: list[bool], make: Callable[[list[Change]], str]
    ) -> str:
        """`make` gives the new text for some of the changes. The idle ones keep the old text."""
        old = self.source.of(node)
        text = make([x for x, is_idle in zip(changes, idle, strict=True) if not is_idle])
        if len(text) > len(old) + _MAX_WRITTEN_OUT:
            raise UneditableError("the pattern is built elsewhere, and is too long to write out here")
        # One choice among all reads better than a choice within a choice.
        is_nested = any(idle) and isinstance(ast.parse(f"({text})", mode="eval").body, ast.IfExp)
        texts = [
            old if is_idle else make([x]) if is_nested else text
            for x, is_idle in zip(changes, idle, strict=True)
        ]
        return self._choice(texts, changes, old)

    def word(self, node: ast.expr, changes: Sequence[Change]) -> str:
        """For an opcode string."""

        def make(active: list[Change]) -> str:
            words, bindings = [_word(x.new) for x in active], [x.bindings for x in active]
            return self._respelled(node, active) or expression_for(words, bindings, self.style.quote)

        idle = [_word(x.old) == _word(x.new) for x in changes]
        if isinstance(node, ast.IfExp) and not all(idle) and len({_word(x.new) for x in changes}) == 1:
            return make(list(changes))  # no choice is left
        if all(idle) or self._edit_definitions(node, changes, is_word=True):
            return self.source.of(node)
        return self._for_some(node, changes, idle, make)

    def pattern(self, node: ast.expr, changes: Sequence[Change]) -> str:
        """For an expression, a variable or a constant."""

        def make(active: list[Change]) -> str:
            are_variables = all(isinstance(x.old, Variable) and isinstance(x.new, Variable) for x in active)
            text = self._reused(active) or (are_variables and self._respelled(node, active))
            return text or in_base_of(self.source.of(node), self._written_out(active))

        idle = [x.is_idle for x in changes]
        if all(idle):
            return self.source.of(node)
        if reused := self._reused(changes):
            return reused
        if (parts := _parts(node)) and _keeps_shape(len(parts) - 1, changes):
            head, *operands = parts
            texts = [self.pattern(x, _below(changes, index)) for index, x in enumerate(operands)]
            splices = map(self.source.replacing_item, (head, *operands), (self.word(head, changes), *texts))
            return self.source.of(node, splices)
        wraps = all(_identity(x.old) in map(_identity, nodes(x.new)) for x in changes)
        if not wraps and self._edit_definitions(node, changes, is_word=False):
            return self.source.of(node)
        # A wrong formula may be right for some members by luck, and they do not need to keep it.
        numbers = [x.new.value for x in changes if isinstance(x.new, Constant)]
        is_formula = isinstance(node, ast.BinOp) and len(numbers) == len(changes)
        formula = is_formula and formula_for(numbers, [x.bindings for x in changes])
        return formula or self._for_some(node, changes, idle, make)
