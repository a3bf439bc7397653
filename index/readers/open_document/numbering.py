"""Work out the numbers shown before headings and list items, which the file does not store."""

import re
from typing import Any

from ..common.office_text import tick, written
from .package import attributes, name_of

_FORMATS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman", "": "none"}


class Counter:
    """Counts the items of one list, which must be given to it in order."""

    def __init__(self) -> None:
        self._counts: dict[int, int] = {}

    def next_label(self, style: Any, depth: int, restart: str | None) -> str:
        """The label of the next item at a depth from 1, such as "2.1" or "b)". Empty if it has none."""
        levels = {} if style is None else {attributes(level).get("level"): level for level in style}
        if (level := levels.get(str(depth))) is None:
            return "-"
        if name_of(level).endswith(("bullet", "image")):
            font = attributes(level.find("{*}text-properties"))
            name = font.get("font-family", font.get("font-name", "")).strip("'")
            return f"- {tick(attributes(level).get('bullet-char'), name)}".strip()
        own = attributes(level)
        first = int(own.get("start-value", 1))
        count = int(restart) if restart else self._counts.get(depth, first - 1) + 1
        self._counts = {at: each for at, each in self._counts.items() if at < depth} | {depth: count}

        def number(placeholder: re.Match[str]) -> str:
            look = attributes(levels.get(placeholder[1]))
            value = self._counts.setdefault(int(placeholder[1]), int(look.get("start-value", 1)))
            form = "1" if own.get("is-legal") == "true" else look.get("num-format", "")
            return written(value, "decimalZero" if form[:2] == "01" else _FORMATS.get(form, "decimal"))

        shown = range(max(1, depth + 1 - int(own.get("display-levels", 1))), depth + 1)
        usual = own.get("num-prefix", "") + ".".join(f"%{at}%" for at in shown) + own.get("num-suffix", "")
        return re.sub(r"%(\d+)%", number, own.get("num-list-format", usual))
