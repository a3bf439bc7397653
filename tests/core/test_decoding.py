import codecs
import random
import unicodedata

import pytest

from lastro.core import InputError
from lastro.core.text.decoding import clean, decode

TEXT = "# Autorização\n\nO “teto” é de € 80 – não há exceções.\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_usual_encoding_gives_the_same_text(encoding, newline):
    assert decode(TEXT.replace("\n", newline).encode(encoding)) == TEXT


@pytest.mark.parametrize(
    "text",
    [
        "SEÇÃO II - INFORMAÇÕES",
        "Goiânia",
        "LASTRO_HOME=C:\\AÇÃO\n",
        "nome;valor\nLuís;255,50\nAçaí;12,00\n",
        TEXT.upper() * 5,
    ],
)
def test_short_windows_text_is_not_taken_for_another_code_page(text, caplog):
    assert decode(text.encode("cp1252")) == text
    assert not caplog.text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Сотрудники получают компенсацию за питание во время командировки каждый день."),
        ("cp1251", "id,city\n1,Тверь\n"),
        ("shift_jis", "id,city\n1,東京\n2,大阪\n"),
        ("shift_jis", "id,name\n1,イラク\n2,アメリカ\n3,アフリカ\n"),
        ("gbk", "姓名;金额\n张伟;120\n"),
        ("shift_jis", "社員は出張中、毎日食事手当を受け取ります。事務所は七時に開きます。"),
        ("gbk", "员工出差期间每天可以获得餐费补贴。办公室七点开门。请在月底之前提交发票。"),
    ],
)
def test_another_code_page_is_guessed_with_a_warning(encoding, text, caplog):
    assert decode(text.encode(encoding)) == text
    assert "guessed" in caplog.text


def test_stray_nuls_and_padding_are_dropped():
    assert decode(TEXT.replace("teto", "te\0to").encode() + bytes(500)) == TEXT


@pytest.mark.parametrize("data", [random.Random(0).randbytes(2000), b"%PDF-1.7\n", bytes(100)], ids=len)
def test_binary_data_is_refused(data):
    with pytest.raises(InputError, match="binary"):
        decode(data)


def test_terminal_colour_codes_are_dropped():
    assert clean("\x1b[1;32m# Title\x1b[0m") == "# Title"


def test_cut_off_utf_16_is_refused():
    with pytest.raises(InputError, match="damaged"):
        decode(codecs.BOM_UTF16_LE + b"a\0b")


def test_clean_composes_accents_and_replaces_lone_surrogates():
    assert clean(unicodedata.normalize("NFD", TEXT) + "\ud83d") == TEXT + "\ufffd"
