"""Find the limits that a question sets on documents and that became no filter.

"Contracts above 1 million" chooses among contracts. In a law about contracts the same words are the subject,
so the passages that are found decide.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from ....core.evidence import Passage
from ....core.language.detection import ASKING
from ....core.text.currencies import currency_of
from ....core.text.folding import fold_in_place, words
from ....core.text.numbers import MONTHS, Figure, find_figures
from ....core.text.terms import topic
from ....index.identity import KIND_OF
from ....index.view import View
from ..naming import read_naming
from .conditions import Unread
from .ranges import (
    ANY_AMOUNT,
    ANY_TIME,
    DATED,
    MEASURES,
    Comparison,
    comparisons,
    subject_words,
    thresholds_in,
)
from .schema import TYPE_FIELDS, Schema, best_passages, kind_in_plural, text_of

_SPAN = r"(?:day|week|month|year|quarter|half|decade|dia|semana|mes|mese|ano|trimestre|semestre|decada)s?"
_MONTHS = "|".join(month for month in MONTHS if month != "may")
_ORDER = r"last|past|next|first|second|third|fourth|(?:ultim|proxim|primeir|segund|terceir|quart)[oa]s?"
# Times and amounts that have no one value.
_VAGUE = re.compile(
    r"\b(?:(?:the|an?|um|uma|meia|some|several|a few|alguns|algumas) )?"
    rf"(?:(?:{_ORDER}) (?:\w+ )?{_SPAN}|{_SPAN} (?:passad[oa]|que vem|ago|atras)|yesterday|ontem|christmas"
    rf"|{_MONTHS}|q[1-4]|\d{{2,4}}s|anos \d0|(?:pre|pos|post|sub|under|over)-\S?\d+\w?"
    r"|\w*illions?|\w*ilh(?:ao|oes)|\w*ilionari[oa]s"
    r"|dozens?|duzias?|thousands|milhares|\w+[ -](?:figures?|digitos))\b"
)
# Whatever follows "value above" or "signed before" is one too.
_AFTER_A_FIELD = re.compile(
    rf"\b(?:(?:{MEASURES}) (?:{ANY_AMOUNT})|{DATED} (?:{ANY_TIME})) ((?:(?:the|an?|[oa]s?|um|uma) )?\w+)"
)
# So is another document, as in "contracts cheaper than the Acme one".
_BY_ANOTHER = re.compile(
    rf" (?:that are |que sao )?((?:{DATED} (?:{ANY_TIME})|(?:{ANY_AMOUNT}|{ANY_TIME})(?<=than| que))"
    r" (?:the |[oa]s? )?)(?=[^\W\d])"
)
_LINKS = re.compile(
    r"d[eoa]s?|com|sem|que|cuj[oa]s?|em|n[oa]s?|e|ou|nao|of|with|without|that|which|whose|from|in|and|or|not"
    rf"|{MEASURES}|\w{{3,}}(?:ing|ed|ndo|[ai]d[oa]s)"
)
_HAVING = frozenset(("have", "having", "with", "whose", "tem", "tenham", "possuem", "com", "cujo", "cuja"))
_PURPOSE = frozenset(("for", "to", "about", "para", "sobre", "if", "when", "se", "quando"))
_LISTS = re.compile(r"\b(?:which|what|list|show|find|many|quais|que|liste|listar|mostre|quant[oa]s)\b")
_IS_SCOPE = re.compile(r"\b(?:in|among|n[oa]s|d[oa]s|em|only|apenas|somente)(?: the| [oa]s)? $")
_IS_ASKED_OF = re.compile(r"\b(?:do|did|can|may|must|are|were|will)(?: the| these| our)? $")
_ASKS_FOR_A_FACT = re.compile(rf"(?:{ASKING})\b")
_DELAY = re.compile(r"after|before|apos|depois|antes")


class _Vague(NamedTuple):
    start: int
    end: int


class Leftovers:
    """`folded` is the question folded in place, with its conditions blanked out."""

    def __init__(self, question: str, folded: str, schema: Schema, view: View) -> None:
        self._question, self._folded, self._schema, self._view = question, folded, schema, view
        typed = (field for name, field in schema.fields.items() if name in TYPE_FIELDS)
        self._types = topic(" ".join(str(value) for field in typed for value in field.values))
        self._kinds = list(filter(self._is_a_kind, re.finditer(r"\w+", folded)))

    def _is_a_kind(self, word: re.Match[str]) -> bool:
        """In the singular it must say where to look: "the fee in the contract", not "sign a contract"."""
        if word[0].endswith("s"):
            return bool(kind_in_plural(word[0]) or (topic(word[0]) and topic(word[0]) <= self._types))
        opening = self._folded[: word.start()]
        return word[0] in KIND_OF and bool(_ASKS_FOR_A_FACT.match(opening) and _IS_SCOPE.search(opening))

    def unread(self, found: Sequence[Comparison[Any]]) -> list[Unread]:
        """Of these comparisons, and of those with no figure."""
        if not self._kinds:
            return []
        left = [each for each in found if self._folded[each.low.start : each.high.end].strip()]
        return list(self._by_another()) or [
            Unread(self._question[each.start : each.end] + self._unit(each), is_in_text)
            for each in sorted([*left, *self._vague(left)], key=lambda each: each.start)
            for kind, is_in_text in self._limited(each)
            if not self._is_subject(each, kind)
        ]

    def _by_another(self) -> Iterator[Unread]:
        """The other document's name is no filter: it would choose the very one that is ruled out."""
        folded = fold_in_place(self._question)
        for match in filter(None, (_BY_ANOTHER.match(folded, kind.end()) for kind in self._kinds)):
            other = re.split(r"[,.;:?!]", self._question[match.end() :])[0]
            is_named = other != other.lower() or self._folded[match.end() :] != folded[match.end() :]
            has_figure = not all(figure.is_article for figure in find_figures(other))
            if is_named and not (has_figure or _VAGUE.search(fold_in_place(other))):
                yield Unread(self._question[match.start(1) : match.end()] + other)

    def _vague(self, left: Sequence[Comparison[Any]]) -> Iterator[Comparison[_Vague]]:
        spans = [match.span() for match in _VAGUE.finditer(self._folded)]
        spans += [match.span(1) for match in _AFTER_A_FIELD.finditer(self._folded)]
        taken = [(each.start, each.end) for each in left if each.operator != "$eq"]
        for start, end in spans:
            if not any(first < end and start < last for first, last in taken):
                taken.append((start, end))
                yield from comparisons(self._folded, [_Vague(start, end)])

    def _limited(self, comparison: Comparison[Any]) -> list[tuple[str, bool]]:
        """The word for the documents that it limits, if any; and whether by what their text says."""
        operator, operand, start = comparison.operator, comparison.high, comparison.start
        is_figure = isinstance(operand, Figure)
        is_money = is_figure and (operand.scale > 1 or bool(currency_of(self._question, operand)))
        if is_figure and not is_money and (operator == "$eq" or _DELAY.match(self._folded, start)):
            return []  # "laws 8.666 and 14.133", "end contracts after 30 days"
        if following := [kind[0] for kind in self._kinds if kind.start() == comparison.end + 1]:
            return [] if is_figure else [(following[0], False)]  # "the 2023 contracts"
        kind = next((each for each in reversed(self._kinds) if each.end() < start), None)
        if kind is None or re.search(r"[,.;:?!]", self._folded[kind.end() : start]):
            return []
        if not kind[0].endswith("s") and not is_money and (is_figure or isinstance(operand, _Vague)):
            return []  # "the fine in the contract over 10 days" is more likely about one contract's terms
        opening, between = self._folded[: kind.start()], words(self._folded[kind.end() : start])
        is_listed = bool(_LISTS.search(opening)) and not set(subject_words(_LISTS.sub("", opening))) - {"all"}
        is_generic = _kind_of(kind[0]) == "document"  # "upload files over 25 MB"
        if _IS_ASKED_OF.search(opening) or (is_generic and not (is_listed or _IS_SCOPE.search(opening))):
            return []
        if not _PURPOSE.isdisjoint(between):
            return []

        names = words(" ".join(re.findall(r"\b[A-ZÀ-Ý][a-zà-ÿ]+", self._question[kind.end() : start])))
        cues = frozenset().union(*(field.cues for field in self._schema.of_kind("number", "year", "date")))
        own = [
            word for word in subject_words(" ".join(between)) if word not in names and not topic(word) & cues
        ]
        if operator == "$eq" and is_money and len(own) == 1:  # a word that compares, and is not known here
            return [(kind[0], False)]
        if between and not (is_listed or _LINKS.fullmatch(between[0])):
            return []  # "contracts may be longer than 5 years" is about them, and chooses none
        is_theirs = len(own) <= 1 + (operator != "$eq") and not (is_figure and _HAVING.isdisjoint(between))
        return [(kind[0], bool(own))] if not own or is_theirs else []

    def _is_subject(self, comparison: Comparison[Any], kind: str) -> bool:
        """Whether the text itself speaks of it, or sets rules for such documents without being one."""
        said = self._question[comparison.low.start : comparison.high.end]
        values = {value for figure in find_figures(said) for value in figure.values}
        is_bare = comparison.operator == "$eq"

        def speaks_of_it(text: str) -> bool:
            if isinstance(comparison.low, _Vague) or not values:
                return topic(said) <= topic(text)
            given = (
                {v for figure in find_figures(text) for v in figure.values}
                if is_bare
                else thresholds_in(text)
            )
            return not values.isdisjoint(given)

        if any(speaks_of_it(text_of(found)) for found in self._passages):
            return True
        if is_bare and (naming := read_naming(self._question, self._view)) and said not in naming["rest"]:
            return True  # it is part of their name, which chooses them
        for found in self._passages:
            if self._is_one(found, kind):
                return False
            if topic(kind) <= topic(found["passage"]) or thresholds_in(found["passage"]):
                return True
        # A question in another language than the documents' finds none.
        called = [f"kind:{_kind_of(kind)}"]
        return not (
            topic(kind) <= self._types or self._view.parents.holding("called", called, self._view.scope, 1)
        )

    def _is_one(self, found: Passage, kind: str) -> bool:
        identity = self._view.identities([found["document"]]).get(found["document"])
        kinds = {"document", *(identity.kinds if identity else ())}
        declared = topic(" ".join(str(found["metadata"].get(name, "")) for name in TYPE_FIELDS))
        kinds |= {"contract"} if "amendment" in kinds else set()
        return _kind_of(kind) in kinds or bool(topic(kind) & declared)

    def _unit(self, comparison: Comparison[Any]) -> str:
        unit = re.match(r" ?%| por cento| percent| [^\W\d]+s\b", self._question[comparison.end :])
        return unit[0] if unit and isinstance(comparison.high, Figure) else ""

    @cached_property
    def _passages(self) -> list[Passage]:
        return best_passages(self._view, self._question)


def _kind_of(word: str) -> str | None:
    return kind_in_plural(word) or KIND_OF.get(word)
