"""What to use for a file that was given as rules and holds something else."""

import re
from pathlib import Path

_SHADER = re.compile(
    rb"\A(?:\x03\x02\x23\x07|\x07\x23\x02\x03)|shader: MESA_SHADER_|\bblock b\w+:|/\* logical preds:"
)
_C_SUFFIXES = (".c", ".cc", ".cpp", ".h", ".hpp")
_LOOKED_AT_BYTES = 1 << 20


def what_to_use(path: Path) -> str | None:
    if path.suffix.lower() in _C_SUFFIXES:
        return (
            "this is C, not a rule file. To check a pass that is written in C, run a debug build with "
            "NIR_DEBUG=print and give the log to `verirules compare`"
        )
    if path.suffix.lower() != ".py" and path.is_file():
        with path.open("rb") as file:
            if _SHADER.search(file.read(_LOOKED_AT_BYTES)):
                return (
                    "this is a shader, not a rule file. Use `verirules compare BEFORE AFTER` or "
                    "`verirules compare LOG` to check a pass, or `verirules optimize` to rewrite it"
                )
    return None
