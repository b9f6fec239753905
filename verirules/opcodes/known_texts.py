"""The fingerprints of Mesa's own texts of opcodes, conditions and helpers, for which the models were made.

tools/known_texts.py writes the list. Each line has a fingerprint, the first release in which the text
counts as known, the first in which it no longer does, and the name.
"""

from functools import cache
from pathlib import Path

from .releases import Release, Version

LIST = Path(__file__).with_name("known_fingerprints.txt")


def _version(text: str) -> Version:
    major, minor = text.split(".")
    return int(major), int(minor)


@cache
def _lines() -> dict[str, str]:
    return {line[:16]: line for line in LIST.read_text(encoding="ascii").splitlines()}


def is_known(fingerprint: str, release: Release | None) -> bool:
    """A model depends on the release, so a text from another one has to be read. None stands for any."""
    if (line := _lines().get(fingerprint)) is None:
        return False
    _, first, before, _ = line.split()
    return release is None or _version(first) <= release.version < _version(before)
