"""Turn the `embedder` setting into LangChain `Embeddings`, and call any of them.

A call gives unit vectors, or a ModelError that holds no key.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from langchain_core.embeddings import Embeddings

from ...core import LastroError, ModelError, Settings, SettingsError
from ...core.settings import export_provider_keys
from ..chat.tokens import estimate_tokens
from ..credentials import azure_options, openai_options, own_key, redact
from .embeddings import LocalEmbeddings, unit

Result = TypeVar("Result")

_BAD_INPUT = (400, 413, 422)  # HTTP statuses


class RefusalError(ModelError):
    """The provider blames the request. Some say that of a wrong key too, so try a harmless text to tell."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason  # in the provider's words


def open_embeddings(name: str, settings: Settings) -> Embeddings:
    """`provider:model` is one of LangChain's. Anything else is a sentence-transformers model or folder."""
    if not re.match(r"[a-z_]{2,}:", name):
        return LocalEmbeddings(name, settings)
    from langchain.embeddings import init_embeddings

    export_provider_keys()
    options = _options(name.partition(":")[0], settings)
    try:
        return init_embeddings(name, **options)
    except Exception as error:
        problem = _brief(error, settings)
    raise SettingsError(f"Cannot set up the embedder {name} (LASTRO_EMBEDDER): {problem}")


def _options(provider: str, settings: Settings) -> dict[str, Any]:
    address, key = settings.embedder_base_url, settings.embedder_api_key
    if address and provider == "ollama":  # its client has no field for a key
        headers = {"Authorization": f"Bearer {own_key(key).get_secret_value()}"}
        return {"base_url": address, "client_kwargs": {"headers": headers}}
    if provider not in ("openai", "azure_openai"):
        return {"base_url": address, "api_key": own_key(key)} if address else {}
    # Chunks are short anyway, and to check their length LangChain would download a tokenizer.
    options: dict[str, Any] = {
        "check_embedding_ctx_length": False,
        "timeout": settings.llm_timeout,
        "max_retries": settings.llm_retries,
    }
    if provider == "azure_openai":
        return options | azure_options(address, key)
    return options | openai_options(address, key, "LASTRO_EMBEDDER_BASE_URL")


def query_vector(embeddings: Embeddings, text: str) -> np.ndarray:
    return _call(embeddings, lambda: _checked([embeddings.embed_query(text)], 1)[0])


def document_matrices(embeddings: Embeddings, texts: Sequence[str]) -> list[np.ndarray]:
    """A matrix of unit vectors for each text."""
    if isinstance(embeddings, LocalEmbeddings):
        return embeddings.embed_windows(texts)
    return _call(
        embeddings, lambda: list(_checked(embeddings.embed_documents(list(texts)), len(texts))[:, None])
    )


def count_tokens(embeddings: Embeddings, text: str) -> int:
    """Count with the model's own tokenizer if it runs here, and otherwise estimate on the high side."""
    return embeddings.count_tokens(text) if isinstance(embeddings, LocalEmbeddings) else estimate_tokens(text)


def _checked(vectors: list[list[float]], count: int) -> np.ndarray:
    matrix = np.array(vectors, np.float32)
    if matrix.ndim != 2 or len(matrix) != count or not matrix.size or not np.isfinite(matrix).all():
        raise ValueError("It did not return one vector of numbers for each text.")
    return unit(matrix)


def _call(embeddings: Embeddings, action: Callable[[], Result]) -> Result:
    try:
        return action()
    except LastroError:
        raise
    except Exception as error:
        problem, status = _brief(error, embeddings), _status_of(error)
    # Outside the `except`, so that the provider's exception, which may hold a key, is not chained.
    message = f"The embedder failed: {problem} Check its name, key and address with `lastro check`."
    raise RefusalError(message, problem) if status in _BAD_INPUT else ModelError(message)


def _status_of(error: BaseException | None) -> int | None:
    """The HTTP status, which a client keeps on its error or its response, and an integration may wrap."""
    if error is None:
        return None
    status = getattr(error, "status_code", None) or getattr(
        getattr(error, "response", None), "status_code", None
    )
    return status or _status_of(error.__cause__)


def _brief(error: Exception, holder: object) -> str:
    if _status_of(error) == 401:
        return "The API key was refused (401). LASTRO_EMBEDDER_BASE_URL gets LASTRO_EMBEDDER_API_KEY."
    return " ".join(redact(str(error) or type(error).__name__, holder).split())[:400]
