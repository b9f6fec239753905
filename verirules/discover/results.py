"""What `discover` found, and the rule file that says it."""

from dataclasses import dataclass, field

from ..optimizer.api import ShaderResult
from ..optimizer.export import imports_for
from ..prove.results import EXIT_OK, EXIT_UNDECIDED
from ..rules.pattern import Rule
from ..rules.python_text import as_python


@dataclass(frozen=True)
class Measured:
    hits: int
    shaders: int  # in which it fired
    place: str  # one of the hits
    # What it removes, on top of the rules that were found before it.
    instructions: int
    cost: int

    def __str__(self) -> str:
        hits, shaders = (
            f"{n} {word}{'' if n == 1 else 's'}" for n, word in ((self.hits, "hit"), (self.shaders, "shader"))
        )
        return f"{hits} in {shaders}, instructions {-self.instructions:+}, cost {-self.cost:+}; {self.place}"


@dataclass(frozen=True)
class FoundRule:
    rule: Rule
    measured: Measured | None = None  # None if no shaders were given


@dataclass
class Discovery:
    rules: list[FoundRule]  # the best first
    shaders: list[ShaderResult] = field(default_factory=list)  # with the given rules, and with these too
    patterns: int = 0  # distinct expressions in the shaders
    searched: int = 0
    notes: list[str] = field(default_factory=list)

    @property
    def exit_status(self) -> int:
        return EXIT_OK if self.rules else EXIT_UNDECIDED

    @property
    def text(self) -> str:
        """A rule file."""
        lines = []
        for found in self.rules:
            if found.measured:
                lines.append(f"    # {ascii(str(found.measured))[1:-1]}\n")  # a file's name may hold anything
            lines.append(f"    {as_python(found.rule)},\n")
        release = f", as Mesa {self.rules[0].rule.release.name} reads it" if self.rules else ""
        imports = imports_for("".join(as_python(found.rule) for found in self.rules))
        header = f'"""Written by `verirules discover`. Each rule is proved{release}."""\n'
        return "\n".join(filter(None, [header, imports, f"optimizations = [\n{''.join(lines)}]\n"]))


class DiscoveryInterrupted(KeyboardInterrupt):
    """Ctrl-C, with the rules that were found by then. They have passed every check."""

    def __init__(self, discovery: Discovery) -> None:
        super().__init__()
        self.discovery = discovery
