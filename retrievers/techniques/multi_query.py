"""Search a question in several wordings, which a chat model writes."""

from ...core.language.detection import language_name
from ...core.trace import note, ran
from ...models.assistant import SMALL_STEP_TOKENS
from ..search import Context, Retrieval, Update, searches_for_wordings

WORDINGS = 3


def multi_query(retrieval: Retrieval, context: Context) -> Update:
    def paraphrase() -> Update:
        languages = " and ".join(map(language_name, context.view.languages))
        values = {"question": retrieval["main"]["text"], "count": WORDINGS, "languages": languages}
        reply = context.assistant.text("multi_query", 0.0, SMALL_STEP_TOKENS, **values)
        searches = searches_for_wordings(retrieval, [reply], most=WORDINGS)
        ran("multi_query")
        note(paraphrases=[search["text"] for search in searches])
        return {"extra": retrieval["extra"] + searches}

    return context.assistant.only_with_model("multi_query", paraphrase, {})
