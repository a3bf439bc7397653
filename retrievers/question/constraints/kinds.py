"""List the documents of a kind that no `document_type` names, going by what the documents call themselves."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby, takewhile

from ....core.language import DEFAULT, entry, listed, word_set
from ....core.language.phrases import END_MARKS, Phrases
from ....core.text.folding import fold, words
from ....core.text.terms import topic
from ....index.identity import KIND_OF, KINDS_WITH_PARTIES, Claim, Identity, key_of
from ....index.view import View
from ..wording import is_plural, kind_in_plural, kind_of, plurals_of, singulars_of, stems_of, unambiguous

MOST_SHORT = 2000  # documents of one section that are read for a list; chosen by judgement

_NARROW = word_set("listing.narrow_kinds")
# For each narrow kind that has a name in every language, the keys of those names.
_SYNONYMS = {
    kind: set(map(key_of, listed(f"listing.called.{kind}"))) for kind in entry("listing.called", DEFAULT)
}
ASKING = stems_of("limits.listing", "listing.owners")  # words that ask for a list, and limit nothing
_WHICH, _OF, _WITH = Phrases("limits.asking_which"), Phrases("words.of"), Phrases("naming.with_party")


def kinds_asked(question: str, named: Collection[str]) -> list[list[str]]:
    """The singular words of each kind that a request for a list names: "lease agreements and policies".

    `named` has the question's words for documents. The result is empty if one of them is not a thing to be
    listed, as in "the laws in the contracts", or only looks like a kind, as "contratantes" does.
    """
    kinds = []
    for phrase in re.split(rf",|{unambiguous(question, 'words.and', 'words.or')}", fold(question)):
        runs = [list(run) for is_named, run in groupby(words(phrase), named.__contains__) if is_named]
        found = [[_singular(word) for word in run if kind_of(word) != "document"] for run in runs]
        found = list(filter(None, found))
        if len(found) > 1 or not all(map(all, found)) or not all(any(map(is_plural, run)) for run in runs):
            return []
        kinds += found
    return kinds


def kind_with_names(question: str, view: View) -> list[str]:
    """The kind and the names in "List the licence agreements" or "Which contracts do we have with Acme?".

    The result is empty unless a document goes by them all, since the words may be about what documents say.
    """
    said = question.strip(END_MARKS).split()
    places = [at for at, word in enumerate(said) if kind_in_plural(fold(word)) in KINDS_WITH_PARTIES]
    if len(places) != 1 or unambiguous(question, "words.negation").search(question):
        return []
    (opening, before), (link, after) = _asking_apart(said[: places[0]]), _asking_apart(said[places[0] + 1 :])
    # "Contracts with Acme" names a party, but "contracts with arbitration" asks what they say.
    is_linked = not after or _OF.search(link) or (_WITH.search(link) and not after.islower())
    if not (_WHICH.search(opening) and is_linked and all(map(topic, before.split()))):
        return []
    names = [_narrow_kind(key) or key for key in map(key_of, (before, after)) if key]
    kind = [_singular(fold(said[places[0]])), *names]
    is_known = _NARROW.issuperset(names) or set.intersection(*(_called(word, {}, view) for word in kind))
    return kind if names and is_known else []


def documents_of_kinds(kinds: Sequence[Sequence[str]], view: View) -> list[int]:
    """The documents within the view's scope that fit all the words of any one kind."""
    # The keyword index holds no names for most documents of one section, so those are read.
    sections = Counter(view.parents.documents_of(view.parents.matching(view.scope)).values())
    short = view.identities(sorted(each for each, count in sections.items() if count == 1)[:MOST_SHORT])
    fitting = (set.intersection(*(_called(word, short, view) for word in kind)) for kind in kinds)
    return sorted(set().union(*fitting))


def _asking_apart(said: Sequence[str]) -> tuple[str, str]:
    """The first words, as far as they only ask or link, and the rest."""
    count = len(list(takewhile(lambda word: topic(word) <= ASKING, said)))
    return " ".join(said[:count]), " ".join(said[count:])


def _narrow_kind(key: str) -> str | None:
    return next((kind for kind, keys in _SYNONYMS.items() if key in keys), None)


def _singular(word: str) -> str:
    return next((each for each in (word, *singulars_of(word)) if each in KIND_OF or each in _NARROW), "")


def _called(word: str, short: Mapping[int, Identity], view: View) -> set[int]:
    """Any contract is an "agreement", but a "lease" must have that word, or one like it, in its own name."""

    def holding(key: str) -> set[int]:
        return view.parents.documents_holding("called", [key], view.scope, len(view.parents))

    if word not in _NARROW and (kind := KIND_OF.get(word)):
        found = holding(f"kind:{kind}") | {each for each, known in short.items() if kind in known.kinds}
        return found.union(view.spreadsheets() if kind == "sheet" else ())
    key = key_of(word)
    own, alike = {key, *singulars_of(key), *plurals_of(key)}, _SYNONYMS.get(_narrow_kind(key) or "", set())
    identities = {**short, **view.identities(set().union(*map(holding, own | alike)))}
    # Only the very word is enough alone: a "Car Rental Policy" is no lease.
    return {
        each
        for each, known in identities.items()
        for key in (own | alike if KIND_OF.get(word) in known.kinds else own)
        if known.claims.get(key, 0) >= Claim.LETTERHEAD
    }
