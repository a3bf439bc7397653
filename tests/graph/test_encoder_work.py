"""The encoders are nearly all of a question's time, so what they are given is counted."""

import subprocess
import sys

import pytest

from lastro.models.encoders.int8 import Reader

FILLER = {f"note-{number}": f"The {thing} is cleaned on day {number}." for number, thing in enumerate(
    ["hall", "lift", "roof", "yard", "canteen", "garage", "cellar", "lobby", "porch", "shed"] * 3
)}  # fmt: skip
HARBOUR = FILLER | {"harbour": "The harbour office opens at seven."}


@pytest.fixture
def read(monkeypatch):
    given, feed = [], Reader.feed
    monkeypatch.setattr(Reader, "feed", lambda self, each: given.append(each) or feed(self, each))
    return given


def pairs(given):
    return [each for each in given if isinstance(each, tuple)]


def test_a_clear_answer_spares_most_of_the_reranking(over, read):
    out = over(HARBOUR).invoke({"question": "When does the harbour office open?", "search_only": True})

    assert (out["citations"][0]["doc_id"], len(pairs(read))) == ("harbour", 4)
    assert [cited["score"] for cited in out["citations"]] == sorted(
        (cited["score"] for cited in out["citations"]), reverse=True
    )


def test_a_caller_who_asks_for_reranking_gets_all_of_it(over, read):
    over(HARBOUR).invoke(
        {
            "question": "When does the harbour office open?",
            "search_only": True,
            "techniques": {"rerank": True},
        }
    )

    assert len(pairs(read)) == 10


def test_a_clear_answer_in_portuguese_spares_it_too(handbook, read):
    out = handbook().invoke({"question": "Qual é a multa por atraso na entrega?", "search_only": True})

    assert "multa por atraso" in out["citations"][0]["passage"]
    assert len(pairs(read)) < 10


def test_a_close_race_is_read_to_the_full_depth(over, read):
    over(HARBOUR).invoke({"question": "What is cleaned on which day?", "search_only": True})

    assert len(pairs(read)) == 10


def test_a_leader_that_does_not_answer_is_not_trusted_and_nothing_is_read_twice(over, read):
    question = "Who painted the harbour's mural in the Renaissance?"
    out = over(HARBOUR).invoke({"question": question, "search_only": True})

    assert out["execution"]["strategy"] == "enriched_rag"
    assert len(pairs(read)) == len(set(pairs(read))) == 20


def test_more_excerpts_are_read_only_when_the_first_do_not_answer(over, read):
    graph = over({"rules": " ".join(FILLER.values()) + " The harbour office opens at seven."})
    counts = []
    for question in ("When does the harbour office open?", "Who painted the mural in the Renaissance?"):
        read.clear()
        out = graph.invoke({"question": question, "techniques": {"rerank": False}})
        counts.append((out["execution"]["status"], len(pairs(read))))

    assert counts == [("answered", 6), ("no_evidence", 16)]


def test_excerpts_far_below_one_that_answers_are_not_checked(over, read):
    out = over(HARBOUR).invoke({"question": "When does the harbour office open?"})

    assert out["answer"] == "The harbour office opens at seven. [1]"
    embedded = read[read.index(pairs(read)[0]) :]  # after the ingestion's texts
    assert not any("cleaned" in text for text in embedded if isinstance(text, str))


def test_a_question_that_is_encoded_ahead_is_encoded_once(over, read):
    graph = over(HARBOUR)
    graph.invoke({"question": "Is the hall open?"})
    out = graph.invoke({"question": "At what hour does the harbour office open?", "search_only": True})

    assert (out["citations"][0]["doc_id"], read.count("At what hour does the harbour office open?")) == (
        "harbour",
        1,
    )


def test_the_sentence_after_the_best_completes_it_however_little_it_promises(over):
    others = " ".join(
        f"Meals in the {place} are served cold." for place in ("hall", "yard", "lobby", "shed", "bar", "lift")
    )
    text = f"{others}\n\nTravel meals are reimbursed up to a cap. It is 120 dollars a day."

    out = over({"rules": text}).invoke({"question": "What is the cap for travel meals?"})

    assert out["answer"] == "Travel meals are reimbursed up to a cap. It is 120 dollars a day. [1]"


FORKING = """
import os, signal
from lastro.models import LocalEmbeddings
from lastro.models.encoders.embeddings import expect_query

model = LocalEmbeddings()
vectors = model.embed_documents(["one", "two"])
expect_query(model, "one")
if not (child := os.fork()):
    signal.alarm(60)
    os._exit(0 if len([model.embed_query("one"), *model.embed_documents(["one", "two"])]) == 3 else 1)
raise SystemExit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


def test_a_forked_process_can_encode():
    assert subprocess.run([sys.executable, "-c", FORKING], check=False).returncode == 0
