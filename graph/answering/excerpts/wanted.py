"""What sort of thing a question asks for: a figure, a list, an explanation, a yes or a no."""

import re
from dataclasses import dataclass
from typing import Literal

from ....core.text.folding import fold, words
from ....core.text.numbers import MONTHS, find_figures
from ....core.text.terms import topic
from ..checks.units import days_in

_WHAT_IS = r"(?:qual|quais|what|que)(?: \w+){0,3}"
_LENGTHS = ("prazo", "periodo", "duracao", "deadline", "period", "duration")
_ASKS_A_TIME = re.compile(
    r"\b(?:how (?:long|often|soon|many (?:\w+ )?(?:hours|days|weeks|months|years))|quanto tempo"
    r"|que frequencia|quant[oa]s (?:horas|dias|semanas|meses|anos)"
    rf"|{_WHAT_IS} (?:{'|'.join(_LENGTHS)}|data|date))\b"
)
_ASKS_AN_AMOUNT = re.compile(
    rf"\b(?:how (?:much|many)|quant[oa]s?(?! a)|{_WHAT_IS} "
    r"(?:preco|price|salario|salary|valor|aliquota|percentual|percentage|nota|temperatura))\b"
)
_A_TIME = re.compile(
    r"\b(?:minut\w+|horas?|hours?|dias?|days?|seman\w+|week\w*|mes|meses|month\w*|anos?|years?|daily"
    r"|a?nn?ual\w*|mensal\w*|diari\w+|\w+mestr\w+|quarter\w*|\w+day|immediately|imediat\w+|promptly"
    r"|until|upon|after|before|ate|apos|antes|depois|quando|when\w*|enquanto|while|sempre|momento|time"
    r"|perpet\w+|indefinit\w+|indetermin\w+)\b"
)
_NO_AMOUNT = re.compile(r"\b(?:gratuit\w+|gratis|isent\w+|free|sem custos?|no (?:charge|cost|fee|limit))\b")
_OWN_NUMBER = re.compile(r"(?im)^\W*(?:art\.?|§|section|cl[aá]usula)? ?\d[\d.]*[ºo°.:)]")
_LIST = re.compile(
    r"^(?:\w+ )?(?:quais|liste|list|name|enumere)\b"
    r"|\b(?:(?:what|which) (?:\w+ )?are|(?:what|which|que) (?!is |does |was |has )\w+s"
    r"|quem (?:faz parte|compoe))\b"
)
_EXPLANATION = re.compile(
    r"\b(?:how|why|explain|steps|procedure|what (?:should|can|do) (?:i|we) do|what (?:is|does) (?!the )\w+"
    r"|where (?:do|can)|como|por que|explique|passos|procedimento"
    r"|o que (?:e|faco|fazer|preciso|devo|significa))\b"
)
_YES_OR_NO = re.compile(
    r"(?:is|are|was|were|do|does|did|may|must|can|could|shall|should|will|has|have|posso|podem?|dev[oe])\b"
)
_ABOUT_A_NAME = re.compile(
    r"(?i:who (?:is|was)|quem (?:[eé]|era|foi)|tell me about|fale sobre)(?: [oa])?"
    r"(?: (?:d[eoa]s? )?[A-ZÀ-Ý][\w.'-]*)+"
)
_TOTAL = re.compile(
    r"\b(?:soma|sum|total|average|media|mais (?:car|barat|alt|baix)[oa]|maior|menor"
    r"|most|least|highest|lowest|largest|cheapest)\b"
)


@dataclass(frozen=True)
class Wanted:
    words: set[str]  # the question's rough stems
    figure: Literal["time", "amount"] | None
    is_count: bool  # "how many", which "one" or "um" may answer
    is_list: bool
    is_explanation: bool
    is_yes_or_no: bool
    is_about_a_name: bool  # "Who is Ana Lima?", which whatever is said of her helps to answer
    total: set[str]  # the stems of "total" or "highest", which no single row answers unless it says so

    def is_given_by(self, text: str) -> bool:
        """Whether a text holds the sort of figure that is asked for. A clause's own number is none."""
        figures = find_figures(_OWN_NUMBER.sub("", text))
        if not self.figure or any(not each.is_article for each in figures):
            return True
        if self.figure == "time":
            return bool(_A_TIME.search(fold(text))) or not MONTHS.keys().isdisjoint(words(text))
        return bool(_NO_AMOUNT.search(fold(text)) or (figures and self.is_count))


def implied_by(text: str) -> tuple[str, ...]:
    """ "90 days' notice" gives a period, and has no need of the word."""
    return _LENGTHS if any(days_in(text, figure) for figure in find_figures(text)) else ()


def wanted_by(question: str) -> Wanted:
    folded = " ".join(fold(question).split())
    figure = "time" if _ASKS_A_TIME.search(folded) else "amount" if _ASKS_AN_AMOUNT.search(folded) else None
    return Wanted(
        words=topic(question),
        figure=figure,
        is_count=bool(re.search(r"\b(?:how many|quant[oa]s)\b", folded)),
        is_list=not figure and bool(_LIST.search(folded)),
        is_explanation=not figure and bool(_EXPLANATION.search(folded)),
        is_yes_or_no=bool(_YES_OR_NO.match(folded)),
        is_about_a_name=bool(_ABOUT_A_NAME.fullmatch(question.strip(" ?."))),
        total=topic(" ".join(_TOTAL.findall(folded))),
    )
