"""`lastro ask` and `lastro search`."""

import atexit
import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from .command import Command, read_settings
from .options import explain_option, home_option, json_option, llm_option, question_options
from .terminal import as_typed, show_json


def _joined(_context: click.Context, _parameter: click.Parameter, words: Sequence[str]) -> str:
    if not (question := as_typed(" ".join(words)).strip()):
        raise click.BadParameter("The question is blank.")
    return question


question_argument = click.argument("question", metavar="QUESTION", nargs=-1, required=True, callback=_joined)


@click.command(cls=Command)
@question_argument
@explain_option
@question_options
@home_option
@llm_option
@json_option
def ask(question: str, options: dict[str, Any], **rest: Any) -> None:
    """Answer a question, with its sources."""
    _run(options | {"question": question}, **rest)


@click.command(cls=Command)
@question_argument
@click.option("-k", "top_k", type=click.IntRange(1, 10_000), metavar="N", help="How many passages to show.")
@explain_option
@question_options
@home_option
@llm_option
@json_option
def search(question: str, top_k: int | None, options: dict[str, Any], **rest: Any) -> None:
    """Show the best passages for a question, however weak."""
    _run(options | {"question": question, "top_k": top_k, "search_only": True}, **rest)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """One question makes little garbage, and looking for it among the imports takes a fifth of the time."""
    gc.disable()
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.enable()


@_without_collecting()
def _run(request: dict[str, Any], explain: bool, as_json: bool, **flags: Any) -> None:
    from ...core import SettingsError
    from ..turns import Turns, failed_turn
    from .answers import show_problems, show_turn
    from .interrupting import run_turn

    if as_json:
        try:
            outcome = run_turn(Turns(read_settings(**flags)), request)
        except SettingsError as error:
            outcome = failed_turn(str(error))
        show_json(outcome.output)
        show_problems(outcome)
    else:
        outcome = show_turn(Turns(read_settings(**flags)), request, explain=explain)
    if outcome.has_failed:
        raise click.exceptions.Exit(1)
