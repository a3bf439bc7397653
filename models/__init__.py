"""Encoders and chat models. Importing this folder loads none of them."""

import os

# The libraries read these when they are imported. Nothing leaves the machine unless the user asks.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

from .encoders.embeddings import LocalEmbeddings
from .encoders.reranker import Reranker

__all__ = ["LocalEmbeddings", "Reranker"]
