"""Load each encoder once in a process: its int8 export if it has one, or else the original model."""

import threading
from pathlib import Path

from cachetools import cached

from ...core import ModelError, Settings
from ...core.trace import warn
from .network import Kind, Network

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


@cached({}, condition=threading.Condition())
def _load(kind: Kind, name: str, cache: Path, int8: bool) -> tuple[Network, str | None]:
    """The network, and why it is not int8. The imports are here because onnxruntime and torch are slow."""
    problem = None
    with _loading:
        if int8:
            from .int8 import ExportError, open_export

            try:
                return open_export(kind, name, cache), None
            except ExportError as error:
                problem = str(error)
        from .original import ORIGINALS

        return ORIGINALS[kind](name), problem
