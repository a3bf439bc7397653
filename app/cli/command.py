"""What every command shares: its settings, its warnings, and how it fails."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from .terminal import as_typed, show_error, show_warning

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


# Options that several commands take, and how they become the graph's input.


Callback = Callable[..., None]

_CONDITION = re.compile(r"([^=<>!]+)(>=|<=|!=|=|>|<)([^=<>].*)", re.DOTALL)
_LISTS = {"=": "$in", "!=": "$nin"}
_RANGES = {">=": "$gte", "<=": "$lte", ">": "$gt", "<": "$lt"}

home_option = click.option(
    "--home", metavar="DIR", help="Where the index is stored. [default: LASTRO_HOME or .lastro]"
)
llm_option = click.option(
    "--llm", metavar="MODEL", help="none, local, or provider:model. [default: LASTRO_LLM or none]"
)
group_option = click.option(
    "--group", "groups", metavar="NAME", multiple=True, type=as_typed, help="Read as one of this group."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
explain_option = click.option("--explain", is_flag=True, help="Show each step, its cost and what it decided.")


def question_options(command: Callback) -> Callback:
    """How to search, and among which documents. The command gets `options`, keys of the graph's input."""

    @click.option(
        "--filter",
        "conditions",
        metavar="FIELD=VALUE",
        multiple=True,
        type=as_typed,
        help="Also != >= <= > <, in quotes. Several = on one field mean any of them.",
    )
    @group_option
    @click.option(
        "--as-of",
        metavar="YYYY-MM-DD",
        type=click.DateTime(["%Y-%m-%d"]),
        help="Only what was then in force.",
    )
    @click.option("--strategy", metavar="NAME", help="Override the router, as with simple_rag.")
    @click.option("--technique", "forced", metavar="NAME", multiple=True, help="Force one, such as rerank.")
    @click.option("--no-technique", "forbidden", metavar="NAME", multiple=True, help="Forbid one.")
    @wraps(command)
    def run(
        conditions: Sequence[str],
        groups: Sequence[str],
        as_of: datetime | None,
        strategy: str | None,
        forced: Sequence[str],
        forbidden: Sequence[str],
        **rest: Any,
    ) -> None:
        options = _method(strategy, forced, forbidden) | {
            "filters": _filters(conditions),
            "groups": list(groups),
            "as_of": as_of and as_of.date().isoformat(),
        }
        command(options=options, **rest)

    return run


def _method(strategy: str | None, forced: Sequence[str], forbidden: Sequence[str]) -> dict[str, Any]:
    from ...graph.turn import STRATEGIES, TECHNIQUES

    _require_among(STRATEGIES, [] if strategy is None else [strategy], "--strategy")
    _require_among(TECHNIQUES, forced, "--technique")
    _require_among(TECHNIQUES, forbidden, "--no-technique")
    if both := set(forced) & set(forbidden):
        raise click.UsageError(f"{min(both)} is given to both --technique and --no-technique.")
    return {"strategy": strategy, "techniques": dict.fromkeys(forced, True) | dict.fromkeys(forbidden, False)}


def _require_among(known: Sequence[str], names: Iterable[str], flag: str) -> None:
    for name in names:
        if name not in known:
            raise click.BadParameter(f"{name!r} is not one of {', '.join(known)}.", param_hint=flag)


def _filters(conditions: Iterable[str]) -> dict[str, Any]:
    from ...core import InputError
    from ...index.filters import parse_filters

    filters: dict[str, Any] = {}
    for condition in conditions:
        match = _CONDITION.fullmatch(condition.strip())
        if not match:
            raise click.BadParameter(
                f"{condition!r} is not like client=Vale or 'year>=2023'. In a shell, quote > and <.",
                param_hint="--filter",
            )
        field, sign, value = (part.strip() for part in match.groups())
        tests = filters.setdefault(field, {})
        if sign in _LISTS:
            tests.setdefault(_LISTS[sign], []).append(value)
        elif tests.setdefault(_RANGES[sign], value) != value:
            raise click.BadParameter(f"{field}{sign} is given twice.", param_hint="--filter")
    try:
        parse_filters(filters)
    except InputError as error:
        raise click.BadParameter(str(error), param_hint="--filter") from None
    return filters
