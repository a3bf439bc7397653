import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lastro.core.text.sentences import sentence_spans


def sentences(text):
    return [text[start:end] for start, end in sentence_spans(text)]


@pytest.mark.parametrize(
    "expected",
    [
        ["O Sr. Lima falou com a Dra. Reis.", "Ela concordou!", "E agora?"],
        ["Veja o Art. 5º e o art. 12 da Lei nº 8.666.", "Nada muda."],
        ["A Acme Ltda. pagou R$ 1.500,00.", "O credor é a Beta Ltda.", "O prazo acabou."],
        ["Use a fruit, e.g. Apples, as Lee et al. (2020) did in Fig. 3.", "It works."],
        ["The U.S. Army hired J. R. Smith.", "He left the U.S.", "The end came."],
        ["Pi is 3.14 in section 4.2.", "42 is not."],
        ["She said no.", "Nobody asked for No. 5."],
        ["Os navios vão ao mar.", "Petroleiros ficam."],
        ['He said "Stop."', "(Nobody did.)", "“Por quê?” perguntou ela."],
        ["It is the end. [1]", "Next comes this.[2][3]", "Then that [4].", "Last. [5, 6]"],
        ["Art. 10. O prazo é de um ano.", "Consta do Anexo A.", "O resto caduca."],
        ["Levels rose.", "mRNA fell.", "p53 did not change.", "all else held."],
        ["Leve caneta, papel etc. para a sala.", "Espere... ainda não."],
    ],
)
def test_a_paragraph_splits_into_its_sentences(expected):
    assert sentences(" ".join(expected)) == expected


@pytest.mark.parametrize(
    "expected",
    [
        ["The daily limit for meals was agreed last year with the supplier\nAcme and holds\nuntil May."],
        ["O teto é de\nR$ 80,00 por dia.", "Fale com a Dra.\nReis."],
        ["## 1. Meals. And drinks", "the limit holds"],
        ["Bring:", "- a pen", "- some paper,\n  lined", "1. Sign in.", "2. Wait"],
        ["| Item | Note |", "| --- | --- |", "| Taxi | Yes. At night |"],
        ["Cliente: Acme", "valor: R$ 10", "Prazo: 12 meses", "O contrato vale já."],
        ["Prazo de entrega", "A entrega ocorre em dez dias."],
    ],
)
def test_a_line_break_ends_a_sentence_unless_it_is_a_wrap(expected):
    assert sentences("\n".join(expected)) == expected


def test_a_blank_line_ends_a_sentence():
    assert sentences("  one of\n \ntwo \n") == ["one of", "two"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*'aA1.!?")[]#|-: \n\t\r\xa0', "Sr.", "[1]", "word", "The"])).map("".join))
def test_spans_are_trimmed_and_ordered_and_cover_the_text(text):
    found = sentences(text)
    assert all(sentence and sentence == sentence.strip() for sentence in found)
    assert "".join("".join(found).split()) == "".join(text.split())
