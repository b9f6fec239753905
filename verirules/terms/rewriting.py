"""Switching the simplifier off, so that its work can be checked against terms exactly as written."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, wraps
from typing import Any, ParamSpec, TypeVar

Operands = ParamSpec("Operands")
Result = TypeVar("Result")

_as_written = ContextVar("as_written", default=False)
# Results of each constructor. Sizes, modes and lanes build the same terms again and again, and without
# this a rewrite that descends into a graph with much sharing would walk it as a tree.
_REMEMBERED = 1 << 13


@contextmanager
def as_written() -> Iterator[None]:
    token = _as_written.set(True)
    try:
        yield
    finally:
        _as_written.reset(token)


def is_as_written() -> bool:
    return _as_written.get()


def simplifies(
    plain: Callable[..., Result],
) -> Callable[[Callable[Operands, Result]], Callable[Operands, Result]]:
    """Marks a constructor that builds something equal to what `plain` builds. The tests prove that."""

    def decorate(simplifying: Callable[Operands, Result]) -> Callable[Operands, Result]:
        is_off = _as_written.get
        remembering: Any = lru_cache(_REMEMBERED)(simplifying)

        @wraps(simplifying)
        def construct(*args: Operands.args, **named: Operands.kwargs) -> Result:
            build: Callable[..., Result] = plain if is_off() else remembering
            return build(*args, **named)

        return construct

    return decorate
