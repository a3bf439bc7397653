"""`lastro sql`, `lastro cypher` and `lastro load-graph`: use the databases without asking a question."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from .command import Command, group_option, home_option, json_option, read_settings
from .terminal import as_typed, counted, show, show_json, show_rows, show_warning

if TYPE_CHECKING:
    from ...core.evidence import DatabaseSource

query_argument = click.argument("words", metavar="QUERY", nargs=-1, required=True)


@click.command(cls=Command)
@query_argument
@group_option
@home_option
@json_option
def sql(**arguments: Any) -> None:
    """Run one read-only SQL query. - reads it from standard input."""
    _run_query("sql", **arguments)


@click.command(cls=Command)
@query_argument
@group_option
@home_option
@json_option
def cypher(**arguments: Any) -> None:
    """Run one read-only Cypher query. - reads it from standard input."""
    _run_query("graph", **arguments)


@click.command("load-graph", cls=Command)
@click.argument("folder", metavar="DIR")
@home_option
@json_option
def load_graph(folder: str, home: str | None, as_json: bool) -> None:
    """Load CSV files into the embedded graph, in place of what it held.

    They have the headers of `neo4j-admin import`, such as name:ID, :LABEL, :START_ID, :END_ID and :TYPE.
    """
    from ...tools import load_graph as load

    settings = read_settings(home=home)
    report = load(folder, settings)
    if as_json:
        show_json(asdict(report))
    else:
        for noun, total, counts in (
            ("node", report.total_nodes, report.nodes),
            ("relationship", sum(report.relationships.values()), report.relationships),
        ):
            kinds = ", ".join(f"{name} {count:,}" for name, count in counts.items())
            show(f"Loaded {counted(total, noun)}" + (f": {kinds}." if kinds else "."))
    if settings.graph_url:
        show_warning("LASTRO_GRAPH_URL is set, so questions go to that server and not to the embedded graph.")


def _run_query(
    source: "DatabaseSource", words: Sequence[str], groups: Sequence[str], home: str | None, as_json: bool
) -> None:
    from ...core.text.decoding import decode
    from ...tools.attached import Databases

    query = decode(sys.stdin.buffer.read()) if words == ("-",) else as_typed(" ".join(words))
    settings = read_settings(home=home)
    result = Databases(settings).require(source, groups).run(query)
    if as_json:
        show_json({name: result[name] for name in ("columns", "rows", "truncated")})
    else:
        show_rows(result["columns"], result["rows"])
        show(f"({counted(len(result['rows']), 'row')})", err=True)
    if result["truncated"]:
        show_warning(f"The result was cut at {settings.max_rows:,} rows. Raise LASTRO_MAX_ROWS to see more.")
