"""Column types that hold the same values in SQLite and in PostgreSQL."""

import json
import re
from typing import Any

import sqlalchemy
from sqlalchemy import BigInteger, Column, Dialect, Integer, TypeDecorator

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")  # PostgreSQL refuses NUL, and both refuse half a surrogate pair

# SQLite's integers all have 64 bits, and it numbers rows only under this name.
Number = BigInteger().with_variant(Integer, "sqlite")


def required(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


class Text(TypeDecorator[str]):
    impl, cache_ok = sqlalchemy.Text, True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and _UNSTORABLE.sub("\ufffd", value)


class Json(TypeDecorator[Any]):
    """Kept as text, since PostgreSQL's own types refuse NaN and one of them reorders keys."""

    impl, cache_ok = sqlalchemy.Text, True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return value and json.loads(value)
