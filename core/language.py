"""Tell Portuguese from English by their function words."""

from typing import Literal

from .text import words

Language = Literal["en", "pt"]

# Folded, as `words` returns them. They carry no topic, so keyword search leaves them out too.
FUNCTION_WORDS: dict[Language, frozenset[str]] = {
    "en": frozenset(
        """a about am an and any are as at be been being but by can could did do does for from had has have
        he her his how i if in into is it its many me much my no not of on or our s she should so such than
        that the their them then there these they this those to was we were what when where which who whom
        whose why will with would you your""".split()  # noqa: SIM905
    ),
    "pt": frozenset(
        """a ao aos aquela aquele as ate com como da das de dela dele deles do dos e ela elas ele eles em
        entre era eram essa essas esse esses esta estao estas este estes eu foi foram ha isso isto ja lhe
        mais mas me meu meus minha minhas na nao nas no nos nossa nosso num numa o onde os ou para pela pelas
        pelo pelos pode podem por porque posso pra quais qual quando quanta quantas quanto quantos que quem
        sao se seja sem ser sera seu seus sobre sua suas tambem tem tenho ter um uma umas uns voce
        voces""".split()  # noqa: SIM905
    ),
}
EVERY_FUNCTION_WORD = FUNCTION_WORDS["en"] | FUNCTION_WORDS["pt"]
ASKING = (
    "qual|quais|quando|quanto|quanta|quantos|quantas|quem|onde|como|o que|por que|"
    "what|which|who|when|where|why|how"
)
_ONLY_ENGLISH = FUNCTION_WORDS["en"] - FUNCTION_WORDS["pt"]
_ONLY_PORTUGUESE = FUNCTION_WORDS["pt"] - FUNCTION_WORDS["en"]
_SAMPLE = 2000


def detect_language(text: str) -> Language | None:
    """The likelier of the two languages, or None when the text gives no sign."""
    sample = text[:_SAMPLE]
    found = words(sample)
    english = sum(word in _ONLY_ENGLISH for word in found)
    portuguese = sum(word in _ONLY_PORTUGUESE for word in found)
    if english != portuguese:
        return "en" if english > portuguese else "pt"
    return "pt" if set(sample.lower()) & set("ãõçáéíóúâêô") else None


def is_foreign(text: str) -> bool:
    """Whether a text shows signs of any language but English. Codes and lists of names show none."""
    found = [word for word in words(text[:_SAMPLE]) if word.isalpha()]
    if sum(word in _ONLY_ENGLISH for word in found) > 0.1 * len(found):
        return False
    lower_case = [word for word in text[:_SAMPLE].split() if word.islower()]
    is_prose = len(lower_case) >= 20 and len(lower_case) > len(found) / 2
    return detect_language(text) == "pt" or is_prose or sum(not w.isascii() for w in found) > len(found) / 2


def language_name(language: str) -> str:
    """For a prompt."""
    return {"en": "English", "pt": "Portuguese"}.get(language, "the language of the question")
