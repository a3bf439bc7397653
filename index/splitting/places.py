"""Lines in a document's text that say on which page, slide or sheet the text after them stands."""

import json
import re

from ...core.decoding import RESERVED

Place = dict[str, int | str]

_MARK = re.compile(rf"^{RESERVED}(\{{.*\}})(?:\n+|\Z)", re.MULTILINE)


def place_mark(**place: int | str) -> str:
    """A document's own words cannot forge this line, since `clean` removes its first character."""
    return RESERVED + json.dumps(place)


def split_places(marked: str) -> tuple[str, dict[int, Place]]:
    """The text without its marks, and each place by the offset at which it begins."""
    texts = _MARK.split(marked)
    places, offset = {}, 0
    for before, place in zip(texts[::2], texts[1::2], strict=False):
        offset += len(before)
        places[offset] = json.loads(place)
    return "".join(texts[::2]), places
