"""`lastro eval`."""

from pathlib import Path
from typing import Any

import click

from .command import Command, read_settings
from .options import home_option, json_option, llm_option, method_options
from .terminal import counted, show, show_error, show_json, show_table, show_warning


@click.command("eval", cls=Command)
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--split", default="test", show_default=True, help="The judgements to use: qrels/SPLIT.tsv.")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Run only the first N queries.")
@click.option(
    "--run-file",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write a TREC run here.",
)
@method_options
@home_option
@llm_option
@json_option
def evaluate(
    folder: Path,
    split: str,
    limit: int | None,
    run_file: Path | None,
    options: dict[str, Any],
    as_json: bool,
    **flags: Any,
) -> None:
    """Score retrieval on a BEIR folder.

    Its corpus is indexed once, under the home and apart from your documents.
    """
    from .. import evaluation

    if run_file and not run_file.parent.is_dir():  # found now, and not after the run
        raise click.BadParameter(f"There is no folder {run_file.parent}.", param_hint="--run-file")
    collection = evaluation.read_collection(folder, split, limit)
    result = evaluation.evaluate(collection, read_settings(**flags), options)
    summary = result.summary()
    (show_json if as_json else _show_summary)(summary)
    if run_file:
        run_file.write_text(result.trec_run(), "utf-8")

    for message, count in summary["warnings"].items():
        show_warning(f"In {count} of {summary['queries']} runs: {message}")
    if failed := summary["failed"]:
        show_error(f"{counted(len(failed), 'run')} failed and scored 0. The first is query {failed[0]}.")
        raise click.exceptions.Exit(1)


def _show_summary(summary: dict[str, Any]) -> None:
    sizes = f"{counted(summary['queries'], 'query', 'queries')}, {counted(summary['documents'], 'document')}"
    show(f"{summary['collection']}, {summary['split']}: {sizes}", bold=True)
    rows = {name: f"{100 * value:.1f}" for name, value in summary["metrics"].items()}
    rows["Latency"] = "{median:.0f} ms median, {p95:.0f} ms p95".format(**summary["latency_ms"])
    if summary["warnings"]:
        rows["Caution"] = "some runs failed or gave warnings, and are in these figures"
    show_table(rows)
