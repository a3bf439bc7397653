"""Rank the sources that could answer a question, with no chat model."""

import re
from collections.abc import Sequence

from ...core.evidence import Source, in_context
from ...core.fallback import with_fallback
from ...core.text.folding import words
from ...core.trace import note
from ...index.view import View
from ...retrievers.coverage import Coverage
from ...retrievers.search import new_request
from ...retrievers.searching import search
from ...retrievers.techniques.rerank import judge
from ...tools.database import Database
from ...tools.linking.lexicon import Lexicon, lexicon_of
from ...tools.linking.senses import Sense, fit_of, senses_by_spelling, with_meanings
from ...tools.linking.words import COUNTING, OPERATIONS
from ...tools.lookups import statement_for
from ..answering.excerpts.wanted import wanted_by

# Rows hold what happened. What is allowed, and why, is written down.
_OF_DOCUMENTS = re.compile(
    r"\b(?:polic(?:y|ies)|rules?|limits?|caps?|allow\w+|entitled|procedures?|guidelines?|clauses?|why|explain"
    r"|(?:can|may|should|must) (?:i|we|an?)|how (?:do|does|is|are|to|can)|according to|should|must"
    r"|politicas?|regras?|limites?|tetos?|permitid\w+|direito|procedimentos?|normas?|clausulas?|por que"
    r"|explique|posso|podem?|devem?|devo|como (?:funciona|faco|pedir|solicitar))\b"
)
_OF_ROWS = re.compile(
    rf"\b(?:{COUNTING}|how much did|average|total|sum|list|each|top|ids?|database|graph"
    r"|media|soma|liste|cada|banco de dados|grafo"
    r"|quanto(?: \w+){0,4} \w+(?:ou|aram))\b"
)
_OF_PICKING = re.compile(r"\b(?:which|quais|\d+)\b")
_OF_LISTING = re.compile(rf"\b(?:which|quais|list|liste|{COUNTING})\b")
_QUOTED = re.compile(r"""(?<!\w)["“'].*?["”'](?!\w)""")
_LOOKUP, _SAVED = 1.2, 2  # a database that explains every word comes first
_DOCUMENTS, _PASSAGE = (
    0.25,
    0.45,
)  # the documents' score: with no shared word, and what a passage with all adds
_CUE_OF_DOCUMENTS, _CUE_OF_ROWS = 0.5, 0.15
_SETTLED = 0.75  # a score that the encoder would hardly overturn
_PLAUSIBLE, _BEHIND = 0.3, 0.4  # the least score of a later source, and how far it may trail the first
_PASSAGES, _JUDGED = 5, 3
_OUT_OF_REACH = 0.55  # a database's lead that no passage overturns
# What a passage needs above `evidence_threshold`: at a tie, for a lead of 1, and if rows are asked for.
_AT_A_TIE, _PER_LEAD, _FOR_ROWS = -1.0, 2.0, 3.0


def rank_sources(question: str, view: View | None, databases: Sequence[Database]) -> list[Source]:
    """The plausible sources, the likeliest first. Never empty."""
    if not databases or (view is None and len(databases) == 1):
        return [databases[0].source if databases else "docs"]

    text = " ".join(words(_QUOTED.sub(" ", question)))
    scores: dict[Source, float] = {}
    if view is not None:
        scores["docs"] = _documents_score(question, text, view, databases)
    senses = _senses(question, text, databases, scores.get("docs", 0))
    scores |= {each.source: _database_score(question, text, each, senses[each]) for each in databases}
    asked = [each.source for each in databases if _picks_rows(text, senses[each], lexicon_of(each))]

    ranked: list[Source] = sorted(scores, key=lambda source: -scores[source])
    first, best = ranked[0], scores[ranked[0]]
    if view is not None and first != "docs" and best < _LOOKUP:
        is_for_rows = first in asked or bool(_OF_ROWS.search(text))
        if _overturns(question, view, best - scores["docs"], is_for_rows):
            scores["docs"], ranked = best, ["docs", *(source for source in ranked if source != "docs")]
    note(source_scores={source: round(score, 2) for source, score in scores.items()})
    # Documents can answer in other words or another language, so they need no shared word.
    return [
        source
        for source in ranked
        if source in (ranked[0], *asked)
        or (
            scores[source] >= best - _BEHIND
            and (source == "docs" or scores[source] >= min(_PLAUSIBLE, best) > 0)
        )
    ]


def is_also_written(question: str, view: View) -> bool:
    """Whether a passage holds every word of a question that a look-up answers, and answers it too."""
    if _best_passage(question, view) < 0.99:
        return False
    if wanted_by(question).is_about_a_name:
        return True
    return any(logit >= view.settings.evidence_threshold for _, logit in _judged(question, view))


def _documents_score(question: str, text: str, view: View, databases: Sequence[Database]) -> float:
    lexicons = [lexicon_of(database) for database in databases]
    # Where there is a table of policies, "policy" is no sign of a document.
    cues = [cue for cue in _OF_DOCUMENTS.findall(text) if not any(x.spelled_like(cue) for x in lexicons)]
    return _DOCUMENTS + _PASSAGE * _best_passage(question, view) + _CUE_OF_DOCUMENTS * bool(cues)


def _senses(
    question: str, text: str, databases: Sequence[Database], documents: float
) -> dict[Database, list[Sense]]:
    senses = {database: senses_by_spelling(question, database) for database in databases}
    fits = [fit_of(senses[database], lexicon_of(database)) for database in databases]
    # "Quais despesas violaram a política?" is about a policy, and still needs its table found.
    if max(*fits, 0 if _OF_LISTING.search(text) else documents) >= _SETTLED:
        return senses
    return {each: with_meanings(found, question, lexicon_of(each)) for each, found in senses.items()}


def _database_score(question: str, text: str, database: Database, senses: Sequence[Sense]) -> float:
    fit = fit_of(senses, lexicon_of(database))
    if statement := statement_for(question, database):
        return _SAVED if statement.is_saved else _LOOKUP + fit / 10
    return _weighed(fit, text, senses)


def _picks_rows(text: str, senses: Sequence[Sense], lexicon: Lexicon) -> bool:
    """Whether it asks for some rows of a table that it names, as "which expenses" does."""
    named = (word for sense in senses[:3] for word, confidence in sense.words.items() if confidence > 0.75)
    return bool(_OF_LISTING.search(text)) and any(
        not place.column and place.weight == 1 for word in named for place in lexicon.places[word]
    )


def _overturns(question: str, view: View, lead: float, is_for_rows: bool) -> bool:
    """Whether a passage answers what a database only shares words with."""
    if lead > _OUT_OF_REACH:
        return False
    needed = view.settings.evidence_threshold + _AT_A_TIE + _PER_LEAD * lead + _FOR_ROWS * is_for_rows
    coverage = Coverage(view, question)
    return any(
        coverage.relevance(coverage.found_in(text), logit) >= needed
        for text, logit in _judged(question, view)
    )


def _judged(question: str, view: View) -> list[tuple[str, float]]:
    """The best few passages, each with the cross-encoder's logit."""

    def judged() -> list[tuple[str, float]]:
        found = search(view, new_request(question), _JUDGED)
        texts = [in_context(each["passage"], each["metadata"]) for each in found]
        return list(zip(texts, judge(view, [(question, text) for text in texts]), strict=True))

    return with_fallback(judged, list, "The sources were ranked by their words alone.", view.settings)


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
