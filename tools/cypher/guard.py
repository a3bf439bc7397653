"""Let through one Cypher statement, made only of what is known to read.

Cypher reserves no words, so a word's place tells its role: where a value is due it is a name, and
after a value it must be a keyword that the vocabulary allows.
"""

from ...core import QueryError
from .keywords import (
    CLAUSES,
    CLOSING_WORDS,
    FUNCTIONS,
    JOINING_WORDS,
    PREFIXES,
    PROCEDURES,
    SECOND_WORDS,
    WRITING_WORDS,
)
from .parsing import Query, backticked


class RefusedError(QueryError):
    """The query may do more than read."""


def guarded(text: str) -> Query:
    """The query's tokens, with keywords, properties and functions told from other names."""
    query = Query(text)
    if not len(query):
        raise QueryError("The query is empty.")
    if query[0].written.upper() not in CLAUSES:
        raise _refusal(query[0].written)
    after_value = False
    for at, token in enumerate(query):
        if token.mark == ";":
            raise RefusedError("Only one statement can run at a time. Remove what follows the semicolon.")
        if token.kind == "name":
            token.kind = _role(query, at, after_value)
        if token.mark == "*":  # a product, or the value in `RETURN *`
            after_value = not after_value
        else:
            after_value = not token.mark or token.mark in CLOSING_WORDS or token.mark in ")]}"
    for at in range(len(query)):
        _check_call(query, at)
    return query


def disarm(query: Query) -> None:
    """Leave an engine nothing to read otherwise than the guard did: no comment, no name like a clause."""
    for at, token in enumerate(query):
        if token.gap.strip(" \t\r\n"):
            token.gap = " "
        is_like_a_clause = token.kind == "name" and token.text.upper() in WRITING_WORDS | {"CALL"}
        if is_like_a_clause and query[at + 1].mark != ".":
            token.text = backticked(token.text)


def _role(query: Query, at: int, after_value: bool) -> str:
    word, before, after = query[at].written.upper(), query[at - 1], query[at + 1]
    if before.mark == "." and query[at - 2].kind != "number":
        return "property"
    if after_value:
        if word in CLAUSES or word in JOINING_WORDS or word in CLOSING_WORDS:
            return "keyword"
        raise _refusal(before.written if before.written.upper() in WRITING_WORDS else query[at].written)
    if at == 0 or word in SECOND_WORDS.get(before.mark, ()):
        return "keyword"
    if before.mark == "AS" or after.kind == "end" or after.mark in (".", ":", ",", ")", "]", "}"):
        return "name"
    return "keyword" if word in PREFIXES or (word in CLAUSES and before.mark == "{") else "name"


def _check_call(query: Query, at: int) -> None:
    if query[at].kind != "name":
        if query[at].mark == "CALL" and query[at + 1].kind != "name" and query[at + 1].mark not in ("{", "("):
            raise _refusal("CALL")
        if query[at].kind == "property" and query[at + 1].mark == "(":
            raise _refusal(f"{query[at].written}()")
        return
    end = at + 1
    while query[end].mark == "." and query[end + 1].kind == "property":
        end += 2
    is_procedure = query[at - 1].mark == "CALL"
    if is_procedure or query[end].mark == "(":
        name = ".".join(token.name for token in query.tokens[at:end:2])
        if name.upper() not in (PROCEDURES if is_procedure else FUNCTIONS):
            raise _refusal(name, "procedure" if is_procedure else "function")
        for token in query.tokens[at:end:2]:
            token.kind = "function"


def _refusal(word: str, kind: str = "") -> RefusedError:
    if word.upper() in WRITING_WORDS:
        return RefusedError(f"{word.upper()} is refused: the graph is read-only. Use MATCH ... RETURN.")
    if kind:
        return RefusedError(f"The {kind} {word} is refused: it is not known to only read. Do without it.")
    return RefusedError(
        f"{word[:40]!r} is refused: it is no keyword known to read in that place. A query is made of MATCH, "
        "OPTIONAL MATCH, WHERE, WITH, UNWIND, RETURN, ORDER BY, SKIP, LIMIT and UNION."
    )
