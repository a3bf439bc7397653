"""Check a model's sentence against what it cites, with no model: its markers, figures, names and words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ....core.evidence import Passage
from ....core.language.detection import identify_language
from ....core.text.excerpts import Excerpt, excerpts_of
from ....core.text.numbers import find_figures
from ....core.text.terms import topic
from ..markers import MARKERS, cited_numbers
from ..packing import description, is_cut, rows_read
from .figures import misplaced_figure, unbacked_figures
from .units import changed_unit
from .wording import distortion, unknown_names

LEAST_SHARED = 0.25  # of a sentence's words; below it, the source speaks of something else
SURELY_SHARED = 0.6  # enough to point a sentence at a source that it did not cite

_BULLET = re.compile(r"^\s*(?:[-*+•#]+|\d{1,2}[.)])\s+")
# The answer prompt asks for these openings when the sources leave something out.
_GAP = re.compile(
    r"(the (documents|sources) (do not|don't)|(os documentos|as fontes) não|não encontrei|não há informaç"
    r"|I (could not|couldn't|cannot|can't|did not|didn't) find|there is no information)",
    re.IGNORECASE,
)
_INFERENCE = re.compile(r"[,;] (so|but|therefore|thus|portanto|logo|então|mas)\b", re.IGNORECASE)
_COURTESY = re.compile(r"(espero (ter ajudado|que ajude)|(I )?hope (this|that) helps)\W*$", re.IGNORECASE)


@dataclass
class Verdict:
    backing: list[tuple[Passage, list[str]]] = field(default_factory=list)  # each source, with its quotes
    problem: str | None = None
    repointed: bool = False


class Checker:
    def __init__(self, question: str, language: str, sources: Sequence[Passage]) -> None:
        self._question, self._language, self._sources = question, language, sources
        self._passed: list[str] = []  # the answer so far, whose figures a later sum may build on

    def check(self, sentence: str) -> Verdict:
        """Rows are cited with the evidence that chose them: "the team's expenses" rests on the team."""
        verdict = self._judge(sentence)
        if verdict.backing and not verdict.problem:
            self._passed.append(MARKERS.sub("", sentence))
        inputs = {name for found, _ in verdict.backing for name in found.get("inputs", [])}
        inputs -= {found["id"] for found, _ in verdict.backing}
        verdict.backing += _quoted(sentence, [found for found in self._sources if found["id"] in inputs])
        return verdict

    def _judge(self, sentence: str) -> Verdict:
        numbers = cited_numbers(sentence)
        claim = _BULLET.sub("", MARKERS.sub("", sentence)).strip()
        cited = [self._sources[number - 1] for number in numbers if 1 <= number <= len(self._sources)]
        if len(cited) < len(numbers):
            return Verdict(_without_quotes(cited), "It cites a source that was not given.")
        problem = self._problem(claim, cited) if cited else "It cites nothing."
        if problem and (not cited or claim.endswith(":")) and self._claims_nothing(claim):
            return Verdict()

        if problem or (
            not self._is_translated(claim, cited) and _shared(claim, _text(cited)) < SURELY_SHARED
        ):
            # The sentence may be right and only its marker wrong.
            for source in sorted(self._sources, key=lambda source: -_shared(claim, _text([source]))):
                if self._may_replace(claim, cited, source):
                    return Verdict(_quoted(claim, [source]), repointed=[source] != cited)
        return Verdict(_without_quotes(cited), problem) if problem else Verdict(_quoted(claim, cited))

    def check_code(self, block: str) -> Verdict:
        code = " ".join(" ".join(block.strip().strip("`").splitlines()[1:]).split())
        holders = [found for found in self._sources if code in " ".join(found["passage"].split())]
        return Verdict(_quoted(code, holders[:1]), None if holders else "No source holds this code.")

    def _may_replace(self, claim: str, cited: Sequence[Passage], source: Passage) -> bool:
        """Asked about Acme, a wrong figure for Acme must not become right by citing another client."""
        text = _text([source])
        lost = set(unknown_names(self._question, text))
        names_others = lost - set(unknown_names(self._question, _text(cited or self._sources)))
        return (
            _shared(claim, text) >= SURELY_SHARED and not names_others and not self._problem(claim, [source])
        )

    def _claims_nothing(self, claim: str) -> bool:
        """A courtesy, a bare yes or no, a statement of what the sources lack, or a lead-in to a list."""
        if _COURTESY.match(claim) or not topic(claim) - {"yes", "sim"}:
            return True
        if _GAP.match(claim):
            return not (_INFERENCE.search(claim) or unbacked_figures(claim, self._question, ""))
        if not claim.rstrip("*_").endswith(":"):
            return False
        everything, passages = (
            f"{self._question}\n{_text(self._sources)}",
            [found["passage"] for found in self._sources],
        )
        return not (
            unbacked_figures(claim, everything, "")
            or unknown_names(claim, everything)
            or distortion(claim, passages)
        )

    def _is_translated(self, claim: str, cited: Sequence[Passage]) -> bool:
        """If so, its words and names cannot be compared with its sources'."""
        language = identify_language(claim) or self._language
        return any(language != (identify_language(found["passage"]) or language) for found in cited)

    def _problem(self, claim: str, cited: Sequence[Passage]) -> str | None:
        source = _text(cited)
        has_rows, any_cut = any(found["source"] != "docs" for found in cited), any(map(is_cut, cited))
        known = "\n".join([source, *(each for each in self._passed if "=" in each or "=" in claim)])
        if figures := unbacked_figures(claim, known, self._question, is_computed=has_rows, is_cut=any_cut):
            return f"Its source does not give {', '.join(figures)}."
        if any(_counts_rows(claim, found) for found in cited if is_cut(found)):
            return "It counts rows that were cut."
        if figure := changed_unit(claim, source, self._question):
            return f"Its source gives {figure} with another unit or limit."
        # Rows are told apart by names, which need no translation.
        is_translated = self._is_translated(claim, cited)
        comparable = [found["passage"] for found in cited if found["source"] != "docs" or not is_translated]
        if "=" not in claim and (figure := misplaced_figure(claim, comparable)):
            return f"Its source gives {figure} for something else."
        if is_translated:
            return None
        # The asker's own names may be repeated, unless it is another source that speaks of them.
        own = " ".join(unknown_names(self._question, _text(self._sources)))
        if names := unknown_names(claim, f"{source}\n{own}"):
            return f"Its source does not name {', '.join(names)}."
        if len(topic(claim)) >= 3 and _shared(claim, source) < LEAST_SHARED:
            return "Its source speaks of something else."
        return distortion(claim, [found["passage"] for found in cited])


def _text(sources: Sequence[Passage]) -> str:
    return "\n".join(f"{description(found)}\n{found['passage']}" for found in sources)


def _counts_rows(claim: str, result: Passage) -> bool:
    """The last id of the rows that came is often their number too."""
    figures = [figure for figure in find_figures(claim) if not figure.is_article]
    counts = {rows_read(result), *[len(result["metadata"]["rows"])] * result["metadata"]["truncated"]}
    return len(figures) == 1 and not counts.isdisjoint(figures[0].values)


def _shared(claim: str, text: str) -> float:
    """Of its words. Its figures are checked by value, and may be spelt out where the text has digits."""
    figures = " ".join(claim[figure.start : figure.end] for figure in find_figures(claim))
    theirs = topic(text)
    own = topic(claim) - (set(filter(str.isalpha, topic(figures))) - theirs)
    return len(own & theirs) / max(1, len(own))


def _without_quotes(cited: Sequence[Passage]) -> list[tuple[Passage, list[str]]]:
    return [(found, []) for found in cited]


def _quoted(claim: str, cited: Sequence[Passage]) -> list[tuple[Passage, list[str]]]:
    return [(found, _quotes(claim, found["passage"])) for found in cited]


def _quotes(claim: str, passage: str) -> list[str]:
    """The fewest excerpts that hold the claim's words and figures, or else the whole passage."""

    def signs(text: str) -> set[object]:
        figures = (figure for figure in find_figures(text) if not figure.is_article)
        return {*topic(text), *(value for figure in figures for value in figure.values)}

    wanted, excerpts = signs(claim), {excerpt: signs(excerpt.reading) for excerpt in excerpts_of(passage)}
    chosen: list[Excerpt] = []
    while excerpts:
        best = max(excerpts, key=lambda excerpt: len(excerpts[excerpt] & wanted))
        if not excerpts[best] & wanted or (chosen and len(excerpts[best] & signs(claim)) < 2):
            break
        chosen.append(best)
        wanted -= excerpts.pop(best)
    return [quote for excerpt in chosen for quote in excerpt.quotes] or [passage]
