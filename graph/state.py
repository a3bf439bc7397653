"""What goes into the graph, what comes out, and what its nodes pass on. All plain JSON, `messages` aside."""

from collections.abc import Sequence
from functools import reduce
from typing import Annotated, Any, Literal

from langchain_core.messages import AnyMessage
from langgraph.channels import DeltaChannel, EphemeralValue
from langgraph.graph import add_messages
from typing_extensions import TypedDict

from ..core.evidence import DatabaseSource, Passage, Source
from ..core.trace import ModelStanding
from ..index.provenance import Basis
from ..index.versions import When, as_of
from ..retrievers.search import Rankings, Request

Strategy = Literal["direct_answer", "simple_rag", "enriched_rag", "multi_backend_agent"]
Status = Literal["answered", "no_evidence", "needs_model", "failed"]
Ending = Literal["no_evidence", "refused", "stopped", "failed"]
NextStep = Literal["dependent_query", "escalation", "documents", "hop"]
Update = dict[str, Any]


def _with_updates(messages: Any, updates: Sequence[Any]) -> Any:
    return reduce(add_messages, updates, messages)


# A checkpoint holds only the new messages. With all of them, a thread would grow with its length squared.
Messages = Annotated[list[AnyMessage], DeltaChannel(_with_updates, snapshot_frequency=500)]


class Input(TypedDict, total=False):
    """Only the first node sees the ephemeral keys, so a thread's next turn cannot inherit them."""

    question: Annotated[str | None, EphemeralValue]
    messages: Messages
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
    sources: list[Source]
    constraints: bool


class Step(TypedDict):
    node: str
    ms: float
    llm_calls: int
    tokens_in: int
    tokens_out: int
    detail: dict[str, Any]


class Groundedness(TypedDict):
    score: float  # the share of the answer's claims that passed
    checks: list[str]


class Execution(TypedDict):
    status: Status | None  # None while the run goes on
    strategy: Strategy | None
    techniques: list[str]
    analysis: Analysis | None
    groundedness: Groundedness | None
    steps: list[Step]
    warnings: list[str]


class Output(TypedDict):
    answer: str
    citations: list[Citation]
    closest: list[Citation]  # when there is no answer: the nearest passages, which are not one
    unbacked: list[str]
    execution: Execution
    messages: Messages


class Said(TypedDict):
    role: Literal["User", "Assistant"]
    text: str


class Turn(TypedDict):
    """This turn's input, checked, with the defaults filled in."""

    question: str
    history: list[Said]
    recalled: Basis  # what the answers in `history` rest on
    strategy: Strategy | None
    top_k: int
    techniques: dict[str, bool]
    filters: dict[str, Any] | None
    groups: list[str]
    as_of: str | None
    when: When | None  # from `as_of`, and then from the question; None is today
    search_only: bool


class Reading(TypedDict):
    """What analysis learnt that the public `analysis` does not show."""

    standalone: str  # the question without its conversation, and without typos
    translation: str | None
    task: Literal["answer", "summarize", "list", "compare"]
    time_words: list[str]  # they chose the versions, and are left out of the search
    names_document: bool  # itself, or through the conversation
    steps: list[dict[str, Any]]  # the plan by rule, if rules chose the sources


class Claim(TypedDict):
    """A sentence of a model's answer that passed the local checks."""

    sentence: str
    citations: list[int]


class Gap(TypedDict):
    """A step of a plan that gave no result."""

    place: int  # of its request
    status: Literal["no_evidence", "needs_model", "failed"]


class State(Output):
    turn: Turn
    reading: Reading
    query: str  # the question to answer
    databases: list[DatabaseSource]  # those that this turn may ask
    is_database_down: bool
    chosen: list[str]  # the techniques and optional nodes that are to run
    requests: list[Request]
    rankings: Rankings
    evidence: list[Passage]  # passages; rows are facts, and stay in their rankings
    gaps: list[Gap]
    rounds: int  # of retrieval
    escalated: bool
    next_step: NextStep | None
    ending: Ending | None  # set by an error or an unread constraint, which ends the run
    claims: list[Claim]
    unavailable: list[str]  # chat models that this run has given up on
    read: list[str]  # the sources that it came across, which its steps may name
    basis: Basis  # what its answer rests on
    model: ModelStanding
    starts_over: Annotated[bool, EphemeralValue]  # the next node is the first again


class Opening(Input, State):  # pyright: ignore[reportIncompatibleVariableOverride, reportGeneralTypeIssues]
    """The state as the first node sees it."""

    unknown_keys: Annotated[list[str], EphemeralValue]


def blank_state() -> Update:
    """Every key but `messages`, as a turn begins."""
    execution = Execution(
        status=None, strategy=None, techniques=[], analysis=None, groundedness=None, steps=[], warnings=[]
    )
    lists = ("citations", "unbacked", "chosen", "requests", "rankings", "evidence", "claims", "unavailable")
    lists += ("closest", "databases", "gaps", "read")
    blank = {"answer": "", "execution": execution, "turn": None, "reading": None, "query": "", "rounds": 0}
    return (
        blank
        | {"next_step": None, "ending": None, "escalated": False, "is_database_down": False}
        | {"model": "untried", "basis": {}}
        | {key: [] for key in lists}
    )


def begun_again(state: State) -> Update:
    """A blank state for the same turn, with the log of what has run."""
    turn, blank = state["turn"], blank_state()
    log = {"steps": state["execution"]["steps"], "warnings": state["execution"]["warnings"]}
    again = {"turn": {**turn, "when": as_of(turn["as_of"])}, "execution": blank["execution"] | log}
    return blank | again | {"model": "dropped"}


def kept(state: State) -> list[Passage]:
    """The passages that the answer may use. An enriched or planned search keeps twice as many."""
    is_enriched = state["execution"]["strategy"] != "simple_rag" and not state["turn"]["search_only"]
    is_whole = reads_whole(state) and not state["turn"]["search_only"]
    return state["evidence"][: None if is_whole else state["turn"]["top_k"] * (1 + is_enriched)]


def reads_whole(state: State) -> bool:
    """Whether the search only finds the document, which is then read."""
    return not {"read_document", "read_part", "compare_versions"}.isdisjoint(state["chosen"])


def reads_documents(state: State) -> bool:
    return "plan" not in state["chosen"] or any(step["source"] == "docs" for step in state["requests"][1:])


def results_of(state: State) -> list[Passage]:
    """What each query returned."""
    return [found[0] for found in state["rankings"] if found and found[0]["source"] != "docs"]


def filters_of(state: State) -> dict[str, Any]:
    """The caller's filters and the question's, as one."""
    both = [filters for filters in (state["turn"]["filters"], state["requests"][0]["filter"]) if filters]
    return {"$and": both} if both else {}


def language_of(state: State) -> str:
    analysis = state["execution"]["analysis"]
    return analysis["language"] if analysis else "en"
