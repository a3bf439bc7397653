"""Score Lastro's answers on real documents, and compare its search with LangChain's and LlamaIndex's.

make benchmark-documents DATA=path/to/sets WORK=path/to/work    # docs/benchmarks.md gives the method

A set is a folder with docs/dev/ and questions.jsonl, with a line like this for each question.
`answers` may be empty and `page` left out. An unanswerable question has no answers and no evidence.
{"_id": "1", "split": "dev", "text": "When?", "answers": ["in May"],
 "evidence": [{"doc": "a.pdf", "text": "It opens in May.", "page": 3}]}
"""

import argparse
import json
import os
import sys
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from processes import measured

from lastro.app.evaluation import Collection, Label, Query, evaluate_answers
from lastro.app.evaluation.judging import EVIDENCE, HEADLINE, HITS, Passage, hit_scores
from lastro.app.evaluation.results import Scores
from lastro.app.evaluation.scoring import UNITS, search
from lastro.core import LastroError, Settings
from lastro.core.language.detection import is_foreign
from lastro.core.progress import announce
from lastro.graph import build_graph
from lastro.index import Index
from lastro.models.encoders import defaults

SCRIPTS = Path(__file__).resolve().with_name("peers")
SPLIT = "dev"
PEERS = {"langchain": "LangChain", "llamaindex": "LlamaIndex"}
SYSTEMS = ("lastro", *PEERS)

Row = dict[str, str]  # a set's cells, by their column


def read_set(folder: Path, limit: int | None) -> Collection:
    queries = []
    for number, line in enumerate((folder / "questions.jsonl").read_text("utf-8-sig").split("\n"), 1):
        try:
            if line.strip() and (record := json.loads(line))["split"] == SPLIT:
                labels = [Label(each["text"], each["doc"], each.get("page")) for each in record["evidence"]]
                grades = {each["doc"]: 1 for each in record["evidence"]}
                answers = tuple(record["answers"])
                queries.append(Query(record["_id"], record["text"], grades, answers, tuple(labels)))
        except (ValueError, KeyError, TypeError):
            sys.exit(f"{folder / 'questions.jsonl'}, line {number}: write it as --help shows.")
    if not any(query.evidence for query in queries[:limit]):
        sys.exit(f"No question taken from {folder} has evidence. Label some in the split {SPLIT!r}.")
    return Collection(folder.name, SPLIT, None, queries[:limit])


def lastro_cells(collection: Collection, documents: Path, home: Path) -> Row:
    announce(f"{collection.name}: Lastro")
    settings = Settings(home=home, fallbacks=False)
    for path, reason in Index(settings).ingest(documents).skipped.items():
        sys.exit(f"Lastro cannot read {path}. {reason}")
    # The answers come first, so that none is timed after a search for the same question.
    answers = evaluate_answers(collection, settings)
    graph = build_graph(settings)
    searches = [search(graph, {}, query, HITS) for query in answers.collection.queries if query.evidence]
    for failure in filter(None, (run.failure for run in (*answers.runs, *searches))):
        sys.exit(failure)
    scores = hit_scores([(run.query, run.hits) for run in searches]) | answers.scores()
    cells = {name: _mean(scores, name) for name in HEADLINE}
    return cells | {"Warm answer, ms": f"{median(run.ms for run in answers.runs):,.0f}"}


def peer_cells(peer: str, python: str, collection: Collection, documents: Path, work: Path) -> Row:
    """Score a peer's search. Its hits are cached in `work`: delete them if the documents or peer change."""
    kept = work / f"{collection.name}.{peer}.json"
    hits = json.loads(kept.read_text("utf-8")) if kept.exists() else {}
    queries = [query for query in collection.queries if query.evidence]
    if missing := list(dict.fromkeys(query.text for query in queries if query.text not in hits)):
        announce(f"{collection.name}: {PEERS[peer]}")
        hits |= _ask_peer(
            [python, str(SCRIPTS / f"with_{peer}.py")], documents, missing, _encoders(collection)
        )
        draft = kept.with_suffix(".draft")
        draft.write_text(json.dumps(hits), "utf-8")
        draft.replace(kept)
    scores = hit_scores([(query, [Passage(*hit) for hit in hits[query.text]]) for query in queries])
    return {f"{PEERS[peer]}: {EVIDENCE.lower()}": _mean(scores, EVIDENCE)}


def _encoders(collection: Collection) -> dict[str, str]:
    """Name the encoders that Lastro would pick for documents in the questions' language."""
    if mean(is_foreign(query.text) for query in collection.queries) > 0.5:
        return {"EMBEDDER": defaults.MULTILINGUAL_EMBEDDER, "RERANKER": defaults.MULTILINGUAL_RERANKER}
    return {"EMBEDDER": defaults.ENGLISH_EMBEDDER, "RERANKER": defaults.ENGLISH_RERANKER}


def _ask_peer(
    script: list[str], documents: Path, questions: list[str], encoders: dict[str, str]
) -> dict[str, list[list[object]]]:
    if not Path(script[0]).is_file():
        sys.exit(f"There is no {script[0]}. Give --peers the Python of the peers' environment.")
    variables = os.environ | encoders | {"ANONYMIZED_TELEMETRY": "False"}
    with TemporaryDirectory() as scratch:
        measured([*script, "ingest", "home", str(documents)], Path(scratch), variables)
        output = measured([*script, "ask", "home", "hybrid"], Path(scratch), variables, questions).output
    runs = json.loads(output.splitlines()[-1])
    return {question: run["hits"][:HITS] for question, run in zip(questions, runs, strict=True)}


def _mean(scores: Scores, name: str) -> str:
    if not (values := scores[name].values()):
        return ""
    return f"{mean(values):,.0f}" if name in UNITS else f"{100 * mean(values):.1f}"


def table(rows: list[Row]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds a folder for each set")
    parser.add_argument("work", type=Path, help="keeps Lastro's home for each set, and the peers' hits")
    parser.add_argument("--sets", nargs="+", metavar="SET", help="default: all")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    parser.add_argument("--peers", default=".venv-peers/bin/python", help="the peers' Python")
    parser.add_argument("--limit", type=int, help="take only the first questions of each set")
    arguments = parser.parse_args()
    folder, work, python = arguments.folder.resolve(), arguments.work, str(Path(arguments.peers).absolute())

    found = sorted(path.parent.name for path in folder.glob("*/questions.jsonl"))
    if not (names := arguments.sets or found) or not set(names) <= set(found):
        parser.error(f"{folder} holds these sets, each with a questions.jsonl: {', '.join(found) or 'none'}.")
    collections = {folder / name / "docs" / SPLIT: read_set(folder / name, arguments.limit) for name in names}
    if missing := [path for path in collections if not path.is_dir()]:
        parser.error(f"There is no {missing[0]}. Put the set's documents there.")
    work.mkdir(parents=True, exist_ok=True)

    rows = []
    for documents, collection in collections.items():
        answerable = sum(query.is_answerable for query in collection.queries)
        row = {"Set": collection.name, "Answerable": str(answerable)}
        row["Unanswerable"] = str(len(collection.queries) - answerable)
        if "lastro" in arguments.systems:
            row |= lastro_cells(collection, documents, work / collection.name)
        for peer in (peer for peer in PEERS if peer in arguments.systems):
            row |= peer_cells(peer, python, collection, documents, work)
        rows.append(row)
    print(table(rows))


if __name__ == "__main__":
    try:
        main()
    except LastroError as error:
        sys.exit(str(error))
