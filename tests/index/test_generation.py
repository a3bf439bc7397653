"""Summaries and doc2query."""

import shutil
import sqlite3
import threading
from contextlib import closing

import numpy as np
import pytest
from langchain_core.documents import Document

from lastro.core import ModelError, Settings, SettingsError
from lastro.index import Index
from lastro.index.building import questions_and_summaries
from lastro.retrievers import DenseRetriever
from support.embeddings import WordEmbeddings, count_vectors, searchable
from support.openai_server import OpenAIServer
from support.scripted import ScriptedModel

CODE = Document("Form T-9 goes to desk four.", id="form")
BREAD = Document("Bread is baked daily.", id="bread")
GUIDE = Document("# Flights\nFly in economy class.\n\n# Hotels\nSleep near the office.", id="guide")
ASKED = "How do I get my travel money back?"
SUMMARY = "Rules for business trips."


def replies(messages):
    if "summarise" in messages[0].text:
        return SUMMARY
    if "T-9" in messages[-1].text:
        return {"questions": [ASKED, " ", ASKED, "Who takes forms?", "One too many?"]}
    return {"questions": [f"What about {messages[-1].text.split()[-1]}?"]}


def indexed(llm=replies, real=False, **settings):
    embeddings = None if real else WordEmbeddings()
    return Index(Settings(llm_retries=0, **settings), embeddings=embeddings, llm=llm and ScriptedModel(llm))


def best(index, question, **options):
    return DenseRetriever(index=index, **options).invoke(question)[0]


def questions_of(index):
    view = index.view()
    catalog = view.store.catalog
    sections = catalog.sections(view.snapshot.layout, [row.id for row in catalog.stored()])
    return {section.doc_id: chunk.questions for section in sections for chunk in section.chunks}


def sql(statement):
    with closing(sqlite3.connect(".lastro/catalog.sqlite")) as connection, connection:
        return connection.execute(statement).fetchall()


def test_questions_lead_to_their_chunk_and_are_never_shown():
    index = indexed(real=True, doc2query=2)
    report = index.ingest([CODE, BREAD])
    assert (report.generated, report.embedded, report.warnings) == (2, 5, [])
    found = best(Index(), "How can my travel money be paid back?")
    assert (found.page_content, found.metadata["score"] > 0.9) == (CODE.page_content, True)
    assert questions_of(index)["form"] == [ASKED, "Who takes forms?"]


def test_a_chunk_s_questions_do_not_crowd_out_other_chunks():
    def echo(messages):
        return {"questions": [f"{messages[-1].text} {number}" for number in range(20)]}

    index = indexed(echo, doc2query=20)
    index.ingest([CODE, BREAD, GUIDE])
    assert len(DenseRetriever(index=index, k=4).invoke("Passage: Bread is baked daily.")) == 4


def test_nothing_is_paid_for_twice(through_chroma):
    index = indexed(doc2query=2, summaries=True)
    assert index.ingest([CODE, GUIDE]).generated == 5
    assert index.ingest(Document(GUIDE.page_content + "\n\n# Taxis\nTake one.", id="guide")).generated == 2
    assert indexed(chunk_size=300).reindex().generated == 0
    shutil.rmtree(".lastro/chroma")
    assert best(indexed(None), ASKED).metadata["score"] == pytest.approx(1, abs=1e-4)


def test_a_run_that_dies_keeps_its_replies(monkeypatch):
    def die(messages):
        if "Bread" in messages[-1].text:
            raise KeyboardInterrupt
        return replies(messages)

    monkeypatch.setattr(questions_and_summaries, "AT_ONCE", 1)
    with pytest.raises(KeyboardInterrupt):
        indexed(die, doc2query=2).ingest([CODE, BREAD])
    assert indexed(doc2query=2).ingest([CODE, BREAD]).generated == 1


def test_calls_run_side_by_side():
    both = threading.Barrier(2, timeout=30)

    def together(messages):
        both.wait()
        return replies(messages)

    assert indexed(together, doc2query=2).ingest([CODE, BREAD]).generated == 2


def test_a_failed_call_warns_and_the_next_ingestion_finishes():
    both_asked = threading.Barrier(2)  # no call starts after such a failure, so both must be under way

    def flaky(messages):
        both_asked.wait(30)
        return RuntimeError("Out of credit.") if "T-9" in messages[-1].text else replies(messages)

    with pytest.raises(ModelError, match="Out of credit"):
        indexed(flaky, home="strict", doc2query=2, fallbacks=False).ingest([CODE, BREAD])
    index = indexed(flaky, doc2query=2)
    cause, advice = index.ingest([CODE, BREAD]).warnings
    assert "Out of credit" in cause and "1 of the documents" in advice
    assert (index.status()["warnings"], questions_of(index)["form"]) == ([advice], [])

    report = indexed().ingest([CODE, BREAD])
    assert (report.unchanged, report.generated, report.warnings) == (2, 1, [])
    assert best(index, ASKED).metadata["score"] == pytest.approx(1, abs=1e-4)
    assert len(searchable(index)) == 2


def test_an_unfinished_document_that_changes_is_stored_once():
    indexed(lambda _: RuntimeError("Down."), doc2query=2).ingest(CODE)
    index = indexed()
    index.ingest(Document("Form T-9 goes to desk five.", id="form"))
    assert [found["passage"] for found in searchable(index)] == ["Form T-9 goes to desk five."]


def test_a_model_that_is_down_is_not_asked_for_every_chunk():
    model = ScriptedModel(lambda _: RuntimeError("Down."))
    index = Index(Settings(doc2query=1), embeddings=WordEmbeddings(), llm=model)
    assert index.ingest(Document(f"Rule {number}.") for number in range(500)).added == 500
    assert len(model.prompts) < 250


def test_with_no_model_it_is_refused_before_any_work_but_removal_works(tmp_path):
    with pytest.raises(SettingsError, match=r"doc2query needs a chat model.*LASTRO_LLM"):
        indexed(None, doc2query=2).ingest(CODE)
    assert not (tmp_path / ".lastro").exists()

    indexed(doc2query=2).ingest([CODE, BREAD])
    for action in (lambda: indexed(None).ingest(GUIDE), indexed(None).reindex):
        with pytest.raises(SettingsError, match="doc2query needs"):
            action()
    indexed(None).remove("form")
    assert sql("SELECT texts FROM generated") == [('["What about daily.?"]',)]
    indexed(None, doc2query=0).reindex()
    assert count_vectors(indexed(None)) == 1


def test_the_settings_fast_model_writes():
    with OpenAIServer([{"questions": ["Who?"]}]) as server:
        models = {"llm": "openai:large", "llm_fast": "openai:small", "llm_base_url": server.url}
        index = Index(Settings(doc2query=1, **models), embeddings=WordEmbeddings())
        index.ingest(CODE)
    assert {request.body["model"] for request in server.requests} == {"small"}
    assert questions_of(index) == {"form": ["Who?"]}


def test_a_written_summary_leads_to_the_first_chunk_within_its_access():
    index = indexed(real=True, summaries=True)
    index.ingest(Document(GUIDE.page_content, id="guide", metadata={"access": ["staff"]}))
    found = best(index, SUMMARY, groups=["staff"])
    assert (found.page_content, found.metadata["score"] > 0.99) == ("# Flights\nFly in economy class.", True)
    assert DenseRetriever(index=index).invoke(SUMMARY) == []
    assert index.status()["summaries"] == "written"
    with pytest.raises(SettingsError, match="summaries need a chat model"):
        Index().ingest(BREAD)


def test_a_long_document_is_sampled_to_its_end():
    model = ScriptedModel(replies)
    text = " ".join(f"Rule {number} is short." for number in range(3000))
    Index(Settings(summaries=True), embeddings=WordEmbeddings(), llm=model).ingest(Document(text))
    [(_, prompt)] = model.prompts
    assert len(prompt.text) < 12_100 and "Rule 0 " in prompt.text
    assert any(f"Rule {number} " in prompt.text for number in range(2700, 3000))


def test_with_no_model_a_summary_is_the_mean_of_the_chunks_for_each_embedder():
    index = indexed(None, real=True, summaries=True, extra_embedders=["intfloat/e5-small-v2"])
    index.ingest([GUIDE, BREAD])
    view = index.view()
    chunks = sorted(int(found["id"]) for found in searchable(index, {"doc_id": "guide"}))
    for embedder in view.embedders:
        mean = np.mean(list(view.store.catalog.chunk_vectors(embedder, chunks).values()), axis=0)
        [hit] = view.nearest(embedder, mean, 1)
        assert (hit.chunk, hit.score) == (chunks[0], pytest.approx(1, abs=1e-4))
    assert (index.status()["summaries"], count_vectors(index)) == ("mean", 4)

    # Until a reindex, a model that arrives later mixes nothing in.
    assert indexed(real=True).ingest(CODE).generated == 0
    assert indexed(real=True).reindex().generated == 3
