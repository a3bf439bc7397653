"""The `lastro` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import click

from .ask import ask, search
from .chat import chat
from .check import check
from .databases import cypher, load_graph, sql
from .demo import demo
from .documents import ingest, reindex, remove, status
from .evaluate import evaluate

__all__ = ["main"]


@click.group(
    commands=[
        ask,
        chat,
        check,
        cypher,
        demo,
        evaluate,
        ingest,
        load_graph,
        reindex,
        remove,
        search,
        sql,
        status,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="lastro", prog_name="lastro")
def main() -> None:
    """Cited answers from your documents. Start with `lastro demo`."""
