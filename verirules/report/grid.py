"""A rule's instances, laid out by sizing and mode."""

from typing import NamedTuple

from ..opcodes.context import MODES
from ..prove.results import InstanceResult, RuleResult
from .sizes import sizing_names


class Grid(NamedTuple):
    modes: list[str]
    rows: dict[str, list[InstanceResult | None]]  # by the name of the sizing; None where a mode is excluded


def grid_of(result: RuleResult) -> Grid:
    modes = [mode for mode in MODES if any(instance.mode == mode for instance in result.instances)]
    names = sizing_names(result.instances)
    rows: dict[str, list[InstanceResult | None]] = {name: [None] * len(modes) for name in names.values()}
    for instance in result.instances:
        rows[names[tuple(instance.class_sizes)]][modes.index(instance.mode)] = instance
    return Grid(modes, rows)


def how_decided(instance: InstanceResult) -> str:
    """Such as "refuted by testing"."""
    method = f" ({instance.method})" if instance.method else ""
    licence = f", holds with {', '.join(instance.holds_with)}" if instance.holds_with else ""
    return f"{instance.verdict}{method}{licence}"
