"""Notice an attempt to restrict a document, however it was spelled, so that none fails in silence."""

import re

from ...core import InputError
from ...core.text import fold

# Loose on purpose, since it looks at text that no parser accepts.
_FIELD = re.compile(
    r"""(?:^|[\r{,])(?:[^\S\r\n]|["'“\ufeff-])*+(\w[\w -]{3,20}+)["'”]?[^\S\n]*+[:=：]""", re.MULTILINE
)
_GROUPS = re.compile(r"access.?groups?|grupos?.(?:de.)?acesso")


class AccessError(InputError):
    """A document tries to restrict who reads it, and its `access` cannot be trusted."""


def _less_a_letter(word: str) -> set[str]:
    return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}


_SLIPS = _less_a_letter("access") | _less_a_letter("acesso")


def is_like_access(name: object) -> bool:
    """`access` in English or Portuguese, with at most one letter added, lost, wrong or out of place."""
    word = fold(str(name)).strip()
    is_slip = word.startswith("a") and len(word) < 8 and not _SLIPS.isdisjoint(_less_a_letter(word))
    return is_slip or bool(_GROUPS.fullmatch(word))


def mentions_access(content: str | bytes, *, anywhere: bool = False) -> bool:
    """Whether it has such a name where a field's would stand, or `anywhere` among its words."""
    if isinstance(content, bytes):  # without its zeros, UTF-16 reads as ASCII
        content = content.replace(b"\0", b"").decode(errors="ignore")
    return any(map(is_like_access, re.findall(r"\w+", content) if anywhere else _FIELD.findall(content)))
