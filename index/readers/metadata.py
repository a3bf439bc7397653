"""Turn a document's fields into plain JSON, giving the reserved ones their types."""

import re
from collections.abc import Iterable
from typing import Any

from ...core import InputError, Settings
from ...core.decoding import clean
from ...core.plain import plain
from ...core.text import fold
from ...core.trace import warn
from .access import AccessError, is_like_access
from .amounts import amount
from .dates import DATE_FIELDS, iso_date, reserved_date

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
_TRUTH = {
    **dict.fromkeys(("true", "yes", "on", "sim", "verdadeiro", "1"), True),
    **dict.fromkeys(("false", "no", "off", "não", "nao", "falso", "0"), False),
}
_NO_LIMIT = re.compile(
    r"[-–—]*|n[/.]?[ad]\.?|none|null|never|nunca|nenhuma?|not applicable|nao (?:se aplica|ha|informad[oa])"
    r"|(?:(?:por )?(?:prazo|tempo) )?in(?:determin|defin)\w+|permanente?|perpetu\w+|open(?:.ended)?|ongoing"
    r"|(?:em )?(?:aberto|vigor)|vigente|atual|current|present|tbd|a definir|(?:sem|no) (?:\w+ de )?"
    r"(?:prazo|fim|termino|data|validade|vencimento|end|expiry|expiration)(?: date| definido| determinado)?"
)


def normalise_metadata(fields: Iterable[tuple[Any, Any]], settings: Settings) -> dict[str, Any]:
    try:
        named = unique((field_name(key), _cleaned(plain(value))) for key, value in fields)
        typed = {name: _typed(name, value, settings) for name, value in named.items()}
    except RecursionError:
        raise InputError("The metadata is nested too deeply, or refers to itself. Flatten it.") from None
    for name, value in () if "access" in typed else typed.items():
        if is_like_access(name) and type(value) not in (int, float):  # `acessos: 120` counts visits
            raise AccessError(
                f"`{name}` looks like `access`, and restricts nothing. "
                "To restrict, spell it `access`. If it means something else, give it another name."
            )
    return {name: value for name, value in typed.items() if value is not None or name not in _RESERVED}


def field_name(key: Any) -> str:
    """`Valid-From` is the reserved `valid_from`. The user's own names keep their spelling."""
    name = clean(str(key)).strip()
    folded = name.lower().replace("-", "_").replace(" ", "_")
    return folded if folded in _RESERVED else name


def unique(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A dict that does not lose a repeated key's first value in silence."""
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields and fields[name] != value:
            if field_name(name) == "access":
                raise AccessError("`access` is given twice. Keep one, and list every group in it.")
            warn(f"`{name}` is given twice. The last value was kept.")
        fields[name] = value
    return fields


def _typed(name: str, value: Any, settings: Settings) -> Any:
    if name == "access":
        if groups := _names(name, value):
            return groups
        raise AccessError("`access` names no group. List the groups, or remove it to let everyone read.")
    if name not in _RESERVED:
        return _understood(name, value, settings)
    if value is None or value == "":
        return None
    if name == "related_entities":
        return _names(name, value)
    if name == "header_path":
        warn("`header_path` comes from the headings, so the one in the metadata was ignored.")
        return None
    if name == "is_active":
        if (truth := _TRUTH.get(str(value).strip().lower())) is None:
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
    if _NO_LIMIT.fullmatch(fold(str(value)).strip()):
        return None
    if name != "freshness_ts":  # As text, it would leave the document in force for ever.
        raise InputError(f"`{name}` is not a date: {value!r:.60}. Write it as YYYY-MM-DD, or remove it.")
    warn(f"`{name}` is not a date, and was kept as typed. Write it as YYYY-MM-DD.")
    return value


def _names(name: str, value: Any) -> list[str]:
    if value is None:
        return []
    items = re.split("[,;\n]", value) if isinstance(value, str) else value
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


def _understood(name: str, value: Any, settings: Settings) -> Any:
    if isinstance(value, list):
        return [_understood(name, item, settings) for item in value]
    if isinstance(value, dict):
        return {key: _understood(f"{name}.{key}", item, settings) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    return number if (number := amount(value)) is not None else iso_date(name, value, settings) or value
