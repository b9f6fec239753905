"""Replacements whose root reads whole vectors. The bank holds single lanes, so it cannot build those."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product

from ..errors import InputError
from ..opcodes.opcode import Opcode
from ..opcodes.table import OPCODES
from ..rules.pattern import Rule, nodes
from ..semantics.instances import Instance
from ..semantics.obligation import Obligation
from ..solve import sampling
from .cost import Prices
from .holding import counted_instances
from .writing import Writer, instruction

_MOST_TRIES, _SAMPLES = 300, 64


def _lanes(opcode: Opcode) -> list[int]:
    return [kind.lanes for kind in (*opcode.inputs, opcode.output)]


def over_whole_vectors(instance: Instance, opcodes: Collection[str]) -> Iterator[Rule]:
    """The root's opcode, or one with the same lanes, on parts of the search. Each passes some samples."""
    rule, own = instance.rule, instance.sizing.opcode(instance.rule.search)
    if max(_lanes(own)) <= 1:
        return
    prices, writer = Prices(rule, instance.sizing), Writer(rule, instance.shape, instance.sizing)
    distinct = {prices.identity(node): node for node in islice(nodes(rule.search), 1, None)}
    parts = sorted(distinct.values(), key=prices.__getitem__)
    alike = [name for name in sorted(opcodes) if name in OPCODES and _lanes(OPCODES[name]) == _lanes(own)]
    choices = product(product(parts, repeat=len(own.inputs)), dict.fromkeys([own.name, *alike]))
    for operands, name in islice(choices, _MOST_TRIES):
        candidate = replace(rule, replace=instruction(rule, name, *map(writer.copy, operands)))
        with suppress(InputError):
            first = counted_instances(candidate)[0]
            if not sampling.test(Obligation(first, first.ways[0]).goal, _SAMPLES).refuted:
                yield candidate
