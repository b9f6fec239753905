"""The value of a C expression, as a term. Every reader of C in verirules is this one with its own names."""

from collections.abc import Callable, Mapping
from typing import Any

from ..terms.graph import FALSE, Term, ite
from . import values
from .handles import Value, number
from .library import CONSTANTS, FUNCTIONS, TYPES
from .syntax import c_text
from .values import BOOL, COMPARISONS, CType, CValue, NoModel


def negated(truth: CValue) -> CValue:
    return truth._replace(term=~truth.term)


class Evaluator:
    """Raises `NoModel` for what it cannot read."""

    def __init__(self, names: Mapping[str, Value], functions: Mapping[str, Callable[..., Value]] = FUNCTIONS):
        self.names = names
        self.functions = functions

    # What a reader may replace

    def name(self, name: str) -> Value:
        for table in (self.names, CONSTANTS):
            if name in table:
                return table[name]
        raise NoModel(f"the name {name}")

    def unread_truth(self, tree: Any, error: NoModel) -> CValue:
        """What stands for a truth value that has no model."""
        raise error

    def unary(self, op: str, operand: Value) -> CValue:
        return values.unary(op, number(operand))

    def binary(self, op: str, left: Value, right: Value) -> Value:
        return values.binary(op, number(left), number(right))

    def number_type(self, tree: Any) -> CType:
        if (spelling := c_text(tree)) not in TYPES:
            raise NoModel(f"the type {spelling}")
        return TYPES[spelling]

    def only_if(self, reached: Term, evaluate: Callable[[], Value]) -> Value:
        """An operand that C evaluates on some paths only."""
        return evaluate()

    def call(self, name: str, arguments: list[Any]) -> Value:
        if name not in self.functions:
            raise NoModel(f"the function {name}")
        given = [self.value(argument) for argument in arguments]
        try:
            return self.functions[name](*given)
        except (TypeError, AttributeError):
            raise NoModel(f"{name} with these arguments") from None

    # The walk

    def truth(self, tree: Any) -> CValue:
        """Whether the expression is nonzero. It looks as deep as it can before it gives a part up."""
        from pycparser import c_ast

        match tree:
            case c_ast.UnaryOp(op="!"):
                return negated(self.truth(tree.expr))
            case c_ast.BinaryOp(op="&&" | "||"):
                return self._short_circuit(tree)
            case c_ast.BinaryOp(op="|"):
                a, b = self.truth(tree.left), self.truth(tree.right)
                return CValue(a.term | b.term, "bool", a.undefined | b.undefined)
            case c_ast.BinaryOp(op="==" | "!=", right=c_ast.Constant(value="0") | c_ast.ID(name="false")):
                return self.truth(tree.left) if tree.op == "!=" else negated(self.truth(tree.left))
            case c_ast.TernaryOp():
                chosen, yes, no = self._arms(tree, self.truth)
                undefined = chosen.undefined | ite(chosen.term, yes.undefined, no.undefined)
                return CValue(ite(chosen.term, yes.term, no.term), "bool", undefined)
        try:
            if isinstance(tree, c_ast.BinaryOp):
                return self.as_truth(self.binary(tree.op, self.value(tree.left), self.value(tree.right)))
            return self.as_truth(self.value(tree))
        except NoModel as error:
            return self.unread_truth(tree, error)

    def as_truth(self, value: Value) -> CValue:
        return values.convert(number(value), BOOL)

    def _short_circuit(self, tree: Any) -> CValue:
        first = self.truth(tree.left)
        goes_on = first.term if tree.op == "&&" else ~first.term
        if goes_on is FALSE:
            return first
        second = number(self.only_if(goes_on, lambda: self.truth(tree.right)))
        result = first.term & second.term if tree.op == "&&" else first.term | second.term
        return CValue(result, "bool", first.undefined | (goes_on & second.undefined))

    def _arms(self, tree: Any, read: Callable[[Any], Value]) -> tuple[CValue, CValue, CValue]:
        chosen = self.truth(tree.cond)
        yes = self.only_if(chosen.term, lambda: read(tree.iftrue))
        no = self.only_if(~chosen.term, lambda: read(tree.iffalse))
        return chosen, number(yes), number(no)

    def value(self, tree: Any) -> Value:
        from pycparser import c_ast

        match tree:
            case c_ast.Constant(type=kind) if kind.endswith("int") or kind in ("float", "double"):
                return values.literal(tree.value, is_float=not kind.endswith("int"))
            case c_ast.ID():
                return self.name(tree.name)
            case c_ast.StructRef() if not isinstance(whole := self.value(tree.name), CValue):
                return whole.member(tree.field.name)
            case c_ast.ArrayRef() if not isinstance(whole := self.value(tree.name), CValue):
                return whole.element(self.value(tree.subscript))
            case c_ast.Cast(to_type=c_ast.Typename(type=c_ast.PtrDecl())):
                if not isinstance(pointer := self.value(tree.expr), CValue):
                    return pointer
            case c_ast.Cast():
                return values.convert(number(self.value(tree.expr)), self.number_type(tree.to_type))
            case c_ast.UnaryOp(op="!") | c_ast.BinaryOp(op="&&" | "||"):
                return self.truth(tree)
            case c_ast.UnaryOp(op="+" | "-" | "~"):
                return self.unary(tree.op, self.value(tree.expr))
            case c_ast.BinaryOp() if tree.op in COMPARISONS:
                return self.truth(tree)
            case c_ast.BinaryOp():
                return self.binary(tree.op, self.value(tree.left), self.value(tree.right))
            case c_ast.TernaryOp():
                return values.select(*self._arms(tree, self.value))
            case c_ast.FuncCall(name=c_ast.ID(name=name)):
                return self.call(name, tree.args.exprs if tree.args else [])
        raise NoModel(f"the expression {c_text(tree)}")
