"""Find the limits that a question sets on documents and that could not be made a filter.

An answer that ignored such a limit might come from the wrong documents, so Lastro declines instead. But the
same words may be the question's subject: "contracts above 1 million" chooses among contracts, and is also
what a law about contracts speaks of. The passages closest to the question decide which it is.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from ....core.evidence import Passage
from ....core.language import word_set
from ....core.language.phrases import Phrases
from ....core.text.currencies import currency_of
from ....core.text.dates import MONTHS
from ....core.text.folding import fold_in_place, words
from ....core.text.numbers import PERCENT, Figure, find_figures
from ....core.text.terms import topic
from ....index.view import View
from ..naming import read_naming
from ..wording import asks, is_plural, kind_in_plural, kind_of
from .conditions import Unread
from .ranges import (
    AMOUNTS,
    COMPARING,
    DATED,
    MEASURES,
    TIMES,
    Comparison,
    comparisons,
    subject_words,
    thresholds_in,
)
from .schema import TYPE_FIELDS, Schema, closest_passages, text_of
from .values import WORD

_VAGUE = Phrases("limits.vague", signs=MONTHS.keys() - word_set("limits.not_months"))
_SOME, _ARTICLES = Phrases("limits.some"), Phrases("grammar.definite", "grammar.indefinite")
# Whatever follows "value above" or "signed before" is a limit too: "above the average".
_AFTER_A_FIELD = rf"(?:{MEASURES} {AMOUNTS}|{DATED} {TIMES}) ((?:{_ARTICLES} )?\w+)"
_THAT_ARE, _THAN = Phrases("limits.that_are"), Phrases("limits.than_another")
_DESCRIBING = Phrases("limits.describing", "limits.measures", "grammar.participles", "grammar.gerunds")
_ASKING_WHICH, _ASKED_OF = Phrases("limits.asking_which"), Phrases("limits.asked_of")
_AMONG, _DELAYS = Phrases("limits.among"), Phrases("limits.delays")
_HAVING, _PURPOSES, _ALL = word_set("limits.having"), word_set("limits.purposes"), word_set("limits.all")
_CLAUSE_END = re.compile(r"[,.;:?!]")


class _Vague(NamedTuple):
    """A time or an amount that has no one value, such as "the last two years"."""

    start: int
    end: int


class Leftovers:
    """Reads one question. `folded` is the question folded in place, with its conditions blanked."""

    def __init__(self, question: str, folded: str, schema: Schema, view: View) -> None:
        self._question, self._folded, self._schema, self._view = question, folded, schema, view
        typed = (field for name, field in schema.fields.items() if name in TYPE_FIELDS)
        self._stored_types = topic(" ".join(str(value) for field in typed for value in field.values))
        self._kinds = list(filter(self._is_a_kind, WORD.finditer(folded)))  # its words for documents

    def unread(self, found: Iterable[Comparison[Any]]) -> list[Unread]:
        """The limits among the comparisons that were found, and those that have no figure or date."""
        if not self._kinds:
            return []
        left = [each for each in found if self._folded[each.low.start : each.high.end].strip()]
        return list(self._by_another_document()) or [
            Unread(self._question[each.start : each.end] + self._unit(each), is_in_text)
            for each in sorted([*left, *self._vague(left)], key=lambda each: each.start)
            for kind, is_in_text in self._limited(each)
            if not self._is_subject(each, kind)
        ]

    def _is_a_kind(self, word: re.Match[str]) -> bool:
        """A singular must say where to look: "the fee in the contract", not "sign a contract"."""
        if is_plural(word[0]):
            return bool(kind_in_plural(word[0]) or (topic(word[0]) and topic(word[0]) <= self._stored_types))
        return bool(kind_of(word[0]) and _AMONG.before(self._folded, word.start()) and asks(self._question))

    def _by_another_document(self) -> Iterator[Unread]:
        """As in "contracts cheaper than the Acme one", where a filter on Acme would choose the wrong one."""
        whole = fold_in_place(self._question)
        for kind in self._kinds:
            start = (_THAT_ARE.after(whole, kind.end()) or kind).end()
            dated = DATED.after(whole, start)
            comparing = TIMES.after(whole, dated.end()) if dated else COMPARING.after(whole, start)
            if not comparing or not (dated or _THAN.search(comparing[0])):
                continue
            end = comparing.end()
            other = _CLAUSE_END.split(self._question[end:])[0]
            is_named = other != other.lower() or self._folded[end + 1 :] != whole[end + 1 :]
            has_figure = not all(figure.is_article for figure in find_figures(other))
            if is_named and not (has_figure or _VAGUE.search(fold_in_place(other))):
                yield Unread(self._question[start:end].strip() + other)

    def _vague(self, left: Sequence[Comparison[Any]]) -> Iterator[Comparison[_Vague]]:
        folded = self._folded
        spans = [(_SOME.start_before(folded, each.start()), each.end()) for each in _VAGUE.find_all(folded)]
        spans += [match.span(1) for match in re.finditer(_AFTER_A_FIELD, folded)]
        taken = [(each.start, each.end) for each in left if each.operator != "$eq"]
        for start, end in spans:
            if not any(first < end and start < last for first, last in taken):
                taken.append((start, end))
                yield from comparisons(folded, [_Vague(start, end)])

    def _limited(self, comparison: Comparison[Any]) -> list[tuple[str, bool]]:
        """The word for the documents that a comparison limits, and whether it limits what their text says.

        The list is empty if it limits no documents.
        """
        folded, operand, start = self._folded, comparison.high, comparison.start
        is_bare, is_figure = comparison.operator == "$eq", isinstance(operand, Figure)
        is_money = is_figure and (operand.scale > 1 or bool(currency_of(self._question, operand)))
        if is_figure and not is_money and (is_bare or _DELAYS.after(folded, start)):
            return []  # "laws 8.666 and 14.133", "end contracts after 30 days"
        if following := [kind[0] for kind in self._kinds if kind.start() == comparison.end + 1]:
            return [] if is_figure else [(following[0], False)]  # "the 2023 contracts"

        kind = next((each for each in reversed(self._kinds) if each.end() < start), None)
        if kind is None or _CLAUSE_END.search(folded, kind.end(), start):
            return []
        if not is_plural(kind[0]) and not is_money and (is_figure or isinstance(operand, _Vague)):
            return []  # "the fine in the contract over 10 days" is more likely about one contract's terms
        opening, between = folded[: kind.start()], words(folded[kind.end() : start])
        if _ASKED_OF.before(folded, kind.start()) or not _PURPOSES.isdisjoint(between):
            return []  # "can contracts exceed 5 years?", "contracts for cars over 5 years old"
        other_words = subject_words(_ASKING_WHICH.removed_from(opening))
        is_listed = _ASKING_WHICH.search(opening) and _ALL.issuperset(other_words)
        if kind_of(kind[0]) == "document" and not (is_listed or _AMONG.before(folded, kind.start())):
            return []  # "upload files over 25 MB"

        # The words that say what is compared, as "penalty" does in "contracts with a penalty above 5%".
        names = words(" ".join(filter(str.istitle, WORD.findall(self._question, kind.end(), start))))
        cues = frozenset().union(*(field.cues for field in self._schema.of_kind("number", "year", "date")))
        own = [
            word for word in subject_words(" ".join(between)) if word not in names and not topic(word) & cues
        ]
        if is_bare and is_money and len(own) == 1:
            return [(kind[0], False)]  # a comparing word that the vocabulary lacks: "north of 1 million"
        if between and not (is_listed or between[0] in _DESCRIBING):
            return []  # "contracts may be longer than 5 years" is about them all, and chooses none
        is_theirs = len(own) <= (1 if is_bare else 2) and not (is_figure and _HAVING.isdisjoint(between))
        return [(kind[0], bool(own))] if not own or is_theirs else []

    def _is_subject(self, comparison: Comparison[Any], kind: str) -> bool:
        """Whether the closest text speaks of the comparison, or is a rule about such documents."""
        said = self._question[comparison.low.start : comparison.high.end]
        values, is_bare = _values_in(said), comparison.operator == "$eq"

        def speaks_of_it(text: str) -> bool:
            if isinstance(comparison.low, _Vague) or not values:
                return topic(said) <= topic(text)
            return not values.isdisjoint(_values_in(text) if is_bare else thresholds_in(text))

        if any(speaks_of_it(text_of(found)) for found in self._closest):
            return True
        if is_bare and (naming := read_naming(self._question, self._view)) and said not in naming["rest"]:
            return True  # it is part of the documents' name, which already chooses them
        for found in self._closest:
            if self._is_of_kind(found, kind):
                return False
            if topic(kind) <= topic(found["passage"]) or thresholds_in(found["passage"]):
                return True
        # No passage decides, as for a question in another language. It is a limit if such documents exist.
        exist = self._view.parents.holding("called", [f"kind:{kind_of(kind)}"], self._view.scope, 1)
        return not (exist or topic(kind) <= self._stored_types)

    def _is_of_kind(self, found: Passage, kind: str) -> bool:
        identity = self._view.identities([found["document"]]).get(found["document"])
        declared = topic(" ".join(str(found["metadata"].get(name, "")) for name in TYPE_FIELDS))
        kinds = {"document", *(identity.kinds if identity else ())}
        return kind_of(kind) in kinds or bool(topic(kind) & declared)

    def _unit(self, comparison: Comparison[Any]) -> str:
        """The "%" or "months" after a figure, which the message that declines should quote with it."""
        if not isinstance(comparison.high, Figure):
            return ""
        if percent := PERCENT.match(self._question, comparison.end):
            return percent[0]
        word = WORD.match(self._question, comparison.end + 1)
        return f" {word[0]}" if word and word[0].isalpha() and is_plural(word[0]) else ""

    @cached_property
    def _closest(self) -> list[Passage]:
        return closest_passages(self._view, self._question)


def _values_in(text: str) -> set[Decimal]:
    return {value for figure in find_figures(text) for value in figure.values}
