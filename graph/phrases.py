"""What Lastro says in its own words, in the question's language."""

from .state import State

_PHRASES = {
    "no_evidence": {
        "en": "I found nothing in the documents that answers this.",
        "pt": "Não encontrei nada nos documentos que responda a isso.",
    },
    "no_match": {
        "en": "No document matches the filter {filter}.",
        "pt": "Nenhum documento corresponde ao filtro {filter}.",
    },
    "greeting": {
        "en": "Hello! Ask me about your documents, and I will answer with the passages that back it.",
        "pt": "Olá! Pergunte sobre os seus documentos, e eu mostro os trechos que dão lastro à resposta.",
    },
    "thanks": {"en": "You are welcome.", "pt": "De nada."},
    "farewell": {"en": "Goodbye.", "pt": "Até logo."},
    "needs_model": {
        "en": "Answering without documents needs a chat model. Set or check LASTRO_LLM.",
        "pt": "Responder sem documentos exige um modelo de chat. Defina ou confira LASTRO_LLM.",
    },
}


def phrase(name: str, language: str, **values: object) -> str:
    return _PHRASES[name].get(language, _PHRASES[name]["en"]).format(**values)


def language_name(language: str) -> str:
    """For a prompt."""
    return {"en": "English", "pt": "Portuguese"}.get(language, "the language of the question")


def language_of(state: State) -> str:
    analysis = state["execution"]["analysis"]
    return analysis["language"] if analysis else "en"
