"""Read a question as a look-up. A reading counts only if it explains every word."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ...core.language import detect_language
from ..database import Database
from ..linking.lexicon import Lexicon, lexicon_of
from ..linking.names import naming_columns, singulars
from ..linking.people import answers_who, is_of_people
from ..linking.question import Token, composed, tokens_of
from ..linking.values import mentions_in
from ..schema import Column, Table
from .anchors import Anchor, anchors_in, introduces, is_plural
from .columns import asked_columns
from .edges import Edge, edges_from, is_actor
from .wording import counting_words, is_form_of, is_plain, may_be_translated, translate_noun, translate_verb

_MOST_WORDS, _MOST_TRANSLATED = 30, 4
_SIGNS = frozenset("<>=≠≤≥%*~")
_KINDS = {"when": ("date", "number"), "quando": ("date", "number"), "where": ("text",), "onde": ("text",)}
_JOINING = frozenset({"and", "e", "number", "numero", *_KINDS})
_RELATING = frozenset(
    """in on at for from by with to has have does did are were em na no nas nos com para por pelo pela tem
    esta estao sao fica ha all todos todas""".split()  # noqa: SIM905
)
_WHO = frozenset({"who", "whom", "quem"})
_WITHIN = frozenset({"in", "on", "em", "no", "na"})

Words = dict[int, str]  # by their place in the question, spelled as the schema spells them


@dataclass(frozen=True)
class Reading:
    """A table's count; with an anchor, that row's facts; with an edge too, its neighbours in `table`."""

    table: Table
    anchor: Anchor | None = None
    columns: tuple[Column, ...] = ()
    edge: Edge | None = None
    called: str = ""  # the question's own words for the rows of `table`


def read_question(question: str, database: Database) -> Reading | None:
    tokens, lexicon = tokens_of(question), lexicon_of(database)
    if len(tokens) > _MOST_WORDS or _SIGNS & set(composed(question)):
        return None
    language = detect_language(question)
    content = {at: token.word for at, token in enumerate(tokens) if not is_plain(tokens, at, language)}
    anchors = anchors_in(mentions_in(question, database), lexicon)

    readings = list(_counts(tokens, content, lexicon))
    for anchor in anchors:
        words = {at: word for at, word in content.items() if at not in anchor.span}
        rivals = {other.table.name for other in anchors if other.span == anchor.span} - {anchor.table.name}
        if (translated := _translated(tokens, words, lexicon, anchor)) is not None:
            readings += _around(anchor, tokens, translated, rivals, lexicon)
    return readings[0] if len(readings) == 1 else None


def _translated(tokens: list[Token], words: Words, lexicon: Lexicon, anchor: Anchor | None) -> Words | None:
    """None if a word means nothing in this schema."""
    unknown = [at for at, word in words.items() if not (lexicon.spelled_like(word) or word in _JOINING)]
    if len(unknown) > _MOST_TRANSLATED or not all(may_be_translated(tokens[at]) for at in unknown):
        return None
    translated = {at: _respelled(word, lexicon) for at, word in words.items()}
    for at in unknown:
        verb = translate_verb(tokens[at], anchor.table, lexicon) if anchor else None
        if not (found := verb or translate_noun(tokens[at], lexicon)):
            return None
        translated[at] = found
    return translated


def _respelled(word: str, lexicon: Lexicon) -> str:
    """Portuguese adds a vowel to many English nouns: "documentos", "artistas"."""
    bare = re.sub(r"(?:o|(?<=ist)a)s?$", "", word)
    is_known = not singulars(word).isdisjoint(lexicon.places.keys())
    return bare if not is_known and (bare in lexicon.places or f"{bare}s" in lexicon.places) else word


def _counts(tokens: list[Token], content: Words, lexicon: Lexicon) -> Iterator[Reading]:
    counting = counting_words(tokens)
    words = {at: word for at, word in content.items() if at not in counting}
    # "How many people are you with?" and "how many orders for me?" are no plain counts.
    after = {token.word for token in tokens[max(words, default=0) + 1 :]}
    if not counting or not words or after & {"me", "i", "you", "us", "with", "by", "for", "to", "from", "a"}:
        return
    if translated := _translated(tokens, words, lexicon, None):
        # A view named "invoices" may have a row for each of their lines.
        for table in (table for table in lexicon.schema.tables if not table.is_view):
            name = lexicon.words_of(table.name)
            glued = singulars("".join(translated.values())) & singulars("".join(name))
            if glued or (len(name) == len(translated) and _naming(translated, name) == translated.keys()):
                yield Reading(table, called=_as_typed(tokens, words))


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

    if (columns := _facts(anchor, tokens, words, lexicon)) is not None:
        yield Reading(anchor.table, anchor, columns)
    rivals = set() if is_introduced else rivals
    edges = [
        e
        for e in edges_from(anchor.table.name, lexicon)
        if _follows(e, anchor, tokens, words, rivals, lexicon)
    ]
    outside = {token.word for at, token in enumerate(tokens) if at not in anchor.span}
    if outside & _WITHIN and not words and outside & _WHO and not rivals:
        edges = [e for e in edges_from(anchor.table.name, lexicon) if _leads_to_members(e, lexicon)]
    elif outside & _WITHIN:
        edges = [edge for edge in edges if edge.is_belonging] or edges
    passed = {edge.steps[0].target for edge in edges if len(edge.steps) == 2}
    for edge in (edge for edge in edges if edge.target not in passed):
        called = _as_typed(tokens, _naming(words, lexicon.words_of(edge.target)))
        yield Reading(lexicon.tables[edge.target], anchor, edge=edge, called=called)


def _as_typed(tokens: list[Token], places: Iterable[int]) -> str:
    return " ".join(tokens[at].text.lower() for at in sorted(places))


def _leads_to_members(edge: Edge, lexicon: Lexicon) -> bool:
    return edge.is_belonging and not edge.steps[0].is_forward and is_of_people(lexicon.tables[edge.target])


def _facts(anchor: Anchor, tokens: list[Token], words: Words, lexicon: Lexicon) -> tuple[Column, ...] | None:
    """The columns asked for, which are none for "who is Ana?"."""
    kinds = next((_KINDS[word] for word in words.values() if word in _KINDS), None)
    columns = asked_columns({at: w for at, w in words.items() if w not in _KINDS}, anchor.table, tokens)
    if columns is None or (kinds and not (len(columns) == 1 and columns[0].kind in kinds)):
        return None
    outside = {token.word for at, token in enumerate(tokens) if at not in anchor.span}
    if outside & _WHO and not all(map(answers_who, columns)):
        return None
    # "Who is in Rio?" and "names in Rio" ask for something other than Rio's own row.
    if not columns:
        is_belonging = outside & _WHO and outside & {"of", "de", "do", "da", "s"}
        return None if is_belonging or outside & _RELATING else ()
    asked = {column.name for column in columns}
    # A foreign key is followed, since its number would tell the reader nothing.
    pointing = {own for link in lexicon.links if link.start == anchor.table.name for own, _ in link.keys}
    return None if asked <= anchor.names.keys() or asked & pointing else columns


def _follows(
    edge: Edge, anchor: Anchor, tokens: list[Token], words: Words, rivals: set[str], lexicon: Lexicon
) -> bool:
    target = lexicon.tables[edge.target]
    role = [at for at, word in words.items() if any(is_form_of(word, part) for part in edge.role)]
    if role and not all(any(is_form_of(words[at], part) for at in role) for part in edge.role):
        return False
    if role and edge.origin_acts not in (None, is_actor(tokens, anchor.span, role[-1])):
        return False

    rest = {at: word for at, word in words.items() if at not in role}
    name = lexicon.words_of(target.name)
    shorter = [word for word in name if not _naming({0: word}, lexicon.words_of(anchor.table.name)[-1:])]
    named = _naming(rest, name) or _naming(rest, shorter)
    if not role:
        if not named or target is anchor.table:
            return False
        # "Albums by Queen" are many, so Queen is no row that points to one album, such as a track.
        is_many = is_plural(tokens[max(named)])
        pointing = {link.start for link in lexicon.links if is_many and link.keys and link.end == target.name}
        if rivals - pointing - {target.name} or (is_many and edge.is_to_one):
            return False
    columns = asked_columns({at: word for at, word in rest.items() if at not in named}, target, tokens)
    return columns is not None and set(columns) <= set(naming_columns(target))
