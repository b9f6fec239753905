"""The C expressions in a rule, as pycparser's trees."""

from functools import lru_cache
from typing import Any

# The parser has to be told which names are types.
_TYPE_NAMES = [f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)] + ["bool", "nir_def"]


@lru_cache(maxsize=4096)
def parse_c_expression(text: str) -> Any | None:
    """None if the text is not one expression."""
    from pycparser import c_parser

    try:
        source = f"typedef int {', '.join(_TYPE_NAMES)}; int condition = ({text});"
        (declaration,) = c_parser.CParser().parse(source).ext[len(_TYPE_NAMES) :]
    except (c_parser.ParseError, ValueError, RecursionError):
        return None
    return declaration.init


def as_conjunct(text: str) -> str:
    """The expression as an operand of `&&`: in brackets if one of its operators may bind less."""
    return f"({text})" if "||" in text or "?" in text else text


def c_text(tree: Any) -> str:
    from pycparser import c_generator

    return str(c_generator.CGenerator().visit(tree))
