"""`lastro eval` on a CSV of questions about the user's own index."""

import json
from pathlib import Path

import pytest

from lastro.app.evaluation import Query, read_questions
from lastro.core import InputError
from support.roles import number_of

QUESTIONS = """\
question,document,answer
How long is the probation period?,policies/onboarding.md,90 days
How long is the probation period?,,three months
How long must a password be?,security.md,fourteen characters
Does the company offer a dental plan?,policies/onboarding.md,nothing
Who won the 1998 chess cup?,,
"""
PROBATION = "The probation period lasts 90 days"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            '```csv\nquestion,document,answer\nFérias?,a.md,"1,5"\nFérias?,b.md,dois\nE aí?,,\n```',
            "utf-8-sig",
        ),
        (
            "Perguntas, 2024\r\n;;\r\nResposta;Nota;PERGUNTA;Documento\r\n"
            "1,5;x;Férias?;a.md\r\n;;;\r\ndois;;Férias? ;b.md\r\n;;E aí?",
            "cp1252",
        ),
        (
            "Question ID\tQuestion\tdoc_id\tExpected answer\n"
            "1\tFérias?\ta.md\t1,5\n2\tFérias?\tb.md\tdois\n3\tE aí?\n",
            "utf-16",
        ),
    ],
)
def test_a_sheet_as_people_save_it(text, encoding):
    Path("q.csv").write_bytes(text.encode(encoding))
    first, second = read_questions(Path("q.csv")).queries
    assert first == Query(first.id, "Férias?", {"a.md": 1, "b.md": 1}, ("1,5", "dois"))
    assert (second.text, second.is_answerable) == ("E aí?", False)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("When?,a.md,Now", "no header"),
        ("question,answer\n", "no questions"),
        ("question,answer\nWhen?,Now\n,Later", "line 3 has no question"),
        ("question,answer\nWhen, then?,Now", "line 2 has more cells"),
        ('question,answer\nWhen?,"Now\nWhere?,Here', "line 2"),
        ("question,answer,resposta\nWhen?,Now,Já", "two answer columns"),
    ],
)
def test_a_doubtful_sheet_is_refused(write, text, said):
    with pytest.raises(InputError, match=said):
        read_questions(write("q.csv", text))


def test_quoted_answers_are_scored_on_the_users_index(lastro, handbook, handbook_home, write):
    result = lastro("eval", write("q.csv", QUESTIONS), "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["queries"], report["metrics"]["Recall@100"]) == (0, 3, 1)
    metrics, counts = report["answers"]["metrics"], report["answers"]["counts"]
    # "I found nothing" earns nothing for the gold answer "nothing".
    assert {name: (metrics[name], counts[name]) for name in metrics if name not in ("F1", "Characters")} == {
        "EM": (0, 3),
        "Contains gold": (0.33333, 3),
        "Contains gold, quotable": (1, 1),
        "Groundedness": (1, 2),
        "Abstention, answerable": (0.33333, 3),
        "Abstention, unanswerable": (1, 1),
        "Model calls": (0, 4),
    }
    assert report["answers"]["checks"] == {"quotation": 2} and not (handbook_home / "eval").exists()


def test_a_models_answers_are_compared_in_one_table(lastro, handbook, model, write):
    model(answer=lambda prompt: f"{PROBATION} [{number_of(PROBATION, prompt)}].")
    sheet = write("q.csv", f"question,answer\nHow long is the probation period?,{PROBATION}")
    rows = [
        " ".join(line.split())
        for line in lastro("eval", sheet, "--compare", "verify=off").stdout.splitlines()
    ]
    assert "EM current 100.0 100.0 to 100.0 1" in rows
    assert "Characters current 39.0 39.0 to 39.0 1" in rows
    calls = rows.index("Model calls current 3.0 3.0 to 3.0 1")
    assert rows[calls + 1] == "verify=off 2.0 2.0 to 2.0 1 -1.0 -1.0 to -1.0"


def test_what_the_index_cannot_give_is_named(lastro, handbook, write):
    sheet = write("q.csv", QUESTIONS + "When?,ity.md,\nWhere?,lost.md,")
    missing, rechunked = lastro("eval", sheet), lastro("eval", sheet, "--compare", "chunk_size=300")
    assert missing.exit_code == 1 and "lacks: 'ity.md', 'lost.md'" in missing.stderr
    assert rechunked.exit_code == 2 and "needs another index" in rechunked.stderr


def test_a_path_picks_one_file_within_the_callers_groups_and_filters(lastro, write):
    write("north/tea.md", "---\naccess: [hr]\nyear: 2024\n---\nTea is served at four.")
    write("south/tea.md", "Tea is served at five.")
    lastro("ingest", "north", "south")
    sheet = write("q.csv", "question,document\nWhen is tea served?,north\\tea.md")

    def recall(*flags):
        return json.loads(lastro("eval", sheet, "--no-answers", "--json", *flags).stdout)["metrics"][
            "Recall@5"
        ]

    assert (recall(), recall("--group=hr"), recall("--group=hr", "--filter=year!=2024")) == (0, 1, 0)
