"""Sort a question's words: those that ask, and those that must each name a part of the schema."""

import re
from collections.abc import Sequence

from ...core.language import EVERY_FUNCTION_WORD
from ...core.terms import stem
from ..linking.lexicon import Lexicon
from ..linking.meanings import similarities
from ..linking.names import roots, singulars
from ..linking.question import COUNTING, OPERATIONS, Token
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
