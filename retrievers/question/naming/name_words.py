"""Tell which words of a question could name a document, by what the caller's documents are called."""

import re
import string
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from ....core.fallback import with_fallback
from ....core.language.detection import EVERY_FUNCTION_WORD, detect_language
from ....core.text.folding import fold, words
from ....core.text.numbers import MONTHS
from ....index.identity import COMPANY_FORMS, KIND_OF, LONGEST_NAME, Claim, initials, key_of, name_parts
from ....index.view import View
from ..spelling import edits, pieces

Role = Literal[
    "kind",  # "contract", "lei"
    "name",  # a proper name that some document bears
    "label",  # everyday words that some document bears, as "travel" in "Travel Policy"
    "stranger",  # written as a name, and no document bears it
    "number",
    "period",
    "link",  # a function word
    "word",
    "stop",  # punctuation
]

LONGEST_QUESTION = 600  # characters; a longer text is pasted material, whose names choose nothing
MOST_BEARERS = 200  # a name that more documents bear, such as the organisation's own, chooses nothing
SAMPLED = 16  # sections that are read to see how the documents write some words

_TOKEN = re.compile(
    r"(?i:n[.º°]{1,2}|no\.)(?= ?\d)|\w+(?:[./&-]\w+)*(?:['’]s\b)?|[,;:?!()]|\.(?= [A-ZÀ-Ý]|$)"
)
_PERIOD = re.compile(r"(?:fy|[qh][1-4])?(?:19|20)\d\d(?:[qh][1-4])?|fy\d\d(?:q[1-4])?|fy|[qh][1-4]")
_LINKS = EVERY_FUNCTION_WORD | {
    "between",
    "among",
    "under",
    "during",
    "durante",
    "n.",
    "n°",
    "n",
    "no.",
    "number",
    "numero",
}
_GOES_ON = re.compile(r" (?!(?i:" + "|".join(sorted(COMPANY_FORMS)) + r")\b)[A-Z]")
_REQUESTS = frozenset(
    {"please", "explain", "describe", "list", "show", "tell", "give", "find", "quote", "compare"}
    | {"summarise", "summarize", "define", "outline"}
)
_INFLECTED = re.compile(r"(?:s|ed|ing|ly|ion)$")
_ACCENTS = re.compile("[\u0300-\u036f]")


@dataclass(frozen=True)
class Unit:
    role: Role
    text: str
    start: int
    end: int
    is_capital: bool = False  # and not just because it opens a sentence
    bearers: dict[int, Claim] = field(default_factory=dict)
    spelling: str = ""  # the name that it was taken for, if it is misspelt

    @property
    def folded(self) -> str:
        return re.sub(r"['’]s$", "", fold(self.text))

    @property
    def key(self) -> str:
        return self.spelling or key_of(self.text)

    @property
    def kind(self) -> str:
        return KIND_OF.get(self.key) or KIND_OF.get(_singular(self.key), "")

    @property
    def periods(self) -> list[str]:
        """The keys of the year and the quarter that it says."""
        return re.findall(r"(?:19|20)\d\d|q[1-4]", self.key) if self.role == "period" else []

    @property
    def is_plural(self) -> bool:
        return self.key not in KIND_OF


def units_of(question: str, view: View) -> list[Unit]:
    """The question in order, with the longest stretches that documents bear as one unit each."""
    tokens, units, place = list(_tokens(question)), [], 0
    while place < len(tokens):
        unit, length = _longest_borne(question, tokens[place : place + LONGEST_NAME], view)
        unit = unit or _unborne(tokens[place], view)
        is_stranger = unit.role == "word" and _is_unmarked_name(question, tokens, place, view)
        units.append(replace(unit, role="stranger") if is_stranger else unit)
        place += length
    return _with_whole_names(question, units, view)


def with_capitals(question: str, view: View) -> str:
    """With the names that documents bear written as names."""
    for unit in reversed(units_of(question, view) if len(question) <= LONGEST_QUESTION else []):
        if unit.role == "name" and unit.text.islower():
            question = question[: unit.start] + string.capwords(unit.text, " ") + question[unit.end :]
    return question


def bearers_of(key: str, view: View) -> dict[int, Claim]:
    """Of all that the caller may see, so that a filter's miss can be told from an unknown name."""
    if not view.parents.count("called", key):
        return {}
    documents = view.parents.documents_holding("called", [key], view.access, MOST_BEARERS + 1)
    identities = view.identities(documents if len(documents) <= MOST_BEARERS else ())
    return {document: each.claims.get(key, Claim.GIVEN) for document, each in identities.items()}


class Usage(NamedTuple):
    """How often the documents write some words in each way."""

    lower: int
    capital: int
    in_a_longer_name: int  # as "Best" is in "Best Buy", which says nothing of "best"


def usage(text: str, view: View) -> Usage:
    wanted = words(re.sub(r"['’]s\b", "", text))
    hits = view.parents.holding("words", wanted, view.access, SAMPLED) if wanted else []
    texts = "\n".join(view.parent_texts([hit.parent for hit in hits]).values())
    plain = _ACCENTS.sub("", unicodedata.normalize("NFD", texts))
    # An address such as www.acme.com says nothing of how a word is written.
    pattern = r"(?<![\w./@-])" + r"\W{1,3}".join(map(re.escape, wanted)) + r"(?!\w|\.\w)"
    found = list(re.finditer(pattern, plain, re.IGNORECASE))
    lower = sum(match[0].islower() for match in found)
    longer = sum(not match[0].islower() and bool(_GOES_ON.match(plain, match.end())) for match in found)
    return Usage(lower, len(found) - lower - longer, longer)


def is_unknown(text: str, view: View) -> bool:
    """Whether no document that the caller may see has one of these words, in any form."""
    return not all(view.parents.search({word: 1.0}, view.access, 1) for word in _content(text))


def is_rare(word: str, view: View) -> bool:
    """Whether the cross-encoder's vocabulary lacks a word."""
    return _in_pieces(word, view) > 1


def is_everyday(word: str, view: View) -> bool:
    """A vocabulary that heeds case knows a name better with its capital, and a common word without."""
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
        is_capital = (
            is_cased and not question.isupper() and not (text[opens:].islower() or text[opens:] == "")
        )
        unit = Unit("word", text, *match.span(), is_capital and any(map(str.isalpha, text)))
        yield replace(unit, role=_plain_role(unit, question))
        opens = text in ".:?!"


def _plain_role(unit: Unit, question: str) -> Role:
    folded = unit.folded
    if not folded[:1].isalnum():
        return "stop"
    if folded in _LINKS and not (len(unit.text) > 1 and unit.text.isupper() and unit.is_capital):
        return "link"
    if unit.kind:
        is_idiom = re.match(
            r"(?:de acordo com|in agreement with)\b", fold(question[max(0, unit.start - 3) :])
        )
        return "link" if is_idiom else "kind"
    if _PERIOD.fullmatch(folded) or folded in MONTHS:
        return "period"
    return "number" if re.fullmatch(r"\d[\d./-]*", folded) else "word"


def _singular(word: str) -> str:
    return re.sub(r"s$", "", re.sub(r"oes$", "ao", re.sub(r"ais$", "al", re.sub(r"ies$", "y", word))))


def _longest_borne(question: str, tokens: Sequence[Unit], view: View) -> tuple[Unit | None, int]:
    first = tokens[0]
    ends = next((place for place, each in enumerate(tokens) if each.role in ("stop", "kind")), len(tokens))
    for length in range(ends if first.role == "word" else 0, 0, -1):
        last = tokens[length - 1]
        if last.role != "word" or any(each.folded in ("and", "e", "or", "ou") for each in tokens[:length]):
            continue
        unit = _joined(question, first, last)
        if len(unit.key) > 1 and unit.key not in COMPANY_FORMS and (bearers := bearers_of(unit.key, view)):
            unit = replace(unit, bearers=bearers)
            return replace(unit, role="name" if _is_proper(unit, view) else "label"), length
    return None, 1


def _is_proper(unit: Unit, view: View) -> bool:
    """Whether these words are a name, and not everyday ones: "da Vale", but not "quanto vale"."""
    if re.search(r"\d", unit.key):
        return True
    if unit.is_capital:
        lower, capital, _ = usage(unit.text, view)
        return capital >= lower or (is_a_party(unit, view) and capital > 0)
    # A title puts capitals on any word, so only a party's name may be made of everyday ones.
    if not (is_a_party(unit, view) or (unit.folded.isalpha() and is_rare(unit.text.lower(), view))):
        return False
    # Contracts put capitals on their defined terms too, but those are all over them.
    surest = sum(claim > Claim.MENTIONED for claim in unit.bearers.values())
    lower, capital, _ = usage(unit.text, view)
    return capital >= 4 * lower and 2 * surest >= len(unit.bearers)


def is_a_party(unit: Unit, view: View) -> bool:
    return any(unit.key in each.roles for each in view.identities(unit.bearers).values())


def _unborne(token: Unit, view: View) -> Unit:
    if (
        token.role != "word"
        or token.key in COMPANY_FORMS
        or token.folded in map(fold, view.settings.glossary)
    ):
        return token
    if (
        len(token.key) >= 5
        and token.key.isalpha()
        and not view.parents.holding("words", [token.key], view.access, 1)
    ):
        for spelling in dict.fromkeys(edits(token.key)):
            bearers = {
                each: claim for each, claim in bearers_of(spelling, view).items() if claim >= Claim.PARTY
            }
            # A word of the language is no slip, though a name in capitals may be one.
            if bearers and (token.is_capital or is_rare(token.folded, view)):
                lower, capital, _ = usage(spelling, view)
                if capital >= 4 * lower:
                    return replace(token, role="name", bearers=bearers, spelling=spelling)
    return replace(token, role="stranger") if token.is_capital else token


def _is_unmarked_name(question: str, tokens: Sequence[Unit], place: int, view: View) -> bool:
    """Whether a word that no document has is a name, though no capital tells so."""
    token, word = tokens[place], tokens[place].folded
    if len(word) < 4 or not word.isalpha() or not is_unknown(word, view):
        return False
    if word in map(fold, view.settings.glossary):
        return False
    written, before = token.text.lower(), " ".join(each.folded for each in tokens[max(0, place - 2) : place])
    if written.endswith(("'s", "’s")):
        return True
    if detect_language(question) == "pt":  # that vocabulary knows a name better with its capital
        is_placed = re.search(r"\b(?:d[ao]|com [ao])$", before)
        return bool(is_placed) and _in_pieces(written.capitalize(), view) < _in_pieces(written, view)
    # The English one has no capitals, so the word's place must tell: "Acme late fee?", "for acme".
    if _INFLECTED.search(word):
        return False
    if place == 0:
        is_a_modifier = len(tokens) > 1 and tokens[1].role == "word"
        return token.text.istitle() and is_a_modifier and word not in _REQUESTS
    return tokens[place - 1].folded in ("does", "did", "for", "with") and is_rare(word, view)


def _with_whole_names(question: str, units: list[Unit], view: View) -> list[Unit]:
    """Capitals in a row are one name. "Boston Dynamics" is not Boston Public Schools, cut short."""
    whole: list[Unit] = []
    for unit in units:
        last = whole[-1] if whole else None
        if len(whole) > 1 and _continues_a_stranger(whole[-2], whole[-1], unit):
            whole[-2:] = [replace(_joined(question, whole[-2], unit), role="stranger")]
        elif not last or last.role not in ("name", "label", "stranger") or last.text.endswith(("'s", "’s")):
            whole.append(unit)
        elif unit.key in COMPANY_FORMS and unit.role == "word" and last.role != "label":
            whole[-1] = replace(_joined(question, last, unit), role=last.role, bearers=last.bearers)
            whole[-1] = replace(whole[-1], spelling=last.spelling)
        elif last.is_capital and unit.is_capital and _is_one_stranger(last, unit, view):
            whole[-1] = replace(_joined(question, last, unit), role="stranger")
        else:
            whole.append(unit)
    return [_by_initials(unit, view) if unit.role == "stranger" else unit for unit in whole]


def _continues_a_stranger(first: Unit, link: Unit, unit: Unit) -> bool:
    """As in "Acesso à Informação" and "Bank of Ruritania"."""
    is_inside = link.folded in ("de", "a", "ao", "of") and unit.is_capital
    return first.role == "stranger" and is_inside and unit.role in ("stranger", "label")


def _is_one_stranger(first: Unit, second: Unit, view: View) -> bool:
    if second.role not in ("name", "label", "stranger"):
        return False
    if "name" not in (first.role, second.role):
        return "stranger" in (first.role, second.role)
    name, other = (first, second) if first.role == "name" else (second, first)
    if other.bearers.keys() & name.bearers.keys() or other.text.isupper() or other.role == "name":
        return False
    own = view.within(list(name.bearers)).with_history()
    return not all(own.parents.search({word: 1.0}, own.scope, 1) for word in _content(other.text))


def _by_initials(unit: Unit, view: View) -> Unit:
    short = initials(unit.text) if len(name_parts(unit.text)) > 2 else ""
    bearers = {each: claim for each, claim in bearers_of(short, view).items() if claim >= Claim.PARTY}
    return replace(unit, role="name", bearers=bearers) if bearers else unit


def _joined(question: str, first: Unit, last: Unit) -> Unit:
    is_capital = first.is_capital or (last.is_capital and first.text[0].isupper())
    return Unit(first.role, question[first.start : last.end], first.start, last.end, is_capital)
