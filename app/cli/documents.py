"""`lastro ingest`, `remove`, `reindex` and `status`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .command import Command, read_settings
from .options import home_option, json_option
from .terminal import counted, show, show_error, show_json, show_table, show_warning

if TYPE_CHECKING:
    from ...index import Index, Report

NAMED = 3  # files named for each reason to pass them over


@click.command(cls=Command)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@home_option
@json_option
def ingest(paths: Sequence[str], home: str | None, as_json: bool) -> None:
    """Sync files and folders into the index.

    Adds what is new, updates what changed, and drops what is gone from those folders.
    """
    report = _index(home).ingest(paths)
    _show_report(
        report,
        as_json,
        f"Documents: {report.added:,} added, {report.changed:,} changed, "
        f"{report.unchanged:,} unchanged, {report.dropped:,} dropped.",
    )
    _show_passed_over(report)
    if report.unreadable:  # the index has warned of each
        show_error(f"{counted(len(report.unreadable), 'path')} could not be read.")
        raise click.exceptions.Exit(1)


@click.command(cls=Command)
@click.argument("names", metavar="PATH_OR_DOC_ID...", nargs=-1, required=True)
@home_option
@json_option
def remove(names: Sequence[str], home: str | None, as_json: bool) -> None:
    """Drop documents from the index. Their files stay."""
    report = _index(home).remove(*names)
    _show_report(report, as_json, f"Dropped {counted(report.dropped, 'document')}.")


@click.command(cls=Command)
@home_option
@json_option
def reindex(home: str | None, as_json: bool) -> None:
    """Chunk and embed again, with the current settings."""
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


def _index(home: str | None) -> "Index":
    from ...index import Index

    return Index(read_settings(home=home))


def _show_report(report: "Report", as_json: bool, summary: str) -> None:
    if as_json:
        show_json(asdict(report))
    else:
        show(summary)


def _show_passed_over(report: "Report") -> None:
    """Only a few of the files that were never meant to be read."""
    unreadable, passed_over = set(report.unreadable), defaultdict(list)
    for path, reason in report.skipped.items():
        if path not in unreadable:
            passed_over[reason].append(Path(path).name)
    for reason, names in passed_over.items():
        listed = ", ".join(names[:NAMED]) + (", ..." if len(names) > NAMED else "")
        show(f"Passed over {counted(len(names), 'file')} ({listed}). {reason}", err=True)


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
