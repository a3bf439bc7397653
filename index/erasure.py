"""Rid the home of what dropped documents leave behind. SQLite, tantivy and Chroma only mark it as deleted."""

from ..core import StoreError
from .engines.derived import Derived
from .store import Store

# An index up to this size is erased in about two seconds, so it is done whenever a sync drops a document.
CHEAP_CHARACTERS = 1_000_000


class Erasure:
    """A file in the home says that one is due, so the next write finishes one that was cut short."""

    def __init__(self, store: Store) -> None:
        self._store, self._home = store, store.settings.home
        self._due = self._home / "erasure-due"

    def request(self) -> None:
        """Before the documents are dropped."""
        self._due.touch()

    def finish(self) -> None:
        """The caller is the writer, and has swept the catalog."""
        if not self._due.exists():
            return
        catalog = self._store.catalog
        for name in ("colbert.sqlite", "colbert.sqlite-journal"):
            (self._home / name).unlink(missing_ok=True)
        moment = catalog.moment()
        self._store.remove_derived(but=[moment.layout.id] if moment else [])
        for derived in self._store.derived(moment.layout) if moment else ():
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
