"""Pick the tables that a question needs, with those that join them."""

from collections import Counter, deque
from collections.abc import Sequence

from .lexicon import Lexicon
from .meanings import similarities
from .senses import Sense, needs_meanings

_VALUE = {"whole": 0.7, "plural": 0.5, "short": 0.4, "translated": 0.4}
_NEIGHBOUR = 0.35  # the share of a table's score that goes to the tables beside it
_RELEVANT = 0.25  # of the best score
_WHOLE_QUESTION = 0.6  # what the table that is closest to the whole question gains
_CLOSEST, _MOST_ENCODED, _COLUMNS = 4, 1000, 6
_MAIN = 3  # tables
_LONGEST_PATH = 4  # links


def weights_of(sense: Sense, lexicon: Lexicon) -> dict[str, float]:
    """How strongly one word points to each table."""
    weights: dict[str, float] = {}
    for word, confidence in sense.words.items():
        for place in lexicon.places[word]:
            weights[place.table] = max(weights.get(place.table, 0), confidence * place.weight)
    if mention := sense.mention:
        for value in mention.values:
            weights[value.table] = max(weights.get(value.table, 0), _VALUE[mention.form])
    return {name: weight for name, weight in weights.items() if weight and name in lexicon.tables}


def pick_tables(question: str, senses: Sequence[Sense], lexicon: Lexicon, most: int) -> list[str]:
    """At most `most` tables, the likeliest first. Empty if no word of the question links to the schema."""
    own: dict[str, float] = dict.fromkeys(lexicon.tables, 0)
    for sense in senses:
        weights = weights_of(sense, lexicon)
        # A word that many tables share, such as "name", says little about any of them.
        spread = (sum(weights.values()) / max(weights.values())) ** 0.5 if weights else 1
        for name, weight in weights.items():
            own[name] += weight / spread

    if needs_meanings(question, senses, lexicon):
        for name, closeness in _closest(question, lexicon).items():
            own[name] += _WHOLE_QUESTION * closeness

    scores = {
        name: score + _NEIGHBOUR * max((own[n] for n in lexicon.neighbours[name] if n != name), default=0)
        for name, score in own.items()
    }
    floor, picked = _RELEVANT * max(scores.values(), default=0), []
    for name in sorted(scores, key=lambda name: -scores[name]):
        if scores[name] > floor and name not in picked:
            wanted = [name, *_between(name, picked, lexicon)]
            picked += wanted if len(picked) + len(wanted) <= most else wanted[: min(1, most - len(picked))]
    # A question often needs, without naming it, what its main tables refer to.
    referred = (link.end for name in picked[:_MAIN] for link in lexicon.links if link.start == name)
    return list(dict.fromkeys([*picked, *referred]))[:most]


def _closest(question: str, lexicon: Lexicon) -> dict[str, float]:
    """From 0 to 1, by the whole question: several words may stand for one, as "ensino médio" does."""
    closeness: dict[str, float] = {}
    tables = lexicon.schema.tables[:_MOST_ENCODED]
    for columns in (0, _COLUMNS):
        cards = (
            " ".join([table.name, *(column.name for column in table.columns[:columns])]) for table in tables
        )
        texts = [" ".join(lexicon.words_of(card.replace(".", " "))) for card in cards]
        cosines = similarities([question], texts, lexicon.settings)[0]
        for place, at in enumerate((-cosines).argsort(kind="stable")[:_CLOSEST]):
            if cosines[at] > 0:
                closeness[tables[at].name] = max(
                    closeness.get(tables[at].name, 0), 1 - place / (2 * _CLOSEST)
                )
    return closeness


def central_tables(lexicon: Lexicon, most: int) -> list[str]:
    """For a question that links to nothing: the tables that most others refer to."""
    links = Counter({name: len(others) for name, others in lexicon.neighbours.items()})
    return [name for name, _ in links.most_common(most)]


def _between(start: str, picked: Sequence[str], lexicon: Lexicon) -> list[str]:
    """The tables on a shortest join path from `start` to any that is picked."""
    queue: deque[tuple[str, list[str]]] = deque([(start, [])])
    seen = {start}
    while queue:
        name, path = queue.popleft()
        for other in lexicon.neighbours[name]:
            if other in picked:
                return path
            if other not in seen and len(path) + 1 < _LONGEST_PATH:
                seen.add(other)
                queue.append((other, [*path, other]))
    return []
