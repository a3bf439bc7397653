"""Hold back a new public file that looks like a restricted one which was renamed or copied.

A rule or a sidecar restricts by name, and so does not follow the file. Two marks in the files' stamps
carry what is known from one run to the next.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..records import digest_of
from .plan import Plan

OPEN = " open"  # ends the stamp of a file that no rule or sidecar restricts
_HELD = "held for "  # and the location of the restricted file: the stamp of one that is held back
_FIX = (
    "To restrict it, give it `access` in a sidecar or a rule. "
    "If everyone may read it, write `public: true` in {}.meta.yaml beside it, or `public = true` in a rule."
)


def hold_back(
    plan: Plan,
    known: Mapping[str, Any],
    newcomers: Mapping[str, Path],
    orphan_in: Callable[[Path], Path | None],
) -> None:
    """`newcomers` are the new files, by location, that nothing outside them restricts or calls public."""
    if not newcomers:
        return
    rows = {row["location"]: row for row in plan.files}
    stamps = {location: row.stamp or "" for location, row in known.items()}
    stamps |= {location: row["stamp"] or "" for location, row in rows.items()}

    def is_guarded(location: str) -> bool:
        return Path(location).is_absolute() and not stamps.get(location, "").endswith(OPEN)

    originals, held = _restricted_texts(plan, is_guarded), {}
    for record, _ in plan.pending():
        location = record.location
        if location not in newcomers or location in held or "access" in record.metadata:
            continue
        path, before = newcomers[location], (location in known and known[location].stamp) or ""
        # Once held, neither an edit nor the loss of the original lets it in.
        earlier = before.removeprefix(_HELD) if before.startswith(_HELD) else ""
        if original := originals.get(digest_of(record.text)) or (is_guarded(earlier) and earlier):
            held[location] = f"It came with the same text as {original}, which is restricted."
            rows[location]["stamp"] = _HELD + original
            plan.spare(original)
        elif orphan := orphan_in(path.parent):
            held[location] = (
                f"Beside it, {orphan.name} sets `access` and has lost its file. Rename that, or delete it."
            )
            rows[location]["stamp"] = None
    plan.retract(held.keys())
    for location, cause in held.items():
        path = newcomers[location]
        plan.skip(path, f"It would be public, and was held back. {cause} {_FIX.format(path.name)}")


def _restricted_texts(plan: Plan, is_guarded: Callable[[str], bool]) -> dict[str, str]:
    """The location of each text that is restricted from outside its file, by the text's digest."""
    ids = [
        row.id
        for location, rows in plan.stored.items()
        for row in rows.values()
        if row.restricted and is_guarded(location)
    ]
    texts = {digest_of(record.text): record.location for _, record in plan.catalog.records(ids)}
    return texts | {
        digest_of(record.text): record.location
        for record, _ in plan.pending()
        if "access" in record.metadata and is_guarded(record.location)
    }
