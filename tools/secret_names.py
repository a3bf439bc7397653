"""Tell from its name whether a column, table, property or label holds secrets. In doubt, it does.

The words are in each language's vocabulary, under `secret_names`, with an example of each rule.
"""

import re
from functools import lru_cache

from ..core.language.phrases import Phrases
from ..core.text.folding import fold


def _any(key: str) -> str:
    """A pattern for the words under a key, in which a space may be left out."""
    return Phrases(f"secret_names.{key}").unbounded.replace(" ", r"\s?")


_SECRET = re.compile(_any("secrets"))
_LOOKALIKE = re.compile(Phrases("secret_names.lookalikes").unbounded)
_DOUBTFUL, _AFTER, _LINK = _any("doubtful"), _any("after_doubtful"), _any("links")
_GLUED = re.compile(rf"\b({_any('before_doubtful')}*)({_DOUBTFUL}+)({_AFTER}*)\b")
_DOUBTFUL_SECRET = re.compile(rf"\b{_DOUBTFUL}+(?: (?:{_LINK} )?{_AFTER})*$")
_ORDINARY = re.compile(
    rf"^{_any('about_first')}|\b{_any('about_last')}$|^{_any('harmless_owners')} {_DOUBTFUL}$"
    rf"|\b{_any('before_tokens')}(?: {_any('before_tokens_link')})? tokens$|\btokens {_any('after_tokens')}\b"
)


@lru_cache(maxsize=50_000)
def is_secret(name: str, kind: str = "text") -> bool:
    """Whether a name is a secret's. A column's `kind` can clear it, as for a date or a count of tokens."""
    if kind in ("date", "boolean") or (kind == "number" and "tokens" in name.lower()):
        return False
    if _SECRET.fullmatch(name.lower()):  # pAsSwOrD would not survive being split at its capitals
        return True
    # Split the name into words, including those that are glued together, as in DSSENHA.
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    text = _LOOKALIKE.sub("other", " ".join(re.findall(r"[a-z]+", fold(parted))))
    words = " ".join(_GLUED.sub(r"\1 \2 \3", _SECRET.sub(r" \g<0> ", text)).split())
    return bool(_SECRET.search(words) or _DOUBTFUL_SECRET.search(words)) and not _ORDINARY.search(words)
