"""Score a chat model's answers on a seeded sample of real questions, a third of them unanswerable.

LASTRO_LLM=... python benchmarks/written_answers.py DATA WORK    # DATA and WORK as for real_documents.py

With --replies FOLDER, no model is called. Each prompt is written there as NAME.prompt, for a model that sees
nothing else to answer in NAME.reply. Run it again until no prompt is waiting.
"""

import argparse
import hashlib
import random
import sys
from collections import Counter
from pathlib import Path
from statistics import mean
from typing import Any

from langchain_core.language_models import SimpleChatModel
from langchain_core.messages import BaseMessage
from real_documents import SPLIT, read_set, table

from lastro.app.evaluation import Query
from lastro.app.evaluation.judging import is_right, passage_of
from lastro.core import Settings
from lastro.graph import build_graph
from lastro.index import Index


class Replies(SimpleChatModel):
    folder: Path

    @property
    def _llm_type(self) -> str:
        return "replies"

    def _call(self, messages: list[BaseMessage], *_: Any, **__: Any) -> str:
        prompt = "\n\n".join(f"[{message.type} message]\n{message.text}" for message in messages)
        path = self.folder / f"{hashlib.sha256(prompt.encode()).hexdigest()[:10]}.reply"
        if not path.exists():
            path.with_suffix(".prompt").write_text(prompt, "utf-8")
            raise ValueError(f"{path} is yet to be written")
        return path.read_text("utf-8")


def sample(data: Path, count: int) -> list[tuple[Path, Query]]:
    """Draw from the sets in turn, so that each gives both answerable and unanswerable questions."""
    sets = sorted(path.parent for path in data.glob("*/questions.jsonl"))
    drawn = []
    for is_answerable, wanted in ((True, count - count // 3), (False, count // 3)):
        pools = [
            [(each, q) for q in read_set(each, None).queries if q.is_answerable == is_answerable]
            for each in sets
        ]
        shuffled = [random.Random(0).sample(pool, len(pool)) for pool in pools if pool]
        drawn += [pair for turn in zip(*shuffled, strict=False) for pair in turn][:wanted]
    return drawn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--replies", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    model = arguments.replies and Replies(folder=arguments.replies)

    questions, graphs, rows = sample(arguments.data, arguments.count), {}, []
    for folder in dict(questions):
        settings = Settings(home=arguments.work / folder.name, fallbacks=False)
        Index(settings).ingest(folder / "docs" / SPLIT)
        graphs[folder] = build_graph(settings, llm=model)
    for folder, query in questions:
        output = graphs[folder].invoke({"question": query.text})
        status, steps = output["execution"]["status"], output["execution"]["steps"]
        quoted = [passage_of(each, " ".join(each["quotes"]), query) for each in output["citations"]]
        right = query.is_answerable and is_right(output["answer"], quoted, query)
        verdict = {"answered": "right" if right else "wrong", "no_evidence": "declined"}.get(status, status)
        rows.append((query.is_answerable, verdict, len(output["answer"]), sum(s["llm_calls"] for s in steps)))
        print(f"{verdict}: {query.text}\n    {output['answer']!r} {output['unbacked']}", file=sys.stderr)

    counts = Counter((can, verdict) for can, verdict, *_ in rows)
    if failed := counts[True, "failed"] + counts[False, "failed"]:
        sys.exit(f"{failed} questions failed, or wait for a reply.")
    shown = [row for row in rows if row[1] != "declined"]
    cells = {verdict.capitalize(): counts[True, verdict] for verdict in ("right", "wrong", "declined")} | {
        "Unanswerable declined": counts[False, "declined"],
        "Trust": f"{100 * counts[True, 'right'] / max(1, len(shown)):.1f}",
        "Characters": round(sum(row[2] for row in shown) / max(1, len(shown))),
        "Calls": f"{mean(row[3] for row in rows):.1f}",
    }
    print(table([{name: str(cell) for name, cell in cells.items()}]))


if __name__ == "__main__":
    main()
