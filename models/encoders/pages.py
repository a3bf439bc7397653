"""ColPali and its kin: a vector for each patch of a page's picture, and for each token of a question."""

import threading
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
from cachetools import cached

from ...core import ModelError
from ..pytorch import INSTALL_TORCH, explaining_gpu_faults
from .network import first_line, unavailable

ARCHITECTURES = ("colpali", "colqwen2", "colmodernvbert")  # those that transformers has a retrieval class for
PAGES_AT_ONCE = 4  # a page is about a thousand tokens, so more would mostly cost memory

_OTHER_FORMAT = (
    "The page encoder {name} is not a whole ColPali, ColQwen2 or ColModernVBert checkpoint in the format of "
    "transformers. Name one that is, such as vidore/colqwen2-v1.0-hf."
)


class PageEncoder:
    """A model by its hub name or folder. It loads once in a process, on a GPU if there is one."""

    def __init__(self, name: str) -> None:
        self.name = name

    def embed_questions(self, texts: Sequence[str]) -> list[np.ndarray]:
        """For each question, a unit vector for every token, with those that the model adds to expand it."""
        return self._run("process_queries", list(texts))

    def embed_pictures(self, pictures: Sequence[bytes]) -> list[np.ndarray]:
        """For each picture, a unit vector for every patch."""
        from PIL import Image

        batches = (pictures[at : at + PAGES_AT_ONCE] for at in range(0, len(pictures), PAGES_AT_ONCE))
        opened = ([Image.open(BytesIO(picture)) for picture in batch] for batch in batches)
        return [matrix for batch in opened for matrix in self._run("process_images", batch)]

    def _run(self, method: str, inputs: list[Any]) -> list[np.ndarray]:
        processor, network, running = _load(self.name)
        import torch

        try:
            with running, explaining_gpu_faults(self.name), torch.inference_mode():
                batch = getattr(processor, method)(inputs).to(network.device)
                batch.pop("labels", None)  # some processors add these, for training
                rows = zip(network(**batch).embeddings, batch["attention_mask"], strict=True)
                return [vectors[mask.bool()].float().cpu().numpy() for vectors, mask in rows]
        except (RuntimeError, ValueError, IndexError) as error:
            raise ModelError(f"The page encoder {self.name} failed: {first_line(error)}") from None


@cached({}, condition=threading.Condition())
def _load(name: str) -> tuple[Any, Any, threading.Lock]:
    """The processor, the network, and a lock, since a tokenizer cannot be shared between threads."""
    try:
        import torch  # noqa: F401
        from transformers.utils.logging import disable_progress_bar
    except ImportError:
        raise ModelError(f"The page encoder needs torch. {INSTALL_TORCH}") from None
    disable_progress_bar()
    try:
        try:
            return *_read(name, offline=True), threading.Lock()  # once downloaded, it needs no network
        except OSError:
            return *_read(name, offline=False), threading.Lock()
    except ModelError:
        raise
    except Exception as error:
        raise unavailable(name, error) from None


def _read(name: str, *, offline: bool) -> tuple[Any, Any]:
    import torch
    from transformers import AutoModelForPreTraining, AutoProcessor, PreTrainedConfig
    from transformers.utils.hub import cached_file

    # The makers' own checkpoints are adapters, or have the configuration of the model that they came from.
    try:
        cached_file(name, "adapter_config.json", local_files_only=offline)
        kind = None
    except OSError:
        cached_file(name, "config.json", local_files_only=offline)
        kind = PreTrainedConfig.get_config_dict(name, local_files_only=offline)[0].get("model_type")
    if kind not in ARCHITECTURES:
        raise ModelError(_OTHER_FORMAT.format(name=name))
    # Half precision is emulated on most CPUs, and several times slower there.
    device, dtype = ("cuda", "auto") if torch.cuda.is_available() else ("cpu", torch.float32)
    # This is the one Auto class that leads to all three retrieval classes.
    network, loading = AutoModelForPreTraining.from_pretrained(
        name, dtype=dtype, local_files_only=offline, output_loading_info=True
    )
    if loading["missing_keys"]:  # they would be left random, and every search would be noise
        raise ModelError(_OTHER_FORMAT.format(name=name))
    with explaining_gpu_faults(name):
        return AutoProcessor.from_pretrained(name, local_files_only=offline), network.to(device)
