import json
import sqlite3
from pathlib import Path

REMOTE, DENTAL = "How many days a week can I work remotely?", "Does the company offer a dental plan?"


def test_runs_are_listed_shown_and_summed_up(lastro, copied_handbook):
    for question in (REMOTE, DENTAL, DENTAL.lower()):
        lastro("ask", question, "--group", "hr")
    assert [run["id"] for run in json.loads(lastro("runs", "--json").stdout)] == [3, 2, 1]
    assert REMOTE not in lastro("runs", "--status", "no_evidence").stdout
    assert all(
        text in lastro("runs", 1).stdout for text in ("three days", "remote-work.md", "+- rerank", "hr")
    )
    summary = json.loads(lastro("runs", "--summary", "--json").stdout)
    assert [(gap["question"].lower(), gap["times"]) for gap in summary["no_evidence"]] == [
        (DENTAL.lower(), 2)
    ]
    assert summary["strategies"]["simple_rag"]["runs"] >= 1 and "dental" in lastro("runs", "--summary").stdout
    lastro("ask", REMOTE, "--filter", "year=1999")
    assert "remotely" not in lastro("runs", "--summary").stdout
    assert "no run 9" in lastro("runs", 9).stderr


def test_the_log_names_the_closest_passages_and_keeps_none_of_their_text(lastro, copied_handbook):
    closest = json.loads(lastro("ask", DENTAL, "--json").stdout)["closest"]
    logged = json.loads(lastro("runs", 1, "--json").stdout)["output"]["closest"]
    assert logged == [found | {"passage": "", "quotes": []} for found in closest]
    assert f"(not an answer):\n  - {closest[0]['doc_id']}" in lastro("runs", 1).stdout


def test_logging_can_be_switched_off_and_makes_no_home(lastro):
    lastro("ask", "Hello")
    assert not Path(".lastro").exists() and lastro("runs", "--summary").stdout == "0 runs\n"
    Path(".lastro").mkdir()
    lastro("chat", input="Hello\n", LASTRO_LOG_RUNS="false")
    assert not list(Path(".lastro").iterdir())


def test_a_bad_question_and_an_empty_index_are_not_logged_as_failures(lastro):
    Path(".lastro").mkdir()
    lastro("ask", REMOTE, LASTRO_MAX_QUESTION_CHARACTERS=10)
    lastro("ask", REMOTE)
    assert [run["status"] for run in json.loads(lastro("runs", "--json").stdout)] == [
        "no_evidence",
        "refused",
    ]


def test_a_conversation_that_is_not_logged_is_still_followed(lastro, copied_handbook):
    result = lastro("chat", input=f"{REMOTE}\nAnd from abroad?\n", LASTRO_LOG_RUNS="false")
    assert "20 working days" in result.stdout and not Path(".lastro/history.sqlite").exists()


def test_old_runs_and_threads_expire(lastro):
    Path(".lastro").mkdir()
    lastro("chat", input="Hello\nThanks\n")
    with sqlite3.connect(".lastro/history.sqlite") as history:
        history.executescript(
            "UPDATE history_runs SET at = at - 31 * 86400 WHERE id = 1; UPDATE history_turns SET at = 0"
        )
    assert [run["question"] for run in json.loads(lastro("runs", "--json").stdout)] == ["Thanks"]
    assert "no conversation" in lastro("chat", "--resume", input="").stderr


def test_a_log_that_cannot_be_written_is_only_a_warning(lastro):
    Path(".lastro").mkdir()
    Path(".lastro/history.sqlite").write_text("Not a database. " * 100)
    result = lastro("ask", "Thanks")
    assert (result.exit_code, result.stdout) == (0, "You are welcome.\n") and "not recorded" in result.stderr


def test_chat_resumes_a_thread(lastro, copied_handbook):
    lastro("chat", "--thread", "home office", input=f"{REMOTE}\n")
    assert "20 working days" in lastro("chat", "--resume", input="And from abroad?\n").stdout
    assert (
        "Resuming home office, after: And from abroad?"
        in lastro("chat", "--thread", "home office", input="").stderr
    )
