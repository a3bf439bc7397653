"""The steps of retrieval. The graph runs each as a node, and `search` runs them for a standalone retriever.

Each step takes the retrieval so far, and returns the keys that it changes.
"""

from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from typing import Literal

from langchain_core.runnables.config import ContextThreadPoolExecutor

from ..core import Settings
from ..core.evidence import DOCUMENTS, Passage, scored, with_heading
from ..core.trace import note, ran, warn
from ..index.facets import facets_of, fields_in
from ..index.view import View
from .coverage import Coverage
from .fusion import fuse_evidence
from .question.constraints import TYPE_FIELDS
from .question.naming import Naming, for_a_search, naming_in_thread, read_naming
from .question.numbered_parts import find_part, part_passages
from .question.time import without
from .search import (
    Context,
    Reading,
    Retrieval,
    Search,
    Update,
    new_search,
    reads_whole,
    searches_of,
    updated,
    variant,
)
from .sections import with_its_list
from .sources import run_search
from .techniques import TECHNIQUES, techniques_at
from .techniques.decompose import with_blanks_filled, with_parts_first
from .techniques.hop import hop, leads_on
from .techniques.multi_query import multi_query
from .techniques.pages import find_pages, with_pages

NextStep = Literal["dependent_query", "escalation", "documents", "hop"]

FILLING = (
    "Some documents are still being indexed, and were searched only by their keywords. "
    "If no ingestion is running, the next `lastro ingest` embeds them."
)
DOUBT = 2.0  # the further relevance that a passage needs when its document was only a guess
MOST_AT_ONCE = 8  # searches, which mostly wait for an encoder or a server
MOST_VALUES = 1000  # of a field, for the documents that lack it to be looked for


def search(retrieval: Retrieval, context: Context) -> list[Passage]:
    """Take the same steps as the graph does with `search_only`, and give the same hits."""
    for technique in techniques_at("prepare", retrieval["chosen"]):
        retrieval = updated(retrieval, technique.run(retrieval, context))
    if (limits := retrieval["limits"]) and (unread := limits["unread"]):
        warn(f'"{unread}" could not be made a filter, so nothing was searched. Pass it in `filters`.')
        return []
    retrieval = updated(retrieval, find_document(retrieval, context))
    if (naming := retrieval["main"]["naming"]) and retrieval["main"]["documents"] == []:
        warn(f'No document that may be searched goes by the name "{naming["name"]}".')

    while True:
        retrieval = updated(retrieval, retrieve(retrieval, context))
        retrieval = updated(retrieval, merge(retrieval, context.view.settings))
        retrieval = updated(retrieval, rerank(retrieval, context))
        if following := next_step(retrieval, context):
            retrieval = updated(retrieval, follow_up(following, retrieval, context))
        if following in (None, "hop"):
            break

    if "read_part" in retrieval["chosen"]:
        retrieval = updated(retrieval, read_part(retrieval, context))
    for technique in techniques_at("refine", retrieval["chosen"]):
        retrieval = updated(retrieval, technique.run(retrieval, context))
    return hits(retrieval, context)


def begin(reading: Reading, chosen: list[str], sources: list[str], keeps: int) -> Retrieval:
    return Retrieval(
        reading=reading,
        chosen=chosen,
        main=new_search(without(reading["question"], reading["time_words"]), sources),
        extra=[],
        queries=[],
        limits=None,
        evidence=[],
        keeps=keeps,
        pages=[],
        rounds=0,
        escalated=False,
    )


def find_document(retrieval: Retrieval, context: Context) -> Update:
    """Send each search into the documents that the question names, or that the conversation is about."""
    main = retrieval["main"]
    view = context.view.narrowed(main["filter"])
    # A question that states a filter has chosen its documents anew, whatever the conversation was about.
    whole = naming_in_thread(main["text"], [] if main["filter"] else context.earlier_questions, view)
    # Under such a filter, and in a plain search, a word that merely looks like a name rules nothing out.
    whole = for_a_search(whole) if context.search_only or main["filter"] else whole

    def inside(search: Search, own: Naming | None) -> Search:
        """A part of the question may name a document of its own."""
        naming = own if search["step"] and own and own["outcome"] != "unnamed" else whole
        if search["waits_for"] or not naming:
            return search
        documents = {"chosen": naming["documents"], "unknown": [], "excluded": []}.get(naming["outcome"])
        text = own["rest"] if own else search["text"]
        return {**search, "text": text, "naming": naming, "documents": documents, "sources": [DOCUMENTS]}

    named = inside(main, whole)
    extra = [inside(search, read_naming(search["text"], view)) for search in retrieval["extra"]]
    # The index is searched without the document's name. The user's own retrievers need the whole question.
    if others := [source for source in main["sources"] if source != DOCUMENTS and whole]:
        extra.append(variant(main, sources=others, naming=whole))

    chosen = view.within(sorted({each for search in (named, *extra) for each in search["documents"] or ()}))
    firsts = chosen.evidence(chosen.documents())
    note(
        documents=[first["doc_id"] for first in firsts],
        titles=list(
            dict.fromkeys(str(first["metadata"].get("title") or first["doc_id"]) for first in firsts)
        ),
    )
    if whole:
        note(name=whole["name"], outcome=whole["outcome"], asked=whole["rest"])
        if whole["is_guess"]:
            note(guessed_from="likeness" if whole["name"] in main["text"] else "conversation")
    return {"main": named, "extra": extra}


def retrieve(retrieval: Retrieval, context: Context) -> Update:
    """Run, at the same time, each search that has not run and waits for no other."""

    def run(search: Search) -> Search:
        return {**search, "found": run_search(search, retrieval, context)} if _is_due(search) else search

    view, before = context.view, searches_of(retrieval)
    with ContextThreadPoolExecutor(MOST_AT_ONCE) as pool:
        others = pool.map(run, retrieval["extra"])
        main, extra = run(retrieval["main"]), list(others)
    # A page encoder is slow, so it reads the question and its parts, and not their other wordings.
    due = list(filter(_is_due, before))
    asked = [each for each in due if each["step"] or (each is due[0] and not retrieval["pages"])]
    rankings = [retrieval["pages"], *(find_pages(each, context) for each in asked)]
    pages = fuse_evidence([each for each in rankings if each], view.settings) if any(rankings) else []

    if [main, *extra] != before:
        ignoring = partial(view.store.ignored_settings, view.snapshot)
        if not view.is_empty and (ignored := view.remembered("ignored settings", ignoring)):
            warn(ignored)
        if view.snapshot.is_filling:
            warn(FILLING)
        done = [(each, each["found"]) for each in (main, *extra) if each["found"] is not None]
        note(
            searches=[
                {"text": each["text"], "filter": each["filter"], "hits": len(found)} for each, found in done
            ]
        )
    return {"main": main, "extra": extra, "pages": pages, "rounds": retrieval["rounds"] + 1}


def _is_due(search: Search) -> bool:
    return search["found"] is None and not search["waits_for"]


def merge(retrieval: Retrieval, settings: Settings) -> Update:
    """Fuse the searches' rankings into one, by Reciprocal Rank Fusion."""
    rankings = [search["found"] for search in searches_of(retrieval) if search["found"]]
    evidence = fuse_evidence(rankings, settings)
    # The cross-encoder does not read again what it read in an earlier round.
    logits = {(old["id"], old.get("query")): old["logit"] for old in retrieval["evidence"] if "logit" in old}
    evidence = [
        {**passage, "logit": logits[key]}
        if (key := (passage["id"], passage.get("query"))) in logits
        else passage
        for passage in evidence
    ]
    note(rankings=len(rankings), passages=len(evidence))
    return {"evidence": evidence}


def rerank(retrieval: Retrieval, context: Context) -> Update:
    """Let each chosen reranker refine the top, and then give each part of the question a place there."""
    for technique in techniques_at("rerank", retrieval["chosen"]) if retrieval["evidence"] else ():
        retrieval = updated(retrieval, technique.run(retrieval, context))
    evidence = with_parts_first(retrieval["evidence"], retrieval["extra"])
    note(best=[passage["doc_id"] for passage in evidence[:5]])
    return {"evidence": evidence}


def next_step(retrieval: Retrieval, context: Context) -> NextStep | None:
    """What to do before answering, or None if the search is done."""
    evidence, main, chosen = retrieval["evidence"], retrieval["main"], retrieval["chosen"]
    is_waiting = any(step["found"] is None for step in (*retrieval["extra"], *retrieval["queries"]))
    if is_waiting and (evidence or "plan" in chosen):
        if retrieval["rounds"] <= context.view.settings.max_hops:
            return "dependent_query"
        warn("Some steps did not run, since they were too many in a row. Raise LASTRO_MAX_HOPS.")
    if not evidence:  # then nothing passes the filter, and no technique can change that
        return None

    if context.may_escalate and can_escalate(retrieval) and _is_weak(retrieval, context.view):
        return "escalation"
    # A reference out of a named document would lead to another party's.
    may_hop = "hop" in chosen and not (main["naming"] and main["naming"]["outcome"] != "unnamed")
    view = context.view.narrowed(main["filter"])
    return "hop" if may_hop and (context.forces("hop") or leads_on(view, main["text"], evidence)) else None


def can_escalate(retrieval: Retrieval) -> bool:
    """Only an ordinary search is made wider, and only once."""
    return not ("plan" in retrieval["chosen"] or reads_whole(retrieval) or retrieval["escalated"])


def _is_weak(retrieval: Retrieval, view: View) -> bool:
    """Whether none of the top three passages seems to answer. Without a reranker there is no telling."""
    needed = view.settings.evidence_threshold + DOUBT * _is_a_guess(retrieval["main"])
    relevances = [
        Coverage(view, passage.get("query", "")).relevance(with_heading(passage), passage["logit"])
        for passage in retrieval["evidence"][:3]
        if "logit" in passage
    ]
    return bool(relevances) and max(relevances) < needed


def _is_a_guess(search: Search) -> bool:
    return bool(search["naming"] and search["documents"] and not search["naming"]["is_firm"])


def follow_up(step: NextStep, retrieval: Retrieval, context: Context) -> Update:
    """Take the step that `next_step` chose. All but a hop lead to another round of searching."""
    main = retrieval["main"]
    match step:
        case "dependent_query":
            return {"extra": with_blanks_filled(retrieval, context.assistant)}
        case "documents":  # no database could answer, so the whole question is put to the documents
            return {"extra": [*retrieval["extra"], variant(main)]}
        case "escalation":
            return _escalate(retrieval, context)
        case "hop":
            if context.forces("hop"):
                ran("hop")  # whether or not it finds a reference
            evidence = hop(context.view.narrowed(main["filter"]), main["text"], retrieval["evidence"])
            return {"evidence": with_parts_first(evidence, retrieval["extra"])}


def _escalate(retrieval: Retrieval, context: Context) -> Update:
    """Search more widely. After this, more passages are reranked and kept."""
    note(reason="the evidence is weak")
    main, extra = retrieval["main"], retrieval["extra"]
    is_enriched = any(TECHNIQUES[name].enriches for name in retrieval["chosen"] if name in TECHNIQUES)
    if context.assistant.has_model and context.allows("multi_query") and not is_enriched:
        extra = multi_query(retrieval, context).get("extra", extra)
    wider = [] if context.search_only else list(_in_general_documents(main, context.view))
    if _is_a_guess(main):
        wider.append(variant(main, text=retrieval["reading"]["question"], documents=None))
    return {"extra": extra + wider, "escalated": True, "keeps": context.most_kept}


def _in_general_documents(search: Search, view: View) -> Iterator[Search]:
    """The same search in the documents that lack its filter's fields, if there are any.

    "May Vale pay my hotel?" is filtered to the client Vale, but the travel policy answers, and has no client.
    """
    fields = set(fields_in(search["filter"] or {})) - set(TYPE_FIELDS)
    if not fields or "header_path" in fields:
        return
    facets = facets_of(view)
    if all(len(facets.get(name, ())) <= MOST_VALUES for name in fields):
        lacking = {name: {"$nin": list(facets.get(name, ()))} for name in sorted(fields)}
        if view.parents.matching(view.narrowed(lacking).scope, 1):
            yield variant(search, filter=lacking)


def asks_for_a_part(reading: Reading) -> bool:
    is_plain = reading["task"] in ("answer", "summarize") and reading["complexity"] != "compound"
    return is_plain and find_part(reading["question"]) is not None


def read_part(retrieval: Retrieval, context: Context) -> Update:
    """For "art. 75, II" or "section 4(b)", take that very part, whole."""
    main, found, part = retrieval["main"], retrieval["evidence"], find_part(retrieval["reading"]["question"])
    assert part
    passages = part_passages(part, context.view.narrowed(main["filter"]), main["documents"], found)
    note(part=part.text, documents=list(dict.fromkeys(passage["doc_id"] for passage in passages)))
    # "Section 230" may be what a text is about, and "the figure 500" an amount.
    if not passages and (main["documents"] is None or part.style == "figure"):
        return {"chosen": [name for name in retrieval["chosen"] if name != "read_part"]}
    if passages and found and context.search_only:
        passages = [scored(passage, found[0]["score"]) for passage in passages] + found
    return {"evidence": passages}


def hits(retrieval: Retrieval, context: Context) -> list[Passage]:
    """The top passages, as a search shows them: each with the list that it introduces, and none twice."""
    distinct: list[Passage] = []
    pages = [] if reads_whole(retrieval) else retrieval["pages"]
    ranking = with_pages(retrieval["evidence"], pages)
    whole = (hit for passage in ranking for hit in with_its_list(passage, context.view))
    for hit in takewhile(lambda _: len(distinct) < context.top_k, whole):
        for place, other in enumerate(distinct):
            # With its list added, one hit may contain another. Keep the longer text, in the better place.
            shorter, longer = sorted((other["passage"], hit["passage"]), key=len)
            if other["parent"] == hit["parent"] and shorter in longer:
                distinct[place] = {**other, "passage": longer}
                break
        else:
            distinct.append(hit)
    return distinct
