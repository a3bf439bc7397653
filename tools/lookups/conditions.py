"""Find the words that make a question another question: negations, comparisons, counts and the like."""

import re
from collections.abc import Collection, Sequence

from ...core.language import EVERY_FUNCTION_WORD, detect_language
from ..linking.question import COUNTING, Token
from .wording import PLAIN

# Each phrase counts for the first that it fits.
_CONDITIONS = {
    "at least": r"at least|pelo menos|ao menos|no minimo|or more|ou mais",
    "at most": r"at most|no maximo|or less|ou menos|up to|until|ate",
    "more": r"(?:more|greater|higher|larger|bigger) than|over|above|exceed\w*|after|depois|apos|acima"
    r"|(?:mais|maior(?:es)?) (?:de|do que|que)|superior(?:es)?",
    "less": r"(?:less|fewer|lower|smaller) than|under|below|before|antes|abaixo"
    r"|(?:menos|menor(?:es)?) (?:de|do que|que)|inferior(?:es)?",
    "between": r"between|entre",
    "since": r"since|desde|a partir",
    "most": r"most|more|highest|largest|biggest|greatest|top|best|max|maximum"
    r"|mais|maior(?:es)?|melhor(?:es)?|maxim[oa]",
    "least": r"least|less|fewest|lowest|smallest|bottom|worst|min|minimum"
    r"|menos|menor(?:es)?|pior(?:es)?|minim[oa]",
    "first": r"first|earliest|oldest|primeir[oa]s?",
    "last": r"last|latest|newest|ultim[oa]s?",
    "not": r"not|no|\w+n t|never|without|except|excluding|other than|none|nao|nunca|sem|exceto|nenhuma?",
    "average": r"average|avg|mean|medi[oa]",
    "count": COUNTING,
    "each": r"each|per|cada",
    "or": r"or|ou",
    "when": r"when|quando",
    "where": r"where|onde",
    "why": r"why|por que|porque",
    "may": r"may|should|must|allowed|(?:can|could)(?! you)|pode|podem|posso|deve|devem",
    "own": r"my|mine|meus?|minhas?",
}
_AMOUNT = r"how much|quanto|total|sum|soma"  # often left unsaid, so it decides nothing
_SKIPPED = EVERY_FUNCTION_WORD | PLAIN | {"_", "can", "could"}


def conditions_in(tokens: Sequence[Token], slots: Collection[int]) -> tuple[set[str], list[int]]:
    """The conditions, and the places of the other content words. `slots` are the parameters' places."""
    text = " ".join("_" if at in slots else token.word for at, token in enumerate(tokens))
    if detect_language(" ".join(token.text for token in tokens)) == "pt":
        text = re.sub(r"\bno\b(?! m(?:in|ax)imo)", "em", text)
    conditions = set()
    for name, pattern in (*_CONDITIONS.items(), ("", _AMOUNT)):
        text, count = re.subn(rf"\b(?:{pattern})\b", lambda match: re.sub(r"\w+", "_", match[0]), text)
        conditions |= {name} if count and name else set()
    return conditions, [at for at, word in enumerate(text.split()) if word not in _SKIPPED]
