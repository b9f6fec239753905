"""Opcodes and conditions that a user defines in a Python file. They apply only to the rules given them."""

import hashlib
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..terms.formats import FORMATS
from ..terms.graph import TRUE, Term, var
from .context import Context
from .conversion import INTEGER_SIZES
from .opcode import Opcode, new_opcode
from .releases import release_named


@dataclass(frozen=True)
class Condition:
    """A test of each lane of a variable. With no test, it describes the program and assumes nothing."""

    test: Callable[[Term], Term] | None = None
    sizes: tuple[int, ...] = INTEGER_SIZES

    def holds(self, lane: Term) -> Term:
        return self.test(lane) if self.test and lane.width in self.sizes else TRUE


def _try_opcode(opcode: Opcode) -> None:
    kinds = [kind for kind in (*opcode.inputs, opcode.output) if not kind.size]
    sizes = FORMATS if any(kind.is_float for kind in kinds) else INTEGER_SIZES
    for size in (opcode.sizes or sizes) if kinds else [32]:
        operands = [
            [var(f"x{index}.{lane}", kind.size or size) for lane in range(kind.lanes or 1)]
            for index, kind in enumerate(opcode.inputs)
        ]
        results, _ = opcode.apply(Context(release_named(None)), operands)
        wanted = [opcode.output.size or size] * (opcode.output.lanes or 1)
        if [getattr(result, "width", None) for result in results] != wanted:
            raise ValueError(f"{opcode.name} must return {len(wanted)} term(s) of {wanted[0]} bits")


def opcode(signature: str, **properties: Any) -> Callable[[Callable[..., Any]], Opcode]:
    """Decorates the meaning of the opcode that has the function's name."""

    def decorate(meaning: Callable[..., Any]) -> Opcode:
        defined = new_opcode(meaning.__name__, signature, meaning, **properties)
        _try_opcode(defined)
        return defined

    return decorate


def condition(test: Callable[[Term], Term], sizes: tuple[int, ...] = INTEGER_SIZES) -> Condition:
    """Decorates the test that a variable condition of the function's name makes of each lane."""
    for size in sizes:
        if getattr(test(var("v", size)), "width", None) != 1:
            raise ValueError(f"{test.__name__} must return a term of 1 bit")
    return Condition(test, sizes)


def float_condition(test: Callable[[Term], Term]) -> Condition:
    return condition(test, tuple(FORMATS))


def structural() -> Condition:
    return Condition()


@cache
def _definitions(name: str, source: bytes) -> dict[str, Any]:
    names: dict[str, Any] = {"__name__": "verirules_extension", "__file__": name}
    try:
        exec(compile(source, name, "exec"), names)
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == name
        ]
        line = lines[-1] if lines else getattr(error, "lineno", None) or 1
        raise InputError(f"{name}:{line}: {type(error).__name__}: {getattr(error, 'msg', error)}") from None
    return names


@dataclass(frozen=True)
class Extension:
    """It holds the file's text, so that every process that is sent a rule reads the same definitions."""

    name: str
    source: bytes

    @staticmethod
    def read(path: str | PathLike[str]) -> "Extension":
        try:
            extension = Extension(str(path), Path(path).read_bytes())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        if not extension.opcodes and not extension.conditions:
            raise InputError(f"{path}: it defines no opcode and no condition")
        return extension

    def _defined(self, kind: type) -> dict[str, Any]:
        return {name: x for name, x in _definitions(self.name, self.source).items() if isinstance(x, kind)}

    @property
    def opcodes(self) -> dict[str, Opcode]:
        return self._defined(Opcode)

    @property
    def conditions(self) -> dict[str, Condition]:
        return self._defined(Condition)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.source).hexdigest()[:16]
