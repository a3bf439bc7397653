"""Turn a document's fields into plain JSON, with dates, amounts and the reserved fields in their types.

Every field passes through `normalise_metadata`, whether it comes from a file, a rule, a caller or a model.
"""

import re
from collections.abc import Iterable
from typing import Any

from ...core import InputError, Settings
from ...core.language import word_set
from ...core.plain_json import plain
from ...core.text.decoding import clean
from ...core.text.folding import fold
from ...core.text.numbers import find_figures
from ...core.trace import warn
from .access import AccessError, is_like_access
from .dates import iso_date, means_no_limit, reserved_date

DATE_FIELDS = ("valid_from", "valid_to", "freshness_ts")

_RESERVED = {
    *DATE_FIELDS,
    "doc_id",
    "title",
    "document_type",
    "version",
    "is_active",
    "related_entities",
    "header_path",
    "access",
}

# With no currency, only its cents tell an amount from a code, a clause or an address such as 10.100.200.250.
_WITH_CENTS = re.compile(r"[1-9]\d{0,2}(?:(?:\.\d{3})+,|(?:,\d{3})+\.)\d\d?|[1-9]\d{2,},\d\d")
# One separator before three digits marks thousands where that is the currency's own way to write them.
_THOUSANDS = re.compile(r"(?:R\$|BRL)\s?\d+\.\d{3}|(?:US\$|\$|£|USD)\s?\d+,\d{3}")
_WELL_GROUPED = re.compile(r"\D*(?:\d+|[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*)(?:(?!\1)[.,]\d+)?\D*")


def normalise_metadata(fields: Iterable[tuple[Any, Any]], settings: Settings) -> dict[str, Any]:
    """The fields as they are stored, from pairs of a name and a value. A name may come twice."""
    try:
        named = unique((field_name(key), _cleaned(plain(value))) for key, value in fields)
        typed = {name: _typed(name, value, settings) for name, value in named.items()}
    except RecursionError:
        raise InputError("The metadata is nested too deeply, or refers to itself. Flatten it.") from None
    for name, value in () if "access" in typed else typed.items():
        if is_like_access(name) and type(value) not in (int, float):  # A number counts visits.
            raise AccessError(
                f"`{name}` looks like `access`, and restricts nothing. "
                "To restrict, spell it `access`. If it means something else, give it another name."
            )
    return {name: value for name, value in typed.items() if value is not None or name not in _RESERVED}


def field_name(key: Any) -> str:
    """The name under which a field is stored. `Valid-From` is `valid_from`, and unreserved names stay."""
    name = clean(str(key)).strip()
    folded = name.lower().replace("-", "_").replace(" ", "_")
    return folded if folded in _RESERVED else name


def unique(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """The pairs as a dict. A repeated name gives a warning, or an error if it is `access`."""
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields and fields[name] != value:
            if field_name(name) == "access":
                raise AccessError("`access` is given twice. Keep one, and list every group in it.")
            warn(f"`{name}` is given twice. The last value was kept.")
        fields[name] = value
    return fields


def truth_of(typed: str) -> bool | None:
    """What "yes", "false", "1" and the like mean in any language. None for any other text."""
    word = fold(typed).strip()
    if word == "1" or word in word_set("field_values.true"):
        return True
    return False if word == "0" or word in word_set("field_values.false") else None


def _typed(name: str, value: Any, settings: Settings) -> Any:
    if name == "access":
        if groups := _names(name, value):
            return groups
        raise AccessError("`access` names no group. List the groups, or remove it to let everyone read.")
    if name not in _RESERVED:
        return _with_dates_and_amounts(name, value, settings)
    if value is None or value == "":
        return None
    if name == "related_entities":
        return _names(name, value)
    if name == "header_path":
        warn("`header_path` comes from the headings, so the one in the metadata was ignored.")
        return None
    if name == "is_active":
        if (truth := truth_of(str(value))) is None:
            raise InputError(f"`is_active` cannot be {value!r}. Write true or false.")
        return truth
    if name in DATE_FIELDS:
        return _date(name, value, settings)
    if name in ("doc_id", "title"):
        if isinstance(value, list | dict):
            raise InputError(f"`{name}` is a list or a map. Write it as text, in quotes.")
        return str(value).strip() or None
    return value


def _date(name: str, value: Any, settings: Settings) -> Any:
    if name == "freshness_ts" and isinstance(value, int | float):
        return value  # a Unix time
    if date := reserved_date(name, str(value), settings):
        return date
    if means_no_limit(str(value)):
        return None
    if name != "freshness_ts":  # Kept as text, it would leave the document in force for ever.
        raise InputError(f"`{name}` is not a date: {value!r:.60}. Write it as YYYY-MM-DD, or remove it.")
    warn(f"`{name}` is not a date, and was kept as typed. Write it as YYYY-MM-DD.")
    return value


def _names(name: str, value: Any) -> list[str]:
    """A list of names, from a list or from text with commas, semicolons or line breaks."""
    if value is None:
        return []
    items = value.replace(";", ",").replace("\n", ",").split(",") if isinstance(value, str) else value
    items = items if isinstance(items, list) else [items]
    if any(item is None or isinstance(item, bool | list | dict) for item in items):
        refusal = AccessError if name == "access" else InputError
        raise refusal(f"`{name}` is not a list of names. Write it as `{name}: [one, another]`.")
    return list(dict.fromkeys(filter(None, (str(item).strip() for item in items))))


def _cleaned(value: Any) -> Any:
    if isinstance(value, list):
        return [_cleaned(item) for item in value]
    if isinstance(value, dict):
        return {clean(key): _cleaned(item) for key, item in value.items()}
    return clean(value) if isinstance(value, str) else value


def _with_dates_and_amounts(name: str, value: Any, settings: Settings) -> Any:
    if isinstance(value, list):
        return [_with_dates_and_amounts(name, item, settings) for item in value]
    if isinstance(value, dict):
        return {key: _with_dates_and_amounts(f"{name}.{key}", item, settings) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    return number if (number := _amount(value)) is not None else iso_date(name, value, settings) or value


def _amount(typed: str) -> int | float | None:
    """The number, if all of `typed` is an amount that can be read in only one way."""
    text = " ".join(typed.split()).removeprefix("-") if len(typed) < 30 else ""
    figures = find_figures(text)
    if (
        len(figures) != 1
        or figures[0].end - figures[0].start < len(text)
        or not _WELL_GROUPED.fullmatch(text)
    ):
        return None
    [figure] = figures
    is_amount = figure.is_money or _WITH_CENTS.fullmatch(text)
    if not is_amount or (len(figure.values) > 1 and not _THOUSANDS.fullmatch(text)):
        return None
    value = max(figure.values) * (-1 if typed.lstrip().startswith("-") else 1)
    return int(value) if value == int(value) else float(value)
