"""The baseline as a file. Every later release must read version 1.

A rule is stored in Mesa's own tuple syntax and parsed again on reading, so an entry does not depend on how
verirules prints rules or spells its keys.
"""

import ast
import json
import os
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import write_atomically
from ..opcodes.releases import release_named
from ..rules.pattern import Constant, Expression, Node, Rule, Variable
from ..rules.syntax import parse_node
from .baseline import Baseline, Entry
from .standing import LABELS

FORMAT, VERSION = "verirules-baseline", 1


def _as_tuple(node: Node) -> object:
    if isinstance(node, Expression):
        return node.head, *map(_as_tuple, node.operands)
    return node.value if isinstance(node, Constant) else str(node)


def _stored(entry: Entry) -> dict[str, Any]:
    rule = entry.rule
    fields: dict[str, Any] = {"file": rule.file, "pass": rule.pass_name}
    if rule.syntax_error:
        fields["malformed"] = rule.text
    else:
        fields["rule"] = repr((_as_tuple(rule.search), _as_tuple(rule.replace)))
    if rule.condition != "true":
        fields["condition"] = rule.condition
    if rule.when is not None:
        fields["when"] = rule.when
    instances = {
        label: sorted(name for name, its in entry.instances.items() if its == label)
        for label in LABELS
        if label in entry.instances.values()
    }
    return {**fields, "finding": entry.label, "instances": instances}


def write_baseline(path: str | os.PathLike[str], baseline: Baseline) -> None:
    """The file belongs in `baseline.folder`. Entries are sorted, so moving a rule does not change it."""
    entries = sorted(map(_stored, baseline.entries), key=json.dumps)
    document = {"format": FORMAT, "version": VERSION, "entries": entries}
    write_atomically(path, json.dumps(document, indent=1) + "\n")


class _SpecialFloats(ast.NodeTransformer):
    def visit_Name(self, name: ast.Name) -> ast.expr:
        return ast.Constant(float(name.id)) if name.id in ("inf", "nan") else name


def _text(fields: dict[str, Any], key: str, default: str | None = None) -> str:
    if not isinstance(value := fields.get(key, default), str):
        raise InputError(f'"{key}" must be a string')
    return value


def _label(word: object) -> str:
    if word not in LABELS:
        raise InputError(f"{word!r} is not one of {', '.join(LABELS)}")
    return str(word)


def _sides(text: str) -> tuple[Expression, Node]:
    try:
        search, replace = ast.literal_eval(_SpecialFloats().visit(ast.parse(text, mode="eval")))
        search, replace = (parse_node(side, release_named(None)) for side in (search, replace))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        search = None
    if not isinstance(search, Expression):
        raise InputError('"rule" must be a tuple (search, replace)')
    return search, replace


def _entry(fields: Any) -> Entry:
    if not isinstance(fields, dict):
        raise InputError("not an object")
    malformed = "malformed" in fields
    sides = (
        (Expression(_text(fields, "malformed"), ()), Variable(""))
        if malformed
        else _sides(_text(fields, "rule"))
    )
    rule = Rule(
        *sides,
        release_named(None),
        condition=" ".join(_text(fields, "condition", "true").split()),
        when=_text(fields, "when") if "when" in fields else None,
        file=_text(fields, "file"),
        pass_name=_text(fields, "pass"),
        syntax_error="malformed" if malformed else None,
    )
    instances = fields.get("instances")
    if not isinstance(instances, dict) or not all(isinstance(names, list) for names in instances.values()):
        raise InputError('"instances" must be an object of lists')
    labels = {str(name): _label(label) for label, names in instances.items() for name in names}
    return Entry(rule, _label(fields.get("finding")), labels)


def empty_baseline(path: str | os.PathLike[str]) -> Baseline:
    """A baseline that will be written to `path`."""
    return Baseline(Path(path).absolute().parent.resolve())


def read_baseline(path: str | os.PathLike[str]) -> Baseline:
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not a verirules baseline: {error.msg}") from None
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path}: not a verirules baseline")
    if document.get("version") != VERSION:
        raise InputError(
            f"{path}: baseline version {document.get('version')!r} needs a newer verirules; "
            f"this one reads version {VERSION}"
        )
    if not isinstance(document.get("entries"), list):
        raise InputError(f'{path}: "entries" must be a list')
    baseline = empty_baseline(path)
    for number, fields in enumerate(document["entries"], 1):
        try:
            baseline.entries.append(_entry(fields))
        except InputError as error:
            raise InputError(f"{path}: entry {number}: {error}") from None
    return baseline
