"""Zip archives and e-mail messages: what is read from them, and what is refused."""

import base64
import random
import stat
import struct
import zipfile
import zlib
from io import BytesIO
from pathlib import Path

import compressed_rtf
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from PIL import Image

from lastro.core import InputError, Settings
from lastro.core.trace import Trace, tracing
from lastro.index.readers.containers import mail, unpacking
from lastro.index.readers.containers.members import DEEPEST, Member, members_of
from support.containers import compound_file, message, outlook_item, zipped
from support.plain_pdf import pdf

FIELDS = {
    "subject": "Orçamento",
    "sender": "ana@tatu.example",
    "sender_name": "Ana Conceição",
    "recipients": ["rui@tatu.example"],
    "date": "2024-03-15",
}
TABLE = "<table><tr><th>Item</th><th>Preço</th></tr><tr><td>Mesa</td><td>{}</td></tr></table>"


class Opened:
    def __init__(self, content, name="a.zip", **settings):
        Path(name).write_bytes(bytes(content))
        with tracing(Trace()) as trace:
            found = list(members_of(Path(name), Settings(**settings)))
        self.warnings = trace.warnings
        self.texts = {one.name: one.document.page_content for one in found if isinstance(one, Member)}
        self.fields = {one.name: one.document.metadata for one in found if isinstance(one, Member)}
        self.skipped = {one.name: one.reason for one in found if not isinstance(one, Member)}


def outlook(properties=(), attached=(), narrow=None):
    usual = {0x37: "Orçamento", 0xC1A: "Ana Conceição", 0x5D01: "ana@tatu.example", 0x39: 133549776000000000}
    recipients = [
        outlook_item({0x3001: "Rui", 0x39FE: "rui@tatu.example", 0xC15: 1}),
        outlook_item({0x3001: "Blind", 0x39FE: "blind@tatu.example", 0xC15: 3}),
    ]
    attach = [outlook_item(each, narrow=narrow) for each in attached]
    return compound_file(
        outlook_item(usual | dict(properties), 32, narrow=narrow, recip=recipients, attach=attach)
    )


def wrapped(body):
    fonts = rb"{\fonttbl{\f0\fswiss\fcharset0 Arial;}{\f1\fnil\fcharset128 Gothic;}}"
    return compressed_rtf.compress(rb"{\rtf1\ansi\ansicpg1252\fromhtml1 " + fonts + body + b"}", False)


def picture(width, height):
    Image.new("L", (width, height), 255).save(stream := BytesIO(), "PNG")
    return stream.getvalue()


def test_a_message_gives_its_fields_to_its_attachments_but_not_to_an_attached_message():
    inner = message("Older.", {"a.txt": "Inner."}, From="eva@vale.example", Subject="Re: 03/2024")
    attached = [("a.txt", "One."), ("a.txt", "Two."), ("../b.pdf", pdf("A page.")), ("", inner)]
    opened = Opened(message("Custa R$ 1.250,00.", attached, Bcc="blind@tatu.example"), "a.eml")
    assert opened.texts[""] == (
        "# Orçamento\n\nFrom: Ana Conceição <Ana@Tatu.example>\nTo: rui@tatu.example\nDate: 2024-03-15\n\n"
        "Custa R$ 1.250,00."
    )
    assert list(opened.texts)[1:] == [
        "a.txt",
        "a (2).txt",
        "_b.pdf",
        "Re: 03_2024.eml",
        "Re: 03_2024.eml/a.txt",
    ]
    assert (opened.fields[""], opened.fields["a (2).txt"]) == (FIELDS | {"title": "Orçamento"}, FIELDS)
    assert opened.fields["Re: 03_2024.eml/a.txt"]["sender"] == "eva@vale.example"
    assert "sender_name" not in opened.fields["Re: 03_2024.eml/a.txt"]
    assert (opened.skipped, opened.warnings) == ({}, [])


@pytest.mark.parametrize(
    ("page", "text"), [(TABLE.format("1.250,00"), "| Mesa | 1.250,00 |"), ("<p> ", "Plain.")]
)
def test_the_text_is_read_once_and_from_html_unless_that_is_blank(page, text):
    found = Opened(message("Plain.", page=page), "a.eml").texts[""]
    assert found.endswith(text) and found.count("Plain.") == text.count("Plain.")


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (b"Subject: Pre\xe7o da opera\xe7\xe3o\nContent-Type: text/plain; charset=latin1\n\n\x80 5", "€ 5"),
        (b"\xef\xbb\xbfSubject: Pre\xc3\xa7o da opera\xc3\xa7\xc3\xa3o\r\n\r\n\xe2\x82\xac 5", "€ 5"),
        (
            b"From a@b Mon\nSubject: =?iso-8859-1?Q?Pre=E7o_da_?=\n =?utf-8?Q?opera=C3=A7=C3=A3o?=\n"
            b"From: <@\nContent-Type: text/plain; charset=unknown; format=flowed; delsp=yes\n\n12 \n50",
            "1250",
        ),
    ],
)
def test_messages_as_mail_programs_write_them(source, text):
    opened = Opened(source, "a.eml")
    assert opened.fields[""]["subject"] == "Preço da operação"
    assert opened.texts[""].endswith(text)


def test_an_attachment_is_read_in_its_declared_charset_and_by_its_type_if_it_has_no_name():
    sent = message()
    sent.add_attachment("Łódź 12", charset="iso-8859-2", filename="a.txt")
    sent.add_attachment(pdf("A page.").encode(), "application", "pdf")
    texts = Opened(sent, "a.eml").texts
    assert texts["a.txt"] == "Łódź 12" and "A page." in texts["attachment.pdf"]


def test_an_attached_message_in_base64_is_read():
    head = b"Subject: Out\nContent-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: message/rfc822\n"
    source = head + b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(bytes(message("Inside.")))
    assert Opened(source + b"--b--", "a.eml").texts["attachment.eml"].endswith("Inside.")


def test_an_attachment_that_is_cut_off_is_not_read_with_half_a_figure():
    whole = bytes(message(attached={"a.txt": "Whole.", "b.txt": "The price is 1250000"}))
    opened = Opened(whole[: whole.rindex(b"\n\n--") - 4], "a.eml")
    assert list(opened.texts) == ["", "a.txt"] and "cut off" in opened.skipped["b.txt"]


def test_logos_are_passed_over_in_silence_and_screenshots_are_kept():
    sent = message(page='<p>Hello<img src="cid:sharp" width="150"><img src="cid:logo"><img src="cid:screen">')
    for name, size in {"sharp": (1200, 400), "logo": (600, 120), "screen": (900, 500)}.items():
        sent.get_body().add_related(picture(*size), "image", "png", cid=f"<{name}>", filename=f"{name}.png")
    sent.add_attachment(picture(32, 32), "image", "png", filename="icon.png")
    sent.add_attachment(picture(600, 120), "image", "png", filename="slip.png")
    _, members = mail.contents(BytesIO(bytes(sent)))
    assert [(one.name, one.is_optional) for one in members] == [("screen.png", True), ("slip.png", False)]


@pytest.mark.parametrize("narrow", [None, "cp1252"])
def test_an_outlook_message_is_read_like_any_other(narrow):
    inner = outlook_item({0x37: "Older", 0x1000: "Inner text."}, 24)
    attached = [{0x3707: "preços.txt", 0x3701: b"Nine " * 1000}, {0x3701: inner}, {0x3707: "link.docx"}]
    opened = Opened(outlook({0x1000: "Custa € 5.", 0x3FFD: 1252}, attached, narrow), "a.msg")
    assert opened.texts[""].endswith("Custa € 5.") and "blind" not in opened.texts[""].lower()
    assert opened.fields["preços.txt"] == FIELDS and opened.texts["Older.eml"] == "# Older\n\nInner text."
    assert "no copy" in opened.skipped["link.docx"]


def test_html_that_outlook_wrapped_in_rtf_is_unwrapped():
    body = (
        rb"{\*\htmltag1 <table><tr><td>}\htmlrtf {\b 7\htmlrtf0 Pre\'e7o\htmlrtf }\htmlrtf0"
        rb"{\*\htmltag2 </td><td>}\htmlrtf{\f1\htmlrtf0 \'83e\htmlrtf}\htmlrtf0{\*\mhtmltag3 <b>8}"
        rb"{\*\htmltag2 <tr><td>}\u8722 ?20{\*\htmltag2 <td>}1\~250"
    )
    text = Opened(outlook({0x1000: "Plain.", 0x1009: wrapped(body)}), "a.msg").texts[""]
    assert "| Preço | テ |" in text and text.endswith("| −20 | 1 250 |")


@examples(max_examples=15)
@given(st.from_regex(r"[-−]?[1-9][0-9]{0,2}([.,][0-9]{3}){0,3}( ?[%€])?", fullmatch=True))
def test_no_figure_changes(figure):
    page = TABLE.format(figure)
    rtf = b"".join(b"\\u%d ?" % ord(each) for each in page)
    files = {
        "plain.eml": bytes(message(f"{'word ' * 15}{figure} ")),
        "page.eml": bytes(message(page=page)),
        "plain.msg": outlook({0x1000: f"It is {figure} "}),
        "page.msg": outlook({0x1013: page.encode(), 0x3FDE: 65001}),
        "wrapped.msg": outlook({0x1009: wrapped(rtf)}),
    }
    texts = Opened(zipped(files)).texts
    assert [name for name, text in texts.items() if f" {figure} " in f"{text} "] == list(files)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.eml", b"Just some words.", "not an e-mail"),
        ("a.eml", b"Subject: A\nContent-Type: application/pkcs7-mime\n\nMIAG", "encrypted"),
        ("a.msg", outlook({0x1A: "IPM.Note.SMIME"}, [{0x3701: b"\x30\x80"}]), "encrypted"),
        ("a.msg", compound_file({"WordDocument": b"text"}), "not an Outlook message"),
        ("a.zip", zipped({"a.txt": "Text."})[:-30], "damaged or cut off"),
    ],
    ids=range(5),
)
def test_a_container_that_cannot_be_opened_is_refused(name, content, cause):
    with pytest.raises(InputError, match=cause):
        Opened(content, name)


def test_a_bad_member_costs_only_itself(tmp_path):
    link = zipfile.ZipInfo("link.txt")
    link.external_attr = stat.S_IFLNK << 16
    causes = {
        "locked.txt": "password",
        "flipped.txt": "Bad CRC",
        "../up.txt": "leads out",
        f"{tmp_path}/root.txt": "leads out",
        "link.txt": "is a link",
        "broken.pdf": "not a .pdf",
        "broken.zip": "damaged",
        "good.txt/under.txt": "cannot be unpacked",
        "film.mp4": "does not read",
    }
    clutter = ["__MACOSX/._good.txt", ".DS_Store", "folder/", "~$a.docx"]
    members = [(link if name == "link.txt" else name, f"In {name}") for name in [*causes, *clutter]]
    members.insert(2, ("good.txt", "Good."))
    data = bytearray(zipped(members, zipfile.ZIP_STORED).replace(b"In flipped", b"In flopped"))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    opened = Opened(data)
    assert opened.texts == {"good.txt": "Good."} and list(opened.skipped) == list(causes)
    assert [name for name, cause in causes.items() if cause not in opened.skipped[name]] == []
    assert [path.name for path in tmp_path.iterdir()] == ["a.zip"]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *[(name, "cp850") for name in ("São Paulo/ação.txt", "café.txt", "año.txt")],
        *[("Relatório de férias.txt", encoding) for encoding in ("cp1252", "utf-8")],
        ("見積書.txt", "cp932"),
        ("Договор.txt", "cp866"),
    ],
)
def test_names_in_older_encodings(name, encoding):
    stand_in = "x" * len(raw := name.encode(encoding))
    assert list(Opened(zipped({stand_in: "Text."}).replace(stand_in.encode(), raw)).texts) == [name]


def test_a_name_that_is_repeated_in_unicode_is_taken_from_there():
    member, name = zipfile.ZipInfo("xx.txt"), "Łó.txt".encode()
    member.extra = struct.pack("<HHBI", 0x7075, 5 + len(name), 1, zlib.crc32(b"\x9d\xa2.txt")) + name
    assert list(Opened(zipped([(member, "Text.")]).replace(b"xx.txt", b"\x9d\xa2.txt")).texts) == ["Łó.txt"]


def test_the_limits_on_size_hold_for_each_member_and_for_all_together():
    opened = Opened(zipped({"huge.txt": bytes(11_000_000), "a.txt": "Text."}))
    assert list(opened.texts) == ["a.txt"] and "200 times" in opened.skipped["huge.txt"]
    with pytest.raises(InputError, match="200 times"):
        Opened(zipped({f"{number}.txt": bytes(4_000_000) for number in range(3)}))
    large = {"a.txt": "word " * 4000}
    assert "MAX_FILE" in Opened(zipped(large), max_file_megabytes=0.01).skipped["a.txt"]
    opened = Opened(zipped({"1.zip": zipped(large), "2.zip": zipped(large)}), max_unpacked_megabytes=0.03)
    assert list(opened.texts) == ["1.zip/a.txt"] and "MAX_UNPACKED" in opened.skipped["2.zip"]


def test_the_limits_on_count_and_nesting_hold():
    crowd = zipped({f"{number}.txt": "" for number in range(unpacking.MOST_MEMBERS)}, zipfile.ZIP_STORED)
    assert "over 10,000" in Opened(zipped({"crowd.zip": crowd})).skipped["crowd.zip"]
    data = zipped({"a.txt": "Deepest."})
    for _ in range(DEEPEST):
        data = zipped({"a.txt": "Text.", "in.zip": data})
    opened = Opened(data)
    assert len(opened.texts) == DEEPEST and "nested" in opened.skipped["/".join(["in.zip"] * DEEPEST)]


def samples():
    inner = message("Older.", {"a.md": "---\nyear: 2020\n---\nInner."})
    attached = [{0x3707: "a.txt", 0x3701: b"Text."}, {0x3701: outlook_item({0x37: "Older"}, 24)}]
    return {
        "a.eml": bytes(message(attached={"a.txt": "Text.", "": inner}, page=TABLE.format(5))),
        "a.msg": outlook({0x1009: wrapped(rb"{\*\htmltag1 <p>}\u8722 ?20 \'e7")}, attached),
        "a.zip": zipped({"ç/a.txt": "Text.", "ç/a.txt.meta.yaml": "access: hr", "b.eml": bytes(inner)}, 0),
    }


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 6)):
        at, size = chance.randrange(len(data)), chance.choice([1, 1, 2, 4])
        data[at : at + size] = chance.choice(
            [chance.randbytes(size), b"\xff" * size, bytes(size), b"\n" * size, b"/" * size]
        )
    return data


@pytest.mark.parametrize("name", ["a.eml", "a.msg", "a.zip"])
def test_a_mutated_container_is_read_or_refused(name):
    chance, sample = random.Random(1), samples()[name]
    for _ in range(30):
        try:
            Opened(mutated(sample, chance), name, read_timeout=20)
        except InputError as error:
            assert "crashed" not in str(error) and "no progress" not in str(error)
