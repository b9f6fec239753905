"""Which passes run, and in what order."""

from collections.abc import Iterable

from ..rules.pattern import Rule

MAIN, LATE = "nir_opt_algebraic", "nir_opt_algebraic_late"
_MAIN_RANK, _LATE_RANK = 1, 6
# Only some drivers run these. The ranks follow rusticl, Intel's brw_nir.c and RADV.
_OPTIONAL_RANKS = {
    "nir_opt_algebraic_integer_promotion": 0,
    "nir_opt_algebraic_before_lower_int64": 2,
    "nir_opt_algebraic_before_ffma": 3,
    "nir_opt_reassociate_matrix_mul": 4,
    "nir_opt_reassociate_for_fma": 5,
    "nir_opt_algebraic_distribute_src_mods": 7,
}
_LISTS = {"optimizations": MAIN, "late_optimizations": LATE}  # as nir_opt_algebraic.py names them


def is_late(pass_name: str) -> bool:
    return "late" in pass_name.split("_")


class PassOrder:
    """Passes run as the rules name them, with late ones last. Mesa's own run as in a driver."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._names = {rule.pass_name for rule in rules}
        # Those that run only if an option of the same name is set.
        self.optional = self._names & _OPTIONAL_RANKS.keys() if MAIN in self._names else set()

    def name_of(self, rule: Rule) -> str:
        """A plain list joins Mesa's pass, as it would if it were pasted into Mesa's list of that name."""
        joined = _LISTS.get(rule.pass_name)
        return joined if joined and joined in self._names else rule.pass_name

    def main(self, names: Iterable[str]) -> str | None:
        """Of these passes, the one that new rules would join."""
        ordinary = [name for name in names if self.rank(name) == _MAIN_RANK]
        return next((name for name in (MAIN, "optimizations", *ordinary) if name in ordinary), None)

    def rank(self, name: str) -> int:
        return _OPTIONAL_RANKS.get(name, _LATE_RANK if is_late(name) else _MAIN_RANK)
