"""Naming some of the rules that one line of a file builds."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from ..rules.loading import COMMAND_LINE
from ..rules.pattern import Expression, Node, Rule

_MAX_NAMED = 64
_WIDTH = 105

Origins = dict[Hashable, list[Rule]]


def origin_of(rule: Rule) -> Hashable:
    """The tuple that built it. Rules that are merely written on one line have different ones."""
    return rule if rule.file == COMMAND_LINE else (rule.file, rule.line, rule.column)


def by_origin(rules: Iterable[Rule]) -> Origins:
    found = defaultdict(list)
    for rule in rules:
        found[origin_of(rule)].append(rule)
    return found


def _parts(nodes: Sequence[Node]) -> Iterator[list[str]]:
    """For each place that all these trees have, what each has there: a whole subtree if shapes differ."""
    trees = [node for node in nodes if isinstance(node, Expression)]
    if len(trees) < len(nodes) or len({len(tree.operands) for tree in trees}) > 1:
        yield list(map(str, nodes))
        return
    yield [tree.head for tree in trees]
    for operands in zip(*(tree.operands for tree in trees), strict=True):
        yield from _parts(operands)


def _names(rules: list[Rule]) -> list[str]:
    """Each rule's parts at the first places that between them tell all apart."""
    sides = [*_parts([rule.search for rule in rules]), *_parts([rule.replace for rule in rules])]
    conditions = [
        [f"if {rule.condition}" for rule in rules],
        [f"when {rule.when or 'true'}" for rule in rules],
    ]
    names: list[tuple[str, ...]] = [() for _ in rules]
    for parts in sides + conditions:
        longer = [(*name, part) for name, part in zip(names, parts, strict=True)]
        if len(set(longer)) > len(set(names)):
            names = longer
    return [" ".join(name) for name in names]


def member_lines(members: Sequence[Rule], origins: Origins) -> list[str]:
    """Which of their line's rules these are, by the parts in which those rules differ."""
    every = {rule.content: rule for rule in [*origins.get(origin_of(members[0]), ()), *members]}
    if len(every) == 1 or (len(members) == 1 and members[0].syntax_error):
        return []
    asked = {rule.content for rule in members}
    names = [name for content, name in zip(every, _names([*every.values()]), strict=True) if content in asked]
    share = f"all {len(every)}" if len(names) == len(every) else f"{len(names)} of the {len(every)}"
    if len(names) > _MAX_NAMED:
        names[_MAX_NAMED:] = [f"and {len(names) - _MAX_NAMED} more"]
    lines = [f"{share} rules of this line: {names[0]}"]
    for name in names[1:]:
        if len(lines[-1]) + len(name) < _WIDTH:
            lines[-1] += f"; {name}"
        else:
            lines[-1:] = [f"{lines[-1]};", f"  {name}"]
    return lines
