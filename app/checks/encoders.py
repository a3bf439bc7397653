"""Check the embedders and the rerankers. `view` is the user's index, or None while that is empty."""

from ...core import ModelError, Settings
from ...index.embedders import resolve
from ...index.store import Store
from ...index.view import View
from ...models import Reranker
from ...models.encoders.colbert import Colbert, max_sim
from ...models.encoders.defaults import full_name
from ...models.encoders.providers import open_embeddings, query_vector
from .sample import ANSWER, ASIDE, QUESTION


def check_embedder(settings: Settings, view: View | None) -> str:
    """Those that are set, and those that the index was built with."""
    sizes = {each.name: len(view.embed(each, QUESTION)) for each in view.embedders} if view else {}
    for name in (embedder_name(settings, view), *map(full_name, settings.extra_embedders)):
        if name not in sizes:
            sizes[name] = len(query_vector(open_embeddings(name, settings), QUESTION))
    return " ".join(f"{name} gives {size} dimensions." for name, size in sizes.items())


def check_reranker(settings: Settings, view: View | None) -> str:
    reranker = reranker_of(settings, view)
    right, wrong = reranker.score([(QUESTION, ANSWER), (QUESTION, ASIDE)])
    if not right > wrong:
        raise ModelError(f"{reranker.model} cannot tell which passage answers. Set another LASTRO_RERANKER.")
    return f"{reranker.model} ranks the right passage first."


def check_colbert(settings: Settings) -> str:
    colbert, name = Colbert(settings), settings.colbert_model
    [question], (right, wrong) = colbert.embed_questions([QUESTION]), colbert.embed_passages([ANSWER, ASIDE])
    if not max_sim(question, right) > max_sim(question, wrong):
        raise ModelError(f"{name} cannot tell which passage answers. Set another LASTRO_COLBERT_MODEL.")
    return f"{name} ranks the right passage first."


def embedder_name(settings: Settings, view: View | None) -> str:
    if view and settings.embedder == "auto":
        return view.embedders[0].name
    return resolve(settings.embedder, multilingual=False)


def reranker_of(settings: Settings, view: View | None) -> Reranker:
    return view.reranker if view else Store(settings, None).reranker(multilingual=False)
