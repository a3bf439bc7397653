"""What sort of thing a question asks for: a figure, a list, an explanation, a yes or a no."""

import re
from dataclasses import dataclass
from typing import Literal

from ...core.numbers import MONTHS, find_figures
from ...core.terms import topic
from ...core.text import fold, words

Figure = Literal["money", "time", "number"]

_WHAT_IS = r"(?:qual|quais|what|que)(?: \w+){0,3}"
_FIGURES: dict[Figure, re.Pattern[str]] = {
    "time": re.compile(
        r"\b(?:how (?:long|often|soon|many (?:\w+ )?(?:hours|days|weeks|months|years))|quanto tempo|frequencia o"
        rf"|quant[oa]s (?:horas|dias|semanas|meses|anos)|{_WHAT_IS} (?:prazo|deadline|duracao|data|date))\b"
        r"|^(?:\w+ )?(?:when|quando)\b(?!.*,)"
    ),
    "money": re.compile(
        rf"\b(?:quanto (?:\w+ ){{0,3}}(?:custa|paga|ganh|receb|gast|cobr)\w*|how much\b.* (?:costs?|pay|paid|spend|earn)"
        rf"|{_WHAT_IS} (?:preco|price|salario|salary|valor))\b"
    ),
    "number": re.compile(
        rf"\b(?:how (?:much|many)|quant[oa]s?(?! a)|{_WHAT_IS} (?:aliquota|percentual|percentage|nota|temperatura))\b"
    ),
}
_TIME = re.compile(
    r"\b(?:minut\w+|horas?|hours?|dias?|days?|seman\w+|weeks?|weekly|mes|meses|months?|monthly|anos?|years?|daily"
    r"|a?nn?ual\w*|mensal\w*|diari\w+|\w+mestr\w+|quarter\w*|\w+day|immediately|imediat\w+|promptly|until|upon"
    r"|after|before|apos|antes|depois|quando|when\w*|sempre|momento|data|date|time|perpet\w+|indetermin\w+)\b|\d[:/h]\d|\dh|\b\d{4}\b"
)
_FREE = re.compile(r"\b(?:gratuit\w+|gratis|isent\w+|free|sem custos?|no (?:charge|cost|fee))\b|%")
_LIST = re.compile(
    r"^(?:\w+ )?(?:quais|liste|list|name|enumere)\b|\b(?:(?:what|which) (?:\w+ )?are|(?:what|which|que) \w+s|quem (?:faz parte|compoe))\b"
)
_EXPLANATION = re.compile(
    r"\b(?:how(?! (?:much|many|long|often|soon))|why|explain|steps|procedure|what (?:should|can|do) (?:i|we) do|what (?:is|does) (?!the )"
    r"|where (?:do|can)|como|por que|explique|passos|procedimento|o que (?:e|faco|fazer|preciso|devo|significa))\b"
)
_YES_OR_NO = re.compile(
    r"(?:is|are|was|were|do|does|did|may|must|can|could|shall|should|will|has|have|posso|pode|podem|devo|deve)\b"
)
_ABOUT_A_NAME = re.compile(
    r"(?i:who (?:is|was)|quem (?:[eé]|era|foi)|tell me about|fale sobre)(?: [oa])?(?: (?:d[eoa]s? )?[A-ZÀ-Ý][\w.'-]*)+"
)
_TOTAL = re.compile(
    r"\b(?:soma|sum|total|average|media|mais (?:car|barat|alt|baix)[oa]|maior|menor|most|least|highest|lowest|largest|cheapest)\b"
)


@dataclass(frozen=True)
class Wanted:
    words: set[str]  # the question's rough stems
    figure: Figure | None
    is_list: bool
    is_explanation: bool
    is_yes_or_no: bool
    is_about_a_name: bool  # "Who is Ana Lima?", which whatever is said of her helps to answer
    total: set[str]  # the stems of "total" or "highest", which no single row answers unless it says so

    def is_given_by(self, text: str) -> bool:
        """Whether a text holds the sort of figure that is asked for."""
        if self.figure == "time":
            return bool(_TIME.search(fold(text))) or not MONTHS.keys().isdisjoint(words(text))
        # A clause's own number is no amount.
        body = re.sub(r"(?im)^\W*(?:art\.?|§|section|cl[aá]usula)? ?[\d.]+[ºo°]?", "", text)
        has_figure = any(not figure.is_article or self.figure == "number" for figure in find_figures(body))
        return not self.figure or has_figure or bool(_FREE.search(fold(text)))


def wanted_by(question: str) -> Wanted:
    folded = " ".join(fold(question).split())
    figure = next((name for name, pattern in _FIGURES.items() if pattern.search(folded)), None)
    return Wanted(
        words=topic(question),
        figure=figure,  # pyright: ignore[reportArgumentType]
        is_list=not figure and bool(_LIST.search(folded)),
        is_explanation=not figure and bool(_EXPLANATION.search(folded)),
        is_yes_or_no=bool(_YES_OR_NO.match(folded)),
        is_about_a_name=bool(_ABOUT_A_NAME.fullmatch(question.strip(" ?."))),
        total=topic(" ".join(_TOTAL.findall(folded))),
    )
