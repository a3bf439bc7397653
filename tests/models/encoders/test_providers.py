import os
import traceback
from pathlib import Path
from unittest import mock

import pytest
from langchain_core.documents import Document

from lastro.core import ModelError, Settings, SettingsError
from lastro.index import Index
from lastro.models.encoders.providers import document_matrices, open_embeddings, query_vector
from lastro.retrievers import DenseRetriever
from support.embeddings import WordEmbeddings
from support.openai_server import Fault, OpenAIServer

KEY = "key-that-must-stay-secret"


@pytest.fixture(autouse=True)
def own_environment():
    """Keys from a .env are exported, and must not outlive the test."""
    with mock.patch.dict(os.environ):
        yield


def ingest_and_search(**settings):
    texts = {"harbour": "The harbour opens at seven.", "bread": "Bread is baked daily."}
    Index(Settings(**settings)).ingest(Document(text, id=name) for name, text in texts.items())
    return DenseRetriever(index=Index(Settings(**settings))).invoke("harbour opens")[0].metadata["doc_id"]


@pytest.mark.parametrize("key", [KEY, ""])
def test_openai_and_compatible_servers(key):
    Path(".env").write_text(
        f"LASTRO_EMBEDDER_API_KEY={key}\nOPENAI_API_KEY=openais\nLASTRO_LLM_API_KEY=chats"
    )
    with OpenAIServer() as server:
        assert ingest_and_search(embedder="openai:nomic:v1.5", embedder_base_url=server.url) == "harbour"
    sent = {(each.path, each.body["model"], each.headers["authorization"]) for each in server.requests}
    assert sent == {("/v1/embeddings", "nomic:v1.5", f"Bearer {key or 'not-needed'}")}
    assert ["The harbour opens at seven.", "Bread is baked daily."] in [
        each.body["input"] for each in server.requests
    ]
    assert not any(KEY.encode() in path.read_bytes() for path in Path(".lastro").glob("catalog*"))


@pytest.mark.parametrize(
    ("variable", "header", "path"),
    [("AZURE_OPENAI_API_KEY", "api-key", ""), ("AZURE_OPENAI_AD_TOKEN", "authorization", "/openai/v1/")],
)
def test_azure_gets_its_own_credential_and_never_openais(variable, header, path):
    with OpenAIServer() as server:
        os.environ.update({"AZURE_OPENAI_ENDPOINT": server.endpoint + path, variable: KEY})
        os.environ["OPENAI_API_KEY"] = "meant-for-openai"
        assert ingest_and_search(embedder="azure_openai:my-deployment") == "harbour"
    for request in server.requests:
        assert request.path.startswith("/openai/deployments/my-deployment/embeddings?api-version=")
        assert request.headers[header].endswith(KEY)
        assert "meant-for-openai" not in str(request.headers)


@pytest.mark.parametrize(
    ("name", "environment", "message"),
    [
        ("openai:small", {}, "Set OPENAI_API_KEY"),
        ("azure_openai:small", {}, "Set AZURE_OPENAI_ENDPOINT"),
        (
            "azure_openai:small",
            {"AZURE_OPENAI_ENDPOINT": "https://example.invalid", "OPENAI_API_KEY": KEY},
            "AZURE_OPENAI_API_KEY",
        ),
        ("nobody:small", {}, "Cannot set up the embedder nobody:small"),
    ],
)
def test_what_is_missing_is_named(name, environment, message):
    os.environ.update(environment)
    with pytest.raises(SettingsError, match=message):
        open_embeddings(name, Settings())


@pytest.mark.parametrize(("status", "message"), [(401, "key was refused"), (400, "Not for")])
def test_a_refusal_never_shows_the_key(status, message):
    Path(".env").write_text(f"LASTRO_EMBEDDER_API_KEY={KEY}")
    with OpenAIServer() as server, pytest.raises(ModelError, match=message) as raised:
        server.answer = lambda request: Fault(status, f"Not for {KEY}.")
        query_vector(open_embeddings("openai:small", Settings(embedder_base_url=server.url)), "text")
    assert KEY not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("reply", [[[1, 2]], [[1, 2], [1]], [[1, 2], [1, float("nan")]], [[], []], None])
def test_wrong_vectors_are_refused(reply):
    embeddings = WordEmbeddings()
    embeddings.embed_documents = lambda texts: reply
    with pytest.raises(ModelError, match="The embedder failed"):
        document_matrices(embeddings, ["one", "two"])


def test_azures_credentials_do_not_follow_the_embedders_address():
    os.environ.update(AZURE_OPENAI_API_KEY="azures-key", AZURE_OPENAI_AD_TOKEN="azures-token")
    with OpenAIServer() as server:
        settings = {"embedder_base_url": server.endpoint}
        with pytest.raises(SettingsError, match="LASTRO_EMBEDDER_API_KEY"):
            open_embeddings("azure_openai:small", Settings(**settings))
        query_vector(open_embeddings("azure_openai:small", Settings(embedder_api_key=KEY, **settings)), "a")
    [request] = server.requests
    assert request.headers["api-key"] == KEY and "azures" not in str(request.headers)


def test_another_provider_is_given_a_key_with_an_address_so_that_it_does_not_send_its_own(monkeypatch):
    monkeypatch.setattr("langchain.embeddings.init_embeddings", lambda _, **options: options)
    settings = Settings(embedder_base_url="http://127.0.0.1:9")

    assert open_embeddings("cohere:embed", Settings(embedder_api_key=KEY)) == {}
    assert open_embeddings("cohere:embed", settings)["api_key"].get_secret_value() == "not-needed"
    assert "Authorization" in open_embeddings("ollama:nomic", settings)["client_kwargs"]["headers"]
