"""What other files take from a rule file. Loading the edited file cannot show that an edit harms them."""

import ast
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..rules.scripts.effects import last_name, parse


def _imports(node: ast.AST, module: str) -> bool:
    match node:
        case ast.alias(name=name) | ast.ImportFrom(module=str(name)):
            return name.rpartition(".")[2] == module
    return False


def names_in_importers(path: Path, others: Iterable[Path]) -> set[str]:
    """Every name in the files that import this one, among `others` and those beside it. None is run."""
    path, found = path.resolve(), set[str]()
    for other in {*map(Path.resolve, others), *path.parent.glob("*.py")} - {path}:
        with suppress(OSError):
            text = other.read_bytes() if other.is_file() else b""
            tree = parse(text) if path.stem.encode(errors="replace") in text else None
            nodes = list(ast.walk(tree)) if tree else []
            if any(_imports(node, path.stem) for node in nodes):
                found.update(filter(None, map(last_name, nodes)))
    return found
