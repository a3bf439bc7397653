"""Find a guarded query's nodes and relationships, and what each variable is known to be."""

from dataclasses import dataclass, field

from .tokens import Query
from .vocabulary import CLAUSES

_CLAUSE_ENDS = (*CLAUSES, "UNION")


@dataclass(frozen=True)
class Element:
    """A node or a relationship, as a pattern writes it."""

    is_node: bool
    variable: str = ""
    names: tuple[str, ...] = ()  # labels or types
    span: tuple[int, int] = (0, 0)  # of the names, with their colon
    operators: frozenset[str] = frozenset()  # between the names: `|`, `&`, `:`, `!`, `%`, brackets

    @property
    def certain_names(self) -> tuple[str, ...]:
        """It has at least one of these; nothing is certain after a negation or a wildcard."""
        return () if self.operators & {"!", "%"} else self.names


@dataclass(frozen=True)
class Hop:
    left: Element
    relationship: Element
    right: Element
    start: int  # the arrow's first token
    end: int  # the right node's bracket
    direction: str  # `>`, `<` or neither
    star: int | None  # where a variable length begins


@dataclass
class Patterns:
    elements: list[Element] = field(default_factory=list)  # as written
    hops: list[Hop] = field(default_factory=list)  # their nodes carry labels given earlier
    tests: list[Element] = field(default_factory=list)  # `n:Label` in an expression
    properties: list[tuple[Element, str]] = field(default_factory=list)


def patterns_in(query: Query) -> Patterns:
    found = Patterns()
    _walk(query, 0, {}, found)
    return found


def starts_pattern(query: Query, at: int) -> bool:
    return _node(query, at) is not None and _arrow(query, query.closing[at] + 1) is not None


def declared(query: Query) -> list[Element]:
    """Every element of a pattern, however deep, and no `(x)` or `(x {.name})` that is a value in brackets."""
    found, reached = [], set()
    for at in sorted(query.closing):
        if node := _node(query, at):
            bracket, end = _arrow(query, query.closing[at] + 1) or (None, None)
            found += [node] if end or at in reached or _is_matched(query, at) else []
            found += [_element(query, bracket + 1, is_node=False)] if bracket else []
            reached.add(end)
    return found


def _is_matched(query: Query, at: int) -> bool:
    """Whether it is among the patterns of a MATCH, a sub-query or a comprehension."""
    opening, after = query.around.get(at, -1), query.closing[at] + 1
    earlier = [query[before] for before in query.level(opening + 1) if before < at]
    if marks := [token.mark for token in earlier if token.kind == "keyword" or token.mark == ":"]:
        return marks[-1] in ("MATCH", "SHORTEST")
    if query[opening].mark == "[":
        is_first = at == opening + 1 or query[at - 1].mark == "="
        return is_first and query[after].mark in ("|", "WHERE") and query[after + 1].mark != "|"
    return query[opening].mark == "{" or (query[opening].mark == "(" and _is_matched(query, opening))


def _walk(query: Query, start: int, scope: dict[str, Element | None], found: Patterns) -> None:
    """Read one level of brackets. A variable maps to None once it may be anything."""
    kept: set[str] | None = None
    for at in query.level(start):
        token, after = query[at], query[at + 1]
        if token.mark in _CLAUSE_ENDS and query[at - 1].mark not in ("STARTS", "ENDS"):
            if kept is not None:
                scope = {name: element for name, element in scope.items() if name in kept}
            kept = set() if token.mark == "UNION" else _projected(query, at) if token.mark == "WITH" else None
        elif token.kind == "name":
            if query[at - 1].mark == "AS" or after.mark == "IN":
                scope[token.name] = None
            elif after.mark == "." and (element := scope.get(token.name)):
                found.properties.append((element, query[at + 2].name))
            elif after.mark == ":" and not (
                query[start - 1].mark == "{" and query[at - 1].mark in ("{", ",")
            ):
                # In a comprehension, a bar ends the condition.
                stop = query.find(at, "|") if query[start - 1].mark == "[" else None
                found.tests.append(_element(query, at, is_node=True, stop=stop))
        elif (node := _node(query, at)) and (_is_in_pattern(query, at) or not node.names):
            known = _bind(query, node, scope, found)
            if arrow := _arrow(query, query.closing[at] + 1):
                _add_hop(query, known, query.closing[at] + 1, *arrow, scope, found)
        elif at in query.closing and not (token.mark == "[" and _is_in_arrow(query, at)):
            is_apart = token.mark == "{" and query[at - 1].mark in ("CALL", ")")
            _walk(query, at + 1, {} if is_apart else dict(scope), found)


def _projected(query: Query, at: int) -> set[str] | None:
    """The variables that outlive a WITH; None for all."""
    start = at + 1 + (query[at + 1].mark == "DISTINCT")
    items = query.items(start, query.find(start, *_CLAUSE_ENDS, "WHERE", "ORDER", "SKIP", "LIMIT"))
    return None if query[start].mark == "*" else {query[end - 1].name for _, end in items}


def _bind(query: Query, element: Element, scope: dict[str, Element | None], found: Patterns) -> Element:
    found.elements.append(element)
    earlier = scope.setdefault(element.variable, element) if element.variable else None
    known = element if element.names or earlier is None else earlier
    if query[braces := query.find(element.span[1], "{", "WHERE")].mark == "{":
        keys = query.items(braces + 1, query.closing[braces])
        found.properties += [(known, query[key].name) for key, _ in keys]
    return known


def _add_hop(
    query: Query,
    left: Element,
    start: int,
    bracket: int | None,
    end: int,
    scope: dict[str, Element | None],
    found: Patterns,
) -> None:
    relationship, star = Element(is_node=False), None
    if bracket is not None:
        relationship = _element(query, bracket + 1, is_node=False)
        _bind(query, relationship, scope, found)
        star = relationship.span[1] if query[relationship.span[1]].mark == "*" else None
    right = _element(query, end + 1, is_node=True)
    right = right if right.names else scope.get(right.variable) or right
    heads = {query[start].mark, query[end - 1].mark} - {"-"}
    found.hops.append(
        Hop(left, relationship, right, start, end, heads.pop() if len(heads) == 1 else "", star)
    )


def _node(query: Query, at: int) -> Element | None:
    if query[at].mark != "(" or query[at - 1].kind == "function":
        return None
    node = _element(query, at + 1, is_node=True)
    after = query[node.span[1]]
    return node if after.mark in (")", "{", "WHERE") or after.kind == "parameter" else None


def _is_in_pattern(query: Query, at: int) -> bool:
    """`(n:Label)` is a node, unless it stands alone in a condition."""
    is_condition = query[at - 1].mark in ("WHERE", "AND", "OR", "XOR", "NOT", "WHEN")
    return not is_condition or starts_pattern(query, at)


def _is_in_arrow(query: Query, at: int) -> bool:
    return query[at - 1].mark == "-" and query[query.closing[at] + 1].mark == "-"


def _arrow(query: Query, at: int) -> tuple[int | None, int] | None:
    """Where its square bracket opens, if it has one, and where the next node does."""
    at += query[at].mark == "<"
    bracket = at + 1 if query[at + 1].mark == "[" else None
    dash = at + 1 if bracket is None else query.closing[bracket] + 1
    end = dash + 1 + (query[dash + 1].mark == ">")
    return (bracket, end) if query[at].mark == query[dash].mark == "-" and _node(query, end) else None


def _element(query: Query, at: int, is_node: bool, stop: int | None = None) -> Element:
    variable = query[at].name if query[at].kind == "name" else ""
    start = end = at + bool(variable)
    while query[start].mark == ":" and end != stop:
        if query[end].mark == "(":
            end = query.closing[end]
        elif query[end].mark not in (":", "|", "&", "!", "%") and query[end].kind != "name":
            break
        end += 1
    tokens = query.tokens[start + 1 : end]
    names = tuple(token.name for token in tokens if token.kind == "name")
    return Element(is_node, variable, names, (start, end), frozenset(token.mark for token in tokens) - {""})
