"""Tell a copy of a document from one that only shares its wording: a template, or another made from it."""

from collections.abc import Collection, Mapping
from decimal import Decimal

from ...core.numbers import find_figures
from ..identity import CLOSING, LETTERHEAD, OPENING, Identity, identity_of, key_of
from ..records import Record
from ..versions import version_key
from .fingerprints import is_amount, plain_words

WORDS_PER_BLANK = 30  # with more words than this to each name or figure, the wording itself says something
LONGEST_TITLE = 100  # characters


def is_sibling(record: Record, original: Record, echoed: Mapping[int, str]) -> bool:
    """`echoed` are the original's sentences that the record repeats in good part, by their offsets."""
    return _fills_other_blanks(record, echoed.values()) or _is_another_deal(record, original, echoed)


def is_earlier_version(record: Record, original: Record) -> bool:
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
