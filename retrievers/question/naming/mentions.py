"""Group a question's units into mentions of documents: "the contract with Acme", "Law 14.133", "Acme"."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ....core.language import word_set
from ....core.language.detection import detect_language
from ....core.language.phrases import END_MARKS, Phrases
from ..wording import possessive_of, unambiguous
from .name_words import Unit

DEFINITE, _INDEFINITE = word_set("naming.definite"), word_set("naming.indefinite")
_ARTICLES, _PLACING = word_set("grammar.definite"), word_set("naming.placing")
_WITH_A_PARTY, _OF_A_PARTY = word_set("naming.with_party"), word_set("naming.of_party")
_BETWEEN_PARTIES, _NUMBERING = word_set("identity.before_parties"), word_set("naming.numbering")
_CONNECTING = (
    _WITH_A_PARTY | _NUMBERING | word_set("naming.connecting") | word_set("words.and") | word_set("words.or")
)
_LEADING_KEYS = ("naming.definite", "naming.placing", "naming.leading")
_LEADING = Phrases(*_LEADING_KEYS)
_NAMING = ("name", "label", "stranger", "number", "period")
_MOST_MODIFIERS, _MOST_LINKS = 3, 4  # everyday words before a kind, and connecting words in a row after it


@dataclass(frozen=True)
class Mention:
    """In "under the 2023 contract with Acme", the parts are "under the", "2023", "contract", "with Acme"."""

    question: str
    lead: Sequence[Unit]  # the prepositions and articles before it
    before: Sequence[Unit]
    kind: Unit | None
    after: Sequence[Unit]

    @property
    def units(self) -> list[Unit]:
        return [*self.before, *([self.kind] if self.kind else []), *self.after]

    @property
    def is_a_place(self) -> bool:
        """Whether it only says where to look, as "under the Acme contract" does."""
        return any(unit.folded in _PLACING for unit in self.lead)

    @property
    def is_an_aside(self) -> bool:
        """Whether it follows a preposition, so that the question stands without it."""
        has_preposition = any(unit.folded not in _ARTICLES for unit in self.lead)
        following = self.question[self.units[-1].end :]
        # In "in the Acme plant", the preposition belongs to "plant".
        may_modify = self.lead and self.lead[-1].folded in word_set("naming.before_modifiers")
        is_a_modifier = may_modify and following[:1] == " " and following[1:2].isalnum()
        return has_preposition and not (is_a_modifier or possessive_of(self.units[-1].text))

    @property
    def is_a_heading(self) -> bool:
        """Whether it heads the question: "Acme: what is the fee?". A bare "Acme," may just open a list."""
        following = self.question[self.units[-1].end :][:1]
        is_set_off = following == ":" or (following == "," and bool(self.lead or self.kind))
        return is_set_off and not self.question[: (self.lead or self.units)[0].start].strip(END_MARKS)

    @property
    def needs_all(self) -> bool:
        """Whether one document must bear all its names, as for "between A and B" but not "of A and B"."""
        links = {unit.folded for unit in self.after}
        return not _has_conjunction(self.question, links) or not links.isdisjoint(_BETWEEN_PARTIES)

    def spelling(self, units: Sequence[Unit]) -> str:
        """The stretch of the question that holds these units."""
        return self.question[min(unit.start for unit in units) : max(unit.end for unit in units)]

    def is_party(self, unit: Unit) -> bool:
        """Whether a unit stands where a party's name does."""
        links = {each.folded for each in self.after if each.start < unit.start}
        return bool(links & _WITH_A_PARTY or (links and links <= _OF_A_PARTY) or possessive_of(unit.text))


def mentions_in(question: str, units: Sequence[Unit]) -> Iterator[Mention]:
    """The mentions around a kind of document, then the names that stand alone, unless they are negated."""
    taken: set[int] = set()
    spans: list[tuple[int, int | None, int]] = []
    for place, unit in enumerate(units):
        if unit.role == "kind" and place not in taken:
            start, end = _start(units, place, taken), _end(question, units, place)
            spans.append((start, place, end))
            taken.update(range(start, end))
    if opening := _opening_place(units, taken):
        spans.append((opening.start, None, opening.stop))
    alone = (place for place, unit in enumerate(units) if unit.role in ("name", "stranger"))
    spans += [(place, None, place + 1) for place in alone if place not in taken]

    # "Do" leads into a Portuguese name, but not into an English one.
    leading = unambiguous(question, *_LEADING_KEYS) if detect_language(question) else _LEADING
    for start, kind, end in spans:
        lead = start
        while lead and units[lead - 1].folded in leading and lead - 1 not in taken:
            lead -= 1
        previous = units[lead - 1].folded if lead else ""
        if previous in unambiguous(question, "naming.negating"):
            continue
        if kind is None:
            yield Mention(question, units[lead:start], units[start:end], None, [])
        elif previous not in _INDEFINITE or any(unit.role == "name" for unit in units[start:end]):
            yield Mention(question, units[lead:start], units[start:kind], units[kind], units[kind + 1 : end])


def _opening_place(units: Sequence[Unit], taken: set[int]) -> range:
    """The places of the title's words in a question that opens like "In the graduate school, ..."."""
    start = next((place for place, unit in enumerate(units) if unit.folded not in _LEADING), 0)
    others = (place for place in range(start, len(units)) if units[place].role != "label" or place in taken)
    end = next(others, start)
    is_set_off = end < len(units) and (units[end].text == "," or " " in units[end - 1].text)
    return range(start, end) if start and units[0].folded in _PLACING and is_set_off else range(0)


def _start(units: Sequence[Unit], kind: int, taken: set[int]) -> int:
    """Where the modifiers of a kind begin. Everyday words are modifiers only after an article or a name."""
    start, plain = kind, 0
    for place in range(kind - 1, -1, -1):
        unit = units[place]
        if unit.folded in DEFINITE:
            return place + 1
        plain += unit.role in ("word", "label")
        if place in taken or unit.role not in (*_NAMING, "word") or plain > _MOST_MODIFIERS:
            break
        if unit.role != "word" and (unit.role == "name" or place == start - 1):
            start = place
    return start


def _end(question: str, units: Sequence[Unit], kind: int) -> int:
    """Where the names, numbers and dates that follow a kind end."""
    end, links = kind + 1, []
    for place in range(kind + 1, len(units)):
        unit = units[place]
        if unit.folded in _CONNECTING and len(links) < _MOST_LINKS:
            links.append(unit.folded)
            continue
        has_party = not _WITH_A_PARTY.isdisjoint(each.folded for each in units[kind:place])
        is_joined = _has_conjunction(question, links)
        is_last = place + 1 == len(units) or units[place + 1].role == "stop"
        match unit.role:
            case "name":
                belongs = True
            case "stranger":
                belongs = not is_joined or has_party
            case "number":
                is_its_own = not links or links[-1] in _NUMBERING or "/" in unit.text  # not "for 3 years"
                is_long = "/" in unit.text or sum(map(str.isdigit, unit.text)) >= 3
                belongs = is_its_own and not is_joined and (end == kind + 1 or is_long)
            case "label":
                belongs = bool(links) or end == kind + 1 or is_last
            case "word":  # it may be a name in lower case
                is_placed = bool(links) and (has_party or set(links) <= _OF_A_PARTY)
                belongs = is_placed and (is_last or not is_joined)
            case _:
                belongs = unit.role in ("period", "kind") and not is_joined
        if not belongs:
            break
        end, links = place + 1, []
    return end


def _has_conjunction(question: str, links: Iterable[str]) -> bool:
    conjunctions = unambiguous(question, "words.and", "words.or")
    return any(link in conjunctions for link in links)
