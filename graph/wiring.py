"""The graph.

analyze -> route -+-> direct_answer
                  +-> retrieve -> merge -> rerank -> synthesize
"""

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer

from ..core import Settings
from .nodes.analyze import analyze
from .nodes.direct_answer import direct_answer
from .nodes.merge import merge
from .nodes.rerank import rerank
from .nodes.retrieve import retrieve
from .nodes.route import route
from .nodes.synthesize import synthesize
from .parts import Parts
from .state import Input, Opening, Output, State
from .steps import logged


def build_graph(
    settings: Settings | None = None,
    *,
    llm: BaseChatModel | None = None,
    llm_fast: BaseChatModel | None = None,
    embeddings: Embeddings | None = None,
    checkpointer: Checkpointer = None,
) -> CompiledStateGraph:
    """The compiled graph. A model given as an object takes the place of its setting."""
    parts = Parts(settings, llm, llm_fast, embeddings)
    builder = StateGraph(State, input_schema=Input, output_schema=Output)
    builder.add_node("analyze", logged(analyze, parts, first=True), input_schema=Opening)
    for node in (route, direct_answer, retrieve, merge, rerank, synthesize):
        builder.add_node(node.__name__, logged(node, parts))

    builder.add_edge(START, "analyze")
    builder.add_edge("analyze", "route")
    builder.add_conditional_edges("route", _by_strategy, ["direct_answer", "retrieve"])
    builder.add_edge("direct_answer", END)
    builder.add_edge("retrieve", "merge")
    builder.add_edge("merge", "rerank")
    builder.add_edge("rerank", "synthesize")
    builder.add_edge("synthesize", END)
    return builder.compile(checkpointer=checkpointer, name="lastro")


def _by_strategy(state: State) -> str:
    return "direct_answer" if state["execution"]["strategy"] == "direct_answer" else "retrieve"
