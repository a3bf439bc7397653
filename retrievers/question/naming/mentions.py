"""Group a question's words into mentions of documents: "the contract with Acme", "Lei 14.133", "Acme"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....core.language.detection import detect_language
from .name_words import Unit


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DEFINITE = _words("the our this that my o a os as nosso nossa este esta esse essa do da no na pelo pela ao")
_INDEFINITE = _words("an any each every um uma num numa qualquer cada")
_WITH_A_PARTY = _words("with between among com entre")
_OWNING = _words("da do")  # "contrato da Vale" has a party, where "contrato de aluguel" has a subject
_JOINING = _words("and e or ou")
_NUMBERING = _words("n. n° n no. no number numero")
_CONNECTING = (
    _WITH_A_PARTY
    | _NUMBERING
    | _JOINING
    | _words("of for on from the de da do das dos sobre o a os as")
    | _words("signed made we have assinado firmado celebrado")
)
_PLACING = _words(
    "in under per within according to pursuant from segundo conforme em no na nos nas pelo pela"
)
_LEADING = DEFINITE | _PLACING | _words("of with for at by de dos das com acordo para")
_NEGATING = _words("except excluding not than besides exceto excluindo menos fora sem nao nem nor")
_NAMING = ("name", "label", "stranger", "number", "period")
_MOST_MODIFIERS = 3


@dataclass(frozen=True)
class Mention:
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
        """As in "under the Acme contract", which says only where to look."""
        return any(unit.folded in _PLACING or unit.folded == "acordo" for unit in self.lead)

    @property
    def is_an_aside(self) -> bool:
        """Whether it follows a preposition, so that the question stands without it."""
        has_preposition = any(unit.folded not in ("the", "o", "a", "os", "as") for unit in self.lead)
        following = self.question[self.units[-1].end :]
        is_a_modifier = self.lead and self.lead[-1].folded == "the" and re.match(r" \w", following)
        return has_preposition and not (is_a_modifier or self.units[-1].text.endswith(("'s", "’s")))

    @property
    def is_a_heading(self) -> bool:
        """As in "Acme: what is the fee?". A comma may only part a list of names."""
        following = self.question[self.units[-1].end :][:1]
        is_set_off = following == ":" or (following == "," and bool(self.lead or self.kind))
        return is_set_off and (self.lead or self.units)[0].start == 0

    @property
    def needs_all(self) -> bool:
        """ "Between A and B" is one document, where "of A and B" may be one of each."""
        links = {unit.folded for unit in self.after}
        return links.isdisjoint(_JOINING) or not links.isdisjoint({"between", "among", "entre"})

    def spelling(self, units: Sequence[Unit]) -> str:
        """The stretch of the question that holds these units."""
        return self.question[min(unit.start for unit in units) : max(unit.end for unit in units)]

    def is_party(self, unit: Unit) -> bool:
        """Whether a unit stands where a party's name does."""
        links = {each.folded for each in self.after if each.start < unit.start}
        return bool(links & _WITH_A_PARTY or (links and links <= _OWNING)) or unit.text[-2:] in ("'s", "’s")


def mentions_in(question: str, units: Sequence[Unit]) -> Iterator[Mention]:
    """Those around a kind of document, then the names that stand alone. What is negated names nothing."""
    taken: set[int] = set()
    spans: list[tuple[int, int | None, int]] = []
    for place, unit in enumerate(units):
        if unit.role == "kind" and place not in taken:
            start, end = _start(units, place, taken), _end(units, place)
            spans.append((start, place, end))
            taken.update(range(start, end))
    if opening := _opening_place(units, taken):
        spans.append((opening.start, None, opening.stop))
    alone = (place for place, unit in enumerate(units) if unit.role in ("name", "stranger"))
    spans += [(place, None, place + 1) for place in alone if place not in taken]

    leading = _LEADING - ({"do", "as", "no"} if detect_language(question) == "en" else set())
    for start, kind, end in spans:
        lead = start
        while lead and units[lead - 1].folded in leading and lead - 1 not in taken:
            lead -= 1
        previous = units[lead - 1].folded if lead else ""
        if previous in _NEGATING:
            continue
        if kind is None:
            yield Mention(question, units[lead:start], units[start:end], None, [])
        elif previous not in _INDEFINITE or any(unit.role == "name" for unit in units[start:end]):
            yield Mention(question, units[lead:start], units[start:kind], units[kind], units[kind + 1 : end])


def _opening_place(units: Sequence[Unit], taken: set[int]) -> range:
    """The words of a title after an opening "in the"."""
    start = next((place for place, unit in enumerate(units) if unit.folded not in _LEADING), 0)
    end = next(
        (place for place in range(start, len(units)) if units[place].role != "label" or place in taken), start
    )
    is_set_off = end < len(units) and (units[end].text == "," or " " in units[end - 1].text)
    return range(start, end) if start and units[0].folded in _PLACING and is_set_off else range(0)


def _start(units: Sequence[Unit], kind: int, taken: set[int]) -> int:
    """Where its modifiers begin. Everyday words are modifiers only after an article or a name."""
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


def _end(units: Sequence[Unit], kind: int) -> int:
    end, links = kind + 1, []
    for place in range(kind + 1, len(units)):
        unit, has_party = (
            units[place],
            not _WITH_A_PARTY.isdisjoint(each.folded for each in units[kind:place]),
        )
        if unit.folded in _CONNECTING and len(links) < 4:
            links.append(unit.folded)
            continue
        is_joined, is_last = not _JOINING.isdisjoint(links), _is_last(units, place)
        match unit.role:
            case "name":
                belongs = True
            case "stranger":
                belongs = not is_joined or has_party
            case "number":
                is_its_own = not links or links[-1] in _NUMBERING or "/" in unit.text  # not "for 3 years"
                belongs = is_its_own and not is_joined
                belongs = belongs and (end == kind + 1 or bool(re.search(r"\d{3}|/", unit.text)))
            case "label":
                belongs = bool(links) or end == kind + 1 or is_last
            case "word":  # a name in lower case, perhaps
                belongs = bool(links) and (has_party or set(links) <= _OWNING) and (is_last or not is_joined)
            case _:
                belongs = unit.role in ("period", "kind") and not is_joined
        if not belongs:
            break
        end, links = place + 1, []
    return end


def _is_last(units: Sequence[Unit], place: int) -> bool:
    return place + 1 == len(units) or units[place + 1].role == "stop"
