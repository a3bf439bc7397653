"""A file that is refused keeps its stored version, unless that could defeat a new `access`."""

import gzip
import zlib
from collections.abc import Sequence
from pathlib import Path

from ...core import InputError, Settings
from ..readers import AccessError
from ..readers.access import mentions_access
from .plan import Plan

WITHDRAWN = "Who may read it is in doubt, so it is out until that is fixed."


def in_doubt(
    plan: Plan, location: str, path: Path, groups: Sequence[str], refusal: InputError, settings: Settings
) -> list[int]:
    """The ids of a refused file's stored documents that must stop answering.

    `groups` are those that its rules and sidecars now allow, if they set `access`.
    """
    stored = list(plan.stored[location].values())
    if isinstance(refusal, AccessError):
        return [row.id for row in stored]
    if groups:
        records = plan.catalog.records([row.id for row in stored])
        return [
            number
            for number, record in records
            if "access" not in record.metadata or not set(record.metadata["access"]) <= set(groups)
        ]
    public = [row.id for row in stored if not row.restricted]
    return public if public and _sets_access(path, settings) else []


def _sets_access(path: Path, settings: Settings) -> bool:
    room = int(settings.max_unpacked_megabytes * 1e6)
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            while line := stream.readline(min(room, 1 << 24)):
                room -= len(line)
                if mentions_access(line):
                    return True
    except (OSError, EOFError, zlib.error):
        return False  # the refusal has already said that the file cannot be read
    return False
