"""What goes into the graph, what comes out, and what its nodes pass on. All plain JSON, `messages` aside."""

from typing import Annotated, Any, Literal

from langchain_core.messages import AnyMessage
from langgraph.channels import EphemeralValue
from langgraph.graph import add_messages
from typing_extensions import TypedDict

from ..core.evidence import Evidence

Strategy = Literal["direct_answer", "simple_rag"]
Status = Literal["answered", "no_evidence", "needs_model", "failed"]
Update = dict[str, Any]


class Input(TypedDict, total=False):
    """Only the first node sees the ephemeral keys, so a thread's next turn cannot inherit them."""

    question: Annotated[str | None, EphemeralValue]
    messages: Annotated[list[AnyMessage], add_messages]
    strategy: Annotated[Strategy | None, EphemeralValue]
    top_k: Annotated[int | None, EphemeralValue]
    techniques: Annotated[dict[str, bool] | None, EphemeralValue]
    filters: Annotated[dict[str, Any] | None, EphemeralValue]
    as_of: Annotated[str | None, EphemeralValue]
    groups: Annotated[list[str] | None, EphemeralValue]
    search_only: Annotated[bool | None, EphemeralValue]


class Citation(TypedDict):
    id: int
    source: str
    doc_id: str
    passage: str
    quotes: list[str]
    score: float
    metadata: dict[str, Any]


class Analysis(TypedDict):
    needs_grounding: bool
    complexity: str
    language: str
    sources: list[str]


class Step(TypedDict):
    node: str
    ms: float
    llm_calls: int
    tokens_in: int
    tokens_out: int
    detail: dict[str, Any]


class Execution(TypedDict):
    status: Status | None  # None while the run goes on
    strategy: Strategy | None
    techniques: list[str]
    analysis: Analysis | None
    steps: list[Step]
    warnings: list[str]


class Output(TypedDict):
    answer: str
    citations: list[Citation]
    unbacked: list[str]
    execution: Execution
    messages: Annotated[list[AnyMessage], add_messages]


class Said(TypedDict):
    role: Literal["User", "Assistant"]
    text: str


class Turn(TypedDict):
    """This turn's input, checked, with the defaults filled in."""

    question: str
    history: list[Said]
    strategy: Strategy | None
    top_k: int
    techniques: dict[str, bool]
    filters: dict[str, Any] | None
    groups: list[str]
    search_only: bool


class Request(TypedDict):
    """One search. Its weight is its ranking's in `merge`."""

    text: str
    weight: float


class State(Output):
    turn: Turn
    query: str  # the question, made to stand without the conversation
    chosen: list[str]  # the techniques that the router picked
    requests: list[Request]
    rankings: list[list[Evidence]]  # the top of each request's results
    evidence: list[Evidence]


class Opening(Input, State):  # pyright: ignore[reportIncompatibleVariableOverride, reportGeneralTypeIssues]
    """The state as the first node sees it."""


def blank_state() -> Update:
    """Every key but `messages`, as a turn begins."""
    execution = Execution(status=None, strategy=None, techniques=[], analysis=None, steps=[], warnings=[])
    lists = ("citations", "unbacked", "chosen", "requests", "rankings", "evidence")
    return {"answer": "", "query": "", "execution": execution, "turn": None} | {key: [] for key in lists}
