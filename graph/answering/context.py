"""Spend a chat model's window: on the named document whole, or on whole sections and the terms they use."""

import re
from collections.abc import Iterator, Sequence

from ...core.evidence import Passage, scored
from ...core.text.folding import words
from ...core.text.sentences import sentence_spans
from ...core.trace import note
from ...index.view import View
from .packing import fits

MOST_DOCUMENTS = 3  # that are read whole, or searched for definitions
MOST_DEFINITIONS = 6
LONGEST_DEFINITION = 1200  # characters
SECTIONS_SHARE = 0.85  # of the budget; the rest is kept for definitions

_DEFINES = re.compile(
    r"[\"“](?P<quoted>[^\"“”\n]{3,40})[\"”]\W{0,3}(?:shall |will )?"
    r"(?:means?|includes?|refers?|significa|designa)"
    r"|\((?:\w+,? ){0,4}[\"“](?P<bracketed>[^\"“”\n]{3,40})[\"”]\)"
    r"|^(?:[IVXL]+ ?[-–]|\(?[a-z]\)|[-*•]) [*_]*(?P<listed>[^\W\d][^:;,.\n*_]{2,40})[*_]*: \w"
)


def with_context(
    evidence: Sequence[Passage], named: Sequence[int] | None, view: View, budget: int
) -> list[Passage]:
    """The evidence, grown as far as one prompt holds."""
    labels = {each: identity.label for each, identity in view.identities(named or ()).items()}
    grown = _whole_documents(evidence, named or (), view)
    if grown and fits(_labelled(grown, labels), budget):
        note(context="the whole document")
        return _labelled(grown, labels)

    grown = _labelled(evidence, labels)
    for found in evidence:
        # A list may run on into the next page, which is another section.
        near = _labelled([scored(each, found["score"]) for each in view.neighbours(found)], labels)
        for sections in (near, [each for each in near if each["parent"] == found["parent"]]):
            if sections and fits(larger := _with_sections(grown, sections), int(budget * SECTIONS_SHARE)):
                grown = larger
                break
    definitions = 0
    for definition in _definitions(grown, view):
        if definitions < MOST_DEFINITIONS and fits([*grown, definition], budget):
            grown, definitions = [*grown, definition], definitions + 1
    note(context="sections", definitions=definitions)
    return grown


def _whole_documents(evidence: Sequence[Passage], named: Sequence[int], view: View) -> list[Passage]:
    if len(named) > MOST_DOCUMENTS or any(found["document"] not in named for found in evidence):
        return []
    return [scored(section, evidence[0]["score"]) for each in named for section in view.sections(each)]


def _labelled(evidence: Sequence[Passage], labels: dict[int, str]) -> list[Passage]:
    """A clause does not say whose contract it is in, and the question does."""
    return [
        {**each, "called": labels[each["document"]]} if each["document"] in labels else each
        for each in evidence
    ]


def _with_sections(evidence: Sequence[Passage], sections: Sequence[Passage]) -> list[Passage]:
    """The sections in the place of the passages that they hold."""
    parents = {each["parent"] for each in sections}
    others = [each for each in evidence if each["parent"] not in parents]
    place = next(place for place, each in enumerate(evidence) if each["parent"] in parents)
    return [*others[:place], *sections, *others[place:]]


def _definitions(evidence: Sequence[Passage], view: View) -> Iterator[Passage]:
    """Of the terms that each document's passages use, the most used first."""
    for document in list(dict.fromkeys(found["document"] for found in evidence))[:MOST_DOCUMENTS]:
        own = [found for found in evidence if found["document"] == document]
        text = f" {' '.join(words(' '.join(found['passage'] for found in own)))} "
        uses = [
            (text.count(f" {' '.join(words(term))} "), definition)
            for section in view.sections(document)
            for term, definition in _defined_in(scored(section, own[-1]["score"]))
            if not any(definition["passage"] in found["passage"] for found in own)
        ]
        yield from (definition for count, definition in sorted(uses, key=lambda use: -use[0]) if count)


def _defined_in(section: Passage) -> Iterator[tuple[str, Passage]]:
    passage = section["passage"]
    for start, end in sentence_spans(passage) if re.search('[:"“]', passage) else ():
        if end - start <= LONGEST_DEFINITION and (match := _DEFINES.search(passage[start:end])):
            term = match["quoted"] or match["bracketed"] or match["listed"]
            yield term, {**section, "id": f"{section['id']}:{start}", "passage": passage[start:end]}
