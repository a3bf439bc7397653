"""The prompts, end to end: model-written replies, replayed through a strict server with no fallback."""

import json
import re

import pytest
from replies.cases import CASES
from replies.recording import STORE, replay

from lastro.core import Settings
from lastro.graph import build_graph
from support.openai_server import OpenAIServer

REPLIES = json.loads(STORE.read_text("utf-8"))["replies"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.question[:50])
def test_a_capable_models_replies_give_the_right_answer(handbook_home, case):
    with OpenAIServer(lambda request: replay(REPLIES[case.question], request.prompt)) as server:
        model = {"llm": "openai:gpt-4.1", "llm_base_url": server.url}
        out = build_graph(Settings(home=handbook_home, fallbacks=False, **model, **case.settings)).invoke(
            case.input
        )

    execution = out["execution"]
    assert execution["status"] == ("answered" if case.facts else "no_evidence")
    assert [fact for fact in case.facts if not re.search(fact, out["answer"])] == []
    assert {*case.needs, *case.force} <= set(execution["techniques"])
    assert (out["unbacked"], execution["warnings"]) == ([], [])
    assert all(citation["quotes"] for citation in out["citations"])
