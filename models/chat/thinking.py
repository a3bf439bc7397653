"""Drop the reasoning that some models write before their answer."""

import re
from collections.abc import Iterator

_OPENINGS = ("<think>", "<thinking>")
_CLOSING = re.compile(r"</think(?:ing)?>")


def without_thinking(pieces: Iterator[str]) -> Iterator[str]:
    """Hold the start of a reply back until it is known to be the answer. A tag further on is just text."""
    held = ""
    for piece in pieces:
        held = (held + piece).lstrip()
        while held.startswith(_OPENINGS) and (closing := _CLOSING.search(held)):
            held = held[closing.end() :].lstrip()
        if not any(held.startswith(opening) or opening.startswith(held) for opening in _OPENINGS):
            yield held
            yield from filter(None, pieces)
            return


def after_thinking(reply: str) -> str:
    """Some chat templates open the tag in the prompt, so that the reply only closes it."""
    return reply.split("</think>\n", maxsplit=1)[-1].strip()
