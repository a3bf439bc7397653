import gzip

import pytest

from lastro.core import InputError

LINES = (
    '{"_id": 7, "title": "Café", "text": "Olá.", "year": 2023, "metadata": {"Access": "hr"}}\r\n'
    "\r\n"
    '{"id": null, "page_content": "a\\u0000b\\r\\nc", "title": ""}\r\n'
    '{"doc_id": "x", "id": 3, "title": "Only a title", "content": ""}'
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(("name", "pack"), [("a.ndjson", bytes), ("a.JSONL.gz", gzip.compress)])
def test_each_line_is_a_document(read, encoding, name, pack):
    assert [(one.page_content, one.metadata) for one in read(pack(LINES.encode(encoding)), name)] == [
        ("Olá.", {"doc_id": "7", "title": "Café", "year": 2023, "access": ["hr"]}),
        ("ab\nc", {"id": None}),
        ("Only a title", {"doc_id": "x", "id": 3, "title": "Only a title"}),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "cut', "not valid JSON"),
        ('["text"]', "not a JSON object"),
        ('{"body": "a"}', "no `text`"),
        ('{"text": "a", "metadata": "{\\"access\\": \\"hr\\"}"}', "not an object"),
        ('{"text": "a", "access": null}', "no group"),
        ('{"text": "a", "access": "hr", "access": "all"}', "twice"),
        ('{"text": "a", "access": "all", "metadata": {"access": "hr"}}', "twice"),
        pytest.param("[" * 100_000, "nested", id="deep"),
    ],
)
def test_a_bad_line_is_named(read, line, cause):
    with pytest.raises(InputError, match=f"Line 2: .*{cause}"):
        read('{"text": "Fine."}\n' + line, "a.jsonl")


@pytest.mark.parametrize("line", ['{"text": " "}', '{"text": null}'])
def test_a_line_with_no_text_is_passed_over_with_a_warning(read, caplog, line):
    assert read(line, "a.jsonl") == []
    assert "passed over" in caplog.text


def test_an_archive_that_unpacks_past_the_limit_is_refused(read):
    with pytest.raises(InputError, match="LASTRO_MAX_UNPACKED_MEGABYTES"):
        read(gzip.compress(b"\n" * 20_000), "a.jsonl.gz", max_unpacked_megabytes=0.01)


@pytest.mark.parametrize("data", [gzip.compress(LINES.encode())[:-12], b"plain"], ids=["cut", "plain"])
def test_a_damaged_archive_is_refused(read, data):
    with pytest.raises(InputError, match="not gzip"):
        read(data, "a.jsonl.gz")
