"""Sort a question's words: those that ask, and those that must each name a part of the schema."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ...core.language.detection import EVERY_FUNCTION_WORD, detect_language
from ...core.text.terms import stem
from ..linking.lexicon import Lexicon, similarities
from ..linking.words import COUNTING, OPERATIONS, Token, roots, singulars
from ..schema import Table
from .edges import edges_from

# Every other word, down to "not", "or" and "than", must be found in the schema.
PLAIN = frozenset(
    """what which who whom is are was were do does did has have the a an of in on at for to by from with s
    there we our me us i you please all list show give find tell return get about named called
    titled known information info facts qual quais quem que o os as e sao foi foram era esta estao fica ficam
    de da dos das em no na nos nas ao aos para por pelo pela com um uma se tem ha existem temos todos todas
    liste listar mostre mostrar encontre retorne diga fale sobre favor chamado chamada intitulado dados
    informacoes""".split()  # noqa: SIM905
)
_COUNT = re.compile(rf"\b(?:{COUNTING})\b")
_AROUND_A_COUNT = frozenset({"total", "exist", "altogether", "listed", "database", "existe", "todo"})
_FEMININE = re.compile(r"(?:ora|aria|una|iza)s?$|izes$")  # "cantoras" are only some of the singers
_SAME_NOUN, _SAME_VERB, _SAME_ALONE, _COGNATE, _MARGIN = 0.9, 0.95, 0.85, 0.8, 0.04  # cosines


def counting_words(tokens: Sequence[Token]) -> set[int]:
    """The places of the words that ask for a count."""
    text = " ".join(token.word for token in tokens)
    if not (match := _COUNT.search(text)):
        return set()
    first = text.count(" ", 0, match.start())
    around = {at for at, token in enumerate(tokens) if token.word in _AROUND_A_COUNT}
    return around | set(range(first, first + len(match[0].split())))


def is_plain(tokens: Sequence[Token], at: int, language: str | None) -> bool:
    """The Portuguese "no" is a preposition, and its "e" may be "and" or "is"."""
    word = tokens[at].word
    if word == "no":
        return language == "pt"
    if word in ("can", "could"):  # a courtesy in "can you list", and a condition in "can we have"
        return [token.word for token in tokens[at + 1 : at + 2]] == ["you"]
    if word == "e":
        return tokens[at].text.lower() == "é" or (at > 0 and tokens[at - 1].word in ("qual", "quem", "que"))
    return word in PLAIN


def may_be_translated(token: Token) -> bool:
    return token.word.isalpha() and not (token.is_capital or token.word in EVERY_FUNCTION_WORD | OPERATIONS)


def translate_noun(token: Token, lexicon: Lexicon) -> str | None:
    """The schema's one word with this meaning."""
    if _FEMININE.search(token.word):
        return None
    cosines = lexicon.meaning_like([token], _SAME_NOUN - _MARGIN)[0]
    best = max(cosines, key=lambda word: cosines[word], default=None)
    if best is None or cosines[best] < _SAME_NOUN:
        return None
    rivals = (cosine for word, cosine in cosines.items() if singulars(word).isdisjoint(singulars(best)))
    return best if max(rivals, default=0) < cosines[best] - _MARGIN else None


def translate_verb(token: Token, table: Table, lexicon: Lexicon) -> str | None:
    """The one word, of a table's links and of columns such as `released`, that means what this verb does."""
    owned = (word for column in table.columns for word in lexicon.words_of(column.name))
    things = {word: table.name for word in owned if word.endswith("ed")}
    things |= {
        word: edge.steps[-1].link.end for edge in edges_from(table.name, lexicon) for word in edge.role
    }
    if doers := [word for word in things if _is_doer(token.word, word)]:
        return doers[0] if len(doers) == 1 else None

    verb = re.sub(r"ad[oa]s?$", "ou", re.sub(r"id[oa]s?$", "iu", token.text.lower()))  # "dirigidos por"
    cosines = {}
    for word, name in things.items():
        # The encoder tells verbs apart only beside their object.
        thing = " ".join(lexicon.words_of(name))
        asked = [f"Quem {verb} o {thing}?", f"Who {verb} the {thing}?"]
        cosines[word] = float(similarities(asked, [f"Who {word} the {thing}?"], lexicon.settings).max())
    if cognates := [word for word in things if cosines[word] >= _COGNATE and _is_cognate(token.word, word)]:
        return cognates[0] if len(cognates) == 1 else None
    best = max(cosines, key=lambda word: cosines[word], default=None)
    if best is None or any(cosines[word] > cosines[best] - _MARGIN for word in things if word != best):
        return None
    is_same = (
        cosines[best] >= _SAME_VERB or similarities([verb], [best], lexicon.settings).max() >= _SAME_ALONE
    )
    return best if is_same else None


def is_form_of(word: str, other: str) -> bool:
    return not roots(word).isdisjoint(roots(other))


def _is_doer(word: str, role: str) -> bool:
    return bool(re.fullmatch(rf"{re.escape(stem(role, 'en').removesuffix('e'))}[eo]rs?", word))


def _is_cognate(portuguese: str, english: str) -> bool:
    """As "atuou" and "diretor" are of "acted" and "directed"."""
    root = stem(english, "en").replace("ct", "t").replace("ph", "f")
    return bool(re.fullmatch(rf"{re.escape(root)}(?:u|or)?", stem(portuguese, "pt")))


# Find the words that make a question another question: negations, comparisons, counts and the like.


# Each phrase counts for the first that it fits.
_CONDITIONS = {
    "at least": r"at least|pelo menos|ao menos|no minimo|or more|ou mais",
    "at most": r"at most|no maximo|or less|ou menos|up to|until|ate",
    "more": r"(?:more|greater|higher|larger|bigger) than|over|above|exceed\w*|after|depois|apos|acima"
    r"|(?:mais|maior(?:es)?) (?:de|do que|que)|superior(?:es)?",
    "less": r"(?:less|fewer|lower|smaller) than|under|below|before|antes|abaixo"
    r"|(?:menos|menor(?:es)?) (?:de|do que|que)|inferior(?:es)?",
    "between": r"between|entre",
    "since": r"since|desde|a partir",
    "most": r"most|more|highest|largest|biggest|greatest|top|best|max|maximum"
    r"|mais|maior(?:es)?|melhor(?:es)?|maxim[oa]",
    "least": r"least|less|fewest|lowest|smallest|bottom|worst|min|minimum"
    r"|menos|menor(?:es)?|pior(?:es)?|minim[oa]",
    "first": r"first|earliest|oldest|primeir[oa]s?",
    "last": r"last|latest|newest|ultim[oa]s?",
    "not": r"not|no|\w+n t|never|without|except|excluding|other than|none|nao|nunca|sem|exceto|nenhuma?",
    "average": r"average|avg|mean|medi[oa]",
    "count": COUNTING,
    "each": r"each|per|cada",
    "or": r"or|ou",
    "when": r"when|quando",
    "where": r"where|onde",
    "why": r"why|por que|porque",
    "may": r"may|should|must|allowed|(?:can|could)(?! you)|pode|podem|posso|deve|devem",
    "own": r"my|mine|meus?|minhas?",
}
_AMOUNT = r"how much|quanto|total|sum|soma"  # often left unsaid, so it decides nothing
_SKIPPED = EVERY_FUNCTION_WORD | PLAIN | {"_", "can", "could"}


def conditions_in(tokens: Sequence[Token], slots: Collection[int]) -> tuple[set[str], list[int]]:
    """The conditions, and the places of the other content words. `slots` are the parameters' places."""
    text = " ".join("_" if at in slots else token.word for at, token in enumerate(tokens))
    if detect_language(" ".join(token.text for token in tokens)) == "pt":
        text = re.sub(r"\bno\b(?! m(?:in|ax)imo)", "em", text)
    conditions = set()
    for name, pattern in (*_CONDITIONS.items(), ("", _AMOUNT)):
        text, count = re.subn(rf"\b(?:{pattern})\b", lambda match: re.sub(r"\w+", "_", match[0]), text)
        conditions |= {name} if count and name else set()
    return conditions, [at for at, word in enumerate(text.split()) if word not in _SKIPPED]


# The currency or percent sign beside a figure. 500 euros are not 500 of whatever a column holds.


_UNITS = {
    "%": r"%|percent|per cent|por cento",
    "BRL": r"R\$|BRL|reais|real",
    "USD": r"(?:US)?\$|USD|dollars?|d[oó]lar(?:es)?",
    "EUR": r"€|EUR|euros?",
    "GBP": r"£|GBP|pounds?|libras?",
}
_BEFORE = re.compile(r"(?<!\w)([A-Z]{0,2}\$|[€£¥₹]|BRL|USD|EUR|GBP)\s?$", re.IGNORECASE)
_AFTER = re.compile(rf"\s?({'|'.join(_UNITS.values())})(?!\w)", re.IGNORECASE)


class Amount(NamedTuple):
    start: int
    end: int
    units: frozenset[str]


def with_units(text: str, start: int, end: int) -> Amount:
    """The figure between these offsets, widened to the units around it."""
    before, after = _BEFORE.search(text, 0, start), _AFTER.match(text, end)
    units = frozenset(_name(match[1]) for match in (before, after) if match)
    return Amount(before.start() if before else start, after.end() if after else end, units)


def _name(written: str) -> str:
    fitting = (name for name, forms in _UNITS.items() if re.fullmatch(forms, written, re.IGNORECASE))
    return next(fitting, written.upper())
