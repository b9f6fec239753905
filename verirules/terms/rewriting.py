"""Switching the simplifier off, so that its work can be checked against terms exactly as written."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar

Operands = ParamSpec("Operands")
Result = TypeVar("Result")

_as_written = ContextVar("as_written", default=False)


@contextmanager
def as_written() -> Iterator[None]:
    token = _as_written.set(True)
    try:
        yield
    finally:
        _as_written.reset(token)


def simplifies(
    plain: Callable[..., Result],
) -> Callable[[Callable[Operands, Result]], Callable[Operands, Result]]:
    """Marks a constructor that builds something equal to what `plain` builds."""

    def decorate(simplifying: Callable[Operands, Result]) -> Callable[Operands, Result]:
        is_off = _as_written.get

        @wraps(simplifying)
        def construct(*args: Operands.args, **named: Operands.kwargs) -> Result:
            return (plain if is_off() else simplifying)(*args, **named)

        return construct

    return decorate
