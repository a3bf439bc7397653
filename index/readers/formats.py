"""The table of the formats that Lastro reads, and `read_file`, which picks a file's reader from it.

To add a format, write one module in this folder and add its row to `FORMATS`. The module needs one function:

    def convert(path: Path, settings: Settings) -> Converted:
        lines = advancing(decode(path.read_bytes()).splitlines())
        return Converted(blocks=[paragraph(line) for line in lines], fields={})

`delimited.py` is a short example. `common.markdown` has `Converted`, `paragraph` and `heading`, and
`common.tables` has `table`. Raise `InputError` to refuse a file. Wrap each long loop in `advancing`, from
`common.deadline`, or `read_timeout` will take it for a hang. Then describe the format in the table of
docs/formats.md; a test checks that it has every ending.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from langchain_core.documents import Document

from ...core import InputError, Settings
from ...core.trace import warn
from ..chunking.outline import place_mark
from ..model import digest_of
from .common.worker import Pictured, draw_pages, in_worker
from .json_lines import read_json_lines
from .text import read_text


class Format(NamedTuple):
    endings: tuple[str, ...]
    read: Callable[[Path, Settings], Iterator[Document]]


def _read_container(path: Path, settings: Settings) -> Iterator[Document]:
    from .containers.members import read_container  # imported here, since it reads members with `read_file`

    return read_container(path, settings)


# `in_worker` names a module of this folder, whose `convert` then runs in a second process.
FORMATS = [
    Format((".md", ".markdown", ".txt", ".text"), read_text),
    Format((".jsonl", ".ndjson", ".jsonl.gz"), read_json_lines),
    Format((".json",), in_worker("json_data")),
    Format((".eml", ".msg", ".zip"), _read_container),
    Format((".pdf",), in_worker("pdf.reader")),
    Format((".docx",), in_worker("word")),
    Format((".pptx",), in_worker("powerpoint")),
    Format((".xlsx", ".xlsm"), in_worker("excel")),
    Format((".xls",), in_worker("old_excel")),
    Format((".odt",), in_worker("open_document.writer")),
    Format((".odp",), in_worker("open_document.presentation")),
    Format((".ods",), in_worker("open_document.spreadsheet")),
    Format((".csv", ".tsv"), in_worker("delimited")),
    Format((".html", ".htm", ".xhtml"), in_worker("web")),
    Format((".epub",), in_worker("epub")),
    Format((".rtf",), in_worker("rich_text")),
    Format((".doc", ".ppt"), in_worker("old_office")),
    Format((".png", ".jpg", ".jpeg", ".tif", ".tiff"), in_worker("picture")),
]

ENDINGS = [ending for row in FORMATS for ending in row.endings]
DRAWN = (".pdf", ".pptx", ".odp", ".ppt", ".png", ".jpg", ".jpeg", ".tif", ".tiff")  # for a page encoder
NOT_DRAWN = "Its pages cannot be found by their pictures."


def read_file(path: Path, settings: Settings) -> Iterator[Document]:
    """The documents in a file. Errors and warnings do not name the file, since the caller adds that."""
    if (file_format := _format_of(path)) is None:
        raise InputError(f"Lastro does not read this kind of file. Convert it to {', '.join(ENDINGS)}.")
    with checked(path, settings):
        documents = file_format.read(path, settings)
        is_drawn = settings.page_encoder != "none" and has_pages(path)
        yield from _with_pictures(list(documents), path, settings) if is_drawn else documents


def _with_pictures(documents: list[Document], path: Path, settings: Settings) -> list[Document]:
    """A file's one document with its pages' pictures. If they cannot be drawn, its text is still stored."""
    try:
        pictures = draw_pages(path, settings)
    except InputError as error:
        warn(f"{NOT_DRAWN} {error}")
        return documents
    if not pictures:
        return documents
    # A moved file is recognised by its text. So one with no words gets a mark that tells it from the others.
    mark = place_mark(pictures=digest_of(" ".join(each.digest for each in pictures)))
    [own] = documents or [Document(f"{mark}\n{place_mark(**pictures[0].place)}")]
    return [Pictured(page_content=own.page_content, metadata=own.metadata, pictures=pictures)]


@contextmanager
def checked(path: Path, settings: Settings) -> Iterator[None]:
    """Refuse a file that is too large, or that the block cannot open."""
    try:
        check_size(path.stat().st_size, settings)
        yield
    except OSError as error:
        raise InputError(f"{error.strerror or error}. Check that the file exists and is readable.") from None


def check_size(size: int, settings: Settings) -> None:
    if size > settings.max_file_megabytes * 1e6:
        raise InputError(
            f"The file is over the limit of {settings.max_file_megabytes:g} MB. "
            "Split it, or raise LASTRO_MAX_FILE_MEGABYTES."
        )


def is_container(path: Path) -> bool:
    """Whether a file with this name holds other files."""
    return (row := _format_of(path)) is not None and row.read is _read_container


def is_converted(path: Path) -> bool:
    """Whether a file with this name goes to the worker, which may take long, as for a PDF or a scan."""
    return holds_one_document(path) and (row := _format_of(path)) is not None and row.read is not read_text


def holds_one_document(path: Path) -> bool:
    """Whether a file with this name is one document, and never several with an `access` each."""
    return (row := _format_of(path)) is not None and row.read not in (_read_container, read_json_lines)


def has_pages(path: Path) -> bool:
    """Whether a file with this name is drawn for a page encoder."""
    return path.name.lower().endswith(DRAWN)


def is_supported(path: Path) -> bool:
    """Whether a file with this name goes to a reader when it is found in a folder."""
    return _format_of(path) is not None


def _format_of(path: Path) -> Format | None:
    name = path.name.lower()
    return next((row for row in FORMATS if name.endswith(row.endings)), None)
