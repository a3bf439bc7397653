from datetime import date
from decimal import Decimal

from langchain_core.documents import Document

from lastro.core import Settings
from lastro.index.readers.text import normalise


def test_a_document_is_cleaned_into_a_copy():
    metadata = {"ACCESS": ("hr",), "on": date(2024, 2, 28), "value": Decimal("1.5"), "tags": ["a\0"]}
    document = Document("cafe\u0301\r\n\0ok", id="one", metadata=metadata)
    before = document.model_copy(deep=True)
    assert normalise(document, Settings()) == Document(
        "café\nok",
        metadata={"access": ["hr"], "on": "2024-02-28", "value": 1.5, "tags": ["a"], "doc_id": "one"},
    )
    assert document == before


def test_a_doc_id_in_the_metadata_wins():
    assert normalise(Document("a", id="one", metadata={"Doc_ID": 2}), Settings()).metadata == {"doc_id": "2"}


def test_front_matter_left_by_a_loader_still_restricts():
    assert normalise(Document("---\naccess: hr\n---\nPay."), Settings()).metadata == {"access": ["hr"]}
