"""Let through one Cypher statement, made only of words that are known to read.

Cypher has no reserved words, so the guard tells a word's role from its place. Where a value is expected, the
word is a name. After a value, it must be one of the keywords listed here.
"""

from ...core import QueryError
from .parsing import CLAUSES, Query, backticked


def _words(text: str) -> frozenset[str]:
    return frozenset(text.upper().split())


# These two sets are the keywords that may follow a value. A closing word needs no value after it.
CLOSING_WORDS = _words("asc ascending desc descending end")
JOINING_WORDS = _words(
    """where order by skip offset limit union yield as and or xor not in is starts ends contains
    when then else shortest"""
)
PREFIXES = _words("not distinct case")
SECOND_WORDS = {
    "ORDER": _words("by"),
    "STARTS": _words("with"),
    "ENDS": _words("with"),
    "CASE": _words("when"),
    "OPTIONAL": _words("match call"),
    "UNION": CLAUSES | {"ALL"},
    "ALL": CLAUSES,
}
# The guard is safe even if this list is incomplete. It only words the refusal and picks names to quote.
WRITING_WORDS = _words(
    """create merge set remove delete detach nodetach foreach insert load copy export import drop alter
    attach install use show terminate grant deny revoke begin commit rollback checkpoint transactions"""
)

PROCEDURES = _words(
    """db.labels db.relationshipTypes db.propertyKeys db.schema.visualization db.schema.nodeTypeProperties
    db.schema.relTypeProperties db.index.fulltext.queryNodes db.index.fulltext.queryRelationships
    db.index.vector.queryNodes db.index.vector.queryRelationships"""
)
_NEO4J_FUNCTIONS = """
    avg collect count max min percentileCont percentileDisc stDev stDevP sum
    all any exists isEmpty none single shortestPath allShortestPaths shortest
    char_length character_length coalesce elementId endNode head id last length nullIf properties randomUUID
    size startNode timestamp type valueType toBoolean toBooleanOrNull toFloat toFloatOrNull toInteger
    toIntegerOrNull toString toStringOrNull toBooleanList toFloatList toIntegerList toStringList
    keys labels nodes range reduce relationships reverse tail
    abs ceil floor isNaN rand round sign e exp log log10 sqrt acos asin atan atan2 cos cot degrees haversin pi
    radians sin tan btrim left lower ltrim normalize replace right rtrim split substring toLower toUpper trim
    upper date datetime localdatetime localtime time duration date.truncate datetime.truncate
    localdatetime.truncate datetime.fromEpoch datetime.fromEpochMillis duration.between duration.inDays
    duration.inMonths duration.inSeconds point point.distance point.withinBBox vector.similarity.cosine
    vector.similarity.euclidean"""
_LADYBUG_FUNCTIONS = """
    cast label concat contains starts_with ends_with string_split levenshtein regexp_matches regexp_extract
    regexp_replace greatest least ifnull pow ln current_date current_timestamp date_part date_trunc make_date
    interval dayname monthname last_day list_contains list_concat list_distinct list_filter list_transform
    list_reduce list_sort list_reverse list_sum list_min list_max list_to_string"""
# Lastro needs no APOC, but a server may have it, and these only compute on their arguments.
_APOC_FUNCTIONS = """
    apoc.coll.toSet apoc.coll.sort apoc.coll.flatten apoc.coll.sum apoc.coll.avg apoc.coll.min apoc.coll.max
    apoc.text.join"""
FUNCTIONS = _words(_NEO4J_FUNCTIONS + _LADYBUG_FUNCTIONS + _APOC_FUNCTIONS)

# Neo4j or ladybug accepts these as names only in backticks.
RESERVED = (CLAUSES | CLOSING_WORDS | JOINING_WORDS | PREFIXES | WRITING_WORDS) | _words(
    """acyclic all any cast column commit_skip_checkpoint dbtype default exists glob group headers hint join
    macro multi_join none on only primary profile rollback_skip_checkpoint single table trail wshortest"""
)
LITERALS = _words("null true false")


class RefusedError(QueryError):
    """The query may do more than read."""


def guarded(text: str) -> Query:
    """Split a query into tokens and mark its keywords, properties and functions, or refuse it."""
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
        if token.mark == "*":  # multiplication, or the value in `RETURN *`
            after_value = not after_value
        else:
            after_value = not token.mark or token.mark in CLOSING_WORDS or token.mark in ")]}"
    for at in range(len(query)):
        _check_call(query, at)
    return query


def disarm(query: Query) -> None:
    """Remove comments and quote names that look like clauses, so no engine reads the query differently."""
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
    """If a function or procedure is called here, refuse it unless it is known only to read."""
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
