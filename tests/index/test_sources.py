from pathlib import Path

import pytest
from langchain_core.document_loaders import BaseLoader
from langchain_core.documents import Document

from lastro.core import InputError
from support.embeddings import doc_ids, searchable


class Pages(BaseLoader):
    def __init__(self, source, *pages):
        self.source, self.pages = source, pages

    def lazy_load(self):
        for page in self.pages:
            if isinstance(page, Exception):
                raise page
            yield Document(page, metadata={"source": self.source})


def passages(index):
    return sorted(found["passage"] for found in searchable(index))


def test_a_document_with_an_id_replaces_its_earlier_self(index):
    index.ingest([Document("Apples.", id="a"), Document("Boats.", metadata={"doc_id": "b"})])
    report = index.ingest(Document("Apricots.", metadata={"doc_id": "a"}))
    assert (report.added, report.changed) == (0, 1)
    assert passages(index) == ["Apricots.", "Boats."]


def test_versions_of_one_id_are_all_kept(index):
    for version in (9, 10):
        index.ingest(Document(f"Version {version}.", id="a", metadata={"version": version}))
    assert (index.status()["documents"], passages(index)) == (2, ["Version 10."])


def test_pieces_that_share_an_id_are_replaced_together(index):
    index.ingest(Document(text, id="a") for text in ("Apples.", "Boats.", "Cats."))
    assert passages(index) == ["Apples.", "Boats.", "Cats."]
    assert index.ingest(Document("Dogs.", id="a")).dropped == 2
    assert passages(index) == ["Dogs."]


def test_documents_without_ids_are_known_by_their_content(index):
    given = [Document("Apples."), Document("Apples."), Document("Apples.", metadata={"year": 2023})]
    assert index.ingest(given).added == 2
    assert index.ingest(given).unchanged == 2
    assert [document.metadata for document in given] == [{}, {}, {"year": 2023}]
    index.ingest(Document("Boats."))
    assert passages(index) == ["Apples.", "Apples.", "Boats."]


def test_a_loader_syncs_each_of_its_sources(index):
    index.ingest([Pages("a.pdf", "Apples.", "Boats."), Pages("c.pdf", "Cats.")])
    report = index.ingest(Pages("a.pdf", "Boats."))
    assert (report.dropped, report.embedded) == (1, 0)
    assert (doc_ids(index), passages(index)) == (["a.pdf", "c.pdf"], ["Boats.", "Cats."])


def page(text, source="a.pdf", **fields):
    return Document(text, metadata={"source": source, **fields})


@pytest.mark.parametrize("source", ["docs/pay.PDF", "https://example.org/pay", "PAY"])
def test_a_document_from_a_file_or_url_replaces_its_earlier_self(index, write, source):
    write("PAY", "A file with no ending.")
    index.ingest([page("Salaries.", source), page("Bonuses.", source)])
    report = index.ingest(page("Salaries.", source, access="hr"))
    assert (report.added, report.changed, report.dropped) == (0, 1, 1)
    assert (doc_ids(index), doc_ids(index, groups=["hr"])) == ([], [source])


def test_a_source_that_is_only_a_label_replaces_nothing(index):
    for text in ("Apples.", "Boats."):
        assert index.ingest([page(text, "wiki"), page(text, "reuters.com")]).added == 2
    assert passages(index) == ["Apples.", "Apples.", "Boats.", "Boats."]
    assert index.remove("wiki").dropped == 2


@pytest.mark.parametrize("field", ["page", "row", "seq_num"])
def test_later_pages_replace_themselves_and_a_loader_all_of_them(index, field):
    for number, text in enumerate(["Apples.", "Boats.", "Cats."]):
        index.ingest(page(text, **{field: number}))
    report = index.ingest([page("Barges.", **{field: 1}), page("", **{field: 2})])
    assert (report.changed, report.dropped, passages(index)) == (1, 1, ["Apples.", "Barges."])
    assert (index.ingest(Pages("a.pdf", "Dogs.")).dropped, passages(index)) == (2, ["Dogs."])
    assert index.ingest(Pages("a.pdf", "Dogs.").load()).unchanged == 1


@pytest.mark.parametrize("first", [0, 1, 9])
def test_pages_from_the_first_on_are_all_that_their_source_now_has(index, first):
    def pages(*texts):
        return [page(text, page=number) for number, text in enumerate(texts, first)]

    index.ingest([*pages("Apples.", "Boats.", "Cats."), page("Dogs.", "b.pdf", page=1)])
    assert index.ingest(pages("Apples.")).dropped == 2
    assert passages(index) == ["Apples.", "Dogs."]
    index.ingest(pages("Apples.", "Boats.")[1:])  # the next batch
    index.ingest(page("The whole file."))
    assert passages(index) == ["Dogs.", "The whole file."]


MEMO = "The night shift at the Olinda plant ends in June, and its forty workers are offered day posts."


@pytest.mark.parametrize(("text", "fields"), [(MEMO, {}), (MEMO, {"seen": 2}), (f"{MEMO} Tell nobody.", {})])
def test_a_document_with_no_id_is_restricted_by_giving_it_again(index, text, fields):
    index.ingest([Document(MEMO), Document("Lunch is at noon.")])
    report = index.ingest(Document(text, metadata={"access": ["hr", "plant"], **fields}))
    assert (report.dropped, passages(index)) == (1, ["Lunch is at noon."])
    index.ingest(Document(text, metadata={"access": ["hr"], **fields}))
    assert [len(searchable(index, groups=[group])) for group in ("plant", "hr")] == [1, 2]
    assert len(index.ingest(Document(text)).unreadable) == 1 and passages(index) == ["Lunch is at noon."]


def test_a_restricted_document_leaves_what_it_only_quotes_and_another_group_s_copy(index):
    quoted = MEMO.partition(",")[0]
    index.ingest(Document(quoted))
    for team in ("north", "south"):
        assert index.ingest(Document(MEMO, metadata={"access": team, "team": team})).dropped == 0
    assert passages(index) == [quoted]


def test_paths_documents_and_loaders_mix(index, write):
    index.ingest([write("a.md", "Apples."), Document("Boats.", id="b"), Pages("c.pdf", "Cats.")])
    assert doc_ids(index) == ["a.md", "b", "c.pdf"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (Pages("a.pdf", "Apricots.", OSError("disk gone")), "Pages failed.*disk gone"),
        (Document("Secret.", id="salaries", metadata={"access": []}), "'salaries' was refused.*`access`"),
        (7, "Cannot ingest 7"),
        ("", "Cannot ingest ''"),
    ],
)
def test_a_bad_source_changes_nothing(index, source, message):
    index.ingest(Pages("a.pdf", "Apples."))
    with pytest.raises(InputError, match=message):
        index.ingest([Document("Boats."), source])
    assert passages(index) == ["Apples."]


def test_a_title_is_enough_and_no_text_is_reported(index):
    report = index.ingest([Document(" ", id="blank"), Document("", id="a", metadata={"title": "Apples"})])
    assert (report.skipped, passages(index)) == ({"blank": "The document has no text."}, ["Apples"])


def test_an_empty_index_says_what_to_do_and_creates_nothing(index):
    for action in (index.view, index.reindex, lambda: index.remove("a")):
        with pytest.raises(InputError, match="lastro ingest"):
            action()
    assert index.status()["documents"] == 0
    assert not list(Path().iterdir())


def test_an_index_can_be_emptied_and_filled_again(index):
    index.ingest(Document("Apples.", id="a"))
    index.remove("a")
    with pytest.raises(InputError, match="empty"):
        index.view()
    index.ingest(Document("Boats.", id="b"))
    assert doc_ids(index) == ["b"]
    assert len(list(Path(".lastro/chroma").iterdir())) == 1
