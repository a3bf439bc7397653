"""The currency beside a figure: by its sign, its code, or its name in Portuguese or English."""

import re
from collections import defaultdict
from functools import cache

from .folding import words
from .numbers import Figure

Currencies = frozenset[str]  # the codes that it may stand for: "$" and "dollars" fit several

_SIGN = r"(?:\b[A-Za-z]{1,2})?[$¢-¥฿₠-₿]"
_MARK = rf"({_SIGN}|\b[A-Za-z]{{3}}\b)"
_BEFORE, _AFTER = re.compile(rf"{_MARK} ?$"), re.compile(rf" ?({_SIGN}|[A-Za-z]{{3}}\b)(?! ?\d)")
_NAMED = re.compile(r"\)?(?: \([^()]*\))?(?: de| of)?((?: (?:U\.S\.|[^\W\d]+(?:-\w+)?)){1,3})")
_EVERYDAY = ("lei", "marks", "marcos", "gold", "won")  # a currency only with its country


def currency_of(text: str, figure: Figure) -> Currencies:
    marks, names = _known()
    digits = re.compile(r"\d").search(text, figure.start, figure.end)
    start = digits.start() if digits else figure.start
    for mark in (_BEFORE.search(text, max(0, start - 5), start), _AFTER.match(text, figure.end)):
        if mark and (found := marks.get(mark[1])):
            return found
    following = words(named[1].replace("U.S.", "US")) if (named := _NAMED.match(text, figure.end)) else []
    spellings = (" ".join(following[:length]) for length in range(len(following), 0, -1))
    return next(filter(None, map(names.get, spellings)), frozenset())


def currencies_signed_in(text: str) -> Currencies:
    """Such as the R$ in a table's header."""
    marks = _known()[0]
    return frozenset(code for sign in re.findall(_SIGN, text) for code in marks.get(sign, ()))


def opens_with_currency(text: str) -> bool:
    """Whether its first, capitalised word is a currency's: "CHF", "Swiss francs"."""
    marks, names = _known()
    first, *more = text[:40].split()
    is_code = first[:3].isupper() and first[:3] in marks and not first[3:4].isalpha()
    return is_code or (bool(more) and more[0].islower() and " ".join(words(text[:40])[:2]) in names)


@cache
def _known() -> tuple[dict[str, Currencies], dict[str, Currencies]]:
    """Today's currencies by sign or code, and by folded name."""
    from babel.core import get_global
    from babel.numbers import get_currency_name, get_currency_symbol, get_territory_currencies

    marks, names = defaultdict(set), defaultdict(set)
    for code in {
        code for land in get_global("territory_currencies") for code in get_territory_currencies(land)
    }:
        marks[code].add(code)
        for locale, noun in (("en", -1), ("pt", 0)):
            if (sign := get_currency_symbol(code, locale)) != code:
                for mark in (sign, sign.lower(), code.lower(), *"¥" * ("¥" in sign)):
                    marks[mark].add(code)
            for count in (1, 2):
                name = words(get_currency_name(code, count, locale))
                names[" ".join(name)].add(code)
                names[name[noun]].add(code)
    marks["$"] |= names["dollars"] | names["pesos"]
    marks["U$"] = marks["US$"]
    return (
        {mark: frozenset(codes) for mark, codes in marks.items()},
        {name: frozenset(codes) for name, codes in names.items() if name not in _EVERYDAY},
    )
