"""Say plainly what a look-up's rows are. The answer opens with this."""

from ..linking.names import name_words
from ..schema import Table
from .edges import PREPOSITIONS, link_words
from .reading import Reading


def description_of(reading: Reading, language: str | None) -> str:
    anchor, edge, target = reading.anchor, reading.edge, reading.called or _plain(reading.table)
    if anchor is None:
        return f"{'Número de' if language == 'pt' else 'Count of'} {target}"
    name = " ".join(stored[0] for stored in anchor.names.values())
    if edge is None:
        return name
    if not edge.role or edge.origin_acts is None:
        return f"{name}: {target}"
    # Through a junction table, one of the two keys names the role.
    link, is_forward = next((s for s in edge.steps if edge.role[0] in link_words(s.link)), edge.steps[-1])
    words = link_words(link)
    phrase = " ".join(words)
    if is_forward:
        return f"{name}: {phrase}"
    if link.name or PREPOSITIONS.intersection(words[-1:]):
        return f"{phrase.capitalize()} {name}"
    return f"{target.capitalize()} ({phrase}: {name})"


def _plain(table: Table) -> str:
    name = table.name.rpartition(".")[2]
    # Folding would drop the accents of "funcionários".
    return " ".join(name_words(name)) if name.isascii() else name.replace("_", " ").lower()
