import operator
import shutil
from datetime import UTC, date, datetime, time, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.documents import Document

from lastro.core import InputError, Settings
from lastro.index import Index
from lastro.index import filters as filters_module
from lastro.index.engines.keywords import KeywordIndex
from lastro.index.engines.vectors import VectorSearch
from lastro.index.filters import parse_filters
from lastro.retrievers import HybridRetriever
from support.embeddings import WordEmbeddings, doc_ids

RANGES = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}

# Values come from small pools of near neighbours, so that filters often fall right on a boundary.
LARGE = [sign * (base + step) for sign in (1, -1) for base in (2**53, 2**63, 10**25) for step in (-1, 0, 1)]
NUMBERS = [*range(-2, 3), -0.0, 0.1, 0.30000000000000004, 0.3, -1.5, 2.0, 5e-324, 1e300, 2.0**53, *LARGE]
DAYS = [date(1969, 12, 31), date(1970, 1, 1), date(2024, 2, 28), date(2024, 2, 29), date(2999, 12, 31)]
ZONES = [None, UTC, timezone(timedelta(hours=-3))]
TIMES = [
    datetime.combine(day, at, zone) for day in DAYS for at in (time(), time(23, 59, 59)) for zone in ZONES
]
SPELLINGS = dict.fromkeys(["Vale", "vale", "VALE "], "Vale")
SPELLINGS |= dict.fromkeys(["São João", "sao  joao", "SA\u0303O\u00a0JOA\u0303O"], "São João")
ordered = st.sampled_from(NUMBERS) | st.sampled_from(DAYS) | st.sampled_from(TIMES)
scalars = ordered | st.sampled_from([*SPELLINGS, "Vales", "a:b", '"', "%", "", True, False])
names = st.sampled_from(["a", "b", "c d.é"])
metadatas = st.dictionaries(names, scalars | st.lists(scalars, max_size=4) | st.none())
conditions = (
    scalars
    | st.dictionaries(st.sampled_from(["$eq", "$ne"]), scalars, min_size=1)
    | st.dictionaries(st.sampled_from(["$in", "$nin"]), st.lists(scalars, max_size=4), min_size=1)
    | st.dictionaries(st.sampled_from(list(RANGES)), ordered, min_size=1, max_size=2)
)
filters = st.recursive(
    st.dictionaries(names, conditions, max_size=2),
    lambda inner: st.dictionaries(st.sampled_from(["$and", "$or"]), st.lists(inner, max_size=3), min_size=1),
    max_leaves=5,
)


def passes(metadata, where):
    """The documented meaning of a filter, written with none of the index's code."""
    for name, condition in where.items():
        if name in ("$and", "$or"):
            results = [(all if name == "$and" else any)(passes(metadata, part) for part in condition)]
        else:
            held = metadata.get(name)
            held = held if isinstance(held, list) else [] if held is None else [held]
            tests = condition if isinstance(condition, dict) else {"$eq": condition}
            results = [holds(held, test, value) for test, value in tests.items()]
        if not all(results):
            return False
    return True


def holds(held, test, value):
    if test in RANGES:
        return any(in_range(item, RANGES[test], value) for item in held)
    wanted = value if test in ("$in", "$nin") else [value]
    return any(same(item, other) for item in held for other in wanted) == (test in ("$eq", "$in"))


def same(one, other):
    if isinstance(one, date) and isinstance(other, date):
        return one.isoformat() == other.isoformat()
    one, other = SPELLINGS.get(one, one), SPELLINGS.get(other, other)
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def in_range(item, compare, limit):
    if not isinstance(limit, date):
        return type(item) in (int, float) and compare(item, limit)
    if not isinstance(item, date):
        return False
    return (
        compare(instant(item), instant(limit))
        if isinstance(limit, datetime)
        else compare(instant(item).date(), limit)
    )


def instant(value):
    value = value if isinstance(value, datetime) else datetime.combine(value, time())
    return value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


def filled(home, metadatas):
    index = Index(Settings(home=home), embeddings=WordEmbeddings())
    index.ingest(Document(f"Item {n}.", id=f"{n:05}", metadata=each) for n, each in enumerate(metadatas))
    return index


def expected(metadatas, where):
    return [f"{number:05}" for number, each in enumerate(metadatas) if passes(each, where)]


@settings(max_examples=8)
@given(st.lists(metadatas, min_size=25, max_size=25), st.lists(filters, min_size=25, max_size=25))
def test_both_indexes_agree_with_plain_python(tmp_path_factory, stored, wheres):
    index = filled(tmp_path_factory.mktemp("home"), stored)
    for where in wheres:
        assert doc_ids(index, where) == expected(stored, where), where


@pytest.mark.parametrize("values", [NUMBERS, DAYS + TIMES[::5], [1, 2], [-1, -2]])
def test_every_range_at_every_boundary(values):
    stored = [{"a": value} for value in values] + [{"a": values[:2]}, {"a": values[-2:]}, {}]
    index = filled("home", stored)
    for where in ({"a": {test: value}} for test in RANGES for value in values):
        assert doc_ids(index, where) == expected(stored, where), where


def test_typed_text_nested_fields_and_headings(index):
    text = "# Apêndice\n\nIntro.\n\n## Tabelas\n\nRows.\n\n# Fim\n\nEnd."
    given = {"year": "2023", "size": 5, "draft": True, "owner": {"team": "ops"}}
    index.ingest([Document(text, id="a", metadata=given), Document("Other.", id="b")])
    for where in (
        {"year": 2023},
        {"year": {"$gt": 2022}},
        {"size": "5"},
        {"draft": "true"},
        {"owner.team": ["ops"]},
    ):
        assert doc_ids(index, where) == ["a"] * 3
    for heading, count in (("Apêndice", 2), ("Tabelas", 1), ("Apêndice > Tabelas", 1), ("Apên", 0)):
        assert doc_ids(index, {"header_path": heading}) == ["a"] * count
    assert doc_ids(index, {"header_path": {"$nin": ["Apêndice", *map(str, range(2000))]}}) == ["a", "b"]


@pytest.mark.parametrize("mode", ["before", "after"])
def test_text_is_compared_loosely_and_groups_exactly(mode):
    stored = [{"a": "Água Viva"}, {"a": " agua  VIVA"}, {"a": "Água Vivaz"}, {"access": ["Board"]}]
    filled("home", stored)
    index = Index(Settings(home="home", filter_mode=mode), embeddings=WordEmbeddings())

    def found(where, groups=()):
        retriever = HybridRetriever(index=index, filters=where, groups=groups)
        return sorted(each.metadata["doc_id"] for each in retriever.invoke("item"))

    assert found({"a": "AGUA VIVA"}) == ["00000", "00001"]
    assert found({"a": {"$ne": "água viva "}}, ["board", "Bóard"]) == ["00002"]
    assert found({"a": {"$ne": "água viva "}}, ["Board"]) == ["00002", "00003"]


def test_indexes_that_heeded_case_are_rebuilt_with_no_vector_made(monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(filters_module, "loosely", str)
        earlier.setattr(KeywordIndex, "version", 6)
        earlier.setattr(VectorSearch, "version", 3)
        filled("made", [{"a": "Água Viva"}, {"a": "Other"}])
    shutil.copytree("made", "home")
    monkeypatch.setattr(WordEmbeddings, "embed_documents", lambda *_: pytest.fail("A vector was made."))

    assert doc_ids(Index(Settings(home="home"), embeddings=WordEmbeddings()), {"a": "AGUA VIVA"}) == ["00000"]


def test_filters_of_any_size_work_and_rebuild_nothing(caplog):
    stored = [{"a": number * 50, "access": [f"group {number * 50}"]} for number in range(60)]
    index, everyone = filled("home", stored), [f"group {number * 50}" for number in range(60)]
    for where in (
        {"a": {"$in": list(range(2000))}},
        {"a": {"$nin": list(range(2000))}},
        {"a": {"$in": list(range(-2000, 0))}},
        {"$or": [{"a": number} for number in range(200)]},
        {"$or": [{"a": {"$gte": number, "$lt": number + 1}} for number in range(150)]},
        {"$and": [{"a": {"$ne": number}} for number in range(2000)]},
    ):
        assert doc_ids(index, where, everyone) == expected(stored, where)
    for count in (300, 2000):
        groups = [f"group {number}" for number in range(count)]
        assert doc_ids(index, groups=groups) == expected(stored, {"a": {"$lt": count}})
    assert not caplog.messages


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("year=2023", "A filter is a map"),
        ({"a": {"$like": "x"}}, "The operators are"),
        ({"$not": {"a": 1}}, "cannot stand for a field"),
        ({"$or": {"a": 1}}, "takes a list of filters"),
        ({"a": {"$in": "x"}}, "takes a list"),
        ({"a": None}, "needs text"),
        ({"a": {}}, "needs text"),
        ({"a": {"$gt": float("nan")}}, "needs text"),
        ({"a": {"$gt": "soon"}}, "needs a number or a date"),
        ({"a": {"$gt": "2024-02-30"}}, "needs a number or a date"),
    ],
)
def test_a_wrong_filter_is_explained(where, message):
    with pytest.raises(InputError, match=message):
        parse_filters(where)
