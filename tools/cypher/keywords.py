"""The words of Cypher that are known to read, in Neo4j and in ladybug."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.upper().split())


CLAUSES = _words("match optional with unwind return call")
# What may follow a value, and of those, what is itself followed by no value.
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
# No rule depends on this list being whole: it words the refusal, and picks the names to quote.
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

# Names that one engine or the other takes only in backticks.
RESERVED = (CLAUSES | CLOSING_WORDS | JOINING_WORDS | PREFIXES | WRITING_WORDS) | _words(
    """acyclic all any cast column commit_skip_checkpoint dbtype default exists glob group headers hint join
    macro multi_join none on only primary profile rollback_skip_checkpoint single table trail wshortest"""
)
LITERALS = _words("null true false")
