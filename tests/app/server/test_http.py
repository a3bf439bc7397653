import hashlib
import json
import re
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import openai
import pytest
from langchain_core.documents import Document
from markdown_it import MarkdownIt
from openai.types.chat.completion_create_params import CompletionCreateParamsBase

from lastro.app.history import Caller, StoredThread
from lastro.app.server import health
from lastro.core import Settings
from lastro.index import Index
from lastro.index.engines.keywords import KeywordIndex
from lastro.index.storage.history import HistoryStore
from support.openai_server import HANG, Fault
from support.serving import until

REMOTE, PAY = "How many days a week can I work remotely?", "What does a director earn?"
DENTAL = "Does the company offer a dental plan?"
ANA, BIA = "ana-0123456789abcdef", "bia-0123456789abcdef"
KEYS = {"ana": {"key": ANA, "groups": ["hr"]}, "bia": {"sha256": hashlib.sha256(BIA.encode()).hexdigest()}}


def holding(key):
    return {"Authorization": f"Bearer {key}"}


def events_of(response):
    blocks = [block.splitlines() for block in response.text.split("\n\n") if block]
    return [(name.removeprefix("event: "), json.loads(data.removeprefix("data: "))) for name, data in blocks]


def test_ask_and_search_return_the_graphs_output_without_local_paths(copied_handbook, serve):
    client = serve()
    out = client.post("/ask", json={"question": REMOTE}).json()
    assert list(out) == ["answer", "citations", "closest", "unbacked", "execution", "run_id"]
    assert "three days" in out["answer"]
    assert "demo/handbook" not in json.dumps(out)
    hits = client.post("/search", json={"question": REMOTE, "top_k": 2, "filters": {"year": 2023}}).json()
    assert [hit["metadata"]["year"] for hit in hits["citations"]] == [2023, 2023]
    assert client.get("/health").json() == {
        "status": "ok",
        "parts": dict.fromkeys(["catalog", "vectors", "keywords"], "ok"),
    }


def test_a_stream_holds_each_step_the_tokens_and_the_result(copied_handbook, serve):
    *events, (last, out) = events_of(serve().post("/ask", json={"question": REMOTE, "stream": True}))
    assert last == "result" and [step for name, step in events if name == "step"] == out["execution"]["steps"]
    assert "".join(token["text"] for name, token in events if name == "token") == out["answer"]


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        ({"question": " "}, 422, "empty"),
        ({"question": "x", "filter": {}}, 422, "`filter`"),
        ({"question": "x", "filters": {"a": {"$like": 1}}}, 422, "$like"),
        ({"question": "x", "filters": {"$or": [{"access": "hr"}]}}, 422, "cannot be filtered on"),
        ({"question": "x", "filters": {"a": json.loads("[" * 500 + "]" * 500)}}, 422, "too deeply"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, 422, "must be text"),
        ({"question": "x", "groups": ["hr"]}, 422, "API key"),
        ({"question": "x", "as_of": "\ud800"}, 422, "YYYY-MM-DD"),
        ({"question": "x" * 9000}, 422, "LASTRO_MAX_QUESTION_CHARACTERS"),
        ({"question": "x" * 300_000}, 413, "LASTRO_MAX_REQUEST_KILOBYTES"),
    ],
)
def test_a_bad_request_names_its_cause(serve, body, status, said):
    response = serve().post("/ask", content=json.dumps(body), headers={"Content-Type": "application/json"})
    assert response.status_code == status and said in response.text


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.example"},
    ],
)
def test_another_website_cannot_query_it(serve, headers):
    client = serve()
    assert client.post("/ask", json={"question": "Hi"}, headers=headers).status_code == 403
    assert client.get("/runs", headers=headers).status_code == 403
    assert (
        client.post("/ask", content='{"question": "Hi"}', headers={"Content-Type": "text/plain"}).status_code
        == 415
    )
    own = client.post("/ask", json={"question": "Hi"}, headers={"Origin": str(client.base_url)})
    assert own.status_code == 200 and "access-control-allow-origin" not in own.headers


def test_another_address_needs_keys_and_a_bad_key_is_not_printed(lastro):
    refused = lastro("serve", "--host", "0.0.0.0")
    assert refused.exit_code == 1 and "api_keys" in refused.stderr
    for keys in ('{"a": {"key": "too-short"}}', '{"too-short": ["hr"]}', "too-short"):
        Path(".env").write_text(f"LASTRO_API_KEYS='{keys}'")
        for result in (lastro("serve"), lastro("serve", LASTRO_API_KEYS=keys)):
            assert result.exit_code == 1 and "api_keys" in result.stderr and "too-short" not in result.stderr


def test_a_key_gives_its_groups_and_owns_its_threads_and_runs(copied_handbook, serve):
    Index().ingest(Document("A director earns 31,000 a month.", metadata={"access": "hr", "band": "top"}))
    client, asked = serve(api_keys=KEYS), {"question": PAY, "thread_id": "t"}
    assert {client.post("/ask", json=asked, headers=each).status_code for each in ({}, holding("x"))} == {401}
    assert "31,000" in client.post("/ask", json=asked, headers=holding(ANA)).json()["answer"]

    def seen(client, key):
        paths = ("/threads", "/threads/t", "/runs", "/runs/1", "/info")
        return [client.get(path, headers=holding(key)).text for path in paths]

    assert all("director" in text or "band" in text for text in seen(client, ANA))
    assert not any("director" in text or "band" in text for text in seen(client, BIA))
    assert not any("director" in text for text in seen(serve(api_keys={"ana": {"key": ANA}}), ANA))
    assert "31,000" not in client.post("/ask", json=asked, headers=holding(BIA)).text
    client.delete("/threads/t", headers=holding(BIA))
    assert [client.get("/threads/t", headers=holding(key)).status_code for key in (ANA, BIA)] == [200, 404]


def test_the_closest_passages_tell_neither_paths_nor_groups(write, serve):
    Index().ingest(write("office.md", "---\naccess: [hr]\n---\nThe company has an office in Recife."))
    client, asked = serve(api_keys=KEYS), {"question": DENTAL, "thread_id": "t"}
    client.headers.update(holding(ANA))
    chat = {"messages": [{"role": "user", "content": DENTAL}]}
    for output in (
        client.post("/ask", json=asked).json(),
        events_of(client.post("/ask", json={"question": DENTAL, "stream": True}))[-1][1],
        client.post("/v1/chat/completions", json=chat).json()["lastro"],
        client.get("/threads/t").json()[0],
        client.get("/runs/1").json()["output"],
    ):
        [found] = output["closest"]
        assert found["doc_id"] == "office.md" and not {"path", "access"} & found["metadata"].keys()
    assert client.post("/ask", json=asked, headers=holding(BIA)).json()["closest"] == []


def test_a_chat_message_offers_the_closest_passages_as_plain_text(serve):
    text = r"The company *is* _in_ `Recife` <img src=/trap> ![a](/trap) \[b](/trap) &amp; more"
    Index().ingest(Document(f"{text} [1]", metadata={"doc_id": "# the_office"}))
    client = openai.OpenAI(base_url=f"{serve().base_url}/v1", api_key="none")
    asked = {"model": "lastro", "messages": [{"role": "user", "content": DENTAL}]}
    message = client.chat.completions.create(**asked).choices[0].message.content
    chunks = client.chat.completions.create(**asked, stream=True)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == message

    *_, heading, item = (token for token in MarkdownIt().parse(message) if token.type == "inline")
    assert heading.content == "Closest passages (not an answer):"
    assert [(child.type, child.content) for child in item.children] == [
        ("text", f"# the_office: “{text} (1)”")
    ]


def test_what_a_chat_message_quotes_stays_text(serve, model):
    trap = "![a](//trap.invalid/a) <img src=//trap.invalid/b> [c](//trap.invalid/c)"
    Index().ingest(Document(f"# {trap}\n\nThe canteen {trap} closes at nine.", metadata={"doc_id": trap}))
    asked = {"model": "lastro", "messages": [{"role": "user", "content": "When does the canteen close?"}]}

    def message():
        client = openai.OpenAI(base_url=f"{serve().base_url}/v1", api_key="none")
        text = client.chat.completions.create(**asked).choices[0].message.content
        chunks = client.chat.completions.create(**asked, stream=True)
        assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == text
        page = MarkdownIt().render(text)
        assert not re.search("<(img|a) ", page) and "<li>[1] ![a](//trap.invalid/a) &lt;img" in page
        return page

    assert "The canteen ![a](//trap.invalid/a) &lt;img src" in message()
    model(answer=f"The canteen {trap} closes at **nine** [1]. It costs 77 euros {trap} [1].")
    page = message()
    assert "<strong>nine</strong>" in page and "<li>It costs 77 euros ![a]" in page


def test_a_chat_request_may_hold_other_keys_but_none_that_is_nearly_ours(serve):
    client, asked = serve(), {"messages": [{"role": "user", "content": "Hello"}]}
    for more, said in [
        *(({key: {}}, "Write `filters`") for key in ("filter", "Filters", "fitlers", "filtro", "filters ")),
        *(({key: "2024-01-01"}, "Write `as_of`") for key in ("asOf", "as-of", "as_off", "as_of_date")),
        *(({key: 3}, "Write `passages`") for key in ("passage", "Passages", "pasages")),
        ({"stratgy": "simple"}, "Write `strategy`"),
        ({"technique": {}}, "Write `techniques`"),
        ({"groups": ["hr"]}, "API key"),
        ({"extra_body": {"filters": {}}}, "inside `extra_body`"),
        ({"doc_filter": {}}, "Write `filters`"),
        ({"options": {"filters": {}}}, "inside `options`"),
        ({"metadata": {"filters": {"year": 2020}}}, "inside `metadata`"),
        ({"extraBody": {"asOf": ""}}, "inside `extraBody`"),
    ]:
        refused = client.post("/v1/chat/completions", json=asked | more)
        assert refused.status_code == 422 and said in refused.json()["error"]["message"], more
    theirs = {*CompletionCreateParamsBase.__annotations__} - {"messages", "model", "stream_options"}
    theirs |= {"files", "filter_ids", "tool_ids", "chat_id", "features", "min_p", "top_a"}
    theirs |= {"group_names", "group_id"}
    passed = asked | dict.fromkeys(theirs, 1) | {"extra_body": {"seed": 1}, "metadata": {"filter": "x"}}
    assert client.post("/v1/chat/completions", json=passed).status_code == 200


def test_a_thread_goes_on_in_another_server(copied_handbook, serve):
    serve().post("/ask", json={"question": REMOTE, "thread_id": "t"})
    assert (
        "20 working days"
        in serve().post("/ask", json={"question": "And from abroad?", "thread_id": "t"}).text
    )


def test_the_official_client_gets_the_answer_with_its_sources(copied_handbook, serve):
    url = f"{serve(api_keys=KEYS).base_url}/v1"
    client = openai.OpenAI(base_url=url, api_key=BIA)
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": REMOTE}]},
    ]
    whole = client.chat.completions.create(
        model=client.models.list().data[0].id, messages=messages, temperature=0
    )
    text = whole.choices[0].message.content
    assert "three days" in text and "[1] policies/remote-work.md" in text and whole.lastro["citations"]

    options = {"model": "any", "stream": True, "stream_options": {"include_usage": True}}
    *chunks, usage = client.chat.completions.create(messages=messages, **options)
    assert (
        "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == text
        and usage.usage.total_tokens == 0
    )
    messages += [{"role": "assistant", "content": text}, {"role": "user", "content": "And from abroad?"}]
    assert (
        "20 working days"
        in client.chat.completions.create(model="lastro", messages=messages).choices[0].message.content
    )
    with pytest.raises(openai.BadRequestError, match="empty"):
        client.chat.completions.create(messages=[{"role": "user", "content": ""}], **options)
    with pytest.raises(openai.AuthenticationError):
        openai.OpenAI(base_url=url, api_key="wrong").models.list()


@pytest.mark.parametrize("stream", [False, True])
def test_a_busy_server_refuses_and_a_client_that_hangs_up_frees_its_place(serve, model, stream):
    llm = model(direct_answer=HANG)
    Path(".lastro").mkdir()
    client = serve(max_concurrent_runs=1, max_waiting_runs=0, llm_timeout=600)
    body = json.dumps({"question": "Hello", "stream": stream})
    with socket.create_connection((client.base_url.host, client.base_url.port)) as connection:
        head = "POST /ask HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
        connection.sendall(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        until(lambda: llm.requests)
        assert client.post("/ask", json={"question": "Hello"}).status_code == 429
    until(lambda: client.get("/runs").json())
    assert client.get("/runs/1").json()["status"] == "stopped"


def test_concurrent_questions_keep_their_own_answers(copied_handbook, serve):
    client, facts = serve(), {REMOTE: "three days", "Qual é o teto para refeições?": "120"}
    with ThreadPoolExecutor(16) as pool:
        answers = pool.map(
            lambda question: client.post("/ask", json={"question": question}).json()["answer"], [*facts] * 8
        )
    assert all(fact in answer for fact, answer in zip([*facts.values()] * 8, answers, strict=True))
    assert len(client.get("/runs").json()) == 16


def test_health_tells_of_a_database_or_a_catalog_that_is_down(copied_handbook, serve):
    report = serve(sql_url="sqlite:///gone.sqlite").get("/health")
    assert (report.status_code, report.json()["status"], report.json()["parts"]["sql"]) == (
        200,
        "degraded",
        "down",
    )
    Path("broken").mkdir()
    Path("broken/catalog.sqlite").write_text("Not a database. " * 100)
    client = serve(home="broken")
    failed = client.post("/ask", json={"question": REMOTE})
    assert (client.get("/health").status_code, failed.status_code) == (503, 503)
    assert "catalog.sqlite" in failed.json()["answer"]


@pytest.mark.parametrize("is_empty_at_first", [False, True])
def test_an_index_that_is_slow_to_open_is_not_down(handbook_home, serve, monkeypatch, is_empty_at_first):
    connect, may_open = KeywordIndex._connect, threading.Event()

    def slowly(*arguments, **options):
        may_open.wait(120)
        connect(*arguments, **options)

    monkeypatch.setattr(KeywordIndex, "_connect", slowly)
    monkeypatch.setattr(health, "START_UP", 0.1)
    monkeypatch.setattr(health, "PATIENCE", 0.5)
    monkeypatch.setattr(health, "FRESH", 0)
    if client := is_empty_at_first and serve():
        until(lambda: client.get("/health").json()["status"] == "ok")
    shutil.copytree(handbook_home, "copy", ignore=shutil.ignore_patterns("history.*"))
    Path("copy").rename(".lastro")
    client = client or serve()
    report = client.get("/health")
    may_open.set()
    assert (report.status_code, report.json()["status"]) == (200, "starting")
    assert report.json()["parts"]["vectors"] == "starting" and "down" not in report.text
    until(lambda: client.get("/health").json()["status"] == "ok")


def test_with_keys_a_failures_cause_goes_to_the_log_alone(copied_handbook, serve, model, capfd):
    model(analyze=Fault(400, "gpu-07 is out"), answer=Fault(400, "gpu-07 is out"))
    client = serve(api_keys=KEYS, sql_url="sqlite:///gone.sqlite")
    asked = {"question": REMOTE, "thread_id": "t", "stream": True}
    seen = [client.post("/ask", json=asked, headers=holding(BIA))]
    seen += [client.get(path, headers=holding(BIA)) for path in ("/threads/t", "/runs/1")]
    assert all("A model failed" in each.text and "A database failed" in each.text for each in seen)
    assert not any("gpu-07" in each.text or "gone.sqlite" in each.text for each in seen)
    assert "gpu-07" in capfd.readouterr().err


def test_a_server_that_is_told_to_end_answers_its_clients_first(model):
    llm = model(direct_answer=HANG)
    command = [sys.executable, "-m", "lastro.app.cli", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, ThreadPoolExecutor() as pool:
        url = re.search(r"http://\S+/", server.stderr.readline())[0]
        waiting = pool.submit(
            httpx.post, f"{url}ask", json={"question": "Hello"}, timeout=60, trust_env=False
        )
        kept = {"question": "Hello", "thread_id": "t", "keep_running": True, "stream": True}
        with httpx.stream("POST", f"{url}ask", json=kept, timeout=60, trust_env=False):
            until(lambda: len(llm.requests) == 2)
        server.terminate()
        assert (waiting.result().status_code, waiting.result().json()["answer"]) == (503, "Stopped.")
        assert "Traceback" not in server.stderr.read()
    [turn] = StoredThread(HistoryStore(Settings()), Caller("web"), "t").turns(5, None)
    assert (turn["state"], turn["answer"]) == ("ended", "Stopped.")
