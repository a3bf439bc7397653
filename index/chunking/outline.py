"""Find the structure of a document's text: its headings, its tables, and where each page begins.

Headings are those of Markdown, and the plain ones of contracts and statutes, such as "ANNEX II" or
"4.2 Term". The readers mark each page, slide or sheet with `place_mark`, and `split_places` reads the marks.
"""

import json
import re
from collections.abc import Iterator
from functools import cache
from itertools import chain, pairwise
from typing import Any, NamedTuple

from ...core.language import DEFAULT, entry, listed
from ...core.language.phrases import Phrases
from ...core.text.decoding import RESERVED
from ...core.text.folding import fold

Place = dict[str, int | str]  # such as {"page": 3}


class Heading(NamedTuple):
    start: int
    end: int
    level: int  # 1 to 6 in Markdown. A contract's plain headings nest below those.
    title: str


class Table(NamedTuple):
    start: int
    body: int  # where the header row and its separator end
    end: int


class _Line(NamedTuple):
    start: int
    end: int
    text: str


# Both are in characters, and were chosen by judgement.
_LONGEST_TITLE = 300
_LONGEST_PLAIN_TITLE = 100

_MARK = re.compile(rf"^{RESERVED}(\{{.*\}})(?:\n+|\Z)", re.MULTILINE)
_FENCE = re.compile(r"\s*+(?:[-*+] +|\d+[.)] +)?(`{3,}+(?!.*`)|~{3,}+)")
_ATX = re.compile(r" {0,3}(#{1,6})[ \t\xa0]+(\S.*)")  # a heading that starts with #
_ATX_TAIL = re.compile(r"\s(?:#+|\{#[\w-]+\})$")
_UNDERLINE = re.compile(r" {0,3}(?:=+|-{2,})")
_NOT_PROSE = re.compile(r" {4}|\t|\s*(?:[-*+]\s|[>|]|[-=*_]{3,}$)")

# The divisions of contracts and statutes, widest first. Their levels follow Markdown's six, and numbered
# headings nest below them all.
_DIVISIONS = [Phrases(f"heading_ranks.{rank}").unbounded for rank in entry("heading_ranks", DEFAULT)]
_ORDINAL = "|".join(
    spelling
    for key in ("parts.ordinals.units", "parts.ordinals.tens", "parts.sole")
    for word in " ".join(listed(key)).split()
    for spelling in dict.fromkeys((word, fold(word)))
)
# "Clause 5", "Annex B", or an ordinal of one or two words. People also type º and ª as o and a.
_LABEL = (
    "(?i:" + "|".join(f"({names})" for names in _DIVISIONS) + ") +"
    rf"(?:\d+(?:\.\d+)*\.?[ºª°oa]?(?:-[A-Z])?|[IVXLC]+|[A-Z]|(?i:(?:{_ORDINAL})(?: (?:{_ORDINAL}))?))"
)
_DIVISION = re.compile(_LABEL + r"(?:[.:]?|(?:[.:]? +| *[-–—] *)(?P<name>\w.*))")
# A run-in heading shares its line with its text: "Clause 3. The term is", "4.2 Term: The lease runs".
_RUN_IN_CLAUSE = re.compile(
    rf"[*_]*(?P<title>{_LABEL}(?:[ .:–—-]+[A-ZÀ-Ý][A-ZÀ-Ý ,/]{{3,80}}(?=[*_]*(?:[.:]| [-–—])))?)"
    r"(?:[*_]*(?:[.:]| +[-–—])|(?<=[ºª°])|(?<=\d[oa]))[*_]* +(?=[A-ZÀ-Ý(“])"
)
_RUN_IN_NUMBER = re.compile(
    r"[*_]*(?P<title>(?P<number>\d\d?(?:\.\d\d?)+)\.? +"
    rf"(?:{Phrases('reading.title_openers')} )?"
    r"[A-ZÀ-Ý]\w{3,}(?: \w+){0,3}?)"
    r"[*_]*(?::|\.| [-–—])[*_]* +(?=[A-ZÀ-Ý]\w* \w)"
)
_NUMBERED = re.compile(r"(?P<number>\d\d?(?:\.\d\d?)*)[.)]? +(?:[-–—] +)?(?P<name>[^\W\d].*)")


def find_headings(text: str) -> Iterator[Heading]:
    previous, heading = "", None
    for line, following in pairwise(chain(_lines(text), [_Line(0, 0, "")])):
        if heading and line.start < heading.end:  # the underline of the heading just found
            continue
        if heading := _heading(previous, line, following):
            yield heading
        previous = "" if heading and heading.end >= line.end else line.text


def find_tables(text: str) -> Iterator[Table]:
    start = body = None
    for previous, line in pairwise(chain(_lines(text), [_Line(0, 0, "")])):
        if start is not None and body is not None:
            if "|" not in line.text:
                yield Table(start, body, previous.end)
                start = body = None
        elif "|" in previous.text and set("|-") <= set(line.text) <= set("|-: \t"):
            start, body = previous.end - len(previous.text.lstrip()), line.end


def is_plain_heading(line: str) -> bool:
    """Whether this line, as a paragraph, is a heading with no markup."""
    return _plain_level(line, "", "") is not None


def is_division(line: str) -> bool:
    """Whether it is a plain heading of a whole division: "CLAUSE 5" or "1. PURPOSE", but not "4.2 Term"."""
    return 0 < (_plain_level(line, "", "") or 0) <= 7 + len(_DIVISIONS)


def opens_clause(line: str) -> bool:
    """Whether a line starts with a run-in heading."""
    return _run_in(_Line(0, len(line), line)) is not None


def place_mark(**place: int | str) -> str:
    """A line that says on which page, slide or sheet the text after it stands.

    A document's own words cannot forge one, since `clean` removes the character that it starts with.
    """
    return RESERVED + json.dumps(place)


def split_places(marked: str) -> tuple[str, dict[int, Place]]:
    """The text without its marks, and each place by the offset at which it begins."""
    texts = _MARK.split(marked)
    places, offset = {}, 0
    for before, place in zip(texts[::2], texts[1::2], strict=False):
        offset += len(before)
        places[offset] = json.loads(place)
    return "".join(texts[::2]), places


def _lines(text: str) -> Iterator[_Line]:
    """Every line, with those of code fences left blank."""
    fence, start = None, 0
    for whole in text.split("\n"):
        line = whole.rstrip()
        if fence:
            if line.lstrip().startswith(fence) and not line.lstrip().strip(fence[0]):
                fence = None
            line = ""
        elif opening := _FENCE.match(line):
            fence, line = opening[1], ""
        yield _Line(start, start + len(line), line)
        start += len(whole) + 1


def _heading(previous: str, line: _Line, following: _Line) -> Heading | None:
    if not line.text:
        return None
    heading = _whole_line(previous, line, following) if len(line.text) <= _LONGEST_TITLE else None
    return heading or (_run_in(line) if not previous or previous[-1] in ".;:" or previous.isupper() else None)


def _run_in(line: _Line) -> Heading | None:
    text = line.text.lstrip()
    if match := _RUN_IN_CLAUSE.match(text):
        level = 6 + next(rank for rank, name in enumerate(match.groups()[1:], 1) if name)
    elif match := _RUN_IN_NUMBER.match(text):
        level = 7 + len(_DIVISIONS) + match["number"].count(".")
    else:
        return None
    start = line.end - len(text)
    return Heading(start, start + len(match[0].rstrip()), level, match["title"].rstrip(". "))


def _whole_line(previous: str, line: _Line, following: _Line) -> Heading | None:
    start = line.end - len(line.text.lstrip())
    if atx := _ATX.fullmatch(line.text):
        return Heading(start, line.end, len(atx[1]), _without_markup(_ATX_TAIL.sub("", atx[2])))
    if not previous and _UNDERLINE.fullmatch(following.text) and not _NOT_PROSE.match(line.text):
        return Heading(start, following.end, 1 if "=" in following.text else 2, _without_markup(line.text))
    # A line inside a wrapped sentence may look like a heading too.
    if (not previous or previous[-1] in ".!?" or previous.isupper()) and not _continues(following.text):
        title = line.text.strip().strip("*_")
        if level := _plain_level(title, previous, following.text):
            return Heading(start, line.end, level, _without_markup(line.text).rstrip(".:"))
    return None


def _continues(line: str) -> bool:
    """Whether a line goes on with a sentence: it starts in lower case, and not with a label like "a)"."""
    line = line.lstrip()
    return line[:1].islower() and line[1:2] not in (")", ".")


def _plain_level(title: str, previous: str, following: str) -> int | None:
    """The level of a heading with no markup, given the lines around it. None if it is no heading."""
    if len(title) > _LONGEST_PLAIN_TITLE:
        return None
    if division := _DIVISION.fullmatch(title):
        rank = next(rank for rank, name in enumerate(division.groups(), 1) if name)
        return 6 + rank if division["name"] is None or _is_name(division["name"]) else None
    if (numbered := _NUMBERED.fullmatch(title)) and _is_name(numbered["name"]):
        depth = numbered["number"].count(".") + 1
        neighbours = filter(None, (_NUMBERED.match(line.strip()) for line in (previous, following)))
        is_listed = any(other["number"].count(".") + 1 == depth for other in neighbours)
        # "1. Purpose" may be a list item, so a heading with a single number must be in capitals.
        if not is_listed and (depth > 1 or numbered["name"].isupper()):
            return 6 + len(_DIVISIONS) + depth
    return None


def _is_name(words: str) -> bool:
    """Whether these words name a section, rather than state something."""
    return words.isupper() or (words[0].isupper() and words[-1] not in ".,;:!?" and len(words.split()) <= 8)


@cache
def _markdown() -> Any:
    from markdown_it import MarkdownIt  # slow to import, and only an ingestion needs it

    return MarkdownIt("commonmark").enable("strikethrough")


def _without_markup(title: str) -> str:
    tokens = _markdown().parseInline(title)[0].children or []
    return " ".join("".join(token.content for token in tokens if token.type != "html_inline").split())
