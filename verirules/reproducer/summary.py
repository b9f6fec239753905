"""The text of a bug report, in Markdown."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from ..prove.steps import witness_lines
from .results import Reproducer

_FILES = {
    "_test.cpp": "A test for `nir_tests` that fails while the rule is wrong",
    "_before.nir": "The search, with its inputs loaded",
    "_after.nir": "What the rule makes of it",
    ".spv": "A compute shader for Vulkan 1.2: one invocation, and one storage buffer at set 0, binding 0",
    "_input.bin": "The buffer before",
    "_expected.bin": "The buffer afterwards",
}
FILE_PATTERNS = [f"line_[0-9]*{suffix}" for suffix in (".md", *_FILES)]


def failure_lines(reproducer: Reproducer) -> Iterator[str]:
    example = reproducer.example
    if example.mode_sizes:
        yield f"with {' and '.join(map(str, example.mode_sizes))}-bit floats in {reproducer.mode}"
    if reproducer.options:
        yield "with " + ", ".join(
            x if value == "1" else f"{x}={value}" for x, value in reproducer.options.items()
        )
    yield from witness_lines(example)


def _as_code(text: str) -> list[str]:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return [fence, text, fence, ""]


def as_markdown(reproducer: Reproducer, driver: str | None) -> str:
    rule, shader = reproducer.rule, reproducer.shader
    lines = [f"# The rule at line {rule.line} changes a value", ""]
    lines += _as_code(f"{PurePath(rule.file).name}:{rule.line}: {rule.text}")
    lines += _as_code("\n".join(failure_lines(reproducer)))
    if driver and reproducer.run and shader:
        lines += _as_code(f"{driver} {reproducer.run.message}")
    lines += ["| File | Holds |", "| --- | --- |"]
    for suffix, words in _FILES.items():
        if reproducer.name + suffix in reproducer.contents:
            lines.append(f"| `{reproducer.name}{suffix}` | {words} |")
    lines.append("")
    if shader:
        lines += [f"The result is the {shader.result_size}-bit value at byte {shader.result_offset}.", ""]
    if reproducer.notes:
        lines += _as_code("\n".join(f"note: {note}" for note in reproducer.notes))
    return "\n".join(lines)
