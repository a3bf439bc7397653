import os

import pytest

from lastro.core import Settings, trace
from lastro.models.chat import open_chats


@pytest.fixture(autouse=True)
def bare_environment(monkeypatch, tmp_path):
    """No key, endpoint or .env of the developer's reaches these tests, and none of theirs outlives them."""
    monkeypatch.chdir(tmp_path)
    before = dict(os.environ)
    for name in before:
        if name.startswith(("OPENAI_", "AZURE_", "LASTRO_", "LANGSMITH_", "LANGCHAIN_")):
            del os.environ[name]
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def run():
    with trace.tracing(trace.Trace()) as current:
        yield current


@pytest.fixture
def served():
    def open_chat(server, llm="openai:qwen2.5:7b", **settings):
        return open_chats(Settings(llm=llm, llm_base_url=server.url, **settings)).main

    return open_chat


@pytest.fixture
def wrapped():
    return lambda model, **settings: open_chats(Settings(**settings), llm=model).main
