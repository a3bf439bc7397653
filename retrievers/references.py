"""Find what a text refers to: documents by their titles, codes and links, and other rare names."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from ..core.evidence import Evidence
from ..core.terms import question_words
from ..core.text import words
from ..index.names import CODE, MOST_WORDS, name_key, path_key
from ..index.view import View

_LINK = re.compile(r"\]\(<?(?!\w+:)([^)#>]+)")
_PROPER_NAME = re.compile(r"[A-ZÀ-Ý][^\W\d_]+(?: (?:d[eoa]s? |of )?[A-ZÀ-Ý][^\W\d_]+)+")
_words_of = lru_cache(maxsize=20_000)(words)


class Reference(NamedTuple):
    key: str
    is_document: bool  # a document goes by this name; otherwise other passages may only mention it


def references_of(view: View, found: Evidence, text: str | None = None) -> list[Reference]:
    """What a passage refers to, or only the part `text` of it."""
    folder = os.path.dirname(str(found["metadata"].get("path", found["doc_id"])))  # noqa: PTH120
    entities = [] if text else found["metadata"].get("related_entities", [])
    text = text or found["passage"]
    documents = [
        *named_in(view, text),
        *(path_key(f"{folder or '.'}/{unquote(target.strip())}") for target in _LINK.findall(text)),
        *(key for entity in entities for key in (name_key(entity), path_key(entity))),
    ]
    documents = [key for key in dict.fromkeys(documents) if view.parents.count("names", key)]
    others = map(name_key, [*CODE.findall(text), *entities, *_PROPER_NAME.findall(text)])
    return [Reference(key, True) for key in documents] + [
        Reference(key, False)
        for key in dict.fromkeys(others)
        if key and not any(key in name for name in documents)
    ]


def named_in(view: View, text: str) -> Iterator[str]:
    """The documents' names that a text spells out, the longest first where they overlap."""
    tokens = [(word, run[0].isupper()) for run in re.findall(r"\w[\w+#]*", text) for word in _words_of(run)]
    spelled, start, count = [word for word, _ in tokens], 0, view.parents.count
    while start < len(tokens):
        longest = MOST_WORDS if count("openings", " ".join(spelled[start : start + 2])) else 1
        for end in range(min(len(tokens), start + longest), start, -1):
            key = " ".join(spelled[start:end])
            if not count("names", key):
                continue
            # A title that is also an everyday word or phrase counts only when written as a name.
            is_capitalised = any(capital for _, capital in tokens[max(start, 1) : end])
            if len(question_words(key)) >= (1 if is_capitalised else 2):
                yield key
                start = end - 1
                break
        start += 1
