"""Read the user's saved queries: their examples, and what each parameter stands for."""

import re
from typing import Literal, NamedTuple

from ...core import SettingsError
from ...core.settings import SavedQuery
from ..database import Database
from ..linking.names import name_words

PLACEHOLDER = re.compile(r"\{(\w+)\}")
_NAME = r"""(?:\w+|"[^"]+"|`[^`]+`|\[[^\]]+\])"""
_COLUMN = rf"(?:(?P<alias>{_NAME})\.)?(?P<column>{_NAME})"
_SIGN = r"(?P<sign><>|!=|<=|>=|=|<|>|\b(?:in|i?like|contains|(?:starts|ends) with|between(?: \S+ and)?)\b)"
_CALL = r"(?:\w+\s*\(\s*)?"

Kind = Literal["text", "number", "day", "month", "year", "unknown"]
_KIND_BY_NAME: dict[str, Kind] = {"month": "month", "mes": "month", "year": "year", "ano": "year"}
_KIND_BY_COLUMN: dict[str, Kind] = {"text": "text", "number": "number", "date": "day"}


class Parameter(NamedTuple):
    name: str
    kind: Kind
    columns: tuple[tuple[str, str], ...] = ()  # those that it is compared with: a table and a column
    sign: str = "="
    is_text: bool = False  # a year that the query compares with text


def saved_for(database: Database) -> list[tuple[SavedQuery, str]]:
    """The saved queries in this database's language, each with its text."""
    found = []
    for saved in database.settings.queries:
        if query := saved.sql if database.source == "sql" else saved.cypher:
            _check(saved, database.parameters_in(query))
            found.append((saved, query))
    return found


def _check(saved: SavedQuery, names: set[str]) -> None:
    for question in saved.questions:
        marked, sign = PLACEHOLDER.findall(question), ":" if saved.sql else "$"
        start = f"In the saved query {saved.description!r}, the question {question!r}"
        if unknown := sorted(set(marked) - names):
            fix = f"Use {sign}{unknown[0]} in the query, or take the braces out of the question."
            raise SettingsError(f"{start} has {{{unknown[0]}}}, which the query does not take. {fix}")
        if missing := sorted(names - set(marked)):
            fix = f"Write {{{missing[0]}}} in the question where the value goes."
            raise SettingsError(f"{start} does not give the query's {sign}{missing[0]}. {fix}")
        if len(marked) > len(names):
            raise SettingsError(f"{start} marks a parameter twice. Give each value a name of its own.")


def parameter_of(name: str, query: str, database: Database) -> Parameter:
    """Tell a parameter's kind from its name, or else from the column that it is compared with."""
    mark = rf"(?<!:)[:$]{re.escape(name)}\b"
    forms = (
        rf"{_COLUMN}[\s)]*{_SIGN}[\s(]*{_CALL}(?:'%'\s*\|\|\s*)?{mark}",
        rf"\(\s*(?P<alias>\w*)\s*:\s*(?P<label>{_NAME})\s*\{{(?:[^{{}}]*,)?\s*(?P<column>{_NAME})\s*:\s*{mark}",
        rf"{mark}[\s)]*=\s*{_CALL}{_COLUMN}",
    )
    found = next(filter(None, (re.search(form, query, re.IGNORECASE) for form in forms)), None)
    parts = found.groupdict("") if found else {}
    sign = " ".join(parts.get("sign", "=").lower().split())
    if sign.startswith("between"):
        sign = "<=" if sign.endswith("and") else ">="

    kinds = _columns(parts, query, database) if parts else {}
    kind: Kind = _KIND_BY_COLUMN.get(next(iter(kinds.values()), ""), "unknown")
    words = name_words(name)
    if unit := next((word for word in words if word in _KIND_BY_NAME), None):
        as_text = rf"(?:strftime|substr|substring|to_char|left)\s*\([^()]*\)\s*[<>=]+\s*{mark}"
        is_text = kind == "text" or bool(re.search(as_text, query, re.IGNORECASE))
        return Parameter(name, _KIND_BY_NAME[unit], tuple(kinds), sign, is_text)
    is_dated = any(word in ("date", "day", "data", "dia") for word in words)
    if is_dated or (kind == "text" and sign in ("<", "<=", ">", ">=")):  # SQLite keeps dates as text
        kind = "day"
    elif kind == "unknown" and re.search(rf"(?:\blimit|\btop|[<>]=?)[\s(]*{mark}", query, re.IGNORECASE):
        kind = "number"
    return Parameter(name, kind, tuple(kinds), sign)


def _columns(parts: dict[str, str], query: str, database: Database) -> dict[tuple[str, str], str]:
    """The kinds of the columns that the query may mean, from among its own tables."""
    bare = re.sub(r"""["`\[\]]""", "", query)
    alias, label, column = (
        parts.get(part, "").strip('"`[]').lower() for part in ("alias", "label", "column")
    )
    used, aliased = {}, {}
    for table in database.schema().tables:
        name = re.escape(table.name)
        kinds = {(table.name, c.name): c.kind for c in table.columns if c.name.lower() == column}
        if re.search(rf"(?<!\w){name}(?!\w)", bare, re.IGNORECASE):
            used |= kinds
        declared = rf"\b{name}\s+(?:as\s+)?{re.escape(alias)}\b|\(\s*{re.escape(alias)}\s*:\s*{name}\b"
        if table.name.lower() in (alias, label) or (alias and re.search(declared, bare, re.IGNORECASE)):
            aliased |= kinds
    return aliased or used
