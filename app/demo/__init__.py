"""The bundled example: a fictional company's handbook, database and graph, and a few questions about them."""

import shutil
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

from ...core import Settings
from ...index import Index
from ...tools import load_graph

HERE = Path(__file__).resolve().parent
HANDBOOK = HERE / "handbook"
# Each conversation maps its questions to a remark on what they demonstrate.
CONVERSATIONS = (
    {"Qual é o teto para refeições?": ""},
    {"How many days a week can I work remotely?": "", "And from abroad?": "a follow-up"},
    {"What is the notice period in the contract signed in 2024?": "the year becomes a filter"},
    {"Quanto é a bolsa de estágio e quantos dias dura a licença-maternidade?": "two searches"},
    {"When was Nina Aurora hired?": "the SQL database"},
    {"Who reports to Odete Cometa?": "the graph"},
    {"Who leads Finance? How many invoices are there? How long must a password be?": "all three"},
    {"Does the company offer a dental plan?": "no source says"},
)
WITH_A_MODEL = {"Which of the finance team's expenses last month broke the meal policy?": "a plan"}


def set_up(user: Settings) -> Settings:
    """Ingest the example into a home of its own, keeping only the user's settings for running models."""
    kept = {name: value for name, value in user if name in ("cache", "int8") or _is_for_chat(name)}
    settings = Settings.model_construct(home=user.cache / "demo", **kept)
    stored = Index(settings).status()
    if stored["warnings"] or stored["folders"] != [str(HANDBOOK)]:  # left there by another installation
        shutil.rmtree(settings.home, ignore_errors=True)
    Index(settings).ingest(HANDBOOK)
    return with_databases(settings, date.today())


def with_databases(settings: Settings, today: date) -> Settings:
    """Create the example's SQL database and graph in the home, and return settings that use them."""
    load_graph(HERE / "graph", settings)
    path = settings.home / "company.sqlite"
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((HERE / "company.sql").read_text("utf-8").format(today=today))
    return settings.model_copy(update={"sql_url": f"sqlite:///{path}"})


def _is_for_chat(name: str) -> bool:
    return name.startswith("llm") or name.endswith("_tokens")
