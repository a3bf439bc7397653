"""Reword a question so that it meets the documents' words: typos, the glossary, translation, expansion."""

import re
from collections.abc import Mapping

from pydantic import BaseModel

from ...core.fallback import with_fallback
from ...core.language.detection import identify_language, language_name
from ...core.text.folding import fold
from ...core.trace import note, ran
from ...index.view import View
from ...models.assistant import Assistant
from ..hybrid import AssistedRetriever
from ..question.spelling import corrected
from ..search import Request, clean_queries


class Rewording(BaseModel):
    expanded_question: str
    translation: str | None


class RewritingRetriever(AssistedRetriever):
    """Corrects typos and applies the glossary. With a chat model, it also expands and translates."""

    def _requests(self, requests: list[Request], view: View) -> list[Request]:
        text = reworded(view, requests[0]["text"])
        return expanded([{**requests[0], "text": text}], view, self.assistant)


def reworded(view: View, question: str) -> str:
    """What needs no model."""
    question = with_glossary(question, view.settings.glossary)
    language = identify_language(question)
    if language and language not in view.languages:
        return question  # every word of another language would look like a typo
    return with_fallback(
        lambda: corrected(view, question), lambda: question, "Typos were left.", view.settings
    )


def with_glossary(question: str, glossary: Mapping[str, str]) -> str:
    """Add the long form after a short one, and the short after a long: a document may use either."""
    for short, long in glossary.items():
        for given, other in ((short, long), (long, short)):
            # "IT" is not "it", but "pto" is "PTO".
            flags = 0 if given.isupper() and len(given) <= 2 else re.IGNORECASE
            match = re.search(rf"(?<!\w){re.escape(given)}(?!\w)", question, flags)
            if given and match and not re.search(rf"(?<!\w){re.escape(fold(other))}(?!\w)", fold(question)):
                question = f"{question[: match.end()]} ({other}){question[match.end() :]}"
    return question


def expanded(requests: list[Request], view: View, assistant: Assistant) -> list[Request]:
    """With a model, also search a fuller wording, and a translation."""

    def by_model() -> list[Request]:
        languages = " and ".join(map(language_name, view.languages))
        reply = assistant.structured("rewrite", Rewording, question=requests[0]["text"], languages=languages)
        ran("rewrite")
        return with_wordings(requests, [reply.expanded_question, reply.translation or ""])

    return assistant.either(by_model, lambda: requests, "The question was not expanded.")


def with_wordings(requests: list[Request], texts: list[str]) -> list[Request]:
    new = clean_queries(texts, (request["text"] for request in requests))
    if new:
        note(also_searched=[*(request["text"] for request in requests[1:]), *new])
    return [*requests, *({**requests[0], "text": text} for text in new)]
