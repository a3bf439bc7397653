"""ColBERT's late interaction, added to a ranking as the cross-encoder's opinion is."""

from collections.abc import Sequence

from ...core import Settings
from ...core.evidence import Passage, with_heading
from ...core.fallback import with_fallback
from ...core.trace import ran, warn
from ...index.engines.token_cache import TokenCache
from ...models.encoders.colbert import Colbert, max_sim
from ...models.encoders.defaults import COLBERT_LANGUAGE_WARNING, ENGLISH_COLBERT
from .. import weights
from ..fusion import with_opinions
from ..search import Context, Retrieval, Update


def colbert(retrieval: Retrieval, context: Context) -> Update:
    settings, evidence = context.view.settings, retrieval["evidence"]
    if context.view.colbert:  # the first ranking has ColBERT's opinion already
        ran("colbert")
        return {}
    matches = with_fallback(
        lambda: _matches(evidence[: settings.rerank_depth], settings),
        list,
        "The results were not refined by ColBERT.",
        settings,
    )
    if not matches:
        return {}
    ran("colbert")
    if context.view.snapshot.multilingual and settings.colbert_model == ENGLISH_COLBERT:
        warn(COLBERT_LANGUAGE_WARNING)
    opinions = [weights.COLBERT * (match - weights.COLBERT_TOSS_UP) for match in matches]
    return {"evidence": with_opinions(evidence, opinions)}


def _matches(passages: Sequence[Passage], settings: Settings) -> list[float]:
    """Each passage's MaxSim with the text of the search that found it."""
    queries = [passage.get("query", "") for passage in passages]
    distinct = list(dict.fromkeys(queries))
    questions = dict(zip(distinct, Colbert(settings).embed_questions(distinct), strict=True))
    tokens = TokenCache(settings).vectors([with_heading(passage) for passage in passages])
    return [max_sim(questions[query], vectors) for query, vectors in zip(queries, tokens, strict=True)]
