"""What to send to a model, and what its server has refused so far."""

import json
import re
import sys
import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import Runnable
from pydantic import BaseModel, ValidationError

from .failures import Failure
from .tokens import estimate_prompt

# Ask for JSON that fits a pydantic model, and read it back.


Schema = TypeVar("Schema", bound=BaseModel)

_OBJECT_START = re.compile(r'\{\s*["}]')


class _FreeFormError(Exception):
    """A part of a schema has no fixed shape, which strict mode cannot express."""


def with_instruction(messages: list[BaseMessage], schema: type[BaseModel]) -> list[BaseMessage]:
    """Put the schema in the prompt too: most servers that enforce one never show it to the model."""
    shape = json.dumps(schema.model_json_schema(), ensure_ascii=False, separators=(",", ":"))
    instruction = f"Reply with one JSON object and nothing else. It must fit this JSON Schema:\n{shape}"
    # Many chat templates allow only one system message.
    if messages and messages[0].type == "system":
        return [SystemMessage(f"{messages[0].text}\n\n{instruction}"), *messages[1:]]
    return [SystemMessage(instruction), *messages]


def with_repair(messages: list[BaseMessage], reply: str, problem: str) -> list[BaseMessage]:
    request = f"That reply cannot be used: {problem}. Write the whole JSON object again, and nothing else."
    return [*messages, AIMessage(reply or "(no reply)"), HumanMessage(request)]


def parse(reply: str, schema: type[Schema]) -> Schema | str:
    """The first object in the reply that fits the schema, or else what is wrong with the reply."""
    fields = {field.alias or name for name, field in schema.model_fields.items()}
    problem, position = "it holds no JSON object", 0
    while start := _OBJECT_START.search(reply, position):
        try:
            value, position = json.JSONDecoder(strict=False).raw_decode(reply, start.start())
        except (ValueError, RecursionError):
            # Looking further would mistake an object nested in the broken one for the reply.
            return "its JSON is cut off or malformed"
        # Any object at all, even the schema echoed back, fits a model whose fields have defaults.
        if value and fields.isdisjoint(value):
            problem = f"it has none of the fields {', '.join(sorted(fields))}"
            continue
        try:
            return schema.model_validate_json(json.dumps(value))
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5])
            problem = "; ".join(problems)
    return problem


@lru_cache(maxsize=64)
def response_format(schema: type[BaseModel]) -> dict[str, Any] | None:
    """OpenAI's strict `response_format`, or None for a schema that strict mode cannot express."""
    root = schema.model_json_schema()
    definitions = root.get("$defs", {})
    # A recursive model's root is a reference, and strict mode wants an object there.
    if "$ref" in root:
        root = definitions[root["$ref"].rpartition("/")[2]]
    if "properties" not in root:
        return None
    try:
        strict = _strict(root)
        if definitions:
            strict["$defs"] = {name: _strict(definition) for name, definition in definitions.items()}
    except _FreeFormError:
        return None
    name = re.sub(r"[^A-Za-z0-9_-]", "_", schema.__name__)[:64]
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": strict}}


def _strict(node: dict[str, Any]) -> dict[str, Any]:
    """Keep only what every strict server accepts. Bounds and patterns are left for pydantic to check."""
    if "$ref" in node:
        return {"$ref": node["$ref"]}
    strict = {key: node[key] for key in ("type", "description", "enum") if key in node}
    if "const" in node:
        strict["enum"] = [node["const"]]
    if choices := node.get("anyOf") or node.get("oneOf"):
        strict["anyOf"] = [_strict(choice) for choice in choices]
    elif "properties" in node:
        properties = {name: _strict(field) for name, field in node["properties"].items()}
        strict |= {"properties": properties, "required": list(properties), "additionalProperties": False}
    elif "items" in node:
        strict["items"] = _strict(node["items"])
    elif node.get("type") in (None, "object", "array"):
        raise _FreeFormError
    return strict


Options = dict[str, Any]

_LIMIT_NAMES = ("max_completion_tokens", "max_tokens", "max_output_tokens", "num_predict")
_SPELLINGS = {
    "response_format": r"response.format|json.schema|structured.outputs?|text\.format|grammar",
    "stream_options": r"stream_options|include_usage",
    "stream": r"stream(ing)?",
}
_TOO_LARGE = re.compile(r"too (large|big|high)|at most|less than|greater than|maximum|range|exceed|<=", re.I)
_WINDOW = re.compile(r"context (?:length|window|limit|size)\D{1,12}(\d{3,})")
_REASONING_MODEL = re.compile(r"o\d|gpt-([5-9]|\d\d(?!-turbo))")


@dataclass(frozen=True)
class Request:
    messages: list[BaseMessage]
    max_tokens: int
    temperature: float = 0.0
    schema: type[BaseModel] | None = None


class Dialect:
    """Sets the `fields` of a LangChain model for each call, and leaves the rest of it as it is."""

    def __init__(self, model: BaseChatModel, fields: list[str], reasoning_tokens: int) -> None:
        self.model = model
        self._fields = fields
        self._reasoning_tokens = reasoning_tokens
        self._refused: set[str] = set()
        self._largest_limit = sys.maxsize
        self._window = sys.maxsize
        self._learning = threading.Lock()

    def options(self, request: Request) -> Options:
        usable = [name for name in self._fields if name not in self._refused]
        limit_name = next((name for name in usable if name in _LIMIT_NAMES), None)
        wanted = {
            limit_name: self._limit(request),
            "temperature": request.temperature,
            "response_format": request.schema and response_format(request.schema),
            "stream_options": "stream" in usable or None,
            "stream": True,
        }
        return {name: wanted[name] for name in usable if wanted.get(name) is not None}

    def bind(self, options: Options) -> Runnable[Any, BaseMessage]:
        # Providers disagree on the arguments of a call, but all of them read their own fields.
        return self.model.model_copy(update=options) if options else self.model

    def learn(self, failure: Failure, sent: Options) -> None:
        """Remember what a refusal says about the options that were sent."""
        if failure.status not in (400, 422, 501) or failure.filtered:
            return
        with self._learning:
            if failure.too_long:
                # Some servers count the output limit against the window, however short the prompt.
                window = _WINDOW.search(failure.message)
                if window and re.search(r"completion|output|max_tokens", failure.message):
                    self._window = min(self._window, int(window[1]))
            elif _TOO_LARGE.search(failure.message) and (limit := _blamed_limit(failure, sent)):
                numbers = map(int, re.findall(r"\b\d{3,}\b", failure.message))
                if allowed := max((number for number in numbers if number < limit), default=0):
                    self._largest_limit = min(self._largest_limit, allowed)
                else:
                    self._reasoning_tokens = 0
            elif name := _blamed(failure, list(sent)):
                self._refused.add(name)

    def _limit(self, request: Request) -> int:
        # Half of what the window has to spare, because the prompt's size is only an estimate.
        spare = max(0, self._window - estimate_prompt(request.messages) - request.max_tokens) // 2
        return min(request.max_tokens + min(self._reasoning_tokens, spare), self._largest_limit)


class OpenAIDialect(Dialect):
    """OpenAI, Azure and compatible servers. A temperature or limit set on the model itself is kept."""

    def __init__(self, model: Any, reasoning_tokens: int, timeout: float) -> None:
        name = (model.model_name or getattr(model, "deployment_name", None) or "").lower()
        reasons = bool(_REASONING_MODEL.match(name))
        configured = {**(model.extra_body or {}), **model.model_kwargs}
        fields = ["response_format", "stream", "stream_options"]
        if model.temperature is None and "temperature" not in configured and not reasons:
            fields.append("temperature")
        if model.max_tokens is None and configured.keys().isdisjoint(_LIMIT_NAMES):
            # A server that knows only the older name may ignore the newer one rather than refuse it.
            compatible = model.openai_api_base and not (reasons or model.use_responses_api)
            fields += reversed(_LIMIT_NAMES[:2]) if compatible else _LIMIT_NAMES[:2]
        if model.root_client:
            # The client's own retries would multiply ours, and go on after the caller has left.
            client = model.root_client.with_options(max_retries=0, timeout=model.request_timeout or timeout)
            model = model.model_copy(update={"root_client": client, "client": client.chat.completions})
        super().__init__(model, fields, reasoning_tokens)

    def bind(self, options: Options) -> Runnable[Any, BaseMessage]:
        model: Any = self.model
        arguments = {name: value for name, value in options.items() if not name.startswith("stream")}
        # As arguments, LangChain would rename the first, and raise on a cut-off reply to the second.
        verbatim = () if model.use_responses_api else ("max_tokens", "response_format")
        body = {name: arguments.pop(name) for name in verbatim if name in arguments}
        update = {
            "extra_body": {**(model.extra_body or {}), **body} or None,
            "stream_usage": "stream_options" in options and model.stream_usage is not False,
            "disable_streaming": "stream" not in options or model.disable_streaming,
            # Without this, a server that dies mid-stream looks like one that has finished.
            "require_finish_signal": model.require_finish_signal is not False,
        }
        return model.model_copy(update=update).bind(**arguments)


def choose_dialect(model: BaseChatModel, *, tune: bool, reasoning_tokens: int, timeout: float) -> Dialect:
    # Looked up rather than imported: the import takes seconds, and any such model has already paid for it.
    library = sys.modules.get("langchain_openai.chat_models.base")
    if library and isinstance(model, library.BaseChatOpenAI):
        return OpenAIDialect(model, reasoning_tokens, timeout)
    fields = [name for name in ("temperature", *_LIMIT_NAMES) if tune and name in type(model).model_fields]
    return Dialect(model, fields, reasoning_tokens)


def _blamed(failure: Failure, names: list[str]) -> str | None:
    """The option that a refusal names first: later words may suggest another, or echo the request."""
    text = f"{failure.parameter} {failure.message}"
    mentions = [
        (match.start(), name)
        for name in names
        if (match := re.search(rf"\b({_SPELLINGS.get(name, name)})\b", text, re.I))
    ]
    return min(mentions)[1] if mentions else None


def _blamed_limit(failure: Failure, sent: Options) -> int | None:
    """The output limit that was sent, if the refusal names it. Servers mix up its names."""
    if _blamed(failure, [*sent, *_LIMIT_NAMES]) in _LIMIT_NAMES:
        return next((sent[name] for name in _LIMIT_NAMES if name in sent), None)
    return None
