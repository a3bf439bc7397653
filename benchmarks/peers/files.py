"""What both peers need to read a folder of documents."""

from pathlib import Path

HTML = (".htm", ".html")
KINDS = (*HTML, ".md", ".pdf", ".txt", ".xlsx")


def files_in(folder: str) -> list[tuple[str, Path]]:
    """Each one's name within the folder, and its path."""
    paths = sorted(path for path in Path(folder).rglob("[!.]*") if path.is_file())
    if unknown := [path for path in paths if path.suffix.lower() not in KINDS]:
        raise SystemExit(f"The peers read {', '.join(KINDS)}. Give them a loader for {unknown[0]}.")
    return [(path.relative_to(folder).as_posix(), path) for path in paths]


def encoding_of(path: Path) -> str | None:
    """Their loaders assume UTF-8, and old pages are often in Windows' encoding."""
    from bs4 import UnicodeDammit

    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).original_encoding
