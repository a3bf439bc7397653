"""`lastro runs`."""

from dataclasses import asdict
from functools import partial
from typing import Any

import click

from .command import Command, home_option, json_option, llm_option, read_settings
from .terminal import counted, one_line, show, show_json, show_rows, show_table

COLOURS = {"ok": "green", "note": "yellow", "failed": "red"}


@click.command(cls=Command)
@home_option
@llm_option
@json_option
def check(as_json: bool, **flags: Any) -> None:
    """Try each configured part, and say what to fix.

    Fallbacks are off. With a chat model, this makes about 25 small calls to it.
    """
    from ..diagnostics import run_checks

    findings = []
    for finding in run_checks(partial(read_settings, fallbacks=False, **flags)):
        findings.append(finding)
        if not as_json:
            show(f"{finding.status:<8}", nl=False, fg=COLOURS[finding.status])
            show(f"{finding.part:<15}{one_line(finding.message)}")
    passed = all(finding.status != "failed" for finding in findings)
    if as_json:
        show_json({"ok": passed, "checks": list(map(asdict, findings))})
    if not passed:
        raise click.exceptions.Exit(1)


GAPS = {
    "no_evidence": "Questions that found no evidence",
    "needs_model": "Questions that needed a chat model",
}


@click.command(cls=Command)
@click.argument("number", metavar="[ID]", type=int, required=False)
@click.option("--summary", is_flag=True, help="Sum up strategies, latency, tokens and unanswered questions.")
@click.option(
    "-n", "limit", type=click.IntRange(1, 10**6), default=20, help="How many to list. [default: 20]"
)
@click.option("--days", type=click.FloatRange(0, 10**5, min_open=True), help="Only the last so many days.")
@click.option(
    "--status",
    type=click.Choice(["answered", "no_evidence", "needs_model", "failed", "refused", "stopped"]),
    help="Only these.",
)
@home_option
@json_option
def runs(
    number: int | None,
    summary: bool,
    limit: int,
    days: float | None,
    status: str | None,
    home: str | None,
    as_json: bool,
) -> None:
    """List the latest runs, show one, or sum them up."""
    from ...core import InputError
    from ...index.storage.history import HistoryStore
    from ..history import Runs, summarise

    if summary and number is not None:
        raise click.UsageError("Give either an ID or --summary.")
    log = Runs(HistoryStore(read_settings(home=home)))
    if number is not None:
        if (run := log.get(number, None)) is None:
            raise InputError(f"There is no run {number}. It may have expired; `lastro runs` lists them.")
        (show_json if as_json else _show_run)(run)
    elif summary:
        (show_json if as_json else _show_summary)(summarise(log.latest(None, days, status)))
    else:
        (show_json if as_json else _show_list)(log.latest(limit, days, status))


def _show_list(found: list[dict[str, Any]]) -> None:
    if not found:
        show("No runs are logged.", err=True)
        return
    columns = ("id", "at", "owner", "status", "strategy", "ms")
    show_rows(
        [*columns, "question"],
        [[*(run[name] or "" for name in columns), run["question"][:80]] for run in found],
    )


def _show_run(run: dict[str, Any]) -> None:
    from .answers import show_backing

    show(f"> {one_line(run['question'])}", bold=True)
    given = ", ".join(
        f"{name} {value}" for name, value in {"groups": run["groups"], **run["options"]}.items() if value
    )
    show(f"{run['at']}, {run['owner']}" + (f", {given}" if given else "") + "\n", dim=True)
    show(run["output"]["answer"])
    show_backing(run["output"], explain=True)
    for warning in run["output"]["execution"]["warnings"]:
        show(f"Warning: {warning}", fg="yellow")


def _show_summary(summary: dict[str, Any]) -> None:
    show(counted(summary["runs"], "run"), bold=True)
    if not summary["runs"]:
        return
    show_table(summary["statuses"])
    show()
    columns = ("runs", "median_ms", "p95_ms", "llm_calls", "tokens_in", "tokens_out")
    rows = {**summary["strategies"], "all": summary}
    show_rows(
        ["strategy", *columns], [[name, *(costs[key] for key in columns)] for name, costs in rows.items()]
    )
    for status, title in GAPS.items():
        if summary[status]:
            show(f"\n{title}:", bold=True)
            show_rows(
                ["times", "last run", "question"],
                [[gap["times"], gap["last_run"], gap["question"]] for gap in summary[status]],
            )
