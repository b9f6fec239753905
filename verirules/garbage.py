"""Tuning the cycle collector. A caller of the API gets its own settings back."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Modules, rules and terms are many small objects that live on. By default, every 700th starts a collection.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


@contextmanager
def collect_rarely() -> Iterator[None]:
    """Goes around a whole program."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.freeze()  # spares the collections at exit


@contextmanager
def without_collection() -> Iterator[None]:
    """A shader is one large graph of live objects, which the cycle collector would walk again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
