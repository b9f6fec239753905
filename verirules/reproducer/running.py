"""Asking the installed driver. It runs in a worker, since a wrong rule may well crash it."""

from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from ..errors import InputError
from ..run.pool import run_jobs
from .results import DriverRun, Reproducer

if TYPE_CHECKING:
    from .shader import ComputeShader

_SHADER_SECONDS = 60


def _hex(lanes: Sequence[int]) -> str:
    return hex(lanes[0]) if len(lanes) == 1 else f"[{', '.join(map(hex, lanes))}]"


def judged(shader: "ComputeShader", wrong: Sequence[int | None], buffer: bytes) -> DriverRun:
    """What a driver's output says about it."""
    from .outcomes import admits

    result, right, size = shader.result_in(buffer), shader.result_in(shader.expected), shader.result_size
    if result == right:
        return DriverRun("right", f"gives {_hex(result)}, which is right", result)
    pairs = zip(wrong, result, strict=True)
    is_the_rules = all(theirs is not None and admits(frozenset([theirs]), x, size) for theirs, x in pairs)
    opening = f"gives {_hex(result)}" + (", as the rule does," if is_the_rules else ",")
    if not shader.allows(result):
        return DriverRun("wrong", f"{opening} where {_hex(right)} is right", result)
    if all(admits(frozenset([bits]), x, size) for bits, x in zip(shader.right, result, strict=True)):
        return DriverRun("right", f"gives {_hex(result)}, which is right, as any NaN is", result)
    return DriverRun("allowed", f"{opening} where NIR has {_hex(right)}; Vulkan allows either", result)


def _driver_name(abandoned: Collection[int], starting: Callable[[int], None]) -> str | InputError:
    from .driver import Driver

    if abandoned:
        return InputError("the Vulkan driver crashes as it starts")
    starting(0)
    try:
        return Driver().name
    except InputError as error:
        return error


def _run(
    shader: "ComputeShader",
    wrong: list[int | None],
    abandoned: Collection[int],
    starting: Callable[[int], None],
) -> DriverRun:
    from .driver import Driver, MissingFeatureError

    if abandoned:
        return DriverRun("not run", "crashes or hangs on the shader")
    starting(0)
    driver = Driver()
    try:
        return judged(shader, wrong, driver.run(shader.code, shader.given, shader.needs))
    except MissingFeatureError as missing:
        return DriverRun("not run", f"lacks {missing}, which the shader needs")
    except (driver.vk.VkError, driver.vk.VkException) as error:
        return DriverRun("not run", f"fails on the shader with {type(error).__name__}")


def driver_name() -> str:
    """Raises InputError if there is no driver to run on."""
    ((_, name),) = run_jobs([_driver_name], 1, _SHADER_SECONDS)
    if isinstance(name, InputError):
        raise name
    return name


def run_shaders(reproducers: Sequence[Reproducer]) -> None:
    """Fills in each one's `run`."""
    runnable, work = [], []
    for reproducer in reproducers:
        reproducer.run = DriverRun("not run", "has no shader to run")
        if reproducer.shader:
            runnable.append(reproducer)
            work.append(partial(_run, reproducer.shader, reproducer.wrong))
    with closing(run_jobs(work, 1, _SHADER_SECONDS)) as finished:
        for index, run in finished:
            runnable[index].run = run
