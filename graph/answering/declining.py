"""Say why a question gets no answer: no such document, several of them, no such part, one version."""

from collections.abc import Sequence

from ...core.evidence import Passage
from ...core.language import message
from ...core.text.terms import topic
from ...core.trace import note
from ...index.facets import describe
from ...index.view import View
from ...retrievers.question.naming import Naming
from ...retrievers.question.numbered_parts import find_part
from ...retrievers.question.time import CHANGE_WORDS, asks_what_changed
from ..state import Citation, State, Update, filters_of, kept, language_of
from .draft import citation_of
from .excerpts.candidates import Candidate
from .markers import disarmed
from .quoting import Attempt

MOST_LISTED = 8
CLOSEST = 3  # passages offered when there is no answer


def obstacle(state: State, view: View) -> str | None:
    """What no passage could make up for, so that neither a quote nor a chat model is tried."""
    request, language, evidence = state["requests"][0], language_of(state), kept(state)
    naming = request["naming"]
    name = disarmed(naming["name"]) if naming else ""
    match naming and naming["outcome"]:
        case "unknown" if naming and not evidence:
            return _no_such_document(naming, view, language)
        case "excluded" if not evidence and filters_of(state):
            return message("not_among_filtered", language, name=name, filter=describe(filters_of(state)))
        case "ambiguous" if naming:
            return message("which_document", language) + _listed(naming["documents"], view, language)
    if "read_part" in state["chosen"] and not evidence and (part := find_part(state["query"])):
        documents = named(request["documents"] or (), view)
        return message("no_such_part", language, part=disarmed(part.text), documents=documents)
    if evidence and (request["documents"] or request["filter"]) and _has_no_changes(state):
        return message("one_version", language, document=named([evidence[0]["document"]], view))
    return None


def which_of(documents: list[int], state: State) -> Update:
    """The update that makes the turn ask which of these documents is meant."""
    note(fitting=len(documents))
    naming = Naming(
        outcome="ambiguous", name="", kind="", documents=documents, rest="", is_firm=True, is_guess=False
    )
    return {"evidence": [], "requests": [{**state["requests"][0], "naming": naming}, *state["requests"][1:]]}


def nothing_found(state: State, view: View | None) -> str:
    """Where it was looked for in vain."""
    request, language = state["requests"][0], language_of(state)
    if view and request["documents"] and len(request["documents"]) <= MOST_LISTED:
        return message("nothing_in", language, documents=named(request["documents"], view))
    if view and (filters := filters_of(state)):
        return message("nothing_under", language, filter=describe(filters))
    return message("no_evidence", language)


def why_not(state: State, view: View, failed: Sequence[Attempt]) -> str | None:
    """The document that is missing, or else what the nearest excerpt lacks."""
    naming, language = state["requests"][0]["naming"], language_of(state)
    if naming and naming["outcome"] == "mentioned" and (naming["kind"] or naming["documents"]):
        return _no_such_document(naming, view, language)
    if len(failed) != 1 or not (attempt := failed[0]).candidates or filters_of(state):
        return None
    best, asking = attempt.candidates[0], attempt.asking
    if asking.is_answered(best.odds) and not best.has_figure:
        return message("needs_adding" if asking.wanted.is_given_by(best.text) else "lacks_figure", language)
    checked = [item for item in attempt.candidates if item.signs]
    missing = [
        written
        for word, written in asking.written.items()
        if all(item.cover.get(word, 0) < 0.5 for item in checked)
    ]
    if missing:
        return message("lacks_words", language, words=disarmed(", ".join(missing[:MOST_LISTED])))
    return message("only_on_subject", language)


def closest_passages(candidates: Sequence[Candidate], evidence: Sequence[Passage]) -> list[Citation]:
    """One for each section, with its nearest excerpt if any was read."""
    nearest: dict[int, tuple[Passage, list[str]]] = {}
    for item in candidates:
        quotes = [quote for quote in item.excerpt.quotes if quote in item.evidence["passage"]]
        nearest.setdefault(item.position[0], (item.evidence, quotes))
    for found in evidence:
        nearest.setdefault(found["parent"], (found, []))
    return [
        {**citation_of(found, number), "quotes": quotes}
        for number, (found, quotes) in enumerate(list(nearest.values())[:CLOSEST], start=1)
    ]


def named(documents: Sequence[int], view: View) -> str:
    return "; ".join(dict.fromkeys(disarmed(each.label) for each in view.identities(documents).values()))


def _no_such_document(naming: Naming, view: View, language: str) -> str:
    nearest = f" {message('nearest', language)}{_listed(naming['documents'], view, language)}"
    return message("no_such_document", language, name=disarmed(naming["name"])) + nearest * bool(
        naming["documents"]
    )


def _listed(documents: Sequence[int], view: View, language: str) -> str:
    lines = [f"\n- {named([each], view)}" for each in documents[:MOST_LISTED]]
    more = len(documents) - MOST_LISTED
    return "".join(lines) + (f"\n\n{message('and_more', language, count=more)}" if more > 0 else "")


def _has_no_changes(state: State) -> bool:
    """With no other version, only a text that tells of changes can answer, as an amendment does."""
    if "compare_versions" in state["chosen"] or not asks_what_changed(state["query"]):
        return False
    return not any(topic(found["passage"]) & CHANGE_WORDS for found in kept(state))
