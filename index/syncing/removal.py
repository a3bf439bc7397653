"""Remove documents by path or doc_id, and erase what dropped documents leave on the disk."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...core import InputError, StoreError
from ..engines.derived import Derived
from ..store import Store
from .folders import real_path
from .plan import REMOVED, Plan, member_in
from .skipped import clear_skipped, remove_skipped

# Erasing an index of this size takes about two seconds. Up to it, every ingestion that drops a document
# erases it too. Above it, only `remove` does.
CHEAP_CHARACTERS = 1_000_000


def plan_removal(plan: Plan, files: Mapping[str, Any], names: Iterable[str]) -> None:
    """Drop the documents that each name means. A name is tried as a path first, and then as a doc_id."""
    documents = list(plan.rows())
    touched: set[str] = set()
    for name in names:
        locations = _files_under(name, files)
        rows = [row for row in documents if row.location in locations] or _members_under(
            name, documents, files
        )
        is_path = remove_skipped(plan, _path_of(name)) or bool(locations or rows)
        rows = rows if is_path else [row for row in documents if _has_id(row, name, files)]
        if not is_path and not rows:
            raise InputError(
                f"Nothing stored has the path or doc_id {name!r}. "
                "Give the file's path, or its whole name as an answer's sources show it."
            )
        if not is_path:
            _check_one_owner(name, rows, files)
        plan.dropped.update(row.id for row in rows)
        touched |= locations | {row.location for row in rows}

    plan.reasons |= dict.fromkeys(touched, REMOVED)
    for location in touched & files.keys():
        if plan.ids_at(location) <= plan.dropped:
            plan.gone.append(location)
        else:  # part of the file stays, so clear its stamp to have it read again
            plan.files.append(files[location]._asdict() | {"stamp": None})
    clear_skipped(plan, (), ())


def _check_one_owner(doc_id: str, rows: Sequence[Any], files: Mapping[str, Any]) -> None:
    """Refuse a doc_id that several files share only because they have the same name."""
    by_default = {row.location for row in rows if not row.named and row.location in files}
    if by_default and len({row.location for row in rows}) > 1:
        paths = ", ".join(sorted({row.location for row in rows} & files.keys()))
        raise InputError(
            f"Unrelated documents share the doc_id {doc_id!r}, and nothing was removed. "
            f"Name a file by its path: {paths}"
        )


def _has_id(row: Any, name: str, files: Mapping[str, Any]) -> bool:
    """Whether a name is a document's doc_id, or that of a container or of a folder in one that holds it."""
    if not (member := member_in(row.key)) or not row.doc_id.startswith(f"{name}/"):
        return row.doc_id == name
    is_inside = row.doc_id.count("/") - name.count("/") <= member.count("/") + 1
    return is_inside or (row.location in files and files[row.location].name == name)


def _files_under(name: str, files: Mapping[str, Any]) -> set[str]:
    """The stored files at or under a path, whether they lie there or are linked from there."""
    if (path := _path_of(name)) is None:
        return set()
    return {
        location
        for location, row in files.items()
        if Path(location).is_relative_to(path) or Path(row.root, row.name).is_relative_to(path)
    }


def _members_under(name: str, documents: Sequence[Any], files: Mapping[str, Any]) -> list[Any]:
    """The stored members at or under a path that leads into a container."""
    if (path := _path_of(name)) is None:
        return []
    holders = files.keys() & map(str, path.parents)
    return [
        row
        for row in documents
        if row.location in holders and Path(row.location, member_in(row.key)).is_relative_to(path)
    ]


def _path_of(name: str) -> Path | None:
    if not name or "\0" in name:
        return None
    return real_path(Path(os.path.expanduser(name)))  # noqa: PTH111 (Path's raises on "~draft.md")


class Erasure:
    """Rewrites the home's files, since SQLite, tantivy and Chroma only mark a document as deleted.

    A marker file records that an erasure is due, so the next write finishes one that was interrupted.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._home = store, store.settings.home
        self._due = self._home / "erasure-due"

    def request(self) -> None:
        """Call this before the documents are dropped."""
        self._due.touch()

    def finish(self) -> None:
        """Erase, if it is due. The caller holds the writer's lock and has swept the catalog."""
        if not self._due.exists():
            return
        catalog = self._store.catalog
        for name in ("colbert.sqlite", "colbert.sqlite-journal"):
            (self._home / name).unlink(missing_ok=True)
        snapshot = catalog.snapshot()
        self._store.remove_derived(but=[snapshot.layout.id] if snapshot else [])
        for derived in self._store.derived(snapshot.layout) if snapshot else ():
            if isinstance(derived, Derived):
                derived.rebuild()
        if not catalog.database.compact():
            raise StoreError(
                "The documents are out of the index, but their text is still in the catalog's log, which "
                "another program is reading. Close it, and run the same command again."
            )
        self._due.unlink()

    @property
    def is_due(self) -> bool:
        return self._due.exists()
