"""From a question's mentions to the documents that they mean, or to why there are none."""

import difflib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from typing_extensions import TypedDict

from ...core.evidence import Evidence, in_context
from ...core.language import detect_language
from ...core.terms import question_words
from ...core.text import words
from ...index.identity import KINDS_WITH_PARTIES, Claim, initials, key_of, name_parts
from ...index.view import View
from ..numbered_parts import without_part
from .mentions import DEFINITE, Mention, mentions_in
from .units import MOST_BEARERS, Unit, bearers_of, is_a_party, is_everyday, is_unknown, units_of, usage

LONGEST = 600  # characters; a longer text is pasted material, whose names choose nothing
NEAREST = 3
MOST_OTHERS = 5  # documents that speak of a name without bearing it
PREAMBLE = 2  # sections; a name that more of its document's hold is a subject there
_NUMBERED_KINDS = ("law", "regulation", "call", "contract", "amendment", "invoice", "proposal")

Outcome = Literal[
    "chosen",
    "unknown",  # no document that the caller may see bears the name
    "excluded",  # the caller's filters leave out those that do
    "mentioned",  # none bears it, but a passage that speaks of it may answer
    "ambiguous",  # several fit, and what is asked needs one
    "unnamed",  # "the contract", and no more
]


class Naming(TypedDict):
    outcome: Outcome
    name: str  # as the question writes it
    kind: str  # of document, if it says
    documents: list[int]  # those chosen; or the nearest, or those of its kind
    rest: str  # what is asked of them
    is_firm: bool  # no other document may answer
    is_guess: bool  # it was misspelt, or taken from an earlier turn, so the answer must say whose it is


@dataclass
class _Reading:
    """Of one mention."""

    mention: Mention
    outcome: Outcome
    documents: set[int] = field(default_factory=set)
    used: Sequence[Unit] = ()  # the units that said it
    is_firm: bool = False  # it speaks of a document, and not only of a name
    is_closed: bool = False  # no other document speaks of the name
    is_party: bool = False

    @property
    def weakness(self) -> int:
        """Beside a mention of a document or a party, other names are only what is asked about."""
        return 0 if self.is_firm else 1 if self.is_party else 2


def read_naming(question: str, view: View) -> Naming | None:
    if len(question) > LONGEST:
        return None
    asked = without_part(question)
    has_part = asked != question  # "art. 5 of X" makes X a document
    units = units_of(asked, view)
    readings = [found for each in mentions_in(units) if (found := _read(each, asked, view, has_part))]
    order: list[Outcome] = ["unknown", "chosen", "mentioned", "unnamed"]
    if not readings:
        return None
    outcome = min((each.outcome for each in readings), key=order.index)
    readings = sorted((each for each in readings if each.outcome == outcome), key=lambda each: each.weakness)
    first = readings[0]
    readings = [each for each in readings if each.weakness == first.weakness]
    documents, rest = first.documents, question
    if outcome == "chosen":
        documents, rest = _together(readings, units, view), _rest(question, readings, view)
        if not (documents := _in_scope(documents, view)):
            outcome = "excluded"
    kind = first.mention.kind
    span = first.used if outcome == "mentioned" else [*first.used, *([kind] if kind else [])]
    name = asked[min(unit.start for unit in span) : max(unit.end for unit in span)]
    return Naming(
        outcome=outcome,
        name=re.sub(r"['’]s$", "", name),
        kind=kind.kind if kind else "",
        documents=_nearest(first, name, view) if outcome in ("unknown", "mentioned") else sorted(documents),
        rest=rest if question_words(rest) else question,
        is_firm=first.is_firm or all(each.is_closed for each in readings),
        is_guess=any(unit.spelling for each in readings for unit in each.used),
    )


def naming_in_thread(question: str, earlier: Sequence[str], view: View) -> Naming | None:
    """Its own; or if it names no document, that of the last question to name one."""
    own = read_naming(question, view)
    if own and own["outcome"] != "unnamed":
        return own
    for text in reversed(earlier):
        if (found := read_naming(text, view)) and found["outcome"] in ("chosen", "unknown", "excluded"):
            is_its_kind = not own or not set(own["documents"]).isdisjoint(found["documents"])
            if found["outcome"] == "chosen" and is_its_kind:
                return {**found, "rest": question, "is_firm": own is not None, "is_guess": True}
            break
    return own


def for_a_search(naming: Naming | None) -> Naming | None:
    """A search shows its hits however weak, so a mere unknown word in capitals holds none back."""
    return None if naming and naming["outcome"] == "mentioned" and not naming["kind"] else naming


def is_anothers(found: Evidence, naming: Naming, view: View) -> bool:
    """Whether a passage is of a document like the one named, and does not even speak of that one."""
    document = found["document"]
    if naming["outcome"] == "unnamed" or (naming["outcome"] == "chosen" and document in naming["documents"]):
        return False
    identity = view.identities([document]).get(document)
    if not identity or not (identity.has_parties or naming["kind"] in identity.kinds):
        return False
    said = set(name_parts(in_context(found["passage"], found["metadata"])))
    return not said.issuperset(name_parts(naming["name"]))


def _read(mention: Mention, question: str, view: View, has_part: bool) -> _Reading | None:
    if mention.kind:
        return _read_with_kind(mention, mention.kind, question, view, has_part)
    if mention.before[0].role == "label":
        return _read_place(mention, view)
    [unit] = mention.before
    is_document = has_part and any(each.folded in ("of", "da", "do") for each in mention.lead)
    if unit.role == "stranger":
        if is_document:
            return _Reading(mention, "unknown", used=[unit])
        return _Reading(mention, "mentioned", used=[unit]) if is_unknown(unit.text, view) else None
    if max(unit.bearers.values()) == Claim.MENTIONED:
        return None
    if is_document:
        return _Reading(mention, "chosen", _surest(unit.bearers), [unit], is_firm=True)
    documents = set(unit.bearers)
    is_party = is_a_party(unit, view) or bool(unit.spelling)
    if not (mention.is_a_heading(question) or is_party):
        # It may be a subject, which other documents speak of too.
        others = view.parents.documents_holding("words", words(unit.folded), view.access, MOST_BEARERS)
        if len(others - documents) > MOST_OTHERS:
            return None
        documents |= others
    # What may be done for a client can stand in a policy that never names it.
    return _Reading(
        mention,
        "chosen",
        documents,
        [unit],
        is_closed=not is_party or mention.is_a_heading(question),
        is_party=is_party,
    )


def _read_place(mention: Mention, view: View) -> _Reading | None:
    """Everyday words that open the question and are some document's title: "Na graduação, ..."."""
    documents = set.intersection(*(set(unit.bearers) for unit in mention.before))
    titled = {each for unit in mention.before for each in _surest(unit.bearers, Claim.GIVEN)}
    return _Reading(mention, "chosen", documents & titled, mention.before) if documents & titled else None


def _read_with_kind(
    mention: Mention, kind: Unit, question: str, view: View, has_part: bool
) -> _Reading | None:
    names = [unit for unit in mention.units if unit.role == "name" or _is_party_label(unit, mention, view)]
    # Beside its parties, what a contract is called only describes it: an NDA may have another title.
    names = [unit for unit in names if unit in mention.after or is_a_party(unit, view)] or names
    numbers = [unit for unit in mention.after if unit.role == "number" and kind.kind in _NUMBERED_KINDS]
    strangers = [unit for unit in mention.units if _is_stranger(unit, mention, bool(names), view)]
    if strangers and (short := initials(question[kind.start : strangers[-1].end])):
        if bearers := _surest(
            bearers_of(short, view), Claim.GIVEN
        ):  # "Código de Defesa do Consumidor" is CDC
            return _Reading(mention, "chosen", bearers, strangers, is_firm=True)

    required = [*names, *numbers, *strangers]
    if not required:
        return _read_labels(mention, kind, view, has_part)
    claims = [_claims(unit, kind, view) for unit in required]
    documents = set.intersection(*map(set, claims))
    if not documents and all(claims) and not mention.needs_all:
        documents = set().union(*map(_surest, claims))
    elif documents:
        # An amendment goes with its contract, which it only mentions.
        amendments = _of_kind(documents, "amendment", view) if kind.kind == "contract" else set()
        documents = _of_kind(documents, kind.kind, view) or documents
        documents = _surest({each: sum(claim[each] for claim in claims) for each in documents}, within=1)
        documents |= amendments
    if not documents:
        missing = [unit for unit, claim in zip(required, claims, strict=True) if not claim]
        is_spoken_of = missing and not (names or has_part) and any(usage(_text(question, missing), view))
        near = set().union(*claims)
        return _Reading(mention, "mentioned" if is_spoken_of else "unknown", near, required)

    documents, used = _narrowed(documents, mention, view)
    years = [unit for unit in mention.before if unit.role == "period" and unit not in used]
    if (
        years
        and kind.kind == "report"
        and not any(_bears(documents, unit, Claim.MENTIONED, view) for unit in years)
    ):
        return _Reading(mention, "unknown", documents, [*required, *years])
    is_own = all(max(claim.values()) > Claim.MENTIONED for claim in claims) or kind.kind in KINDS_WITH_PARTIES
    if not is_own and not (kind.kind in _NUMBERED_KINDS and _of_kind(documents, kind.kind, view)):
        return _Reading(mention, "mentioned", used=required)
    return _Reading(mention, "chosen", documents, [*required, *used], is_firm=True)


def _read_labels(mention: Mention, kind: Unit, view: View, has_part: bool) -> _Reading | None:
    """With no proper name: "the travel policy", "the 2022 10-K", or just "the contract"."""
    if kind.kind == "document":
        return None
    labels = [unit for unit in mention.units if unit.role == "label"]
    everyone = set(bearers_of(f"kind:{kind.kind}", view))
    if labels and not everyone:  # there may be too many of the kind to list
        everyone = _of_kind({each for unit in labels for each in unit.bearers}, kind.kind, view)
    documents, used = _narrowed(everyone, mention, view)
    if kind.is_plural:
        return None
    if used and documents:
        return _Reading(mention, "chosen", documents, used, is_firm=has_part)
    is_bare = len(mention.units) == 1 and any(unit.folded in DEFINITE for unit in mention.lead)
    return _Reading(mention, "unnamed", _in_scope(everyone, view), [kind]) if is_bare and everyone else None


def _is_party_label(unit: Unit, mention: Mention, view: View) -> bool:
    """In "the contract with green club", everyday words stand where a party does, and are one's name."""
    return unit.role == "label" and mention.is_party(unit) and is_a_party(unit, view)


def _is_stranger(unit: Unit, mention: Mention, has_names: bool, view: View) -> bool:
    """Whether it is a name that no document bears, and not a word that describes the document."""
    assert mention.kind
    is_party = mention.is_party(unit) and mention.kind.kind in KINDS_WITH_PARTIES
    if unit.role == "word":
        return is_party and is_unknown(unit.folded, view) and not is_everyday(unit.folded, view)
    if unit.role != "stranger":
        return False
    if is_party:
        return not usage(unit.text, view)[0]
    # In another language than the documents', an unknown title may only be a translation.
    is_translated = view.languages != [detect_language(" ".join(each.text for each in mention.lead))]
    if is_translated and len(view.languages) > 1 and mention.kind.kind not in KINDS_WITH_PARTIES:
        return False
    is_a_title = (
        mention.kind.is_capital and mention.kind.kind in ("law", "regulation") and unit in mention.after
    )
    return not has_names and (
        is_a_title or not all(usage(word, view)[0] for word in question_words(unit.text))
    )


def _claims(unit: Unit, kind: Unit, view: View) -> dict[int, Claim]:
    if unit.role != "number":
        return unit.bearers
    # A statute's opening cites others by number. "14.133/2021" may stand there as "14.133, de 2021".
    for keys in ([kind.key + unit.key], [unit.key], name_parts(unit.text)):
        claims = [bearers_of(key, view) for key in keys]
        least = Claim.MENTIONED if kind.kind in KINDS_WITH_PARTIES and len(unit.key) > 3 else Claim.LETTERHEAD
        if found := {
            each: claims[0][each] for each in claims[0] if all(c.get(each, 0) >= least for c in claims)
        }:
            return found
    return {}


def _narrowed(documents: set[int], mention: Mention, view: View) -> tuple[set[int], list[Unit]]:
    """By each word that describes some of them, and which words did."""
    used = []
    for unit in mention.units:
        if unit.role in ("name", "label", "period") or (unit.role == "kind" and re.search(r"\d", unit.key)):
            least = Claim.MENTIONED if unit.role == "label" and unit in mention.after else Claim.LETTERHEAD
            if fitting := _bears(documents, unit, least, view):
                documents = fitting
                used += [unit] * (unit is not mention.kind)
    return documents, used


def _bears(documents: Collection[int], unit: Unit, least: Claim, view: View) -> set[int]:
    """Those of the documents that bear a unit most surely."""
    keys = _period_keys(unit) if unit.role == "period" else [unit.key]
    identities = view.identities(documents).items()
    claims = {each: min(identity.claims.get(key, 0) for key in keys) for each, identity in identities if keys}
    return _surest(claims, least)


def _period_keys(unit: Unit) -> list[str]:
    return re.findall(r"(?:19|20)\d\d|q[1-4]", unit.key)


def _together(readings: Sequence[_Reading], units: Sequence[Unit], view: View) -> set[int]:
    """Names that one document bears are all its own. Otherwise each has its documents, as in a comparison."""
    documents = set.intersection(*(each.documents for each in readings))
    if readings[0].is_firm or not documents:
        return set().union(*(each.documents for each in readings))
    # Of one issuer's reports, those of the periods that the question speaks of.
    keys = {key for unit in units if unit.role == "period" for key in _period_keys(unit)}
    identities = view.identities(documents)
    if not all("report" in identity.kinds for identity in identities.values()):
        return documents
    for least in (Claim.GIVEN, Claim.LETTERHEAD):
        met = {
            each: sum(found.claims.get(key, 0) >= least for key in keys) for each, found in identities.items()
        }
        if dated := _surest(met):
            return dated
    return documents


def _surest(claims: dict[int, Claim] | dict[int, int], least: int = 1, within: int = 0) -> set[int]:
    best = max(claims.values(), default=0)
    return {each for each, claim in claims.items() if claim >= max(least, best - within)}


def _of_kind(documents: Collection[int], kind: str, view: View) -> set[int]:
    return {each for each, identity in view.identities(documents).items() if kind in identity.kinds}


def _in_scope(documents: Collection[int], view: View) -> set[int]:
    """With their other versions, so that the date picks among them as in any search."""
    family = (
        row.id
        for each in documents
        for version in view.timeline.versions_of(each)
        for row in version.documents
    )
    inside = view.within(sorted({*documents, *family})).with_history()
    return {found["document"] for found in inside.evidence(inside.documents())} if documents else set()


def _nearest(reading: _Reading, name: str, view: View) -> list[int]:
    """Those that bear part of the name, and then those of its kind that are spelt most like it."""
    kind = reading.mention.kind
    parts = {each for part in name_parts(name) for each in _surest(bearers_of(part, view), Claim.LETTERHEAD)}
    alike = view.parents.documents_holding(
        "called",
        [f"kind:{kind.kind if kind else 'law' if reading.outcome == 'unknown' else 'contract'}"],
        view.access,
        MOST_BEARERS,
    )
    identities = view.identities(_in_scope(reading.documents | parts | alike, view))
    wanted = key_of(" ".join(unit.text for unit in reading.used))

    def likeness(document: int) -> tuple[bool, float]:
        own = (key for key, claim in identities[document].claims.items() if claim > Claim.MENTIONED)
        close = difflib.get_close_matches(wanted, list(own), n=1, cutoff=0.5)
        return document in reading.documents, max(
            (difflib.SequenceMatcher(None, wanted, key).ratio() for key in close), default=0
        )

    # A name that stands alone may be no document's at all, so only a likeness is worth offering.
    offered = [
        each for each in identities if kind or reading.outcome == "unknown" or likeness(each)[1] >= 0.7
    ]
    return sorted(offered, key=likeness, reverse=True)[:NEAREST]


def _rest(question: str, readings: Sequence[_Reading], view: View) -> str:
    """Inside its document a name only pulls up the preamble, so it is taken out where the grammar allows."""
    for reading in sorted(readings, key=lambda each: -each.mention.units[0].start):
        mention, kind = reading.mention, reading.mention.kind
        start = (mention.lead or mention.units)[0].start
        end = max(unit.end for unit in [*reading.used, *([kind] if kind else [])])
        is_heading = mention.is_a_heading(question)
        if kind and not (mention.is_a_place or is_heading):  # "the value of the contract" needs its noun
            question = question[: mention.units[0].start] + kind.text + question[end:]
        elif (
            kind
            or is_heading
            or mention.units[0].role == "label"
            or (mention.is_an_aside and not _is_a_subject(reading, view))
        ):
            question = f"{question[:start]} {question[end:]}"
        elif reading.is_party and _of_kind(reading.documents, "report", view) == reading.documents:
            # A report is all about its issuer, whom it calls "we".
            question = question[: mention.units[0].start] + question[end:]
    question = re.sub(r" ?\( ?\)|,? (?=[?.,!])", "", " ".join(question.split())).strip(" ,:")
    return question[:1].upper() + question[1:]


def _is_a_subject(reading: _Reading, view: View) -> bool:
    inside = view.within(sorted(reading.documents))
    return (
        len(view.parents.holding("words", words(reading.used[0].folded), inside.scope, PREAMBLE + 1))
        > PREAMBLE
    )


def _text(question: str, units: Sequence[Unit]) -> str:
    return question[min(unit.start for unit in units) : max(unit.end for unit in units)]
