import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastro.core.text.markers import cited_numbers, whole_sentences, with_markers

SENTENCES = [
    ("", "A Dra. Cometa aprova até R$ 1.500,00 [1]."),
    (" ", "O prazo é de 30 dias. [Source: 2] [3]"),
    (" ", "Os limites são:"),
    ("\n\n", "1. Almoço, R$ 80 [1, 2]"),
    ("\n", "- jantar, R$ 90\n[2]"),
    ("\n", "Fim.[1]"),
]
REPLY = "".join(gap + sentence for gap, sentence in SENTENCES)


@given(st.sets(st.integers(1, len(REPLY))))
def test_sentences_do_not_depend_on_how_the_tokens_fall(cuts):
    cuts = sorted(cuts)
    pieces = [REPLY[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]

    assert list(whole_sentences(pieces)) == SENTENCES


def test_one_character_at_a_time():
    assert list(whole_sentences(REPLY)) == SENTENCES


@pytest.mark.parametrize(
    ("sentence", "numbers", "renumbered"),
    [
        ("Yes [3].", [3], "Yes [9]."),
        ("Yes. [Fonte: 2][1]", [2, 1], "Yes. [9]"),
        ("Red [1], and blue [2-4].", [1, 2, 3, 4], "Red, and blue [9]."),
        ("[2] Yes.", [2], "Yes. [9]"),
        ("Signed [2023].", [], "Signed [2023]. [9]"),
    ],
)
def test_markers(sentence, numbers, renumbered):
    assert cited_numbers(sentence) == numbers
    assert with_markers(sentence, "[9]") == renumbered
