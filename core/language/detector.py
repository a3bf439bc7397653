"""Load py3langid, the statistical detector that `detection.py` asks when a text's words leave doubt.

Unpacking its model takes over half a second and 80 MB. So the part for Lastro's languages is kept unpacked in
the cache, where a later process reads only the few pages that its texts need.
"""

import os
import threading
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

_PARTS = ("weights", "priors", "languages", "moves", "rows", "features")

_folder: Path | None = None
_loading = threading.Lock()


def keep_detector_in(cache_folder: Path) -> None:
    """A process has one detector, since any rule may ask for a language, and few have the settings."""
    global _folder
    _folder = cache_folder


def detector_of(languages: tuple[str, ...]) -> Any:
    """The detector, or None on a full disk, since it unpacks into a temporary file."""
    with _loading:
        return _load(languages)


@cache
def _load(languages: tuple[str, ...]) -> Any:
    from py3langid import __version__

    folder = _folder and _folder / f"py3langid-{__version__}-{'-'.join(languages)}"
    if folder:
        with suppress(OSError, ValueError, EOFError):  # it is not there yet, or is cut short
            return _detector(*(np.load(folder / f"{name}.npy", mmap_mode="r") for name in _PARTS))
    try:
        parts = _unpacked(languages)
    except OSError:
        return None
    if folder:
        with suppress(OSError):  # the next process then unpacks it too
            _save(parts, folder)
    return _detector(*parts)


def _unpacked(languages: tuple[str, ...]) -> list[np.ndarray]:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    whole = LanguageIdentifier.from_model_file(MODEL_FILE)
    whole.set_languages([code for code in languages if code in whole.labels])
    parts = whole.nb_ptc, whole.nb_pc, whole.nb_classes, whole.tk_nextmove, whole.tk_row, whole.tk_output
    return list(map(np.ascontiguousarray, parts))


def _save(parts: list[np.ndarray], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, part in zip(_PARTS, parts, strict=True):
        draft = folder / f"{uuid.uuid4().hex}.npy"  # another process may be reading or writing the file
        try:
            with draft.open("wb") as file:
                np.save(file, part)
                file.flush()
                os.fsync(file.fileno())  # or a power cut could leave zeros under the final name
            draft.replace(folder / f"{name}.npy")
        finally:
            draft.unlink(missing_ok=True)


def _detector(*parts: np.ndarray) -> Any:
    from py3langid.langid import LanguageIdentifier

    weights, priors, languages, moves, rows, features = map(np.asarray, parts)
    # It looks up a move for each byte of a text, and a memoryview gives one much sooner than an array does.
    return LanguageIdentifier(
        weights, priors, languages.tolist(), moves.data, features.data, norm_probs=True, tk_row=rows.data
    )
