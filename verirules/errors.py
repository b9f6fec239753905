"""The errors that users are meant to see."""


class InputError(Exception):
    """Input that cannot be used. The message names the file and line where there is one."""


class WorkerError(RuntimeError):
    """A fault in verirules itself, or workers that cannot run at all. It holds the worker's traceback."""
