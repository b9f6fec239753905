"""What a run checks, and how hard it tries."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..errors import InputError
from ..opcodes.context import MODES, FloatMode
from ..opcodes.conversion import INTEGER_SIZES
from ..solve.budget import DEFAULT_TIMEOUT


@dataclass(frozen=True)
class Settings:
    modes: tuple[str, ...] = MODES
    sizes: tuple[int, ...] = INTEGER_SIZES  # for the sizes that a rule leaves free
    timeout: float = DEFAULT_TIMEOUT  # CPU seconds for one instance

    @staticmethod
    def checked(modes: Iterable[str] | None, sizes: Iterable[int] | None, timeout: float) -> "Settings":
        modes, sizes = set(MODES if modes is None else modes), set(INTEGER_SIZES if sizes is None else sizes)
        for mode in modes:
            FloatMode.named(mode)
        for size in sizes.difference(INTEGER_SIZES):
            raise InputError(f"unknown bit size {size}; choose from {', '.join(map(str, INTEGER_SIZES))}")
        if not 0 < timeout <= 1e6:
            raise InputError("the time-out must be a number of seconds above zero, and at most 1e6")
        return Settings(tuple(sorted(modes)), tuple(sorted(sizes)), timeout)
