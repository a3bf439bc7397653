"""A question as words that keep their place, their accents and their capitals."""

import re
import unicodedata
from collections.abc import Container
from typing import NamedTuple

from ...core.language.detection import EVERY_FUNCTION_WORD, FUNCTION_WORDS
from ...core.text.folding import fold, words
from ...core.text.terms import stem
from ..schema import Column, Table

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


# Read the names of tables and columns as words.


NAME_WORDS = frozenset({"name", "nome", "surname", "sobrenome", "fname", "lname"})
TITLE_WORDS = frozenset({"title", "titulo"})
_KINDS_OF_NAME = frozenset({"first", "last", "full", "company", "display", "primeiro", "completo"})
_CASE_CHANGE = re.compile(r"(?<=[a-zà-ÿ])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_PLURALS = (
    ("ies", "y"),
    ("oes", "ao"),
    ("aes", "ao"),
    ("ais", "al"),
    ("eis", "el"),
    ("ns", "m"),
    ("es", ""),
    ("s", ""),
)
_IRREGULAR = {"people": "person", "children": "child", "men": "man", "women": "woman"}


def name_words(name: str, known: Container[str] = ()) -> list[str]:
    """The folded words of `UnitPrice` or `unit_price`; of `unitprice` too, if both words are `known`."""
    return [part for word in words(_CASE_CHANGE.sub(" ", name)) for part in _unglued(word, known)]


def _unglued(word: str, known: Container[str]) -> tuple[str, ...]:
    halves = ((word[:cut], word[cut:]) for cut in range(3, len(word) - 1))
    return next((pair for pair in halves if all(half in known for half in pair)), (word,))


def singulars(word: str) -> set[str]:
    """A word, and what it could be the plural of in either language."""
    cut = {word.removesuffix(end) + single for end, single in _PLURALS if word.endswith(end)}
    return {word, _IRREGULAR.get(word, word)} | {form for form in cut if len(form) > 2 or form == "id"}


def roots(word: str) -> set[str]:
    """Two words that share one of these are forms of one word, as "directed" and "directors" are."""
    doers = {word[:-2] + "or", word[:-2] + "er"} if word.endswith("ed") and len(word) > 4 else set()
    return singulars(word) | doers | {f"{language}:{stem(word, language)}" for language in FUNCTION_WORDS}


def own_words(column: Column, table: Table) -> list[str]:
    """A column's words without those that repeat its table's: `ProductName` is a product's name."""
    repeated = {form for word in name_words(table.name) for form in singulars(word)}
    found = [word for word in name_words(column.name) if word not in EVERY_FUNCTION_WORD]
    return [word for word in found if repeated.isdisjoint(singulars(word))] or found


def naming_columns(table: Table) -> list[Column]:
    """The columns whose text a person would call a row by."""
    texts = {c.name: set(own_words(c, table)) for c in table.columns if c.kind == "text"}
    for marks in (NAME_WORDS, TITLE_WORDS, set(name_words(table.name))):
        if names := [name for name, own in texts.items() if own & marks and own <= marks | _KINDS_OF_NAME]:
            return [column for column in table.columns if column.name in names]
    return []


# Tell the tables and columns that hold people.


_PEOPLE = frozenset(
    """person employee staff user member customer client contact author student teacher patient player owner
    pessoa funcionario colaborador empregado usuario membro cliente contato autor aluno professor paciente
    jogador dono responsavel""".split()  # noqa: SIM905
)
_PERSONAL = frozenset(
    """born birth birthday birthdate gender sex hire hired surname fname lname nascimento sexo admissao
    sobrenome cpf""".split()  # noqa: SIM905
)
_NO_DOERS = frozenset({"number", "gender", "color", "order", "identifier", "cor", "valor", "setor", "sector"})


def is_of_people(table: Table) -> bool:
    columns = [name_words(column.name) for column in table.columns]
    is_personal = any(not _PERSONAL.isdisjoint(words) or words == ["last", "name"] for words in columns)
    return is_personal or any(singulars(word) & _PEOPLE for word in name_words(table.name)[-1:])


def answers_who(column: Column) -> bool:
    """As `Composer` and `approved_by` do, and `HireDate` and `phone` do not."""
    last = "".join(name_words(column.name)[-1:])
    is_doer = last.endswith(("er", "or", "ist", "ista")) and last not in _NO_DOERS
    return column.kind == "text" and (is_doer or last in _PEOPLE | NAME_WORDS | {"by"})
