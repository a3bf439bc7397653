"""Make the folder where everything is stored."""

from pathlib import Path


def make_home(home: Path) -> None:
    if not home.exists():
        home.mkdir(parents=True, exist_ok=True)
        (home / ".gitignore").write_text("*\n")  # it holds the documents' text, and samples of databases
