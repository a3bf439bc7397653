"""Sum up runs: what they cost, and what the documents could not answer."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ...core.text import words
from .runs import COUNTS

MOST_GAPS = 20
Run = Mapping[str, Any]


def summarise(runs: Sequence[Run]) -> dict[str, Any]:
    by_strategy: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        by_strategy[run["strategy"] or "none"].append(run)
    # What a filter or a date kept a question from finding is no gap in the documents.
    unlimited = [run for run in runs if not {"filters", "as_of"} & run["options"].keys()]
    return {
        **_costs(runs),
        "statuses": dict(Counter(run["status"] for run in runs).most_common()),
        "strategies": {name: _costs(own) for name, own in sorted(by_strategy.items())},
        "no_evidence": _commonest([run for run in unlimited if run["status"] == "no_evidence"]),
        "needs_model": _commonest([run for run in runs if run["status"] == "needs_model"]),
    }


def _costs(runs: Sequence[Run]) -> dict[str, Any]:
    times = sorted(run["ms"] for run in runs)
    shares = {"median_ms": 0.5, "p95_ms": 0.95}
    return {
        "runs": len(runs),
        **{
            name: times[math.ceil(share * len(times)) - 1] if times else None
            for name, share in shares.items()
        },
        **{name: sum(run[name] for run in runs) for name in COUNTS},
    }


def _commonest(runs: Sequence[Run]) -> list[dict[str, Any]]:
    """Questions that differ only in case, accents or punctuation count as one."""
    same: dict[tuple[str, ...], list[Run]] = defaultdict(list)
    for run in runs:
        same[tuple(words(run["question"]))].append(run)
    ranked = sorted(same.values(), key=len, reverse=True)[:MOST_GAPS]
    return [
        {"question": each[0]["question"], "times": len(each), "last_run": each[0]["id"]} for each in ranked
    ]
