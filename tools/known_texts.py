"""Writes verirules/opcodes/known_fingerprints.txt from Mesa's history and from later checkouts.

    python tools/known_texts.py MESA_REPOSITORY REVISION [CHECKOUT...]

A known text is trusted to mean what its model does, so run `verirules opcodes` on each new checkout first.
The repository's own nir_opcodes.py is executed.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from verirules.c.headers import Sources
from verirules.opcodes.known_texts import LIST
from verirules.opcodes.releases import NEWEST, Version, release_named
from verirules.opcodes.text import WITH_STAND_INS, OpcodeText
from verirules.rules.checkout import CONDITION_FILE, FOLDER_FILE, OPCODE_FILE, Checkout, sources_at
from verirules.rules.loading import open_checkout

OLDEST = (20, 0)
WATCHED = ("VERSION", OPCODE_FILE, FOLDER_FILE, CONDITION_FILE, "src/util/half_float.[ch]")
# The drivers that have conditions of their own.
R300 = "src/gallium/drivers/r300/compiler"
DRIVER_FILES = {
    f"{R300}/r300_nir_algebraic.py": f"{R300}/r300_nir.[ch]",
    "src/nouveau/compiler/nak_nir_algebraic.py": "src/nouveau/compiler/nak_private.h",
}


def git(repository: str, *arguments: str) -> str:
    return subprocess.run(
        ["git", "-C", repository, *arguments], capture_output=True, check=True
    ).stdout.decode()


def history(repository: str, revision: str) -> Iterator[Sources]:
    """The tree at each commit that touches a definition, and at the last of each release's cycle."""
    paths = [*WATCHED, *DRIVER_FILES.values()]
    commits = git(
        repository, "log", "--first-parent", "--since=2019-10-01", "--format=%H", revision, "--", *paths
    )
    bumps = git(
        repository, "log", "--first-parent", "--since=2019-10-01", "--format=%P", revision, "--", "VERSION"
    )
    command = ["git", "-C", repository, "cat-file", "--batch"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as objects:

        def reader(commit: str) -> Callable[[str], str | None]:
            def read(path: str) -> str | None:
                objects.stdin.write(f"{commit}:{path}\n".encode())
                objects.stdin.flush()
                size = objects.stdout.readline().split()[-1]
                return (
                    objects.stdout.read(int(size) + 1)[:-1].decode(errors="replace")
                    if size.isdigit()
                    else None
                )

            return read

        for commit in dict.fromkeys([revision, *commits.split(), *bumps.split()]):
            yield Sources(reader(commit))


@cache
def declared(opcode_file: str) -> dict:
    """The opcodes of one version of nir_opcodes.py."""
    with tempfile.TemporaryDirectory() as root:
        Path(root, OPCODE_FILE).parent.mkdir(parents=True)
        Path(root, OPCODE_FILE).write_text(opcode_file)
        Path(root, "VERSION").write_text("26.2")
        return open_checkout(Path(root)).opcodes


@cache
def own_text(name: str, signature: str, body: str, commutative: bool) -> tuple[str, list[str]]:
    text = OpcodeText(name, signature, body, commutative)
    return text.fingerprint, text.uses


def fingerprints(tree: Checkout) -> Iterator[tuple[str, str]]:
    used = set(WITH_STAND_INS)
    for name, raw in tree.opcodes.items():
        fingerprint, uses = own_text(name, raw["signature"], raw["body"], raw["commutative"])
        used.update(uses)
        yield fingerprint, name
    definitions = list(tree.folder_headers.needed_by(used))
    definitions += tree.folder_headers.absent(used, definitions)
    for rule_file in (None, *filter(tree.sources.text, DRIVER_FILES)):
        headers = tree.condition_headers(rule_file)
        needed = headers.needed_by(tree.condition_names(rule_file))
        definitions += [*needed, *headers.absent((), needed)]
    yield from ((definition.fingerprint, definition.name) for definition in definitions)


def main(repository: str, revision: str, *checkouts: str) -> None:
    seen: dict[tuple[str, str], set[Version]] = {}
    for trees in (history(repository, revision), (sources_at(Path(root)) for root in checkouts)):
        for sources in trees:
            release = release_named(sources.text("VERSION"))
            if release.version >= OLDEST:
                for entry in fingerprints(Checkout(sources, release, declared(sources.text(OPCODE_FILE)))):
                    seen.setdefault(entry, set()).add(release.version)
    releases = sorted(set().union(*seen.values()))
    # A text stays known until the next release that was looked at.
    following = dict(zip(releases, [*releases[1:], NEWEST], strict=True))
    rows = sorted(
        (name, min(at), following[max(at)], fingerprint) for (fingerprint, name), at in seen.items()
    )
    LIST.write_text("".join(f"{x} {a[0]}.{a[1]} {b[0]}.{b[1]} {name}\n" for name, a, b, x in rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
