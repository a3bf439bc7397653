from contextlib import ExitStack

import pytest
from click.testing import CliRunner

from lastro.app.cli import main
from support.openai_server import OpenAIServer
from support.roles import OPENINGS, by_step


@pytest.fixture
def lastro():
    """Run a command in this process. An exception that would be a traceback fails the test."""

    def run(*arguments, input=None, charset="utf-8", **variables):
        runner = CliRunner(charset, env={name: str(value) for name, value in variables.items()})
        return runner.invoke(main, list(map(str, arguments)), input, catch_exceptions=False)

    return run


@pytest.fixture
def handbook(handbook_home, monkeypatch):
    monkeypatch.setenv("LASTRO_HOME", str(handbook_home))


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        return path

    return write


@pytest.fixture
def model(monkeypatch):
    """Start a server with a reply for each graph step, and make it the chat model."""
    monkeypatch.setitem(OPENINGS, "You write the questions", "doc2query")
    monkeypatch.setitem(OPENINGS, "You summarise", "summary")
    with ExitStack() as stack:

        def start(**replies):
            reply_to = by_step(**replies)
            server = stack.enter_context(OpenAIServer(lambda request: reply_to(request.prompt)))
            monkeypatch.setenv("LASTRO_LLM", "openai:main")
            monkeypatch.setenv("LASTRO_LLM_BASE_URL", server.url)
            return server

        yield start
