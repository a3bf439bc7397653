"""The graph. A node in brackets runs only when it was chosen.

analyze -> route -+-> direct_answer
                  |
                  +-> [rewrite] -> [self_query] -+-> [list_documents]
                                                 v
     +- [find_document] <- [plan] <- [hyde] <- [multi_query] <- [decompose]
     v
  retrieve -> merge -> rerank -> [read_document | compare_versions | read_part] -> [parent]
     ^                   |              ^                                             |
     +--- [follow_up] <--+              |                                             v
               +------------------------+                 [verify] <- synthesize <- [compress]
"""

from collections.abc import Callable

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer

from ..core import Settings
from ..retrievers.techniques.decompose import decompose
from ..retrievers.techniques.hyde import hyde
from ..retrievers.techniques.multi_query import multi_query
from .nodes.analyze import analyze
from .nodes.compare_versions import compare_versions
from .nodes.compress import compress
from .nodes.direct_answer import direct_answer
from .nodes.find_document import find_document
from .nodes.follow_up import follow_up
from .nodes.list_documents import list_documents
from .nodes.merge import merge
from .nodes.on_requests import on_requests
from .nodes.parent import parent
from .nodes.plan import plan
from .nodes.read_document import read_document
from .nodes.read_part import read_part
from .nodes.rerank import rerank
from .nodes.retrieve import retrieve
from .nodes.rewrite import rewrite
from .nodes.route import route
from .nodes.self_query import self_query
from .nodes.synthesize import synthesize
from .nodes.verify import verify
from .opening import with_opening
from .resources import Parts
from .state import Input, Opening, Output, State
from .steps import Node, has_ended, logged

# In each of these lines, the last node always runs and the others run if they were chosen.
PREPARING = (
    rewrite,
    self_query,
    *map(on_requests, (decompose, multi_query, hyde)),
    plan,
    find_document,
    retrieve,
)
FINISHING = (read_document, compare_versions, read_part, parent, compress, synthesize)
# Besides those that answer, these may call the chat model. If it is down, the run starts over without it.
ASKING = (*(node for node in PREPARING if node is not find_document), follow_up, compress)


def build_graph(
    settings: Settings | None = None,
    *,
    llm: BaseChatModel | None = None,
    llm_fast: BaseChatModel | None = None,
    embeddings: Embeddings | None = None,
    checkpointer: Checkpointer = None,
) -> CompiledStateGraph:
    """The compiled graph. A model given as an object takes the place of its setting."""
    return wired(Parts(settings, llm, llm_fast, embeddings), checkpointer)


def wired(parts: Parts, checkpointer: Checkpointer = None) -> CompiledStateGraph:
    builder = StateGraph(State, input_schema=Input, output_schema=Output)
    builder.add_node("analyze", logged(analyze, parts, first=True), input_schema=Opening)
    for node in (
        route,
        direct_answer,
        list_documents,
        *PREPARING,
        merge,
        rerank,
        follow_up,
        *FINISHING,
        verify,
    ):
        builder.add_node(node.__name__, logged(node, parts))

    def after(source: Node, *line: Node, detour: Callable[[State], bool] | None = None) -> None:
        """Go to the first node of `line` that was chosen, else its last. `detour` decides the first."""
        names = [node.__name__ for node in line]

        def choose(state: State) -> str:
            if has_ended(state):
                return END
            if state.get("starts_over"):
                return "analyze"
            if detour and detour(state):
                return names[0]
            return next((name for name in names[bool(detour) :] if name in state["chosen"]), names[-1])

        builder.add_conditional_edges(
            source.__name__, choose, [*names, END, *["analyze"] * (source in ASKING)]
        )

    builder.add_edge(START, "analyze")
    after(analyze, route)
    after(route, direct_answer, *PREPARING)
    for place, node in enumerate(PREPARING[:-1], start=1):
        after(node, *[list_documents] * (node is self_query), *PREPARING[place:])
    after(retrieve, merge)
    after(merge, rerank)
    after(rerank, follow_up, *FINISHING, detour=_goes_on)
    after(follow_up, retrieve, *FINISHING, detour=_goes_on)
    for place, node in enumerate(FINISHING[:-1], start=1):
        after(node, *FINISHING[place:])
    builder.add_conditional_edges("synthesize", _after_answer, ["verify", "analyze", END])
    for node in (direct_answer, list_documents):
        builder.add_conditional_edges(node.__name__, _after_answer, ["analyze", END])
    builder.add_edge("verify", END)
    return with_opening(builder.compile(checkpointer=checkpointer, name="lastro"), parts)


def _goes_on(state: State) -> bool:
    return state["next_step"] is not None


def _after_answer(state: State) -> str:
    if state.get("starts_over"):
        return "analyze"
    return "verify" if "verify" in state["chosen"] and state["claims"] else END
