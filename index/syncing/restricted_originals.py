"""The restricted texts that an index knows, and the test of whether a new text copies one of them.

Sharing words is not enough to be a copy: a template, or another party's contract made from it, is let in. The
thresholds here are rules of thumb, and tests/index/test_copies.py has the cases that they must get right.
`restricted_copies.py` acts on the result.
"""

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
    FingerprintIndex,
    among,
    fingerprint_of,
    found_in,
    is_amount,
    joined,
    plain_words,
)
from .plan import REMOVED, Plan

# So many words of a restricted text, close together, are a copy however long the two documents are.
LONG_PASSAGE = 200

# A text counts as a form only if it has at most so many words for each name or figure that was changed.
WORDS_PER_BLANK = 30
LONGEST_TITLE = 100  # characters
_STORED = np.dtype("<u8")


@dataclass(eq=False)
class Original:
    """A restricted text, which may be stored, arriving, leaving, or known only by its kept hashes."""

    hashes: np.ndarray
    words: int
    place: str  # a digest of its location
    record: Record | None = None  # None once it has left the catalog
    fingerprint: Fingerprint | None = None  # None unless it is still stored once the plan is applied

    @classmethod
    def of(cls, record: Record, *, stays: bool) -> "Original":
        whole = fingerprint_of(record.text)
        words = int(whole.covered().sum())
        return cls(whole.hashes, words, digest_of(record.location), record, whole if stays else None)

    def is_only_like(self, record: Record, own: Fingerprint) -> bool:
        """Whether the record only shares this text's wording: an earlier version, or a sibling from one
        template.

        This is never so when the original is leaving, since the record is then taken to be the original,
        edited.
        """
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
        self._index = FingerprintIndex([each.hashes for each in self.members])
        self._staying = joined(each.hashes for each in self.members if each.fingerprint is not None)

    def near(self, own: Fingerprint) -> list[Original]:
        """The few originals that are worth comparing a text with."""
        return [self.members[number] for number in self._index.likeliest(own.hashes)]

    def copied_by(
        self, record: Record, own: Fingerprint, public: np.ndarray, opened: np.ndarray
    ) -> Original | None:
        """The original that the record copies, if any. `own` is the record's fingerprint.

        The hashes in `public` never count, since everyone can read that text already. Those in `opened` are
        of text whose `access` this run takes away, and count only where another document still restricts
        them.
        """
        is_public = among(own.hashes, public)
        new = own.covered() & ~own.covered(is_public)
        # Against an original that is gone, only the words that no staying original has count. The staying
        # ones are compared in their own right.
        unexplained = new & ~own.covered(among(own.hashes, opened) | among(own.hashes, self._staying))
        for original in self.near(own):
            is_shared = among(own.hashes, original.hashes)
            in_doubt = unexplained if original.fingerprint is None else new
            is_copy = _is_copy(own, original, is_shared, in_doubt, public)
            if is_copy and not original.is_only_like(record, own):
                return original
        return None


def known_originals(plan: Plan) -> Iterator[Original]:
    """The restricted texts that are stored, those that are arriving, and those that were deleted."""
    leaving = plan.leaving()
    for number, record in plan.catalog.records([row.id for row in plan.rows() if row.restricted]):
        yield Original.of(record, stays=number not in leaving)
    yield from (
        Original.of(record, stays=True) for record, _ in plan.pending() if "access" in record.metadata
    )
    for row in plan.catalog.database.rows(select(fingerprints)) if plan.has_catalog else ():
        yield Original(np.frombuffer(row.hashes, _STORED), row.words, row.place)


def remember_originals(plan: Plan) -> None:
    """Store hashes of the restricted text that the plan deletes, so that later copies are still caught.

    Call this before the plan is applied.
    """
    leaving = plan.leaving()
    if not (ids := [row.id for row in plan.rows() if row.restricted and row.id in leaving]):
        return
    arriving = {digest_of(record.text) for record, _ in plan.pending()}
    lost = []
    for _, record in plan.catalog.records(ids):
        if digest_of(record.text) not in arriving:
            whole = fingerprint_of(record.text)
            # A pair's hash gives away its figure, which `remove` promises to erase.
            hashes = whole.thinned(with_pairs=plan.reasons.get(record.location) != REMOVED)
            lost.append((record.location, int(whole.covered().sum()), hashes))
    if lost:
        # Of an edited document only the lost hashes are stored, or each edit would store the whole again.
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
    """`is_shared` marks the hashes that the original has too, and `in_doubt` the words that count."""
    shared = own.covered(is_shared)
    places = np.flatnonzero(shared & in_doubt)
    if not (revealed := len(places)):
        return False
    # Long documents share many phrases by chance, but not close together.
    if (places[LONG_PASSAGE:] - places[:-LONG_PASSAGE] <= 1.5 * LONG_PASSAGE).any():
        return True
    # It was edited or cut down if most of what is new in it comes from the original.
    is_no_chance = revealed >= SHORTEST_SENTENCE or 2 * shared.sum() >= own.covered().sum()
    if 2 * revealed >= in_doubt.sum() and is_no_chance:
        return True
    # It was pasted into something longer if it has most of the original, and not only the public part.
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
    """Whether the record is the same form, filled in for someone else.

    `echoed` are the original's sentences that the record repeats. Of those, it must have none of the amounts,
    and under half of the other figures and names.
    """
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
    """Whether the record is a contract or the like with another party, or none, and mostly other sums."""
    own, theirs = _identity(record), _identity(original)
    if not (own.has_parties and theirs.has_parties):
        return False
    shared = " ".join(echoed.values())
    sums = _sums(shared)
    if 2 * len(sums & _sums(record.text)) > len(sums):
        return False
    if not theirs.roles:  # only the title says whose it is, and a copy may be retitled
        figures = {word for word in plain_words(shared) if word.isdigit()}
        is_retitled = _title_differs(record, original) and _title_differs(original, record)
        return is_retitled and not figures.issubset(plain_words(record.text))
    # An excerpt lacks the parties too, but a sibling has other parties, or a blank where these stood.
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
