"""The ways from a row to its neighbours, and who acts on whom along each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..linking.lexicon import Lexicon
from ..linking.words import Token, name_words, naming_columns, singulars
from ..schema import Link, Table

_BY = frozenset({"by", "por", "pelo", "pela"})
PREPOSITIONS = frozenset({"to", "of", "in", "for", "with", "on", "at", "a", "de", "em", "para", "com"})
_HAVING = frozenset({"s", "has", "have", "tem"})
_KEY_WORDS = frozenset({"id", "code", "key", "fk", "cod", "codigo"})
_BELONGING = frozenset({"member", "belongs", "part", "membro", "pertence", "parte"})


class Step(NamedTuple):
    link: Link
    is_forward: bool

    @property
    def target(self) -> str:
        return self.link.end if self.is_forward else self.link.start


class Edge(NamedTuple):
    steps: tuple[Step, ...]  # two, through a junction table
    role: tuple[str, ...]  # the words that name it, beyond those of its ends: "directed", "manager"
    origin_acts: bool | None  # whether the named row is the one that directs or manages; None if unknown

    @property
    def target(self) -> str:
        return self.steps[-1].target

    @property
    def is_belonging(self) -> bool:
        """Whether it is what a bare "in" or "on" means, as MEMBER_OF is and LEADS is not."""
        return len(self.steps) == 1 and len(self.role) == 1 and self.role[0] in _BELONGING

    @property
    def is_to_one(self) -> bool:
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
    """True of REPORTS_TO and `liked_id`. False of MANAGED_BY, HAS_MANAGER and `manager_id`."""
    found = link_words(link) or [""]
    if found[-1] in _BY or found[0] in _HAVING:
        return False
    if found[-1] in PREPOSITIONS or found[-1].endswith(("ed", "s")):
        return True
    return bool(link.name) and not found[-1].endswith(("er", "or"))


def is_actor(tokens: Sequence[Token], name: range, role: int) -> bool:
    """Whether the row named at `name` does what the word at `role` says.

    It does in "who does Ana manage?" and "who is managed by Ana?", and not in "who manages Ana?".
    """
    words = [token.word for token in tokens]
    after = set(words[role + 1 : role + 2])
    is_passive = bool(after & _BY) or words[0] in _BY
    if role < name.start:
        # "A quem se reporta Ana?" puts its subject last.
        return is_passive != (words[0] in PREPOSITIONS | _BY and words[1] in ("quem", "que", "qual", "quais"))
    if _HAVING & set(words[name.stop : role]):
        return False  # "Ana's manager"
    if words[role].endswith(("er", "or", "ers", "ors")) and role == name.stop and not after:
        return False  # "Ana manager"
    return not is_passive
