"""The table that makes equal terms one object."""

from collections.abc import Hashable
from typing import Generic, TypeVar
from weakref import ref

Item = TypeVar("Item")
_LEAST_LIMIT = 1 << 17


class Interned(Generic[Item]):
    """Unused items are dropped in bulk. A weak dictionary costs more than building a term does."""

    def __init__(self) -> None:
        self.items: dict[Hashable, Item] = {}
        self._limit = _LEAST_LIMIT

    def add(self, key: Hashable, item: Item) -> None:
        self.items[key] = item
        if len(self.items) > self._limit:
            self._drop_unused()

    def _drop_unused(self) -> None:
        """Newest first: a key holds older items, which may then be unused too."""
        used = []
        try:
            while self.items:
                key, item = self.items.popitem()
                weak = ref(item)
                del item
                if (survivor := weak()) is not None:
                    used.append((key, survivor))
        finally:
            self.items.update(reversed(used))
        self._limit = max(_LEAST_LIMIT, 2 * len(used))
