"""Try each configured part, and say what to fix."""

from collections.abc import Callable, Iterator
from functools import partial

from ...core import Settings, SettingsError
from ...index import Index
from .components import (
    Finding,
    attempt,
    check_catalog,
    check_colbert,
    check_databases,
    check_embedder,
    check_fields,
    check_home,
    check_keywords,
    check_prompts,
    check_reranker,
    check_techniques,
    check_vectors,
)
from .model_steps import check_model_steps


def run_checks(read_settings: Callable[[], Settings]) -> Iterator[Finding]:
    """One finding for each part, as soon as it is known."""
    try:
        settings = read_settings()
    except SettingsError as error:
        yield Finding("settings", "failed", str(error))
        return
    yield Finding("settings", "ok", "They are valid.")

    index = Index(settings)
    yield attempt("home", partial(check_home, settings.home))
    yield (catalog := attempt("catalog", partial(check_catalog, index)))
    view = index.view() if catalog.status != "failed" and index.status()["chunks"] else None
    if view:
        yield attempt("vector index", partial(check_vectors, view))
        yield attempt("keyword index", partial(check_keywords, view))
    yield attempt("embedder", partial(check_embedder, settings, view))
    yield attempt("reranker", partial(check_reranker, settings, view))
    if settings.techniques.get("colbert"):
        yield attempt("colbert", partial(check_colbert, settings))
    if settings.techniques:
        yield attempt("techniques", partial(check_techniques, settings))
    if settings.fields and catalog.status != "failed":
        yield attempt("fields", partial(check_fields, settings, view))
    yield from check_databases(settings)
    yield attempt("prompts", partial(check_prompts, settings))
    yield from check_model_steps(settings, view)
