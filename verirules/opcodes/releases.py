"""What the same rule text means in each Mesa release. Every difference is a row of `Release`."""

import re
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any

from ..errors import InputError

Version = tuple[int, int]
OLDEST: Version = (0, 0)
NEWEST: Version = (9999, 0)
DEFAULT_VERSION: Version = (26, 2)


def _during(first: Version = OLDEST, before: Version = NEWEST, *, syntax: bool = False) -> Any:
    """A behaviour of the releases from `first` up to `before`. Syntax is also accepted when none is named."""
    return field(metadata={"first": first, "before": before, "syntax": syntax})


@dataclass(frozen=True)
class Release:
    version: Version
    named: bool  # false when neither the user nor a VERSION file named a release

    typed_variables: bool = _during(before=(26, 1), syntax=True)  # a@bool
    trailing_text_ignored: bool = _during(before=(26, 1))
    integer_sign_conditions: bool = _during(before=(26, 1), syntax=True)
    replacement_variables_are_plain: bool = _during((21, 2))  # no `#`, no condition
    narrow_booleans: bool = _during((20, 0), (26, 2))  # 8 and 16 bits
    zero_matches_both_signs: bool = _during(before=(26, 0))
    conditions_checked_everywhere: bool = _during((25, 2))  # not only at a variable's first occurrence
    unit_range_needs_constant: bool = _during(before=(26, 1))  # is_zero_to_one, is_gt_0_and_lt_1
    sixteen_bit_test_is_signed: bool = _during(before=(26, 0))
    negative_power_admits_minimum: bool = _during(before=(21, 3))
    range_tests_waived: bool = _during((26, 1))  # for a NaN or infinity that need not be preserved
    markers_are_scoped: bool = _during((26, 1))  # `~` covers a subtree; opcodes carry only some flags
    inexact_root_excludes_flush: bool = _during(before=(26, 0))
    conversion_range_is_strict: bool = _during((26, 0))  # f2u of -0.5 is poison
    ffma_is_fused: bool = _during((26, 2))
    division_overflow_is_zero: bool = _during((26, 2))
    pack_uvec4_masks: bool = _during((26, 2))

    @property
    def name(self) -> str:
        return "{}.{}".format(*self.version)

    @property
    def boolean_sizes(self) -> list[int]:
        return [1, 8, 16, 32] if self.narrow_booleans else [1, 32]


@cache
def release_named(name: str | None) -> Release:
    """The release for a name such as "25.2" or "26.2.0-rc1", or the default for None."""
    version = DEFAULT_VERSION
    if name is not None:
        match = re.match(r"\s*(\d{1,3})\.(\d{1,2})(?!\d)", name)
        if match is None:
            raise InputError(f"{name.strip()!r} is not a Mesa release; write it like 26.2")
        version = int(match[1]), int(match[2])
    behaviours = {
        row.name: row.metadata["first"] <= version < row.metadata["before"]
        or (name is None and row.metadata["syntax"])
        for row in fields(Release)
        if row.metadata
    }
    return Release(version, name is not None, **behaviours)
