"""langchain-community's own loaders."""

import pytest
from langchain_community.document_loaders import (
    BSHTMLLoader,
    CSVLoader,
    DirectoryLoader,
    PDFPlumberLoader,
    PyPDFLoader,
    TextLoader,
)

from lastro.core import InputError
from lastro.index import Index
from support.embeddings import doc_ids, searchable
from support.plain_pdf import pdf


def pages(index):
    return sorted((found["metadata"]["page"], found["passage"]) for found in searchable(index))


@pytest.mark.parametrize("loader", [PyPDFLoader, PDFPlumberLoader])
def test_pages_are_counted_from_one(index, write, loader):
    path = str(write("a.pdf", pdf("Apples.", "Boats.")))
    index.ingest(loader(path))
    assert pages(index) == [(1, "Apples."), (2, "Boats.")]
    assert index.ingest(loader(path).load()).unchanged == 2
    write(path, pdf("Boats."))
    assert (index.ingest(loader(path)).dropped, pages(index)) == (1, [(1, "Boats.")])


def test_rules_and_sidecars_hold_for_what_loaders_read(embeddings, write):
    write("lastro.toml", '[metadata."hr/**"]\naccess = "hr"')
    write("docs/hr/pay.csv", "name,pay\nAna,10\nRui,20\n")
    write("docs/page.html", "<html><title>Boats</title><body><p>Boats.</p></body></html>")
    write("docs/page.html.meta.yaml", "access: legal")
    write("notes/a.txt", "Apples.")
    write("notes/b.txt", "Berries.")
    write("notes/b.txt.meta.yaml", "access: legal")
    index = Index(embeddings=embeddings)
    loaders = [
        CSVLoader("docs/hr/pay.csv", source_column="name"),
        BSHTMLLoader("docs/page.html", bs_kwargs={"features": "html.parser"}),
        DirectoryLoader("notes", loader_cls=TextLoader),
    ]
    assert (index.ingest(loaders).groups, doc_ids(index)) == ({"hr": 2, "legal": 2}, ["notes/a.txt"])
    assert index.ingest(loaders).unchanged == 5

    write("notes/a.txt.meta.yaml", "access: [hr")
    assert (index.ingest(loaders).unreadable, doc_ids(index)) == (["notes/a.txt"], [])


def test_a_loader_that_fails_is_named(index):
    with pytest.raises(InputError, match="TextLoader failed"):
        index.ingest(TextLoader("missing.txt"))
