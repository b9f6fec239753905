"""The errors that users are meant to see."""

import re


def labelled(label: str, message: str) -> str:
    """`path:line: label: text` if the message starts with a place, so that an editor can jump to it."""
    place = re.match(r"(?:(?!: ).)+:\d+: ", message)
    return f"{place[0]}{label}: {message[place.end() :]}" if place else f"{label}: {message}"


class InputError(Exception):
    """Input that cannot be used. The message names the file and line where there is one."""


class ClashError(Exception):
    """An output would replace another file of the command. Code that outlives bad input must not catch it."""


class WorkerError(RuntimeError):
    """A fault in verirules itself, or workers that cannot run at all. It holds the worker's traceback."""
