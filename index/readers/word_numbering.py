"""Work out the numbers that Word shows before clauses and list items, which the file does not store."""

import re
from collections import defaultdict
from typing import Any

from ...core.language.phrases import Phrases
from .common.office_text import tick, written

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"

_TAKES_SIGN = re.compile(
    rf"(?:(?P<feminine>{Phrases('reading.word.feminine_labels').unbounded})"
    rf"|{Phrases('reading.word.masculine_labels').unbounded}) \d+",
    re.IGNORECASE,
)


class Numbering:
    """Counts a document's numbered paragraphs, which must be given to it in order."""

    def __init__(self, definitions: Any) -> None:
        def by(name: str, key: str) -> dict[str, Any]:
            return {} if definitions is None else {e.get(W + key): e for e in definitions.findall(W + name)}

        self._lists, self._schemes = by("num", "numId"), by("abstractNum", "abstractNumId")
        self._counts: dict[Any, dict[int, int]] = defaultdict(dict)  # Lists of one scheme count together.
        self._begun: set[tuple[str | None, int]] = set()

    def next_label(self, list_id: str | None, given_depth: str | None, style: str | None) -> str:
        """The label of the next paragraph of a list, such as "2.1" or "b)". Empty if it has none."""
        instance = self._lists.get(list_id or "")
        scheme = self._scheme_of(instance)
        if instance is None or scheme is None:
            return ""
        levels = {int(e.get(W + "ilvl")): e for owner in (scheme, instance) for e in owner.iter(W + "lvl")}
        styled = (depth for depth, level in levels.items() if style and value_of(level, "pStyle") == style)
        depth = int(given_depth) if given_depth else next(styled, 0)
        if (level := levels.get(depth)) is None:
            return ""
        if value_of(level, "numFmt") == "bullet":
            fonts = level.find(f"{W}rPr/{W}rFonts")
            font = None if fonts is None else fonts.get(W + "ascii")
            return f"- {tick(value_of(level, 'lvlText'), font)}".strip()

        counts = self._counts[scheme]
        restart = value_of(instance.find(f"{W}lvlOverride[@{W}ilvl='{depth}']"), "startOverride")
        if restart and (list_id, depth) not in self._begun:
            counts[depth] = int(restart)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else int(value_of(level, "start") or 0)
        self._begun.add((list_id, depth))
        for deeper in [each for each in counts if each > depth]:
            if value_of(levels.get(deeper), "lvlRestart") != "0":
                del counts[deeper]

        def number(placeholder: re.Match[str]) -> str:
            own = levels.get(at := int(placeholder[1]) - 1)
            form = "decimal" if level.find(W + "isLgl") is not None else value_of(own, "numFmt") or ""
            return written(counts.setdefault(at, int(value_of(own, "start") or 1)), form)

        label = re.sub(r"%(\d)", number, value_of(level, "lvlText") or "")
        # Word spells an ordinal in its own language. Lastro writes digits, with the sign that the noun takes.
        if (value_of(level, "numFmt") or "").startswith("ordinal"):
            label = _TAKES_SIGN.sub(lambda found: found[0] + ("ª" if found["feminine"] else "º"), label)
        return label

    def _scheme_of(self, instance: Any) -> Any:
        scheme = self._schemes.get(value_of(instance, "abstractNumId") or "")
        if link := value_of(scheme, "numStyleLink"):
            return next(
                (each for each in self._schemes.values() if value_of(each, "styleLink") == link), None
            )
        return scheme


def value_of(element: Any, path: str) -> str | None:
    """The `val` of the element at a path such as "pPr/pStyle", if there is one."""
    found = None if element is None else element.find("/".join(W + name for name in path.split("/")))
    return None if found is None else found.get(W + "val")
