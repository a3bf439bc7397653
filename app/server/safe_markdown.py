"""Markdown in which nothing that a document, a row or a model said can load, link or hide anything.

An answer keeps what the page shows of one: paragraphs, headings, lists, tables, bold and code.
"""

import re

_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
# Each is judged by its neighbours, and escaped where one is missing, since the next piece may bring it.
_MARKUP = re.compile(
    r"""<(?![\s\d=>]) | &(?=\#?\w*(?:;|\Z)) | \\(?![\w |])|\\(?=_) | \[(?!\d{1,3}\]) | (?<=\])[(:]
    | [`~] | (?<![^\W_])_|_(?![^\W_]) | (?<![ ])\*|\*(?![ ])""",
    re.VERBOSE,
)
_ENTITIES = {"<": "&lt;", "&": "&amp;"}  # a renderer that links bare addresses can swallow a backslash
_KEPT = re.compile(
    r"(?<![\w*\\])\*\*(?=[^\s*])([^*\n]+)(?<=[^\s\\])\*\*(?![\w*])|(?<![`\\])`[^`<\[\]\\\n]+`(?!`)"
)
_FENCED = re.compile(r"^[ \t]*(`{3,}|~{3,})[^`\n]*\n(.*?)\n[ \t]*\1[`~]*[ \t]*$", re.MULTILINE | re.DOTALL)
_ITEM = re.compile(r"[ \t]*(?:(?:[-+*]|\d{1,9}[.)])[ \t]+)?")
_BLOCK = re.compile(r"\A(?:>|[-+*#]+(?=\s|\Z)|[-=](?=[-=\s]*\Z))")  # what would open one
_HEADING = re.compile(r"#{1,6} ")
_NOT_IN_JSON = re.compile(rf"<|(?<=\])\(|{_CONTROLS}")


class SafeAnswer:
    """Takes an answer piece by piece. No way of cutting it lets anything through."""

    def __init__(self) -> None:
        self._last, self._follows_code = "\n", False  # the last character so far

    def add(self, piece: str) -> str:
        piece = re.sub(_CONTROLS, "", re.sub(r"\r\n?", "\n", piece))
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
            text = f"\n{text}"  # or the fence would stay open
        first, *others = text.split("\n")
        lines = [_line(first) if self._last == "\n" else _inline(first), *map(_line, others)]
        would_link = self._last == "]" and text[0] in "(:"
        self._last, self._follows_code = text[-1], False
        return "\\" * would_link + "\n".join(lines)


def safe_answer(text: str) -> str:
    return SafeAnswer().add(text)


def safe_line(text: str) -> str:
    """For an item of a list. All of it shows as it is."""
    line = _escaped(" ".join(re.sub(_CONTROLS, " ", text).split()))
    return re.sub(r"\A(\d+)([.)](?: |\Z))", r"\1\\\2", _BLOCK.sub(r"\\\g<0>", line))


def safe_json(text: str) -> str:
    """The same JSON. All of these can only stand in its strings."""
    return _NOT_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def code_block(text: str) -> str:
    """With no language, since front ends draw `html`, `svg` and `mermaid`. Nothing inside can close it."""
    text = re.sub(_CONTROLS, "", text)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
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
