"""`lastro ingest`, `remove`, `reindex` and `status`: change the index, and say what changed."""

import gc
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .command import Command, home_option, json_option, llm_option, read_settings
from .terminal import counted, one_line, show, show_error, show_json, show_table, show_warning

if TYPE_CHECKING:
    from ...index import Index, Report

NAMED = 3  # how many files are named for each reason to pass over a file
LISTED = 10  # how many documents are named for each kind of change


@click.command(cls=Command)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
@click.option("--extract", is_flag=True, help="Have the chat model fill in the `fields` of lastro.toml.")
@llm_option
@home_option
@json_option
def ingest(
    paths: Sequence[str], dry_run: bool, extract: bool, llm: str | None, home: str | None, as_json: bool
) -> None:
    """Sync files and folders into the index.

    Adds what is new, updates what changed, and drops what is gone from those folders.
    """
    with _resumable():
        report = _index(home, extract=extract or None, llm=llm).ingest(paths, dry_run=dry_run)
    _show_report(report, as_json, "\n".join([*_changes(report), *_totals(report)]))
    _show_passed_over(report)
    if report.unreadable:  # the index has already warned about each one
        show_error(f"{counted(len(report.unreadable), 'path')} could not be read.")
        raise click.exceptions.Exit(1)


@click.command(cls=Command)
@click.argument("names", metavar="PATH_OR_DOC_ID...", nargs=-1, required=True)
@home_option
@json_option
def remove(names: Sequence[str], home: str | None, as_json: bool) -> None:
    """Drop documents from the index. Their files stay, unless they were uploaded."""
    with _resumable():
        report = _index(home).remove(*names)
    _show_report(report, as_json, f"Dropped {counted(report.dropped, 'document')}.")


@click.command(cls=Command)
@home_option
@json_option
def reindex(home: str | None, as_json: bool) -> None:
    """Chunk and embed again, with the current settings."""
    with _resumable():
        report = _index(home).reindex()
    summary = (
        f"Reindexed {counted(report.unchanged, 'document')}; embedded {counted(report.embedded, 'chunk')}."
    )
    _show_report(report, as_json, summary)


@click.command(cls=Command)
@home_option
@json_option
def status(home: str | None, as_json: bool) -> None:
    """Show what is stored, and how."""
    found = _index(home).status()
    if as_json:
        show_json(found)
    else:
        show_table({name.replace("_", " "): _cell(found[name]) for name in found if name != "warnings"})
    for warning in found["warnings"]:
        show_warning(warning)


@contextmanager
def _resumable() -> Iterator[None]:
    """Show progress, and after Ctrl-C tell the user that the work done so far is kept."""
    from ...core.progress import progress_lines

    try:
        with progress_lines():
            yield
    except KeyboardInterrupt:
        show_error("Interrupted. What was done is kept: run the same command to go on.")
        raise click.exceptions.Exit(1) from None


def _index(home: str | None, **flags: object) -> "Index":
    gc.set_threshold(50_000)  # By default, each batch of chunks has all the imported modules searched again.
    from ...index import Index

    return Index(read_settings(home=home, **flags))


def _show_report(report: "Report", as_json: bool, summary: str) -> None:
    if as_json:
        show_json(asdict(report))
    else:
        show(summary)


def _changes(report: "Report") -> Iterator[str]:
    for kind in ("added", "changed", "dropped"):
        changes = [change for change in report.changes if change.kind == kind]
        for change in changes[:LISTED]:
            path = Path(change.path)
            name = str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
            name += "" if path.as_posix().endswith(change.doc_id) else f" ({change.doc_id})"
            yield f"{kind:<8} {one_line(f'{name}: {change.reason}')}"
        if len(changes) > LISTED:
            yield f"{kind:<8} ... and {len(changes) - LISTED:,} more, which --json lists."


def _totals(report: "Report") -> Iterator[str]:
    yield (
        f"Documents: {report.added:,} added, {report.changed:,} changed, "
        f"{report.unchanged:,} unchanged, {report.dropped:,} dropped."
    )
    if report.embedded and not (report.added or report.changed):
        yield f"Embedded {counted(report.embedded, 'text')} that an earlier run had left."
    if report.extracted:
        read = "would read" if report.dry_run else "read"
        yield f"The chat model {read} {counted(report.extracted, 'document')} to extract fields."
    if report.groups:
        groups = [f"{name} ({count:,})" for name, count in report.groups.items()]
        restricted = counted(report.restricted, "document is", "documents are")
        yield (
            f"{restricted} restricted, to {_first(groups, LISTED)}.\n"
            f"To ask as a group, use --group NAME: lastro ask --group {shlex.quote(min(report.groups))} ..."
        )
    if report.dry_run:
        yield "This was a dry run: nothing was written."


def _show_passed_over(report: "Report") -> None:
    """Sum up the files that were skipped on purpose, such as images. They are not errors."""
    unreadable, passed_over = set(report.unreadable), defaultdict(list)
    for path, reason in report.skipped.items():
        if path not in unreadable:
            passed_over[reason].append(Path(path).name)
    for reason, names in passed_over.items():
        show(f"Passed over {counted(len(names), 'file')} ({_first(names, NAMED)}). {reason}", err=True)


def _first(names: Sequence[str], limit: int) -> str:
    return ", ".join(names[:limit]) + (", ..." if len(names) > limit else "")


def _cell(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case dict():
            return ", ".join(f"{name} {item}" for name, item in value.items())
        case list():
            return ", ".join(value) or "none"
        case _:
            return str(value)
