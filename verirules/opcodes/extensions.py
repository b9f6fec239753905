"""Opcodes and conditions that a user defines in a Python file. They apply only to the rules given them."""

import hashlib
import importlib
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any

from ..errors import InputError
from ..files import note_inputs
from ..reads import is_users, package_folders, watching
from ..terms.formats import FORMATS
from ..terms.graph import TRUE, Term, var
from .context import Context
from .conversion import INTEGER_SIZES
from .opcode import Opcode, new_opcode
from .releases import release_named


@dataclass(frozen=True)
class OwnCondition:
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


def condition(test: Callable[[Term], Term], sizes: tuple[int, ...] = INTEGER_SIZES) -> OwnCondition:
    """Decorates the test that a variable condition of the function's name makes of each lane."""
    for size in sizes:
        if getattr(test(var("v", size)), "width", None) != 1:
            raise ValueError(f"{test.__name__} must return a term of 1 bit")
    return OwnCondition(test, sizes)


def float_condition(test: Callable[[Term], Term]) -> OwnCondition:
    return condition(test, tuple(FORMATS))


def structural() -> OwnCondition:
    return OwnCondition()


_imported: set[ModuleType] = set()  # by extensions
_definitions: dict["Extension", dict[str, Any]] = {}


def _is_users_module(module: ModuleType) -> bool:
    names = getattr(module, "__dict__", {})
    if file := names.get("__file__"):
        return file.endswith(".py") and is_users(file)
    return any(is_users(os.path.join(folder, "__init__.py")) for folder in names.get("__path__") or ())


def _users_modules() -> dict[str, ModuleType]:
    return {name: x for name, x in list(sys.modules.items()) if name != "__main__" and _is_users_module(x)}


@contextmanager
def _importing_afresh() -> Iterator[None]:
    """A module that this process imported earlier may have been edited since."""
    earlier = _users_modules()
    for name in earlier:
        del sys.modules[name]
    importlib.invalidate_caches()
    try:
        yield
    finally:
        # The new ones stay where they can, for a meaning that imports when it is called.
        fresh = _users_modules()
        _imported.update(fresh.values())
        sys.modules.update(
            {name: x for name, x in earlier.items() if name not in fresh or x not in _imported}
        )


def _execute(name: str, source: bytes) -> tuple[dict[str, Any], tuple[Path, ...]]:
    """The names that the file defines, and the other files that it reads."""
    names: dict[str, Any] = {"__name__": "verirules_extension", "__file__": name}
    try:
        with _importing_afresh(), watching() as reads:
            exec(compile(source, name, "exec"), names)
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == name
        ]
        line = lines[-1] if lines else getattr(error, "lineno", None) or 1
        raise InputError(f"{name}:{line}: {type(error).__name__}: {getattr(error, 'msg', error)}") from None
    return names, tuple(path for path in sorted(map(Path, reads)) if path.is_file())


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def _texts_digest(source: bytes, reads: tuple[Path, ...]) -> str:
    return _digest(source, [(path.name, path.read_bytes()) for path in reads])


def _surroundings(texts: list[bytes]) -> str:
    """A digest of the environment variables that the texts name, and of when pip last installed."""
    quoted = {word.decode() for text in texts for word in re.findall(rb"""['"](\w+)['"]""", text)}
    variables = sorted(item for item in os.environ.items() if item[0] in quoted)
    return _digest(variables, [os.stat(x).st_mtime_ns for x in package_folders() if os.path.isdir(x)])


@dataclass(frozen=True)
class Extension:
    """Every process that is sent a rule runs the file again, and must find the same definitions."""

    name: str
    source: bytes = field(repr=False)
    reads: tuple[Path, ...]  # the user's modules and data files that it needs
    texts_digest: str
    surroundings: str

    @staticmethod
    def read(path: str | PathLike[str]) -> "Extension":
        try:
            source = Path(path).read_bytes()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        names, reads = _execute(str(path), source)
        note_inputs(reads)
        surroundings = _surroundings([source, *map(Path.read_bytes, reads)])
        extension = Extension(str(path), source, reads, _texts_digest(source, reads), surroundings)
        _definitions.setdefault(extension, names)
        if not extension.opcodes and not extension.conditions:
            raise InputError(f"{path}: it defines no opcode and no condition")
        return extension

    def _defined(self, kind: type) -> dict[str, Any]:
        if self not in _definitions:
            names, reads = _execute(self.name, self.source)
            if _texts_digest(self.source, reads) != self.texts_digest:
                raise InputError(f"{self.name}: a file that it reads changed during the run")
            _definitions[self] = names
        return {name: x for name, x in _definitions[self].items() if isinstance(x, kind)}

    @property
    def opcodes(self) -> dict[str, Opcode]:
        return self._defined(Opcode)

    @property
    def conditions(self) -> dict[str, OwnCondition]:
        return self._defined(OwnCondition)

    @property
    def digest(self) -> str:
        """Of all that its definitions follow from."""
        return self.texts_digest + self.surroundings
