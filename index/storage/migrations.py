"""Bring an older catalog to the current format, one numbered step at a time."""

from collections.abc import Callable

from sqlalchemy import Connection


def _to_format_2(connection: Connection) -> None:
    binary = "BLOB" if connection.dialect.name == "sqlite" else "BYTEA"
    connection.exec_driver_sql(
        "CREATE TABLE fingerprints (digest TEXT NOT NULL PRIMARY KEY, place TEXT NOT NULL, "
        f"words INTEGER NOT NULL, hashes {binary} NOT NULL)"
    )
    connection.exec_driver_sql("ALTER TABLE extractions ADD COLUMN checked BOOLEAN NOT NULL DEFAULT FALSE")


# Each format's step from the one before it; raise tables.FORMAT_VERSION along with it. A step spells out
# its own SQL, valid in SQLite and PostgreSQL, since tables.py moves on. It runs in one transaction with
# foreign keys on, so dropping a table also deletes the rows that it owns.
STEPS: dict[int, Callable[[Connection], object]] = {2: _to_format_2}
