import runpy
from pathlib import Path

import pytest

from support.roles import step_of

REMOTE = "How many days a week can I work remotely?"


def test_a_conversation_is_remembered_until_a_new_one(lastro, model):
    server = model(direct_answer="Ahoy!")
    result = lastro("chat", input="Hello\n\nThanks\n/new\nBye\n/exit\nHello\n")
    assert (result.exit_code, result.stdout.count("Ahoy!")) == (0, 3)
    prompts = [request.prompt for request in server.requests if step_of(request.prompt) == "direct_answer"]
    assert ["Assistant: Ahoy!" in prompt for prompt in prompts] == [False, True, False]


@pytest.mark.parametrize("word", ["exit", "Quit", "sair"])
def test_a_bare_word_leaves(lastro, word):
    assert lastro("chat", input=f"Thanks\n{word}\nThanks\n").stdout.count("You are welcome") == 1


def test_commands(lastro, handbook):
    result = lastro("chat", input=f"/help\n/explain\n{REMOTE}\n/sources\n/nonsense")
    assert result.exit_code == 0 and "no command /nonsense" in result.stderr
    for shown in ("/new ", "+- retrieve", "[1] policies/remote-work.md", "Brasília time"):
        assert shown in result.stdout


def test_options_hold_on_every_turn(lastro, handbook):
    result = lastro("chat", "--filter", "year=1999", input=f"{REMOTE}\n{REMOTE}\n")
    assert result.stdout.count("No document matches") == 2


def test_a_failed_turn_fails_a_script_after_the_rest_are_answered(lastro):
    result = lastro("chat", input=f"{REMOTE}\nThanks\n", LASTRO_MAX_QUESTION_CHARACTERS=10)
    assert result.exit_code == 1 and "You are welcome" in result.stdout


def test_the_example(handbook, monkeypatch, capsys):
    lines = iter(["Does the company offer a dental plan?", REMOTE, ""])
    monkeypatch.setattr("builtins.input", lambda prompt: next(lines))
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "chat.py"))
    printed = capsys.readouterr().out
    assert "not an answer" in printed and "[1] policies/remote-work.md" in printed
