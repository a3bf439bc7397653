"""`lastro demo`."""

import shlex
import shutil
import sys
from pathlib import Path

import click

from .command import Command, read_settings
from .options import explain_option, json_option, llm_option
from .terminal import show, show_json

NEXT = """\
To ask the company something else:
  LASTRO_SQL_URL={url} {lastro} chat --home {home}    # or `serve`, for the page

To use your own documents:
  {lastro} ingest YOUR_FOLDER
  {lastro} ask "Your question"\
"""


@click.command(cls=Command)
@explain_option
@llm_option
@json_option
def demo(explain: bool, llm: str | None, as_json: bool) -> None:
    """Answer a few questions about a fictional company.

    It has a home of its own, so your index is neither read nor changed.
    """
    from ..demo import CONVERSATIONS, WITH_A_MODEL, set_up
    from ..history.threads import PassingThread
    from ..turns import Turns
    from .answers import show_problems, show_turn
    from .interrupting import run_turn

    show("Indexing a fictional company. The first run downloads two small models.", err=True)
    settings = set_up(read_settings(llm=llm))
    turns, answered = Turns(settings), []
    conversations = [*CONVERSATIONS, *[WITH_A_MODEL] * (settings.llm != "none")]
    for conversation in conversations:
        thread = PassingThread()
        for question, remark in conversation.items():
            if as_json:
                outcome = run_turn(turns, {"question": question}, thread=thread)
                show_problems(outcome)
            else:
                show(f"\n> {question}", fg="cyan", bold=True, nl=False)
                show(remark and f"  ({remark})", dim=True)
                outcome = show_turn(turns, {"question": question}, explain=explain, thread=thread)
            if outcome.has_failed:
                raise click.exceptions.Exit(1)
            answered.append({"question": question, **outcome.output})

    if as_json:
        show_json(answered)
    else:
        home, url = shlex.quote(str(settings.home)), shlex.quote(str(settings.sql_url))
        show("\n" + NEXT.format(lastro=_how_to_call(), home=home, url=url))


def _how_to_call() -> str:
    """After `make demo`, the command is in a virtual environment that is not on the PATH."""
    script = Path(sys.executable).with_name("lastro")
    if shutil.which("lastro") or not script.exists():
        return "lastro"
    return shlex.quote(str(script.relative_to(Path.cwd()) if script.is_relative_to(Path.cwd()) else script))
