"""Read a question as a look-up. A reading counts only if it explains every word."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

from ...core.language.detection import detect_language
from ..database import Database
from ..linking.lexicon import Lexicon, lexicon_of
from ..linking.values import Mention, mentions_in, names_a_person
from ..linking.words import (
    OPERATIONS,
    Token,
    answers_who,
    composed,
    is_of_people,
    naming_columns,
    own_words,
    singulars,
    tokens_of,
)
from ..schema import Column, Table
from .edges import Edge, edges_from, is_actor
from .wording import counting_words, is_form_of, is_plain, may_be_translated, translate_noun, translate_verb

# Find the rows that a question calls by name.


_CALLED = frozenset({"named", "called", "titled", "chamado", "chamada", "intitulado"})
_LINKING = _CALLED | {"the", "of", "de", "do", "da"}


class Anchor(NamedTuple):
    span: range
    table: Table
    # By column; two, for a first and a last name. Each has the stored spellings, as 'Luís' and 'Luis'.
    names: dict[str, list[str]]


def anchors_in(mentions: Sequence[Mention], lexicon: Lexicon) -> list[Anchor]:
    single = [anchor for mention in mentions for anchor in _anchors(mention, lexicon)]
    return single + [
        Anchor(range(first.span.start, last.span.stop), first.table, first.names | last.names)
        for first, last in permutations(single, 2)
        if first.span.stop == last.span.start and first.table is last.table
        if first.names.keys() != last.names.keys()
    ]


def _anchors(mention: Mention, lexicon: Lexicon) -> list[Anchor]:
    if mention.form == "plural" or (mention.form == "short" and len({v.stored for v in mention.values}) > 1):
        return []
    found: dict[tuple[str, str], list[str]] = {}
    for value in mention.values:
        if mention.form == "short" and not names_a_person(value, lexicon):
            continue
        if table := lexicon.tables.get(value.table):
            columns = [*naming_columns(table), *_own_key(table, lexicon)]
            # Where the sample is partial, a first name may be someone else's too.
            if value.column in (c.name for c in columns) and (table.is_whole or mention.form == "whole"):
                found.setdefault((value.table, value.column), []).append(value.stored)
    anchors = [Anchor(mention.span, lexicon.tables[t], {c: stored}) for (t, c), stored in found.items()]
    return [anchor for anchor in anchors if not anchor.table.is_view] or anchors  # a view repeats a table


def _own_key(table: Table, lexicon: Lexicon) -> list[Column]:
    keys = [column for column in table.columns if column.is_key]
    borrowed = {own for link in lexicon.links if link.start == table.name for own, _ in link.keys}
    return keys if len(keys) == 1 and keys[0].name not in borrowed else []


def introduces(tokens: Sequence[Token], at: int, anchor: Anchor) -> bool:
    """Whether a word says what kind of thing the row is: "the city of Rio", and not "the cities of Rio"."""
    if at >= anchor.span.stop:
        return at == anchor.span.stop and not is_plural(tokens[at])
    between = {token.word for token in tokens[at + 1 : anchor.span.start]}
    return between <= _LINKING and (not is_plural(tokens[at]) or bool(between & _CALLED))


def is_plural(token: Token) -> bool:
    return len(singulars(token.word)) > 1 and not token.text.endswith(("ss", "ís", "us"))


# Find the columns that some words of a question ask for.


_AND = ("and", "e")
# The rest of a name says more than these: "email" asks for `email_address`, and "hired" for `hire_date`.
_GENERIC = frozenset({"date", "data", "address", "number", "numero", "year"})


def asked_columns(
    words: Mapping[int, str], table: Table, tokens: Sequence[Token]
) -> tuple[Column, ...] | None:
    """None if a word is left over, or fits several columns. "And" and commas part one from the next."""
    groups: list[list[str]] = [[]]
    for at, word in words.items():
        has_comma = at - 1 in words and tokens[at].start - tokens[at - 1].end > 1
        if word in _AND or has_comma:
            groups.append([])
        if word not in _AND:
            groups[-1].append(word)
    if words and not groups[-1]:
        return None
    found = [_column(group, table) for group in groups if group]
    return tuple(column for column in found if column) if all(found) else None


def _column(words: list[str], table: Table) -> Column | None:
    if len(words) > 1 and words[-1] == "number":  # "phone number"
        spelled_out = _fitting(words, table)
        return spelled_out or next((c for c in [_fitting(words[:-1], table)] if c and c.kind == "text"), None)
    return _fitting(words, table)


def _fitting(words: list[str], table: Table) -> Column | None:
    whole, partial = [], []
    for column in table.columns:
        own = own_words(column, table)
        if own and all(any(is_form_of(word, part) for part in own) for word in words):
            missing = [part for part in own if not any(is_form_of(word, part) for word in words)]
            head = next((part for part in reversed(own) if part not in _GENERIC), own[-1])
            if not missing:
                whole.append(column)
            elif head not in missing and set(missing) <= _GENERIC | {"unit"} and not set(words) & OPERATIONS:
                partial.append(column)
    fitting = whole or partial
    return fitting[0] if len(fitting) == 1 else None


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
