import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from lastro.app.cli.terminal import show
from lastro.app.server.safe_markdown import SafeAnswer, safe_answer, safe_line
from lastro.tools.database import markdown_table

render = MarkdownIt().enable(["table", "strikethrough"]).render
SCRAPS = [
    *(
        "![a](u)",
        "<img src=u>",
        "[a](u)",
        "<http://u>",
        "[1]: u",
        "![1]",
        "[1]",
        "(u)",
        ": u",
        "<!--",
        "img>",
    ),
    *("&lt;", "```", "```html", "~~~", "**", "- ", "1. ", "    ", "---", "\n\n", "\n```\n", "| a |\n| - |\n"),
    *"![]()<>`\\|*_~#&a \n\r\t\0",
]
scraps = st.lists(st.sampled_from(SCRAPS), max_size=12).map("".join)


@settings(max_examples=400)
@given(st.lists(scraps, max_size=4))
def test_however_an_answer_is_cut_nothing_loads_links_or_hides_what_follows(pieces):
    page = render("".join(map(SafeAnswer().add, pieces)) + "\n\n---\nThe end")

    assert not re.search(r"<(?!/?(p|h\d|[ou]l|li|t\w+|strong|pre|code|[hb]r)\b)|class=", page)
    assert page.endswith("<hr />\n<p>The end</p>\n")


@settings(max_examples=200)
@given(scraps.filter(lambda text: text.strip() and not re.search(r"\0|\\\|", text)))
def test_a_line_shows_exactly_as_it_is(text):
    shown = re.fullmatch(r"<ul>\n<li>([^<]*)</li>\n</ul>\n", render(f"- {safe_line(text)}"))
    assert shown and html.unescape(shown[1]) == " ".join(text.split())


def test_ordinary_text_is_not_touched():
    text = "## Fees\n\n**Total**: R$ 1.200 (2 * 600) for `max_rows` < 5 & P&D [1][2]\n\n(a) x;\n- y\n  1. z"
    assert safe_answer(text) == text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (markdown_table(["a", "b"], [["x|y", "<b>"]]), "<td>x|y</td>\n<td>&lt;b&gt;</td>"),
        (
            "Run:\n```html\n<b>a[0](1)</b>\n```\n[1]",
            "<pre><code>&lt;b&gt;a[0](1)&lt;/b&gt;\n</code></pre>\n<p>[1]",
        ),
        ("Limits:\n- > 5 years\n- 2*3*4", "<li>&gt; 5 years</li>\n<li>2*3*4</li>"),
    ],
)
def test_lists_tables_and_code_still_render(text, shown):
    assert shown in render(safe_answer(text))


def test_a_terminal_gets_no_sequence_even_one_character_at_a_time(capsys):
    for character in "a\x1b[2J\x1b]8;;u\x07\x9b1m\r\x08\u202eb":
        show(character, nl=False)
    assert capsys.readouterr().out.isprintable()
