"""Correct typos against the words of the documents that the caller may see."""

import re
import string
from collections import Counter
from collections.abc import Iterator

from ...core.language.detection import EVERY_FUNCTION_WORD
from ...core.text.folding import fold
from ...index.view import View
from ...models.encoders.loading import load_network

_WORD = re.compile(r"(?<![\w-])[^\W\d_]{5,24}(?![\w-])")
MOST_TRIED = 8  # unknown words of one question, since each takes hundreds of look-ups in the index


def corrected(view: View, question: str) -> str:
    """The question with each typo replaced by the documents' commonest word that is one slip away."""
    unknown = [word for word in dict.fromkeys(_WORD.findall(question)) if _is_unknown(view, word)]
    better = {word: found for word in unknown[:MOST_TRIED] if (found := _nearest(view, word))}
    return _WORD.sub(lambda match: better.get(match[0], match[0]), question)


def pieces(view: View, word: str) -> int:
    """How many tokens the reranker splits a word into. A word that it knows well is one token."""
    tokenizer = load_network("reranker", view.reranker.model, view.settings).tokenizer
    return len(tokenizer.encode(word, add_special_tokens=False)) if tokenizer else 0


def edits(word: str) -> Iterator[str]:
    """Every word one slip away: a letter dropped, added, changed, or swapped with the next.

    The first letter stays: people seldom mistype it, and "dualidade" is not a typo for "qualidade".
    """
    for cut in range(1, len(word) + 1):
        head, tail = word[:cut], word[cut:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in string.ascii_lowercase:
            yield head + letter + tail
            yield head + letter + tail[1:]


def _is_unknown(view: View, word: str) -> bool:
    # A word with a capital is left alone: Mariana is another person, and not a typo for Marina.
    if not word.islower() or fold(word) in EVERY_FUNCTION_WORD:
        return False
    return not view.parents.has(fold(word), view.scope)


def _nearest(view: View, word: str) -> str | None:
    if not view.parents.has_near("words", fold(word)):
        return None
    counts = Counter({edit: view.parents.count("words", edit) for edit in edits(fold(word))})
    for candidate, _ in (+counts).most_common():
        hits = view.parents.holding("words", [candidate], view.scope, 1)
        for text in view.parent_texts([hit.parent for hit in hits]).values():
            spellings = (each for each in re.findall(r"\w+", text.lower()) if fold(each) == candidate)
            if _is_typo_for(view, word, written := next(spellings, candidate)):
                return written
    return None


def _is_typo_for(view: View, word: str, known: str) -> bool:
    """A few documents lack most real words, but the tokenizer knows those and splits a typo into more pieces.

    Most short words are one slip from another word, so a short one must split into more pieces to count.
    """
    count = pieces(view, word)
    return count > max(pieces(view, known), 2 if len(word) < 7 else 1) or (count > 2 and len(word) > 7)
