"""Todo."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from sqlalchemy import select

from ...core.text.numbers import find_figures
from ..identity import CLOSING, LETTERHEAD, OPENING, Identity, identity_of, key_of
from ..model import Record, digest_of
from ..storage.tables import fingerprints
from ..versions import version_key
from .fingerprints import (
    SHORTEST_SENTENCE,
    Fingerprint,
    Lookup,
    among,
    fingerprint_of,
    found_in,
    is_amount,
    joined,
    plain_words,
)
from .plan import Plan

LONG_PASSAGE = 200  # words; such a stretch of a restricted text is a copy, however long the two documents are

WORDS_PER_BLANK = 30  # with more words than this to each name or figure, the wording itself says something
LONGEST_TITLE = 100  # characters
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
        if _is_earlier_version(record, self.record):
            return True
        is_shared = among(own.hashes, self.hashes)
        is_excerpt = is_shared[own.is_run].all()
        echoed = self.fingerprint.echoed(own.hashes[is_shared], self.record.text)
        return not is_excerpt and (
            _fills_other_blanks(record, echoed.values()) or _is_another_deal(record, self.record, echoed)
        )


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


def _is_earlier_version(record: Record, original: Record) -> bool:
    def edition(each: Record) -> tuple[object, str]:
        return version_key(each.metadata.get("version", "")), str(each.metadata.get("valid_from", ""))

    is_same_document = record.named and original.named and record.doc_id == original.doc_id
    return is_same_document and edition(record) < edition(original)


def _fills_other_blanks(record: Record, echoed: Collection[str]) -> bool:
    """As a form does: it has none of the original's amounts, and under half its other figures and names."""
    particulars = {
        word
        for sentence in echoed
        for place, written in enumerate(sentence.lstrip("#|*-> ").split())
        for word in plain_words(written)
        if any(map(str.isdigit, word)) or (place and len(word) > 2 and not written.islower())
    }
    kept = particulars.intersection(plain_words(record.text))
    changed = len(particulars) - len(kept)
    is_form = sum(len(sentence.split()) for sentence in echoed) <= WORDS_PER_BLANK * changed
    return is_form and changed > len(kept) and not any(map(is_amount, kept))


def _is_another_deal(record: Record, original: Record, echoed: Mapping[int, str]) -> bool:
    """A contract or the like with another party, or with none, and mostly for other sums."""
    own, theirs = _identity(record), _identity(original)
    if not (own.has_parties and theirs.has_parties):
        return False
    shared = " ".join(echoed.values())
    sums = _sums(shared)
    if 2 * len(sums & _sums(record.text)) > len(sums):
        return False
    if not theirs.roles:  # then only a title says whose it is, and a copy may be given a new one
        figures = {word for word in plain_words(shared) if word.isdigit()}
        is_retitled = _title_differs(record, original) and _title_differs(original, record)
        return is_retitled and not figures.issubset(plain_words(record.text))
    # An excerpt lacks the parties too. A sibling has others, or a blank where these stood.
    said = key_of(record.text)
    opening = key_of(" ".join(sentence for offset, sentence in echoed.items() if offset < LETTERHEAD))
    absent = [name for name in theirs.roles if name in theirs.claims and name not in said]
    has_others = any(name not in theirs.claims for name in own.roles if name in own.claims)
    return any(has_others or name in opening for name in absent)


def _identity(record: Record) -> Identity:
    return identity_of(record.doc_id, record.metadata, record.text[:OPENING], record.text[-CLOSING:])


def _sums(text: str) -> set[Decimal]:
    return {figure.values[0] for figure in find_figures(text) if figure.is_money}


def _title_differs(record: Record, other: Record) -> bool:
    title = str(record.metadata.get("title") or record.text[:OPENING].partition("\n")[0])
    return len(title) <= LONGEST_TITLE and not set(plain_words(title)).issubset(
        plain_words(other.text[:OPENING])
    )
