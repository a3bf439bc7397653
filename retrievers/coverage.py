"""How much of a question a text holds."""

import math

from ..core.language import VOCABULARIES
from ..core.text.folding import words
from ..core.text.terms import FOR_ANY_TEXT, question_words, stem
from ..index.view import View
from . import weights


class Coverage:
    def __init__(self, view: View, question: str) -> None:
        keywords = view.chunks
        self.weights = {word: keywords.rarity(keywords.frequency(word)) for word in question_words(question)}
        # Each stemmer makes more words look alike, so those of languages that no document is in stay out.
        self._languages = {*FOR_ANY_TEXT, *(code for code in view.languages if code in VOCABULARIES)}

    def share(self, found: set[str]) -> float:
        """From 0 to 1. Rare words count for more."""
        return sum(self.weights[word] for word in found) / (sum(self.weights.values()) or 1)

    def share_in(self, text: str) -> float:
        return self.share(self.found_in(text))

    def relevance(self, text: str, logit: float) -> float:
        """The cross-encoder's logit for a text, raised for the words that it holds.

        A passage is weak evidence if this is under the setting `evidence_threshold`.
        """
        found = self.found_in(text)
        # A text with every word of the question is on its subject, whatever the cross-encoder makes of it.
        floor = 0 if found and len(found) == len(self.weights) else -math.inf
        return max(logit + weights.COVERAGE * self.share(found), floor)

    def found_in(self, text: str) -> set[str]:
        # Stemming keeps a word's first letter, which rules out most words.
        initials, found = {word[0] for word in self.weights}, set()
        present = {word for word in words(text) if word[0] in initials}
        for language in self._languages:
            stems = {stem(word, language) for word in present}
            found |= {word for word in self.weights if stem(word, language) in stems}
        return found
