"""Decide among a question's mentions which documents to search, and what is left to search them for."""

from collections.abc import Collection, Sequence
from difflib import SequenceMatcher, get_close_matches
from typing import get_args

from typing_extensions import TypedDict

from ....core.evidence import Passage, with_heading
from ....core.language import DEFAULT, entry, listed
from ....core.language.detection import detect_language
from ....core.language.phrases import Phrases
from ....core.text.folding import fold, words
from ....core.text.terms import question_words
from ....index.identity import KINDS_WITH_PARTIES, Claim, key_of, name_parts
from ....index.view import View
from ..numbered_parts import without_part
from ..wording import LONGEST_QUESTION, possessive_of, tidied, without_possessive
from .matching import LAWS, Match, Outcome, Sort, match_of, of_kind, surest
from .mentions import mentions_in
from .name_words import MOST_BEARERS, Unit, bearers_of, units_of

# These numbers were chosen by judgement.
NEAREST = 3  # documents offered for an unknown name
ALIKE = 0.7  # how like a document's name an unknown word must be, for that document to be offered
PREAMBLE = 2  # a name in more of a document's sections than this is used throughout, not just introduced

_JOINING = Phrases("words.and", "words.or", "splitting.versus", signs="&")
_ARTICLES = Phrases("grammar.definite")


class Naming(TypedDict):
    """What a question says about which documents it is asking."""

    outcome: Outcome
    name: str  # as the question writes it
    kind: str  # the kind of document, if the question gives one
    documents: list[int]  # those chosen; for "unnamed", those of the kind; otherwise the nearest by name
    question: str  # that has the name
    rest: str  # the question without the name
    is_firm: bool  # whether no other document may answer
    is_guess: bool  # whether the name fits loosely or is from an earlier turn, so the answer should give it


def read_naming(question: str, view: View) -> Naming | None:
    """The documents that a question names, or None if it mentions none."""
    if len(question) > LONGEST_QUESTION:
        return None
    asked = without_part(question)
    units = units_of(asked, view)
    found = [
        match for each in mentions_in(asked, units) if (match := match_of(each, view, asked != question))
    ]
    if not found:
        return None
    if any(each.outcome == "chosen" and each.kind in KINDS_WITH_PARTIES for each in found):
        # A law that a contract's question speaks of need not be among the documents.
        found = [each for each in found if each.outcome != "unknown" or each.kind not in LAWS]
    first = min(found, key=_precedence)
    matches = [
        each for each in found if _precedence(each) == _precedence(first) or _shares_its_kind(each, first)
    ]
    outcome, mention = first.outcome, first.mention
    kind = [mention.kind] if mention.kind and outcome != "mentioned" else []
    name = mention.spelling([*first.used, *kind])

    rest = question
    if outcome == "chosen":
        documents, rest = _in_scope(_together(matches, units, view), view), _rest(question, matches, view)
        rest = _without_their_period(rest, documents, view)
        outcome = "chosen" if documents else "excluded"
    else:
        documents = _in_scope(first.documents, view) if outcome == "unnamed" else _nearest(first, view)
    return Naming(
        outcome=outcome,
        name=without_possessive(name),
        kind=first.kind,
        documents=documents,
        question=question,
        rest=rest if question_words(rest) else question,
        # A question about a party may be answered by a policy that never names it.
        is_firm=first.sort in ("document", "subject") or mention.is_a_heading,
        is_guess=any(_is_loose(each, view) for each in matches),
    )


def naming_in_thread(question: str, earlier: Sequence[str], view: View) -> Naming | None:
    """The question's own naming or, if it names no document, that of the last question that did."""
    own = read_naming(question, view)
    if own and own["outcome"] != "unnamed":
        return own
    namings = filter(None, (read_naming(text, view) for text in reversed(earlier)))
    last = next((each for each in namings if each["outcome"] not in ("mentioned", "unnamed")), None)
    if not last or last["outcome"] != "chosen":
        return own
    if own and set(own["documents"]).isdisjoint(last["documents"]):
        return own  # "the policy" does not mean the contract that was named before
    return {**last, "rest": question, "is_firm": own is not None, "is_guess": True}


def for_a_search(naming: Naming | None) -> Naming | None:
    """A plain search shows even weak hits, so an unknown capitalised word should not make it drop any."""
    return None if naming and naming["outcome"] == "mentioned" and not naming["kind"] else naming


def is_anothers(found: Passage, naming: Naming, view: View) -> bool:
    """Whether a passage is from a document like the named one, such as another party's contract.

    Such a passage must not answer in the named document's place, unless it speaks of that name.
    """
    document = found["document"]
    if naming["outcome"] == "unnamed" or (naming["outcome"] == "chosen" and document in naming["documents"]):
        return False
    identity = view.identities([document]).get(document)
    if not identity or not (identity.has_parties or naming["kind"] in identity.kinds):
        return False
    if naming["outcome"] == "chosen" and identity.claims.get(key_of(naming["name"]), 0) > Claim.MENTIONED:
        return True  # it bears the name but was ruled out, like the same company's report of another year
    return not speaks_of(found, naming["name"])


def speaks_of(found: Passage, name: str) -> bool:
    return set(name_parts(with_heading(found))).issuperset(name_parts(name))


def _precedence(match: Match) -> tuple[int, int]:
    return get_args(Outcome).index(match.outcome), get_args(Sort).index(match.sort)


def _shares_its_kind(match: Match, first: Match) -> bool:
    """In "the Acme and Globex contracts", Acme names a contract too."""
    kind, mention = first.mention.kind, first.mention
    between = mention.question[match.mention.units[-1].end : mention.units[0].start]
    joint = between[: _ARTICLES.start_before(between, len(between))].strip(" ,")
    return bool(kind and joint in _JOINING and match.outcome == first.outcome == "chosen")


def _is_loose(match: Match, view: View) -> bool:
    """Whether the documents are not called quite as the question says."""
    mention, identities = match.mention, view.identities(match.documents).values()
    if any(unit.spelling or (match.sort == "party" and unit.text.islower()) for unit in match.used):
        return True
    is_of_another_kind = any(each.kinds and match.kind not in each.kinds for each in identities)
    if mention.kind and match.kind != "document" and is_of_another_kind:
        return True
    said = [unit for unit in mention.units if unit.role in ("word", "label", "stranger")]
    said += [mention.kind] if mention.kind and match.kind in LAWS else []  # a decree is not a statute
    return any(unit.key not in each.claims for unit in said for each in identities)


def _together(matches: Sequence[Match], units: Sequence[Unit], view: View) -> set[int]:
    """The documents that bear all the names if there are any, or else those of each, as in a comparison."""
    documents = set.intersection(*(each.documents for each in matches))
    if any(each.kind for each in matches) or not documents:
        return set().union(*(each.documents for each in matches))
    if of_kind(documents, "report", view) != documents:
        return documents
    # Among one company's reports, choose those of the periods that the question speaks of.
    keys, identities = {key for unit in units for key in unit.periods}, view.identities(documents).items()
    for least in (Claim.GIVEN, Claim.LETTERHEAD):
        met = {each: sum(found.claims.get(key, 0) >= least for key in keys) for each, found in identities}
        if dated := surest(met):
            return dated
    return documents


def _in_scope(documents: Collection[int], view: View) -> list[int]:
    """Those that pass the caller's filters. Their other versions are added, for the date to choose among."""
    versions = (version for each in documents for version in view.timeline.versions_of(each))
    inside = view.within(sorted({*documents, *(row.id for each in versions for row in each.documents)}))
    return inside.with_history().document_ids()


def _nearest(match: Match, view: View) -> list[int]:
    """The documents to suggest: those that bear part of the name, then those that are spelt most like it."""
    name, is_document = match.mention.spelling(match.used), match.sort == "document"
    kind = match.kind or ("law" if is_document else "contract")
    alike = view.parents.documents_holding("called", [f"kind:{kind}"], view.access, MOST_BEARERS)
    alike |= {each for part in name_parts(name) for each in surest(bearers_of(part, view), Claim.LETTERHEAD)}
    likeness, candidates = {}, view.within(sorted(match.documents | alike)).document_ids()
    for document, identity in view.identities(candidates).items():
        own = [key for key, claim in identity.claims.items() if claim > Claim.MENTIONED]
        closest = "".join(get_close_matches(key_of(name), own, n=1, cutoff=0.5))
        ratio = SequenceMatcher(None, key_of(name), closest).ratio()
        likeness[document] = (document in match.documents) + ratio
    # A name that stands alone may be no document's at all, so only a close spelling is offered.
    offered = [each for each in likeness if is_document or likeness[each] >= ALIKE]
    return sorted(offered, key=lambda each: -likeness[each])[:NEAREST]


def _rest(question: str, matches: Sequence[Match], view: View) -> str:
    """The question without the names where grammar allows, since they would only find the preamble."""
    for match in sorted(matches, key=lambda each: -each.mention.units[0].start):
        mention, kind = match.mention, match.mention.kind
        start, own = (mention.lead or mention.units)[0].start, mention.units[0].start
        end = max(unit.end for unit in [*match.used, *([kind] if kind else [])])
        says_where = mention.is_a_heading or (mention.is_a_place and (kind or match.sort == "description"))
        if says_where or (not kind and mention.is_an_aside and not _is_spoken_of(match, view)):
            question = f"{question[:start]} {question[end:]}"
        elif kind:  # "the value of the contract" needs its noun
            question = question[:own] + _noun_for(kind, match, view) + question[end:]
        elif match.sort == "party" and (role := _role(match, view)) is not None:
            language = detect_language(question)
            article = entry("naming.before_role", language) if language and not mention.lead else ""
            replacement = role and article + role + possessive_of(question[:end])
            question = question[:own] + replacement + question[end:]
    return _tidied(question)


def _noun_for(kind: Unit, match: Match, view: View) -> str:
    """An NDA may never say "NDA", which would then be taken for a name that the text does not speak of."""
    if not (kind.text.isupper() and kind.text.isalpha()):
        return kind.text
    inside = view.within(sorted(match.documents))
    nouns = listed(f"identity.kinds.{kind.kind}", detect_language(match.mention.question) or DEFAULT)
    return next(
        (each for each in [kind.text, *nouns] if inside.parents.has(fold(each), inside.scope)), nouns[0]
    )


def _without_their_period(question: str, documents: Collection[int], view: View) -> str:
    """All of a report is about its year, so searching for "FY2022" would only favour passages that say it."""
    identities = view.identities(documents).values()
    if not all("report" in each.kinds for each in identities):
        return question
    units = units_of(question, view)
    places = [place for place, unit in enumerate(units) if unit.role == "period"]
    keys = {key for place in places for key in units[place].periods}
    if not keys or any(each.claims.get(key) != Claim.GIVEN for each in identities for key in keys):
        return question
    first, last = places[0], places[-1]
    if any(unit.role not in ("period", "link") for unit in units[first:last]):
        return question
    is_a_modifier = last + 1 < len(units) and units[last + 1].role not in ("link", "stop")
    while first and units[first - 1].role == "link" and not is_a_modifier:
        first -= 1
    return _tidied(f"{question[: units[first].start]} {question[units[last].end :]}")


def _tidied(question: str) -> str:
    question = tidied(question)
    return question[:1].upper() + question[1:]


def _role(match: Match, view: View) -> str | None:
    """What to put in place of a party's name: its role, such as "supplier", or nothing. None keeps it."""
    identities = view.identities(match.documents).values()
    key = match.used[0].key
    roles = {each.roles[key].lower() for each in identities if each.roles.get(key)}
    if len(roles) == 1 and not key_of(role := roles.pop()).startswith(key[:3]):
        return role
    is_issuer = all("report" in each.kinds for each in identities)  # a report calls it "we"
    return "" if is_issuer or not _is_spoken_of(match, view) else None


def _is_spoken_of(match: Match, view: View) -> bool:
    inside = view.within(sorted(match.documents))
    sections = view.parents.holding("words", words(match.used[0].folded), inside.scope, PREAMBLE + 1)
    return len(sections) > PREAMBLE
