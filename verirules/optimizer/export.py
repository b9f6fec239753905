"""Proved rules as a file for Mesa's generator, each narrowed to the sizes and modes where it holds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..c.mode_queries import outside_mode
from ..opcodes.scalar import SCALAR
from ..opcodes.table import UNSIZED_CONVERSIONS
from ..prove.results import RuleResult
from ..rules.pattern import Constant, Expression, Node, Rule, Variable, expressions, nodes, signature_of
from ..rules.python_text import as_python
from ..rules.sizes import Shape, Sizing
from ..semantics.guarantees import shape_of
from ..semantics.instances import float_sizes_of
from .matcher import MAX_COMMUTATIVE

_HELPERS = {"ignore_exact(": "ignore_exact", " when(": "TransformCondExpr as when"}
_HEADER = '''"""Written by `verirules export`. Each rule is proved, as Mesa {release} reads it."""

import argparse
import sys

parser = argparse.ArgumentParser()
parser.add_argument("-p", "--import-path", help="the folder of nir_algebraic.py")
sys.path[:0] = filter(None, [parser.parse_args().import_path])

import nir_algebraic
{imports}
print('#include "nir.h"')
'''


def _narrowed(search: Expression, shape: Shape, sizing: Sizing) -> Node:
    """The search with each free size written on one node, a variable if there is one."""
    free = [node for node in nodes(search) if len(shape.choices[shape.class_of[node]]) > 1]
    ranked = sorted((x for x in free if not isinstance(x, Constant)), key=lambda x: isinstance(x, Expression))
    marked = {shape.class_of[node]: node for node in reversed(ranked)}.values()

    def rebuild(node: Node) -> Node:
        if isinstance(node, Constant):
            return node
        if isinstance(node, Variable):
            return replace(node, size=sizing[node]) if node in marked else node
        copy = replace(node, operands=tuple(map(rebuild, node.operands)))
        if node in marked and node.opcode in UNSIZED_CONVERSIONS:
            return replace(copy, opcode=sizing.opcode(node).name)
        return replace(copy, size=sizing[node]) if node in marked else copy

    return rebuild(search)


def _guards(result: RuleResult, shape: Shape) -> Iterator[tuple[Sizing, str | None]]:
    """Each sizing, and the condition under which it holds; None if there is none."""
    failing: dict[tuple[int, ...], set[str]] = defaultdict(set)
    proved = set()
    for instance in result.instances:
        if instance.verdict == "proved":
            proved.add(tuple(instance.class_sizes))
        elif instance.verdict != "vacuous":
            failing[tuple(instance.class_sizes)].add(instance.mode)
    for sizing in shape.sizings():
        modes = sorted(failing[sizing.sizes])
        if "ieee" in modes or (modes and sizing.sizes not in proved):
            yield sizing, None
        elif sizing.sizes in proved:
            tests = [
                outside_mode(mode, size)
                for mode in modes
                for size in sorted(float_sizes_of(result.rule, sizing))
            ]
            own = result.rule.condition
            if tests and own != "true":
                tests.insert(0, f"({own})")
            yield sizing, " && ".join(tests) or own


def is_nir(rule: Rule) -> bool:
    """Mesa's generator does not know ACO's opcodes."""
    return not any(
        node.opcode in SCALAR for side in (rule.search, rule.replace) for node in expressions(side)
    )


def exported_rules(result: RuleResult) -> list[str]:
    """Python text for the rules that together cover what was proved of this one."""
    rule = result.rule
    if not any(instance.verdict == "proved" for instance in result.instances):
        return []
    if result.loses_accuracy or not is_nir(rule):
        return []
    shape, search = shape_of(rule), rule.search
    guards = list(_guards(result, shape))
    forms: list[tuple[Node, str | None]] = [(search, guards[0][1])]
    if len({condition for _, condition in guards}) > 1:
        forms = [(_narrowed(search, shape, sizing), condition) for sizing, condition in guards]
        if len({str(pattern) for pattern, _ in forms}) < len(forms):
            return []  # only literals have one of the sizes, and a literal takes no @bits
    lines = []
    for pattern, condition in forms:
        if condition is not None and isinstance(pattern, Expression):
            if sum(signature_of(node).commutative for node in expressions(pattern)) > MAX_COMMUTATIVE:
                pattern = replace(pattern, flags=pattern.flags | {"many-comm-expr"})
            lines.append(as_python(replace(rule, search=pattern, condition=condition)))
    return lines


def imports_for(text: str) -> str:
    """The lines that import the helpers which the rules in this text call."""
    return "".join(f"from nir_algebraic import {name}\n" for call, name in _HELPERS.items() if call in text)


def export(results: Iterable[RuleResult]) -> str:
    """A rule file with one `AlgebraicPass` for each pass. It prints C, as a driver's file does."""
    passes: dict[str, list[str]] = defaultdict(list)
    releases = set()
    for result in results:
        passes[result.rule.pass_name] += exported_rules(result)
        releases.add(result.rule.release.name)
    every = "".join(line for lines in passes.values() for line in lines)
    text = _HEADER.format(release=" or ".join(sorted(releases)), imports=imports_for(every))
    for name, lines in passes.items():
        if lines:
            listed = "".join(f"    {line},\n" for line in lines)
            text += f"\nrules = [\n{listed}]\n"
            text += f"print(nir_algebraic.AlgebraicPass({name or 'proved'!r}, rules).render())\n"
    return text
