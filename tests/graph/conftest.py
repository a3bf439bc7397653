import pytest
from langchain_core.documents import Document

from lastro.core import Settings
from lastro.graph import build_graph
from lastro.index import Index


@pytest.fixture
def handbook(handbook_home):
    """Builds a graph on the handbook. `llm` is a model or its name."""

    def build(llm=None, llm_fast=None, checkpointer=None, **settings):
        if isinstance(llm, str):
            llm, settings["llm"] = None, llm
        settings = Settings(home=handbook_home, **settings)
        return build_graph(settings, llm=llm, llm_fast=llm_fast, checkpointer=checkpointer)

    return build


@pytest.fixture
def over():
    """Builds a graph on documents given as {doc_id: text} or {doc_id: (text, metadata)}."""

    def build(documents, llm=None, checkpointer=None, **settings):
        pairs = {name: item if isinstance(item, tuple) else (item, {}) for name, item in documents.items()}
        settings = Settings(**settings)
        Index(settings).ingest(
            [Document(text, id=name, metadata=fields) for name, (text, fields) in pairs.items()]
        )
        return build_graph(settings, llm=llm, checkpointer=checkpointer)

    return build
