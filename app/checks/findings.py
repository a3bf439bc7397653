"""What a check reports. A check returns what it saw, warns of a doubt, or raises what to fix."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ...core import LastroError
from ...core.trace import Trace, tracing


@dataclass(frozen=True)
class Finding:
    part: str
    status: Literal["ok", "note", "failed"]
    message: str


def attempt(part: str, check: Callable[[], str]) -> Finding:
    with tracing(Trace()) as trace:
        try:
            seen = check()
        except (LastroError, OSError) as error:
            return Finding(part, "failed", str(error))
    return Finding(part, "note" if trace.warnings else "ok", " ".join([seen, *trace.warnings]))
