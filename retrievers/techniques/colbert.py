"""ColBERT's late interaction, added to a ranking as the cross-encoder's opinion is."""

from collections.abc import Sequence

from ...core import Settings
from ...core.evidence import Passage, in_context
from ...core.fallback import with_fallback
from ...core.trace import ran, warn
from ...index.engines.token_cache import TokenCache
from ...index.view import View
from ...models.encoders.colbert import Colbert, max_sim
from ..fusion import with_opinions
from ..hybrid import HybridRetriever

ENGLISH_MODEL = Settings.model_fields["colbert_model"].default
# MaxSim is about this for a passage that may or may not answer, so the opinion is 0 there, as a logit is.
TOSS_UP = 0.58
WEIGHT = 10.0


class ColbertRetriever(HybridRetriever):
    """Hybrid search, with its top refined by ColBERT."""

    def _refine(self, evidence: list[Passage], question: str, view: View) -> list[Passage]:
        return with_colbert(view, evidence)


def with_colbert(view: View, evidence: Sequence[Passage]) -> list[Passage]:
    """Refine the top of a ranking, each passage against the `query` that found it."""
    settings, top = view.settings, evidence[: view.settings.rerank_depth]
    if not top:
        return []
    matches = with_fallback(
        lambda: _matches(top, settings), list, "The results were not refined by ColBERT.", settings
    )
    if not matches:
        return list(evidence)
    ran("colbert")
    if view.snapshot.multilingual and settings.colbert_model == ENGLISH_MODEL:
        warn(f"{ENGLISH_MODEL} reads only English, and many of the documents are not in English.")
    return with_opinions(evidence, [WEIGHT * (match - TOSS_UP) for match in matches])


def _matches(evidence: Sequence[Passage], settings: Settings) -> list[float]:
    queries = [found.get("query", "") for found in evidence]
    distinct = list(dict.fromkeys(queries))
    questions = dict(zip(distinct, Colbert(settings).embed_questions(distinct), strict=True))
    texts = [in_context(found["passage"], found["metadata"]) for found in evidence]
    passages = TokenCache(settings).vectors(texts)
    return [max_sim(questions[query], passage) for query, passage in zip(queries, passages, strict=True)]
