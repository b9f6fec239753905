"""Mesa's named conditions on the variables of a rule."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ...rules.pattern import Expression, Node, Rule, Variable, edited, expressions, occurrences, signature_of
from ...semantics.conditions import CONDITIONS, Condition
from ...semantics.guarantees import assumed
from ...semantics.site import OperandUse
from ...terms.floats import flush
from ...terms.graph import Term, var
from ..arrays import evaluated
from .covering import Tests, Truths, conjunctions
from .evidence import ROWS, Columns, Evidence, Probe, owner, taken
from .offer import Conditioned, Fit, fit_of

# Of two conditions that admit the same values, the earlier is used.
_RANGES = """not_zero not_negative not_positive gt_zero lt_zero not_negative_or_negative_zero le_pos_one
ge_pos_one zero_to_one gt_0_and_lt_1""".split()  # noqa: SIM905
_ON_FLOATS = [
    *("is_created_as_float", "is_a_number", "is_finite", "is_finite_not_zero"),
    *(prefix + name for name in _RANGES for prefix in ("is_", "is_a_number_")),
    *("is_integral", "is_integral_not_negative", "is_representable_as_f16", "is_any_comp_nan", "is_nan"),
]
_INTEGER_SIGNS = ["is_not_zero", "is_not_negative", "is_not_positive", "is_gt_zero", "is_lt_zero"]
_ON_INTEGERS = [
    *(f"is_unsigned_multiple_of_{factor}" for factor in (2, 4, 8, 16, 32, 64)),
    *("is_not_uint_zero", "is_not_const_zero", "is_not_uint_max", "is_not_int_min", "is_odd", "is_ult_32"),
    *("is_pos_power_of_two", "is_neg_power_of_two", "is_bitcount2", "is_const_bitmask", "is_const_bfm"),
    *(f"is_{half}_half_{fill}" for fill in ("zero", "negative_one") for half in ("upper", "lower")),
    *("is_5lsb_not_zero", "is_first_5_bits_uge_2", "is_16_bits", "is_ult_0xfffc07fc"),
]
_ONLY_NAN = ("is_nan", "is_any_comp_nan")

# The chance that the matcher sees what is true of a value: a constant that the rule asks for anyway, a value
# that an analysis has to bound, and a value that now has to be a constant.
_CONSTANT, _ANALYSED, _NEWLY_CONSTANT = 0.98, 0.6, 0.25
# From 26.1 these also pass where a flag waives NaN or infinity, so they match more than the flag does.
_WAIVED = {"is_a_number": 0.97, "is_finite": 0.94}
_ENOUGH_ROWS = 8
_MAX_CONDITIONS, _POINTS, _DRAWS, _MAX_FITS = 4, 160, 20, 8
_MAX_WASTE, _LEAST_RECALL, _LEAST_RECALL_OF_NEW_CONSTANT = 0.55, 0.3, 0.85


class _Place(NamedTuple):
    """An occurrence of a variable that has room for a condition, or has one that can be made stricter."""

    node: Variable
    base: str  # the type with which it is read
    lanes: int  # that its opcode reads, if their number is fixed


class _Atom(NamedTuple):
    place: _Place
    name: str
    is_constant: bool
    chance: float


def _always_computed(probe: Probe, node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Expression):
        is_select = probe.instance.sizing.opcode(node).selector is not None
        for operand in node.operands[:1] if is_select else node.operands:
            yield from _always_computed(probe, operand)


def _places(probe: Probe) -> list[_Place]:
    """One for each way in which a variable is read. A range test may be waived in an unselected arm."""
    guarantees, rule = probe.instance.guarantees, probe.instance.rule
    certain, order = set(_always_computed(probe, rule.search)), occurrences(rule.search)
    every = [
        _Place(node, kind.base, kind.lanes)
        for _, node, kind in guarantees.operands()
        if isinstance(node, Variable) and node in guarantees.checked and guarantees.sizing[node] > 1
        if node.condition is None or assumed(rule, node).each_lane
    ]
    every.sort(key=lambda place: (place.node not in certain, order.index(place.node)))
    first: dict[tuple[str, str, str | None], _Place] = {}
    for place in every:
        first.setdefault((place.node.name, place.base, place.node.condition), place)
    return list(first.values())


def _needs_constant(name: str, rule: Rule) -> bool:
    if name.startswith("is_unsigned_multiple_of"):
        return not rule.release.has_reached((25, 3))
    if name in ("is_zero_to_one", "is_gt_0_and_lt_1"):
        return rule.release.unit_range_needs_constant
    return CONDITIONS[name].needs_constant or name in ("is_not_const_zero", "is_any_comp_nan")


def _names(place: _Place, probe: Probe) -> list[str]:
    rule = probe.instance.rule
    if place.node.name not in probe.floats:
        return [*(_INTEGER_SIGNS if rule.release.integer_sign_conditions else ()), *_ON_INTEGERS]
    names = _ON_FLOATS if place.base == "float" else ["is_nan"]
    # A rule for NaN alone is meant only where it asks for a constant, and then has no use for its value.
    is_dropped = all(node.name != place.node.name for node in occurrences(rule.replace))
    if not (is_dropped and place.node.name in probe.instance.guarantees.constants):
        return [name for name in names if name not in _ONLY_NAN]
    return [name for name in names if name != "is_any_comp_nan" or place.lanes > 1]


def _atoms(probe: Probe) -> Iterator[_Atom]:
    rule, constants = probe.instance.rule, probe.instance.guarantees.constants
    for place in _places(probe):
        for rank, name in enumerate(_names(place, probe)):
            if rule.release.has_reached(CONDITIONS[name].since) and name not in dict(rule.own_conditions):
                if place.node.name in constants:
                    is_constant, chance = True, _CONSTANT
                elif is_constant := _needs_constant(name, rule):
                    chance = _NEWLY_CONSTANT
                elif rule.release.range_tests_waived and place.base == "float":
                    chance = _WAIVED.get(name, _ANALYSED)
                else:
                    chance = _ANALYSED
                if name.endswith(("pos_one", "not_zero")):  # they admit many samples, but few real values
                    chance *= 0.85
                yield _Atom(place, name, is_constant, chance - rank / 1e6)


@cache
def _lane_test(condition: Condition, width: int, at: OperandUse) -> Term:
    lane = var("lane", width)
    if condition.whole_vector:
        return condition.whole_vector([lane])
    assert condition.each_lane
    holds = condition.each_lane(lane, at)
    return holds & condition.each_lane(flush(lane), at) if condition.is_range and at.flushes else holds


def _passes(atom: _Atom, probe: Probe, columns: Columns, condition: Condition | None = None) -> Truths:
    condition, width = condition or CONDITIONS[atom.name], probe.size_of[atom.place.node.name]
    flushes = atom.place.base == "float" and width in probe.way.flush
    at = OperandUse(atom.place.base, probe.instance.rule.release, atom.is_constant, flushes)
    lanes = [bits for name, bits in columns.items() if owner(name) == atom.place.node.name]
    if not lanes:  # the search does not read it
        return np.ones(max(map(len, columns.values())), bool)
    test = _lane_test(condition, width, at)
    each = np.array([evaluated([test], {var("lane", width): bits}, bits.shape)[0] == 1 for bits in lanes])
    return np.asarray(each.any(axis=0) if condition.whole_vector else each.all(axis=0))


def _is_stricter(atom: _Atom, probe: Probe) -> bool:
    """Than the condition that it would replace."""
    if atom.place.node.condition is None:
        return True
    old = _passes(atom, probe, probe.rows, assumed(probe.instance.rule, atom.place.node))
    return not (_passes(atom, probe, probe.rows) & ~old).any()


def _decides_a_select(atom: _Atom, probe: Probe) -> bool:
    """If so, a simpler rule takes whatever it admits."""
    passes = _passes(atom, probe, probe.rows)[:ROWS]
    return bool(passes.sum() > ROWS / 2) and any(len({*first[passes]}) == 1 for first in probe.choices)


def _folds_away(atoms: list[_Atom], probe: Probe) -> bool:
    """Whether an instruction would have only constants left to read, so that no match ever has it."""
    before = probe.instance.guarantees.constants
    after = before | {atom.place.node.name for atom in atoms if atom.is_constant}
    read = ({x.name for x in occurrences(node)} for node in expressions(probe.instance.rule.search))
    return any(names <= after and not names <= before for names in read)


def _leaves_one_value(atoms: list[_Atom], kept: Truths, probe: Probe) -> bool:
    """Of the search, or of a variable with a condition. A rule with a literal is for that."""
    names = {atom.place.node.name for atom in atoms if atom.name not in _ONLY_NAN}
    columns = [bits[:ROWS] for name, bits in probe.rows.items() if owner(name) in names]
    if occurrences(probe.instance.rule.replace):
        columns.append(probe.results)
    return kept.sum() >= _ENOUGH_ROWS and any(len({*bits[kept]}) == 1 for bits in columns)


def _with_atoms(rule: Rule, atoms: list[_Atom]) -> Rule:
    written: dict[Node, _Atom] = {atom.place.node: atom for atom in atoms}

    def edit(node: Node) -> Node:
        if (atom := written.get(node)) is None:
            return node
        is_new = atom.chance <= _NEWLY_CONSTANT
        return replace(
            atom.place.node, condition=atom.name, is_constant=atom.place.node.is_constant or is_new
        )

    return edited(rule, edit)


def _up_to_symmetry(node: Node, rule: Rule) -> str:
    """The same for two searches that match the same programs because the matcher tries both orders."""
    if not isinstance(node, Expression):
        is_alone = (
            isinstance(node, Variable) and [x.name for x in occurrences(rule.search)].count(node.name) == 1
        )
        return str(replace(node, name="") if isinstance(node, Variable) and is_alone else node)
    operands = [_up_to_symmetry(operand, rule) for operand in node.operands]
    return f"{node.head}{min(map(list, signature_of(node).orders(operands)))}"


def _fit(atoms: list[_Atom], evidence: Evidence) -> Fit:
    """Constants are judged together, as the fault may lie in a relation between them."""
    names = {atom.place.node.name for atom in atoms}
    if any(atom.is_constant for atom in atoms):
        names |= evidence.probes[0].instance.guarantees.constants
    parts = []
    for probe in evidence.probes:
        own = {name: bits for name, bits in probe.rows.items() if owner(name) in names}
        distinct = np.sort(np.unique(np.stack(list(own.values())), axis=1, return_index=True)[1])
        points = taken(own, dict.fromkeys([*distinct[:_POINTS], *distinct[-4:]]))
        good, bad, is_odd = probe.whatever_else(points, probe.draws(_DRAWS))
        passes = np.logical_and.reduce([_passes(atom, probe, points) for atom in atoms])
        parts.append((passes, good, bad, probe.ordinary(points), is_odd))
    return fit_of(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _is_honest(atoms: list[_Atom], fit: Fit) -> bool:
    if any(atom.name in _ONLY_NAN for atom in atoms):
        return fit.waste <= _MAX_WASTE
    if any(atom.chance <= _NEWLY_CONSTANT for atom in atoms):
        return fit.waste <= _MAX_WASTE and fit.recall >= _LEAST_RECALL_OF_NEW_CONSTANT and fit.admitted > 2
    return fit.waste <= _MAX_WASTE and fit.recall >= _LEAST_RECALL and fit.admitted > 0


def _admits(atom: _Atom, probe: Probe, around: Mapping[str, int]) -> bool:
    name = atom.place.node.name
    return name in around and _passes(atom, probe, {f"{name}.0": np.array([around[name]], np.uint64)})[0]


def named_offers(
    evidence: Evidence, refused: Container[object], around: Mapping[str, int] | None = None
) -> Iterator[Conditioned]:
    """Sets of conditions that turn away every known failure: single ones, then the most valuable.

    None admits only what an earlier one does. `refused` holds the `content` of those not to offer again.
    With `around`, only those variables get conditions, and any will do that admit those values.
    """
    rule, probes = evidence.rule, evidence.probes
    atoms = [atom for atom in _atoms(probes[0]) if _is_stricter(atom, probes[0])]
    if probes[0].choices:
        atoms = [atom for atom in atoms if not _decides_a_select(atom, probes[0])]
    if around:
        atoms = [atom for atom in atoms if _admits(atom, probes[0], around)]
    if not atoms:
        return
    tables = [(probe, probe.rows) for probe in probes]
    passes = np.array([np.concatenate([_passes(atom, *table) for table in tables]) for atom in atoms])
    good, bad, _ = (np.concatenate(x) for x in zip(*(x.labels_of_rows() for x in probes), strict=True))
    places = [atom.place for atom in atoms]
    tests = Tests(passes, np.array([x.chance for x in atoms]), np.array([places.index(x) for x in places]))
    earlier: list[tuple[float, Truths]] = []
    looks: set[str] = set()
    for chosen in sorted(conjunctions(tests, good, bad, _MAX_CONDITIONS), key=lambda x: len(x) > 1):
        used = [atoms[index] for index in chosen]
        kept = passes[[*chosen]].all(axis=0) & good
        if _folds_away(used, probes[0]) or (not around and _leaves_one_value(used, kept[:ROWS], probes[0])):
            continue
        form, chance = _with_atoms(rule, used), float(tests.worth[[*chosen]].prod())
        if form.content in refused or any(chance < x + 0.01 and not (kept & ~y).any() for x, y in earlier):
            continue
        earlier.append((chance, kept))
        if (look := _up_to_symmetry(form.search, form)) in looks:
            continue
        looks.add(look)
        if _is_honest(used, fit := _fit(used, evidence)) or around:
            yield Conditioned(form, chance, fit)
        if len(looks) == _MAX_FITS:
            return
