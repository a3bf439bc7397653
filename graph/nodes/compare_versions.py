"""For "what changed?", take the sections that differ between two versions of the document found."""

import re
from datetime import date

from ...core.evidence import Evidence, scored
from ...core.text import fold
from ...core.trace import note
from ...index.versions import Version, When, periods_of, version_key
from ..parts import Parts
from ..state import State, Update

_NAMED = re.compile(r"\b(?:vers\w+ |v)(\d[\d.]*)(?: (?:e|and|para|to|com|with)(?: a| the)? (\d[\d.]*))?")


def compare_versions(state: State, parts: Parts) -> Update:
    view = parts.view(state["turn"])
    families = ((found, view.timeline.versions_of(found["document"])) for found in state["evidence"])
    best, family = next((pair for pair in families if len(pair[1]) > 1), (None, []))
    if best is None:
        return {"evidence": []}

    old, new = (
        [scored(found, best["score"]) for row in version.documents for found in view.sections(row.id)]
        for version in _pair(family, state["query"], view.when)
    )
    lost, gained = _own(old, new), _own(new, old)
    note(document=best["doc_id"], sections=len(old) + len(new), changed=len(lost) + len(gained))
    # A version that only gained or only lost a section is still shown, so that both are cited.
    return {"evidence": [*(lost or old[:1]), *(gained or new[:1])]}


def _pair(family: list[Version], question: str, when: When) -> tuple[Version, Version]:
    """The versions that the question names by number or by date, or else today's and the one before."""
    keys = [version_key(name) for names in _NAMED.findall(fold(question)) for name in names if name]
    named = [place for place, each in enumerate(family) if version_key(each.metadata.get("version")) in keys]

    def begun_by(day: date) -> int:
        begun = (place for place, each in enumerate(family) if each.is_active and each.start <= day)
        return max(begun, default=len(family) - 1 if day >= date.today() else 0)

    periods = periods_of(when)
    since = periods[0][1] if len(periods) > 1 else date.fromordinal(max(1, periods[0][0].toordinal() - 1))
    old, new = (named[0], named[-1]) if named else (begun_by(since), begun_by(periods[-1][1]))
    new = max(new, 1)
    return family[min(old, new - 1)], family[new]


def _own(sections: list[Evidence], others: list[Evidence]) -> list[Evidence]:
    texts = {tuple(found["passage"].split()) for found in others}
    return [found for found in sections if tuple(found["passage"].split()) not in texts]
