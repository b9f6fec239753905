"""The built-in rules, kept in the cache folder: running their files takes longer than most shaders do.

What is kept cannot make an unproved rule fire, since proofs are looked up by what a rule says.
"""

import hashlib
import json
from contextlib import suppress

from ..errors import InputError
from ..files import write_atomically
from ..opcodes.releases import release_named
from ..remembered import cache_folder
from ..rules.discovery import shipped
from ..rules.loading import load
from ..rules.pattern import Constant, Expression, Node, Rule, expressions
from ..rules.syntax import parse_rule
from ..run.cache import prover_version

_ORIGIN = ("file", "line", "end_line", "column", "pass_name")


def _raw(node: Node) -> object:
    if isinstance(node, Expression):
        return [node.head, *map(_raw, node.operands)]
    return node.value if isinstance(node, Constant) else str(node)


def _row(rule: Rule) -> object:
    raw = [_raw(rule.search), _raw(rule.replace), rule.condition]
    if rule.when:
        raw.append({"when": rule.when})
    return [raw, rule.release.name, {name: getattr(rule, name) for name in _ORIGIN}]


def _seal(rows: bytes) -> bytes:
    sources = [(file.name, file.read_bytes()) for file in sorted(shipped("rulesets").glob("*.py"))]
    return hashlib.sha256(ascii((prover_version(), sources)).encode() + rows).hexdigest().encode()


def built_in_rules() -> list[Rule]:
    """The same as `load()`."""
    kept = cache_folder() / "built-in-rules"
    with suppress(OSError):
        seal, _, rows = kept.read_bytes().partition(b"\n")
        if seal == _seal(rows):
            return [parse_rule(raw, release_named(name), **origin) for raw, name, origin in json.loads(rows)]
    rules = load()
    written = (node for rule in rules for side in (rule.search, rule.replace) for node in expressions(side))
    if not any(rule.syntax_error for rule in rules) and not any(node.form for node in written):
        rows = json.dumps(list(map(_row, rules))).encode()
        with suppress(OSError, InputError):
            kept.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(kept, _seal(rows) + b"\n" + rows)
    return rules
