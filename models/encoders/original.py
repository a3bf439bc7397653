"""Run a model as it was published, on torch. An export is made from it, and it runs if there is none."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from tokenizers import Tokenizer
from transformers import AutoTokenizer, BertConfig, BertModel, BertPreTrainedModel
from transformers.utils.logging import disable_progress_bar

from ...core import ModelError
from .defaults import COLBERT_DIMENSIONS, TOKEN_LIMITS, trained_prefixes
from .network import FIELDS, Card, Inputs, Kind

# ColBERT marks questions and documents with these spare tokens of BERT's vocabulary.
MARKERS = {"query": "[unused0]", "document": "[unused1]"}


class Original:
    """A Network on torch, and on the GPU if there is one."""

    loader: Callable[..., Any]
    output: str  # which of the model's outputs is the result

    def __init__(self, name: str, **options: Any) -> None:
        disable_progress_bar()
        self.model = self._fetch(name, options)
        if name in TOKEN_LIMITS:
            self.model.max_seq_length = TOKEN_LIMITS[name]
        prefixes = trained_prefixes(name) | {key: text for key, text in self.model.prompts.items() if text}
        self.card = Card(
            token_limit=int(min(self.model.max_seq_length or 512, 8192)),
            query_prefix=prefixes.get("query", ""),
            document_prefix=prefixes.get("document", prefixes.get("passage", "")),
        )
        self.tokenizer = _bare_tokenizer(self.model)
        self._running = threading.Lock()  # its tokenizer cannot be shared between threads

    def run(self, inputs: Inputs) -> Sequence[np.ndarray]:
        with self._running:
            return list(self._run(list(inputs)))

    def _run(self, inputs: list[Any]) -> Iterable[np.ndarray]:
        raise NotImplementedError

    def _fetch(self, name: str, options: dict[str, Any]) -> Any:
        try:
            return self.loader(name, local_files_only=True, **options)
        except Exception:  # it may not be downloaded yet; any other fault shows again in the second try
            try:
                return self.loader(name, **options)
            except Exception as error:
                cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
                raise ModelError(
                    f"Cannot load the model {name}: {cause} Check its name, and that huggingface.co can be "
                    "reached the first time that it is used; or give the path of a folder that holds it."
                ) from None


class OriginalEmbedder(Original):
    loader = SentenceTransformer
    output = "sentence_embedding"

    def _run(self, inputs: list[Any]) -> np.ndarray:
        return self.model.encode(inputs, prompt="", show_progress_bar=False)


class OriginalReranker(Original):
    loader = CrossEncoder
    output = "scores"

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
        if "linear.weight" in report["missing_keys"]:  # transformers would fill it with random weights
            raise ValueError("It is not a ColBERT checkpoint.")
        self.tokenizer: Any = AutoTokenizer.from_pretrained(name, local_files_only=local_files_only)
        self.tokenizer.add_tokens(list(MARKERS.values()), special_tokens=True)
        self.prompts = MARKERS
        self.max_seq_length = self.weights.config.max_position_embeddings
        self.device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        self.to(self.device).eval()

    def forward(self, features: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        return {"token_embeddings": self.weights.linear(self.weights.bert(**features).last_hidden_state)}


class OriginalColbert(Original):
    loader = ColbertCheckpoint
    output = "token_embeddings"

    @torch.inference_mode()
    def _run(self, inputs: list[Any]) -> Iterator[np.ndarray]:
        for encoding in inputs:
            features = {
                name: torch.tensor([getattr(encoding, field)], device=self.model.device)
                for name, field in FIELDS.items()
            }
            yield self.model(features)[self.output][0].cpu().numpy()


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
