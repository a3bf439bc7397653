"""What only a real process shows: signals, pipes, locales and imports."""

import os
import signal
import subprocess
import sys
import threading
from subprocess import PIPE

from support.openai_server import HANG

LASTRO = [sys.executable, "-m", "lastro.app.cli"]


def imports_of(*arguments, **variables):
    command = [sys.executable, "-X", "importtime", *LASTRO[1:], *arguments]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables, check=True)
    return {line.split("|")[-1].strip() for line in result.stderr.splitlines()}, result.stdout


def test_help_imports_nothing_slow():
    imported, shown = imports_of("ask", "--help")
    assert "--filter" in shown and "click" in imported
    assert not imported & {"pydantic", "langchain_core", "langgraph", "numpy"}


def test_asking_needs_no_torch_no_network_and_no_unicode_locale(handbook):
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    imported, shown = imports_of(
        "ask", "Quantos dias de férias?", "--json", HF_HUB_OFFLINE="1", **ascii_locale
    )
    assert "politicas/ferias.md" in shown and r"Quantos dias de f\u00e9rias?" in shown
    assert '"warnings": []' in shown
    assert "onnxruntime" in imported and not imported & {
        "torch",
        "transformers",
        "sentence_transformers",
        "rich",
    }


def test_ctrl_c_stops_an_answer_and_not_the_chat(model):
    replies, called = iter([HANG, "Still here."]), threading.Event()
    model(direct_answer=lambda prompt: called.set() or next(replies))
    with subprocess.Popen([*LASTRO, "chat"], stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True) as chat:
        print("Hello", file=chat.stdin, flush=True)
        assert called.wait(120)
        chat.send_signal(signal.SIGINT)
        shown, errors = chat.communicate("Hello\n", timeout=120)
    assert shown.strip() == "Still here." and errors == "Stopped.\n"


def test_a_closed_pipe_ends_quietly():
    with subprocess.Popen([*LASTRO, "ask", "Hello"], stdout=PIPE, stderr=PIPE) as ask:
        ask.stdout.close()
        assert ask.stderr.read() == b""
    assert ask.returncode == 1
