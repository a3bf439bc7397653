"""Show a cell's value as its number format does."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.datetime import from_excel

_TOKEN = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|.')
_DIGITS = ("0", "#", "?")
_BRAZILIAN = re.compile(r"R\\?\$|-416\]")
_DATE_PARTS = {
    "yyyy": "%Y",
    "yy": "%Y",
    "mmmm": "%B",
    "mmm": "%b",
    "mm": "%m",
    "m": "%m",
    "dd": "%d",
    "d": "%d",
}


def displayed(value: object, form: str | None) -> str:
    form = form or "General"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return displayed(from_excel(value), form) if is_date_format(form) else _number(value, form)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if "s" in form else "")
    if isinstance(value, time):
        return value.isoformat("seconds" if "s" in form else "minutes")
    if isinstance(value, date):
        return _date(value, form)
    return str(value)


def _date(value: date, form: str) -> str:
    code = re.sub(r'\[[^\]]*\]|["\\]|;.*', "", form).lower()
    day = re.sub(r"\s*h.*", "", code)
    # The built-in formats follow the computer that opens the file, so they have no one look.
    if form in (BUILTIN_FORMATS[14], BUILTIN_FORMATS[22]) or not re.fullmatch(
        r"(?:(?:y+|m+|dd?)[ ,./-]*)+", day
    ):
        text = value.strftime("%Y-%m-%d")
    else:
        text = re.sub(r"y+|m+|d+", lambda part: value.strftime(_DATE_PARTS.get(part[0], "%b")), day)
    return f"{text} {displayed(value.time(), code)}" if isinstance(value, datetime) and "h" in code else text


def _number(value: float, form: str) -> str:
    sections = form.split(";")
    has_own_sign = (
        value < 0 and len(sections) > 1 and bool(re.search(r"[-(]", re.sub(r"\[.*?\]", "", sections[1])))
    )
    tokens = _TOKEN.findall(sections[has_own_sign])
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    if not places or re.search(r"[Ee][+-]|\?/|\[[<>=]|[0#],+(?![0#,])", form):
        return str(value) if isinstance(value, int) else f"{value:.15g}"  # scientific, scaled or conditional
    before, pattern, after = tokens[: places[0]], tokens[places[0] : places[-1] + 1], tokens[places[-1] + 1 :]
    if before[-1:] == ["."]:
        pattern.insert(0, before.pop())
    amount = abs(Decimal(f"{value:.15g}")) * (100 if "%" in tokens else 1)
    digits = _digits(amount, pattern)
    if _BRAZILIAN.search(form) and set(pattern) <= {*_DIGITS, ",", "."}:
        digits = digits.translate(str.maketrans(",.", ".,"))
    sign = "-" if value < 0 and not has_own_sign else ""
    return sign + "".join([*map(_literal, before), digits, *map(_literal, after)]).strip()


def _digits(amount: Decimal, pattern: list[str]) -> str:
    if not set(pattern) <= {*_DIGITS, ",", "."} or pattern.count(".") > 1:  # a mask, as of a tax number
        digits = list(f"{amount:.0f}".zfill(pattern.count("0")))
        filled = [
            (digits.pop() if digits else "") if t in _DIGITS else _literal(t) for t in reversed(pattern)
        ]
        return "".join([*digits, *reversed(filled)])
    whole, _, fraction = "".join(pattern).partition(".")
    rounded = amount.quantize(Decimal(10) ** -len(fraction), ROUND_HALF_UP, Context(prec=400))
    integer, _, decimals = format(rounded, ",f" if "," in whole else "f").partition(".")
    decimals = decimals.rstrip("0").ljust(fraction.count("0"), "0")
    return integer.zfill(whole.count("0")) + (f".{decimals}" if decimals else "")


def _literal(token: str) -> str:
    if token[0] == "[":  # a colour, or a currency and its locale
        return token[2:-1].partition("-")[0] if token[1] == "$" else ""
    return {'"': token[1:-1], "\\": token[1:], "_": "", "*": ""}.get(token[0], token)
