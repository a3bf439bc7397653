"""What /ask and /search take and return."""

from typing import Annotated, Any, Literal, Self

from fastapi import HTTPException
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, field_validator, model_validator
from typing_extensions import TypedDict

from ...graph.state import Citation, Execution, Strategy
from ...index.facets import fields_in
from ...index.filters import parse_filters

MOST_HITS = 100
HIDDEN_FIELDS = ("access", "path")  # `for_remote` keeps them from a caller
ThreadId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


class Options(BaseModel):
    strategy: Strategy | None = None
    top_k: StrictInt | None = Field(None, ge=1, le=MOST_HITS)
    techniques: dict[str, StrictBool] | None = Field(None, examples=[{"hyde": False}])
    filters: dict[str, Any] | None = Field(None, examples=[{"year": {"$gte": 2023}}])
    as_of: str | None = Field(None, description="YYYY-MM-DD", examples=["2024-03-01"])

    @field_validator("filters")
    @classmethod
    def _check_filters(cls, filters: dict[str, Any] | None) -> dict[str, Any] | None:
        parse_filters(filters)
        if hidden := set(fields_in(filters or {})) & set(HIDDEN_FIELDS):  # a match would confirm its value
            raise ValueError(f"`{min(hidden)}` cannot be filtered on through the server")
        return filters

    @property
    def options(self) -> dict[str, Any]:
        return self.model_dump(include=set(Options.model_fields), exclude_none=True)


class Part(BaseModel):
    type: Literal["text"]
    text: str


class Message(BaseModel):
    role: Literal["user", "assistant", "system", "developer", "tool", "function"]
    content: str | list[Part] | None = None

    @property
    def text(self) -> str:
        content = self.content or ""
        return content if isinstance(content, str) else "\n".join(part.text for part in content)


def conversation(messages: list[Message]) -> dict[str, Any]:
    """As the graph's input. A system message is left out: the prompts are the server's."""
    said = [message for message in messages if message.role in ("user", "assistant")]
    if not said or said[-1].role != "user":
        raise HTTPException(422, "There is no question. Give one, or end `messages` with the user's.")
    return {"question": said[-1].text, "messages": [(message.role, message.text) for message in said[:-1]]}


class Question(Options):
    # A misspelt `filters` must not be ignored.
    model_config = ConfigDict(extra="forbid")

    question: str | None = Field(None, examples=["Qual é o teto para refeições?"])
    messages: list[Message] | None = Field(None, description="The conversation, if you keep it yourself.")
    thread_id: ThreadId | None = Field(
        None, description="A name of your choice, if the server is to keep it."
    )
    search_only: StrictBool = False
    stream: StrictBool = Field(False, description="Send `step` and `token` events, and then `result`.")

    @model_validator(mode="after")
    def _has_one_conversation(self) -> Self:
        if self.messages and self.thread_id:
            raise ValueError("give `messages` or `thread_id`, and not both")
        return self

    @property
    def request(self) -> dict[str, Any]:
        asked = [Message(role="user", content=self.question)] if self.question else []
        return (
            conversation([*(self.messages or []), *asked]) | self.options | {"search_only": self.search_only}
        )


class Answer(TypedDict):
    answer: str
    citations: list[Citation]
    closest: Annotated[
        list[Citation], Field(description="When there is no answer: the nearest passages, which are not one.")
    ]
    unbacked: list[str]
    execution: Execution
