"""Replacements whose root reads or makes whole vectors, which the bank of single lanes cannot build."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, product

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
    """A vector of the search's parts, or an opcode with the root's lanes on them. Each passes samples."""
    rule, own = instance.rule, instance.sizing.opcode(instance.rule.search)
    if max(_lanes(own)) <= 1:
        return
    prices, writer = Prices(rule, instance.sizing), Writer(rule, instance.shape, instance.sizing)
    distinct = {prices.identity(node): node for node in islice(nodes(rule.search), 1, None)}
    parts = sorted(distinct.values(), key=prices.__getitem__)
    alike = [name for name in sorted(opcodes) if name in OPCODES and _lanes(OPCODES[name]) == _lanes(own)]
    gathered = product(parts, repeat=own.output.lanes) if own.output.lanes > 1 else ()
    choices = chain(
        ((operands, f"vec{len(operands)}") for operands in islice(gathered, _MOST_TRIES // 2)),
        product(product(parts, repeat=len(own.inputs)), dict.fromkeys([own.name, *alike])),
    )
    for operands, name in islice(choices, _MOST_TRIES):
        candidate = replace(rule, replace=instruction(rule, name, *map(writer.copy, operands)))
        with suppress(InputError):
            first = counted_instances(candidate)[0]
            if not sampling.test(Obligation(first, first.ways[0]).goal, _SAMPLES).refuted:
                yield candidate
