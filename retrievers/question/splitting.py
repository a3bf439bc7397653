"""Split a compound or comparing question into its parts, with no model."""

import re
from collections.abc import Callable

from ...core.language.detection import ASKING
from ...core.text.sentences import sentence_spans
from ...core.text.terms import question_words

_JOINED = re.compile(rf"(?:[,;]? (?:e|and)|;) (?=(?:\w{{2,4}} )?(?:{ASKING})\b)", re.IGNORECASE)
_OPENS_ASKING = re.compile(rf"(?:\w+,? ){{0,2}}(?:{ASKING})\b", re.IGNORECASE)
_BACK_REFERENCE = re.compile(
    r"\b(it|its|he|she|they|his|her|their|them|el[ae]s?|del[ae]s?|isso|seus?|suas?)\b", re.I
)
_COMPARISONS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<frame>.*?)\b(?:diferenças?|differences?)(?P<more>.*?) (?:entre|between) "
        r"(?P<first>.+?) (?:e|and) (?P<second>.+)",
        r"(?P<frame>)compar[ae]r? (?P<first>.+?) (?:e|com|and|with|to) (?P<second>.+)",
        r"(?P<frame>)(?P<first>.+?) (?:vs\.?|versus) (?P<second>.+)",
        rf"(?P<frame>(?:{ASKING})\b.+)[,:] (?P<first>[^,]+?),? (?:ou|or) (?P<second>[^,]+)",
    )
]
_OF = r"(?:of|for|in|d[eoa]s?|para|em|n[oa]s?) "
MOST_PARTS = 5
LONGEST = 600  # characters; a longer text is pasted material, and no list of questions


def split_question(question: str, is_whole: Callable[[str], bool] = lambda _: False) -> list[str]:
    """Its parts, or nothing when it is one question. `is_whole` vouches for a part that looks too short."""
    if len(question) > LONGEST:
        return []
    parts = _several_questions(question, is_whole) or _comparison(question.strip(" ?.!"))
    return parts if 1 < len(parts) <= MOST_PARTS and all(map(question_words, parts)) else []


def _several_questions(question: str, is_whole: Callable[[str], bool]) -> list[str]:
    sentences = [question[start:end] for start, end in sentence_spans(question)]
    if len(sentences) > 1 and not all(sentence.endswith("?") for sentence in sentences):
        return []  # a statement gives the question its context
    parts = [
        part.strip(" ?") + "?"
        for sentence in sentences
        for part in (_JOINED.split(sentence) if _OPENS_ASKING.match(sentence) else [sentence])
    ]
    # "Who approves trips, and when do they do it?" is one subject, and its second half cannot stand alone.
    stand_alone = all(
        (len(question_words(part)) > 1 or is_whole(part)) and not _BACK_REFERENCE.search(part)
        for part in parts[1:]
    )
    return parts if len(parts) > 1 and stand_alone else []


def _comparison(question: str) -> list[str]:
    if not (match := next(filter(None, (pattern.fullmatch(question) for pattern in _COMPARISONS)), None)):
        return []
    frame = f"{match['frame']} {match.groupdict().get('more', '')}"
    frame = frame if question_words(frame) else ""
    first, second = match["first"], match["second"]
    # In "the fine of Acme and Globex", the second borrows the first's subject.
    subject = re.match(rf"(.+) {_OF}", first)
    if (
        subject
        and len(second.split()) <= 4
        and not set(question_words(subject[1])) & set(question_words(second))
    ):
        second = f"{subject[1]} {second}" if re.match(_OF, second) else subject[0] + second
    return [" ".join(f"{frame} {item}".split()) for item in (first, second)]
