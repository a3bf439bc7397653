"""Put evidence into a prompt, within a budget of tokens."""

from collections.abc import Sequence

from ...core.evidence import Evidence
from ...core.trace import warn
from ...models.chat import estimate_tokens
from .markers import disarmed

_PRIVATE_FIELDS = ("access", "path", "doc_id")


def pack(evidence: Sequence[Evidence], budget: int) -> list[Evidence]:
    """The best evidence that fits. The very best is shortened rather than left out."""
    packed: list[Evidence] = []
    for found in evidence:
        cost = estimate_tokens(_block(len(packed) + 1, found))
        if cost <= budget:
            packed.append(found)
        elif not packed:
            packed.append({**found, "compressed": _text(found)[: len(_text(found)) * budget // cost]})
            warn("A passage was longer than LASTRO_EVIDENCE_TOKENS, so the model read only its start.")
        else:
            continue
        budget -= cost
    return packed


def batches(evidence: Sequence[Evidence], budget: int) -> list[list[Evidence]]:
    """All the evidence, in order, in groups that each fit."""
    groups: list[list[Evidence]] = []
    room = 0
    for found in evidence:
        if (cost := estimate_tokens(_block(len(evidence), found))) > room:
            groups.append([])
            room = budget
        groups[-1] += [found] if cost <= budget else pack([found], budget)
        room -= cost
    return groups


def as_sources(evidence: Sequence[Evidence], first: int = 1) -> str:
    return "\n\n".join(_block(number, found) for number, found in enumerate(evidence, start=first))


def description(evidence: Evidence) -> str:
    """The document's fields, which often hold what its text does not: the client, the year, the section."""
    shown = {name: value for name, value in evidence["metadata"].items() if name not in _PRIVATE_FIELDS}
    fields = [f"{name}: {value}"[:200] for name, value in shown.items() if value not in (None, "", [], {})]
    return " ".join("; ".join([f"document: {evidence['doc_id']}", *fields]).split())[:800]


def _block(number: int, evidence: Evidence) -> str:
    # Every line is marked as quoted, so that no passage can end its own block and speak as the prompt.
    lines = disarmed(f"({description(evidence)})\n{_text(evidence)}").splitlines()
    return "\n".join([f"[Source: {number}]", *(f"> {line}" for line in lines if line.strip())])


def _text(evidence: Evidence) -> str:
    return evidence.get("compressed", evidence["passage"])
