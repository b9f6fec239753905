"""Tuning the cycle collector, for the processes that verirules owns. A caller of the API keeps its own."""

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
