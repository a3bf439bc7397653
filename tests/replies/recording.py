"""The stored replies, and how to get new ones when a prompt or a case changes.

    PYTHONPATH=tests python -m replies.recording FOLDER

writes each prompt that has no reply as FOLDER/NAME.prompt. Have a capable model that sees nothing else write
FOLDER/NAME.reply, and run it again until nothing is asked. Replies are stored as written, and never edited.
"""

import hashlib
import json
import re
import sys
from pathlib import Path

from replies.cases import CASES

from lastro.core import Settings
from lastro.graph import build_graph
from lastro.index import Index
from support.roles import step_of, text_of
from support.scripted import ScriptedModel

STORE = Path(__file__).with_name("model_written.json")
HANDBOOK = Path(__file__).parents[2] / "app" / "demo" / "handbook"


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
    if step in ("hyde", "resolve"):
        return f"{step}: {re.findall(r'^Question: (.*)', prompt, re.MULTILINE)[-1]}"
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


def record(folder):
    stored = json.loads(STORE.read_text("utf-8"))
    home = folder / ".home"
    Index(Settings(home=home)).ingest(HANDBOOK)
    for case in CASES:
        recorded = stored["replies"].setdefault(case.question, {})

        def reply_to(messages, recorded=recorded, case=case):
            prompt = text_of(messages)
            if key_of(prompt) not in recorded:
                path = folder / f"{short_digest(case.question + key_of(prompt))}.reply"
                if not path.exists():
                    shown = "\n\n".join(f"[{message.type} message]\n{message.text}" for message in messages)
                    path.with_suffix(".prompt").write_text(shown, "utf-8")
                    return RuntimeError("No reply yet.")
                recorded[key_of(prompt)] = {"reply": path.read_text("utf-8"), "sources": sources_of(prompt)}
            return replay(recorded, prompt)

        settings = Settings(home=home, fallbacks=False, **case.settings)
        build_graph(settings, llm=ScriptedModel(reply_to)).invoke(case.input)
    STORE.write_text(json.dumps(stored, ensure_ascii=False, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
