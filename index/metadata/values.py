"""Turn a document's fields into plain JSON, giving the reserved ones their types."""

import re
from calendar import monthrange
from collections.abc import Iterable
from datetime import date, datetime
from typing import Any

from ...core import InputError, Settings
from ...core.plain_json import plain
from ...core.text.decoding import clean
from ...core.text.folding import fold
from ...core.text.numbers import MONTHS, find_figures
from ...core.trace import warn

# Notice an attempt to restrict a document, however it was spelled, so that none fails in silence.


# Loose on purpose, since it looks at text that no parser accepts.
_FIELD = re.compile(
    r"""(?:^|[\r{,])(?:[^\S\r\n]|["'“\ufeff-])*+(\w[\w -]{3,20}+)["'”]?[^\S\n]*+[:=：]""", re.MULTILINE
)
_GROUPS = re.compile(r"access.?groups?|grupos?.(?:de.)?acesso")


class AccessError(InputError):
    """A document tries to restrict who reads it, and its `access` cannot be trusted."""


def _less_a_letter(word: str) -> set[str]:
    return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}


_SLIPS = _less_a_letter("access") | _less_a_letter("acesso")


def is_like_access(name: object) -> bool:
    """`access` in English or Portuguese, with at most one letter added, lost, wrong or out of place."""
    word = fold(str(name)).strip()
    is_slip = word.startswith("a") and len(word) < 8 and not _SLIPS.isdisjoint(_less_a_letter(word))
    return is_slip or bool(_GROUPS.fullmatch(word))


def mentions_access(content: str | bytes, *, anywhere: bool = False) -> bool:
    """Whether it has such a name where a field's would stand, or `anywhere` among its words."""
    if isinstance(content, bytes):  # without its zeros, UTF-16 reads as ASCII
        content = content.replace(b"\0", b"").decode(errors="ignore")
    return any(map(is_like_access, re.findall(r"\w+", content) if anywhere else _FIELD.findall(content)))


# Understand the amounts that people type into metadata.


# With no currency, only cents tell an amount from a code, a clause or an address such as 10.100.200.250.
_WITH_CENTS = re.compile(r"[1-9]\d{0,2}(?:(?:\.\d{3})+,|(?:,\d{3})+\.)\d\d?|[1-9]\d{2,},\d\d")
_THOUSANDS = re.compile(r"(?:R\$|BRL)\s?\d+\.\d{3}|(?:US\$|\$|£|USD)\s?\d+,\d{3}")
_DIGITS = re.compile(r"\D*(?:\d+|[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*)(?:(?!\1)[.,]\d+)?\D*")


def amount(typed: str) -> int | float | None:
    """None unless all of `typed` is an amount that reads in only one way."""
    text = " ".join(typed.split()).removeprefix("-") if len(typed) < 30 else ""
    figures = find_figures(text)
    if len(figures) != 1 or figures[0].end - figures[0].start < len(text) or not _DIGITS.fullmatch(text):
        return None
    [figure] = figures
    is_amount = figure.is_money or _WITH_CENTS.fullmatch(text)
    if not is_amount or (len(figure.values) > 1 and not _THOUSANDS.fullmatch(text)):
        return None
    value = max(figure.values) * (-1 if typed.lstrip().startswith("-") else 1)
    return int(value) if value == int(value) else float(value)


# Understand the dates that people type into metadata.


DATE_FIELDS = ("valid_from", "valid_to", "freshness_ts")

MONTH_NAMES = MONTHS | {name[:3]: number for name, number in MONTHS.items()} | {"sept": 9}

_TIME = r"(?:,?[T ] ?(?P<time>\d\d?:\d\d[\d:.]* ?(?:Z|[+-][\d:]+)?))?"
_FORMS = [
    re.compile(form + _TIME, re.IGNORECASE)
    for form in (
        r"(?P<year>[12]\d{3})([-/])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        # With dots, only the padded form is a date: 1.2.2024 may be a release.
        r"(?!\d\.|\d\d\.\d\.)(?P<day>\d\d?)(?P<either_order>[-/.])(?P<month>\d\d?)\2(?P<year>[12]\d{3})",
        r"(?P<day>\d\d?)(?:º|st|nd|rd|th)?(?: de |[-/ ])(?P<month>[a-zç]+)\.?,?(?: de |[-/ ])(?P<year>\d{4})",
        r"(?P<month>[a-z]+)\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]
_SHORT_YEAR = re.compile(r"(\d\d?(?:[-/]\w+[-/]| de \w+ de ))(\d\d)(?!\d)")
_DOTTED = re.compile(r"^(\d\d?)\.(\d\d?)\.")
_PERIODS = [
    re.compile(r"(?P<year>[12]\d{3})(?:[-/](?P<month>\d\d?))?"),
    re.compile(r"(?P<month>\d\d?|[a-z]+)\.?(?: de |[-/ ])(?P<year>[12]\d{3})"),
]


def reserved_date(field: str, typed: str, settings: Settings) -> str | None:
    """A field that must hold a date is read in forms that would be unsafe to guess at in any other."""
    text = _DOTTED.sub(r"\1/\2/", typed.strip())
    if short := _SHORT_YEAR.match(text):
        text = f"{short[1]}{20 if int(short[2]) < 69 else 19}{text[short.start(2) :]}"
    if found := iso_date(field, text, settings):
        return found
    try:
        if not (period := next(filter(None, (form.fullmatch(fold(text)) for form in _PERIODS)), None)):
            text = re.sub(r"^31/12/9999$", "9999-12-31", text)  # how many systems write "no end"
            return date.fromisoformat(re.split("[T ]", text)[0]).isoformat()
        is_end, year = field == "valid_to", int(period["year"])
        month = _month(period["month"]) if period["month"] else 12 if is_end else 1
        return date(year, month, monthrange(year, month)[1] if is_end else 1).isoformat()
    except ValueError:
        return None


def iso_date(field: str, typed: str, settings: Settings) -> str | None:
    """The date, with its time if it has one, in ISO 8601. None if `typed` is no date."""
    match = next(filter(None, (form.fullmatch(typed.strip()) for form in _FORMS)), None)
    if match is None:
        return None
    day, month = int(match["day"]), _month(match["month"])
    if "either_order" in match.groupdict():
        is_ambiguous = day != month and 0 < day <= 12 and 0 < month <= 12
        if month > 12 or (is_ambiguous and settings.date_order == "month_first"):
            day, month = month, day
        if is_ambiguous:
            warn(
                f"`{field}` holds an ambiguous date, which was read {settings.date_order.replace('_', ' ')}. "
                "Write it as YYYY-MM-DD, or set LASTRO_DATE_ORDER."
            )
    try:
        result = date(int(match["year"]), month, day)
        if time := match["time"]:
            hour, _, rest = time.upper().replace(" ", "").partition(":")
            result = datetime.fromisoformat(f"{result}T{hour:0>2}:{rest}")
    except ValueError:
        return None
    return result.isoformat()


def _month(typed: str) -> int:
    return int(typed) if typed.isdigit() else MONTH_NAMES.get(fold(typed), 0)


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
