"""Compiler options and float modes under which a rule is on, and the earlier rules that are on with it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..ir.program import FloatControls
from ..lint.covering import Guard
from ..lint.switches import OptionSet, choices_enabling, is_on, values_of_choice
from ..opcodes.context import FloatMode
from ..terms.formats import FORMATS

_NO_OPTIONS: OptionSet = frozenset()


@dataclass(frozen=True)
class Rival:
    """An earlier rule that, if it is on, takes each match for which its guards hold."""

    line: int
    condition: str
    guards: tuple[Guard, ...]


Rivals = Mapping[tuple[int, ...], Sequence[Rival]]  # for each sizing


@dataclass(frozen=True)
class Switches:
    condition: str
    choice: OptionSet
    controls: FloatControls

    def turn_on(self, condition: str) -> bool:
        return is_on(condition, self.choice, self.controls)

    def enabled_under(self, controls: FloatControls) -> bool:
        return replace(self, controls=controls).turn_on(self.condition) == self.turn_on(self.condition)

    @property
    def options(self) -> dict[str, str]:
        """Those that are fields of `nir_shader_compiler_options`."""
        fields = re.findall(r"\boptions->(\w+)", self.condition)
        return {name: value for name, value in values_of_choice(self.choice).items() if name in fields}

    @property
    def suffice(self) -> bool:
        """Whether the options and the float modes alone turn the rule on."""
        return self.turn_on(self.condition) and len(self.options) == len(values_of_choice(self.choice))


def _controls(mode: FloatMode) -> Iterator[FloatControls]:
    """A condition may also ask that denormals are kept, or that rounding is to nearest."""
    every, none = frozenset(FORMATS), frozenset[int]()
    for kept in (none, every - mode.flush):
        for nearest in (none, every - mode.toward_zero):
            yield FloatControls(mode.flush, kept, mode.toward_zero, nearest)


def switches_for(condition: str, mode: FloatMode, rivals: Sequence[Rival]) -> Switches:
    """Of the least that turn the condition on, those that turn on the fewest rivals."""
    for controls in _controls(mode):
        found = [Switches(condition, x, controls) for x in choices_enabling(condition, controls=controls)]
        if found:
            return min(found, key=lambda x: sum(x.turn_on(rival.condition) for rival in rivals))
    return Switches(condition, _NO_OPTIONS, next(_controls(mode)))
