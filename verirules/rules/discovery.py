"""Finding rule files, and the Mesa release that they belong to."""

import ast
import os
import re
from pathlib import Path

from ..errors import InputError

_PACKAGE = Path(__file__).parent.parent


def shipped(folder: str) -> Path:
    """`rulesets` or `proofs`: inside the package in a wheel, beside it in a checkout."""
    return _PACKAGE / folder if (_PACKAGE / folder).is_dir() else _PACKAGE.parent / folder


def _tree_root(path: Path) -> Path | None:
    path = path.resolve()
    return next(
        (x for x in (path, *path.parents) if (x / "VERSION").is_file() and (x / "src").is_dir()), None
    )


def mesa_version(path: Path) -> str | None:
    """The contents of the VERSION file of the Mesa tree that holds `path`."""
    if (root := _tree_root(path)) is None:
        return None
    text = (root / "VERSION").read_text(encoding="utf-8-sig", errors="replace").strip()
    return text if re.match(r"\d\d\.\d", text) else None


def opcode_file(path: Path) -> str | None:
    """The file in which the Mesa tree that holds `path` declares its opcodes."""
    root = _tree_root(path)
    file = root and root / "src/compiler/nir/nir_opcodes.py"
    return str(file) if file and file.is_file() else None


def _calls_algebraic_pass(file: Path) -> bool:
    text = file.read_bytes()
    return b"AlgebraicPass(" in text and b"class AlgebraicPass" not in text and b"import unittest" not in text


def _lists_rules(file: Path) -> bool:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError, RecursionError):
        return True  # loading it gives the message
    for part in ast.walk(tree):
        match part:
            case ast.Tuple(
                elts=[ast.Tuple(elts=[ast.Constant(value=str()) | ast.JoinedStr(), _, *_]), _, *_]
            ):
                return True
    return False


def rule_files(path: Path) -> list[Path]:
    """The file itself; or, for a folder, the files beneath it that call AlgebraicPass.

    A folder outside Mesa also gives the plain rule files directly inside it. Nothing else is run.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [path]
    files: list[Path] = []
    takes_plain_files = mesa_version(path) is None
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for file in (Path(folder, name) for name in sorted(names) if name.endswith(".py")):
            plain = takes_plain_files and file.parent == path
            if file.is_file() and (_calls_algebraic_pass(file) or (plain and _lists_rules(file))):
                files.append(file)
    if not files:
        raise InputError(f"{path}: no rule files in this folder")
    return files
