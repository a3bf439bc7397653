"""Keep a long-lived process from growing. glibc holds on to what each thread frees, in a heap for each."""

import ctypes
import sys

_TRIM_THRESHOLD, _ARENA_MAX = -1, -8  # mallopt's names for them


def release_freed_memory() -> None:
    _call("malloc_trim", 0)


def share_heaps() -> None:
    """For a process that is Lastro's own, before it starts its threads."""
    _call("mallopt", _ARENA_MAX, 2)
    _call("mallopt", _TRIM_THRESHOLD, 4 << 20)


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
