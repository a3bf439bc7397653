"""Load each encoder once in a process: its int8 export if it has one, or else the original model."""

import os
import shutil
import threading
import time
from collections.abc import Sequence
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from cachetools import cached

from ...core import ModelError, Settings
from ...core.fallback import with_fallback
from ...core.trace import warn
from ..pytorch import INSTALL_TORCH
from .network import ExportError, Inputs, Kind, Network

# A model moves to the GPU once it has worked on the CPU for as long as torch takes to start. So a small
# ingestion never waits for torch, and none takes much over twice as long as it had to.
START_SECONDS = 15
MANY = 32  # texts; more than a question brings, so that no question waits for torch
AT_ONCE = 512  # texts, after which a long list may move
LEAST_COSINE = 0.95  # between one text's two vectors. The default embedders' are above 0.99

_loading = threading.Lock()  # models load one at a time, but one that is loaded never waits


def load_network(kind: Kind, name: str, settings: Settings) -> Network:
    """The process's one copy of a model. Each use of a model that cannot run as int8 gives a warning."""
    network, problem = _load(kind, name, settings.cache, settings.int8)
    if problem:
        message = f"{name} cannot run as int8: {problem}"
        if not settings.fallbacks:
            raise ModelError(f"{message} Set LASTRO_INT8=false to run it through sentence-transformers.")
        warn(f"{message} It runs through sentence-transformers, which is slower.")
    return network


def run_documents(kind: Kind, name: str, settings: Settings, inputs: Inputs) -> Sequence[np.ndarray]:
    """Long work goes to the original on a GPU, if there is one. Its vectors mix with the export's."""
    network = load_network(kind, name, settings)
    is_export = settings.int8 and not _load(kind, name, settings.cache, True)[1]
    if not (is_export and len(inputs) >= MANY and _may_have_gpu()):
        return network.run(inputs)
    mover = _mover(kind, name, settings.cache)
    parts = (inputs[start : start + AT_ONCE] for start in range(0, len(inputs), AT_ONCE))
    return [output for part in parts for output in mover.run(part, settings)]


class _Mover:
    """Runs one model's export until the GPU is worth starting, and again if the GPU fails."""

    def __init__(self, kind: Kind, name: str, cache: Path) -> None:
        self._name, self._export = name, _load(kind, name, cache, True)[0]
        self._original = partial(_load, kind, name, cache, False)
        self._seconds, self._agrees, self._failed = 0.0, False, False

    def run(self, inputs: Inputs, settings: Settings) -> Sequence[np.ndarray]:
        if self._seconds < START_SECONDS or self._failed or not _has_gpu():
            started = time.perf_counter()
            outputs = self._export.run(inputs)
            self._seconds += time.perf_counter() - started
            return outputs
        return with_fallback(
            lambda: self._on_gpu(inputs),
            lambda: self._give_up(inputs),
            "The model runs on the CPU instead.",
            settings,
        )

    def _on_gpu(self, inputs: Inputs) -> Sequence[np.ndarray]:
        outputs = self._original()[0].run(inputs)
        if not self._agrees:  # the published model may have changed since it was exported
            one, other = outputs[0].ravel(), self._export.run(inputs[:1])[0].ravel()
            lengths = np.linalg.norm(one) * np.linalg.norm(other)
            if not (one.shape == other.shape and one @ other >= LEAST_COSINE * lengths):
                raise ModelError(f"On the GPU, {self._name} gives other vectors than its int8 export.")
            self._agrees = True
        return outputs

    def _give_up(self, inputs: Inputs) -> Sequence[np.ndarray]:
        self._failed = True
        return self._export.run(inputs)


_mover = cache(_Mover)


@cache
def _may_have_gpu() -> bool:
    """What can be told without the seconds that torch takes to start."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not is_hidden and bool(shutil.which("nvidia-smi") and find_spec("sentence_transformers"))


@cache
def _has_gpu() -> bool:
    import torch

    return torch.cuda.is_available()


@cached({}, condition=threading.Condition())
def _load(kind: Kind, name: str, cache: Path, int8: bool) -> tuple[Network, str | None]:
    """The network, and why it is not int8. The imports are here because onnxruntime and torch are slow."""
    problem = None
    with _loading:
        if int8:
            from .int8 import open_export

            try:
                return open_export(kind, name, cache), None
            except ExportError as error:
                problem = str(error)
        try:
            from .original import ORIGINALS
        except ModuleNotFoundError:
            reason = f"{name} cannot run as int8: {problem}" if problem else "LASTRO_INT8 is false."
            raise ModelError(f"{reason} The model needs torch. {INSTALL_TORCH}") from None
        return ORIGINALS[kind](name), problem
