"""`lastro chat`: a conversation in the terminal, or with a script that pipes in one question a line."""

import shlex
import sys
import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click

from .command import Command, explain_option, home_option, llm_option, question_options, read_settings
from .terminal import as_typed, one_line, show, show_error

HELP = """\
/sources  show the passages behind the last answer
/explain  show or hide each answer's steps
/new      start another conversation
/exit     leave, as {exit_words} and Ctrl-D do
Ctrl-C stops an answer."""


@click.command(cls=Command)
@explain_option
@click.option("--resume", is_flag=True, help="Go on with the latest conversation.")
@click.option("--thread", "name", metavar="NAME", type=as_typed, help="Go on with this one, or start it.")
@question_options
@home_option
@llm_option
def chat(explain: bool, resume: bool, name: str | None, options: dict[str, Any], **flags: Any) -> None:
    """Hold a conversation."""
    from ...core.language import listed, word_set
    from ...core.text.folding import fold
    from ..history import MemoryThread, StoredThread, Thread, threads_of
    from ..turn_runner import TurnRunner
    from .answers import STOPPED, caller_of, show_passages, show_turn

    if sys.stdin is None:
        raise click.UsageError("There is no standard input to read questions from.")
    runner, caller = TurnRunner(read_settings(**flags)), caller_of(options)
    if resume and not name:
        if not (latest := threads_of(runner.history, caller)):
            raise click.ClickException("There is no conversation to resume. Leave out --resume to start one.")
        name = latest[0]["thread_id"]

    def open_thread(name: str | None) -> Thread:
        if name or runner.is_logged:
            return StoredThread(runner.history, caller, name or uuid.uuid4().hex[:8])
        return MemoryThread()

    thread, citations, failed = open_thread(name), [], False
    for turn in thread.turns(1, runner.resources.reach(caller.groups)) if name else ():
        show(f"Resuming {name}, after: {one_line(turn['question'])}", err=True, dim=True)
        citations = turn["citations"]
    interactive = sys.stdin.isatty()
    for line in _typed_lines() if interactive else _piped_lines():
        match line.lower():
            case "":
                continue
            case word if word in ("/exit", "/quit") or fold(word) in word_set("chat.exit"):
                break
            case "/help":
                show(HELP.format(exit_words=", ".join(listed("chat.exit"))))
            case "/new":
                thread, citations = open_thread(None), []
                show("This is a new conversation.", err=True)
            case "/explain":
                explain = not explain
                show(f"Steps are {'shown' if explain else 'hidden'}.", err=True)
            case "/sources" if citations:
                show_passages(citations)
            case "/sources":
                show("There are no sources to show.", err=True)
            case word if word.startswith("/") and word[1:].isalpha():
                show_error(f"There is no command {line}. See /help.")
            case _:
                try:
                    outcome = show_turn(runner, options | {"question": line}, explain=explain, thread=thread)
                    citations, failed = outcome.output["citations"], failed or outcome.has_failed
                except KeyboardInterrupt:
                    if not interactive:
                        raise
                    show(STOPPED, err=True)
        show()
    if interactive and isinstance(thread, StoredThread) and thread.messages():
        show(f"To go on later: lastro chat --thread {shlex.quote(thread.name)}", err=True, dim=True)
    if failed and not interactive:  # a person has read the error, but a script needs the exit status
        raise click.exceptions.Exit(1)


def _typed_lines() -> Iterator[str]:
    with suppress(ImportError):  # Windows has no readline, and its console edits lines itself
        import readline  # noqa: F401 (importing it gives input() editing and history)

    show("Ask about your documents. /help lists the commands.\n", err=True, dim=True)
    while True:
        try:
            yield as_typed(input("> ")).strip()
        except KeyboardInterrupt:
            show()
        except UnicodeDecodeError:
            show_error("That line is not in the terminal's encoding. Type it again.")
        except EOFError:
            show()
            return


def _piped_lines() -> Iterator[str]:
    return (line.decode("utf-8-sig", "replace").strip() for line in sys.stdin.buffer)
