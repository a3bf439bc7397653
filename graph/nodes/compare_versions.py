"""For "what changed?", take the sections that differ between two versions of the document found."""

from ...core.evidence import Passage, in_context
from ...core.text.terms import topic
from ...core.trace import note, warn
from ...index.versions import Version, before_and_after, periods_of, version_key
from ...retrievers.question.time import LOOKED_AT, named_versions
from ..resources import Parts
from ..state import State, Update


def compare_versions(state: State, parts: Parts) -> Update:
    view = parts.view(state["turn"])
    families = (
        (found, view.timeline.versions_of(found["document"])) for found in state["evidence"][:LOOKED_AT]
    )
    best, family = next((pair for pair in families if len(pair[1]) > 1), (None, []))
    if best is None or (named := _named(family, state["query"])) is None:
        return {"evidence": []}

    def sections(version: Version, is_older: bool) -> list[Passage]:
        own = (found for row in version.documents for found in view.sections(row.id))
        return [{**found, "score": best["score"], "is_older": is_older} for found in own]

    older, newer = before_and_after(family, named, periods_of(view.when))
    subject = topic(state["requests"][0]["text"]) - topic(f"{best['metadata'].get('title')} {best['doc_id']}")
    old, new = _on(subject, sections(older, is_older=True), sections(newer, is_older=False))
    lost, gained = _own(old, new), _own(new, old)
    note(document=best["doc_id"], sections=len(old) + len(new), changed=len(lost) + len(gained))
    # A version that only gained or only lost a section is still shown, so that both are cited.
    return {"evidence": [*(lost or old[:1]), *(gained or new[:1])] if older is not newer else new[:1]}


def _named(family: list[Version], question: str) -> list[Version] | None:
    """The versions that the question names by number. None if one of them does not exist."""
    stored = {str(version_key(each.metadata.get("version"))): each for each in family}
    names = named_versions(question)
    if missing := [name for name in names if str(version_key(name)) not in stored]:
        known = ", ".join(str(each.metadata["version"]) for each in family if "version" in each.metadata)
        warn(f"There is no version {missing[0]}. The numbered versions are: {known or 'none'}.")
        return None
    return [stored[str(version_key(name))] for name in names]


def _on(subject: set[str], *sides: list[Passage]) -> list[list[Passage]]:
    """The sections that hold most of the subject's words. All, if none holds over half of them."""

    def shared(found: Passage) -> int:
        return len(subject & topic(in_context(found["passage"], found["metadata"])))

    most = max((shared(found) for side in sides for found in side), default=0)
    return [
        [found for found in side if 2 * most <= len(subject) or shared(found) == most] or side[:1]
        for side in sides
    ]


def _own(sections: list[Passage], others: list[Passage]) -> list[Passage]:
    texts = {tuple(found["passage"].split()) for found in others}
    return [found for found in sections if tuple(found["passage"].split()) not in texts]
