"""The benchmark on real documents, with a peer's hits as an earlier run keeps them."""

import json
import sys
from pathlib import Path

import pytest
import real_documents

TEA = "Tea is served in the library at four."
QUESTIONS = [
    {"text": "When is tea served?", "evidence": [{"doc": "tea.md", "text": TEA}]},
    {"text": "Who won the 1998 chess cup?", "evidence": []},
    {"text": "In another split?", "evidence": [], "split": "test"},
]


@pytest.fixture
def run(monkeypatch, capsys):
    Path("sets/club/docs/dev").mkdir(parents=True)
    Path("sets/club/docs/dev/tea.md").write_text(TEA)
    lines = (json.dumps({"_id": each["text"], "split": "dev", "answers": []} | each) for each in QUESTIONS)
    Path("sets/club/questions.jsonl").write_text("\n".join(lines))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["real_documents.py", "sets", "work", *arguments])
        real_documents.main()
        header, _, row = (line[2:-2].split(" | ") for line in capsys.readouterr().out.splitlines())
        return dict(zip(header, row, strict=True))

    return run


def test_one_judge_scores_lastro_and_the_kept_hits(run):
    Path("work").mkdir()
    for peer, document in (("langchain", "tea.md"), ("llamaindex", "bus.md")):
        hits = {"When is tea served?": [[document, TEA, None]]}
        Path(f"work/club.{peer}.json").write_text(json.dumps(hits))
    *cells, _milliseconds, langchain, llamaindex = run().values()
    assert cells == ["club", "1", "1", "100.0", "100.0", "100.0", "0.0", "0.0", "100.0", "100.0", "41"]
    assert (langchain, llamaindex) == ("100.0", "0.0")


def test_what_is_missing_is_named(run, capsys):
    with pytest.raises(SystemExit, match="Give --peers"):
        run("--systems", "langchain")
    with pytest.raises(SystemExit):
        run("--sets", "pub")
    assert "questions.jsonl: club" in capsys.readouterr().err
    Path("sets/club/questions.jsonl").write_text("{}")
    with pytest.raises(SystemExit, match="line 1"):
        run()
