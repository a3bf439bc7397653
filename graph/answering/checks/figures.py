"""Check that a sentence's figures are in its sources or follow from them, and belong to the same things."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

from ....core.language.phrases import Phrases
from ....core.text.currencies import currency_of
from ....core.text.dates import MONTHS
from ....core.text.excerpts import excerpts_of
from ....core.text.folding import fold, words
from ....core.text.numbers import Figure, find_figures, find_ordinals
from ....core.text.terms import topic
from .arithmetic import simple_results, totals_in, worked_out
from .units import converted

_ADDING = Phrases("checks.adding")
_AND = rf",? {Phrases('words.and')} "
_SENTENCE_BREAK = re.compile(rf"; |{_AND}")
# A source is split only where a new clause surely starts, so that "meals and hotels" keep their one figure.
_SOURCE_BREAK = re.compile(rf"; |{_AND}(?={Phrases('checks.clause_openers')} |\d|\S*\$[ \d])")


def unbacked_figures(
    sentence: str, source: str, question: str, *, is_computed: bool = False, is_cut: bool = False
) -> list[str]:
    """The figures that nothing accounts for, as the sentence writes them.

    If the source `is_computed` by a query, as an average is, its figures may be rounded. If it `is_cut`
    to some of the query's rows, it backs no total.
    """
    # The minutes of "14:00" claim nothing, since a source may write "14h".
    claimed = [figure for figure in plain_figures(sentence) if not sentence.endswith(":00", 0, figure.end)]
    # First and second are let through, since "the first year" is a fair way to say "12 months".
    ordinals = {value: written for value, written in find_ordinals(sentence).items() if value > 2}
    if not (claimed or ordinals):
        return []
    months = (MONTHS[word] for word in words(source) if word in MONTHS)
    stated = values_of(find_figures(source)) | set(map(Decimal, [*months, *find_ordinals(source)]))
    backed = [figure for figure in claimed if _is_among(figure, stated, rounded=is_computed)]

    # A sentence may repeat the question's figure, but only beside a backed one: "R$ 150 is over R$ 120".
    asked = values_of(find_figures(question)) if backed else set()
    operands = [figure for figure in claimed if figure in backed or _is_among(figure, asked)]
    derived = {*simple_results(operands), *converted(sentence, backed, claimed)}
    if backed:
        derived |= worked_out(sentence, operands)
    if not is_cut and _ADDING.search(fold(f"{sentence} {question}")):
        derived.update(totals_in(source))
    return [written for value, written in ordinals.items() if value not in stated] + [
        sentence[figure.start : figure.end]
        for figure in claimed
        if figure not in operands and not _is_among(figure, derived, rounded=True)
    ]


def misplaced_figure(sentence: str, passages: Sequence[str]) -> str | None:
    """A figure that the passages give to another row or clause than the sentence does."""
    for clause in _SENTENCE_BREAK.split(sentence):
        figures = plain_figures(clause)
        if len(figures) == 1 and _is_misplaced(figures[0], clause, passages):
            return clause[figures[0].start : figures[0].end]
    return None


def plain_figures(text: str) -> list[Figure]:
    """The figures of a text, without words such as "one", which are seldom meant as figures."""
    return [figure for figure in find_figures(text) if not figure.is_article]


def values_of(figures: Iterable[Figure]) -> set[Decimal]:
    return {value for figure in figures for value in figure.values}


def _is_misplaced(figure: Figure, clause: str, passages: Sequence[str]) -> bool:
    """Whether a place with another figure has all the clause's words that this figure's has, and more."""
    subject = {word for word in topic(clause) if word.isalpha()}
    is_money = bool(currency_of(clause, figure))
    own_places, rivals = [], []  # for each row or clause of the passages, the subject's words that it has
    for excerpt in (excerpt for passage in passages for excerpt in excerpts_of(passage)):
        for part in [excerpt.reading] if excerpt.is_row else _SOURCE_BREAK.split(excerpt.reading):
            may_be_money = is_money and excerpt.is_row and "$" not in part  # a table may leave the sign out
            alike = [
                each
                for each in plain_figures(part)
                if may_be_money or bool(currency_of(part, each)) == is_money
            ]
            if alike:
                (own_places if _is_among(figure, values_of(alike)) else rivals).append(subject & topic(part))
    return bool(own_places) and any(all(own < rival for own in own_places) for rival in rivals)


def _is_among(figure: Figure, values: set[Decimal], rounded: bool = False) -> bool:
    if not values.isdisjoint(figure.values):
        return True
    # Rounding may change a value by 2% at most: "1.5 million" is 1,520,000, but "2 million" is not 1,500,000.
    return (rounded or figure.precision > 1) and any(
        abs(value - claim) <= min(figure.precision / 2, claim / 50)
        for value in values
        for claim in figure.values
    )
