"""Tell a folder that has moved from one that is only missing, as on a drive that is not mounted."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .extraction import given_fields
from .file_sync import is_folder
from .plan import Plan
from .records import Record, digest_of


def plan_moves(plan: Plan, known: Mapping[str, Any]) -> None:
    """Drop the stored files of each missing folder that the plan's new files take the place of."""
    if not (missing := _missing_folders(plan, known)):
        return
    arrivals = _arrivals(plan, known)
    new_contents = _contents(record for record, _ in plan.pending()) if arrivals else {}
    for rows in missing:
        ids = [one.id for row in rows if row.name in arrivals for one in plan.stored[row.location].values()]
        old_contents = _contents(record for _, record in plan.catalog.records(ids))
        votes = Counter(
            folder
            for row in rows
            for folder, location in arrivals.get(row.name, {}).items()
            if row.location in old_contents and old_contents[row.location] == new_contents.get(location)
        )
        # Most of it must turn up unchanged, since unrelated folders share a licence or a template.
        for folder, count in votes.most_common(1):
            if 2 * count > sum(bool(plan.stored[row.location]) for row in rows):
                for row in rows:
                    if location := arrivals.get(row.name, {}).get(folder):
                        plan.forget(row.location, f"It moved to {location}.")
                        plan.reasons[location] = f"It moved from {row.location}."


def _missing_folders(plan: Plan, known: Mapping[str, Any]) -> list[Sequence[Any]]:
    """Each one's files, but for those that the plan has already settled."""
    settled, by_root = {*plan.gone, *(row["location"] for row in plan.files)}, defaultdict(list)
    for location, row in known.items():
        if location not in settled:
            by_root[row.root].append(row)
    return [rows for root, rows in by_root.items() if not is_folder(root)]


def _arrivals(plan: Plan, known: Mapping[str, Any]) -> dict[str, dict[Path, str]]:
    """The new files' locations, by their name under each folder above them, and then by that folder."""
    arrivals: dict[str, dict[Path, str]] = defaultdict(dict)
    for row in plan.files:
        if row["location"] not in known:
            path = Path(row["root"], row["name"])
            for folder in path.parents:
                arrivals[path.relative_to(folder).as_posix()][folder] = row["location"]
    return arrivals


def _contents(records: Iterable[Record]) -> dict[str, set[str]]:
    """What each location holds, leaving out where it is."""
    contents = defaultdict(set)
    for record in records:
        content = json.dumps([record.text, given_fields(record.metadata) | {"path": None}], sort_keys=True)
        contents[record.location].add(digest_of(content))
    return contents
