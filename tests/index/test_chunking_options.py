"""Sizes in tokens, and semantic chunking."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.documents import Document

from lastro.core import Settings, SettingsError
from lastro.core.text.excerpts import table_name
from lastro.index import Index
from lastro.index.chunking.splitter import split
from lastro.models import LocalEmbeddings
from lastro.models.chat import estimate_tokens
from lastro.models.encoders.defaults import ENGLISH_EMBEDDER
from support.embeddings import WordEmbeddings, searchable

TABLE = "| City | Limit |\n| --- | --- |\n" + "\n".join(
    f"| Town {number} | {number}0 |" for number in range(9)
)
PROSE = " ".join(f"Sentence number {number} says very little." for number in range(200))
TRAVEL = (
    "Flights are booked in economy class. Flights over six hours may be booked in business class. "
    "Book your flights two weeks ahead."
)
PASSWORDS = (
    "A password has at least twelve characters. Change your password every year. "
    "Never share a password with a colleague. Keep every password in the password manager."
)


def chunks_of(text, embeddings=None, **options):
    index = Index(Settings(**options), embeddings=embeddings)
    index.ingest(Document(text))
    return index, sorted(searchable(index), key=lambda found: int(found["id"]))


@pytest.mark.parametrize("local", [True, False])
def test_sizes_are_in_the_embedders_tokens_or_an_estimate(local):
    count = LocalEmbeddings().count_tokens if local else estimate_tokens
    sizes = {"chunk_unit": "tokens", "chunk_size": 256, "parent_size": 1024, "embedder": ENGLISH_EMBEDDER}
    index, chunks = chunks_of(PROSE, None if local else WordEmbeddings(), **sizes)
    parents = index.view().store.catalog.parent_texts([found["parent"] for found in chunks])
    assert 240 < max(count(found["passage"]) for found in chunks) <= 256
    assert 600 < max(map(count, parents.values())) <= 1024
    assert index.status()["chunking"]["chunk_unit"] == "tokens"


PIECES = ["word ", "End. ", "\n\n", "\n# Title\n", " " * 300, "xq" * 70, "数据" * 40, "7,3;" * 20]
PIECES += [f"\n{TABLE}\n", PROSE[:300]]


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(PIECES), max_size=20).map("".join),
    st.sampled_from([len, estimate_tokens, LocalEmbeddings().count_tokens]),
    st.integers(50, 90),
    st.integers(0, 49),
    st.sampled_from([None, lambda texts: np.array(WordEmbeddings().embed_documents(texts))]),
)
def test_limits_hold_and_nothing_is_lost(text, measure, size, overlap, embed):
    covered = set()
    sizes = {"chunk_size": size, "chunk_overlap": overlap, "parent_size": 3 * size}
    for parent in split(text, **sizes, measure=measure, embed=embed):
        assert measure(text[parent.start : parent.end]) <= 3 * size
        for chunk in parent.chunks:
            assert measure(chunk.text) <= size
            assert chunk.end - 1 not in covered
            covered.update(range(chunk.start, chunk.end))
    assert covered >= {place for place, character in enumerate(text) if not character.isspace()}


def test_a_small_size_shrinks_an_overlap_that_was_not_given(index, embeddings):
    index.ingest(Document(PROSE))
    for reindexed, home in ((True, ".lastro"), (False, "fresh")):
        small = Index(Settings(home=home, chunk_size=100), embeddings=embeddings)
        assert (small.reindex() if reindexed else small.ingest(Document(PROSE))).warnings == []
        assert small.status()["chunking"]["chunk_overlap"] == 16
    with pytest.raises(SettingsError, match="chunk_overlap must be smaller"):
        Settings(chunk_size=100, chunk_overlap=100)


def test_semantic_chunks_end_where_the_subject_changes():
    text = f"{TRAVEL} {PASSWORDS}"
    for chunking, parted in (("semantic", True), ("structure", False)):
        _, chunks = chunks_of(text, home=chunking, chunking=chunking, chunk_size=250)
        assert ([found["passage"] for found in chunks] == [TRAVEL, PASSWORDS]) == parted


@pytest.mark.parametrize("before", ["Limits.", TRAVEL])
def test_semantic_chunks_keep_a_table_whole_with_its_name_where_they_fit(before):
    named = f"{table_name(before)}\n\n{TABLE}"
    _, chunks = chunks_of(
        f"{before}\n\n{TABLE}\n\n{PASSWORDS}", chunking="semantic", chunk_size=len(named) + 5
    )
    assert [found["passage"] for found in chunks if "|" in found["passage"]] == [named]
