"""HyDE: search with passages that a model imagines would answer. They are never evidence."""

from langchain_core.runnables.config import ContextThreadPoolExecutor

from ...core.language.detection import identify_language, language_name
from ...core.trace import note, ran
from ...index.view import View
from ...models.assistant import Assistant
from ..hybrid import AssistedRetriever
from ..search import Request

TEMPERATURE, TOKENS = 0.7, 400


class HydeRetriever(AssistedRetriever):
    """Follows the settings `hyde_passages`, `hyde_mode` and `hyde_with_question`. Needs a chat model."""

    def _requests(self, requests: list[Request], view: View) -> list[Request]:
        return hyde(requests, view, self.assistant)


def hyde(requests: list[Request], view: View, assistant: Assistant) -> list[Request]:
    return assistant.only_with_model("hyde", lambda: _imagine(requests, view, assistant), requests)


def _imagine(requests: list[Request], view: View, assistant: Assistant) -> list[Request]:
    settings = view.settings

    def write(request: Request) -> str:
        return assistant.text("hyde", TEMPERATURE, TOKENS, question=request["text"], **_style(view, request))

    with ContextThreadPoolExecutor() as pool:
        writing = [
            [pool.submit(write, request) for _ in range(0 if request["after"] else settings.hyde_passages)]
            for request in requests
        ]
    written = [[future.result() for future in futures] for futures in writing]
    ran("hyde")
    note(passages=sum(map(len, written)), mode=settings.hyde_mode)

    # Each request keeps its place, which `after` refers to, and further ones go at the end.
    changed: list[Request] = []
    further: list[Request] = []
    for request, passages in zip(requests, written, strict=True):
        if settings.hyde_mode == "mean" or not passages:
            changed.append({**request, "passages": passages})
            continue
        each: list[Request] = [{**request, "passages": [passage]} for passage in passages]
        first, *rest = [request, *each] if settings.hyde_with_question else each
        changed.append(first)
        further += rest
    return changed + further


def _style(view: View, request: Request) -> dict[str, str]:
    """One of the corpus's languages, the request's if it can be, and a passage to show the register."""
    view, asked_in = view.narrowed(request["filter"]), identify_language(request["text"])
    language = asked_in if asked_in and asked_in in view.languages else view.languages[0]
    hits = view.parents.holding("language", [language], view.scope, 5)
    sample = max((found["passage"] for found in view.evidence(hits)), key=len, default="")
    return {"language": language_name(language), "sample": " ".join(sample.split())[:500]}
