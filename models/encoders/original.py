"""Run a model as it was published, on torch. It needs the extra `torch`."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from tokenizers import Tokenizer
from transformers import AutoTokenizer, BertConfig, BertModel, BertPreTrainedModel
from transformers.utils.logging import disable_progress_bar

from .defaults import COLBERT_DIMENSIONS, MARKERS, TOKEN_LIMITS, card_of
from .network import Inputs, Kind, unavailable

# The name of each input of a transformer, and the attribute of an Encoding that holds it.
FIELDS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}


class Original:
    """A Network on torch, and on the GPU if there is one."""

    loader: Callable[..., Any]

    def __init__(self, name: str) -> None:
        disable_progress_bar()
        self.model = self._fetch(name)
        if name in TOKEN_LIMITS:
            self.model.max_seq_length = TOKEN_LIMITS[name]
        self.card = card_of(name, self.model.max_seq_length or 512, self.model.prompts)
        self.tokenizer = _bare_tokenizer(self.model)
        self._running = threading.Lock()  # its tokenizer cannot be shared between threads

    def read(self, text: str) -> str:
        return text

    def run(self, inputs: Inputs) -> Sequence[np.ndarray]:
        with self._running:
            return list(self._run(list(inputs)))

    def _run(self, inputs: list[Any]) -> Iterable[np.ndarray]:
        raise NotImplementedError

    def _fetch(self, name: str) -> Any:
        try:
            return self.loader(name, local_files_only=True)
        except Exception:  # it may not be downloaded yet; any other fault shows again in the second try
            try:
                return self.loader(name)
            except Exception as error:
                raise unavailable(name, error) from None


class OriginalEmbedder(Original):
    loader = SentenceTransformer

    def _run(self, inputs: list[Any]) -> np.ndarray:
        return self.model.encode(inputs, prompt="", show_progress_bar=False)


class OriginalReranker(Original):
    loader = CrossEncoder

    def _run(self, inputs: list[Any]) -> np.ndarray:
        logits = self.model.predict(inputs, activation_fn=torch.nn.Identity(), show_progress_bar=False)
        return logits.reshape(len(inputs), -1)


class _Weights(BertPreTrainedModel):
    def __init__(self, config: BertConfig) -> None:
        super().__init__(config)
        self.bert = BertModel(config)
        self.linear = torch.nn.Linear(config.hidden_size, COLBERT_DIMENSIONS, bias=False)
        self.post_init()


class ColbertCheckpoint(torch.nn.Module):
    """BERT and a linear projection of each token, with the attributes of a sentence-transformers model."""

    def __init__(self, name: str, local_files_only: bool = False) -> None:
        super().__init__()
        loaded: Any = _Weights.from_pretrained(
            name, local_files_only=local_files_only, output_loading_info=True
        )
        self.weights, report = loaded
        if "linear.weight" in report["missing_keys"]:  # transformers would fill it with random weights
            raise ValueError("It is not a ColBERT checkpoint.")
        self.tokenizer: Any = AutoTokenizer.from_pretrained(name, local_files_only=local_files_only)
        self.tokenizer.add_tokens(list(MARKERS.values()), special_tokens=True)
        self.prompts = MARKERS
        self.max_seq_length = self.weights.config.max_position_embeddings
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.to(self.device).eval()

    def forward(self, features: Mapping[str, torch.Tensor]) -> torch.Tensor:
        return self.weights.linear(self.weights.bert(**features).last_hidden_state)


class OriginalColbert(Original):
    loader = ColbertCheckpoint

    @torch.inference_mode()
    def _run(self, inputs: list[Any]) -> Iterator[np.ndarray]:
        for encoding in inputs:
            features = {
                name: torch.tensor([getattr(encoding, field)], device=self.model.device)
                for name, field in FIELDS.items()
            }
            yield self.model(features)[0].cpu().numpy()


ORIGINALS: dict[Kind, type[Original]] = {
    "embedder": OriginalEmbedder,
    "reranker": OriginalReranker,
    "colbert": OriginalColbert,
}


def _bare_tokenizer(model: Any) -> Tokenizer | None:
    """A copy of the model's tokenizer that needs no transformers, and neither pads nor truncates."""
    backend = getattr(model.tokenizer, "backend_tokenizer", None)
    if backend is None:
        return None
    tokenizer = Tokenizer.from_str(backend.to_str())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
