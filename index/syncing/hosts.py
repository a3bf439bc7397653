"""A shared catalog holds files that other machines read. This one's lack of them says nothing."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...core.trace import warn
from ..storage.catalog import Catalog
from .outside import OutsideMetadata
from .plan import Plan


def folders_elsewhere(catalog: Catalog) -> set[str]:
    """Another machine's, which this one lacks or has only a bare mount point for."""
    return {folder for folder in catalog.others_folders() if not _has_entries(folder)}


def files_here(plan: Plan, known: Mapping[str, Any], outside: OutsideMetadata) -> dict[str, Any]:
    """The stored files that this run may find gone or moved. The others still count as matching a rule."""
    elsewhere, here = folders_elsewhere(plan.catalog) if known else set(), {}
    for location, row in known.items():
        if row.root not in elsewhere:
            here[location] = row
        elif outside.restricts([Path(row.root, row.name), Path(location)]) and not all(
            document.restricted for document in plan.stored[location].values()
        ):
            warn(
                f"A rule restricts files in {row.root} that stay public until their machine ingests it again."
            )
    return here


def _has_entries(folder: str) -> bool:
    try:
        return any(Path(folder).iterdir())
    except OSError:
        return False
