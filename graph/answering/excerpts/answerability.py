"""Decide whether an excerpt answers a question, and is not just on its subject.

No one sign tells. The weights are a logistic regression's, which `benchmarks/answerability.py` fits.
"""

import math
import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ....core import Settings
from ....core.language.detection import EVERY_FUNCTION_WORD
from ....core.text.folding import fold, words
from ....index.identity import CODE
from ....index.view import View
from ....models.encoders.likeness import likeness
from ....retrievers.coverage import Coverage
from ..checks.wording import unknown_names
from .wanted import implied_by, wanted_by

COMMON = 0.2  # a word that this share of the passages hold tells none from another
FEWEST_HOLDERS = 4  # passages; in a document of one page, two or three are no sign that a word is common
BARELY_COVERED, UNLIKELY = 0.2, -3.0  # a share of the question's words, and a logit
FEWEST_PASSAGES, MOST_PASSAGES = 8, 4000  # the sizes that the weights were fitted on
# The cosine of two words that have nothing in common, to the English embedder and to the multilingual one.
UNRELATED, UNRELATED_ELSEWHERE = 0.35, 0.6


class Signs(NamedTuple):
    logit: float  # the cross-encoder's, for the question and the excerpt
    keen_logit: float  # the same, for the question without the words that are all over the documents
    covered: float  # the share of the question's words that it holds; words of like meaning count in part
    cosine: float  # between the question and the excerpt
    stranger: float  # 1 if the question has a name that none of the documents has
    crowd: float  # the logarithm of the passages searched: the more there are, the more seem to fit by chance

    @property
    def is_off_the_point(self) -> bool:
        """In a short document, words such as "contract" alone can bring a clause near to any question."""
        return self.covered < BARELY_COVERED and self.keen_logit < UNLIKELY


WEIGHTS = Signs(logit=0.06, keen_logit=0.19, covered=1.38, cosine=2.89, stranger=-1.61, crowd=-0.29)
BIAS = 0.13
CUT = 0.05  # an excerpt is shown if it is a little more likely right than wrong


def odds(signs: Signs) -> float:
    """The log-odds that an excerpt is the answer."""
    return BIAS + float(np.dot(WEIGHTS, signs))


class Asking:
    """A question, as it stands among the documents that it is asked of."""

    def __init__(self, question: str, view: View) -> None:
        self.question, self.view, self.coverage = question, view, Coverage(view, question)
        self.wanted = wanted_by(question)

    def is_answered(self, log_odds: float) -> bool:
        """The setting moves the cut, by as much as that many points of the cross-encoder would."""
        moved = self.view.settings.evidence_threshold - Settings.model_fields["evidence_threshold"].default
        return log_odds >= CUT + moved * (WEIGHTS.logit + WEIGHTS.keen_logit)

    @cached_property
    def passages(self) -> int:
        return max(self.view.chunks.count_matching(self.view.scope), FEWEST_PASSAGES)

    @cached_property
    def shares(self) -> dict[str, float]:
        """For each of its words, the share of these documents' passages that hold it."""
        chunks, scope = self.view.chunks, self.view.scope
        return {word: chunks.count_holding(word, scope) / self.passages for word in self.coverage.weights}

    @cached_property
    def keen(self) -> str:
        """In a contract, "may the receiving party copy confidential information?" turns on "copy"."""
        least = max(COMMON, FEWEST_HOLDERS / self.passages)
        common = {word for word, share in self.shares.items() if share >= least}
        if len(common) in (0, len(self.shares)):
            return self.question
        own = ((token, set(words(token)) - EVERY_FUNCTION_WORD) for token in self.question.split())
        kept = [(token, content) for token, content in own if not (content and content <= common)]
        while kept and not kept[-1][1]:  # "the fee in the" would read as cut off
            kept.pop()
        return " ".join(token for token, _ in kept).rstrip("?,") + "?" * self.question.endswith("?")

    @cached_property
    def written(self) -> dict[str, str]:
        """Its words as it spells them, by their folded form."""
        spelt = {fold(word): word for word in re.findall(r"\w+", self.question)}
        return {word: spelt.get(word, word) for word in self.shares}

    @cached_property
    def _has_stranger(self) -> bool:
        names = [*CODE.findall(self.question), *unknown_names(self.question, "")]
        explained = set(words(" ".join(self.view.settings.glossary)))
        return any(self.shares.get(word) == 0 for name in names for word in set(words(name)) - explained)

    def cover(self, text: str, found: set[str]) -> dict[str, float]:
        """From 0 to 1 for each of its words: "orally" does much for "verbally"."""
        found = found | (self.shares.keys() & implied_by(text))
        missing = [word for word in self.shares if word not in found]
        said = [
            word
            for word in set(re.findall(r"[^\W\d_]{3,}", text.lower()))
            if fold(word) not in EVERY_FUNCTION_WORD
        ]
        near = self._likeness([self.written[word].lower() for word in missing], said).max(axis=1, initial=0)
        floor = UNRELATED_ELSEWHERE if self.view.snapshot.multilingual else UNRELATED
        partly = np.maximum(0, (near - floor) / (1 - floor))
        return dict.fromkeys(found, 1.0) | dict(zip(missing, partly.tolist(), strict=True))

    def signs(self, logit: float, keen_logit: float, cover: dict[str, float], cosine: float) -> Signs:
        crowd = math.log(min(self.passages + FEWEST_PASSAGES, MOST_PASSAGES))
        return Signs(logit, keen_logit, self._covered(cover), cosine, self._has_stranger, crowd)

    def _covered(self, cover: dict[str, float]) -> float:
        rarity = {word: -math.log(min(share, 0.9) + 0.01) for word, share in self.shares.items()}
        return sum(rarity[word] * part for word, part in cover.items()) / (sum(rarity.values()) or 1)

    def cosines(self, texts: Sequence[str]) -> list[float]:
        return self._likeness([self.question], texts)[0].tolist()

    def _likeness(self, ours: Sequence[str], theirs: Sequence[str]) -> np.ndarray:
        return likeness(ours, theirs, self.view.snapshot.multilingual, self.view.settings)
