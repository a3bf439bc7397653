"""Turn `:name` into the driver's own markers. Values never enter the text."""

from collections.abc import Mapping
from typing import Any

from sqlglot import Dialect

from ...core.errors import QueryError
from .statement import Piece

Values = tuple[Any, ...] | dict[str, Any]

_MARKERS = {
    "qmark": "?",
    "format": "%s",
    "pyformat": "%(p{})s",
    "named": ":p{}",
    "numeric": ":{}",
    "numeric_dollar": "${}",
}


def bound(pieces: list[Piece], given: Mapping[str, Any], grammar: Dialect, style: str) -> tuple[str, Values]:
    names = {piece.parameter for piece in pieces if piece.parameter}
    if missing := sorted(names - given.keys()):
        raise QueryError(f"The query needs a value for {', '.join(':' + name for name in missing)}.")
    values: list[Any] = []
    markers: dict[str, str] = {}

    def marker(name: str, value: Any) -> str:
        if isinstance(value, Mapping | list) and grammar != "postgres":
            raise QueryError(f"A parameter holds one value, or a flat list written `IN :{name.split()[0]}`.")
        if name not in markers or "{}" not in _MARKERS[style]:
            values.append(value)
            markers[name] = _MARKERS[style].format(len(values))
        return markers[name]

    texts = [piece.text for piece in pieces]
    words = [text.lower() for text in texts] + [""]
    for place, piece in enumerate(pieces):
        if not (name := piece.parameter):
            continue
        value = list(given[name]) if isinstance(given[name], tuple | set | frozenset) else given[name]
        in_brackets = words[place - 2 : place] == ["in", "("] and words[place + 1] == ")"
        if in_brackets or words[place - 1] == "in":
            items = value if isinstance(value, list) else [value]
            listed = ", ".join(marker(f"{name} {number}", item) for number, item in enumerate(items))
            listed = listed or _nothing(texts, place - 1 - in_brackets, grammar)
            texts[place] = listed if in_brackets else f"({listed})"
        elif grammar == "postgres" and words[place + 1] == "is" and isinstance(value, str | None):
            texts[place] = f"CAST({marker(f'{name} text', value)} AS text)"  # nothing else tells its type
        else:
            texts[place] = marker(name, value)

    if values and "%" in _MARKERS[style]:
        texts = [t if p.parameter else t.replace("%", "%%") for p, t in zip(pieces, texts, strict=True)]
    sql = "".join(piece.gap + text for piece, text in zip(pieces, texts, strict=True))
    if "p{}" in _MARKERS[style]:
        return sql, {f"p{number}": value for number, value in enumerate(values, 1)}
    return sql, tuple(values)


def _nothing(texts: list[str], operator: int, grammar: Dialect) -> str:
    """The empty list. PostgreSQL has one only as an array, so its IN is rewritten in `texts`."""
    if grammar != "postgres":
        return f"SELECT NULL{' FROM dual' if grammar in ('mysql', 'oracle') else ''} WHERE 1 = 0"
    if texts[operator - 1].lower() == "not":
        texts[operator - 1 : operator + 1] = ["<>", "ALL"]
    else:
        texts[operator] = "= ANY"
    return "'{}'"
