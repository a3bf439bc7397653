"""Score HyDE on SciFact's test split, replaying published passages as the chat model's replies.

python benchmarks/hyde.py DATA PASSAGES.jsonl

Each line of PASSAGES has a query's `_id` and a model's `text` for it. No model is called, so this measures
what Lastro does with a passage, and not its own HyDE prompt.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from techniques import Searcher, collection_of

from lastro.app.evaluation.results import estimate
from lastro.core import Settings
from lastro.models.assistant import Assistant
from lastro.retrievers.techniques import TECHNIQUES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("passages", type=Path)
    arguments = parser.parse_args()

    collection = collection_of(arguments.data, "scifact")
    by_id = {
        line["_id"]: line["text"]
        for line in map(json.loads, arguments.passages.read_text("utf-8").splitlines())
    }
    passages = {query.text: by_id[query.id] for query in collection.queries}

    # Only HyDE's call is replayed. Every other step runs as it does with no model.
    options = {"techniques": {"hyde": True, "rewrite": False, "decompose": False, "multi_query": False}}
    with (
        patch.dict(TECHNIQUES, hyde=replace(TECHNIQUES["hyde"], needs_model=False)),
        patch.object(Assistant, "only_with_model", lambda _self, _name, step, _unchanged: step()),
        patch.object(Assistant, "text", lambda *_, question, **__: passages[question]),
    ):
        scores = Searcher(collection, Settings(llm="none", fallbacks=False), options).scores(collection)
    print("HyDE, replayed, nDCG@10: {:.1f} ({:.1f} to {:.1f})".format(*estimate(scores.values())))


if __name__ == "__main__":
    main()
