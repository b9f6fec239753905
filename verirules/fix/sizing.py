"""Where a repair is one rule at each of several sizes, the other rules of the same text need sizes too."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from ..rules.pattern import Constant, Expression, Node, Rule, edited, nodes
from ..rules.python_text import differing_sizes
from ..run.pool import run_jobs
from .sites import EditTarget
from .source import UneditableError


def _word(node: Node) -> str:
    return node.head if isinstance(node, Expression) else str(node)


def _sized_place(rules: Sequence[Rule]) -> int:
    """The index among the search's nodes of the first that has a different size in each rule."""
    columns = zip(*(nodes(rule.search) for rule in rules), strict=True)
    return next(at for at, alike in enumerate(columns) if len(set(map(_word, alike))) > 1)


def _at_each_size(
    rule: Rule, place: int, timeout: float, abandoned: Collection[int], starting: Callable[[int], None]
) -> list[int] | None:
    """The sizes of that node at which the rule is of use; None if it is wrong at one, or may be."""
    from ..synthesis.holding import Judge, counted_instances  # only workers pay for NumPy and the solvers

    if abandoned:
        return None
    node, judge = [*nodes(rule.search)][place], Judge(timeout, partial(starting, 0))
    sizes = sorted({instance.sizing[node] for instance in counted_instances(rule)})
    statuses = {size: judge.rule_on(_with_size(rule, place, size)).status for size in sizes}
    useful = [size for size in sizes if statuses[size] != "useless"]
    return useful if useful and all(statuses[size] == "holds" for size in useful) else None


def _with_size(rule: Rule, place: int, size: int) -> Rule:
    chosen = [*nodes(rule.search)][place]
    return edited(rule, lambda x: replace(x, size=size) if x is chosen and not isinstance(x, Constant) else x)


def _own_size(rule: Rule, place: int) -> int | None:
    found = re.search(r"@(\d+)", _word([*nodes(rule.search)][place]))
    return int(found[1]) if found else None


def with_sizes(targets: Sequence[EditTarget], timeout: float) -> list[EditTarget]:
    """If one target has several rules, each gets its `sizes`. No match with a defined result is lost."""
    split = next((x for x in targets if len(x.rules) > 1), None)
    if split is None:
        return list(targets)
    place, found, unsized = _sized_place(split.rules), list(targets), []
    for index, target in enumerate(targets):
        if len(target.rules) > 1:
            found[index] = target._replace(sizes=tuple(differing_sizes(target.rules)))
        elif len([*nodes(target.rules[0].search)]) != len([*nodes(split.rules[0].search)]):
            raise UneditableError("only some rules of this text must be written once for each size")
        elif size := _own_size(target.rules[0], place):
            found[index] = target._replace(sizes=(size,))
        else:
            unsized.append(index)
    work = [partial(_at_each_size, targets[index].rules[0], place, timeout) for index in unsized]
    with closing(run_jobs(work, 1, 3 * timeout + 10)) as finished:
        for at, sizes in finished:
            if sizes is None:
                raise UneditableError("another rule of this text would need sizes too, and it is not proved")
            target = targets[unsized[at]]
            rules = tuple(_with_size(target.rules[0], place, size) for size in sizes)
            found[unsized[at]] = target._replace(rules=rules, sizes=tuple(sizes))
    return found
