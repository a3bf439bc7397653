"""The graph behind `langgraph dev`, the server that LangGraph Studio talks to."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from langgraph_sdk import get_sync_client

if not os.environ.get("CI"):
    pytest.importorskip("langgraph_api", reason="`make setup-studio` installs the server")

REMOTE = "How many days a week can I work remotely?"


@pytest.fixture(scope="module")
def client(handbook_home, tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    shutil.copy(Path(__file__).parents[1] / "langgraph.json", folder)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload"]
    quiet = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true"}
    log = folder / "server.log"
    with log.open("w") as stream:
        server = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)],
            cwd=folder,
            env=os.environ | quiet | {"LASTRO_HOME": str(handbook_home)},
            stdout=stream,
            stderr=stream,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + 180
        while not is_listening(port):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        with get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None) as client:
            yield client
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_the_schemas_show_the_public_surface(client):
    schemas = client.assistants.get_schemas(client.assistants.search()[0]["assistant_id"])
    assert schemas["input_schema"]["properties"].keys() >= {"question", "messages", "filters", "techniques"}
    public = {"answer", "citations", "closest", "unbacked", "execution", "messages"}
    assert schemas["output_schema"]["properties"].keys() == public


def test_a_streamed_answer_is_the_final_one(client):
    modes = ["messages-tuple", "values"]
    events = list(client.runs.stream(None, "lastro", input={"question": REMOTE}, stream_mode=modes))
    output = [event.data for event in events if event.event == "values"][-1]
    assert "three days" in output["answer"] and output["execution"]["warnings"] == []
    assert (
        "".join(event.data[0]["content"] for event in events if event.event == "messages") == output["answer"]
    )


def test_a_follow_up_is_read_in_its_thread(client):
    thread = client.threads.create()["thread_id"]
    client.runs.wait(thread, "lastro", input={"question": REMOTE})
    output = client.runs.wait(thread, "lastro", input={"question": "And from abroad?"})
    assert "20 working days" in output["answer"] and "rewrite" in output["execution"]["techniques"]


def test_a_thread_keeps_messages_and_no_options(client):
    thread = client.threads.create()["thread_id"]
    first = client.runs.wait(thread, "lastro", input={"question": REMOTE, "filters": {"year": 1999}})
    second = client.runs.wait(thread, "lastro", input={"messages": [{"role": "user", "content": REMOTE}]})
    assert first["execution"]["status"] == "no_evidence"
    assert second["citations"][0]["doc_id"] == "policies/remote-work.md"
    assert [message["type"] for message in second["messages"]] == ["human", "ai", "human", "ai"]
