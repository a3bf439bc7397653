"""Turn the `embedder` setting into LangChain `Embeddings`, and call any of them safely."""

import os
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from langchain_core.embeddings import Embeddings

from ...core import LastroError, ModelError, Settings, SettingsError
from ...core.settings_files import export_provider_keys
from ..chat.failures import redact
from .embeddings import LocalEmbeddings, unit

Result = TypeVar("Result")


def open_embeddings(name: str, settings: Settings) -> Embeddings:
    """`provider:model` is one of LangChain's. Anything else is a sentence-transformers model or folder."""
    if not re.match(r"[a-z_]{2,}:", name):
        return LocalEmbeddings(name, settings)
    from langchain.embeddings import init_embeddings

    export_provider_keys()
    options: dict[str, Any] = {}
    if name.startswith(("openai:", "azure_openai:")):
        # Chunks are short, and checking their length would download a tokenizer.
        options = {"check_embedding_ctx_length": False, "timeout": settings.llm_timeout}
        options["max_retries"] = settings.llm_retries
    if settings.embedder_base_url:
        options["base_url"] = settings.embedder_base_url
        if name.startswith("openai:"):
            options["api_key"] = os.environ.get("OPENAI_API_KEY") or "not-needed"
    try:
        return init_embeddings(name, **options)
    except Exception as error:
        problem = _brief(error)
    raise SettingsError(f"Cannot set up the embedder {name} (LASTRO_EMBEDDER): {problem}")


def query_vector(embeddings: Embeddings, text: str) -> np.ndarray:
    return _call(lambda: _checked([embeddings.embed_query(text)], 1)[0])


def document_matrices(embeddings: Embeddings, texts: Sequence[str]) -> list[np.ndarray]:
    """A matrix of unit vectors for each text."""
    if isinstance(embeddings, LocalEmbeddings):
        return embeddings.embed_windows(texts)
    return _call(lambda: list(_checked(embeddings.embed_documents(list(texts)), len(texts))[:, None]))


def _checked(vectors: list[list[float]], count: int) -> np.ndarray:
    matrix = np.array(vectors, np.float32)
    if matrix.ndim != 2 or len(matrix) != count or not matrix.size or not np.isfinite(matrix).all():
        raise ValueError("It did not return one vector of numbers for each text.")
    return unit(matrix)


def _call(action: Callable[[], Result]) -> Result:
    try:
        return action()
    except LastroError:
        raise
    except Exception as error:
        problem = _brief(error)
    # Outside the `except`, so that the provider's exception, which may hold a key, is not chained.
    raise ModelError(f"The embedder failed: {problem} Check its name, key and address with `lastro check`.")


def _brief(error: Exception) -> str:
    if getattr(error, "status_code", None) == 401:
        return "The API key was refused (401)."
    return " ".join(redact(str(error) or type(error).__name__).split())[:400]
