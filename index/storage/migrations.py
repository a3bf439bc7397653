"""Bring an older catalog to the current format, one numbered step at a time."""

from collections.abc import Callable

from sqlalchemy import Connection

# Each format's step from the one before it; raise tables.FORMAT_VERSION along with it. A step spells out
# its own SQL, valid in SQLite and PostgreSQL, since tables.py moves on. It runs in one transaction with
# foreign keys on, so dropping a table also deletes the rows that it owns.
STEPS: dict[int, Callable[[Connection], object]] = {}
