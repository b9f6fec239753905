"""Rules that did not change, but now get matches that an earlier rule of their pass used to take."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from string import digits

from ..rules.pattern import Rule, expressions
from ..semantics.condition_lookup import deciding_texts

_Group = tuple[str, str, str]  # a file, a pass and a root


def _groups(rules: Iterable[Rule]) -> dict[_Group, list[Rule]]:
    """Rules compete only if they share a root. A conversion may be written without its size."""
    groups = defaultdict(list)
    for rule in rules:
        if not rule.syntax_error:
            groups[rule.file, rule.pass_name, rule.search.opcode.rstrip(digits)].append(rule)
    return groups


def _reach(rule: Rule) -> Hashable:
    """What decides the matches that a rule takes. Its replacement does not."""
    texts = tuple(text.digest for text in deciding_texts(rule))
    return rule.text.partition(" -> ")[0], rule.condition, rule.when, texts


def _opcodes(rule: Rule) -> set[str]:
    return {node.opcode.rstrip(digits) for node in expressions(rule.search)}


def _taken_by(rule: Rule, before: list[Rule]) -> list[bool]:
    """For each sizing of which those rules take matches: whether they take all."""
    from ..lint.passes import Passes  # most changes never get this far
    from ..lint.protection import takers

    passes = Passes([*(replace(x, file=rule.file, pass_name=rule.pass_name) for x in before), rule])
    patterns = passes.patterns((rule.file, rule.pass_name))
    if not patterns or patterns[-1].rule is not rule:
        return []
    found = takers(patterns[-1], passes.order_of(patterns[-1])).values()
    return (
        [bool(covers) and not any(cover.guards for cover in covers) for covers in found] if any(found) else []
    )


def exposed(earlier: list[Rule], current: list[Rule], former: Mapping[Rule, Rule]) -> list[Rule]:
    """`former` gives the earlier copy of each current rule that did not change."""
    old_groups = _groups(earlier)
    places = {rule: (key, at) for key, group in old_groups.items() for at, rule in enumerate(group)}
    reaches = {key: list(map(_reach, group)) for key, group in old_groups.items()}
    found = []
    for group in _groups(current).values():
        ahead: set[Hashable] = set()
        for position, rule in enumerate(group):
            if rule in former and former[rule] in places:
                key, at = places[former[rule]]
                gone = (
                    x
                    for x, reach in zip(old_groups[key][:at], reaches[key], strict=False)
                    if reach not in ahead
                )
                lost = [x for x in gone if _opcodes(x) <= _opcodes(rule)]
                if lost and _taken_by(rule, lost):
                    still = _taken_by(rule, group[:position])
                    if not (still and all(still)):
                        found.append(rule)
            ahead.add(_reach(rule))
    return found
