"""What the same rule text means in each Mesa release. Every difference is a row of `Release`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any

from ..errors import InputError

Version = tuple[int, int]
OLDEST: Version = (0, 0)
NEWEST: Version = (9999, 0)
DEFAULT_VERSION: Version = (26, 2)


def _during(
    first: Version = OLDEST, before: Version = NEWEST, *, syntax: bool = False, devel: bool | None = None
) -> Any:
    """A behaviour of the releases from `first` up to `before`. Syntax is also accepted when none is named.

    The -devel tree that leads to a change may be on either side of it. It accepts the syntax of both, and
    has the behaviour `devel` or else that of the release before it.
    """
    return field(metadata={"first": first, "before": before, "syntax": syntax, "devel": syntax or devel})


@dataclass(frozen=True)
class Release:
    version: Version
    named: bool  # false when neither the user nor a VERSION file named a release
    devel: bool  # somewhere between the release before `version` and `version`

    # Syntax
    variable_suffix_ignored: bool = _during(before=(20, 1), devel=True)
    trailing_text_ignored: bool = _during(before=(26, 1), devel=True)  # after an opcode
    replacement_variables_are_plain: bool = _during((23, 0), devel=False)  # no `#`, no condition
    typed_variables: bool = _during(before=(26, 1), syntax=True)  # a@bool
    float_flags: bool = _during((24, 2), syntax=True)  # nsz, nnan, ninf
    contract_marker: bool = _during((25, 2), syntax=True)
    preserve_markers: bool = _during((26, 1), syntax=True)
    when_clauses: bool = _during((26, 3), syntax=True)  # also #b(uint) and (vec2)

    # The matcher
    zero_matches_both_signs: bool = _during(before=(26, 0))
    conditions_checked_everywhere: bool = _during((25, 2))  # not only at a variable's first occurrence
    markers_are_scoped: bool = _during((26, 1), devel=True)  # `~` covers a subtree; opcodes carry some flags
    inexact_root_excludes_flush: bool = _during(before=(26, 0), devel=False)

    # Conditions
    negative_power_admits_minimum: bool = _during(before=(21, 3))
    sixteen_bit_test_is_signed: bool = _during(before=(26, 0))
    integer_sign_conditions: bool = _during(before=(26, 1), devel=True)
    unit_range_needs_constant: bool = _during(before=(26, 1), devel=False)  # is_zero_to_one and the like
    range_tests_waived: bool = _during((26, 1), devel=True)  # for a NaN or infinity that is not preserved

    # Opcodes; `history` says which ones each release has
    saturate_clears_nan: bool = _during((20, 2), devel=True)
    find_msb_needs_words: bool = _during((23, 1))
    min_max_order_zeros: bool = _during((24, 2))
    unpack_half_obeys_flush: bool = _during((24, 2))
    mix16_reads_low_first: bool = _during((24, 2))
    conversion_range_is_strict: bool = _during((26, 0))  # f2u of -0.5 is poison
    division_overflow_is_zero: bool = _during((26, 0))
    narrow_booleans: bool = _during((20, 0), (26, 2))  # 8 and 16 bits
    ffma_is_fused: bool = _during((26, 2))
    pack_uvec4_masks: bool = _during((26, 2))

    def has_reached(self, version: Version) -> bool:
        """Whether every change of that release is certain to be in this one."""
        return version < self.version if self.devel else version <= self.version

    @property
    def name(self) -> str:
        return "{}.{}".format(*self.version) + "-devel" * self.devel

    @property
    def boolean_sizes(self) -> list[int]:
        return [1, 8, 16, 32] if self.narrow_booleans else [1, 32]


def _behaviour(row: Mapping[str, Any], version: Version, devel: bool) -> bool:
    if devel and version in (row["first"], row["before"]):
        return bool(version == row["before"] if row["devel"] is None else row["devel"])
    return bool(row["first"] <= version < row["before"])


@cache
def release_named(name: str | None) -> Release:
    """The release for a name such as "25.2", "26.2.0-rc1" or "26.3.0-devel", or the default for None."""
    version, devel = DEFAULT_VERSION, False
    if name is not None:
        match = re.match(r"\s*(\d{1,3})\.(\d{1,2})(?!\d)((?:\.0)?-devel)?", name)
        if match is None:
            raise InputError(f"{name.strip()!r} is not a Mesa release; write it like 26.2")
        version, devel = (int(match[1]), int(match[2])), bool(match[3])
    behaviours = {
        row.name: _behaviour(row.metadata, version, devel) or (name is None and row.metadata["syntax"])
        for row in fields(Release)
        if row.metadata
    }
    return Release(version, name is not None, devel, **behaviours)
