"""`lastro ask`, `lastro search`, `lastro techniques` and `lastro demo`."""

import atexit
import gc
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import click

from .command import (
    Command,
    explain_option,
    home_option,
    json_option,
    llm_option,
    question_options,
    read_settings,
)
from .terminal import as_typed, show, show_json, show_table

AFTER_THE_DEMO = """\
To ask the company something else:
  LASTRO_SQL_URL={url} {lastro} chat --home {home}    # or `serve`, for the page

To use your own documents:
  {lastro} ingest YOUR_FOLDER
  {lastro} ask "Your question"\
"""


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


@click.command(cls=Command)
def techniques() -> None:
    """List the techniques that a question can force or forbid."""
    from ...retrievers.techniques import TECHNIQUES

    show_table({name: technique.summary for name, technique in TECHNIQUES.items()})


@click.command(cls=Command)
@explain_option
@llm_option
@json_option
def demo(explain: bool, llm: str | None, as_json: bool) -> None:
    """Answer a few questions about a fictional company.

    It has a home of its own, so your index is neither read nor changed.
    """
    from ..demo import CONVERSATIONS, WITH_A_MODEL, set_up
    from ..history import MemoryThread
    from ..turn_runner import TurnRunner
    from .answers import run_turn, show_problems, show_turn

    show("Indexing a fictional company. The first run downloads two small models.", err=True)
    settings = set_up(read_settings(llm=llm))
    runner, answered = TurnRunner(settings), []
    conversations = [*CONVERSATIONS, *[WITH_A_MODEL] * (settings.llm != "none")]
    for conversation in conversations:
        thread = MemoryThread()
        for question, remark in conversation.items():
            if as_json:
                outcome = run_turn(runner, {"question": question}, thread=thread)
                show_problems(outcome)
            else:
                show(f"\n> {question}", fg="cyan", bold=True, nl=False)
                show(remark and f"  ({remark})", dim=True)
                outcome = show_turn(runner, {"question": question}, explain=explain, thread=thread)
            if outcome.has_failed:
                raise click.exceptions.Exit(1)
            answered.append({"question": question, **outcome.output})

    if as_json:
        show_json(answered)
    else:
        home, url = shlex.quote(str(settings.home)), shlex.quote(str(settings.sql_url))
        show("\n" + AFTER_THE_DEMO.format(lastro=_how_to_call(), home=home, url=url))


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """One question makes little garbage, but scanning the imported modules takes a fifth of its time."""
    gc.disable()
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        # This makes every object old. Otherwise the first collection would scan them all.
        gc.freeze()
        gc.unfreeze()
        gc.enable()


@_without_garbage_collection()
def _run(request: dict[str, Any], explain: bool, as_json: bool, **flags: Any) -> None:
    # LangGraph imports httpx, which would load its own command line, with rich and pygments.
    sys.modules.setdefault("httpx._main", cast(Any, None))
    from ...core import SettingsError
    from ..turn_runner import TurnRunner, failed_turn
    from .answers import run_turn, show_problems, show_turn

    if as_json:
        try:
            outcome = run_turn(TurnRunner(read_settings(**flags)), request)
        except SettingsError as error:
            outcome = failed_turn(str(error))
        show_json(outcome.output)
        show_problems(outcome)
    else:
        outcome = show_turn(TurnRunner(read_settings(**flags)), request, explain=explain)
    if outcome.has_failed:
        raise click.exceptions.Exit(1)


def _how_to_call() -> str:
    """What to type to run Lastro. After `make demo` it is in a virtual environment, and not on the PATH."""
    script = Path(sys.executable).with_name("lastro")
    if shutil.which("lastro") or not script.exists():
        return "lastro"
    return shlex.quote(str(script.relative_to(Path.cwd()) if script.is_relative_to(Path.cwd()) else script))
