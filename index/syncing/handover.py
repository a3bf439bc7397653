"""Decide when a stored document leaves: at once, or in the transaction that stores its successor."""

from collections import defaultdict
from typing import NamedTuple

from ..records import Record, digest_of
from ..storage.catalog import Catalog
from .plan import Plan

Access = frozenset[str] | None  # None is everyone


class Handover(NamedTuple):
    at_once: list[int]
    after: dict[int, list[int]]  # by the successor's position among the plan's pending documents


def plan_handover(plan: Plan, catalog: Catalog) -> Handover:
    """A changed or moved document answers until its successor does, unless that one has fewer readers."""
    if not plan.report.changed and not (plan.gone and plan.report.added):
        return Handover(sorted(plan.dropped), {})
    successors: dict[int | str, list[tuple[int, Access]]] = defaultdict(list)
    replaced = set()
    for position, (record, old) in enumerate(plan.pending()):
        replaced.add(old)
        for sign in (old, *(_signs(record) if plan.gone else ())):
            if sign is not None:
                successors[sign].append((position, _access(record)))
    # Many may share a sign. Each access is kept once, with the last position that has it.
    last = {sign: {access: position for position, access in found} for sign, found in successors.items()}

    gone, handover = set(plan.gone), Handover([], defaultdict(list))
    for number, record in catalog.records(sorted(plan.dropped | (replaced - {None}))):
        signs = _signs(record) if record.location in gone else (number,)
        heirs = next((last[sign] for sign in signs if sign in last), {})
        if heirs and not any(_narrows(_access(record), access) for access in heirs):
            handover.after[max(heirs.values())].append(number)
        else:
            handover.at_once.append(number)
    return handover


def _signs(record: Record) -> tuple[str, str]:
    """What a document is known by at another path: its text, or else its name."""
    return f"text {digest_of(record.text)}", f"name {record.doc_id}"


def _access(record: Record) -> Access:
    return frozenset(record.metadata["access"]) if "access" in record.metadata else None


def _narrows(old: Access, new: Access) -> bool:
    return new is not None and (old is None or not old <= new)
