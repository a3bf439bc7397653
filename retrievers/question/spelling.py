"""Correct typos against the words of the documents that the caller may see."""

import re
import string
from collections.abc import Iterator

from ...core.language.detection import EVERY_FUNCTION_WORD
from ...core.text.folding import fold
from ...index.view import View
from ...models.encoders.network import load_network

_WORD = re.compile(r"(?<![\w-])[^\W\d_]{5,24}(?![\w-])")
MOST_TRIED = 8


def corrected(view: View, question: str) -> str:
    unknown = [word for word in dict.fromkeys(_WORD.findall(question)) if _is_unknown(view, word)]
    better = {word: found for word in unknown[:MOST_TRIED] if (found := _nearest(view, word))}
    return _WORD.sub(lambda match: better.get(match[0], match[0]), question)


def _is_unknown(view: View, word: str) -> bool:
    folded = fold(word)
    is_function_word = folded in EVERY_FUNCTION_WORD
    # Mariana is someone else, and no slip for Marina.
    return word.islower() and not (is_function_word or view.parents.search({folded: 1.0}, view.scope, 1))


def _nearest(view: View, word: str) -> str | None:
    counts = {edit: view.parents.count("words", edit) for edit in edits(fold(word))}
    for candidate in sorted(
        (edit for edit, count in counts.items() if count), key=lambda edit: -counts[edit]
    ):
        hits = view.parents.holding("words", [candidate], view.scope, 1)
        for text in view.parent_texts([hit.parent for hit in hits]).values():
            written = next(
                (each for each in re.findall(r"\w+", text.lower()) if fold(each) == candidate), candidate
            )
            # A small corpus lacks most real words. The encoder's tokenizer knows them, and shatters a typo.
            # Most short words are one slip from another, so those must shatter more.
            count = pieces(view, word)
            if count > max(pieces(view, written), 2 if len(word) < 7 else 1) or (count > 2 and len(word) > 7):
                return written
    return None


def pieces(view: View, word: str) -> int:
    tokenizer = load_network("reranker", view.reranker.model, view.settings).tokenizer
    return len(tokenizer.encode(word, add_special_tokens=False)) if tokenizer else 0


def edits(word: str) -> Iterator[str]:
    """Every word one slip away: a letter dropped, added, changed, or swapped with the next.

    The first letter stays: people seldom mistype it, and "dualidade" is no slip for "qualidade".
    """
    for cut in range(1, len(word) + 1):
        head, tail = word[:cut], word[cut:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in string.ascii_lowercase:
            yield head + letter + tail
            yield head + letter + tail[1:]
