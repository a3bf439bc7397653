"""A question as words that keep their place, their accents and their capitals."""

import re
import unicodedata
from typing import NamedTuple

from ...core.text import fold

_TOKEN = re.compile(r"[^\W_]+(?:(?:\+\+|#)(?!\w))?")
# Of folded words, each after one space.
COUNTING = (
    r"how many|(?:count (?:the )?)?(?:total )?number of|(?:total )?count(?: of)?|quant[oa]s"
    r"|(?:conte (?:o |a )?)?(?:numero|quantidade) (?:total )?de|conte"
)
# They say what to do with rows, and not which rows.
OPERATIONS = frozenset(
    """all average avg count each every find give greatest highest largest least list lowest max maximum mean
    min minimum most number numbers return show smallest sum total top distinct different unique both more
    less fewer fewest greater higher lower larger smaller above below ascending descending sorted sort
    ordered alphabetical alphabetically corresponding also only one two three first last after before tell
    todos todas media medio conte contagem cada encontre encontrar maior maiores menor menores liste listar
    maximo maxima minimo minima menos numero numeros retorne retorna mostre mostrar soma distintos distintas
    diferentes acima abaixo superior inferior crescente decrescente ordem ordenados ordenadas ordene
    alfabetica correspondentes apenas dois duas tres forneca existem exist possui possuem temos antes depois
    quantidade cujo cuja cujos cujas diga oldest youngest newest latest earliest""".split()  # noqa: SIM905
)


class Token(NamedTuple):
    word: str  # folded
    text: str  # as typed
    start: int
    end: int
    is_capital: bool  # other than by opening a sentence


def composed(question: str) -> str:
    """With each accent in one character with its letter. The offsets of tokens refer to this."""
    return unicodedata.normalize("NFC", question)


def tokens_of(question: str) -> list[Token]:
    text, tokens = composed(question), []
    for match in _TOKEN.finditer(text):
        opens = not tokens or re.search(r"[.?!]\s", text[tokens[-1].end : match.start()])
        tokens.append(Token(fold(match[0]), match[0], *match.span(), match[0][0].isupper() and not opens))
    return tokens
