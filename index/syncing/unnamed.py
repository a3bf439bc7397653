"""A Document with no id is known by its text. Given again with `access`, it takes its stored copy's place."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from ..records import Record
from .fingerprints import among, fingerprint_of
from .originals import Original, Originals
from .plan import Plan
from .sources import is_known_by_text

SAME_TEXT = 0.7  # of the words of each


def drop_unnamed_copies(plan: Plan) -> None:
    """Call it while the plan holds only the caller's Documents."""
    if not (unnamed := [row.id for row in plan.rows() if is_known_by_text(row.location)]):
        return
    again = plan.catalog.records([row.id for row in plan.rows() if row.restricted and row.id in plan.kept])
    given = chain((record for record, _ in plan.pending()), (record for _, record in again))
    originals = Originals(Original.of(each, stays=True) for each in given if "access" in each.metadata)
    for number, record in plan.catalog.records(unnamed) if originals.members else ():
        if _is_replaced(record, originals, is_given=number in plan.kept):
            plan.drop(number, record.location, "It was given again with `access`.")


def _is_replaced(stored: Record, originals: Originals, *, is_given: bool) -> bool:
    if stored.metadata.get("public") is True:
        return False
    own = fingerprint_of(stored.text)
    for original in originals.near(own):
        assert original.record
        if "access" in stored.metadata:  # with other fields, it is another group's own copy
            is_same = (stored.text, _rest(stored)) == (original.record.text, _rest(original.record))
            is_replaced = is_same and not is_given
        elif np.array_equal(own.hashes, original.hashes):
            is_replaced = True
        else:
            is_shared = among(own.hashes, original.hashes)
            is_edited = own.covered(is_shared).sum() >= SAME_TEXT * max(original.words, own.covered().sum())
            is_replaced = is_edited and not (is_given or original.is_only_like(stored, own))
        if is_replaced:
            return True
    return False


def _rest(record: Record) -> Mapping[str, Any]:
    return {name: value for name, value in record.metadata.items() if name not in ("access", "extracted")}
