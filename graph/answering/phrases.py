"""Search a text for the phrases under one key of the vocabulary."""

import re
from functools import cache

from ...core.language import any_of


@cache
def phrases(key: str) -> re.Pattern[str]:
    """Matches any of the key's words and phrases in folded text, as whole words."""
    return re.compile(rf"\b{any_of(key)}\b")
