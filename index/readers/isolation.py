"""Convert files in a second process, so that a parser's crash, hang or greed costs one file."""

import atexit
import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from langchain_core.documents import Document

from ...core import InputError, Settings
from ...core.trace import warn
from ..metadata.values import AccessError, normalise_metadata
from .deadline import EXPIRED, stalled

_SETTINGS = {"max_unpacked_megabytes", "ocr_languages", "read_timeout"}


def read_converted(converter: str, path: Path, settings: Settings) -> Iterator[Document]:
    """`converter` names a module of `converters`. Its text is never searched for front matter."""
    reply = _worker.ask(converter, path, settings)
    if "error" in reply:
        raise (AccessError if reply["is_about_access"] else InputError)(reply["error"])
    for warning in reply["warnings"]:
        warn(warning)
    metadata = normalise_metadata(reply["fields"].items(), settings)
    if reply["text"]:
        yield Document(reply["text"], metadata=metadata)


class _Worker:
    """Started by the first file that needs it, and kept for the next ones."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None

    def ask(self, converter: str, path: Path, settings: Settings) -> dict[str, Any]:
        request = {
            "converter": converter,
            "path": str(path.absolute()),
            "settings": settings.model_dump(include=_SETTINGS),
        }
        with self._lock:
            line = ""
            try:
                process = self._running()
                assert process.stdin and process.stdout
                with suppress(BrokenPipeError):  # It died, which the empty reply shows.
                    print(json.dumps(request), file=process.stdin, flush=True)
                line = process.stdout.readline()
            finally:
                # After Ctrl-C too, or its late reply would pass for the next file's.
                if not line.endswith("}\n"):
                    self.stop()
        if line.endswith("}\n"):
            return json.loads(line)
        if line.startswith(EXPIRED):
            raise InputError(stalled(settings.read_timeout))
        raise InputError(
            "The file crashed its reader: it is damaged, or needs too much memory. "
            "Open it and save a new copy, or raise LASTRO_MAX_UNPACKED_MEGABYTES."
        )

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(BrokenPipeError), process:
                process.kill()

    def _running(self) -> subprocess.Popen[str]:
        if self._process is None or self._process.poll() is not None:
            self.stop()
            command = [sys.executable, "-P", "-m", f"{__package__}.worker"]
            # Each thread of a numeric library would take its share of the memory cap, and slow OCR down.
            environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_THREAD_LIMIT": "1"}
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment, text=True
            )
            if not any(line == "ready\n" for line in self._process.stdout or ()):
                raise InputError(f"The reader did not start. Run `{' '.join(command)}` to see why.")
        return self._process


_worker = _Worker()
atexit.register(_worker.stop)
