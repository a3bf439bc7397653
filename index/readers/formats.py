"""Pick a file's reader by its name. A new format is one module and one line of _READERS."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from langchain_core.documents import Document

from ...core import InputError, Settings
from .isolation import read_converted
from .json_lines import read_json_lines, read_packed_json_lines
from .text import read_text

_READERS: dict[str, Callable[[Path, Settings], Iterator[Document]]] = {
    ".md": read_text,
    ".markdown": read_text,
    ".txt": read_text,
    ".text": read_text,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".jsonl.gz": read_packed_json_lines,
    ".json": partial(read_converted, "json_data"),
    ".pdf": partial(read_converted, "pdf"),
    ".docx": partial(read_converted, "office.word"),
    ".pptx": partial(read_converted, "office.slides"),
    **dict.fromkeys((".xlsx", ".xlsm"), partial(read_converted, "office.sheets")),
    **dict.fromkeys((".csv", ".tsv"), partial(read_converted, "delimited")),
    **dict.fromkeys((".html", ".htm", ".xhtml"), partial(read_converted, "web")),
}
# Documents that their owner expects to be read. Each is judged by its contents, and refused with the fix.
_OLDER_FORMATS = {
    **dict.fromkeys((".doc", ".rtf", ".odt"), _READERS[".docx"]),
    **dict.fromkeys((".xls", ".ods"), _READERS[".xlsx"]),
    **dict.fromkeys((".ppt", ".odp"), _READERS[".pptx"]),
}


def is_supported(path: Path) -> bool:
    return path.name.lower().endswith((*_READERS, *_OLDER_FORMATS))


def read_file(path: Path, settings: Settings) -> Iterator[Document]:
    """The file's documents. Errors and warnings leave it to the caller to name the file."""
    readers = _READERS | _OLDER_FORMATS
    reader = next((reader for suffix, reader in readers.items() if path.name.lower().endswith(suffix)), None)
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
