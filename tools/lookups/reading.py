"""Read a question as a look-up. A reading counts only if it explains every word."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...core.language import detect_language
from ..database import Database
from ..linking.lexicon import Lexicon, lexicon_of
from ..linking.names import naming_columns, singulars
from ..linking.question import Token, composed, tokens_of
from ..linking.values import mentions_in
from ..schema import Column, Table
from .anchors import Anchor, anchors_in, introduces
from .columns import asked_columns
from .edges import Edge, edges_from, is_actor
from .wording import counting_words, is_form_of, is_plain, may_be_translated, translate_noun, translate_role

_MOST_WORDS, _MOST_TRANSLATED = 30, 4
_SIGNS = frozenset("<>=≠≤≥%*~")
_KINDS = {"when": ("date", "number"), "quando": ("date", "number"), "where": ("text",), "onde": ("text",)}
_JOINING = frozenset({"and", "e", "number", "numero", *_KINDS})
_RELATING = frozenset(
    {"in", "at", "from", "by", "with", "to", "has", "have", "em", "na", "no", "com", "por", "tem"}
)

Words = dict[int, str]  # by their place in the question, spelled as the schema spells them


@dataclass(frozen=True)
class Reading:
    """A table's count; with an anchor, that row's facts; with an edge too, its neighbours in `table`."""

    table: Table
    anchor: Anchor | None = None
    columns: tuple[Column, ...] = ()
    edge: Edge | None = None


def read_question(question: str, database: Database) -> Reading | None:
    tokens, lexicon = tokens_of(question), lexicon_of(database)
    if len(tokens) > _MOST_WORDS or _SIGNS & set(composed(question)):
        return None
    language = detect_language(question)
    content = {at: token.word for at, token in enumerate(tokens) if not is_plain(tokens, at, language)}
    anchors = list(anchors_in(mentions_in(question, database), lexicon))

    readings = list(_counts(tokens, content, lexicon))
    for anchor in anchors:
        words = {at: word for at, word in content.items() if at not in anchor.span}
        rivals = {other.table.name for other in anchors if other.span == anchor.span} - {anchor.table.name}
        if (translated := _translated(tokens, words, lexicon, anchor)) is not None:
            readings += _around(anchor, tokens, translated, rivals, lexicon)
    return readings[0] if len(readings) == 1 else None


def _translated(tokens: list[Token], words: Words, lexicon: Lexicon, anchor: Anchor | None) -> Words | None:
    """None if a word means nothing in this schema."""
    edges = list(edges_from(anchor.table.name, lexicon)) if anchor else []
    roles = sorted({word for edge in edges for word in edge.role})
    unknown = [at for at, word in words.items() if not (lexicon.spelled_like(word) or word in _JOINING)]
    if len(unknown) > _MOST_TRANSLATED or not all(may_be_translated(tokens[at]) for at in unknown):
        return None
    translated = dict(words)
    for at in unknown:
        found = None
        if roles:
            thing = " ".join(lexicon.words_of(next(e for e in edges if e.role).steps[-1].link.end))
            found = translate_role(tokens[at], roles, thing, lexicon)
        if not (found := found or translate_noun(tokens[at], lexicon)):
            return None
        translated[at] = found
    return translated


def _counts(tokens: list[Token], content: Words, lexicon: Lexicon) -> Iterator[Reading]:
    counting = counting_words(tokens)
    words = {at: word for at, word in content.items() if at not in counting}
    # "How many people are you with?" and "how many orders for me?" are no plain counts.
    after = {token.word for token in tokens[max(words, default=0) + 1 :]}
    if not counting or not words or after & {"me", "i", "you", "us", "with", "by", "for", "to", "from", "a"}:
        return
    if translated := _translated(tokens, words, lexicon, None):
        for table in lexicon.schema.tables:
            name = lexicon.words_of(table.name)
            glued = singulars("".join(translated.values())) & singulars("".join(name))
            if glued or (len(name) == len(translated) and _naming(translated, name) == translated.keys()):
                yield Reading(table)


def _naming(words: Words, name: Sequence[str]) -> set[int]:
    """The places of the words that spell out a table's whole name; none, if a part is missing."""
    found = [{at for at, word in words.items() if singulars(word) & singulars(part)} for part in name]
    return set().union(*found) if all(len(places) == 1 for places in found) else set()


def _around(
    anchor: Anchor, tokens: list[Token], words: Words, rivals: set[str], lexicon: Lexicon
) -> Iterator[Reading]:
    """`rivals` are the other tables that have a row of the same name."""
    name = lexicon.words_of(anchor.table.name)
    kind = [at for at, word in words.items() if any(singulars(word) & singulars(part) for part in name)]
    is_introduced = bool(kind) and introduces(tokens, kind[-1], anchor)
    if is_introduced:
        words = {at: word for at, word in words.items() if at not in kind[-len(name) :]}

    kinds = next((_KINDS[word] for word in words.values() if word in _KINDS), None)
    rest = {at: word for at, word in words.items() if word not in _KINDS}
    columns = asked_columns(rest, anchor.table, tokens)
    if columns is not None and (not kinds or (len(columns) == 1 and columns[0].kind in kinds)):
        naming = {column.name for column in naming_columns(anchor.table)}
        # "Who is in Rio?" and "names in Rio" ask for something other than Rio's own row.
        is_idle = not columns and any(t.word in _RELATING for t in tokens[: anchor.span.start][-2:])
        is_echo = bool(columns) and {column.name for column in columns} <= naming & {
            v.column for v in anchor.values
        }
        if not is_idle and not is_echo:
            yield Reading(anchor.table, anchor, columns)

    for edge in edges_from(anchor.table.name, lexicon):
        may_be_another = bool(rivals - {edge.target}) and not is_introduced
        if _follows(edge, anchor, tokens, words, lexicon, needs_role=may_be_another):
            yield Reading(lexicon.tables[edge.target], anchor, edge=edge)


def _follows(
    edge: Edge, anchor: Anchor, tokens: list[Token], words: Words, lexicon: Lexicon, *, needs_role: bool
) -> bool:
    target = lexicon.tables[edge.target]
    role = [at for at, word in words.items() if any(is_form_of(word, part) for part in edge.role)]
    has_role = bool(role) and all(any(is_form_of(words[at], part) for at in role) for part in edge.role)
    if role and not has_role:
        return False
    if has_role and edge.origin_acts not in (None, is_actor(tokens, anchor.span, role[-1])):
        return False

    rest = {at: word for at, word in words.items() if at not in role}
    name = lexicon.words_of(target.name)
    shorter = [word for word in name if not _naming({0: word}, lexicon.words_of(anchor.table.name)[-1:])]
    named = _naming(rest, name) or _naming(rest, shorter)
    if not has_role and (needs_role or not named or target is anchor.table):
        return False
    columns = asked_columns({at: word for at, word in rest.items() if at not in named}, target, tokens)
    return columns is not None and set(columns) <= set(naming_columns(target))
