"""The bundled example: a fictional company's handbook, and a few questions about it."""

import shutil
from pathlib import Path

from ...core import Settings
from ...index import Index

__all__ = ["CONVERSATIONS", "HANDBOOK", "set_up"]

HANDBOOK = Path(__file__).resolve().parent / "handbook"
# Each question, with what it shows.
CONVERSATIONS = (
    {"Qual é o teto para refeições?": ""},
    {"How many days a week can I work remotely?": "", "And from abroad?": "a follow-up"},
    {"What is the notice period in the contract signed in 2024?": "the year becomes a filter"},
    {"Quanto é a bolsa de estágio e quantos dias dura a licença-maternidade?": "two searches"},
    {"Does the company offer a dental plan?": "the handbook does not say"},
)


def set_up(user: Settings) -> Settings:
    """Index the handbook in a home of its own. Of the user's settings, only how to run models is kept."""
    kept = {name: value for name, value in user if name in ("cache", "int8") or _is_for_chat(name)}
    settings = Settings.model_construct(home=user.cache / "demo", **kept)
    stored = Index(settings).status()
    if stored["warnings"] or stored["folders"] != [str(HANDBOOK)]:  # another installation's
        shutil.rmtree(settings.home, ignore_errors=True)
    Index(settings).ingest(HANDBOOK)
    return settings


def _is_for_chat(name: str) -> bool:
    return name.startswith("llm") or name.endswith("_tokens")
