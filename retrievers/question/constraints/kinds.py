"""List the documents of a kind that no `document_type` names, going by what the documents call themselves."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

from ....core.language import DEFAULT, entry, listed, word_set
from ....core.text.folding import fold, words
from ....index.identity import KIND_OF, Claim, Identity, key_of
from ....index.view import View
from ..wording import is_plural, kind_of, singulars_of, unambiguous

MOST_SHORT = 2000  # documents of one section that are read for a list; chosen by judgement

_NARROW = word_set("listing.narrow_kinds")
# For each narrow kind that has a name in every language, the keys of those names.
_SYNONYMS = [set(map(key_of, listed(f"listing.called.{kind}"))) for kind in entry("listing.called", DEFAULT)]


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


def documents_of_kinds(kinds: Sequence[Sequence[str]], view: View) -> list[int]:
    """The documents within the view's scope that fit all the words of any one kind."""
    # The keyword index holds no names for most documents of one section, so those are read.
    sections = Counter(view.parents.documents_of(view.parents.matching(view.scope)).values())
    short = view.identities(sorted(each for each, count in sections.items() if count == 1)[:MOST_SHORT])
    fitting = (set.intersection(*(_called(word, short, view) for word in kind)) for kind in kinds)
    return sorted(set().union(*fitting))


def _singular(word: str) -> str:
    return next((each for each in (word, *singulars_of(word)) if each in KIND_OF or each in _NARROW), "")


def _called(word: str, short: Mapping[int, Identity], view: View) -> set[int]:
    """Any contract is an "agreement", but a "lease" must have that word, or one like it, in its own name."""

    def holding(key: str) -> set[int]:
        return view.parents.documents_holding("called", [key], view.scope, len(view.parents))

    if word in _NARROW:
        own = key_of(word)
        keys = next((each for each in _SYNONYMS if own in each), {own})
        identities = {**short, **view.identities(set().union(*map(holding, keys)))}
        # Only the very word is enough alone: a "Car Rental Policy" is no lease.
        return {
            each
            for each, known in identities.items()
            for key in (keys if KIND_OF.get(word) in known.kinds else [own])
            if known.claims.get(key, 0) >= Claim.LETTERHEAD
        }
    kind = KIND_OF[word]
    found = holding(f"kind:{kind}") | {each for each, known in short.items() if kind in known.kinds}
    return found.union(view.spreadsheets() if kind == "sheet" else ())
