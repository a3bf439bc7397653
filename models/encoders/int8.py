"""Run an int8 ONNX export from the user's cache. Once it is made, it needs no download."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from filelock import FileLock
from tokenizers import Encoding

from ...core import ModelError
from ...core.progress import announce
from .network import Card, ExportError, Feed, Inputs, Kind, workers
from .unigram import open_tokenizer

EXPORT_VERSION = 4  # raise it when export.py makes something different
MODEL, WEIGHTS, WORDS, RESULT = "model.onnx", "weights.bin", "words.npy", "result.json"

Given = str | tuple[str, str] | Encoding | Feed


class Reader:
    """Turns a text into what an export's graph takes."""

    def __init__(self, folder: Path, card: Card) -> None:
        self.card = card
        self.tokenizer = open_tokenizer(folder)
        # Most of a multilingual model is this table, and a text needs few of its rows.
        self._words = np.load(folder / WORDS, mmap_mode="r")

    def feed(self, given: Given) -> Feed:
        if isinstance(given, dict):
            return given
        texts = (given,) if isinstance(given, str) else given
        encoding = self._encode(texts) if isinstance(texts, tuple) else texts
        rows = np.asarray(self._words).take(encoding.ids)
        return {
            "states": (rows["levels"] * rows["step"][:, None])[None],
            "types": np.array(encoding.type_ids, np.int64),
            "attended": np.array([sum(encoding.attention_mask)], np.int64),
        }

    def _encode(self, texts: tuple[str, ...]) -> Encoding:
        """Tokenise a text or a pair, shortening the longer side to fit."""
        sides = [self.tokenizer.encode(text, add_special_tokens=False) for text in texts]
        room = self.card.token_limit - self.tokenizer.num_special_tokens_to_add(len(sides) == 2)
        for done, side in enumerate(sorted(sides, key=len)):
            side.truncate(room // (len(sides) - done))
            room -= len(side)
        return self.tokenizer.post_process(sides[0], sides[1] if len(sides) == 2 else None)


class Int8Network:
    """A Network on onnxruntime."""

    def __init__(self, folder: Path, card: Card) -> None:
        self._reader = Reader(folder, card)
        self._session = open_session(folder / MODEL)
        self.card, self.tokenizer = card, self._reader.tokenizer

    def read(self, text: str) -> Feed:
        return self._reader.feed(text)

    def run(self, inputs: Inputs) -> Sequence[np.ndarray]:
        # Each text runs alone, on one core. So no work goes to padding, and a text's result does not
        # depend on its neighbours, as it would in a batch, which is quantised as a whole.
        if len(inputs) == 1:
            return [self._run_one(inputs[0])]
        # The longest texts start first, so that the cores finish together.
        order = sorted(range(len(inputs)), key=lambda place: -_size(inputs[place]))
        running = {place: workers().submit(self._run_one, inputs[place]) for place in order}
        try:
            return [running[place].result() for place in range(len(inputs))]
        finally:
            for future in running.values():  # after Ctrl-C, or a failure
                future.cancel()

    def _run_one(self, given: Given) -> np.ndarray:
        return run_session(self._session, self._reader.feed(given))[0][0]


def open_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # its errors are raised too
    # The graph is written with its quickest operators. What onnxruntime would fuse them into is slower.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def run_session(session: onnxruntime.InferenceSession, feed: Feed) -> list[np.ndarray]:
    wanted = {entry.name: feed[entry.name] for entry in session.get_inputs()}
    return [np.asarray(output) for output in session.run(None, wanted)]


def _size(given: Given) -> int:
    return sum(map(len, given)) if isinstance(given, tuple) else len(given)


def open_export(kind: Kind, name: str, cache_folder: Path) -> Int8Network:
    """Open a model's export, making it first if it is missing or damaged."""
    folder = cache_folder / "encoders" / _folder_name(kind, name)
    if network := _open(folder):
        return network
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if network := _open(folder):  # another process made it meanwhile
                return network
            _export(kind, name, folder)
    except OSError as error:
        raise ExportError(
            f"the cache cannot be written ({error}); choose another with LASTRO_CACHE."
        ) from None
    if network := _open(folder):
        return network
    raise ExportError("its export does not open.")


def _open(folder: Path) -> Int8Network | None:
    """The export, or None if it has to be made. Raises ExportError if an earlier try was refused."""
    try:
        result = json.loads((folder / RESULT).read_text("utf-8"))
        if "refused" not in result:
            return Int8Network(folder, Card(**result["card"]))
        refusal = result["refused"]
    except Exception:  # missing or damaged; onnxruntime and tokenizers raise no narrower type
        return None
    raise ExportError(f"{refusal} Delete {folder} to try again.")


def _export(kind: Kind, name: str, folder: Path) -> None:
    """Export in a process of its own, so that this one keeps none of the memory that it takes."""
    announce(f"Preparing {name}. This happens once, and downloads the model if needed.")
    draft = Path(f"{folder}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        command = [sys.executable, "-P", "-m", f"{__package__}.export", kind, name, str(draft)]
        run = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if run.returncode:
            last_line = (run.stderr.strip().splitlines() or [f"exit status {run.returncode}"])[-1]
            raise ExportError(f"its export failed ({last_line}).")
        if unavailable := json.loads((draft / RESULT).read_text("utf-8")).get("unavailable"):
            raise ModelError(unavailable)
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _folder_name(kind: Kind, name: str) -> str:
    identity = [EXPORT_VERSION, kind, name]
    if (path := Path(name)).is_dir():  # a model in a folder can be trained again under the same name
        identity += [
            str(path.resolve()),
            max((file.stat().st_mtime_ns for file in path.iterdir()), default=0),
        ]
    readable = re.sub(r"[^\w.-]", "_", path.name)
    return f"{readable}-{hashlib.sha256(repr(identity).encode()).hexdigest()[:10]}"
