"""Check a model's sentence against what it cites, with no model: its markers, figures, names and words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import combinations

from ...core.evidence import Passage
from ...core.language.detection import FUNCTION_WORDS, detect_language, identify_language
from ...core.text.currencies import opens_with_currency
from ...core.text.excerpts import Excerpt, excerpts_of
from ...core.text.folding import words
from ...core.text.numbers import MONTHS, find_figures
from ...core.text.sentences import sentence_spans
from ...core.text.terms import topic
from .figures import misplaced_figure, unbacked_figures
from .markers import MARKERS, cited_numbers
from .packing import description, is_cut, rows_read
from .units import changed_unit

# Changes of meaning that show in the words: a new name, a "not" added or dropped, two parties swapped.
#
# These catch a sentence that stays close to its source. A free paraphrase takes a chat model to judge.


CLOSE = 0.75  # the share of a claim that must follow its source word for word before a swap is believed

_CAPITALISED = re.compile(r"(?<![\w$])[A-ZÀ-Ý][^\W\d_]+(?![\w$])")
_OPENS = re.compile(r"(^|[.:!?|—–(\"“])[\s*_]*$")
_NEGATIONS = frozenset("nao nunca jamais nenhum nenhuma nem not never cannot neither nor none".split())  # noqa: SIM905
_CLAUSE_BREAK = re.compile(r"[;:]|,\s|\s(?:but|mas|porém|and|e)\s")


def unknown_names(claim: str, source: str) -> list[str]:
    known = topic(source)
    return [
        match[0]
        for match in _CAPITALISED.finditer(claim)
        if not _OPENS.search(claim, 0, match.start())
        and topic(match[0])
        and topic(match[0]).isdisjoint(known)
        if words(match[0])[0] not in words(source)
        if words(match[0])[0] not in MONTHS and not opens_with_currency(claim[match.start() :])
    ]


def distortion(claim: str, passages: Sequence[str]) -> str | None:
    sentences = [passage[start:end] for passage in passages for start, end in sentence_spans(passage)]
    clauses = [clause for sentence in sentences for clause in _CLAUSE_BREAK.split(sentence)]
    is_english = detect_language(" ".join([claim, *passages])) != "pt"
    for clause in _CLAUSE_BREAK.split(claim):
        twins = [other for other in clauses if _restates(clause, other)]
        if twins and all(
            _is_negative(other, is_english) != _is_negative(clause, is_english) for other in twins
        ):
            return "Its source says the opposite."
    if any(_swaps_parties(claim, sentence) for sentence in sentences):
        return "It swaps two parties that its source names."
    return None


def _restates(clause: str, other: str) -> bool:
    """Whether the two are mostly the same words, and neither has one of its own that could hold a "not"."""
    ours, theirs = topic(clause) - _NEGATIVE_STEMS, topic(other) - _NEGATIVE_STEMS
    shared = len(ours & theirs)
    return shared >= max(2, 2 * len(ours - theirs), len(theirs) / 2) and _DENYING.isdisjoint(ours ^ theirs)


def _is_negative(clause: str, is_english: bool) -> bool:
    limitless = re.sub(r"\bno (more|less|later|fewer) than", "", clause)  # a limit, and no denial
    found = words(re.sub(r"n['’]t\b", " not", limitless))
    return not _NEGATIONS.isdisjoint(found) or (is_english and "no" in found)  # Portuguese "no" is "in the"


def _swaps_parties(claim: str, sentence: str) -> bool:
    """Whether the claim is the source's sentence once two of its names change places."""
    ours, theirs = _with_names(claim), _with_names(sentence)
    names = [index for index, (word, is_name) in enumerate(ours) if is_name and (word, True) in theirs]
    mine, source = [word for word, _ in ours], [word for word, _ in theirs]
    as_written = _matched(mine, source)
    for first, second in combinations(names[:8], 2):
        if set(mine[first + 1 : second]) <= {"and", "e", "or", "ou"}:
            continue  # "A and B" is "B and A"
        swapped = list(mine)
        swapped[first], swapped[second] = mine[second], mine[first]
        if (matched := _matched(swapped, source)) > as_written and matched >= CLOSE * len(mine):
            return _is_passive(mine) == _is_passive(source)
    return False


def _with_names(text: str) -> list[tuple[str, bool]]:
    """Folded words, without articles, and with each run of capitalised ones joined into a name."""
    tokens: list[tuple[str, bool]] = []
    for word in re.findall(r"\w+|[,;]", text):
        folded = "".join(words(word))
        is_name = word[0].isupper() and not any(folded in skipped for skipped in FUNCTION_WORDS.values())
        if is_name and tokens and tokens[-1][1]:
            tokens[-1] = (f"{tokens[-1][0]} {folded}", True)
        else:
            tokens.append((folded if is_name else next(iter(topic(folded)), folded), is_name))
    return [token for token in tokens if token[0] not in ("", "the", "a", "o", "as", "os", "ao")]


def _matched(ours: list[str], theirs: list[str]) -> int:
    return sum(
        block.size for block in SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    )


def _is_passive(tokens: list[str]) -> bool:
    return not {"by", "pelo", "pela"}.isdisjoint(tokens)


_NEGATIVE_STEMS = topic(" ".join(_NEGATIONS) + " t don doesn isn aren won")
_DENYING = topic(
    "proibido proíbe vedado excluído exceto sem apenas somente só dispensado isento "
    "forbidden prohibited banned excluded except without only exempt unless optional"
)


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
