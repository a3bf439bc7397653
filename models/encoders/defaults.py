"""Which encoders `auto` means, and what is known about particular models."""

import re
from collections.abc import Mapping

from ...core import Settings
from .network import Card

ENGLISH_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"

ENGLISH_COLBERT = Settings.model_fields["colbert_model"].default
COLBERT_LANGUAGE_WARNING = (
    f"{ENGLISH_COLBERT} reads only English, and many of the documents are not in English."
)
COLBERT_DIMENSIONS = 128
# ColBERT marks questions and documents with these spare tokens of BERT's vocabulary.
MARKERS = {"query": "[unused0]", "document": "[unused1]"}

# Published copies of these models give different limits. One of 128 would cut most Portuguese chunks short.
TOKEN_LIMITS = {ENGLISH_EMBEDDER: 256, MULTILINGUAL_EMBEDDER: 256}


def full_name(name: str) -> str:
    """The hub's name for a default model that was given without its owner."""
    known = (ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER, ENGLISH_RERANKER, MULTILINGUAL_RERANKER)
    return next((model for model in known if model.endswith("/" + name)), name)


def card_of(name: str, token_limit: float, prompts: Mapping[str, str]) -> Card:
    """A model's card, from the limit and the prompts that its files give."""
    prefixes = trained_prefixes(name) | {key: text for key, text in prompts.items() if text}
    return Card(
        token_limit=int(min(token_limit, 8192)),
        query_prefix=prefixes.get("query", ""),
        document_prefix=prefixes.get("document", prefixes.get("passage", "")),
    )


def trained_prefixes(name: str) -> dict[str, str]:
    """E5 models need these prefixes, but their configuration files do not say so."""
    if re.search(r"(^|[/-])e5-(small|base|large)(?!.*instruct)", name.lower()):
        return {"query": "query: ", "document": "passage: "}
    return {}
