"""Reword a question so that it meets the documents' words: typos, the glossary, translation, expansion."""

import re
from collections.abc import Mapping

from pydantic import BaseModel

from ...core.fallback import with_fallback
from ...core.language.detection import identify_language, language_name
from ...core.text.folding import fold
from ...core.trace import note, ran
from ...index.view import View
from ..question.spelling import corrected
from ..search import Context, Retrieval, Update, searches_for_wordings


class Rewording(BaseModel):
    expanded_question: str
    translation: str | None


def rewrite(retrieval: Retrieval, context: Context) -> Update:
    """The main search is already `reworded`. This adds its translation and, if forced, a fuller wording."""
    wordings = [retrieval["reading"]["translation"] or ""]
    if context.forces("rewrite"):
        wordings += context.assistant.either(
            lambda: _by_model(retrieval["main"]["text"], context), list, "The question was not expanded."
        )
    searches = searches_for_wordings(retrieval, wordings)
    ran("rewrite")
    note(question=retrieval["reading"]["question"])
    if searches:
        note(also_searched=[search["text"] for search in searches])
    return {"extra": retrieval["extra"] + searches}


def _by_model(question: str, context: Context) -> list[str]:
    languages = " and ".join(map(language_name, context.view.languages))
    reply = context.assistant.structured("rewrite", Rewording, question=question, languages=languages)
    return [reply.expanded_question, reply.translation or ""]


def reworded(view: View, question: str, *, corrects_typos: bool = True) -> str:
    """The question with the glossary applied and its typos corrected. This needs no chat model."""
    question = with_glossary(question, view.settings.glossary)
    language = identify_language(question)
    # Every word of a language that the documents are not in would look like a typo.
    if not corrects_typos or (language and language not in view.languages):
        return question
    return with_fallback(
        lambda: corrected(view, question), lambda: question, "Typos were left.", view.settings
    )


def with_glossary(question: str, glossary: Mapping[str, str]) -> str:
    """Add the long form after a short one, and the short after a long: a document may use either."""
    for short, long in glossary.items():
        for given, other in ((short, long), (long, short)):
            # Case is ignored, as in "pto" for "PTO", but not where "IT" would match "it".
            flags = 0 if given.isupper() and len(given) <= 2 else re.IGNORECASE
            match = re.search(rf"(?<!\w){re.escape(given)}(?!\w)", question, flags)
            if given and match and not re.search(rf"(?<!\w){re.escape(fold(other))}(?!\w)", fold(question)):
                question = f"{question[: match.end()]} ({other}){question[match.end() :]}"
    return question
