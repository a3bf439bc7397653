"""What every command shares: its settings, its warnings, and how it fails."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from .terminal import show_error, show_warning

if TYPE_CHECKING:
    from ...core import Settings


class Command(click.Command):
    """Shows a failure that has an explanation as one line, with exit status 1."""

    def invoke(self, ctx: click.Context) -> Any:
        from ...core import LastroError

        try:
            with _showing_warnings():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (LastroError, OSError) as error:
            show_error(str(error))
            ctx.exit(1)


def read_settings(**flags: Any) -> "Settings":
    """A flag that is missing or empty leaves its setting to the environment and the settings files."""
    from ...core import Settings

    return Settings(**{name: value for name, value in flags.items() if value not in (None, "")})


class _Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._shown:
            self._shown.add(message)
            show_warning(message)


@contextmanager
def _showing_warnings() -> Iterator[None]:
    logger, handler = logging.getLogger("lastro"), _Warnings()
    logger.addHandler(handler)
    logger.propagate = False  # a library may have given the root logger a handler too
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.propagate = True
