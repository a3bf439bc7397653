"""Which labels and properties are hidden, and the refusal of a query that names one."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...core import QueryError, Settings
from ..secret_names import is_secret
from .keywords import CLAUSES
from .parsing import Query, backticked, declared, patterns_in


def is_hidden(name: str, settings: Settings) -> bool:
    return is_secret(name) and name.lower() not in map(str.lower, settings.graph_unhidden)


def check_secrets(query: Query, parameters: Mapping[str, Any], settings: Settings) -> None:
    """By the name alone, so the refusal does not tell whether the graph holds it."""
    labels = [name for each in declared(query) if each.is_node for name in each.names]
    for name in (*labels, *_properties(query), *_keys(parameters.values())):
        if is_hidden(name, settings):
            raise QueryError(
                f"{backticked(name)} is refused: a name like a secret's is hidden, "
                "unless `graph_unhidden` lists it."
            )


def _properties(query: Query) -> Iterator[str]:
    for at, token in enumerate(query):
        if token.kind == "property":
            yield token.name
        elif token.mark == "{" and query[at + 2].mark == ":":
            yield from (query[key].name for key, _ in query.items(at + 1, query.closing[at]))
        elif token.kind == "string" and query[at + 1].mark == "]" and is_subscript(query, at - 1):
            yield token.written[1:-1]


def is_subscript(query: Query, at: int) -> bool:
    before = query[at - 1]
    follows_value = before.kind in ("name", "property", "parameter") or before.mark in (")", "]", "}", "END")
    return query[at].mark == "[" and follows_value


def _keys(values: Any) -> Iterator[str]:
    """A map that is given whole can be compared with a node's."""
    for value in values:
        if isinstance(value, Mapping):
            yield from map(str, value)
            yield from _keys(value.values())
        elif isinstance(value, list | tuple):
            yield from _keys(value)


# Find where a query could read a property without naming it.
#
# Nodes, relationships and paths are wholes, and so are lists and maps of them. A whole may be passed on,
# counted, compared and returned, since secrets are taken out of the rows. Anything else may show them.


_TESTING = {"ALL", "ANY", "NONE", "SINGLE"}
_MEASURING = {"COUNT", "ID", "ELEMENTID", "LABELS", "TYPE", "LENGTH", "SIZE", "EXISTS", "ISEMPTY", *_TESTING}
_PATHS = {"SHORTESTPATH", "ALLSHORTESTPATHS"}
_CARRYING = {"COLLECT", "COALESCE", "HEAD", "LAST", "TAIL", "REVERSE", "PROPERTIES", "RELATIONSHIPS"}
_CARRYING |= {"NODES", "STARTNODE", "ENDNODE", *_PATHS}
_COMPARING = {"=", "<>", "!=", "IS", "IN"}
_BESIDE = {*"([{,:|}])", "", "AS", "DISTINCT", "ORDER", "BY", "ASC", "DESC", "SKIP", "LIMIT", "UNION"}
_BESIDE |= {"WHERE", "AND", "OR", "XOR", "NOT", "WHEN", *CLAUSES, *_COMPARING}
_PAIRS = {"||", "=~", "<>", "<=", ">=", "STARTSWITH", "ENDSWITH"}  # operators of two tokens
_NO_VARIABLES = {"NULL", "TRUE", "FALSE"}

Span = tuple[int, int]  # both ends included


class _ExposedError(Exception):
    pass


def exposure(query: Query) -> str | None:
    """The first expression that could, as it is written."""
    try:
        _Wholes(query).follow()
    except _ExposedError as error:
        return str(error)
    return None


class _Wholes:
    """Scopes are not told apart, and a variable is a whole unless it is seen to be given something else."""

    def __init__(self, query: Query) -> None:
        self._query, elements = query, declared(query)
        names = [at for at, token in enumerate(query) if token.kind == "name"]
        given = {at for at in names if query[at - 1].mark == "AS" or self._is_local(at)}
        paths = {at for at in set(names) - given if self._may_name_path(at)}
        written = {at for each in elements for at in range(each.span[0] - 1, each.span[1])}
        written |= {test.span[0] + 1 for test in patterns_in(query).tests}
        self._uses = [at for at in sorted(set(names) - given - paths - written) if self._is_read(at)]
        self._names = {query[at].name for at in self._uses} - {query[at].name for at in given}
        self._names |= {each.variable for each in elements} | {query[at].name for at in paths}
        self._keys: set[str] = set()  # under which a map holds a whole

    def follow(self) -> None:
        query, known = self._query, -1
        paths = [(at - 1, end) for at, end in query.closing.items() if self._called(at) in _PATHS]
        while known < (known := len(self._names) + len(self._keys)):
            for span in paths + [(at, at) for at in self._uses if query[at].name in self._names]:
                while span:
                    span = self._outer(*span)

    def _is_read(self, at: int) -> bool:
        word, after = self._query[at].written.upper(), self._query[at + 1].mark
        return after != ":" and word not in _NO_VARIABLES and not (after == "{" and word in _MEASURING)

    def _is_local(self, at: int) -> bool:
        """The `x` of `[x IN list]` or `any(x IN list ...)`, or the running value of reduce()."""
        query, opening = self._query, self._query.around.get(at, -1)
        if self._called(opening) == "REDUCE":
            return query[at - 1].mark in ("(", ",") and query[at + 1].mark in ("=", "IN")
        iterates = query[opening].mark == "[" or self._called(opening) in _TESTING
        return iterates and at == opening + 1 and query[at + 1].mark == "IN"

    def _may_name_path(self, at: int) -> bool:
        query = self._query
        opens = query[at + 2].mark == "(" or query[at + 2].kind == "function"
        is_assigned = query[at + 1].mark == "=" and query[at + 2].mark != "~"
        return is_assigned and (query[at - 1].mark == "MATCH" or (opens and query[at - 1].mark in [*",([{"]))

    def _called(self, opening: int) -> str:
        name = self._query[opening - 1]
        return name.name.upper() if name.kind == "function" and self._query[opening].mark == "(" else ""

    def _outer(self, start: int, end: int) -> Span | None:
        """The larger whole that this one is part of, if any."""
        query, opening = self._query, self._query.around.get(start, -1)
        before, after = self._operator(start - 1, start - 2), self._operator(end + 1, end + 1)
        if before == "CALL":
            return None
        if after == "." and query[end + 2].kind == "property":
            return (start, end + 2) if query[end + 2].name in self._keys else None
        if after == "{":
            return start, query.closing[end + 1]
        if is_subscript(query, end + 1):
            return self._subscripted(start, end + 1)
        is_tested = before in _COMPARING - {"IN"} and after == "THEN"
        if before not in _BESIDE or (
            after not in _BESIDE and not is_tested and (before, after) != ("IN", "THEN")
        ):
            raise _ExposedError(query.text(max(0, start - 1), end + 2))
        if self._is_local(start - 2):
            self._names.add(query[start - 2].name)
            if before == "=" or (query[opening].mark == "[" and query[query.find(start, "|")].mark != "|"):
                return self._enclosing(start, opening)
        if {before, after} & _COMPARING:
            return None
        if after == "AS":
            self._names.add(query[end + 2].name)
        return self._enclosing(start, opening) if opening >= 0 else None

    def _operator(self, at: int, first: int) -> str:
        """What stands at `at`, which may be half of the pair that starts at `first`."""
        pair, token = self._query[first].mark + self._query[first + 1].mark, self._query[at]
        return pair if pair in _PAIRS else token.mark or token.written

    def _subscripted(self, start: int, opening: int) -> Span | None:
        query, closing = self._query, self._query.closing[opening]
        inner = [query[at] for at in query.level(opening + 1)][:-1]
        if [token.kind for token in inner] == ["string"] and "\\" not in inner[0].written:
            return (start, closing) if inner[0].written[1:-1] in self._keys else None
        marks = {token.mark for token in inner}
        is_number = [token.kind for token in inner] == ["number"] or {"-"} <= marks <= {"", "-", "("}
        if ".." not in marks and not is_number:
            raise _ExposedError(query.text(start, closing + 1))
        return start, closing

    def _enclosing(self, start: int, opening: int) -> Span | None:
        query, closing, called = self._query, self._query.closing[opening], self._called(opening)
        if called in _MEASURING:
            return None
        if called and (called not in _CARRYING or query[opening - 2].mark == "."):
            raise _ExposedError(query.text(opening - 1, closing + 1))
        if query[opening].mark != "{":
            return opening - bool(called), closing
        if query[query.find(opening + 1, "RETURN")].mark == "RETURN" or query[opening + 1].mark in CLAUSES:
            return None  # a sub-query, of which only COLLECT gives values, and that is a whole already
        self._keys.add(query[start - 2 if query[start - 1].mark == ":" else start].name)
        return opening - (query[opening - 1].kind == "name"), closing
