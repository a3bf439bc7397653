"""The stored replies, and how to get new ones when a prompt or a case changes.

    PYTHONPATH=tests:benchmarks python -m replies.recording FOLDER [PUBLIC_DATA]

writes each prompt that has no reply as FOLDER/NAME.prompt. Have a capable model that sees nothing else write
FOLDER/NAME.reply, and run it again until nothing is asked. Replies are stored as written, and never edited.
"""

import hashlib
import json
import re
import sys
from pathlib import Path

from query_accuracy import sampled
from replies.cases import ACROSS, CASES, TODAY

from lastro.app.demo import HANDBOOK, with_databases
from lastro.core import Settings
from lastro.graph import build_graph
from lastro.index import Index
from support.roles import step_of, text_of
from support.scripted import ScriptedModel

STORE = Path(__file__).with_name("model_written.json")
SAMPLED = 40


def short_digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def sources_of(prompt):
    return [
        short_digest(block)
        for block in re.findall(r"^\[Source: \d+\]\n.*\n((?:>.*\n?)+)", prompt + "\n", re.MULTILINE)
    ]


def key_of(prompt):
    """The step, and what tells its calls in one run apart: the sub-query, or the sources read."""
    step = step_of(prompt)
    if step in ("hyde", "resolve", "query"):
        repairs = " (repaired)" * prompt.count("This query failed.")
        return f"{step}{repairs}: {re.findall(r'^Question: (.*)', prompt, re.MULTILINE)[-1]}"
    return f"{step}: {sources_of(prompt)[0]}" if step in ("compress", "refine") else step


def replay(recorded, prompt):
    """The stored reply. If the ranking has moved since, an answer's markers follow their passages."""
    entry, now = recorded[key_of(prompt)], sources_of(prompt)
    if step_of(prompt) != "answer":
        return entry["reply"]
    return re.sub(
        r"\[(\d+)\]",
        lambda marker: f"[{now.index(entry['sources'][int(marker[1]) - 1]) + 1}]",
        entry["reply"],
    )


def runs(folder, public_data):
    """Each run's name in the store, its settings and its input."""
    handbook, company = Settings(home=folder / ".handbook"), Settings(home=folder / ".company")
    for settings in (handbook, company):
        Index(settings).ingest(HANDBOOK)
    company = with_databases(company, TODAY)
    yield from ((case.question, handbook.model_copy(update=case.settings), case.input) for case in CASES)
    yield from ((case.question, company, {"question": case.question}) for case in ACROSS)
    for question in sampled(Path(public_data), SAMPLED, folder / ".public") if public_data else ():
        yield question.name, Settings(**question.attached), {"question": question.text}


def record(folder, public_data=None):
    stored = json.loads(STORE.read_text("utf-8"))
    for name, settings, given in runs(folder, public_data):
        recorded = stored["replies"].setdefault(name, {})

        def reply_to(messages, recorded=recorded, name=name):
            prompt = text_of(messages)
            if key_of(prompt) not in recorded:
                path = folder / f"{short_digest(name + key_of(prompt))}.reply"
                if not path.exists():
                    shown = "\n\n".join(f"[{message.type} message]\n{message.text}" for message in messages)
                    path.with_suffix(".prompt").write_text(shown, "utf-8")
                    return RuntimeError("No reply yet.")
                recorded[key_of(prompt)] = {"reply": path.read_text("utf-8"), "sources": sources_of(prompt)}
            return replay(recorded, prompt)

        build_graph(settings.model_copy(update={"fallbacks": False}), llm=ScriptedModel(reply_to)).invoke(
            given
        )
    STORE.write_text(json.dumps(stored, ensure_ascii=False, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    record(Path(sys.argv[1]), *sys.argv[2:])
