"""Take a query out of what people and chat models put around it."""

import re

_LABEL = re.compile(r"\A\**(?:(?:sql|cypher)(?: ?query)?|query|consulta)\**\s*:\**\s*", re.IGNORECASE)
_START = r"(?:select|with|match|optional|unwind|return)\b"
_LANGUAGE = rf"(?:(?!{_START})[\w+-]*[ \t]*\r?\n|(?:sql|cypher)[ \t])?"
# A fence opens the text or a line, so that backticks inside a query's own strings stay.
_FENCE = re.compile(rf"(?:^[ \t]*|:[ \t]+)```{_LANGUAGE}(.*?)(?:```[ \t\r]*$|\Z)", re.I | re.M | re.S)
_QUERY = re.compile(rf"{_START}(?![^\n]*:\s*```)", re.IGNORECASE)


def unwrapped(text: str) -> str:
    """The query without its code fence, its label (`SQLQuery:`, `Cypher:`) and its last semicolons."""
    text = _LABEL.sub("", text.lstrip("\ufeff").strip())
    if not _QUERY.match(text) and (fenced := _FENCE.search(text)):
        text = _LABEL.sub("", fenced[1].strip())
    return text.rstrip("; \t\r\n")
