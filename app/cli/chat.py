"""`lastro chat`."""

import sys
import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click

from .command import Command, read_settings
from .options import explain_option, home_option, llm_option, question_options
from .terminal import as_typed, show, show_error

HELP = """\
/sources  show the passages behind the last answer
/explain  show or hide each answer's steps
/new      forget the conversation
/exit     leave, as exit, quit, sair and Ctrl-D do
Ctrl-C stops an answer."""


@click.command(cls=Command)
@explain_option
@question_options
@home_option
@llm_option
def chat(explain: bool, options: dict[str, Any], **flags: Any) -> None:
    """Hold a conversation. It is forgotten when you leave."""
    from langgraph.checkpoint.memory import InMemorySaver

    from ...graph import build_graph
    from .answers import STOPPED, has_failed, show_passages, show_turn

    if sys.stdin is None:
        raise click.UsageError("There is no standard input to read questions from.")
    graph = build_graph(read_settings(**flags), checkpointer=InMemorySaver())
    interactive = sys.stdin.isatty()
    thread, citations, failed = uuid.uuid4().hex, [], False
    for line in _typed_lines() if interactive else _piped_lines():
        match line.lower():
            case "":
                continue
            case "/exit" | "/quit" | "exit" | "quit" | "sair":
                break
            case "/help":
                show(HELP)
            case "/new":
                thread, citations = uuid.uuid4().hex, []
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
                    output = show_turn(graph, options | {"question": line}, explain=explain, thread=thread)
                    citations, failed = output["citations"], failed or has_failed(output)
                except KeyboardInterrupt:
                    if not interactive:
                        raise
                    show(STOPPED, err=True)
        show()
    if failed and not interactive:  # a person has seen the error, and a script has not
        raise click.exceptions.Exit(1)


def _typed_lines() -> Iterator[str]:
    with suppress(ImportError):  # Windows has none, and edits lines itself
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
