"""Which version of each document is in force on a given date. docs/documents.md gives the rules.

Documents that were given the same doc_id are versions of each other, and are called a *family* here.
"""

import re
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any, Literal, NamedTuple

from cachetools import LRUCache
from typing_extensions import TypedDict

from ..core import InputError
from ..core.language.phrases import Phrases
from .filters import (
    EVERYTHING,
    AllOf,
    AnyOf,
    Fields,
    Filter,
    HasAny,
    HasNone,
    fields_of,
    keys_in,
    matches,
    tag,
)
from .model import VALIDITY_FIELDS

DAY = timedelta(days=1)
MOST_MOMENTS = 16  # for so many times that were asked about, the versions that are not in force are kept

_INACTIVE, _ACTIVE = tag("is_active", False), tag("is_active", True)
_EDITION = ("version", "valid_from", "valid_to")
_VERSION_LABEL = re.compile(rf"^{Phrases('identity.before_version').unbounded}\.? ?(?=\d)")

Period = tuple[date, date]
Mode = Literal[
    "nearest",  # the versions in force in the periods or, if there is none, the nearest to today
    "in_force",  # only those in force
    "expired",  # only documents that have run out
    "previous",  # the version before today's
    "every",
]


class When(TypedDict):
    """The time that a search is about."""

    periods: list[list[str]]  # each one's first and last day
    mode: Mode
    with_inactive: bool


def on_day(day: date, mode: Mode = "nearest") -> When:
    return When(periods=[[day.isoformat()] * 2], mode=mode, with_inactive=False)


def as_of(given: Any) -> When | None:
    """Check the caller's `as_of`, and turn it into a `When`."""
    if given is None:
        return None
    if (day := day_of(given)) is None:
        raise InputError(f"`as_of` must be a date, written YYYY-MM-DD, not {given!r:.80}.")
    return on_day(day, "in_force")


def periods_of(when: When) -> list[Period]:
    return [(date.fromisoformat(first), date.fromisoformat(last)) for first, last in when["periods"]]


def day_of(value: Any) -> date | None:
    try:
        return date.fromisoformat(str(value).strip().replace("T", " ").partition(" ")[0])
    except ValueError:
        return None


@dataclass(eq=False)
class Version:
    """One document, or several that share a doc_id, a version and a validity."""

    metadata: Mapping[str, Any]
    documents: list[Any]  # the catalog's rows that the caller may see, which may be none
    start: date = date.min
    end: date = date.max
    has_successor: bool = False

    @property
    def is_active(self) -> bool:
        return self.metadata.get("is_active", True)

    @property
    def is_history(self) -> bool:
        """Whether it is inactive only because it was replaced. It then still answers for its own period."""
        return not self.is_active and self.has_successor and date.min < self.end < date.today()

    @cached_property
    def fields(self) -> list[Fields]:
        return [fields_of(row.doc_id, row.metadata) for row in self.documents]

    def covers(self, period: Period) -> bool:
        return max(self.start, period[0]) <= min(self.end, period[1])


class Family:
    """The documents that are versions of each other, whoever may see them."""

    def __init__(self, rows: Iterable[Any]) -> None:
        self.rows = sorted(rows, key=lambda row: (not _is_dated(row), row.id))

    def versions(self, may_see: Callable[[Any], bool]) -> list[Version]:
        editions: dict[str, list[Any]] = defaultdict(list)
        for row in self.rows:
            edition = [row.metadata.get(name) for name in _EDITION]
            editions[str([*map(str, edition), row.metadata.get("is_active", True)])].append(row)

        def version_of(rows: list[Any]) -> Version:
            seen = [row for row in rows if may_see(row.metadata)]
            return Version((seen or rows)[0].metadata, seen)

        return _in_order(list(map(version_of, editions.values())))

    @cached_property
    def whole(self) -> list[Version]:
        return self.versions(lambda _: True)

    @cached_property
    def differences(self) -> set[str]:
        """The tags and bounds by which a filter could tell the versions apart."""
        if len(self.whole) == 1:
            return set()
        fields = [fields_of(row.doc_id, each) for row in self.rows for each in (row.metadata, _lasting(row))]
        signs = [{*((name, 0) for name in each.tags), *each.bounds.items()} for each in fields]
        return {name for name, _ in set.union(*signs) - set.intersection(*signs)}


class Families:
    """Every family. What is worked out here holds for all callers, and outlasts most changes."""

    def __init__(self) -> None:
        self.of_document: dict[int, Family] = {}
        self.by_name: dict[str | int, Family] = {}  # by doc_id, or by id if the document was given none
        self._left_out: LRUCache[_Moment, frozenset[int]] = LRUCache(MOST_MOMENTS)
        self._caching = threading.Lock()

    def __contains__(self, doc_id: str) -> bool:
        return doc_id in self.by_name

    def changed(self, added: Iterable[Any], dropped: Collection[int] = ()) -> "Families":
        """A copy with these rows of the catalog, and without the documents that have these ids."""
        touched: dict[str | int, dict[int, Any]] = defaultdict(dict)
        for row in added:
            touched[_name_of(row)][row.id] = row
        for family in filter(None, map(self.of_document.get, dropped)):
            touched.setdefault(_name_of(family.rows[0]), {})
        if not touched:
            return self
        new, stale, made = Families(), set[int](), list[Family]()
        new.of_document, new.by_name = dict(self.of_document), dict(self.by_name)
        for name, rows in touched.items():
            for row in new.by_name.pop(name).rows if name in new.by_name else ():
                stale.add(row.id)
                del new.of_document[row.id]
                if row.id not in dropped:
                    rows[row.id] = row
            if any(map(_is_dated, rows.values())):
                made.append(family := Family(rows.values()))
                new.by_name[name] = family
                new.of_document |= dict.fromkeys(rows, family)
        with self._caching:
            for moment, before in self._left_out.items():
                new._left_out[moment] = (before - stale) | _left_out_of(made, moment)
        return new

    def left_out(self, moment: "_Moment") -> frozenset[int]:
        """The documents that do not answer at a moment, unless a filter chooses among their versions."""
        with self._caching:
            if moment not in self._left_out:
                self._left_out[moment] = _left_out_of(self.by_name.values(), moment)
            return self._left_out[moment]


class _Moment(NamedTuple):
    mode: Mode
    periods: tuple[Period, ...]
    with_inactive: bool
    today: date  # some modes depend on it, so it is part of the caches' key


class Timeline:
    """Every family of versions, as one caller sees them.

    A version that the caller may not see still ends the one before it, but nothing else about it is revealed.
    """

    def __init__(self, families: Families, may_see: Callable[[Any], bool] = lambda _: True) -> None:
        self._families, self._may_see = families, may_see
        self._versions: dict[Family, list[Version]] = {}
        rows = (row for family in families.by_name.values() for row in family.rows)
        self._has_any = any(may_see(row.metadata) for row in rows)

    def __bool__(self) -> bool:
        return self._has_any

    def versions_of(self, document: int) -> list[Version]:
        """A document's visible versions, oldest first. It has none if it states no version or validity."""
        return _seen(found[1]) if (found := self._find(document)) else []

    def is_one_of_several(self, document: int) -> bool:
        """Whether the document has another version, even one that the caller may not see."""
        return (found := self._find(document)) is not None and len(found[1]) > 1

    def left_out(self, when: When, where: Filter, picked: frozenset[int] | None = None) -> frozenset[int]:
        """The ids of the documents that must not answer at this time, under this filter. Some may be hidden.

        Every version that the caller `picked` answers, unless another time than today is asked about.
        """
        periods, today = tuple(periods_of(when)), date.today()
        if picked is not None and when["mode"] == "nearest" and periods == ((today, today),):
            return frozenset()
        with_inactive = when["with_inactive"] or _asks_for_inactive(where) or picked is not None
        moment, out = _Moment(when["mode"], periods, with_inactive, today), frozenset[int]()
        if picked is None:
            tested, out = keys_in(where), self._families.left_out(moment)
            everyone = self._families.by_name.values() if tested else ()
            special = [family for family in everyone if not tested.isdisjoint(family.differences)]
        else:
            special = set(filter(None, map(self._families.of_document.get, picked)))
        if not (seen := [versions for versions in map(self._versions_in, special) if _seen(versions)]):
            return out
        out -= {row.id for family in seen for version in family for row in version.documents}
        return out.union(*(_left_out(family, moment, where, picked) for family in seen))

    def marks(self, document: int) -> dict[str, Any]:
        """The fields that a citation gains. Its status is as of today, whatever date was asked about."""
        if not (found := self._find(document)):
            return {}
        (version, family), today = found, date.today()
        if not version.is_active:
            status = "inactive"
        elif version in _in_force(_valid(family), (today, today)):
            status = "in_force"
        elif today < version.start <= version.end:
            status = "not_yet_valid"
        else:
            status = "superseded" if version.has_successor or version.end >= today else "expired"
        is_derived = "valid_to" not in version.metadata and date.min < version.end < date.max
        # An end that is implied by a hidden version is not shown, since it would reveal that version's date.
        is_shown = is_derived and any(each.start == version.end + DAY for each in _seen(family))
        return {"validity_status": status} | ({"valid_to": version.end.isoformat()} if is_shown else {})

    def _find(self, document: int) -> tuple[Version, list[Version]] | None:
        """A visible document's version, and all of its family's."""
        family = self._families.of_document.get(document)
        versions = self._versions_in(family) if family else []
        return next(
            ((each, versions) for each in versions for row in each.documents if row.id == document), None
        )

    def _versions_in(self, family: Family) -> list[Version]:
        if all(self._may_see(row.metadata) for row in family.rows):
            return family.whole  # which other callers share, and most ingestions leave alone
        return self._versions.get(family) or self._versions.setdefault(family, family.versions(self._may_see))


def among(versions: list[Version], picked: frozenset[int] | None) -> list[Version]:
    return [each for each in versions if picked is None or any(row.id in picked for row in each.documents)]


def before_and_after(
    family: list[Version], named: Sequence[Version], periods: Sequence[Period]
) -> tuple[Version, Version]:
    """The two versions to compare. They are the same one if nothing changed in the period asked about."""
    known = [each for each in family if each.is_active or each.is_history or each in named] or family

    def on(day: date) -> int:
        return max((place for place, each in enumerate(known) if each.start <= day), default=0)

    first, last = periods[0], periods[-1]
    if named:
        places = sorted(map(known.index, named))
    elif first[0] == last[1]:
        places = [on(last[1])]
    else:
        places = [on(first[1] if len(periods) > 1 else first[0] - DAY), on(last[1])]
    if len(places) == 1:  # a single version is compared with the one before it
        places = [max(0, places[0] - 1), min(max(1, places[0]), len(known) - 1)]
    return known[places[0]], known[places[-1]]


def version_key(version: object) -> list[tuple[int, int | str]]:
    """A key that sorts versions: 10 follows 9, 2.10 follows 2.9, and v2 equals 2."""
    text = _VERSION_LABEL.sub("", str(version).strip().lower())
    return [(1, int(run)) if run.isdecimal() else (0, run) for run in re.findall(r"\d{1,30}|[^\W\d]+", text)]


def _is_dated(row: Any) -> bool:
    return not VALIDITY_FIELDS.isdisjoint(row.metadata)


def _name_of(row: Any) -> str | int:
    return row.doc_id if row.named else row.id


def _lasting(row: Any) -> dict[str, Any]:
    return {name: value for name, value in row.metadata.items() if name not in _EDITION}


def _left_out_of(families: Iterable[Family], moment: _Moment) -> frozenset[int]:
    return frozenset(
        number for each in families for number in _left_out(each.whole, moment, EVERYTHING, None)
    )


def _left_out(
    family: list[Version], moment: _Moment, where: Filter, picked: frozenset[int] | None
) -> list[int]:
    mode, periods, with_inactive, _ = moment
    # A filter such as version = 1 chooses among the versions before the date does. But when only versions in
    # force are wanted, it cannot bring back one that was replaced.
    wanted = family if where == EVERYTHING or len(family) == 1 else _passing(family, where)
    wanted = among(wanted, picked) if mode == "nearest" else wanted
    kept = _chosen(_valid(family if mode == "in_force" else wanted), mode, periods)
    kept += [
        each
        for each in wanted
        if with_inactive and not each.is_active and (mode != "in_force" or any(map(each.covers, periods)))
    ]
    return [row.id for each in family if each not in kept for row in each.documents]


def _seen(family: list[Version]) -> list[Version]:
    return [each for each in family if each.documents]


def _valid(family: list[Version]) -> list[Version]:
    return [each for each in family if each.is_active or each.is_history]


def _in_order(family: list[Version]) -> list[Version]:
    """Sort the versions, and give each the start and the end that its neighbours imply."""
    by_number = all("version" in each.metadata or "valid_from" not in each.metadata for each in family)

    def order(version: Version) -> tuple[Any, ...]:
        number, metadata = version_key(version.metadata.get("version", "")), version.metadata
        dates = (day_of(metadata.get("valid_from")) or date.min, day_of(metadata.get("valid_to")) or date.max)
        return (number, dates) if by_number else (dates, number)

    family = sorted(family, key=order)
    previous = None
    for version in family:
        version.end = day_of(version.metadata.get("valid_to")) or date.max
        implied = date.min
        if previous:
            implied = previous.end + DAY if previous.end < date.max else previous.start
        version.start = day_of(version.metadata.get("valid_from")) or implied
        previous = version if version.is_active else previous

    # Only an active version ends an earlier one, so a draft does not.
    for place, version in enumerate(family):
        starts = [
            other.start
            for other_place, other in enumerate(family)
            if other.is_active and (other.start, other_place) > (version.start, place)
        ]
        version.has_successor = bool(starts)
        if starts and not day_of(version.metadata.get("valid_to")):
            version.end = min(starts) - DAY if min(starts) > date.min else date.min
    return family


def _chosen(versions: list[Version], mode: Mode, periods: Sequence[Period]) -> list[Version]:
    covering = [each for period in periods for each in _in_force(versions, period)]
    match mode:
        case "every":
            return versions
        case "in_force":
            return covering
        case "expired":
            return [each for each in _nearest(versions) if each.end < date.today()]
        case "previous":
            return [versions[max(0, versions.index(each) - 1)] for each in _nearest(versions)]
        case "nearest":
            return covering or _nearest(versions)


def _in_force(versions: list[Version], period: Period) -> list[Version]:
    """The versions in force in a period. In an overlap, active beats inactive, and later beats earlier."""
    covering = sorted((each for each in versions if each.covers(period)), key=lambda each: each.is_active)
    return [
        each
        for place, each in enumerate(covering)
        if not any(
            later.start <= max(each.start, period[0]) and later.end >= min(each.end, period[1])
            for later in covering[place + 1 :]
        )
    ]


def _nearest(versions: list[Version]) -> list[Version]:
    """Today's version, or else the last that was in force, or else the first that will be."""
    active, today = [each for each in versions if each.is_active], date.today()
    begun = [each for each in active if each.start <= today]
    return [max(reversed(begun), key=lambda each: min(each.end, today))] if begun else active[:1]


def _passing(family: list[Version], where: Filter) -> list[Version]:
    """The versions that pass a filter. If none does, as with a filter on headings, all are returned."""
    # A hidden version is tested with a visible one's fields, or its own could be guessed from the answers.
    last = _seen(family)[-1].documents[0]

    def passes(version: Version) -> bool:
        return any(
            matches(where, fields) for fields in version.fields or [fields_of(last.doc_id, _lasting(last))]
        )

    return list(filter(passes, family)) or family


def _asks_for_inactive(where: Filter) -> bool:
    match where:
        case HasAny(tags):
            return _INACTIVE in tags
        case HasNone(tags):
            return _ACTIVE in tags
        case AllOf(parts) | AnyOf(parts):
            return any(map(_asks_for_inactive, parts))
        case _:
            return False
