"""Notice every attempt to restrict a document, however it is spelt or wherever it is put.

An `access` field that Lastro failed to read would leave its document public. So whatever looks like one and
cannot be used raises `AccessError`, which refuses the file and withdraws its stored copy.
"""

import re
from typing import Any

from ...core import InputError
from ...core.language import word_set
from ...core.language.phrases import Phrases
from ...core.text.folding import fold
from ...core.trace import warn

# Where a field's name would stand. The pattern is loose, since it looks at text that no parser accepts.
_FIELD_NAME = re.compile(
    r"""(?:^|[\r{,])(?:[^\S\r\n]|["'“\ufeff-])*+(\w[\w -]{3,20}+)["'”]?[^\S\n]*+[:=：]""", re.MULTILINE
)
_FENCE_LIKE = re.compile(r"^[^\S\n]*+(?:[-+]{2,}+|[–—][-–—]*+)[^\S\n]*+$", re.MULTILINE)
_GROUPS = Phrases("field_values.access_groups")


class AccessError(InputError):
    """A document tries to restrict who reads it, and its `access` cannot be trusted."""


def is_like_access(name: object) -> bool:
    """Whether a name is `access` in any language, with at most one letter added, lost, wrong or misplaced."""
    word = fold(str(name)).strip()
    return word in _GROUPS or any(
        word[:1] == access[0]
        and len(word) <= len(access) + 1
        and not _less_a_letter(access).isdisjoint(_less_a_letter(word))
        for access in word_set("field_values.access")
    )


def mentions_access(content: str | bytes, *, anywhere: bool = False) -> bool:
    """Whether a text has such a name where a field's name would stand, or `anywhere` among its words."""
    if isinstance(content, bytes):  # The file may be undecodable. Without its zeros, UTF-16 reads as ASCII.
        content = content.replace(b"\0", b"").decode(errors="ignore")
    names = re.findall(r"\w+", content) if anywhere else _FIELD_NAME.findall(content)
    return any(map(is_like_access, names))


def check_for_stray_access(body: str) -> None:
    """Refuse a text that starts with what looks like misplaced or badly fenced front matter with `access`."""
    paragraphs = body[:2000].partition("```")[0].strip().split("\n\n")
    mentioning = list(filter(mentions_access, paragraphs))
    if any(map(_FENCE_LIKE.search, mentioning)):
        raise AccessError("`access` is outside the front matter. Put it at the top, between two `---` lines.")
    if paragraphs[0] in mentioning:
        warn("An `access` line in the text restricts nothing. To restrict, put it between two `---` lines.")


def refuse_nested_access(fields: dict[str, Any]) -> None:
    """Refuse an `access` inside another field, where it would restrict nothing."""
    values = list(fields.values())
    while values:
        value = values.pop()
        if isinstance(value, dict) and any(map(is_like_access, value)):
            raise AccessError("`access` is inside another field. Move it to the top level, or rename it.")
        values += value.values() if isinstance(value, dict) else value if isinstance(value, list) else []


def _less_a_letter(word: str) -> set[str]:
    """The word itself, and the word without each of its letters in turn."""
    return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}
