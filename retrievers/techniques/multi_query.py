"""Search a question in several wordings."""

from ...core.language.detection import language_name
from ...core.trace import note, ran
from ...index.view import View
from ...models.assistant import SMALL_STEP_TOKENS, Assistant
from ..hybrid import AssistedRetriever
from ..search import Request, clean_queries

WORDINGS = 3


class MultiQueryRetriever(AssistedRetriever):
    """The question and a model's paraphrases of it, fused by RRF. Needs a chat model."""

    def _requests(self, requests: list[Request], view: View) -> list[Request]:
        return multi_query(requests, view, self.assistant)


def multi_query(requests: list[Request], view: View, assistant: Assistant) -> list[Request]:
    def paraphrase() -> list[Request]:
        languages = " and ".join(map(language_name, view.languages))
        values = {"question": requests[0]["text"], "count": WORDINGS, "languages": languages}
        reply = assistant.text("multi_query", 0.0, SMALL_STEP_TOKENS, **values)
        texts = clean_queries([reply], (request["text"] for request in requests))[:WORDINGS]
        ran("multi_query")
        note(paraphrases=texts)
        return [*requests, *({**requests[0], "text": text, "passages": []} for text in texts)]

    return assistant.only_with_model("multi_query", paraphrase, requests)
