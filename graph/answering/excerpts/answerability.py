"""Estimate whether an excerpt answers a question, and is not merely on its subject.

No single sign settles this, so a logistic regression weighs six of them.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from cachetools import cachedmethod

from ....core import Settings
from ....core.language.detection import EVERY_FUNCTION_WORD
from ....core.text.folding import fold, words
from ....index.identity import CODE
from ....index.view import View
from ....models.encoders.embeddings import likeness
from ....retrievers.coverage import Coverage
from ..checks.wording import unknown_names
from .particulars import ASKS_FOR_ONE, Particular
from .wanted import PERIOD_NOUNS, gives_a_period, wanted_by

# A word is common if this share of the passages hold it, and at least this many of them. In a document of
# one page, two or three passages prove nothing.
COMMON_SHARE, COMMON_COUNT = 0.2, 4
FEWEST_PASSAGES, MOST_PASSAGES = 8, 4000  # the range of sizes that the weights were fitted on
# The cosine between two words that have nothing in common, for each of the two embedders.
UNRELATED_ENGLISH, UNRELATED_MULTILINGUAL = 0.35, 0.6
BARELY_COVERED, UNLIKELY_LOGIT = 0.2, -3.0


class Signs(NamedTuple):
    logit: float  # the cross-encoder's score for the question and the excerpt
    distinctive_logit: float  # the same, for the question without its common words
    covered: float  # the share of the question's words in the excerpt; words of like meaning count in part
    cosine: float  # between the question and the excerpt
    unknown_name: float  # 1 if the question has a name that none of the documents has
    log_passages: float  # the more passages are searched, the more of them seem to fit by chance

    @property
    def is_off_the_point(self) -> bool:
        """This overrules the odds: in a short document, a word such as "contract" can raise any clause's."""
        return self.covered < BARELY_COVERED and self.distinctive_logit < UNLIKELY_LOGIT


# benchmarks/answerability.py fitted these on contractnli, brasil, emanual, aia-bde and office.
WEIGHTS = Signs(
    logit=0.06, distinctive_logit=0.19, covered=1.38, cosine=2.89, unknown_name=-1.61, log_passages=-0.29
)
BIAS = 0.13
CUT = 0.05  # in log-odds: an excerpt is shown if it is a little more likely to be right than wrong


def odds(signs: Signs) -> float:
    """The log-odds that an excerpt is the answer."""
    return BIAS + float(np.dot(WEIGHTS, signs))


class Asking:
    """A question and the view that it is asked of, with what that view's documents say about its words."""

    def __init__(
        self, question: str, view: View, unindexed: Sequence[str] = (), with_names: str = ""
    ) -> None:
        """`unindexed` holds what the user's own retrievers found, whose words the index cannot count.

        `with_names` is the question that named the documents, before those names were taken out of it.
        """
        self.question, self.view, self._with_names = question, view, with_names
        self._particulars: dict[int, Particular | None] = {}
        self.coverage, self.wanted = Coverage(view, question), wanted_by(question)
        self._unindexed = Counter(word for text in unindexed for word in self.coverage.found_in(text))

    def is_answered(self, log_odds: float) -> bool:
        """`evidence_threshold` is in the cross-encoder's points, so their weights turn it into log-odds."""
        moved = self.view.settings.evidence_threshold - Settings.model_fields["evidence_threshold"].default
        return log_odds >= CUT + moved * (WEIGHTS.logit + WEIGHTS.distinctive_logit)

    @cachedmethod(attrgetter("_particulars"))
    def particular_in(self, document: int) -> Particular | None:
        """What is asked of one of this contract's parties, if it is an address, a tax number or the like."""
        if not ASKS_FOR_ONE.search(self.question):
            return None
        identity = self.view.identities([document]).get(document)
        if not identity or "contract" not in identity.kinds:
            return None
        particular = Particular(self.question, self._with_names, identity.sides)
        return particular if particular.owners else None

    def signs(self, logit: float, distinctive_logit: float, cover: dict[str, float], cosine: float) -> Signs:
        rarity = {word: -math.log(min(share, 0.9) + 0.01) for word, share in self._shares.items()}
        covered = sum(rarity[word] * part for word, part in cover.items()) / (sum(rarity.values()) or 1)
        log_passages = math.log(min(self._passages + FEWEST_PASSAGES, MOST_PASSAGES))
        return Signs(logit, distinctive_logit, covered, cosine, self._has_unknown_name, log_passages)

    def cover(self, text: str, found: set[str]) -> dict[str, float]:
        """How far a text has each of the question's words, from 0 to 1: "orally" nearly has "verbally"."""
        if gives_a_period(text):
            found = found | (self._shares.keys() & PERIOD_NOUNS)
        missing = [word for word in self._shares if word not in found]
        in_text = set(re.findall(r"[^\W\d_]{3,}", text.lower()))
        content = [word for word in in_text if fold(word) not in EVERY_FUNCTION_WORD]
        cosines = self._likeness([self.written[word].lower() for word in missing], content)
        floor = UNRELATED_MULTILINGUAL if self.view.snapshot.multilingual else UNRELATED_ENGLISH
        partly = np.maximum(0, (cosines.max(axis=1, initial=0) - floor) / (1 - floor))
        return dict.fromkeys(found, 1.0) | dict(zip(missing, partly.tolist(), strict=True))

    def cosines(self, texts: Sequence[str]) -> list[float]:
        return self._likeness([self.question], texts)[0].tolist()

    @cached_property
    def distinctive(self) -> str:
        """The question without the words that are common in these documents.

        Asked of a contract, "may the receiving party copy confidential information?" turns on "copy".
        """
        least = max(COMMON_SHARE, COMMON_COUNT / self._passages)
        common = {word for word, share in self._shares.items() if share >= least}
        if len(common) in (0, len(self._shares)):
            return self.question
        tokens = ((token, set(words(token)) - EVERY_FUNCTION_WORD) for token in self.question.split())
        kept = [(token, content) for token, content in tokens if not (content and content <= common)]
        while kept and not kept[-1][1]:  # "the fee in the" would read as if it were cut off
            kept.pop()
        return " ".join(token for token, _ in kept).rstrip("?,") + "?" * self.question.endswith("?")

    @cached_property
    def written(self) -> dict[str, str]:
        """The question's content words as it spells them, by their folded form."""
        spellings = {fold(word): word for word in re.findall(r"\w+", self.question)}
        return {word: spellings.get(word, word) for word in self._shares}

    @cached_property
    def _passages(self) -> int:
        return max(self.view.chunks.count_matching(self.view.scope), FEWEST_PASSAGES)

    @cached_property
    def _shares(self) -> dict[str, float]:
        """For each of the question's words, the share of the view's passages that hold it."""
        chunks, scope = self.view.chunks, self.view.scope
        return {
            word: (chunks.count_holding(word, scope) + self._unindexed[word]) / self._passages
            for word in self.coverage.weights
        }

    @cached_property
    def _has_unknown_name(self) -> bool:
        names = [*CODE.findall(self.question), *unknown_names(self.question, "")]
        in_glossary = set(words(" ".join(self.view.settings.glossary)))
        return any(self._shares.get(word) == 0 for name in names for word in set(words(name)) - in_glossary)

    def _likeness(self, ours: Sequence[str], theirs: Sequence[str]) -> np.ndarray:
        return likeness(ours, theirs, self.view.snapshot.multilingual, self.view.settings)
