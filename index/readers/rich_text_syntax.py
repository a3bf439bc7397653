"""Parse RTF into nested groups of control words and text.

striprtf gives only plain text, in which 10⁶ is 106 and hidden text shows, so only its tables of the format's
words and code pages are used.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...core import InputError
from .common.deadline import deadline

_TOKEN = re.compile(
    rb"\\(?P<word>[a-zA-Z]{1,32})(?P<value>-?\d{1,10})? ?|\\'(?P<byte>[\da-fA-F]{2})"
    rb"|\\(?P<sign>[^\\{}])|(?P<brace>[{}])|[\r\n]+|(?P<text>[^\\{}\r\n]+)|\\(?P<escaped>.)",
)
_DEEPEST = 500  # groups inside groups; chosen by judgement


class Word(NamedTuple):
    name: str
    value: int = 1  # A switch with no value is on.


class Group(list["Group | Word | bytearray"]):
    """What stands between braces. Text is kept as bytes, since its font decides their code page."""

    @property
    def name(self) -> str:
        """Its first control word, which says what the group is for."""
        words = (item.name for item in self[:2] if isinstance(item, Word) and item.name != "*")
        return next(words, "")

    @property
    def words(self) -> dict[str, int]:
        return dict(item for item in self if isinstance(item, Word))

    @property
    def text(self) -> str:
        """Its own text, where that is a name or a setting."""
        return b"".join(item for item in self if isinstance(item, bytearray)).decode("latin-1")

    def find(self, *names: str) -> Iterator["Group"]:
        """The outermost groups inside it that have one of these names."""
        for item in self:
            if isinstance(item, Group):
                yield from [item] if item.name in names else item.find(*names)


def parse(data: bytes) -> Group:
    """The document's outermost group."""
    opened = [(Group(), 1)]  # each with how many characters stand in for a Unicode one, for old programs
    position = skip = 0
    while token := _TOKEN.match(data, position):
        deadline.advance()
        position, (group, fallback) = token.end(), opened[-1]
        if token["brace"] == b"{":
            if len(opened) > _DEEPEST:
                raise RecursionError
            group.append(inner := Group())
            opened.append((inner, fallback))
            skip = 0
        elif token["brace"]:
            opened.pop()
            skip = 0
            if len(opened) <= 1:
                if re.search(rb"\\par\b", data[position:]):  # A brace too many must not cost the rest.
                    opened.append((group, fallback))
                    continue
                return group
        elif name := (token["word"] or token["sign"] or b"").decode("latin-1"):
            value = int(token["value"] or 1)
            if name == "bin":
                position += max(value, 0)
            elif name == "uc":
                opened[-1] = (group, max(value, 0))
            elif skip and name not in ("u", "par", "cell"):
                skip -= 1
            else:
                group.append(Word(name, value))
                skip = fallback if name == "u" else 0
        elif text := token["text"] or token["escaped"] or bytes.fromhex((token["byte"] or b"").decode()):
            text, skip = text[skip:], max(0, skip - len(text))
            if group and isinstance(last := group[-1], bytearray):
                last.extend(text)
            elif text:
                group.append(bytearray(text))
    raise InputError("The file is cut off. Copy it again, or open it and save it as .docx.")
