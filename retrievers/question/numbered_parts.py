"""Fetch the part that a question asks for by number: "art. 75, II", "cláusula 5.2", "section 4(b)"."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ...core.evidence import CERTAIN, Passage
from ...core.text.folding import fold_in_place, words
from ...core.text.labels import DIVISION, DIVISIONS, NUMBER, Label, figure, labels_of
from ...index.view import View

MOST_DOCUMENTS, MOST_SECTIONS = 20, 200  # that are looked through
MOST_PARTS = 20

_SUBPART = (
    rf"(?:(?:§|paragrafo|par\.) ?(?P<paragraph>{NUMBER})|(?:inciso|inc\.) (?P<roman>{NUMBER})"
    rf"|(?:alinea|letra|letter|subsection|paragraph) [\"“(]?(?P<item>{NUMBER})[\"”)]?|(?P<caput>caput))"
)
_BARE_SUBPART = (
    r"(?:\((?P<bracketed>[a-z]{1,2}|[ivxl]+|\d+)\)|[\"“](?P<quoted>[a-z])[\"”]"
    r"|(?!i (?!d[oa] |of |e |and |ou |a [ivxl]+\b|alinea))(?P<numeral>[ivxl]+)\b)"  # not "in section 5 I can"
)
_MAIN = re.compile(rf"\b(?:{DIVISION})(?P<plural>s)?(?:\. ?| )(?:n[.oº°]{{1,2}} ?)?(?P<number>{NUMBER})")
_AFTER = re.compile(rf",? ?(?:{_SUBPART}|{_BARE_SUBPART})")
_ANOTHER = re.compile(rf"(?:,|,? e|,? and|(?P<through> a| ao| to| through)) (?=\d)(?P<number>{NUMBER})")
_ANOTHER_SUBPART = re.compile(rf",? (?:e|and|ou|or) (?:{_SUBPART}|{_BARE_SUBPART})")
_BEFORE = re.compile(rf"{_SUBPART},? (?:d[oa] |of |in )?(?:the )?$")
_NEIGHBOUR = re.compile(r"\b(?:(?P<next>seguinte|proxim[oa]|next|following)|anterior|previous|preceding)\b")
_NUMBERED = ("article", "clause", "section", "number")  # what "section 4" may mean, the likeliest first


class Part(NamedTuple):
    text: str  # as the question writes it
    start: int
    end: int
    word: str  # "art.", "cláusula"
    style: str
    numbers: list[str]  # several for "arts. 4 e 5"
    inner: list[tuple[str, str]]  # each subpart's style, where the question gives it, and its number


class _Line(NamedTuple):
    section: int
    start: int
    end: int
    text: str
    label: Label | None


def find_part(question: str) -> Part | None:
    folded = fold_in_place(question)
    for main in _MAIN.finditer(folded):
        number = main["number"]
        # "Annex B" and "Title IV" are labels, where "the part I need" and "a item a mais" are not.
        is_lettered = number.isalpha() and (len(number) == 1 or re.fullmatch("[ivxlc]+", number))
        if is_lettered and not (question[slice(*main.span("number"))].isupper() or main["annex"]):
            continue
        start, end, inner = *main.span(), []
        while before := _BEFORE.search(folded, 0, start):
            start, inner = before.start(), [*inner, _subpart(before)]
        while after := _AFTER.match(folded, end):
            end, inner = after.end(), [*inner, _subpart(after)]
        if inner and (another := _ANOTHER_SUBPART.match(folded, end)):
            end, inner = another.end(), inner[:-1]  # for "I e II", all that holds them
        numbers = [figure(number)]
        while main["plural"] and (another := _ANOTHER.match(folded, end)):
            end, last = another.end(), figure(another["number"])
            is_a_range = another["through"] and f"{numbers[-1]}{last}".isdigit()
            numbers += (
                map(str, range(int(numbers[-1]) + 1, int(last) + 1)[:MOST_PARTS]) if is_a_range else [last]
            )
        if main["plural"] and len(numbers) == 1:  # "items 3 times a week"
            continue
        style = next(style for style in DIVISIONS if main[style])
        word = question[main.start() : main.start("number")].strip()
        return Part(question[start:end], start, end, word, style, numbers, inner)
    return None


def without_part(question: str) -> str:
    """Blanked, so that its words name no document: "Anexo II" is in many openings."""
    part = find_part(question)
    return question[: part.start] + " " * (part.end - part.start) + question[part.end :] if part else question


def with_new_part(earlier: str, follow_up: str) -> str | None:
    """An earlier question, turned to the part that a follow-up asks for: "and the next article?"."""
    if not (old := find_part(earlier)):
        return None
    if new := find_part(follow_up):
        if re.search(r"\w", follow_up[new.end :]):  # it goes on to name its own document
            return None
        text = new.text
    elif (step := _NEIGHBOUR.search(fold_in_place(follow_up))) and old.numbers[-1].replace(".", "").isdigit():
        outer, dot, last = old.numbers[-1].rpartition(".")
        text = f"{re.sub(r's(?=[.]?$)', '', old.word)} {outer}{dot}{int(last) + (1 if step['next'] else -1)}"
    else:
        return None
    return earlier[: old.start] + text + earlier[old.end :]


def part_passages(
    part: Part, view: View, documents: Sequence[int] | None, found: Sequence[Passage]
) -> list[Passage]:
    """From each of the chosen documents that has it. With none chosen, from those that a search found."""
    if documents is None:
        holding = view.parents.documents_holding("words", words(part.numbers[0]), view.scope, MOST_SECTIONS)
        documents = list(dict.fromkeys([*(each["document"] for each in found), *sorted(holding)]))
    passages = []
    for document, identity in view.identities(documents[:MOST_DOCUMENTS]).items():
        lines = _lines(sections := view.sections(document))
        runs = [run for number in part.numbers for run in _runs_of(part, number, lines)]
        if "amendment" in identity.kinds:  # it may replace the part, which must then not stand alone
            runs += [[line] for line in lines if _cites(line, part) and not any(line in run for run in runs)]
        passages += [passage for run in runs for passage in _passages(run, sections)]
    return sorted(passages, key=lambda passage: documents.index(passage["document"]))


def _cites(line: _Line, part: Part) -> bool:
    """Whether it speaks of the part, of one that holds it, or of one inside it."""
    cited = find_part(line.text)
    if not cited or (line.label and line.label.number in cited.numbers and line.label.rank is not None):
        return False
    pairs = ((f"{ours}.", f"{theirs}.") for ours in part.numbers for theirs in cited.numbers)
    return any(ours.startswith(theirs) or theirs.startswith(ours) for ours, theirs in pairs)


def _runs_of(part: Part, number: str, lines: Sequence[_Line]) -> list[list[_Line]]:
    """The part whole, wherever it stands."""
    styles = [part.style, *(_NUMBERED if part.style in _NUMBERED else ())]
    places = next(filter(None, (_places(lines, style, number) for style in styles)), [])
    found = [kept for place in places if (kept := _inside(_extent(lines, place), part.inner))]
    # A table of contents has the label with no text, and an annex may number its articles from 1 again.
    longest = max((len(_extent(lines, place)) for place in places), default=0)
    return [kept for kept in found if longest == 1 or part.inner or not _is_heading_alone(kept)]


def _subpart(match: re.Match[str]) -> tuple[str, str]:
    style, number = next((name, text) for name, text in match.groupdict().items() if text)
    return {"numeral": "roman"}.get(style, style), number


def _lines(sections: Sequence[Passage]) -> list[_Line]:
    matches = [
        (place, match)
        for place, section in enumerate(sections)
        for match in re.finditer(r"\S[^\n]*", section["passage"])
    ]
    labels = labels_of(match[0] for _, match in matches)
    return [
        _Line(place, *match.span(), match[0], label)
        for (place, match), label in zip(matches, labels, strict=True)
    ]


def _places(lines: Sequence[_Line], style: str, number: str) -> list[int]:
    # In quotation marks, it is another document's article that this one amends.
    return [
        place
        for place, line in enumerate(lines)
        if line.label and line.label[:2] == (style, number) and not line.text.startswith(("“", '"'))
    ]


def _extent(lines: Sequence[_Line], place: int) -> Sequence[_Line]:
    """A labelled line, and all up to the next that is as wide."""
    own, depth = lines[place].label, _heading_depth(lines[place].text)
    assert own
    outer = (
        {line.label.style for line in lines[:place] if line.label}
        if own.style in ("letter", "small roman")
        else set()
    )
    for end, line in enumerate(lines[place + 1 :], start=place + 1):
        label, other_depth = line.label, _heading_depth(line.text)
        is_inner = label and label.number.startswith(f"{own.number}.")
        if is_inner or line.text.startswith(("“", '"')):
            continue
        if other_depth and other_depth <= (depth or 6):
            return lines[place:end]
        if not label:
            continue
        if own.rank is None:
            is_sibling = label.style == own.style and (
                own.style != "number" or int(label.number) > int(own.number)
            )
            ends = is_sibling or (label.style in outer - {own.style} and label.style in ("roman", "letter"))
            ends = ends or (label.rank is not None and (own.style, label.style) != ("number", "paragraph"))
        else:
            is_next_number = label.style == "number" and own.number.partition(".")[0] == str(
                int(label.number) - 1
            )
            ends = (label.rank is not None and label.rank <= own.rank) or (
                is_next_number and "." in own.number
            )
        if ends:
            return lines[place:end]
    return lines[place:]


def _inside(lines: Sequence[_Line], inner: Sequence[tuple[str, str]]) -> list[_Line]:
    """A subpart, after the lines that lead into it."""
    if not inner:
        return list(lines)
    (style, number), paragraphs = (
        inner[0],
        [p for p, line in enumerate(lines) if p and line.label and line.label.style == "paragraph"],
    )
    # "Art. 5, II" is under the article's own opening, and not under one of its paragraphs.
    own = lines[: paragraphs[0]] if paragraphs and style != "paragraph" else lines
    if style == "caput":
        return _inside(own, inner[1:])
    for place, line in enumerate(own[1:], start=1):
        label = line.label
        is_its = label and label.number == (number if label.style == "letter" else figure(number))
        if label and is_its and (label.style == "paragraph") == (style == "paragraph"):
            first_item = next(p for p, each in enumerate(own) if p and each.label)
            lead = [] if style == "paragraph" else own[:first_item]
            return [*lead, *kept] if (kept := _inside(_extent(own, place), inner[1:])) else []
    # Items that run on inside a sentence mean nothing apart from it.
    return list(lines) if any(f"({number})" in line.text.lower() for line in lines) else []


def _heading_depth(line: str) -> int:
    return len(line) - len(line.lstrip("#"))


def _is_heading_alone(lines: Sequence[_Line]) -> bool:
    return len(lines) == 1 and len(lines[0].text) < 100 and not lines[0].text.endswith((".", ";"))


def _passages(lines: Sequence[_Line], sections: Sequence[Passage]) -> Iterator[Passage]:
    for place, run in groupby(lines, key=lambda line: line.section):
        section, spans = sections[place], []
        for line in run:
            is_next = spans and not section["passage"][spans[-1][1] : line.start].strip()
            spans.append((spans.pop()[0] if is_next else line.start, line.end))
        for start, end in spans:
            passage = section["passage"][start:end].rstrip()
            yield {**section, "id": f"{section['id']}:{start}", "passage": passage, "score": CERTAIN}
