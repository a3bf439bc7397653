"""A LangChain chat model that says what a test tells it to."""

import json
from typing import Any

import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from pydantic import Field


class ScriptedModel(BaseChatModel):
    """`replies` is a list, used in order, or a function of the messages. `prompts` records each call.

    A reply is text, a dict (sent as JSON), an exception (raised), or an iterable of pieces: each a string
    or an AIMessageChunk. A generator of pieces can wait, trickle or fail part of the way through.
    """

    replies: Any
    piece_size: int = 4
    prompts: list = Field(default_factory=list)

    def __init__(self, replies, **fields):
        super().__init__(replies=replies if callable(replies) else iter(list(replies)), **fields)

    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        return generate_from_stream(self._stream(messages))

    def _stream(self, messages, stop=None, run_manager=None, **kwargs):
        self.prompts.append(messages)
        reply = self.replies(messages) if callable(self.replies) else next(self.replies, None)
        if reply is None:
            # Not an Exception, so no fallback can hide it.
            pytest.fail(f"The script has no reply for call {len(self.prompts)}: {messages[-1].text[:200]}")
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, dict):
            reply = json.dumps(reply, ensure_ascii=False)
        if isinstance(reply, str):
            size = self.piece_size
            reply = [reply[start : start + size] for start in range(0, len(reply) or 1, size)]
        for piece in reply:
            yield ChatGenerationChunk(message=AIMessageChunk(piece) if isinstance(piece, str) else piece)
