"""A ColBERT checkpoint on torch, in the shape that `original.py` expects of a sentence-transformers model."""

from collections.abc import Mapping
from typing import Any

import torch
from transformers import AutoTokenizer, BertConfig, BertModel, BertPreTrainedModel

from .colbert import DIMENSIONS

# The paper's [Q] and [D] are these spare tokens of BERT's vocabulary.
MARKERS = {"query": "[unused0]", "document": "[unused1]"}


class _Weights(BertPreTrainedModel):
    def __init__(self, config: BertConfig) -> None:
        super().__init__(config)
        self.bert = BertModel(config)
        self.linear = torch.nn.Linear(config.hidden_size, DIMENSIONS, bias=False)
        self.post_init()


class ColbertCheckpoint(torch.nn.Module):
    """BERT, then a linear projection of each token."""

    def __init__(
        self,
        name: str,
        local_files_only: bool = False,
        device: str | None = None,
        model_kwargs: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        loaded: Any = _Weights.from_pretrained(
            name, local_files_only=local_files_only, output_loading_info=True, **(model_kwargs or {})
        )
        self.weights, report = loaded
        if "linear.weight" in report["missing_keys"]:  # it would be left random
            raise ValueError("It is not a ColBERT checkpoint.")
        self.tokenizer: Any = AutoTokenizer.from_pretrained(name, local_files_only=local_files_only)
        self.tokenizer.add_tokens(list(MARKERS.values()), special_tokens=True)
        self.prompts = MARKERS
        self.max_seq_length = self.weights.config.max_position_embeddings
        self.device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        self.to(self.device).eval()

    def forward(self, features: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        return {"token_embeddings": self.weights.linear(self.weights.bert(**features).last_hidden_state)}
