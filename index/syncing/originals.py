"""The restricted texts that an index knows, those that are gone included, and which one a new text copies."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import select

from ..records import Record, digest_of
from ..storage.tables import fingerprints
from .fingerprints import SHORTEST_SENTENCE, Fingerprint, Lookup, among, fingerprint_of, found_in, joined
from .plan import Plan
from .siblings import is_earlier_version, is_sibling

LONG_PASSAGE = 200  # words; such a stretch of a restricted text is a copy, however long the two documents are
_STORED = np.dtype("<u8")


@dataclass(eq=False)
class Original:
    hashes: np.ndarray
    words: int
    place: str  # a digest of its location
    record: Record | None = None  # None once it has left the catalog
    fingerprint: Fingerprint | None = None  # only if it is still there once the plan is applied

    @classmethod
    def of(cls, record: Record, *, stays: bool) -> "Original":
        whole = fingerprint_of(record.text)
        words = int(whole.covered().sum())
        return cls(whole.hashes, words, digest_of(record.location), record, whole if stays else None)

    def is_only_like(self, record: Record, own: Fingerprint) -> bool:
        """Whether the record is its sibling. One that arrives as this one leaves is this one, edited."""
        if self.record is None or self.fingerprint is None:
            return False
        if is_earlier_version(record, self.record):
            return True
        is_shared = among(own.hashes, self.hashes)
        is_excerpt = is_shared[own.is_run].all()
        echoed = self.fingerprint.echoed(own.hashes[is_shared], self.record.text)
        return not is_excerpt and is_sibling(record, self.record, echoed)


class Originals:
    def __init__(self, members: Iterable[Original]) -> None:
        self.members = list(members)
        self._lookup = Lookup([each.hashes for each in self.members])
        self._staying = joined(each.hashes for each in self.members if each.fingerprint is not None)

    def near(self, own: Fingerprint) -> list[Original]:
        return [self.members[number] for number in self._lookup.likeliest(own.hashes)]

    def copied_by(
        self, record: Record, own: Fingerprint, public: np.ndarray, opened: np.ndarray
    ) -> Original | None:
        """Nothing counts that is `public`. What was `opened` counts only if it is restricted elsewhere."""
        is_public = among(own.hashes, public)
        new = own.covered() & ~own.covered(is_public)
        # Against a text that is gone, only what tells it from those that stay: they are judged themselves.
        unexplained = new & ~own.covered(among(own.hashes, opened) | among(own.hashes, self._staying))
        for original in self.near(own):
            is_shared = among(own.hashes, original.hashes)
            in_doubt = unexplained if original.fingerprint is None else new
            if _is_copy(own, original, is_shared, in_doubt, public) and not original.is_only_like(
                record, own
            ):
                return original
        return None


def _is_copy(
    own: Fingerprint, original: Original, is_shared: np.ndarray, in_doubt: np.ndarray, public: np.ndarray
) -> bool:
    shared = own.covered(is_shared)
    places = np.flatnonzero(shared & in_doubt)
    if not (revealed := len(places)):
        return False
    # Long documents share many phrases by chance, but not close together.
    if (places[LONG_PASSAGE:] - places[:-LONG_PASSAGE] <= 1.5 * LONG_PASSAGE).any():
        return True
    # Edited or cut down: most of what is new in it comes from the original.
    is_no_chance = revealed >= SHORTEST_SENTENCE or 2 * shared.sum() >= own.covered().sum()
    if 2 * revealed >= in_doubt.sum() and is_no_chance:
        return True
    # Pasted into something longer: it has most of the original, and not only the part that is public.
    if 2 * shared.sum() < original.words:
        return False
    secret = original.hashes[~among(original.hashes, public)]
    return bool(3 * among(secret, own.hashes).sum() >= len(secret))


def known_originals(plan: Plan) -> Iterator[Original]:
    leaving = plan.leaving()
    for number, record in plan.catalog.records([row.id for row in plan.rows() if row.restricted]):
        yield Original.of(record, stays=number not in leaving)
    yield from (
        Original.of(record, stays=True) for record, _ in plan.pending() if "access" in record.metadata
    )
    for row in plan.catalog.database.rows(select(fingerprints)) if plan.has_catalog else ():
        yield Original(np.frombuffer(row.hashes, _STORED), row.words, row.place)


def remember_originals(plan: Plan) -> None:
    """Before the plan is applied, keep a fingerprint of the restricted text that it takes away."""
    leaving = plan.leaving()
    if not (ids := [row.id for row in plan.rows() if row.restricted and row.id in leaving]):
        return
    arriving = {digest_of(record.text) for record, _ in plan.pending()}
    lost = [
        (record.location, int(whole.covered().sum()), whole.thinned())
        for _, record in plan.catalog.records(ids)
        if digest_of(record.text) not in arriving
        for whole in [fingerprint_of(record.text)]
    ]
    if lost:
        # An edited document is remembered only by what it lost, or each edit would add the whole again.
        texts = (record.text for record, _ in plan.pending())
        kept = found_in(texts, joined(hashes for _, _, hashes in lost))
        _store(plan, [(location, words, hashes[~among(hashes, kept)]) for location, words, hashes in lost])


def _store(plan: Plan, lost: Sequence[tuple[str, int, np.ndarray]]) -> None:
    with plan.catalog.database.transaction() as connection:
        for location, words, hashes in lost:
            if packed := hashes.astype(_STORED).tobytes():
                row = {"digest": digest_of(location + packed.hex()), "place": digest_of(location)}
                connection.execute(fingerprints.delete().where(fingerprints.c.digest == row["digest"]))
                connection.execute(fingerprints.insert(), row | {"words": words, "hashes": packed})
