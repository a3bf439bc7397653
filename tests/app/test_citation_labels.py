import pytest

from lastro.app.citation_labels import closest_previews


@pytest.mark.parametrize(
    ("passage", "quotes", "piece"),
    [
        ("# Gate\n\n## Code\n\nIt is\n4321.", [], "It is 4321."),
        ("# Gate", [], "# Gate"),
        ("One. Two. Three.", ["One.", "Three."], "One. … Three."),
        ("As shown [1], and [2, 3].", [], "As shown (1), and (2, 3)."),
        ("longer " * 99, [], " ".join(["longer"] * 22) + "…"),
        ("x" * 999, [], "x" * 160 + "…"),
    ],
    ids=["start", "only a heading", "quotes", "markers", "long", "one long word"],
)
def test_a_closest_passage_is_shown_in_short_with_no_markers(passage, quotes, piece):
    found = {"source": "docs", "doc_id": "gate [1].md", "passage": passage, "quotes": quotes}
    assert closest_previews([found | {"metadata": {"page": 4}}]) == [("gate (1).md (page 4)", piece)]
