"""Expanding C's macros."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from .tokens import Tokens, closer, split_at_commas
from .values import NoModel

MAX_TOKENS = 200_000


class Macro(NamedTuple):
    parameters: Tokens | None  # None if it takes no brackets
    body: Tokens

    def applied(self, arguments: list[Tokens], prepare: Callable[[Tokens], Tokens] = tuple) -> Tokens:
        """The body with its parameters filled in. `prepare` sees each argument that is not pasted."""
        parameters = self.parameters or ()
        if parameters[-1:] == ("...",):
            named = len(parameters) - 1
            rest = tuple(token for argument in arguments[named:] for token in (",", *argument))[1:]
            parameters, arguments = (*parameters[:named], "__VA_ARGS__"), [*arguments[:named], rest]
        elif not parameters and arguments == [()]:
            arguments = []
        if len(parameters) != len(arguments):
            raise NoModel("a macro with the wrong number of arguments")
        given = dict(zip(parameters, arguments, strict=True))
        result: list[str] = []
        for index, token in enumerate(self.body):
            before, after = self.body[index - 1 : index], self.body[index + 1 : index + 2]
            filled = given.get(token, (token,))
            if before == ("#",):
                result[-1] = '""'  # the text of an argument never bears on a value
            elif before == ("##",):
                if not filled or not result:
                    raise NoModel("## with an empty side")
                result[-1:] = [result[-1] + filled[0], *filled[1:]]
            elif after == ("##",) and not filled:
                raise NoModel("## with an empty side")
            elif token != "##":
                result += prepare(filled) if token in given and after != ("##",) else filled
        return tuple(result)


def expand(tokens: Sequence[str], macros: Mapping[str, Macro], open_: frozenset[str] = frozenset()) -> Tokens:
    """A macro is not expanded inside itself: `open_` names those that are being expanded."""
    result: list[str] = []
    index = 0
    while index < len(tokens):
        name = tokens[index]
        index += 1
        expanding = open_
        while (macro := None if name in expanding else macros.get(name)) is not None:
            if macro.parameters is None:
                body = macro.applied([])
            elif index < len(tokens) and tokens[index] == "(":
                end = closer(tokens, index)
                arguments = split_at_commas(tokens[index + 1 : end])
                body = macro.applied(arguments, lambda argument: expand(argument, macros, open_))
                index = end + 1
            else:
                break
            expanding |= {name}
            # The last name may be a macro that takes its arguments from the text that follows.
            *made, name = expand(body, macros, expanding) or ("",)
            result += made
            if name not in macros or macros[name].parameters is None:
                break
        if name:
            result.append(name)
        if len(result) > MAX_TOKENS:
            raise NoModel(f"a macro that expands to more than {MAX_TOKENS:,} tokens")
    return tuple(result)
