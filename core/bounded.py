"""A dict for remembering results, which cannot grow without end."""

from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class BoundedDict(dict[Key, Value]):
    """It forgets everything when full. So, unlike an LRU cache, it is read at a dict's speed with no lock."""

    def __init__(self, limit: int) -> None:
        self._limit = limit

    def __setitem__(self, key: Key, value: Value) -> None:
        if len(self) >= self._limit:
            self.clear()
        super().__setitem__(key, value)
