"""The definitions that a piece of C can see in a Mesa tree: those of the headers that it includes."""

import ast
import posixpath
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from ..errors import InputError
from .definitions import Definition, scan
from .float_library import SOFT_FLOAT
from .program import FIXED_MACROS

NIR = "src/compiler/nir"
_UTILITIES = "src/util/"
MAX_FILE_BYTES = 16 << 20
_INCLUDE_FOLDERS = (NIR, "src/util", "src/mesa")
# NIR's data structures and their accessors have models, and soft float is taken at its word.
_NEVER_READ = re.compile(r"(.*/)?(nir|nir_builder|nir_search|softfloat|u_cpu_detect|list|hash_table)\.h")
_INCLUDE = re.compile(r'#[ \t]*include[ \t]*\\?"([^"\\\n]+)')
_TEMPLATE_CODE = re.compile(r"<%def.*?</%def>|<%.*?%>|^[ \t]*(%|##)[^\n]*", re.DOTALL | re.MULTILINE)


def file_text(path: Path) -> str | None:
    try:
        if not path.is_file():
            return None
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: a C file may have at most {MAX_FILE_BYTES >> 20} MiB")
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


@lru_cache(maxsize=64)
def _printed_c(script: str) -> str:
    """The C in the strings of a Python generator, without the control lines of its Mako template."""
    try:
        parts = ast.walk(ast.parse(script))
    except (SyntaxError, ValueError, RecursionError):
        return ""
    strings = (x.value for x in parts if isinstance(x, ast.Constant) and isinstance(x.value, str))
    code = "\n;\n".join(text for text in strings if "#define" in text or re.search(r"\)\s*{", text))
    return re.sub(r"\${[^\n}]*}", "_", _TEMPLATE_CODE.sub("", code))


def _candidates(included: str, includer: str) -> Iterator[str]:
    folder = includer
    while folder := posixpath.dirname(folder):
        yield posixpath.normpath(f"{folder}/{included}")
    yield from (posixpath.normpath(f"{folder}/{included}") for folder in _INCLUDE_FOLDERS)


class Sources:
    """The files of one tree, by their paths from its top. Each is read once."""

    def __init__(self, read: Callable[[str], str | None]) -> None:
        self._read = read
        self.text = cache(self._text)
        self.includes = cache(self._includes)
        self.missing: set[str] = set()  # the files that were looked for in vain

    def _text(self, path: str) -> str | None:
        if (text := self._read(path)) is None:
            self.missing.add(path)
        return text

    def _includes(self, path: str) -> list[str | None]:
        """None stands for one that is not in the tree."""
        names = (name for name in _INCLUDE.findall(self.text(path) or "") if not _NEVER_READ.fullmatch(name))
        return [
            next((x for x in _candidates(name, path) if ".." not in x and self.text(x) is not None), None)
            for name in names
        ]

    def reached_from(self, root: str, follows: Callable[[str], bool] = lambda path: True) -> list[str]:
        """The file and all that it includes, nearest first. A header brings the source file of its name."""
        found, queue = {root: None}, deque([root])
        while queue:
            path = queue.popleft()
            source = path.removesuffix("h") + "c"
            # NIR's own source files hold its analyses, which are taken to be right.
            if path.endswith(".h") and not path.startswith(NIR) and self.text(source) is not None:
                found[source] = None
            for included in self.includes(path):
                if included is not None and included not in found and follows(included):
                    found[included] = None
                    queue.append(included)
        return list(found)


class Headers:
    def __init__(self, sources: Sources, files: Iterable[str]) -> None:
        self._definitions: dict[str, list[Definition]] = defaultdict(list)
        for path in dict.fromkeys(files):
            text = sources.text(path) or ""
            for definition in scan(_printed_c(text) if path.endswith(".py") else text):
                if definition.kind == "variant" and path.startswith(_UTILITIES):
                    definition = replace(definition, is_utility=True)
                self._definitions[definition.name].append(definition)

    def named(self, name: str) -> list[Definition]:
        return [] if name in FIXED_MACROS or name in SOFT_FLOAT else self._definitions.get(name, [])

    def functions(self) -> list[Definition]:
        return [x for listed in self._definitions.values() for x in listed if x.kind == "function"]

    def needed_by(
        self, names: Iterable[str], skip: Callable[[str], bool] = lambda name: False
    ) -> tuple[Definition, ...]:
        """The definitions of the names, and of all that those use in turn."""
        found: dict[str, list[Definition]] = {}
        queue = deque(names)
        while queue:
            if (name := queue.popleft()) not in found:
                named = self.named(name)
                found[name] = [x for x in named if x.is_utility] if skip(name) else named
                for definition in found[name]:
                    queue += definition.uses
                    if definition.kind == "macro" and (prefixes := definition.pasted_prefixes):
                        queue += (other for other in self._definitions if other.startswith(prefixes))
        return tuple(definition for listed in found.values() for definition in listed)

    def absent(self, names: Iterable[str], needed: Iterable[Definition]) -> list[Definition]:
        """For each of the names, and of those that the definitions use, that these headers do not define."""
        used = dict.fromkeys([*names, *(name for definition in needed for name in definition.uses)])
        return [Definition("absent", name, ()) for name in used if not self.named(name)]
