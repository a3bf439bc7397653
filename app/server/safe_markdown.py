"""Escape text for clients that render it as Markdown, so that it cannot load, link to or hide anything.

Documents, rows and a model's replies are untrusted: an image in one of them could send data to another host
as soon as it is shown. An answer keeps the formatting that Lastro's own page shows, which is paragraphs,
headings, lists, tables, bold and code.
"""

import re

# Control characters other than tab and newline, and the marks that reorder text.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Characters that could start markup, given their neighbours. One at the edge of a streamed piece is escaped
# too, because the next piece may bring the neighbour that completes it.
_MARKUP = re.compile(
    r"""<(?![\s\d=>]) | &(?=\#?\w*(?:;|\Z)) | \\(?![\w |])|\\(?=_) | \[(?!\d{1,3}\]) | (?<=\])[(:]
    | [`~] | (?<![^\W_])_|_(?![^\W_]) | (?<![ ])\*|\*(?![ ])""",
    re.VERBOSE,
)
# These get entities, because a renderer that links bare addresses can swallow a backslash.
_ENTITIES = {"<": "&lt;", "&": "&amp;"}
# The inline formatting that is kept: **bold**, and `code` with nothing risky inside.
_KEPT = re.compile(
    r"(?<![\w*\\])\*\*(?=[^\s*])([^*\n]+)(?<=[^\s\\])\*\*(?![\w*])|(?<![`\\])`[^`<\[\]\\\n]+`(?!`)"
)
_FENCED = re.compile(r"^[ \t]*(`{3,}|~{3,})[^`\n]*\n(.*?)\n[ \t]*\1[`~]*[ \t]*$", re.MULTILINE | re.DOTALL)
_ITEM = re.compile(r"[ \t]*(?:(?:[-+*]|\d{1,9}[.)])[ \t]+)?")
_BLOCK = re.compile(r"\A(?:>|[-+*#]+(?=\s|\Z)|[-=](?=[-=\s]*\Z))")  # starts a quote, list, heading or rule
_HEADING = re.compile(r"#{1,6} ")
_NOT_IN_JSON = re.compile(rf"<|(?<=\])\(|{_CONTROLS.pattern}")


class SafeAnswer:
    """Escapes an answer as it streams. The result is safe wherever the pieces were cut."""

    def __init__(self) -> None:
        self._last, self._follows_code = "\n", False  # the last character so far

    def add(self, piece: str) -> str:
        piece = _CONTROLS.sub("", piece.replace("\r\n", "\n").replace("\r", "\n"))
        parts, position = [], 0
        for block in _FENCED.finditer(piece):
            parts.append(self._prose(piece[position : block.start()]))
            parts.append("\n" * (self._follows_code or self._last != "\n") + code_block(block[2]))
            position, self._follows_code = block.end(), True
        return "".join(parts) + self._prose(piece[position:])

    def _prose(self, text: str) -> str:
        if not text:
            return ""
        if self._follows_code and not text.startswith("\n"):
            text = f"\n{text}"  # a closing fence must be alone on its line
        first, *others = text.split("\n")
        lines = [_line(first) if self._last == "\n" else _inline(first), *map(_line, others)]
        would_link = self._last == "]" and text[0] in "(:"
        self._last, self._follows_code = text[-1], False
        return "\\" * would_link + "\n".join(lines)


def safe_answer(text: str) -> str:
    return SafeAnswer().add(text)


def safe_line(text: str) -> str:
    """Escape text for one item of a list. No formatting is kept: it shows exactly as it is."""
    line = _escaped(" ".join(_CONTROLS.sub(" ", text).split()))
    return re.sub(r"\A(\d+)([.)](?: |\Z))", r"\1\\\2", _BLOCK.sub(r"\\\g<0>", line))


def safe_json(text: str) -> str:
    """JSON with the same value. The risky characters occur only in its strings, where \\u escapes work."""
    return _NOT_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def code_block(text: str) -> str:
    """A block that its text cannot close. It names no language, as front ends draw `html` and `svg`."""
    text = _CONTROLS.sub("", text)
    fence = "```"
    while fence in text:
        fence += "`"
    return f"{fence}\n{text}\n{fence}"


def _line(line: str) -> str:
    start = found[0] if (found := _HEADING.match(line) or _ITEM.match(line)) else ""
    return start + _BLOCK.sub(r"\\\g<0>", _inline(line[len(start) :]))


def _inline(text: str) -> str:
    parts, position = [], 0
    for kept in _KEPT.finditer(text):
        parts += [_escaped(text[position : kept.start()]), f"**{_inline(kept[1])}**" if kept[1] else kept[0]]
        position = kept.end()
    return "".join(parts) + _escaped(text[position:])


def _escaped(text: str) -> str:
    """A backslash before a bar is left alone: it is how a table's cell holds one."""
    return _MARKUP.sub(lambda found: _ENTITIES.get(found[0], f"\\{found[0]}"), text)
