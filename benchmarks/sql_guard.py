"""Check that each gold query gives the same columns and rows through the guard as directly from SQLite.

python benchmarks/sql_guard.py FOLDER...

A folder holds questions.jsonl, with `db_id` and `sql` on each line, and each DB_ID.sqlite at any depth.
"""

import argparse
import json
import sqlite3
from contextlib import closing
from pathlib import Path

from lastro.core import Settings
from lastro.core.errors import QueryError
from lastro.core.plain_json import plain
from lastro.tools.sql.database import SQLDatabase


def differences(path: Path, queries: list[str]) -> int:
    database = SQLDatabase(Settings(sql_url=f"sqlite:///{path}", max_rows=1_000_000))
    count = 0
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as direct:
        for query in queries:
            cursor = direct.execute(query)
            expected = [column[0] for column in cursor.description], plain(cursor.fetchall())
            try:
                result = database.run(query)
                problem = "" if (result["columns"], result["rows"]) == expected else "The results differ."
            except QueryError as error:
                problem = str(error)
            if problem:
                count += 1
                print(f"{path.name}: {query}\n  {problem}")
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    failures = 0
    for folder in parser.parse_args().folders:
        lines = [json.loads(line) for line in (folder / "questions.jsonl").read_text("utf-8").splitlines()]
        failed = sum(
            differences(next(folder.rglob(f"{name}.sqlite")), [x["sql"] for x in lines if x["db_id"] == name])
            for name in sorted({line["db_id"] for line in lines})
        )
        print(f"{folder.name}: {len(lines) - failed} of {len(lines)} give the same columns and rows")
        failures += failed
    raise SystemExit(failures > 0)


if __name__ == "__main__":
    main()
