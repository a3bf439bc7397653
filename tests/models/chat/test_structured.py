from datetime import date
from enum import StrEnum
from typing import Any, Literal

import jsonschema
import pytest
from langchain_core.language_models import FakeListChatModel, FakeMessagesListChatModel
from langchain_core.messages import AIMessage
from pydantic import BaseModel, Field, create_model

from lastro.core import ModelError
from support.openai_server import OpenAIServer, Reply
from support.scripted import ScriptedModel


class Plan(BaseModel):
    query: str = ""
    steps: list["Plan"] = []


class Size(StrEnum):
    SMALL = "small"


class Text(BaseModel):
    kind: Literal["text"] = "text"


class Day(BaseModel):
    kind: Literal["day"]
    day: date


class Análise(BaseModel):
    title: str = Field("none", min_length=1, description="A name.")
    default: int | None = None
    size: Size = Field(Size.SMALL, description="How large.")
    tags: set[str] = Field(default_factory=set, max_length=3)
    part: Text | Day = Field(Text(), discriminator="kind")


def test_defaults_and_optional_fields_make_a_strict_schema(served):
    reply = {"title": "t", "default": None, "size": "small", "tags": ["a"], "part": {"kind": "text"}}
    with OpenAIServer([reply, {"query": "q", "steps": []}]) as server:
        chat = served(server, "openai:gpt-5")
        assert chat.structured("Q", Análise, max_tokens=99) == Análise(title="t", tags={"a"})
        assert chat.structured("Q", Plan, max_tokens=99) == Plan(query="q")
    sent = [request.body["response_format"]["json_schema"] for request in server.requests]
    assert all(each["strict"] for each in sent)
    jsonschema.validate(reply, sent[0]["schema"])


@pytest.mark.parametrize(("kind", "value"), [(dict[str, int], {"a": 1}), (Any, 1), (tuple[int, int], (1, 2))])
def test_a_free_form_schema_goes_in_the_prompt_alone(kind, value, served):
    with OpenAIServer([{"free": value}]) as server:
        assert served(server).structured("Q", create_model("Free", free=kind), max_tokens=9).free == value
    assert "response_format" not in server.requests[0].body
    assert '"free"' in server.requests[0].prompt


def test_a_server_without_json_schema_is_asked_for_it_once(served):
    with OpenAIServer(lambda _: {"query": "q"}, rejects=["json_schema"]) as server:
        chat = served(server)
        assert [chat.structured("Q", Plan, max_tokens=9).query for _ in range(2)] == ["q", "q"]
    assert [request.schema_name for request in server.requests] == ["Plan", None, None]


@pytest.mark.parametrize(
    "reply",
    [
        '```json\n{"query": "a } b"}\n```',
        'For {this} one: {"query": "a } b"} Anything else?',
        '<think>{"query": "no"}</think>{"query": "a } b"}',
        '{"type": "object", "properties": {}}\n{"query": "a } b"}',
    ],
)
def test_json_is_found_without_a_repair(reply, wrapped):
    for model in (
        FakeListChatModel(responses=[reply]),
        FakeMessagesListChatModel(responses=[AIMessage(reply)]),
    ):
        assert wrapped(model).structured("Q", Plan, max_tokens=9).query == "a } b"


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("I would search for it.", "no JSON"),
        ("", "no JSON"),
        ('{"steps": [{"query": "inner"}, {"que', "cut off"),
        ('{"query": 3}', "query: Input should be a valid string"),
    ],
)
def test_a_bad_reply_gets_one_repair(reply, reason, wrapped, run):
    model = ScriptedModel([reply, {"query": "q"}, reply, reply])
    assert wrapped(model).structured([("system", "Plan."), ("user", "Q")], Plan, max_tokens=9).query == "q"
    assert [message.type for message in model.prompts[1]] == ["system", "human", "ai", "human"]
    assert reason in model.prompts[1][-1].text
    with pytest.raises(ModelError, match=reason):
        wrapped(model).structured("Q", Plan, max_tokens=9)
    assert run.llm_calls == 4


def test_a_reply_that_was_cut_off_gets_more_room(served, run):
    with OpenAIServer([Reply('{"query": "a lo', finish="length"), {"query": "a long one"}]) as server:
        assert served(server, reasoning_tokens=0).structured("Q", Plan, max_tokens=50).query == "a long one"
    assert [request.body["max_tokens"] for request in server.requests] == [50, 100]
    assert run.warnings == []
