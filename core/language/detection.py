"""Tell Portuguese from English, and both from their neighbours, by their function words."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

from ..text.folding import fold, words
from . import VOCABULARIES, any_written, word_set

Language = str  # a two-letter code
NAMES = {
    "en": "English",
    "pt": "Portuguese",
    "es": "Spanish",
    "fr": "French",
    "it": "Italian",
    "de": "German",
}

FUNCTION_WORDS = {code: word_set("words.function", code) for code in VOCABULARIES}
EVERY_FUNCTION_WORD = word_set("words.function")
ASKING = any_written("words.question")
_ONLY_ENGLISH = FUNCTION_WORDS["en"] - FUNCTION_WORDS["pt"]
_ONLY_PORTUGUESE = FUNCTION_WORDS["pt"] - FUNCTION_WORDS["en"]
_SAMPLE = 2000

# Each leaves out its words that mean something else in English or Portuguese, such as "per", "die" and "son".
_OTHER_WORDS = {
    "es": """a al como con cual cuales cuál cuáles cuando cuándo cuanta cuantas cuanto cuantos cuánta cuántas
        cuánto cuántos cómo de debe deben debo del donde dónde el ella ellos en entre es esa ese eso esta está
        están este esto fue hasta hay la las le les lo los me mi mis muy más no nos nuestra nuestro o para
        pero por porque puede pueden puedo que quien quién quiénes qué se según ser si sin sobre su sus
        también tengo tiene tienen un una unos y ya yo""",
    "fr": """a à au aux avec c ce ces cette combien d dans de des doit du elle elles en est et été être il ils
        j je l la le les leur mais mes mon ne nous notre on ou où par pas peut peuvent pour pourquoi puis qu
        quand que quel quelle quelles quels qui sa se ses sont sur un une vous votre y""",
    "it": """a agli ai al alla alle anche che chi ci con cosa da dal dalla degli dei del dell della delle deve
        devo di e è essere gli ha hanno ho i il in l la le lo mi nei nel nella o perché più posso possono può
        qual quale quali quando quante quanti quanto questa questo se si sono su sul sulla un una uno""",
    "de": """aber als am an auf aus bei bis darf das dass dem den der des dürfen ein eine einem einen einer es
        für gibt haben ich im in ist kann können muss müssen nach nicht oder sich sie sind so über um und viel
        viele vom von wann warum was welche welcher welches wenn wer werden wie wir wird wo zu zum zur""",
}
_OTHERS = {name: frozenset([*listed.split(), *words(listed)]) for name, listed in _OTHER_WORDS.items()}
_SPELLINGS = {
    "es": re.compile(r"[¿¡ñ]|(?:ción|sión|ciones|siones)$|^(?:qué|cómo|más)$"),
    "fr": re.compile(r"[ûœ]|è\w|ées?$|eaux$"),
    "it": re.compile(r"zion[ei]$|\w\w[àò]$"),
    "de": re.compile(r"[ßäö]"),
}
_PORTUGUESE_SPELLING = re.compile(r"[ãõ]|ç[au]|^é$|(?:cao|coes)$")
# Capitalised words in mid-sentence are names, as in "the Los Angeles office", and so are two that open one.
_NAME = re.compile(
    r"(?<=[\w,] )[A-ZÀ-Ý]\w*|\b[A-ZÀ-Ý]\w*(?= [A-ZÀ-Ý])|\b[A-Z]{2,}"
    r"| (?:de la|de los|del|von der) (?=[A-Z])"
)
_TOKEN = re.compile(r"[¿¡]|[^\W\d_]+")


def identify_language(text: str) -> str | None:
    """The likeliest of the languages in NAMES, or None when the text gives no sign."""
    sample = text[:_SAMPLE]
    if other := other_language(sample):
        return other
    found = words(sample)
    english = sum(word in _ONLY_ENGLISH for word in found)
    portuguese = sum(word in _ONLY_PORTUGUESE for word in found)
    if english != portuguese:
        return "en" if english > portuguese else "pt"
    return "pt" if set(sample.lower()) & set("ãõçáéíóúâêô") else None


def detect_language(text: str) -> Language | None:
    """For rules and stems: None also for a language that has none."""
    return language if (language := identify_language(text)) in ("en", "pt") else None


def other_language(text: str) -> str | None:
    """One that is neither English nor Portuguese. It takes two signs, and more than those two have."""
    sample = unicodedata.normalize("NFC", text[: _SAMPLE // 4])
    tokens = _TOKEN.findall((sample if sample.isupper() else _NAME.sub(" ", sample)).lower())
    signs = Counter(name for token in tokens for name in _languages_with(token))
    best = max(_OTHERS, key=lambda name: signs[name])
    has_own_sign = any(
        best in names and not {"en", "pt"} & set(names) for names in map(_languages_with, tokens)
    )
    return best if signs[best] > max(1, signs["en"], signs["pt"]) and has_own_sign else None


def is_foreign(text: str) -> bool:
    """Whether a text shows signs of any language but English. Codes and lists of names show none."""
    language = identify_language(text)
    if language in _OTHERS:
        return True
    found = [word for word in words(text[:_SAMPLE]) if word.isalpha()]
    if sum(word in _ONLY_ENGLISH for word in found) > 0.1 * len(found):
        return False
    lower_case = [word for word in text[:_SAMPLE].split() if word.islower()]
    is_prose = len(lower_case) >= 20 and len(lower_case) > len(found) / 2
    return language == "pt" or is_prose or sum(not w.isascii() for w in found) > len(found) / 2


def language_name(language: str) -> str:
    """For a prompt."""
    return NAMES.get(language, "the language of the question")


@lru_cache(maxsize=50_000)
def _languages_with(token: str) -> tuple[str, ...]:
    """Those of which a word, in lower case, is a sign."""
    if _PORTUGUESE_SPELLING.search(token):
        return ("pt",)
    if spelt := [name for name, spelling in _SPELLINGS.items() if spelling.search(token)]:
        return tuple(spelt)
    ours = [name for name, listed in FUNCTION_WORDS.items() if fold(token) in listed]
    return (*ours, *(name for name, listed in _OTHERS.items() if token in listed))
