"""The ways from a row to its neighbours, which of them a verb means, and who acts on whom along each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...core.language import VOCABULARIES, entry, listed, word_set
from ...core.text.terms import stem
from ..linking.lexicon import Lexicon, similarities
from ..linking.words import (
    DOER_ENDINGS,
    PAST_ENDINGS,
    SCHEMA_LANGUAGE,
    Token,
    name_words,
    naming_columns,
    singulars,
    with_other_endings,
)
from ..schema import Link, Table

BY, PREPOSITIONS = word_set("lookups.by"), word_set("lookups.prepositions")
_HAVING = word_set("lookups.having") | word_set("lookups.possessive")
_KEY_WORDS = word_set("schema_names.key")
_VERB_ENDINGS = (*PAST_ENDINGS, *word_set("word_forms.present"))
# The cosine that a verb's translation needs: in a question, or alone, or if the two are spelled alike. Then
# its lead over the next best. They were chosen by judgement, with the Movies questions in view.
_SAME_VERB, _SAME_ALONE, _COGNATE, _MARGIN = 0.95, 0.85, 0.8, 0.04


class Step(NamedTuple):
    """A foreign key or a relationship, followed in one direction."""

    link: Link
    is_forward: bool

    @property
    def target(self) -> str:
        return self.link.end if self.is_forward else self.link.start


class Edge(NamedTuple):
    """One way from a row to its neighbours."""

    steps: tuple[Step, ...]  # one, or two through a junction table
    role: tuple[str, ...]  # the words that name it, other than those of its ends: "directed"
    origin_acts: bool | None  # whether the named row is the one that directs or manages; None if unknown

    @property
    def target(self) -> str:
        return self.steps[-1].target

    @property
    def is_belonging(self) -> bool:
        """Whether this is what a bare "in" or "on" means, as MEMBER_OF is and LEADS is not."""
        return (
            len(self.steps) == 1
            and len(self.role) == 1
            and self.role[0] in word_set("schema_names.membership")
        )

    @property
    def is_to_one(self) -> bool:
        """Whether it leads to at most one row."""
        return all(step.is_forward and step.link.keys for step in self.steps)


def edges_from(origin: str, lexicon: Lexicon) -> Iterator[Edge]:
    for link in lexicon.links:
        for is_forward in (True, False):
            if (link.start if is_forward else link.end) == origin:
                step = Step(link, is_forward)
                yield Edge((step,), _role(_name(link), [link.end], lexicon), _start_acts(link) == is_forward)
                if not is_forward and link.keys:
                    yield from _through(step, lexicon)


def _through(first: Step, lexicon: Lexicon) -> Iterator[Edge]:
    """The edge that goes on through a junction table, if the first step led to one."""
    table = lexicon.tables[first.target]
    links = [link for link in lexicon.links if link.start == table.name]
    if len(links) != 2 or first.link.end == table.name or not _is_junction(table, links):
        return
    other = links[links[0] is first.link]
    steps = (first, Step(other, True))
    if other.end != first.link.end:
        yield Edge(steps, _role(table.name, [first.link.end, other.end], lexicon), None)
    else:
        # In likes(student_id, liked_id), the second column says what the first row is to the other.
        order = [column.name for column in table.columns]
        second = max(links, key=lambda link: order.index(link.keys[0][0]))
        yield Edge(
            steps, _role(_name(second), [second.end], lexicon), _start_acts(second) == (other is second)
        )


def _is_junction(table: Table, links: Sequence[Link]) -> bool:
    joining = {own for link in links for own, _ in link.keys}
    keys = {column.name for column in table.columns if column.is_key}
    others = {column.name for column in table.columns} - joining - keys
    return keys == joining or (len(others) <= 2 and not naming_columns(table))


def link_words(link: Link) -> list[str]:
    return [word for word in name_words(_name(link)) if word not in _KEY_WORDS]


def _name(link: Link) -> str:
    return link.name or link.keys[0][0]


def _role(name: str, ends: Sequence[str], lexicon: Lexicon) -> tuple[str, ...]:
    taken = {form for end in ends for word in lexicon.words_of(end) for form in singulars(word)} | _KEY_WORDS
    return tuple(word for word in lexicon.words_of(name) if taken.isdisjoint(singulars(word)))


def _start_acts(link: Link) -> bool:
    """Whether a link's start does what its name says: so for REPORTS_TO, but not for `manager_id`."""
    found = link_words(link) or [""]
    if found[-1] in BY or found[0] in _HAVING:
        return False
    if found[-1] in PREPOSITIONS or found[-1].endswith(_VERB_ENDINGS):
        return True
    return bool(link.name) and not found[-1].endswith(DOER_ENDINGS)


def is_actor(tokens: Sequence[Token], name: range, role: int) -> bool:
    """Whether the row named at `name` does what the word at `role` says.

    It does in "who does Ana manage?" and "who is managed by Ana?", and not in "who manages Ana?".
    """
    words = [token.word for token in tokens]
    after = set(words[role + 1 : role + 2])
    is_passive = bool(after & BY) or words[0] in BY
    if role < name.start:
        is_subject_last = words[0] in PREPOSITIONS | BY and words[1] in word_set("lookups.subject_last")
        return is_passive != is_subject_last
    if _HAVING & set(words[name.stop : role]):
        return False  # "Ana's manager"
    is_doer = any(form.endswith(DOER_ENDINGS) for form in singulars(words[role]))
    if is_doer and role == name.stop and not after:
        return False  # "Ana manager"
    return not is_passive


def translate_verb(token: Token, table: Table, lexicon: Lexicon) -> str | None:
    """The one word that means what this verb does, among a table's links and columns such as `released`."""
    owned = (word for column in table.columns for word in lexicon.words_of(column.name))
    objects = {word: table.name for word in owned if word.endswith(PAST_ENDINGS)}
    objects |= {word: e.steps[-1].link.end for e in edges_from(table.name, lexicon) for word in e.role}
    if doers := [word for word in objects if _is_doer(token.word, word)]:
        return doers[0] if len(doers) == 1 else None

    # The encoder tells verbs apart only in the past tense and beside their object, so we compare questions.
    typed, cosines = token.text.lower(), {}
    verbs = {
        code: min(with_other_endings(typed, "word_forms.participles", code), default=typed)
        for code in VOCABULARIES
    }
    for word, name in objects.items():
        thing = " ".join(lexicon.words_of(name))
        asked = [_who_did(verb, thing, language) for language, verb in verbs.items()]
        cosines[word] = similarities(asked, [_who_did(word, thing, SCHEMA_LANGUAGE)], lexicon.settings).max()
    if cognates := [word for word in objects if cosines[word] >= _COGNATE and _is_cognate(token.word, word)]:
        return cognates[0] if len(cognates) == 1 else None
    best = max(cosines, key=lambda word: cosines[word], default=None)
    if best is None or any(cosines[word] > cosines[best] - _MARGIN for word in objects if word != best):
        return None
    alone = similarities(list(verbs.values()), [best], lexicon.settings).max()
    return best if cosines[best] >= _SAME_VERB or alone >= _SAME_ALONE else None


def _who_did(verb: str, thing: str, language: str) -> str:
    return entry("lookups.who_did", language).format(verb=verb, thing=thing)


def _is_doer(word: str, verb: str) -> bool:
    """Whether a word names the one who does this, as "directors" does for "directed"."""
    root = stem(verb, SCHEMA_LANGUAGE).removesuffix("e")
    return any(root + ending in singulars(word) for ending in DOER_ENDINGS)


def _is_cognate(word: str, verb: str) -> bool:
    """Whether a word is another language's spelling of the schema's verb, as "atuou" is of "acted"."""
    for language in VOCABULARIES.keys() - {SCHEMA_LANGUAGE}:
        root = stem(verb, SCHEMA_LANGUAGE)
        for letters, respelt in entry("word_forms.english_spellings", language).items():
            root = root.replace(letters, respelt)
        if stem(word, language) in (
            root + end for end in ("", *listed("word_forms.after_english_roots", language))
        ):
            return True
    return False
