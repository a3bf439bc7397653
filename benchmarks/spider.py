"""Spider's databases and questions, for the benchmarks of routing, look-ups and table selection."""

import json
from pathlib import Path
from typing import Any

from lastro.core import Settings
from lastro.tools.sql.database import SQLDatabase

LANGUAGES = {"en": "question", "pt": "question_pt"}


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def database_files(folder: Path) -> list[Path]:
    return sorted((folder / "databases").glob("*.sqlite"))


def questions_by_file(folder: Path, split: str) -> dict[Path, list[dict[str, Any]]]:
    """The databases alternate, by name, between the `tune` and `test` splits."""
    files, lines = database_files(folder), read_lines(folder / "questions.jsonl")
    chosen = {"tune": files[::2], "test": files[1::2], "all": files}[split]
    return {file: [line for line in lines if line["db_id"] == file.stem] for file in chosen}


def open_sqlite(file: Path, home: Path) -> SQLDatabase:
    return SQLDatabase(
        Settings(home=home, sql_url=f"sqlite:///{file.resolve()}", queries=(), fallbacks=False)
    )


def share(outcomes: list[bool]) -> str:
    return f"{100 * sum(outcomes) / len(outcomes):.1f}% ({sum(outcomes)} of {len(outcomes)})"
