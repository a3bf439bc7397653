"""Pick a file's reader by its name. A new format is one module and one line of _READERS."""

from collections.abc import Callable, Iterator
from pathlib import Path

from langchain_core.documents import Document

from ...core import InputError, Settings
from .json_lines import read_json_lines, read_packed_json_lines
from .text import read_text

__all__ = ["is_supported", "read_file"]

_READERS: dict[str, Callable[[Path, Settings], Iterator[Document]]] = {
    ".md": read_text,
    ".markdown": read_text,
    ".txt": read_text,
    ".text": read_text,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".jsonl.gz": read_packed_json_lines,
}


def is_supported(path: Path) -> bool:
    return path.name.lower().endswith(tuple(_READERS))


def read_file(path: Path, settings: Settings) -> Iterator[Document]:
    """The file's documents. Errors and warnings leave it to the caller to name the file."""
    reader = next((reader for suffix, reader in _READERS.items() if path.name.lower().endswith(suffix)), None)
    if reader is None:
        raise InputError(f"Lastro does not read this kind of file. Convert it to {', '.join(_READERS)}.")
    try:
        if path.stat().st_size > settings.max_file_megabytes * 1e6:
            raise InputError(
                f"The file is over the limit of {settings.max_file_megabytes:g} MB. "
                "Split it, or raise LASTRO_MAX_FILE_MEGABYTES."
            )
        yield from reader(path, settings)
    except OSError as error:
        raise InputError(f"{error.strerror or error}. Check that the file exists and is readable.") from None
