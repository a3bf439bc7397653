"""All printing goes through here, so that text from a document or a model cannot control the terminal."""

import json
import re
import sys
from collections.abc import Sequence
from typing import Any

import click

WIDEST = 40  # characters; a longer cell does not widen its column

# Control characters but tab and newline, marks that reorder text, and halves of surrogate pairs.
_UNSAFE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
# Whole escape sequences, such as those that move the cursor or set the window's title.
_SEQUENCE = r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|(?:\x1b\]|\x9d)[^\x07\x1b\x9c\n]*(?:\x07|\x1b\\|\x9c)"


def show(text: str = "", *, nl: bool = True, err: bool = False, **style: Any) -> None:
    """Print text without its control characters. `style` takes the arguments of `click.style`."""
    encoding = _encoding(sys.stderr if err else sys.stdout)
    text = re.sub(f"{_SEQUENCE}|{_UNSAFE}", "", text).encode(encoding, "replace").decode(encoding)
    click.echo(click.style(text, **style) if style else text, nl=nl, err=err)


def show_json(value: Any) -> None:
    """Print JSON. Characters that `show` would drop or replace are escaped instead, so nothing is lost."""
    text = json.dumps(value, indent=2, ensure_ascii=_encoding(sys.stdout).lower() != "utf-8")
    click.echo(re.sub(_UNSAFE, lambda match: f"\\u{ord(match[0]):04x}", text))


def show_warning(message: str) -> None:
    show(f"Warning: {message}", err=True, fg="yellow")


def show_error(message: str) -> None:
    show(f"Error: {message}", err=True, fg="red")


def show_table(rows: dict[str, Any]) -> None:
    width = max(map(len, rows))
    for name, value in rows.items():
        show(f"{name:<{width}}  {value}")


def show_rows(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    from ...tools.database import cell

    lines = [[cell(value) for value in line] for line in (columns, *rows)]
    widths = [min(WIDEST, max(map(len, column))) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        text = "  ".join(value.ljust(width) for value, width in zip(line, widths, strict=True))
        show(text.rstrip(), **({} if number else {"bold": True}))


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def one_line(text: str) -> str:
    return " ".join(text.split())


def as_typed(text: str) -> str:
    """Recover UTF-8 that an ASCII locale could not decode."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def _encoding(stream: Any) -> str:
    return getattr(stream, "encoding", None) or "utf-8"
