"""RTF files, which these tests write by hand."""

import random
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lastro.core import InputError

FONTS = (
    r"{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset2{\*\panose 05}Symbol;}{\f2\fcharset204 Arial Cyr;}"
    r"{\f3\fcharset128 Mincho;}{\f4\fcharset2 Wingdings;}}"
)
# Each way to write the numbers A and B, and the text that it must give.
WAYS = [
    (r"A{\super B}", "A^B"),
    (r"A\super -B\nosupersub ", "A^-B"),
    (r"A\up6 B\up0 ", "A^B"),
    (r"A{\sub B}", "A_B"),
    (r"{\b A}.{\i B}", "A.B"),
    ("A\r\n,B", "A,B"),
    (r"{\f1 -}A {\f1 m}g {\f1\'b1}B", "−A μg ±B"),
    (r"{\f1\u-4051\'2d}A \u8804?B", "−A ≤B"),
    (r"{\uc0\u8722 A} {\uc2\u8805\'81\'86B}", "−A ≥B"),
    (r"\_A\emdash B", "-A—B"),
    (r'A {\field{\*\fldinst SYMBOL 109 \\f "Symbol" \\s 10}{\fldrslt\f1\fs20}}g B', "A μg B"),
    (r"A {\field{\*\fldinst =SUM(7)}{\fldrslt B}}", "A B"),
    (r"{\v 9}A{\deleted 9}\strike 9\strike0  B\v 9\plain ", "A B"),
    (r"A{\*\bkmkstart 9}{\pict\bin3 }{9}{\*\annotation 9} B", "A B"),
    (
        r"2{\mmath{\*\moMath{\mf{\mfPr{\mtype lin}}{\mnum{\mr A}}{\mden{\mr B}}}}{\mmathPict{\pict 99}}}",
        "2 A/B",
    ),
    (r"{\mmath{\*\moMath{\msSup{\me{\f0\mr\msty2 A}}{\msup{\mr B}}}}}", "A^B"),
]


def row(*cells, slots=None):
    slots = slots or "".join(rf"\cellx{1000 * at}" for at in range(1, len(cells) + 1))
    return rf"\trowd{slots} " + "".join(rf"\pard\intbl {cell}\cell " for cell in cells) + r"\row\pard "


def inner(*cells):
    ending = r"{\*\nesttableprops\trowd\cellx400\cellx800\nestrow}{\nonesttables\par}"
    return "".join(rf"\pard\intbl\itap2 {cell}\nestcell " for cell in cells) + ending


PLACES = [
    r"@\par ",
    row("x", "y") + row("z", "@") + r"\par ",
    row("x", "y") + row("z", inner("u", "v") + inner("w", "@")) + r"\par ",
    r"x{\footnote @}\par ",
    r"{\shp{\*\shpinst{\sp{\sn left}{\sv 9}}{\shptxt @\par}}{\shprslt 9}}\par ",
]


def rtf(body):
    return rf"{{\rtf1\ansi\ansicpg1252\deff0{FONTS}{body}}}".encode("latin-1")


@pytest.fixture
def text(read):
    return lambda body: read(rtf(body), "a.rtf")[0].page_content


@settings(
    max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.integers(1, 10**9), st.integers(1, 999), st.sampled_from(PLACES))
def test_every_number_is_stored_unchanged(text, first, second, place):
    def filled(form):
        return re.sub(r"(?<![A-Z])[AB](?![A-Z])", lambda name: str(first if name[0] == "A" else second), form)

    stored = text("".join(place.replace("@", f"is {filled(way)} now") for way, _ in WAYS))
    assert re.findall("is (.*) now", stored) == [filled(shown) for _, shown in WAYS]


def test_headings_lists_notes_and_running_text(read):
    body = (
        r"{\stylesheet{\s2\b Heading 2;}}{\info{\title Berth rules}{\author Nobody}}"
        r"{\footer Contract 81, page {\field{\*\fldinst PAGE}{\fldrslt 1}}\par}"
        r"\outlinelevel0 Fees\par\pard\s2 Daily\par\pard\b Boats\b0\par "
        r"It is 35{\super\chftn{\footnote\chftn Before tax.}}.\par"
        r"{\listtext 4.1\tab}Pay.\par{\pntext\f1\'b7\tab}Moor.\par{\listtext\f4\'fe\tab}Sign.\par"
    )
    [document] = read(rtf(body), "a.rtf")
    assert document.metadata == {"title": "Berth rules"}
    assert document.page_content.split("\n\n") == [
        *("Contract 81", "# Fees", "## Daily", "###### Boats", "It is 35 (*1).", "(*1) Before tax."),
        *("4.1 Pay.", "- Moor.", "☑ Sign."),
    ]


def test_each_font_has_its_code_page(text):
    assert text(r"a\'e7\'e3o {\f2\'d7\'e0\'e9} {\f3\'95\\\'8e\'86} \u-10179?\u-8704?") == "ação Чай 表紙 😀"


def test_the_fields_of_a_form(text):
    def field(kind, settings):
        return r"{\field{\*\fldinst " + kind + r"{\*\formfield{" + settings + r"}}}{\fldrslt}} "

    boxes = (r"\ffres1", r"\ffres0\ffdefres1", r"\ffres25\ffdefres1")
    menu = field("FORMDROPDOWN", r"\ffres1{\*\ffl 30 days}{\*\ffl 60 days}")
    assert text("".join(field("FORMCHECKBOX", box) for box in boxes) + menu) == "☒ ☐ ☒ 60 days"


def test_merged_cells_keep_figures_in_their_columns(text):
    body = (
        row("Boat", "Fee", slots=r"\clvmgf\cellx1000\cellx3000")
        + row("", "Day", "Week", slots=r"\clvmrg\cellx1000\cellx2000\cellx3000")
        + row("Yawl", r"1\par 200", "90", slots=r"\cellx1010\cellx1990\cellx3010")
        + row("Skiff", "free", "", "", slots=r"\cellx1000\clmgf\cellx2000\clmrg\cellx3000")
    )
    assert text(body + "End.") == (
        "| Boat | Fee Day | Fee Week |\n| --- | --- | --- |\n"
        "| Yawl | 1; 200 | 90 |\n| Skiff | free | free |\n\nEnd."
    )


def test_what_cannot_be_read_gives_a_warning(text, caplog):
    assert text(r"See{\object\objemb{\*\objdata 0105}{\result{\pict 00}}} \'81") == "See \ufffd"
    assert "Embedded objects" in caplog.text and "code page" in caplog.text


def test_a_brace_too_many_loses_no_text(text):
    assert text(r"One.\par}Two.\par") == "One.\n\nTwo."


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (rtf("It is 1200")[:-2], "cut off"),
        (b"It is text.", "not an RTF"),
        (rtf("{" * 9000), "nested too deeply"),
    ],
    ids=["cut", "text", "deep"],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, "a.rtf")


def test_a_jumble_of_words_is_read_or_said_to_be_cut_off(read):
    chance = random.Random(0)
    source = "".join(place.replace("@", way) for place, (way, _) in zip(PLACES * 4, WAYS, strict=False))
    tokens = re.findall(r"\\?[^\\{}]+|.", source)
    for _ in range(80):
        jumble = list(tokens)
        for _ in range(8):
            jumble[chance.randrange(len(jumble))] = chance.choice(tokens)
        try:
            read(rtf("".join(jumble) + "}" * 8), "a.rtf")
        except InputError as error:
            assert str(error).startswith("The file is cut off")
