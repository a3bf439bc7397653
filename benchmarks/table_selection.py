"""Measure how many of the tables that Spider's gold SQL needs reach the prompt, among all its schemas.

python benchmarks/table_selection.py SPIDER NORTHWIND.sqlite [--split tune|test|all] [--misses]
"""

import argparse
import re
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import sqlglot
from spider import LANGUAGES, database_files, open_sqlite, questions_by_file, share

from lastro.models.chat.tokens import estimate_tokens
from lastro.tools.linking import describe, outline


def merge(files: list[Path], target: Path) -> None:
    with closing(sqlite3.connect(target)) as merged:
        for file in files:
            with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as source:
                merged.executescript("\n".join(s for s in source.iterdump() if "sqlite_sequence" not in s))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spider", type=Path)
    parser.add_argument("northwind", type=Path)
    parser.add_argument("--split", choices=["tune", "test", "all"], default="test")
    parser.add_argument("--misses", action="store_true", help="print the questions that lack a table")
    arguments = parser.parse_args()

    lines = [
        line for lines in questions_by_file(arguments.spider, arguments.split).values() for line in lines
    ]
    with tempfile.TemporaryDirectory() as scratch:
        merge([*database_files(arguments.spider), arguments.northwind], file := Path(scratch) / "all.sqlite")
        database = open_sqlite(file, Path(scratch))
        names = {table.quoted: table.name.lower() for table in database.schema().tables}
        print(f"{len(names)} tables and views, {len(lines)} questions")
        for language, field in LANGUAGES.items():
            reached, complete, sizes = [], [], []
            for line in lines:
                started = time.perf_counter()
                prompt = describe(database, line[field])
                milliseconds = 1000 * (time.perf_counter() - started)
                shown = {
                    names[name] for name in re.findall(r"^(?:Table|View) (.+?)(?: --.*)?$", prompt, re.M)
                }
                gold = sqlglot.parse_one(line["sql"], "sqlite").find_all(sqlglot.exp.Table)
                needed = {table.name.lower() for table in gold}
                reached += [name in shown for name in needed]
                complete.append(needed <= shown)
                brief = outline(database, line[field])
                sizes.append((len(shown), estimate_tokens(prompt), estimate_tokens(brief), milliseconds))
                if arguments.misses and needed - shown:
                    print(f"  {line[field]} lacks {sorted(needed - shown)} among {len(shown)}")
            print(f"{language}: tables {share(reached)}, questions with all of theirs {share(complete)}")
            medians = map(statistics.median, zip(*sizes, strict=True))
            print("  median: {:.0f} tables, {:.0f} tokens, outline {:.0f} tokens, {:.0f} ms".format(*medians))


if __name__ == "__main__":
    main()
