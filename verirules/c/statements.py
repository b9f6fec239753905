"""Running C's statements on terms. Both arms of a branch run and are joined, and loops are unrolled."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..solve.budget import Budget
from ..terms.graph import FALSE, TRUE, Term, any_of, eq
from . import values
from .float_library import any_bits, with_bits
from .handles import Handle, Value, number
from .memory import State, joined
from .objects import ObjectEvaluator
from .program import Program
from .syntax import c_text
from .values import CValue, NoModel

MAX_ROUNDS = 256  # of one loop
MAX_STATEMENTS = 20_000
MAX_CALL_DEPTH = 24
_LOOP_PROOF_SECONDS = 2.0


def _holds_a_label(tree: Any) -> bool:
    from pycparser import c_ast

    if isinstance(tree, c_ast.Switch):
        return False
    return isinstance(tree, c_ast.Case | c_ast.Default) or any(map(_holds_a_label, tree))


class Interpreter(ObjectEvaluator):
    def __init__(
        self,
        program: Program,
        names: Mapping[str, Value],
        functions: Mapping[str, Callable[..., Value]],
        wraps: bool = False,
    ) -> None:
        super().__init__(program, names, functions, wraps)
        self._waiting: dict[str, list[State]] = {}  # the paths that left by each kind of jump
        self._results: list[Handle] = []  # where each running function puts its result
        self._statements = 0

    @contextmanager
    def _target_of(self, jump: str) -> Iterator[None]:
        """Paths that take this jump inside rejoin at the end."""
        outer, self._waiting[jump] = self._waiting.get(jump), []
        yield
        for state in reversed(self._waiting.pop(jump)):
            self.state = joined(state.reached, state, self.state)
        if outer is not None:
            self._waiting[jump] = outer

    def _jump(self, jump: str, condition: Term = TRUE) -> None:
        if jump not in self._waiting:
            raise NoModel(f"this {jump}")
        self._waiting[jump].append(self.state.where(condition))
        self.state.reached &= ~condition

    def _note(self, value: Value) -> None:
        if isinstance(value, CValue):
            self.state.undefined |= value.undefined

    def _test(self, tree: Any) -> Term:
        truth = self.truth(tree)
        self._note(truth)
        return truth.term

    def _branch(self, condition: Term, yes: Callable[[], object], no: Callable[[], object]) -> None:
        before = self.state
        ends, nothing_left = [], True
        for taken, arm in ((condition, yes), (~condition, no)):
            self.state = before.where(taken)
            entered = self.state.reached
            arm()
            nothing_left &= self.state.reached is entered
            ends.append(self.state)
        self.state = joined(condition, *ends)
        if nothing_left:
            self.state.reached = before.reached

    def only_if(self, reached: Term, evaluate: Callable[[], Value]) -> Value:
        results: list[Value] = []
        self._branch(reached, lambda: results.append(evaluate()), lambda: None)
        return results[0]

    def run(self, tree: Any) -> None:
        from pycparser import c_ast

        if tree is None or self.state.reached is FALSE:
            return
        self._statements += 1
        if self._statements > MAX_STATEMENTS:
            raise NoModel(f"code that runs more than {MAX_STATEMENTS:,} statements")
        match tree:
            case c_ast.Compound():
                with self.scope():
                    for item in tree.block_items or ():
                        self.run(item)
            case c_ast.DeclList():
                for item in tree.decls:
                    self.run(item)
            case c_ast.Decl():
                self._note(self.declare(tree))
            case c_ast.If():
                self._branch(
                    self._test(tree.cond), lambda: self.run(tree.iftrue), lambda: self.run(tree.iffalse)
                )
            case c_ast.For():
                with self.scope():
                    self.run(tree.init)
                    self._loop(tree.cond, tree.stmt, tree.next)
            case c_ast.While():
                self._loop(tree.cond, tree.stmt)
            case c_ast.DoWhile():
                self._loop(tree.cond, tree.stmt, tests_first=False)
            case c_ast.Switch(stmt=c_ast.Compound()):
                self._switch(tree)
            case c_ast.Break():
                self._jump("break")
            case c_ast.Continue():
                self._jump("continue")
            case c_ast.Return():
                if tree.expr is not None and self._results:
                    self._note(self.store(self._results[-1], self.value(tree.expr)))
                self._jump("return")
            case c_ast.Goto() | c_ast.Label() | c_ast.Case() | c_ast.Default() | c_ast.Typedef():
                raise NoModel(f"the statement `{c_text(tree).splitlines()[0]}`")
            case c_ast.EmptyStatement():
                pass
            case _:
                self._note(self.value(tree))

    def _loop(self, condition: Any, body: Any, step: Any = None, tests_first: bool = True) -> None:
        with self._target_of("break"):
            for round_ in range(MAX_ROUNDS + 1):
                goes_on = TRUE
                if condition is not None and (round_ or tests_first):
                    goes_on = self._test(condition)
                    self._jump("break", ~goes_on)
                may_be_endless = goes_on.value is None or round_ > 64
                if may_be_endless and round_ in (8, 16, 32, 64, 128, MAX_ROUNDS) and self._is_dead():
                    self.state.reached = FALSE
                if self.state.reached is FALSE:
                    break
                with self._target_of("continue"):
                    self.run(body)
                self.run(step)
            else:
                raise NoModel(f"a loop that may run more than {MAX_ROUNDS} times")

    def _is_dead(self) -> bool:
        from ..solve.bits.stages import decide  # most code needs no solver

        return decide(~with_bits(self.state.reached, any_bits), Budget(_LOOP_PROOF_SECONDS)).proved

    def _switch(self, tree: Any) -> None:
        from pycparser import c_ast

        chosen = self.unary("+", self.value(tree.cond))
        self._note(chosen)
        labels = tree.stmt.block_items or []
        if not all(isinstance(label, c_ast.Case | c_ast.Default) for label in labels):
            raise NoModel("a statement before the first case of a switch")
        if any(_holds_a_label(statement) for label in labels for statement in label.stmts or ()):
            raise NoModel("a case inside another statement of its switch")
        matches = {
            label: eq(chosen.term, values.convert(number(self.value(label.expr)), chosen.type).term)
            for label in labels
            if isinstance(label, c_ast.Case)
        }
        before, unmatched = self.state, ~any_of(matches.values())
        with self._target_of("break"), self.scope():
            self.state = before.where(FALSE)
            for label in labels:
                enters = matches.get(label, unmatched)
                self.state = joined(enters, before.where(enters), self.state)
                for statement in label.stmts or ():
                    if isinstance(statement, c_ast.Decl) and self.state.reached is FALSE:
                        self.declare_unset(statement)  # later cases can still name it
                    self.run(statement)
            if len(matches) == len(labels):
                self.state = joined(unmatched, before.where(unmatched), self.state)

    def call(self, name: str, arguments: list[Any]) -> Value:
        if name in self.program.definitions and self.program.definitions[name].kind == "function":
            return self.enter(name, [self.value(argument) for argument in arguments])
        return super().call(name, arguments)

    def enter(self, name: str, arguments: list[Value]) -> Value:
        """Call one of the program's functions."""
        function = self.program.find(name, "function")
        if function is None:
            raise NoModel(f"the function {name}")
        if len(self._results) > MAX_CALL_DEPTH:
            raise NoModel(f"the recursion in {name}")
        signature = function.decl.type
        parameters = [x for x in (signature.args.params if signature.args else ()) if getattr(x, "name", 1)]
        if len(parameters) != len(arguments) or not all(hasattr(x, "init") for x in parameters):
            raise NoModel(f"{name} with these arguments")
        caller = self.state.reached, self.state.undefined, self.scopes, self._waiting
        self.state.reached, self.state.undefined, self.scopes, self._waiting = TRUE, FALSE, [{}], {}
        self._results.append(self.allocate(signature.type))
        try:
            for parameter, argument in zip(parameters, arguments, strict=True):
                self._note(self.store(self.declare_unset(parameter, is_parameter=True), argument))
            with self._target_of("return"):
                self.run(function.body)
        except NoModel as error:
            raise NoModel(str(error) if ", in " in str(error) else f"{error}, in {name}") from None
        place, undefined = self._results.pop(), self.state.undefined
        self.state.reached, self.state.undefined, self.scopes, self._waiting = caller
        result = self.load(place)
        if isinstance(result, CValue):
            return result._replace(undefined=result.undefined | undefined)
        self.state.undefined |= undefined
        return result
