"""Break a compound question into sub-queries, and keep each one represented in the results."""

import re
from collections.abc import Sequence
from textwrap import indent

from pydantic import BaseModel

from ...core.evidence import Passage, scored
from ...core.language.detection import language_name
from ...core.trace import note, ran
from ...index.view import View
from ...models.assistant import SMALL_STEP_TOKENS, Assistant
from ..fusion import fuse_evidence, on_unit_scale
from ..hybrid import AssistedRetriever
from ..question.splitting import MOST_PARTS, split_question
from ..search import Rankings, Request, clean_queries, new_request
from ..searching import search_all
from .self_query import read_constraints

BLANK = re.compile(r"<(\d)>")  # where a dependent sub-query takes an earlier one's result
LONGEST_READ = 4000  # characters of a passage, or of a query's rows


class Fact(BaseModel):
    answer: str | None


class DecompositionRetriever(AssistedRetriever):
    """The question and its sub-queries, fused by RRF. With no chat model, it splits by rule."""

    def _search(self, view: View, question: str) -> list[Passage]:
        requests = decompose([new_request(question)], view, self.assistant)
        rankings: Rankings = [None] * len(requests)
        for _ in range(1 + view.settings.max_hops):
            requests = resolve_dependents(requests, rankings, self.assistant)
            rankings = run_ready(view, requests, rankings, self.k)
        evidence = fuse_evidence([found or [] for found in rankings], view.settings)
        return on_unit_scale(with_parts_first(evidence, requests, rankings))


def decompose(requests: list[Request], view: View, assistant: Assistant) -> list[Request]:
    """The original requests stay, and their sub-queries follow."""
    whole = requests[0]

    def by_model() -> list[Request]:
        languages = " and ".join(map(language_name, view.languages))
        reply = assistant.text(
            "decompose", 0.0, SMALL_STEP_TOKENS, question=whole["text"], languages=languages
        )
        parts: list[Request] = []
        for text in clean_queries([reply])[:MOST_PARTS]:
            number = int(blank[1]) if (blank := BLANK.search(text)) else 0
            after = [len(requests) + number - 1] if 1 <= number <= len(parts) else []
            parts.append(
                {
                    **whole,
                    "text": text if after else BLANK.sub("", text),
                    "is_part": True,
                    "after": after,
                }
            )
        return parts

    def by_rule() -> list[Request]:
        parts: list[Request] = []
        for text in split_question(whole["text"]):
            # Under a filter for two clients, each side of their comparison keeps to its own.
            side = read_constraints(text, view) if whole["filter"] else None
            parts.append({**whole, "text": text, "is_part": True})
            if side and side.filter and side.text:
                parts[-1].update(text=side.text, filter={"$and": [whole["filter"], side.filter]})
        return parts

    parts = assistant.either(by_model, by_rule, "The question was split by rule instead.")
    ran("decompose")
    note(sub_queries=[part["text"] for part in parts])
    return requests + parts


def run_ready(
    view: View,
    requests: Sequence[Request],
    rankings: Rankings,
    depth: int,
    distinct_parents: bool = False,
) -> Rankings:
    """A ranking for each search, or None while it waits. Those already there are kept."""
    rankings = list(rankings)
    ready = [
        place
        for place, request in enumerate(requests)
        if rankings[place] is None and request["source"] == "docs" and not request["after"]
    ]
    found = search_all(view, [requests[place] for place in ready], depth, distinct_parents)
    for place, ranking in zip(ready, found, strict=True):
        rankings[place] = ranking
    return rankings


def resolve_dependents(
    requests: Sequence[Request], rankings: Rankings, assistant: Assistant
) -> list[Request]:
    """Fill in each sub-query whose earlier one has its results."""

    def resolve(request: Request, own: list[Passage] | None) -> Request:
        if request["source"] != "docs" or not request["after"] or own is not None:
            return request
        if (found := rankings[after := request["after"][0]]) is None:
            return request
        fact = _few_values(found) or _read_fact(requests[after]["text"], found, assistant)
        # Without the fact, the earlier question at least says what the blank is about.
        return {
            **request,
            "text": BLANK.sub(lambda _: (fact or requests[after]["text"])[:300], request["text"]),
            "after": [],
        }

    return [resolve(*pair) for pair in zip(requests, rankings, strict=True)]


def _few_values(found: Sequence[Passage]) -> str | None:
    """A query's result needs no reading when it is a name, or a few."""
    rows = [row for each in found if each["source"] != "docs" for row in each["metadata"]["rows"]]
    is_short = len(rows) <= MOST_PARTS and all(
        len(row) == 1 and isinstance(row[0], str | int) for row in rows
    )
    return ", ".join(str(row[0]) for row in rows) if is_short else None


def _read_fact(question: str, found: Sequence[Passage], assistant: Assistant) -> str | None:
    passages = "\n\n".join(indent(each["passage"][:LONGEST_READ], "> ") for each in found)
    return assistant.either(
        lambda: assistant.structured("resolve", Fact, question=question, passages=passages).answer,
        lambda: None,
        "A sub-query was searched without the earlier result.",
    )


def with_parts_first(
    evidence: Sequence[Passage], requests: Sequence[Request], rankings: Rankings
) -> list[Passage]:
    """Raise each sub-query's best passage to the top, so that no cut can leave a sub-query out."""
    leaders = {found["id"] for found in evidence[:1]}  # the best of all keeps its place
    for request, ranking in zip(requests, rankings, strict=True):
        if request["is_part"] and ranking:
            # Its own first hit, or one of its hits that a reranker put higher for this very sub-query.
            own = {each["id"] for each in ranking}
            judged = (
                each["id"]
                for each in evidence
                if each["id"] in own
                and (each["id"] == ranking[0]["id"] or each.get("query") == request["text"])
            )
            leaders.add(next(judged, ranking[0]["id"]))
    rest = [found for found in evidence if found["id"] not in leaders]
    floor = rest[0]["score"] if rest else -float("inf")
    return [scored(found, max(found["score"], floor)) for found in evidence if found["id"] in leaders] + rest
