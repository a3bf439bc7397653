"""Run a model as it was published, on torch. It needs the extra `torch`."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from tokenizers import Encoding, Tokenizer
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer, BertConfig, BertModel, BertPreTrainedModel
from transformers.utils.logging import disable_progress_bar

from ...core import ModelError
from ..pytorch import explaining_gpu_faults
from .defaults import COLBERT_DIMENSIONS, MARKERS, TOKEN_LIMITS, card_of
from .network import Inputs, Kind, unavailable

# The name of each input of a transformer, and the attribute of an Encoding that holds it.
FIELDS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
BATCH = 32  # texts, as in sentence-transformers. Four times as many gain a fifth, for twice the GPU's memory


class Original:
    """A Network on torch, and on the GPU if there is one."""

    loader: Callable[..., Any]

    def __init__(self, name: str) -> None:
        disable_progress_bar()
        self._name = name
        self.model = self._fetch()
        if name in TOKEN_LIMITS:
            self.model.max_seq_length = TOKEN_LIMITS[name]
        self.card = card_of(name, self.model.max_seq_length or 512, self.model.prompts)
        self.tokenizer = _bare_tokenizer(self.model)
        self._running = threading.Lock()  # its tokenizer cannot be shared between threads

    def read(self, text: str) -> str:
        return text

    def run(self, inputs: Inputs) -> Sequence[np.ndarray]:
        with self._running, explaining_gpu_faults(self._name):
            return list(self._run(list(inputs)))

    def _run(self, inputs: list[Any]) -> Iterable[np.ndarray]:
        raise NotImplementedError

    def _fetch(self, *, offline: bool = True) -> Any:
        try:
            with explaining_gpu_faults(self._name):
                return self.loader(self._name, local_files_only=offline)
        except ModelError:
            raise
        except Exception as error:
            if not offline:
                raise unavailable(self._name, error) from None
        return self._fetch(offline=False)  # it may not be downloaded yet; any other fault shows again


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

    def _run(self, inputs: list[Any]) -> list[np.ndarray]:
        # Texts of about the same length share a batch, so that little work goes to padding.
        order = sorted(range(len(inputs)), key=lambda place: len(inputs[place]))
        matrices = {}
        for start in range(0, len(order), BATCH):
            places = order[start : start + BATCH]
            matrices.update(zip(places, self._run_batch([inputs[place] for place in places]), strict=True))
        return [matrices[place] for place in range(len(inputs))]

    @torch.inference_mode()
    def _run_batch(self, encodings: list[Encoding]) -> list[np.ndarray]:
        def padded(field: str) -> torch.Tensor:
            rows = [torch.from_numpy(np.array(getattr(encoding, field))) for encoding in encodings]
            return pad_sequence(rows, batch_first=True).to(self.model.device)

        matrices = self.model({name: padded(field) for name, field in FIELDS.items()}).float().cpu().numpy()
        return [matrix[: len(encoding)] for matrix, encoding in zip(matrices, encodings, strict=True)]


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
