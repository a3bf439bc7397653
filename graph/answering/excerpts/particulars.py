"""Keep a question about one party's tax number, address or the like to what a contract says of that party.

A contract describes its parties in nearly the same words, so the encoders cannot tell whose address a
sentence gives. The order of the text can: a particular belongs to the party that was last named before it.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....core.evidence import Passage, headings_of
from ....core.language import DEFAULT, entry
from ....core.language.detection import EVERY_FUNCTION_WORD
from ....core.language.phrases import Phrases
from ....core.text.excerpts import Excerpt
from ....core.text.folding import fold, fold_in_place, words
from ....core.text.structure import Span, sentences_of
from ....core.text.terms import topic
from ....index.identity import COMPANY_FORMS, KIND_OF, ROLES, Party

# The words that ask for each particular, and those that give it.
_ASKED = {name: f"particulars.asked.{name}" for name in entry("particulars.asked", DEFAULT)}
_GIVEN = {name: f"particulars.given.{name}" for name in entry("particulars.given", DEFAULT)}
_PARTICULARS = [(Phrases(_ASKED[name]), Phrases(_GIVEN[name])) for name in _ASKED]
ASKS_FOR_ONE, _GIVES_ONE = Phrases(*_ASKED.values()), Phrases(*_GIVEN.values())

_OF, _TO = Phrases("words.of"), Phrases("owning.to", needs_accents=True)
_AND, _VERBS = Phrases("words.and", signs=";"), Phrases("owning.verbs")
_BEFORE_A_NAME, _BEFORE_A_ROLE = Phrases("identity.before_party_name"), Phrases("identity.before_role")
_AFTER_A_KIND, _POSSESSIVE = Phrases("naming.connecting", "naming.with_party"), Phrases("grammar.possessive")
_SET_OFF = re.compile(r"[.*_\"”]* *(?:[,:;()|–—-]|$)", re.MULTILINE)
_FIELD = re.compile(r"[-*_ ]*[\w/. -]{2,30}[*_]*:")  # a line of a form
NEAR = 4  # words between a party's name and what goes with it; chosen by judgement

Parties = frozenset[str]  # their names, or a role if nobody is known to have it
NOBODY: Parties = frozenset()


class Mention(NamedTuple):
    start: int
    end: int
    parties: Parties


class Share(NamedTuple):
    """A stretch of text, and the parties whose particulars it would give."""

    start: int
    end: int
    parties: Parties


class Particular:
    """What a question asks about a party of one contract. It has no `owners` if it asks about none."""

    def __init__(self, question: str, with_names: str, sides: Sequence[Party]) -> None:
        """`with_names` says whose it is if the question does not, since a party's name may have left that."""
        mentions, said = _mentions(question, sides, is_question=True), list(ASKS_FOR_ONE.find_all(question))
        self.owners = _owners(question, sides) or _owners(with_names, sides)
        self.words = set(words(" ".join(each[0] for each in said)))
        self._sides = sides
        # The first is the one that is wanted, in "the e-mail of Acme's representative".
        self._given = next(given for asked, given in _PARTICULARS if said[0][0] in asked)
        spent = words(" ".join(question[each.start : each.end] for each in mentions))
        rest = set(words(question)).difference(self.words, spent, KIND_OF, EVERY_FUNCTION_WORD)
        self._rest = topic(" ".join(rest))

    def sift(self, section: Passage, excerpts: Sequence[Excerpt]) -> tuple[list[Excerpt], list[Excerpt]]:
        """The stretches of a section that give the party's particular, and the excerpts that may yet answer.

        Those are for a question that turns on more, such as "the address of the premises".
        """
        text, shares = section["passage"], [each for each in _shares(section, self._sides) if each.parties]

        def gives(start: int, end: int) -> bool:
            return bool(self._given.search(" ".join(text[start:end].split())))

        def may_answer(excerpt: Excerpt) -> bool:
            if not self._given.search(excerpt.reading):
                return bool(self._rest)
            first, last = excerpt.span
            is_a_partys = any(gives(max(each.start, first), min(each.end, last)) for each in shares)
            return not is_a_partys and bool(self._rest & topic(excerpt.reading))

        own = []
        for start, end, _ in (each for each in shares if each.parties & self.owners):
            rows = [each for each in excerpts if each.is_row and start < each.span[1] <= end]
            own += [each for each in rows if self._given.search(each.reading)]
            if not rows and gives(start, end):
                own.append(Excerpt((text[start:end],), " ".join(text[start:end].split()), (start, end)))
        return own, list(filter(may_answer, excerpts))


def _owners(question: str, sides: Sequence[Party]) -> Parties:
    mentions = _mentions(question, sides, is_question=True)
    return NOBODY.union(*(each.parties for each in mentions if _is_asked_about(each, question)))


def _shares(section: Passage, sides: Sequence[Party]) -> list[Share]:
    shares = [Share(0, 0, NOBODY)]
    for sentence in sentences_of(section["passage"], headings_of(section["metadata"])):
        mentions = _mentions(sentence.text, sides, is_question=False)
        if mentions and sentence.kind == "row":  # a row that names several gives each of them a column
            shares.append(
                Share(sentence.start, sentence.end, NOBODY.union(*(each.parties for each in mentions)))
            )
            continue
        # The lines of a form or a postal address go on from the line above. A sentence starts anew.
        is_a_line = _FIELD.match(sentence.text) or not sentence.text.endswith(".")
        goes_on = is_a_line and sentence.kind != "heading"
        for start, end, parties in _cut(sentence.text, mentions, shares[-1].parties if goes_on else NOBODY):
            first = (
                shares.pop().start if goes_on and parties == shares[-1].parties else sentence.start + start
            )
            shares.append(Share(first, sentence.start + end, parties))
    return shares


def _cut(sentence: str, mentions: Sequence[Mention], owner: Parties) -> Iterator[Share]:
    """Cut a sentence where it turns from one party to another. `owner` is that of the text before it."""
    start = previous = 0
    for mention in mentions:
        parties = mention.parties if _owns_what_follows(mention, sentence) else NOBODY
        gives_one = _GIVES_ONE.search(sentence[start : mention.start])
        is_anothers = owner or (gives_one and not _owns_what_precedes(mention, sentence))
        if previous and is_anothers and not parties & owner:
            end, following = _joint(sentence, previous, mention.start)
            yield Share(start, end, owner)
            start = following
        owner, previous = parties & owner or parties, mention.end
    yield Share(start, len(sentence), owner)


def _joint(sentence: str, earliest: int, name: int) -> Span:
    """The gap between two parties' text: an "and" shortly before the second's name, or else that name."""
    joints = [
        each.span()
        for each in _AND.find_all(sentence[:name])
        if each.start() >= earliest
        and sentence[each.end()] != "-"  # the "e" of "e-mail"
        and len(sentence[each.end() : name].split()) <= NEAR
    ]
    start, end = joints[-1] if joints else (name, name)
    return len(sentence[:start].rstrip(" ,\n")), len(sentence) - len(sentence[end:].lstrip(" ,\n"))


def _mentions(text: str, sides: Sequence[Party], *, is_question: bool) -> list[Mention]:
    """Where a text names a party or a role. A question needs no capitals, and may use any word of a name."""
    folded, mentions = fold_in_place(text), [Mention(0, 0, NOBODY)]
    patterns = [(side.name, _pattern_of(side, is_question)) for side in sides]
    for word in re.finditer(r"(?<![\w@.])\w+", folded):
        if word.start() < mentions[-1].end or not (is_question or text[word.start()].isupper()):
            continue
        ends = {name: said.end() for name, each in patterns if (said := each.match(folded, word.start()))}
        if ends := ends or ({word[0]: word.end()} if word[0] in ROLES else {}):
            end = max(ends.values())
            mentions.append(Mention(word.start(), end, frozenset(name for name in ends if ends[name] == end)))
    return mentions[1:]


def _pattern_of(side: Party, from_any_word: bool) -> re.Pattern[str]:
    """It matches a party's role, or as much of its name as is written."""
    parts = [re.escape(word) for word in words(side.name)]
    own = [word for word in parts if word not in EVERY_FUNCTION_WORD | COMPANY_FORMS] or parts
    name = rf"(?:{'|'.join(own if from_any_word else own[:1])})(?:[\s.,&/-]{{1,3}}(?:{'|'.join(parts)})\b)*"
    return re.compile(rf"(?:{name}|{re.escape(fold(side.role)) or '(?!)'})\b")


def _follows(mention: Mention, text: str, *phrases: Phrases) -> bool:
    """Whether one of these stands before a mention, or before its article."""
    start = len(text[: mention.start].rstrip('"“*'))
    places = (start, _BEFORE_A_NAME.start_of_run(text, start))
    return any(each.before(text, place) for each in phrases for place in places)


def _is_possessive(mention: Mention, text: str) -> bool:
    return bool(re.match(rf"{_POSSESSIVE.unbounded}\b", text[mention.end :]))


def _is_asked_about(mention: Mention, question: str) -> bool:
    """Whether the particular is this party's. It is not in "the Acme contract", or "where does Acme pay?"."""
    before = words(question[: _AFTER_A_KIND.start_of_run(question, mention.start)])
    after = words(question[mention.end :])[_is_possessive(mention, question) :]
    if not KIND_OF.keys().isdisjoint([*before[-1:], *after[:1]]):
        return False
    if _is_of_something_else(question[: mention.start]):
        return False
    is_its_object = _follows(mention, question, ASKS_FOR_ONE) and EVERY_FUNCTION_WORD.issuperset(after[:1])
    is_next_to_it = is_its_object or ASKS_FOR_ONE.after(question, mention.end)
    is_its_own = _is_possessive(mention, question) and ASKS_FOR_ONE.search(_VERBS.removed_from(question))
    return bool(is_next_to_it or is_its_own) or _follows(mention, question, _OF, _TO)


def _is_of_something_else(before_name: str) -> bool:
    """As in "the address of the premises of Acme"."""
    asked = list(ASKS_FOR_ONE.find_all(before_name))
    return bool(asked) and len(list(_OF.find_all(before_name[asked[-1].end() :]))) > 1


def _owns_what_follows(mention: Mention, sentence: str) -> bool:
    """A party that only does something does not: "The Client shall pay the fee into account 123"."""
    given = _GIVES_ONE.search(following := sentence[mention.end :])
    return (
        bool(_SET_OFF.match(following) or (given and len(following[: given.start()].split()) < NEAR - 1))
        or _is_possessive(mention, sentence)
        or _follows(mention, sentence, _OF, _TO)
    )


def _owns_what_precedes(mention: Mention, sentence: str) -> bool:
    """As in "account 123, in the name of the Supplier"."""
    return _follows(mention, sentence, _OF, _BEFORE_A_ROLE)
