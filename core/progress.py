"""Signs of life during slow work. They go to standard error, and only when a person is watching."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(description: str, total: float | None, unit: str, **options: Any) -> tqdm:
    return tqdm(desc=description, total=total, unit=unit, leave=False, disable=not _watched(), **options)


def announce(message: str) -> None:
    if _watched():
        tqdm.write(message, file=sys.stderr)


def _watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
