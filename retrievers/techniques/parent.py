"""Search small chunks, and return the sections that hold them."""

from ...core.evidence import as_parent, is_indexed
from ...core.trace import note, ran
from ..search import Context, Retrieval, Update


def parent(retrieval: Retrieval, context: Context) -> Update:
    """Each section once, in the place of its best chunk."""
    if not (chunks := retrieval["evidence"]):
        return {}
    texts, sections = context.view.parent_texts([chunk["parent"] for chunk in chunks]), []
    for chunk in chunks:
        if not is_indexed(chunk):
            sections.append(chunk)
        elif chunk["parent"] in texts:
            sections.append(as_parent(chunk, texts.pop(chunk["parent"])))
    ran("parent")
    note(chunks=len(chunks), parents=len(sections))
    return {"evidence": sections}
