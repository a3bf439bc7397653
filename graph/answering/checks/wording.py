"""Changes of meaning that show in the words: a new name, a "not" added or dropped, two parties swapped."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import combinations

from ....core.language.detection import FUNCTION_WORDS, detect_language
from ....core.text.currencies import opens_with_currency
from ....core.text.folding import words
from ....core.text.numbers import MONTHS
from ....core.text.sentences import sentence_spans
from ....core.text.terms import topic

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
