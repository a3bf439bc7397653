"""HyDE: search with passages that a chat model imagines would answer. They are never evidence."""

from langchain_core.runnables.config import ContextThreadPoolExecutor

from ...core import Settings
from ...core.language.detection import identify_language, language_name
from ...core.trace import note, ran
from ...index.view import View
from ..search import Context, Retrieval, Search, Update, searches_of, variant

TEMPERATURE, TOKENS = 0.7, 400


def hyde(retrieval: Retrieval, context: Context) -> Update:
    return context.assistant.only_with_model("hyde", lambda: _imagine(retrieval, context), {})


def _imagine(retrieval: Retrieval, context: Context) -> Update:
    searches, settings = searches_of(retrieval), context.view.settings

    def write(search: Search) -> str:
        style = _style(context.view, search)
        return context.assistant.text("hyde", TEMPERATURE, TOKENS, question=search["text"], **style)

    with ContextThreadPoolExecutor() as pool:
        # A search that waits for another still has a blank in its text, so nothing is written for it.
        writing = [
            [pool.submit(write, search) for _ in range(0 if search["waits_for"] else settings.hyde_passages)]
            for search in searches
        ]
    written = [[future.result() for future in futures] for futures in writing]
    ran("hyde")
    note(passages=sum(map(len, written)), mode=settings.hyde_mode)

    groups = [
        _searches_with(passages, search, settings) for search, passages in zip(searches, written, strict=True)
    ]
    main, *extra = [group[0] for group in groups]
    return {"main": main, "extra": extra + [search for group in groups for search in group[1:]]}


def _searches_with(passages: list[str], search: Search, settings: Settings) -> list[Search]:
    """One search with the mean of the passages, or one search for each."""
    if settings.hyde_mode == "mean" or not passages:
        return [variant(search, imagined=passages)]
    each = [variant(search, imagined=[passage]) for passage in passages]
    return [search, *each] if settings.hyde_with_question else each


def _style(view: View, search: Search) -> dict[str, str]:
    """The language to write in, which must be one of the documents', and a real passage to imitate."""
    view, asked_in = view.narrowed(search["filter"]), identify_language(search["text"])
    language = asked_in if asked_in and asked_in in view.languages else view.languages[0]
    hits = view.parents.holding("language", [language], view.scope, 5)
    sample = max((passage["passage"] for passage in view.evidence(hits)), key=len, default="")
    return {"language": language_name(language), "sample": " ".join(sample.split())[:500]}
