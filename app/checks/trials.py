"""Every step that calls a chat model, and how to reach it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...graph.state import Output
from ...graph.turn import TECHNIQUES
from . import judges
from .sample import FILTERED, QUESTION, SHIPS, TWO_STEPS, UNANSWERED


class Trial(NamedTuple):
    """One run of the graph. Steps with the same trial share it."""

    question: str
    technique: str | None = None
    setting: tuple[str, object] | None = None
    search_only: bool = True
    strategy: str = "simple_rag"

    @property
    def request(self) -> dict[str, Any]:
        """Every other technique is off, so that a failure is this step's own."""
        return {
            "question": self.question,
            "strategy": self.strategy,
            "search_only": self.search_only,
            "techniques": {name: name == self.technique for name in TECHNIQUES},
        }


class ModelStep(NamedTuple):
    name: str
    node: str  # where its model call is logged
    trial: Trial
    judge: Callable[[Output], str]
    untried: str | None = None  # why a sound model may not reach it


_ANSWERED = Trial(QUESTION, "verify", search_only=False)
_SPLIT = Trial(TWO_STEPS, "decompose")
_ABSTRACTED = Trial(QUESTION, "compress", ("compression", "abstractive"))
_SELECTED = Trial(QUESTION, "compress", ("compression", "selective"))
_REFINED = Trial(QUESTION, setting=("synthesis", "refine"), search_only=False)
_DECLINED = Trial(UNANSWERED, setting=("top_k", 1), search_only=False)
_GREETED = Trial("Hello!", search_only=False, strategy="direct_answer")
_PLANNED = Trial(SHIPS, strategy="multi_backend_agent")
_INDEPENDENT = "no sub-query waited for another's result"

STEPS = (
    ModelStep("analysis", "analyze", _ANSWERED, judges.analysis),
    ModelStep("rewrite", "rewrite", Trial(QUESTION, "rewrite"), judges.wordings),
    ModelStep("self_query", "self_query", Trial(FILTERED, "self_query"), judges.filter_of),
    ModelStep("decompose", "decompose", _SPLIT, judges.sub_queries),
    ModelStep("resolve", "follow_up", _SPLIT, judges.resolution, _INDEPENDENT),
    ModelStep("multi_query", "multi_query", Trial(QUESTION, "multi_query"), judges.wordings),
    ModelStep("hyde", "hyde", Trial(QUESTION, "hyde"), judges.search),
    ModelStep("compress", "compress", _ABSTRACTED, judges.search),
    ModelStep("select", "compress", _SELECTED, judges.search),
    ModelStep("cited answer", "synthesize", _ANSWERED, judges.answer),
    ModelStep("verify", "verify", _ANSWERED, judges.verdicts, "no sentence passed the local checks"),
    ModelStep("outline", "synthesize", _DECLINED, judges.refusal),
    ModelStep("refine", "synthesize", _REFINED, judges.answer),
    ModelStep("plan", "plan", _PLANNED, judges.plan, "the analysis named only one source"),
    ModelStep("query", "retrieve", _PLANNED, judges.rows),
    ModelStep("direct answer", "direct_answer", _GREETED, lambda _: "It replied."),
)
# What the model writes at ingestion: each prompt, with the setting that turns it on.
INDEX_STEPS = {"doc2query": "doc2query", "summary": "summaries", "extract": "extract"}
