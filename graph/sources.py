"""Rank the sources that could answer a question, with no chat model."""

import re
from collections.abc import Sequence

from ..core.evidence import Source, in_context
from ..core.text import words
from ..core.trace import note
from ..index.view import View
from ..retrievers.coverage import Coverage
from ..tools.database import Database
from ..tools.linking.fit import fit_of
from ..tools.linking.lexicon import lexicon_of
from ..tools.linking.question import OPERATIONS
from ..tools.linking.senses import Sense, senses_by_spelling, with_meanings
from ..tools.lookups import statement_for

# Rows hold what happened. What is allowed, and why, is written down.
_OF_DOCUMENTS = re.compile(
    r"\b(?:polic(?:y|ies)|rules?|limits?|caps?|allow\w+|entitled|procedures?|guidelines?|clauses?|why|explain"
    r"|(?:can|may|should|must) (?:i|we|an?)|how (?:do|does|is|are|to|can)|according to|should|must"
    r"|politicas?|regras?|limites?|tetos?|permitid\w+|direito|procedimentos?|normas?|clausulas?|por que"
    r"|explique|posso|podem?|devem?|devo|como (?:funciona|faco|pedir|solicitar))\b"
)
_OF_ROWS = re.compile(
    r"\b(?:how many|how much did|number of|count|average|total|sum|list|each|top|ids?|database|graph"
    r"|quant[oa]s|numero de|conte|media|soma|liste|cada|banco de dados|grafo"
    r"|quanto(?: \w+){0,4} \w+(?:ou|aram))\b"
)
_OF_PICKING = re.compile(r"\b(?:which|quais|\d+)\b")
_QUOTED = re.compile(r"""(?<!\w)["“'].*?["”'](?!\w)""")
_LOOKUP, _SAVED = 1.2, 2  # a database that explains every word comes first
_DOCUMENTS, _PASSAGE = (
    0.25,
    0.45,
)  # the documents' score: with no shared word, and what a passage with all adds
_CUE_OF_DOCUMENTS, _CUE_OF_ROWS = 0.5, 0.15
_SETTLED = 0.75  # a score that the encoder would hardly overturn
_PLAUSIBLE, _BEHIND = 0.3, 0.4  # the least score of a later source, and how far it may trail the first
_PASSAGES = 5


def rank_sources(question: str, view: View | None, databases: Sequence[Database]) -> list[Source]:
    """The plausible sources, the likeliest first. Never empty."""
    if not databases or (view is None and len(databases) == 1):
        return [databases[0].source if databases else "docs"]

    scores = _scores(question, view, databases)
    note(source_scores={source: round(score, 2) for source, score in scores.items()})
    ranked: list[Source] = sorted(scores, key=lambda source: -scores[source])
    best = scores[ranked[0]]
    # Documents can answer in other words or another language, so they need no shared word.
    return [
        source
        for source in ranked
        if scores[source] >= best - _BEHIND and (source == "docs" or scores[source] >= min(_PLAUSIBLE, best))
        if scores[source] or source == ranked[0]
    ]


def _scores(question: str, view: View | None, databases: Sequence[Database]) -> dict[Source, float]:
    text, scores = " ".join(words(_QUOTED.sub(" ", question))), {}
    if view is not None:
        lexicons = [lexicon_of(database) for database in databases]
        # Where there is a table of policies, "policy" is no sign of a document.
        cues = [cue for cue in _OF_DOCUMENTS.findall(text) if not any(x.spelled_like(cue) for x in lexicons)]
        scores["docs"] = (
            _DOCUMENTS + _PASSAGE * _best_passage(question, view) + _CUE_OF_DOCUMENTS * bool(cues)
        )

    senses = {database: senses_by_spelling(question, database) for database in databases}
    fits = {database: fit_of(senses[database], lexicon_of(database)) for database in databases}
    if max(*fits.values(), scores.get("docs", 0)) < _SETTLED:
        for database in databases:
            lexicon = lexicon_of(database)
            senses[database] = with_meanings(senses[database], question, lexicon)
            fits[database] = fit_of(senses[database], lexicon)
    for database, fit in fits.items():
        scores[database.source] = _weighed(fit, text, senses[database])
        if statement := statement_for(question, database):
            scores[database.source] = _SAVED if statement.is_saved else _LOOKUP + fit / 10
    return scores


def _weighed(fit: float, text: str, senses: Sequence[Sense]) -> float:
    """A policy and a table share words, so it also matters whether the question asks for rows."""
    # "How many vacation days do employees get?" counts something that no table holds.
    opens_on_schema = any(s.mention or max(s.words.values(), default=0) > 0.5 for s in senses[:1])
    if opens_on_schema and _OF_ROWS.search(text):
        return fit + _CUE_OF_ROWS
    names_a_row = any(sense.mention and sense.token.is_capital for sense in senses)
    picks = _OF_PICKING.search(text) or not OPERATIONS.isdisjoint(text.split())
    return fit if names_a_row or picks else fit**2


def _best_passage(question: str, view: View) -> float:
    """The largest share of the question's words that one passage holds."""
    coverage = Coverage(view, " ".join(word for word in words(question) if word not in OPERATIONS))
    if not coverage.weights:
        return 0
    hits = view.chunks.search(dict.fromkeys(coverage.weights, 1.0), view.scope, _PASSAGES)
    texts = (in_context(found["passage"], found["metadata"]) for found in view.evidence(hits))
    return max((coverage.share(coverage.found_in(text)) for text in texts), default=0)
