"""Show an evaluation to a person: one table, with a row for each measure and configuration."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..evaluation import Label, Query
from ..evaluation.judging import HEADLINE
from ..evaluation.scoring import UNITS
from .terminal import counted, one_line, show, show_error, show_warning

Report = dict[str, Any]  # the summary of one configuration's searches, and of its answers under "answers"

HEADER = ("Measure", "Configuration", "Mean", "95% interval", "Questions", "Difference", "95% interval")
NUMBERS = (2, 4, 5)  # the columns that align to the right
NAMED = 10  # how many pieces of missing evidence get a warning of their own


def show_scores(reports: Sequence[Report]) -> None:
    summaries = list(_summaries(reports))
    first, asked = summaries[0][2], max(summary["queries"] for *_, summary in summaries)
    sizes = f"{counted(asked, 'query', 'queries')}, {counted(first['documents'], 'document')}"
    show(f"{', '.join(filter(None, (first['collection'], first['split'])))}: {sizes}\n", bold=True)

    measures = dict.fromkeys(measure for *_, summary in summaries for measure in summary["metrics"])
    rows: list[Sequence[str]] = [HEADER]
    for measure in sorted(measures, key=lambda measure: measure not in HEADLINE):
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


def show_misses(reports: Sequence[Report], *, in_full: bool) -> None:
    misses = [(name, miss) for name, _, summary in _summaries(reports) for miss in summary.get("misses", ())]
    if misses and not in_full:
        show("To see which questions were wrong or declined, add --misses.")
        return
    for name, miss in misses:
        whose = f" ({name})" if len(reports) > 1 else ""
        verdict = miss["verdict"].capitalize() + ("" if miss["answerable"] else ", unanswerable")
        show(f"\n{verdict}{whose}, query {miss['id']}: {miss['question']}", bold=True)
        if miss["verdict"] != "declined":
            show(f"  {one_line(miss['answer'])}")
        if miss["documents"]:
            show(f"  From {', '.join(miss['documents'])}")


def show_missing_evidence(name: str, missing: Sequence[tuple[Query, Label]]) -> None:
    for query, label in missing[:NAMED]:
        text = repr(label.text[:60] + "..." * (len(label.text) > 60)) if label.text else ""
        what = " on ".join(filter(None, (text, f"page {label.page}" if label.page else "")))
        where = f"is not in {label.document}" if label.document else "is in no indexed document"
        show_warning(f"{name}, query {query.id}: the evidence {what} {where}. Check it for a typo.")
    if len(missing) > NAMED:
        show_warning(f"{name}: {len(missing) - NAMED:,} more of its evidence rows were not found either.")


def show_problems(reports: Sequence[Report]) -> bool:
    """Show the runs' warnings and failures, and return whether any run failed."""
    summaries = list(_summaries(reports))
    for name, kind, summary in summaries:
        among = f"{summary['queries']} {kind}" + (f" ({name})" if len(reports) > 1 else "")
        for message, count in summary["warnings"].items():
            show_warning(f"In {count} of {among}: {message}")
        if failed := summary["failed"]:
            show_error(f"{len(failed)} of {among} failed and scored 0. The first is query {failed[0]}.")
    return any(summary["failed"] for *_, summary in summaries)


def _summaries(reports: Sequence[Report]) -> Iterator[tuple[str, str, Report]]:
    """Each summary, after the name of its configuration and whether it is of searches or answers."""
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
