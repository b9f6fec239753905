"""Finding rule files, and the Mesa release that they belong to."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..c.headers import Sources
from ..errors import InputError
from ..opcodes.table import OPCODES, UNSIZED_CONVERSIONS
from ..opcodes.unmodelled import UNMODELLED
from ..remembered import remembered
from .checkout import OPCODE_FILE, meaning_files, sources_at
from .scripts.likeness import Likeness
from .scripts.purpose import Gap, Purpose, judge, stands_alone

_SLOW_TO_JUDGE_BYTES = 10_000
_PACKAGE = Path(__file__).parent.parent
LIKENESS = Likeness(frozenset({*OPCODES, *UNSIZED_CONVERSIONS, *UNMODELLED}))


def shipped(folder: str) -> Path:
    """`rulesets` or `proofs`: inside the package in a wheel, beside it in a checkout."""
    return _PACKAGE / folder if (_PACKAGE / folder).is_dir() else _PACKAGE.parent / folder


def python_path() -> list[Path]:
    """The folders of PYTHONPATH. They are absolute, since a rule file runs in a scratch folder."""
    return [Path(entry).resolve() for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]


def tree_root(path: Path) -> Path | None:
    path = path.resolve()
    return next(
        (x for x in (path, *path.parents) if (x / "VERSION").is_file() and (x / "src").is_dir()), None
    )


def mesa_version(path: Path) -> str | None:
    """The contents of the VERSION file of the Mesa tree that holds `path`."""
    if (root := tree_root(path)) is None:
        return None
    text = (root / "VERSION").read_text(encoding="utf-8-sig", errors="replace").strip()
    return text if re.match(r"\d\d\.\d", text) else None


def opcode_file(path: Path) -> str | None:
    """The file in which the Mesa tree that holds `path` declares its opcodes."""
    root = tree_root(path)
    file = root and root / OPCODE_FILE
    return str(file) if file and file.is_file() else None


def tree_files(path: Path, sources_of: Callable[[Path], Sources] = sources_at) -> list[Path]:
    """The files of the Mesa tree that holds `path` which bear on what its rules mean."""
    if (root := tree_root(path)) is None:
        return []
    return [root / x for x in meaning_files(sources_of(root), path.resolve().relative_to(root).as_posix())]


def _is_searched(folder: Path) -> bool:
    is_environment = folder.name in ("site-packages", "node_modules") or (folder / "pyvenv.cfg").exists()
    return not folder.name.startswith(".") and not is_environment


def _refuse(error: OSError) -> None:
    raise error


def _python_files(top: Path) -> Iterator[Path]:
    """Those beneath a folder, but for hidden folders and installed packages."""
    seen: set[str] = set()
    for folder, subfolders, names in os.walk(top, onerror=_refuse, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen or Path(real) in top.resolve().parents:  # a link leads back
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if _is_searched(Path(folder, name)))
        yield from filter(Path.is_file, (Path(folder, x) for x in sorted(names) if x.endswith(".py")))


_opcodes_stand_alone = lru_cache(maxsize=4)(stands_alone)


class Candidate(NamedTuple):
    """A file that has rules."""

    path: Path
    purpose: Purpose | None = None  # None if the user named it, which is leave to run it
    judged_alone: bool | None = None
    gaps: tuple[Gap, ...] = ()  # what goes unchecked if it is not run, or gives no rule

    @property
    def imports_no_helper(self) -> bool:
        return stands_alone(self.path.read_bytes()) if self.judged_alone is None else self.judged_alone

    @property
    def stands_alone(self) -> bool:
        """Whether its rules follow from its own text and that of its tree's nir_opcodes.py."""
        opcodes = opcode_file(self.path)
        return self.imports_no_helper and (not opcodes or _opcodes_stand_alone(Path(opcodes).read_bytes()))

    @property
    def runs_as_main(self) -> bool:
        return self.purpose in (None, Purpose.GENERATOR)


def examined(file: Path, import_path: Sequence[Path], cache: bool = False) -> Candidate | None:
    """A file that the user did not name, if it has rules."""
    if cache and len(source := file.read_bytes()) > _SLOW_TO_JUDGE_BYTES:
        # These two judgements follow from the file alone. The others depend on what it imports.
        def own_judgement() -> list[bool]:
            found = examined(file, import_path)
            if found is None:
                return [False, False, False]
            return [True, found.purpose is Purpose.GENERATOR, found.imports_no_helper]

        question = "purpose", file.name, hashlib.sha256(source).hexdigest()
        has_rules, is_generator, stands_alone = remembered(question, own_judgement)
        if not has_rules or is_generator:
            return Candidate(file, Purpose.GENERATOR, stands_alone) if has_rules else None
    judgement = judge(file, LIKENESS, import_path)
    return Candidate(file, *judgement) if judgement else None


def candidates(paths: Iterable[Path], cache: bool = False) -> dict[Path, list[Candidate]]:
    """For a file, itself; for a folder, the files beneath it that have rules. Nothing is run."""
    found: dict[Path, list[Candidate]] = {}
    known: dict[str, Candidate | None] = {}
    import_path = python_path()
    try:
        for path in sorted(dict.fromkeys(paths), key=Path.is_dir):  # a file is named also if a folder has it
            if not path.exists():
                raise InputError(f"{path}: no such file or folder")
            found[path] = []
            for file in _python_files(path) if path.is_dir() else [path]:
                if (key := os.path.abspath(file)) not in known:
                    known[key] = examined(file, import_path, cache) if path.is_dir() else Candidate(file)
                found[path] += filter(None, [known[key]])
            if not found[path]:
                raise InputError(f"{path}: no rule files in this folder")
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    return found
