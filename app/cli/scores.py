"""Show an evaluation to a person: one table, with a row for each measure and configuration."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..evaluation.answers import UNITS
from .terminal import counted, show, show_error, show_warning

Report = dict[str, Any]  # one configuration's summary of its searches, with that of its answers inside

HEADER = ("Measure", "Configuration", "Mean", "95% interval", "Questions", "Difference", "95% interval")
NUMBERS = (2, 4, 5)  # the columns that align to the right


def show_scores(reports: Sequence[Report]) -> None:
    summaries = list(_summaries(reports))
    first, asked = summaries[0][2], max(summary["queries"] for *_, summary in summaries)
    sizes = f"{counted(asked, 'query', 'queries')}, {counted(first['documents'], 'document')}"
    show(f"{', '.join(filter(None, (first['collection'], first['split'])))}: {sizes}\n", bold=True)

    measures = dict.fromkeys(measure for *_, summary in summaries for measure in summary["metrics"])
    rows: list[Sequence[str]] = [HEADER]
    for measure in measures:
        having = [(name, summary) for name, _, summary in summaries if measure in summary["metrics"]]
        for place, (name, summary) in enumerate(having):
            rows.append(("" if place else measure, name, *_figures(measure, summary)))
    _show_columns(rows, range(len(HEADER)) if len(reports) > 1 else (0, 2, 3, 4))

    show()
    for name, kind, summary in summaries:
        whose = f" ({name})" if len(reports) > 1 else ""
        show(
            f"Latency of {kind}{whose}: "
            + "{median:.0f} ms median, {p95:.0f} ms p95".format(**summary["latency_ms"])
        )
        if checks := summary.get("checks"):
            counts = ", ".join(f"{check} on {count:,}" for check, count in checks.items())
            show(f"Answers checked{whose}: {counts}")
    if any(summary["warnings"] for *_, summary in summaries):
        show("Caution: some runs failed or gave warnings, and are in these figures.")


def show_problems(reports: Sequence[Report]) -> bool:
    """Whether any run failed."""
    summaries = list(_summaries(reports))
    for name, kind, summary in summaries:
        among = f"{summary['queries']} {kind}" + (f" ({name})" if len(reports) > 1 else "")
        for message, count in summary["warnings"].items():
            show_warning(f"In {count} of {among}: {message}")
        if failed := summary["failed"]:
            show_error(f"{len(failed)} of {among} failed and scored 0. The first is query {failed[0]}.")
    return any(summary["failed"] for *_, summary in summaries)


def _summaries(reports: Sequence[Report]) -> Iterator[tuple[str, str, Report]]:
    for report in reports:
        if "metrics" in report:
            yield report["configuration"], "searches", report
        if "answers" in report:
            yield report["configuration"], "answers", report["answers"]


def _figures(measure: str, summary: Report) -> tuple[str, ...]:
    def cells(mean: float, interval: Sequence[float], sign: str = "") -> tuple[str, str]:
        scale = 1 if measure in UNITS else 100
        middle, low, high = (f"{scale * value:{sign}.1f}" for value in (mean, *interval))
        return middle, f"{low} to {high}"

    gap = summary.get("differences", {}).get(measure)
    return (
        *cells(summary["metrics"][measure], summary["intervals"][measure]),
        f"{summary['counts'][measure]:,}",
        *(cells(gap["mean"], gap["interval"], "+") if gap else ("", "")),
    )


def _show_columns(rows: Sequence[Sequence[str]], columns: Sequence[int]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (f"{row[place]:{'>' if place in NUMBERS else '<'}{widths[place]}}" for place in columns)
        show("  ".join(cells).rstrip())
