"""Name what an answer cites, for a person to read."""

from collections.abc import Sequence
from pathlib import PurePath

from ..core.evidence import heading_of
from ..graph.answering.versions import edition, standing
from ..graph.state import Citation
from ..tools.tables import cell


def source_lines(citations: Sequence[Citation]) -> list[str]:
    headings = [_place(citation) for citation in citations]
    return [
        " ".join(
            (
                f"[{citation['id']}] {_name(citation, citations)}" + (f" ({heading})" if heading else "")
            ).split()
        )
        for citation, heading in zip(citations, headings, strict=True)
    ]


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
