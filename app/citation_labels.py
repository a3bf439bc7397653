"""Name what an answer cites, or what came closest to one, for a person to read."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from ..core.evidence import heading_of
from ..core.language import message
from ..graph.answering.markers import disarmed
from ..graph.answering.versions import edition, standing
from ..graph.state import Citation, Output
from ..tools.database import cell

_LONGEST_PIECE = 160  # characters
_OPENING_HEADINGS = re.compile(r"\A(?:\s*#{1,6} .*\n)+")


def title(name: str, output: Output) -> str:
    """The phrase that heads a part of the output, in the question's language."""
    analysis = output["execution"]["analysis"]
    return message(name, analysis["language"] if analysis else "en")


def source_lines(citations: Sequence[Citation]) -> list[str]:
    return [f"[{citation['id']}] {_label(citation, citations)}" for citation in citations]


def closest_pieces(closest: Sequence[Citation]) -> list[tuple[str, str]]:
    """Where each passage is, and a little of it. Nothing in either looks like a citation's marker."""
    return [(disarmed(_label(found, closest)), disarmed(_piece(found))) for found in closest]


def _piece(found: Citation) -> str:
    """Its quotes, or else its start. The label already gives its headings."""
    text = " ".join((" … ".join(found["quotes"]) or _OPENING_HEADINGS.sub("", found["passage"])).split())
    return text if len(text) <= _LONGEST_PIECE else text[:_LONGEST_PIECE].rsplit(" ", 1)[0] + "…"


def _label(citation: Citation, citations: Sequence[Citation]) -> str:
    place = _place(citation)
    return " ".join((_name(citation, citations) + (f" ({place})" if place else "")).split())


def _place(citation: Citation) -> str:
    """Where a passage stands, or the query behind some rows."""
    metadata = citation["metadata"]
    if citation["source"] == "docs":
        places = (f"{name} {metadata[name]}" for name in ("page", "slide", "sheet") if name in metadata)
        validity = standing(metadata, "en") or edition(metadata, "en")
        return ", ".join(filter(None, [heading_of(metadata), *places, validity]))
    given = ", ".join(f"{name} = {cell(value, 80)}" for name, value in metadata["parameters"].items())
    return "; ".join(filter(None, [metadata["query"], given]))


def _name(citation: Citation, citations: Sequence[Citation]) -> str:
    """Its doc_id, with as much of its path as tells it from other cited files that have the same one."""
    doc_id, own = citation["doc_id"], _path(citation)
    others = {_path(other) for other in citations if other["doc_id"] == doc_id} - {own}
    if not own or not others:
        return doc_id
    size = 1
    while any(other[-size:] == own[-size:] for other in others):
        size += 1
    ending = PurePath(*own[-size:]).as_posix()
    return ending if ending.endswith(f"/{doc_id}") else f"{doc_id}, in {ending}"


def _path(citation: Citation) -> tuple[str, ...]:
    return PurePath(str(citation["metadata"].get("path", ""))).parts
