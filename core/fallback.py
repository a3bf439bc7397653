"""The one way that a failed model gives place to something simpler."""

from collections.abc import Callable
from typing import TypeVar

from .errors import ModelError
from .settings import Settings
from .trace import for_caller, warn

Result = TypeVar("Result")


def with_fallback(
    first: Callable[[], Result], second: Callable[[], Result], instead: str, settings: Settings
) -> Result:
    """`first`, or if its model fails, `second` and a warning that ends with the sentence `instead`."""
    try:
        return first()
    except ModelError as error:
        if not settings.fallbacks:
            raise
        warn(f"{for_caller(error)} {instead}")
    return second()
