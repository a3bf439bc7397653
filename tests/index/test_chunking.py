from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lastro.index.chunking.splitter import split

HEADER = "| City | Limit |\n| --- | --- |\n"
ROWS = [f"| City number {number} | {number},00 |" for number in range(300)]


def parents_of(text, size=600, overlap=100, parent_size=4000):
    return split(text, chunk_size=size, chunk_overlap=overlap, parent_size=parent_size)


def chunks_of(text, **sizes):
    return [chunk for parent in parents_of(text, **sizes) for chunk in parent.chunks]


def paths(text):
    return [parent.headings for parent in parents_of(text)]


def prose(count):
    return " ".join(f"Sentence number {number} says very little." for number in range(count))


def test_sections_carry_their_heading_path():
    text = "Intro.\n\n# A\nOne.\n\n## **B** [b](x.md) `c` ##\nTwo.\n\nC\n---\nThree.\n\nD\n===\nFour."
    assert paths(text) == [(), ("A",), ("A", "B b c"), ("A", "C"), ("D",)]


def test_a_heading_with_no_body_joins_the_next_section():
    [parent] = parents_of(f"# A\n\n## B\n\n{prose(40)}")
    assert parent.headings == ("A", "B")
    assert parent.chunks[0].text.startswith("# A\n\n## B\n\nSentence number 0")


def test_a_hash_in_a_code_fence_is_no_heading():
    assert paths("# A\n````sh\n```\n# comment\n````\n~~~\n# more\n~~~\n# B\nText.") == [("A",), ("B",)]


def test_a_contract_s_plain_lines_are_headings():
    text = (
        "CAPÍTULO I\nArt. 3º\nVale hoje.\n\nCLÁUSULA 5ª – DO PREÇO\nCusta pouco.\n"
        "4.2 Prazo\nUm ano.\n\nANEXO A\n\n1. TABELAS\n\nNenhuma.\n\nSection 2\nNone."
    )
    assert paths(text) == [
        ("CAPÍTULO I", "Art. 3º"),
        ("CAPÍTULO I", "CLÁUSULA 5ª – DO PREÇO"),
        ("CAPÍTULO I", "CLÁUSULA 5ª – DO PREÇO", "4.2 Prazo"),
        ("ANEXO A", "1. TABELAS"),
        ("ANEXO A", "Section 2"),
    ]


@pytest.mark.parametrize(
    ("line", "title"),
    [
        ("Art. 3º O prazo é de um ano.", "Art. 3º"),
        ("**Art. 10.** A multa é de 2%.", "Art. 10"),
        ("Cláusula Quinta - O preço é fixo.", "Cláusula Quinta"),
        ("CLÁUSULA 5ª – DO PREÇO: O preço é fixo.", "CLÁUSULA 5ª – DO PREÇO"),
        ("4.2 Prazo: O contrato vale um ano.", "4.2 Prazo"),
    ],
)
def test_a_clause_s_label_is_a_heading_when_its_text_follows_on_the_line(line, title):
    text = f"Antes.\n{line}\nArt. 99. Vale hoje."
    assert paths(text) == [(), (title,), ("Art. 99",)]
    assert chunks_of(text)[1].text == line


def test_a_break_starts_a_parent_under_the_same_headings():
    parents = split("# A\n\nOne.\n\nTwo.", chunk_size=50, chunk_overlap=9, parent_size=99, breaks=[0, 11])
    assert [(p.headings, p.chunks[0].text) for p in parents] == [(("A",), "# A\n\nOne."), (("A",), "Two.")]


@pytest.mark.parametrize(
    "lines",
    [
        "1. Open the door",
        "1. CPF\n2. RG",
        "1.1 Apples\n1.2 Pears",
        "4.2 O prazo é de um ano.",
        "Section 2 of the law applies",
        "As set out in\nSection 2\nAnd elsewhere.",
        "4.2 The supplier shall\ndeliver on time.",
        "1.500 Reais",
        "#hashtag",
        "- item\n---",
    ],
)
def test_list_items_and_sentences_are_no_headings(lines):
    assert paths(f"Before.\n\n{lines}\n\nAfter.") == [()]


def test_chunks_break_and_overlap_at_sentences():
    chunks = chunks_of(prose(60))
    assert all(chunk.text.startswith("Sentence") and chunk.text.endswith(".") for chunk in chunks)
    assert [0 < one.end - other.start <= 100 for one, other in pairwise(chunks)] == [True] * 4


def test_a_paragraph_break_is_preferred():
    assert chunks_of(f"{prose(11)}\n\n{prose(11)}")[0].text == prose(11)


def test_no_scrap_is_left_at_the_end():
    assert len(chunks_of(prose(17), overlap=0)[-1].text) >= 140


def test_a_long_section_becomes_about_equal_parents():
    first, second = (parent.end - parent.start for parent in parents_of(prose(120)))
    assert abs(first - second) < 100


def test_every_piece_of_a_table_has_the_header_and_whole_rows():
    chunks = chunks_of(HEADER + "\n".join(ROWS))
    assert all(chunk.text.startswith(HEADER) for chunk in chunks)
    assert [row for chunk in chunks for row in chunk.text.splitlines()[2:]] == ROWS


def test_a_padded_header_is_squeezed_to_fit():
    header = f"| {'City':200} | Limit |\n| {'-' * 200} | --- |\n"
    assert chunks_of(header + "\n".join(ROWS))[-1].text.startswith("| City | Limit |\n| - | - |\n| City n")


@pytest.mark.parametrize("unit", ["x", "ab ", ".", "`", "|-", "# ", ". [1]"])
def test_a_huge_single_line_is_split(unit):
    text = unit * (300_000 // len(unit))
    assert chunks_of(text)[-1].end == len(text.rstrip())


PIECES = ["word ", "End. ", "\n", "\n\n", "\n# Title\n", "\n---\n", "\n```\n", "\n4.2 Prazo\n", " " * 70]
PIECES += ["x" * 130, f"\n{HEADER}", "| a | b |\n" * 9, prose(4), "\t\r\xa0"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES), max_size=40).map("".join),
    st.integers(50, 200),
    st.floats(0, 0.99),
    st.integers(0, 300),
)
def test_chunks_nest_fit_and_cover_the_text(text, size, share, extra):
    overlap = int(size * share)
    parents = parents_of(text, size, overlap, size + extra)
    covered = set()
    assert all(one.end <= other.start for one, other in pairwise(parents))
    for parent in parents:
        assert parent.end - parent.start <= size + extra
        for chunk in parent.chunks:
            own = text[chunk.start : chunk.end]
            assert parent.start <= chunk.start < chunk.end <= parent.end
            assert len(chunk.text) <= size
            assert own == own.strip()
            assert chunk.text == own or (chunk.text.endswith(own) and "|" in chunk.text)
            covered.update(range(chunk.start, chunk.end))
        for one, other in pairwise(parent.chunks):
            assert one.start < other.start and one.end < other.end
            assert one.end - other.start <= overlap
            assert other.start >= one.end or text[other.start - 1].isspace()
    assert covered >= {index for index, character in enumerate(text) if not character.isspace()}
