"""Find a published model's files, and read its settings, tokenizer and weights without transformers."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download, snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError, RemoteEntryNotFoundError
from safetensors import safe_open
from tokenizers import BertWordPieceTokenizer, Tokenizer

from .defaults import MARKERS, TOKEN_LIMITS, card_of
from .network import Card, ExportError, Kind, unavailable

WEIGHTS = "model.safetensors"
# Each kind of encoder that `architecture.py` can build, and the row of its first position.
FIRST_POSITION = {"bert": 0, "distilbert": 0, "camembert": 2, "mpnet": 2, "roberta": 2, "xlm-roberta": 2}

# With every file of the tokenizer, since transformers may later load the model from the same cache.
_SMALL_FILES = ["*config*.json", "modules.json", "*token*.json", "vocab.*", "merges.txt", "*.model"]
_OWNERS = {"embedder": "sentence-transformers", "reranker": "cross-encoder"}
# Some architectures are BERT under other names. Each pair is a part of their name, and BERT's for it.
_SYNONYMS = (
    ("transformer.layer", "encoder.layer"),
    ("attention.q_lin", "attention.self.query"),
    ("attention.k_lin", "attention.self.key"),
    ("attention.v_lin", "attention.self.value"),
    ("attention.out_lin", "attention.output.dense"),
    ("sa_layer_norm", "attention.output.LayerNorm"),
    ("ffn.lin1", "intermediate.dense"),
    ("ffn.lin2", "output.dense"),
    ("output_layer_norm", "output.LayerNorm"),
    ("attention.attn.q", "attention.self.query"),
    ("attention.attn.k", "attention.self.key"),
    ("attention.attn.v", "attention.self.value"),
    ("attention.attn.o", "attention.output.dense"),
    ("attention.LayerNorm", "attention.output.LayerNorm"),
    ("LayerNorm.gamma", "LayerNorm.weight"),
    ("LayerNorm.beta", "LayerNorm.bias"),
)
_CONFIG_SYNONYMS = {
    "n_layers": "num_hidden_layers",
    "n_heads": "num_attention_heads",
    "activation": "hidden_act",
}


class Checkpoint:
    """A model of BERT's family. Any other raises ExportError, before its weights are downloaded."""

    def __init__(self, kind: Kind, name: str) -> None:
        self.kind, self.name = kind, name
        try:
            self.folder, repository = _locate(kind, name)
            config = json.loads((self.folder / "config.json").read_text("utf-8"))
            self.config = {_CONFIG_SYNONYMS.get(key, key): value for key, value in config.items()}
            self._check_architecture()
            if repository:
                self._download_weights(repository)
            self._places = self._find_tensors()
        except ExportError:
            raise
        except Exception as error:  # the hub, its HTTP client and safetensors each have errors of their own
            raise unavailable(name, error) from None

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def __getitem__(self, name: str) -> np.ndarray:
        """A tensor, by BERT's name for it. That of a later module begins with the module's folder."""
        with self._open(name) as file:
            return file.get_tensor(self._places[name][1]).astype(np.float32)

    def blocks(self, name: str, rows: int = 8192) -> Iterator[np.ndarray]:
        """A large tensor, some rows at a time. An open file would keep in memory all that was read of it."""
        key = self._places[name][1]
        with self._open(name) as file:
            count = file.get_slice(key).get_shape()[0]
        for start in range(0, count, rows):
            with self._open(name) as file:
                yield file.get_slice(key)[start : min(start + rows, count)].astype(np.float32)

    def settings(self, file: str) -> Any:
        """What a JSON file of the model holds. Most of them are optional."""
        path = self.folder / file
        return json.loads(path.read_text("utf-8")) if path.exists() else {}

    def positions(self) -> np.ndarray:
        return self["embeddings.position_embeddings.weight"][FIRST_POSITION[self.config["model_type"]] :]

    def card(self) -> Card:
        limit = (
            TOKEN_LIMITS.get(self.name)
            or self.settings("sentence_bert_config.json").get("max_seq_length")
            or self.settings("tokenizer_config.json").get("model_max_length", np.inf)
        )
        prompts = self.settings("config_sentence_transformers.json").get("prompts") or {}
        return card_of(
            self.name, min(limit, len(self.positions())), MARKERS if self.kind == "colbert" else prompts
        )

    def tokenizer(self) -> dict[str, Any]:
        """The tokenizer as JSON. It neither pads nor truncates."""
        if not (published := self.settings("tokenizer.json")):
            if not (words := self.folder / "vocab.txt").exists():
                raise ExportError("its tokenizer cannot run without transformers.")
            lowercase = self.settings("tokenizer_config.json").get("do_lower_case", True)
            published = json.loads(BertWordPieceTokenizer(str(words), lowercase=lowercase).to_str())
        published |= {"padding": None, "truncation": None}
        if self.settings("sentence_bert_config.json").get("do_lower_case"):
            steps = [{"type": "Lowercase"}, *filter(None, [published["normalizer"]])]
            published["normalizer"] = {"type": "Sequence", "normalizers": steps}
        if self.kind == "colbert":
            marked = Tokenizer.from_str(json.dumps(published))
            marked.add_special_tokens(list(MARKERS.values()))
            return json.loads(marked.to_str())
        return published

    def _check_architecture(self) -> None:
        allowed = {
            "model_type": FIRST_POSITION,
            "hidden_act": ["gelu"],
            "position_embedding_type": ["absolute", None],
            "is_decoder": [False, None],
        }
        for key, values in allowed.items():
            if (value := self.config.get(key)) not in values:
                raise ExportError(f"Lastro cannot export a model whose {key} is {value}.")

    def _download_weights(self, repository: str) -> None:
        """Weights that cannot be reached are an error. Those in another format only prevent an export."""
        modules = [module["path"] for module in self.settings("modules.json")]
        for module in ["", *(path for path in modules if path.endswith("_Dense"))]:
            folder = self.folder / module
            if (folder / WEIGHTS).exists():
                continue
            try:
                hf_hub_download(repository, WEIGHTS, subfolder=module, revision=self.folder.name)
            except RemoteEntryNotFoundError:
                pass
            except LocalEntryNotFoundError:
                if not any(file.suffix in (".bin", ".safetensors") for file in folder.glob("*")):
                    raise

    def _find_tensors(self) -> dict[str, tuple[Path, str]]:
        places = {}
        for path in [*self.folder.glob(WEIGHTS), *self.folder.glob(f"*_Dense/{WEIGHTS}")]:
            module = "" if path.parent == self.folder else f"{path.parent.name}."
            with safe_open(path, "numpy") as file:
                places |= {module + _as_in_bert(key): (path, key) for key in file.keys()}  # noqa: SIM118
        return places

    def _open(self, name: str) -> Any:
        if name not in self:
            raise ExportError(f"its {WEIGHTS} is missing, or lacks {name}.")
        return safe_open(self._places[name][0], "numpy")


def _locate(kind: Kind, name: str) -> tuple[Path, str | None]:
    """The model's folder, and its repository, from which weights may have yet to come."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder, None
    # As in sentence-transformers, a name with no owner is first looked for among its own models.
    owned = [f"{_OWNERS[kind]}/{name}"] if kind in _OWNERS and "/" not in name else []
    for repository in (*owned, name):
        if isinstance(weights := try_to_load_from_cache(repository, WEIGHTS), str):
            return Path(weights).parent, repository
    for repository in owned:
        with suppress(HfHubHTTPError, LocalEntryNotFoundError):
            return Path(snapshot_download(repository, allow_patterns=_SMALL_FILES)), repository
    return Path(snapshot_download(name, allow_patterns=_SMALL_FILES)), name


def _as_in_bert(key: str) -> str:
    first, _, rest = key.partition(".")
    key = rest if first in FIRST_POSITION else key
    for theirs, ours in _SYNONYMS:
        key = key.replace(theirs, ours)
    return key
