"""The test server must refuse what OpenAI refuses, or the tests that rely on it prove nothing."""

from contextlib import suppress

import pytest
from langchain_openai import ChatOpenAI, OpenAIEmbeddings

from support.openai_server import OpenAIServer


def strict(field, **changes):
    root = {"type": "object", "properties": {"a": field}, "required": ["a"], "additionalProperties": False}
    schema = {"name": "A", "strict": True, "schema": root | changes}
    return {"response_format": {"type": "json_schema", "json_schema": schema}}


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        (strict({"type": "string"}, required=[]), "every field must be required"),
        (
            strict({"type": "object", "additionalProperties": {"type": "string"}}),
            "additionalProperties false",
        ),
        (strict({"anyOf": [{"type": "string", "default": ""}]}), "default is not supported"),
        (strict({"$ref": "#", "description": "Itself."}), "must stand alone"),
        (strict({"type": "array", "items": {}}), "type is required"),
        (strict({"type": "string"}, type="array"), "root must be an object"),
        ({"temperature": 0}, "refuses temperature"),
        ({"max_tokens": 9}, "refuses max_tokens"),
        ({"stream_options": {"include_usage": True}}, "needs stream"),
        ({"top_k": 3}, "unknown parameter"),
        ({}, "no scripted reply"),
    ],
)
def test_an_invalid_request_fails_the_test_even_behind_a_fallback(body, problem):
    with pytest.raises(pytest.fail.Exception, match=problem), OpenAIServer() as server:
        model = ChatOpenAI(model="o3", base_url=server.url, api_key="k", extra_body=body)
        with suppress(Exception):
            model.invoke("Q")


def test_texts_that_share_words_get_close_embeddings():
    with OpenAIServer() as server:
        embeddings = OpenAIEmbeddings(base_url=server.url, api_key="k", check_embedding_ctx_length=False)
        query, near, far = embeddings.embed_documents(["meal limit", "the meal limit", "remote work"])
    assert sum(map(float.__mul__, query, near)) > 0.8 > sum(map(float.__mul__, query, far))
