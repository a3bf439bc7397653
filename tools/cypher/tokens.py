"""Split Cypher into tokens, which can be rewritten in place and joined again."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ...core import QueryError

_WORD = r"[^\W\d]\w*"
_QUOTED = r"`(?:[^`\\]|``)+`"
_GAP = re.compile(r"(?:\s+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_TOKEN = re.compile(
    rf"""(?P<string>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")
    |(?P<number>(?:0x[\da-f]+|0o[0-7]+|(?:\d[\d_]*(?:\.\d+)?|\.\d+)(?:e[+-]?\d+)?)(?!\w))
    |(?P<parameter>\$(?:{_WORD}|{_QUOTED}|\d+(?!\w)))
    |(?P<name>{_WORD}|{_QUOTED})
    |(?P<symbol>\.\.|!=|/(?!\*)|[-+*%^=<>~!&|.,:;()\[\]{{}}])""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
# Neo4j expands these before it parses, so they could end a string where other readers see none end.
_ESCAPED_DELIMITER = re.compile(r"\\u+(?:0000)?00(?:22|27|5c)", re.IGNORECASE)
_DEEPEST = 50
_BRACKETS = {"(": ")", "[": "]", "{": "}"}


@dataclass
class Token:
    kind: str  # string, number, parameter, symbol or name; the guard finds keyword, property and function
    written: str
    text: str  # after any rewriting
    gap: str = ""  # the spaces and comments before it

    @property
    def name(self) -> str:
        name = self.written.removeprefix("$")
        return name[1:-1].replace("``", "`") if name.startswith("`") else name

    @property
    def mark(self) -> str:
        """A symbol, or a keyword in capitals."""
        return self.written.upper() if self.kind in ("symbol", "keyword") else ""


class Query:
    """Positions never move: a replaced stretch keeps its tokens, emptied."""

    def __init__(self, text: str) -> None:
        self.tokens = list(_tokenise(text))
        self.closing = _pair_brackets(self.tokens)

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, at: int) -> Token:
        return self.tokens[at] if 0 <= at < len(self.tokens) else Token("end", "", "")

    def __iter__(self) -> Iterator[Token]:
        return iter(self.tokens)

    @cached_property
    def around(self) -> dict[int, int]:
        """For each position inside brackets, where the innermost of them opens."""
        return {at: opening for opening in self.closing for at in self.level(opening + 1)}

    def text(self, start: int = 0, end: int | None = None) -> str:
        return "".join(token.gap + token.text for token in self.tokens[start:end]).strip()

    def replace(self, start: int, end: int, text: str) -> None:
        for token in self.tokens[start + 1 : end]:
            token.gap = token.text = ""
        self[start].text = text

    def level(self, start: int) -> Iterator[int]:
        """The positions from `start` that are in no further bracket, and last where that level ends."""
        while start < len(self) and self[start].mark not in _BRACKETS.values():
            yield start
            start = self.closing.get(start, start) + 1
        yield start

    def find(self, start: int, *marks: str) -> int:
        """The first of the marks on this level, or else the level's end."""
        for start in self.level(start):  # noqa: B020
            if self[start].mark in marks:
                break
        return start

    def items(self, start: int, end: int) -> list[tuple[int, int]]:
        """The stretches between commas."""
        commas = [at for at in self.level(start) if at < end and self[at].mark == ","]
        bounds = zip([start - 1, *commas], [*commas, end], strict=True)
        return [(before + 1, after) for before, after in bounds if before + 1 < after]


def backticked(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _tokenise(text: str) -> Iterator[Token]:
    if escape := _ESCAPED_DELIMITER.search(text):
        raise QueryError(f"The escape {escape[0]} is refused. Write \\', \\\" or \\\\ instead.")
    if re.search(r"[\0\ud800-\udfff]", text):
        raise QueryError("The query holds a character that is not text. Type it again.")
    at = 0
    while (gap := _GAP.match(text, at)) and gap.end() < len(text):
        token = _TOKEN.match(text, gap.end())
        if token is None:
            raise QueryError(
                f"The query cannot be read from {text[gap.end() :][:30]!r}. "
                "Look there for a stray character, or an unclosed quote or comment."
            )
        yield Token(str(token.lastgroup), token[0], token[0], gap[0])
        at = token.end()


def _pair_brackets(tokens: list[Token]) -> dict[int, int]:
    closing, opened = {}, []
    for at, token in enumerate(tokens):
        if token.mark in _BRACKETS:
            opened.append(at)
            if len(opened) > _DEEPEST:
                raise QueryError(f"The query nests more than {_DEEPEST} brackets. Simplify it.")
        elif token.mark in _BRACKETS.values():
            if not opened or _BRACKETS[tokens[opened[-1]].mark] != token.mark:
                raise QueryError(f"The query has a `{token.mark}` that closes nothing. Check its brackets.")
            closing[opened.pop()] = at
    if opened:
        raise QueryError(f"The query has a `{tokens[opened[-1]].mark}` that is never closed.")
    return closing
