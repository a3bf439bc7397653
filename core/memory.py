"""Keep a long-lived process from growing on Linux.

glibc gives each thread a heap of its own, and keeps what is freed there instead of returning it.
"""

import ctypes
import sys

_TRIM_THRESHOLD, _ARENA_MAX = -1, -8  # mallopt's numbers for these two options


def release_freed_memory() -> None:
    _call("malloc_trim", 0)


def share_heaps() -> None:
    """Have threads share two heaps. Call it before they start, and only in a process of Lastro's own."""
    _call("mallopt", _ARENA_MAX, 2)
    _call("mallopt", _TRIM_THRESHOLD, 4 << 20)


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
