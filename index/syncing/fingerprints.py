"""Fingerprints, by which a text is recognised after it is edited or saved in another format.

A fingerprint is the hashes of a text's sentences, of its runs of five words, and of pairs of cells in its
tables. Catalogs store these hashes, so the way in which they are computed must not change.
"""

import re
import zlib
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ...core.text.decoding import RESERVED
from ...core.text.folding import words

RUN = 5  # words; unrelated texts share too many shorter runs
SHORTEST_SENTENCE = 3  # words; this lets a table's short rows be recognised in any order
FEW_WORDS = 40  # A text this short keeps all of its runs when it is thinned, or one edit would hide it.
# Only so many cells of a row are paired. A wider row keeps enough of its runs when a column changes.
PAIRED_CELLS = 12
COMPARED = 8  # how many candidates each of the two rankings in `likeliest` gives

_SENTENCE = re.compile(r"(?:[^\n.!?]++|[.!?](?!\s))++")
# The lines under a message's subject, which are the same in all the messages between two people.
_ENVELOPE = re.compile(r"(?:# .*\n\n)?((?:(?:From|To|Cc): .*\n)*+Date: \d{4}-\d\d-\d\d$)", re.MULTILINE)
_NUMBER_FORMAT = re.compile(r"[.,](?<=\d.)(?:00\b|(?=\d))")  # a workbook shows 18400 as 18,400.00
# The base of the polynomial hash. It is odd, so it has an inverse modulo 2**64.
_BASE = 0x9E3779B97F4A7C15


class Fingerprint(NamedTuple):
    """A text's distinct hashes, sorted, each with the first stretch of words that gave it."""

    hashes: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    is_run: np.ndarray  # whether each hash is of a run, and not of a sentence or a pair of cells
    is_pair: np.ndarray
    # Each sentence's first word and first character, and lastly the text's length in both.
    sentences: np.ndarray

    def covered(self, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """For each word, whether it lies in one of the chosen stretches."""
        length = self.sentences[-1, 0]
        reach = np.zeros(length, np.int32)
        np.maximum.at(reach, self.starts[chosen], self.ends[chosen])
        return np.maximum.accumulate(reach) > np.arange(length, dtype=np.int32)

    def echoed(self, hashes: np.ndarray, text: str) -> dict[int, str]:
        """The sentences of `text`, by offset, of which `hashes` cover a quarter or more.

        `text` is this fingerprint's own text, and `hashes` are some of its own hashes.
        """
        found = np.searchsorted(self.hashes, hashes)
        # A sentence's runs are among the hashes too, so the first words of each stretch are enough.
        first = self.starts[found, None] + np.arange(RUN)
        touched = np.unique(first[first < self.ends[found, None]])
        numbers, counts = np.unique(
            np.searchsorted(self.sentences[:, 0], touched, "right"), return_counts=True
        )
        bounds = zip(self.sentences[numbers - 1], self.sentences[numbers], counts, strict=True)
        return {
            int(start[1]): text[start[1] : end[1]]
            for start, end, count in bounds
            if 4 * count >= end[0] - start[0]
        }

    def thinned(self, *, with_pairs: bool) -> np.ndarray:
        """The hashes to keep of a deleted text. Overlapping runs would let it be guessed word by word."""
        length = self.sentences[-1, 0]
        is_kept = ~self.is_run | (self.starts % RUN == 0) | (length <= FEW_WORDS)
        return self.hashes[is_kept if with_pairs else is_kept & ~self.is_pair]


def fingerprint_of(text: str) -> Fingerprint:
    codes, offsets, pairs = array("I"), array("i"), array("Q")
    envelope = range(*match.span(1)) if (match := _ENVELOPE.match(text)) else ()
    for sentence in _SENTENCE.finditer(text):
        if sentence.start() in envelope:
            continue
        if sentence[0][0] != RESERVED and (found := plain_words(sentence[0])):  # skips page marks
            offsets.extend((len(codes), sentence.start()))
            for pair in _cell_pairs(sentence[0], len(codes)) if "|" in sentence[0] else ():
                pairs.extend(pair)
            codes.extend(map(zlib.crc32, map(str.encode, found)))
    offsets.extend((len(codes), len(text)))
    sentences = np.array(offsets).reshape(-1, 2)

    bounds, runs = sentences[:, 0], np.arange(len(codes) - RUN + 1, dtype=np.int32)
    long = np.diff(bounds) >= SHORTEST_SENTENCE
    whole = int(0 < len(codes) < RUN)  # a text too short for one run is hashed whole
    starts = np.concatenate([bounds[:-1][long], bounds[:1].repeat(whole), runs])
    ends = np.concatenate([bounds[1:][long], bounds[-1:].repeat(whole), runs + RUN])
    paired, pair_starts, pair_ends = np.array(pairs, np.uint64).reshape(-1, 3).T
    hashes, first = np.unique(np.concatenate([paired, _hashes(codes, starts, ends)]), return_index=True)
    starts = np.concatenate([pair_starts.astype(np.int32), starts])
    ends = np.concatenate([pair_ends.astype(np.int32), ends])
    is_run, is_pair = first >= len(starts) - len(runs), first < len(paired)
    return Fingerprint(hashes, starts[first], ends[first], is_run, is_pair, sentences)


def plain_words(text: str) -> list[str]:
    """A text's folded words, with its numbers stripped of separators and empty decimals."""
    return words(_NUMBER_FORMAT.sub("", text))


def is_amount(word: str) -> bool:
    """Whether a word is a number of three digits or more that is not a year."""
    return word.isdecimal() and len(word) > 2 and not (len(word) == 4 and 1950 < int(word) < 2100)


def _cell_pairs(row: str, start: int) -> Iterator[tuple[int, int, int]]:
    """For each name and figure in a row, their hash and the stretch of words from one cell to the other.

    A name and its figure stay in one row when columns are added, dropped or moved.
    """
    names, figures = [], []
    for cell in filter(None, map(plain_words, row.split("|")[: PAIRED_CELLS + 1])):
        placed = (zlib.crc32(" ".join(cell).encode()), start, start := start + len(cell))
        if any(map(is_amount, cell)):
            figures.append(placed)
        elif any(map(str.isalpha, cell)):
            names.append(placed)
    for (name, *here), (figure, *there) in product(names, figures):
        yield name << 32 | figure, min(*here, *there), max(*here, *there)


def _hashes(codes: Sequence[int], starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """A polynomial hash of each stretch. It uses running sums, so a long stretch costs no more."""

    def powers(base: int) -> np.ndarray:
        return np.cumprod(np.full(len(codes), base, np.uint64))

    sums = np.zeros(len(codes) + 1, np.uint64)
    np.cumsum(np.array(codes) * powers(_BASE), out=sums[1:])
    return (sums[ends] - sums[starts]) * powers(pow(_BASE, -1, 2**64))[starts]


def joined(groups: Iterable[np.ndarray]) -> np.ndarray:
    """Several arrays of hashes as one sorted array."""
    return np.sort(np.concatenate([np.empty(0, np.uint64), *groups]))


def among(hashes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each hash, whether the sorted `others` have it. Unlike np.isin, this does not scan `others`."""
    if not len(others):
        return np.zeros(len(hashes), bool)
    return others.take(np.searchsorted(others, hashes), mode="clip") == hashes


def found_in(texts: Iterable[str], wanted: np.ndarray) -> np.ndarray:
    """Those of the sorted `wanted` hashes that any of these texts has."""
    is_found = np.zeros(len(wanted), bool)
    for text in texts:
        hashes = fingerprint_of(text).hashes
        is_found[np.searchsorted(wanted, hashes[among(hashes, wanted)])] = True
    return wanted[is_found]


class FingerprintIndex:
    """Finds the few fingerprints that a text is most like, without comparing it with each one."""

    def __init__(self, members: Sequence[np.ndarray]) -> None:
        self._sizes = np.array([len(hashes) for hashes in members], int)
        # Each hash points only to the shortest text that has it, or boilerplate would point to every text.
        order = np.argsort(self._sizes, kind="stable").astype(np.int32)
        hashes = np.concatenate([np.empty(0, np.uint64), *(members[number] for number in order)])
        self._hashes, first = np.unique(hashes, return_index=True)
        self._owners = order.repeat(self._sizes[order])[first]

    def likeliest(self, hashes: np.ndarray) -> list[int]:
        """The members that share the most hashes with these, and those that share the largest part."""
        places = np.searchsorted(self._hashes, hashes[among(hashes, self._hashes)])
        owners, votes = np.unique(self._owners[places], return_counts=True)
        rankings = (np.argsort(-score)[:COMPARED] for score in (votes, votes / self._sizes[owners]))
        return list(dict.fromkeys(int(owners[place]) for ranking in rankings for place in ranking))
