"""Tell which words of a question could be part of a document's name.

A document *bears* a name if the name is in its title, file, fields or opening, as `index.identity` records.
The question is cut into units, and each unit gets a role: it is a name that documents bear, a kind of
document, an ordinary word, and so on. Only the documents that the caller may see are consulted.
"""

import re
import string
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Literal, NamedTuple

from ....core.fallback import with_fallback
from ....core.language import DEFAULT, VOCABULARIES, entry, listed, word_set
from ....core.language.detection import EVERY_FUNCTION_WORD, detect_language
from ....core.language.phrases import Phrases
from ....core.text.dates import MONTHS
from ....core.text.folding import fold, words
from ....index.identity import COMPANY_FORMS, KIND_OF, LONGEST_NAME, Claim, key_of
from ....index.view import View
from ..spelling import edits, pieces
from ..wording import LONGEST_QUESTION, kind_of, possessive_of, unambiguous, without_possessive

Role = Literal[
    "kind",  # a kind of document: "contract", "law"
    "name",  # a proper name that some document bears
    "label",  # everyday words that some document bears, as "travel" in "Travel Policy"
    "stranger",  # it looks like a name, but is not the name, party or title of any document
    "number",
    "period",  # a year, quarter or month
    "link",  # a function word
    "word",  # any other word
    "stop",  # punctuation
]

# These numbers were chosen by judgement.
MOST_BEARERS = 200  # a name that more documents bear, such as the organisation's own, chooses nothing
FEW_BEARERS = 5  # reading so many documents' names takes about as long as `usage` does
SAMPLED = 16  # sections that are read to see how the documents write some words
MOSTLY = 4  # a word is a name if documents capitalise it this many times for each time that they do not

_TOKEN = re.compile(
    rf"(?i:{Phrases('references.number_sign').unbounded})(?= ?\d)"
    rf"|\w+(?:[./&-]\w+)*(?:{Phrases('grammar.possessive').unbounded}\b)?"
    r"|[,;:?!()]|\.(?= [A-ZÀ-Ý]|$)"
)
# Years and quarters as reports write them: 2022, FY22, Q3, 2023Q1.
_FISCAL = Phrases("identity.fiscal_year").unbounded
_QUARTER = rf"{Phrases('calendar.quarter_letter').unbounded}[1-4]"
_PART_OF_YEAR = rf"{Phrases('calendar.quarter_letter', 'calendar.half_letter').unbounded}[1-4]"
_PERIOD = re.compile(
    rf"(?:{_FISCAL}|{_PART_OF_YEAR})?(?:19|20)\d\d(?:{_PART_OF_YEAR})?"
    rf"|{_FISCAL}(?:\d\d(?:{_QUARTER})?)?|{_PART_OF_YEAR}"
)
_LINKS = EVERY_FUNCTION_WORD | word_set("naming.not_names")
_IDIOMS, _INSIDE_NAMES = Phrases("naming.idioms"), word_set("naming.inside_names")
_BEFORE_NAMES = {code: Phrases("naming.before_lower_case_names", language=code) for code in VOCABULARIES}
# Another capitalised word that is not "Inc." or the like.
_NAME_GOES_ON = re.compile(rf" (?!(?i:{'|'.join(sorted(COMPANY_FORMS))})\b)[A-Z]")
_ACCENTS = re.compile("[\u0300-\u036f]")


@dataclass(frozen=True)
class Unit:
    """A word of the question, or several words that make one name."""

    role: Role
    text: str
    start: int
    end: int
    is_capital: bool = False  # whether it has a capital, other than for opening a sentence
    bearers: Mapping[int, Claim] = field(default_factory=dict)  # the documents that bear it, and how surely
    spelling: str = ""  # the name that it was taken for, if it is misspelt

    @cached_property
    def folded(self) -> str:
        return without_possessive(fold(self.text))

    @cached_property
    def key(self) -> str:
        return self.spelling or key_of(self.text)

    @property
    def kind(self) -> str:
        return kind_of(self.key) or ""

    @property
    def periods(self) -> list[str]:
        """The year and the quarter that it gives, in the form of name keys."""
        return re.findall(rf"(?:19|20)\d\d|{_QUARTER}", self.key) if self.role == "period" else []

    @property
    def is_plural(self) -> bool:
        return self.key not in KIND_OF


def units_of(question: str, view: View) -> list[Unit]:
    """The question's units in order. The longest stretch of words that some document bears is one unit."""
    tokens, units, place = list(_tokens(question)), [], 0
    while place < len(tokens):
        unit, length = _longest_borne(question, tokens[place : place + LONGEST_NAME], view)
        unit = unit or _misspelt_or_unknown(tokens[place], view)
        is_stranger = unit.role == "word" and _is_unmarked_name(question, tokens, place, view)
        units.append(replace(unit, role="stranger") if is_stranger else unit)
        place += length
    return _with_whole_names(question, units, view)


def with_capitals(question: str, view: View) -> str:
    """The question with capitals on the names that documents bear: "acme" becomes "Acme"."""
    for unit in reversed(units_of(question, view) if len(question) <= LONGEST_QUESTION else []):
        if unit.role == "name" and unit.text.islower():
            question = question[: unit.start] + string.capwords(unit.text, " ") + question[unit.end :]
    return question


class _Bearers(Mapping[int, Claim]):
    """How surely some documents bear a name. It reads them only when asked, which for most words is never."""

    def __init__(self, key: str, documents: Iterable[int], view: View) -> None:
        self._key, self._documents, self._view = key, sorted(documents), view

    def __len__(self) -> int:
        return len(self._documents)

    def __iter__(self) -> Iterator[int]:
        return iter(self._documents)

    def __getitem__(self, document: int) -> Claim:
        return self._claims[document]

    @cached_property
    def _claims(self) -> dict[int, Claim]:
        identities = self._view.identities(self._documents).items()
        claims = {document: each.claims.get(self._key, Claim.GIVEN) for document, each in identities}
        return dict.fromkeys(self._documents, Claim.MENTIONED) | claims  # one may have just been deleted


def bearers_of(key: str, view: View) -> Mapping[int, Claim]:
    """The documents that bear a name. Filters are ignored, to tell a filtered name from an unknown one."""
    if not view.parents.count("called", key):
        return {}
    documents = view.parents.documents_holding("called", [key], view.access, MOST_BEARERS + 1)
    return _Bearers(key, documents, view) if len(documents) <= MOST_BEARERS else {}


class Usage(NamedTuple):
    """How often the documents write some words in each way."""

    lower: int
    capital: int
    in_a_longer_name: int  # as "Best" is in "Best Buy", which says nothing of "best"


def usage(text: str, view: View) -> Usage:
    wanted = words(" ".join(map(without_possessive, text.split())))
    hits = view.parents.holding("words", wanted, view.access, SAMPLED) if wanted else []
    texts = "\n".join(view.parent_texts([hit.parent for hit in hits]).values())
    plain = _ACCENTS.sub("", unicodedata.normalize("NFD", texts))
    # An address such as www.acme.com says nothing of how a word is written.
    pattern = r"(?<![\w./@-])" + r"\W{1,3}".join(map(re.escape, wanted)) + r"(?!\w|\.\w)"
    found = list(re.finditer(pattern, plain, re.IGNORECASE))
    lower = sum(match[0].islower() for match in found)
    longer = sum(not match[0].islower() and bool(_NAME_GOES_ON.match(plain, match.end())) for match in found)
    return Usage(lower, len(found) - lower - longer, longer)


def is_unknown(text: str, view: View) -> bool:
    """Whether one of these words is in no document that the caller may see, in any of its forms."""
    return not all(view.parents.has(word, view.access) for word in _content(text))


def is_rare(word: str, view: View) -> bool:
    """Whether the reranker's tokenizer lacks a word, and has to split it."""
    return _in_pieces(word, view) > 1


def is_everyday(word: str, view: View) -> bool:
    """A tokenizer that heeds case splits a name less with its capital, and an everyday word less without."""
    return _in_pieces(word, view) < _in_pieces(word.capitalize(), view)


def _in_pieces(word: str, view: View) -> int:
    return with_fallback(lambda: pieces(view, word), lambda: 1, "Names were read without it.", view.settings)


def _content(text: str) -> list[str]:
    return [word for word in words(text) if word not in _LINKS and word not in COMPANY_FORMS]


def _tokens(question: str) -> Iterator[Unit]:
    found = list(_TOKEN.finditer(question))
    # A Question Written Like This, or in capitals, marks no word as a name.
    is_cased = any(match[0].islower() and fold(match[0]) not in _LINKS for match in found) or len(found) < 7
    opens = True
    for match in found:
        text = match[0]
        telling = text[1:] if opens else text  # any word has a capital at the start of a sentence
        is_capital = is_cased and not question.isupper() and bool(telling) and not telling.islower()
        unit = Unit("word", text, *match.span(), is_capital and any(map(str.isalpha, text)))
        yield unit if (role := _plain_role(unit, question)) == "word" else replace(unit, role=role)
        opens = text in ".:?!"


def _plain_role(unit: Unit, question: str) -> Role:
    folded = unit.folded
    if not folded[:1].isalnum():
        return "stop"
    if folded in _LINKS and not (len(unit.text) > 1 and unit.text.isupper() and unit.is_capital):
        return "link"
    if unit.kind:
        is_idiom = any(each.start() <= unit.start < each.end() for each in _IDIOMS.find_all(question))
        return "link" if is_idiom else "kind"
    if _PERIOD.fullmatch(folded) or folded in MONTHS:
        return "period"
    return "number" if folded[0].isdigit() and not folded.strip("0123456789./-") else "word"


def _longest_borne(question: str, tokens: Sequence[Unit], view: View) -> tuple[Unit | None, int]:
    """The longest stretch at the start of these tokens that a document bears, and its number of tokens."""
    if (first := tokens[0]).role != "word":
        return None, 1
    joining = unambiguous(question, "words.and", "words.or")
    breaks = (each.role in ("stop", "kind") or each.folded in joining for each in tokens)
    ends = next((place for place, is_break in enumerate(breaks) if is_break), len(tokens))
    for length in range(ends, 0, -1):
        if (last := tokens[length - 1]).role != "word":
            continue
        key = key_of(question[first.start : last.end])
        if len(key) > 1 and key not in COMPANY_FORMS and (bearers := bearers_of(key, view)):
            unit = replace(_joined(question, first, last), bearers=bearers)
            return replace(unit, role="name" if _is_proper(unit, view) else "label"), length
    return None, 1


def _is_proper(unit: Unit, view: View) -> bool:
    """Whether these words are a proper name, judging by how the question and the documents write them."""
    if any(map(str.isdigit, unit.key)):
        return True
    if unit.is_capital:
        lower, capital, _ = usage(unit.text, view)
        return capital >= lower or (capital > 0 and is_a_party(unit, view))

    @cache
    def is_mostly_capital() -> bool:
        lower, capital, _ = usage(unit.text, view)
        return capital >= MOSTLY * lower

    # In a large store most words are in many titles, and this test spares reading them all.
    if len(unit.bearers) > FEW_BEARERS and not is_mostly_capital():
        return False
    # A title puts capitals on any word, so only a party's name may be made of everyday ones.
    if not (is_a_party(unit, view) or (unit.folded.isalpha() and is_rare(unit.text.lower(), view))):
        return False
    # Contracts also capitalise their defined terms, but most documents that have those only mention them.
    surest = sum(claim > Claim.MENTIONED for claim in unit.bearers.values())
    return is_mostly_capital() and 2 * surest >= len(unit.bearers)


def is_a_party(unit: Unit, view: View) -> bool:
    return any(unit.key in each.roles for each in view.identities(unit.bearers).values())


def _misspelt_or_unknown(token: Unit, view: View) -> Unit:
    """A word that no document bears may be a typo for a party's name, or a stranger if it has a capital."""
    if token.role != "word" or token.key in COMPANY_FORMS or _is_in_glossary(token, view):
        return token
    may_be_a_typo = len(token.key) >= 5 and token.key.isalpha()
    is_new = may_be_a_typo and not view.parents.has_value("words", token.key, view.access)
    if is_new and view.parents.has_near("called", token.key):
        for spelling in dict.fromkeys(edits(token.key)):
            bearers = {
                each: claim for each, claim in bearers_of(spelling, view).items() if claim >= Claim.PARTY
            }
            # A real word is not a typo, unless its capital shows that it is meant as a name.
            if bearers and (token.is_capital or is_rare(token.folded, view)):
                lower, capital, _ = usage(spelling, view)
                if capital >= MOSTLY * lower:
                    return replace(token, role="name", bearers=bearers, spelling=spelling)
    return replace(token, role="stranger") if token.is_capital else token


def _is_unmarked_name(question: str, tokens: Sequence[Unit], place: int, view: View) -> bool:
    """Whether a word that no document has is a name, although no capital marks it as one."""
    token, word = tokens[place], tokens[place].folded
    if len(word) < 4 or not word.isalpha():
        return False
    written, language = token.text.lower(), detect_language(question) or DEFAULT
    is_owner, is_placed = possessive_of(written), bool(_BEFORE_NAMES[language].before(question, token.start))
    if (
        not (is_owner or is_placed or place == 0)
        or not is_unknown(word, view)
        or _is_in_glossary(token, view)
    ):
        return False
    if is_owner:
        return True
    if not entry("naming.reranker_ignores_case", language):
        return is_placed and _in_pieces(written.capitalize(), view) < _in_pieces(written, view)
    # This tokenizer cannot tell a name from a word, so the word's place must: "Acme late fee?", "for acme".
    if word.endswith(tuple(listed("naming.inflections", language))):
        return False
    if place == 0:
        is_a_modifier = len(tokens) > 1 and tokens[1].role == "word"
        return token.text.istitle() and is_a_modifier and word not in word_set("naming.requests")
    return is_placed and is_rare(word, view)


def _is_in_glossary(token: Unit, view: View) -> bool:
    return token.folded in map(fold, view.settings.glossary)


def _with_whole_names(question: str, units: list[Unit], view: View) -> list[Unit]:
    """Join capitalised units in a row, so that "Boston Dynamics" is not taken for Boston Public Schools."""
    whole: list[Unit] = []
    for unit in units:
        last = whole[-1] if whole else None
        if len(whole) > 1 and _continues_a_stranger(whole[-2], whole[-1], unit):
            whole[-2:] = [replace(_joined(question, whole[-2], unit), role="stranger")]
        elif not last or last.role not in ("name", "label", "stranger") or possessive_of(last.text):
            whole.append(unit)
        elif unit.key in COMPANY_FORMS and unit.role == "word" and last.role != "label":
            whole[-1] = replace(_joined(question, last, unit), bearers=last.bearers, spelling=last.spelling)
        elif last.is_capital and unit.is_capital and _is_one_stranger(last, unit, view):
            whole[-1] = replace(_joined(question, last, unit), role="stranger")
        else:
            whole.append(unit)
    return whole


def _continues_a_stranger(first: Unit, link: Unit, unit: Unit) -> bool:
    """Whether three units are one unknown name, such as "Bank of Ruritania"."""
    is_inside = link.folded in _INSIDE_NAMES and unit.is_capital
    return first.role == "stranger" and is_inside and unit.role in ("stranger", "label")


def _is_one_stranger(first: Unit, second: Unit, view: View) -> bool:
    """Whether two capitalised units are one unknown name. A known name stands if its documents have both."""
    if second.role not in ("name", "label", "stranger"):
        return False
    if "name" not in (first.role, second.role):
        return "stranger" in (first.role, second.role)
    name, other = (first, second) if first.role == "name" else (second, first)
    if other.bearers.keys() & name.bearers.keys() or other.text.isupper() or other.role == "name":
        return False
    own = view.within(list(name.bearers)).with_history()
    return not all(own.parents.has(word, own.scope) for word in _content(other.text))


def _joined(question: str, first: Unit, last: Unit) -> Unit:
    is_capital = first.is_capital or (last.is_capital and first.text[0].isupper())
    return Unit(first.role, question[first.start : last.end], first.start, last.end, is_capital)
