"""A bounded cache. What it holds changes no result."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

# Enough for the arrays of several hundred shapes. Older ones are too stale to be worth mending.
BYTES_PER_NODE = 8192
LEAST_BYTES, MOST_BYTES = 16 * 2**20, 256 * 2**20
ENTRY_BYTES = 2048
_MISSING = object()


class Memo:
    """Starts afresh when it is full: an entry is quick to make again, so recency is not worth keeping."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._budget_bytes = self._bytes = 0
        self.clear(0)

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        value: T = self._values.get(key, _MISSING)
        if value is _MISSING:
            value = compute()
            self.put(key, value)
        return value

    def peek(self, key: Hashable) -> Any:
        return self._values.get(key)

    def put(self, key: Hashable, value: object) -> None:
        if self._bytes > self._budget_bytes:
            self._values.clear()
            self._bytes = 0
        self._values[key] = value
        self._bytes += ENTRY_BYTES
        for part in value if isinstance(value, tuple) else (value,):
            self._bytes += getattr(part, "nbytes", 0)

    def clear(self, node_count: int) -> None:
        self._values.clear()
        self._bytes = 0
        self._budget_bytes = min(max(BYTES_PER_NODE * node_count, LEAST_BYTES), MOST_BYTES)
