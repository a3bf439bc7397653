"""Find changes of meaning that show in the words: a new name, a "not" added or dropped, two parties swapped.

These checks catch a sentence that stays close to its source. Judging a free paraphrase takes a chat model.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import combinations
from typing import NamedTuple

from ....core.language import DEFAULT, listed, word_set
from ....core.language.detection import EVERY_FUNCTION_WORD, FUNCTION_WORDS, detect_language
from ....core.language.phrases import Phrases
from ....core.text.currencies import opens_with_currency
from ....core.text.dates import MONTHS
from ....core.text.folding import fold, words
from ....core.text.sentences import sentence_spans
from ....core.text.terms import topic

CLOSE = 0.75  # the share of a claim that must follow its source word for word before a swap is believed
MOST_NAMES = 8  # of a claim's names, to try swapping

_CAPITALISED = re.compile(r"(?<![\w$])[A-ZÀ-Ý][^\W\d_]+(?![\w$])")
_SENTENCE_START = re.compile(r"(^|[.:!?|—–(\"“¿¡])[\s*_]*$")
_CLAUSE_BREAK = re.compile(rf"[;:]|,\s|\s{Phrases('words.and', 'words.but')}\s")
_CONTRACTED, _NOT_NEGATIONS = Phrases("words.contracted_negation"), Phrases("checks.not_negations")
_RESTRICTING = topic(" ".join(listed("checks.restricting")))
_CONJUNCTIONS = word_set("words.and") | word_set("words.or")


class _Clause(NamedTuple):
    stems: set[str]  # without those of its negations
    is_negative: bool


def unknown_names(claim: str, source: str) -> list[str]:
    """The claim's capitalised words that the source lacks, other than months, currencies and first words."""
    known_stems, known_words = topic(source), {*words(source), *MONTHS}
    return [
        match[0]
        for match in _CAPITALISED.finditer(claim)
        if not _SENTENCE_START.search(claim, 0, match.start())
        and topic(match[0]) - known_stems
        and words(match[0])[0] not in known_words
        and not opens_with_currency(claim[match.start() :])
    ]


def distortion(claim: str, passages: Sequence[str]) -> str | None:
    """How the claim turns the passages' meaning around, if it does."""
    sentences = [passage[start:end] for passage in passages for start, end in sentence_spans(passage)]
    negations = _negations(detect_language(" ".join([claim, *passages])) or DEFAULT)
    theirs = [clause for sentence in sentences for clause in _clauses(sentence, negations)]
    for clause in _clauses(claim, negations):
        restated = [other for other in theirs if _restates(clause.stems, other.stems)]
        if restated and all(other.is_negative != clause.is_negative for other in restated):
            return "Its source says the opposite."
    if any(_swaps_parties(claim, sentence) for sentence in sentences):
        return "It swaps two parties that its source names."
    return None


def _negations(language: str) -> frozenset[str]:
    """Those of every language, less any that mean something else in this one: Portuguese "no" is "in the"."""
    every, own = (
        word_set("words.negation", code) | word_set("words.own_negation", code) for code in (None, language)
    )
    return every - (FUNCTION_WORDS[language] - own)


def _clauses(sentence: str, negations: frozenset[str]) -> list[_Clause]:
    clauses, negation_stems = [], topic(" ".join(negations))
    for clause in _CLAUSE_BREAK.split(sentence):
        folded = fold(clause)
        text = _CONTRACTED.removed_from(folded)
        has_negation = not negations.isdisjoint(words(_NOT_NEGATIONS.removed_from(text)))
        clauses.append(_Clause(topic(text) - negation_stems, text != folded or has_negation))
    return clauses


def _restates(ours: set[str], theirs: set[str]) -> bool:
    """Whether two clauses have mostly the same words, and neither alone has one such as "forbidden"."""
    least_shared = max(2, 2 * len(ours - theirs), len(theirs) / 2)
    return len(ours & theirs) >= least_shared and _RESTRICTING.isdisjoint(ours ^ theirs)


def _swaps_parties(claim: str, sentence: str) -> bool:
    """Whether the claim becomes the source's sentence when two of its names change places."""
    ours, theirs = _tokens(claim), _tokens(sentence)
    names = [place for place, (word, is_name) in enumerate(ours) if is_name and (word, True) in theirs]
    claimed, stated = [word for word, _ in ours], [word for word, _ in theirs]
    as_written = _matching(claimed, stated)
    for first, second in combinations(names[:MOST_NAMES], 2):
        if _CONJUNCTIONS.issuperset(claimed[first + 1 : second]):
            continue  # "A and B" means the same as "B and A"
        swapped = list(claimed)
        swapped[first], swapped[second] = claimed[second], claimed[first]
        if (matching := _matching(swapped, stated)) > as_written and matching >= CLOSE * len(claimed):
            # "B is paid by A" swaps the names of "A pays B", and means the same.
            return word_set("checks.by").isdisjoint(claimed) == word_set("checks.by").isdisjoint(stated)
    return False


def _tokens(text: str) -> list[tuple[str, bool]]:
    """The stems and names of a text, without articles, each with whether it is a name."""
    tokens: list[tuple[str, bool]] = []
    for word in re.findall(r"\w+|[,;]", text):
        folded = "".join(words(word))  # empty for a comma, which still parts two names
        is_name = word[0].isupper() and folded not in EVERY_FUNCTION_WORD
        if is_name and tokens and tokens[-1][1]:
            tokens[-1] = (f"{tokens[-1][0]} {folded}", True)
        else:
            tokens.append((folded if is_name else next(iter(topic(folded)), folded), is_name))
    return [(word, is_name) for word, is_name in tokens if word and word not in word_set("checks.articles")]


def _matching(ours: list[str], theirs: list[str]) -> int:
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks)
