"""The planning and query prompts, end to end, on model-written replies with no fallback."""

import json
import os
import re
from pathlib import Path

import pytest
from query_accuracy import is_right, sampled
from replies.cases import ACROSS, TODAY
from replies.recording import SAMPLED, STORE, replay

from lastro.app.demo import with_databases
from lastro.core import Settings
from lastro.graph import build_graph
from support.openai_server import OpenAIServer

REPLIES = json.loads(STORE.read_text("utf-8"))["replies"]


def replayed(name, question, settings):
    with OpenAIServer(lambda request: replay(REPLIES[name], request.prompt)) as server:
        model = {"llm": "openai:gpt-4.1", "llm_base_url": server.url, "fallbacks": False}
        return build_graph(settings.model_copy(update=model)).invoke({"question": question})


@pytest.mark.parametrize("case", ACROSS, ids=lambda case: case.question[:50])
def test_a_question_across_sources_is_answered_and_cites_each(copied_handbook, case):
    out = replayed(case.question, case.question, with_databases(Settings(), TODAY))

    assert (out["execution"]["status"], out["execution"]["strategy"]) == ("answered", "multi_backend_agent")
    assert [fact for fact in case.facts if not re.search(fact, out["answer"])] == []
    assert [fact for fact in case.never if re.search(fact, out["answer"])] == []
    assert {citation["source"] for citation in out["citations"]} == case.sources
    assert (out["unbacked"], out["execution"]["warnings"]) == ([], [])


@pytest.mark.skipif(
    "PUBLIC_DATA" not in os.environ, reason="PUBLIC_DATA names a folder with Spider and the rest"
)
def test_sampled_public_questions_get_the_gold_rows(tmp_path):
    questions = list(sampled(Path(os.environ["PUBLIC_DATA"]), SAMPLED, tmp_path))
    outputs = [replayed(each.name, each.text, Settings(**each.attached)) for each in questions]

    wrong = [each.name for each, out in zip(questions, outputs, strict=True) if not is_right(out, each.gold)]
    print(f"Wrong: {wrong}")
    assert [out["answer"] for out in outputs if out["execution"]["status"] == "failed"] == []
    assert len(questions) == SAMPLED and len(wrong) <= 0.15 * SAMPLED
