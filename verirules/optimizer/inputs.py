"""The shader files that a path stands for."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError


def shader_files(path: Path, suffixes: Sequence[str] = (".spv", ".nir", ".aco")) -> list[Path]:
    """The file itself, or those with one of the suffixes beneath a folder."""
    if not path.is_dir():
        return [path]
    found = sorted(file for file in path.rglob("*") if file.suffix in suffixes and file.is_file())
    if not found:
        raise InputError(f"{path}: no {', '.join(suffixes[:-1])} or {suffixes[-1]} files in this folder")
    return found
