import json
from pathlib import Path

import pytest

from lastro.app.checks.model_steps import STEPS
from lastro.app.checks.sample import ANSWER
from lastro.prompts.rendering import prompt_names
from support.openai_server import Fault
from support.roles import analysis, number_of, step_of

GOOD = {"answer": lambda prompt: f"{ANSWER} [{number_of(ANSWER, prompt)}]", "direct_answer": "Hello!"}


@pytest.fixture
def check(lastro):
    """The messages of the parts that have a status."""

    def run(status="failed", **variables):
        result = lastro("check", "--json", **variables)
        report = json.loads(result.stdout)
        failed = any(finding["status"] == "failed" for finding in report["checks"])
        assert (result.exit_code, report["ok"]) == (int(failed), not failed)
        return {found["part"]: found["message"] for found in report["checks"] if found["status"] == status}

    return run


def test_an_empty_index_is_only_a_note(lastro, tmp_path):
    result = lastro("check")
    assert result.exit_code == 0 and not list(tmp_path.iterdir())
    assert "note    catalog" in result.stdout and "ok      reranker" in result.stdout


def test_every_prompt_is_tried_on_its_model(check, handbook, model):
    server = model(**GOOD)
    passed = check("ok", LASTRO_LLM_FAST="openai:fast")
    assert passed.keys() >= {"vector index", "keyword index", *(step.name for step in STEPS)}
    models = {step_of(request.prompt) + ".txt": request.body["model"] for request in server.requests}
    assert sorted(models) == prompt_names()
    assert (models["analyze.txt"], models["answer.txt"]) == ("fast", "main")


@pytest.mark.parametrize(
    ("replies", "failures"),
    [
        ({"analyze": "Not JSON."}, {"analysis": "no usable JSON", "cited answer": "not reached"}),
        ({"analyze": analysis(needs_grounding=False)}, {"analysis": "LASTRO_LLM_FAST"}),
        ({"answer": Fault(401)}, {"cited answer": "401"}),
        ({"answer": "NO_EVIDENCE"}, {"cited answer": "no valid citation"}),
        ({"answer": "It keeps 12 keys [1]."}, {"cited answer": "no valid citation"}),
        ({"direct_answer": ""}, {"direct answer": "empty reply"}),
    ],
)
def test_the_step_that_fails_is_named(check, model, replies, failures):
    model(**GOOD | replies)
    found = check()
    assert found.keys() == failures.keys()
    assert all(cause in found[step] for step, cause in failures.items())


@pytest.mark.parametrize(
    ("variables", "part"),
    [
        ({"LASTRO_TOP_K": 0}, "settings"),
        ({"LASTRO_HOME": __file__}, "home"),
        ({"LASTRO_LLM": "openai:gpt-4.1"}, "chat model"),
        ({"LASTRO_EMBEDDER": "nobody:model"}, "embedder"),
        ({"LASTRO_RERANKER": "./missing"}, "reranker"),
        ({"LASTRO_PROMPTS": "missing"}, "prompts"),
    ],
)
def test_a_wrong_setting_fails_its_part_alone(check, variables, part):
    assert list(check(**variables)) == [part]


@pytest.mark.parametrize(
    ("name", "text", "status", "said"),
    [
        ("anwser.txt", "{question}", "failed", "anwser.txt"),
        ("answer.txt", "{qestion}", "failed", "{qestion}"),
        ("answer.txt", "{question} {language}", "note", "leaves out {sources}"),
        ("answer.txt", "{sources} {question} {language}", "ok", "answer.txt"),
    ],
)
def test_prompt_overrides(check, write, name, text, status, said):
    write(f"mine/{name}", text)
    assert said in check(status, LASTRO_PROMPTS="mine")["prompts"]


def test_a_damaged_catalog_fails(check):
    Path(".lastro").mkdir()
    Path(".lastro/catalog.sqlite").write_text("This is no database." * 100)
    assert list(check()) == ["catalog"]
