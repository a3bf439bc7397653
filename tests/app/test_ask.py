import json

import pytest

from lastro.retrievers.techniques import TECHNIQUES
from support.openai_server import Fault
from support.roles import number_of

REMOTE = "How many days a week can I work remotely?"
THREE_DAYS = "Employees may work remotely up to three days a week"
SHAPE = {"answer", "citations", "closest", "unbacked", "execution"}


def test_an_answer_comes_once_with_its_source(lastro, handbook):
    result = lastro("ask", *REMOTE.split())
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout.count(THREE_DAYS) == 1 and "Closest" not in result.stdout
    assert "[1] policies/remote-work.md (Remote Work Policy > Days at home)" in result.stdout


def test_json_holds_the_public_keys_alone(lastro, handbook):
    output = json.loads(lastro("ask", REMOTE, "--json", "--no-technique", "rerank").stdout)
    assert output.keys() == SHAPE
    assert output["citations"][0]["doc_id"] == "policies/remote-work.md"
    assert "rerank" not in output["execution"]["techniques"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["Does the company offer a dental plan?"], "I found nothing"),
        (["Write a poem", "--strategy", "direct_answer"], "needs a chat model"),
        ([REMOTE, "--home", "empty"], "lastro ingest FOLDER`. Lastro looked in /"),
    ],
)
def test_having_no_answer_is_not_a_failure(lastro, handbook, arguments, said):
    result = lastro("ask", *arguments)
    assert result.exit_code == 0
    assert result.stdout.count(said) == result.output.count(said) == 1


@pytest.mark.parametrize(
    ("question", "heading"),
    [
        ("Does the company offer a dental plan?", "Closest passages (not an answer):"),
        ("A empresa oferece plano odontológico?", "Trechos mais próximos (não são uma resposta):"),
    ],
)
def test_declining_offers_the_closest_passages_in_the_questions_language(lastro, handbook, question, heading):
    output = json.loads(lastro("ask", question, "--json").stdout)
    assert output["closest"] and not output["citations"]
    for shown in (lastro("ask", question).stdout, lastro("chat", input=question).stdout):
        why, _, offered = shown.partition(heading)
        assert why.strip() == output["answer"] and "[1]" not in shown and "Sources" not in shown
        assert all(found["doc_id"] in offered for found in output["closest"])
        assert len(offered.strip().splitlines()) == 2 * len(output["closest"])


@pytest.mark.parametrize("variable", [{"LASTRO_MAX_QUESTION_CHARACTERS": 5}, {"LASTRO_TOP_K": "many"}])
def test_a_failure_names_its_setting_once_on_standard_error(lastro, variable):
    text, as_json = lastro("ask", REMOTE, **variable), lastro("ask", REMOTE, "--json", **variable)
    assert (text.exit_code, as_json.exit_code, text.stdout) == (1, 1, "")
    assert text.stderr.count(*variable) == as_json.stderr.count(*variable) == 1
    output = json.loads(as_json.stdout)
    assert (output.keys(), output["execution"]["status"]) == (SHAPE, "failed")


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["  "],
        ["x", "--strategy", "magic"],
        ["x", "--technique", "magic"],
        ["x", "--no-technique", "magic"],
        ["x", "--technique", "rerank", "--no-technique", "rerank"],
        ["x", "--as-of", "yesterday"],
        ["x", "-k", "0"],
        *(["x", "--filter", bad] for bad in ("year", "=1", "year=", "year=>1", "year>soon", "$or=1")),
        ["x", "--filter", "year>1", "--filter", "year>2"],
        ["x", "--filter", "value>=500.000"],
    ],
)
def test_bad_usage(lastro, arguments):
    result = lastro("search", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")


@pytest.mark.parametrize(
    ("conditions", "years"),
    [
        (["year=2023"], {2023}),
        (["year=2023", "year=2025"], {2023, 2025}),
        (["year>=2024"], {2024, 2025}),
        (["year > 2023", "year<2025"], {2024}),
        (["year<=2024", "client!=Tatu Orbital"], {2024}),
        (["year=1999"], set()),
    ],
)
def test_filters(lastro, handbook, conditions, years):
    flags = [f"--filter={condition}" for condition in conditions]
    output = json.loads(lastro("search", "contract", "-k", 50, "--json", *flags).stdout)
    assert {citation["metadata"]["year"] for citation in output["citations"]} == years


def test_the_techniques_are_listed_and_a_wrong_name_lists_them_too(lastro):
    listed, refused = lastro("techniques").stdout, lastro("ask", "x", "--technique", "magic").stderr
    assert all(each.summary in listed and each.name in refused for each in TECHNIQUES.values())


def test_groups_open_restricted_documents(lastro, write):
    lastro("ingest", write("pay.md", "---\naccess: [hr]\n---\nThe bonus is paid in March."))
    assert "March" not in lastro("search", "bonus", "--group", "sales").output
    assert "March" in lastro("search", "bonus", "--group", "sales", "--group", "hr").stdout


def test_search_shows_k_passages(lastro, handbook):
    shown = lastro("search", REMOTE, "-k", 2).stdout
    assert shown.startswith("[1] policies/remote-work.md") and THREE_DAYS in shown
    assert "\n[2] " in shown and "\n[3] " not in shown


def test_a_models_answer_shows_what_is_unbacked_and_what_it_cost(lastro, handbook, model):
    def answer(prompt):
        number = number_of(THREE_DAYS, prompt)
        return f"{THREE_DAYS} [{number}]. They get R$ 999 for it [{number}]."

    model(answer=answer)
    shown = lastro("ask", REMOTE, "--explain").stdout
    assert "Not backed by the sources:\n  ! They get R$ 999" in shown
    assert "2 model calls" in shown and "reason: " in shown
    assert "Groundedness: 50% (checked: markers, figures, names, wording, meaning)" in shown
    assert "1 call, " in next(line for line in shown.splitlines() if "+- synthesize" in line)


def test_groundedness_is_shown_unasked_only_under_a_models_answer(lastro, handbook, model):
    assert "Groundedness" not in lastro("ask", REMOTE).stdout
    model(answer=lambda prompt: f"{THREE_DAYS} [{number_of(THREE_DAYS, prompt)}].")
    shown = lastro("ask", REMOTE, "--no-technique", "verify", "--no-technique", "hop").stdout
    assert shown.endswith("100% (checked: markers, figures, names, wording)\nTechniques: rerank\n")


def test_each_search_of_a_compound_question_is_explained_on_its_own_line(lastro, handbook):
    shown = lastro(
        "ask", "How long is the probation period, and how long must a password be?", "--explain"
    ).stdout
    assert "Groundedness: 100% (checked: quotation)" in shown and "null" not in shown
    assert "\n  |      text: How long is the probation period?, hits: 4\n" in shown


def test_files_with_one_doc_id_are_told_apart(lastro, write):
    write("north/2024/tea.md", "Tea is served at four.")
    write("south/2024/tea.md", "Tea is served at five.")
    write("south/2024/cake.md", "Cake is served with the tea.")
    lastro("ingest", "north/2024", "south/2024")
    names = {line.split()[1] for line in lastro("search", "tea").stdout.splitlines() if line.startswith("[")}
    assert names == {"north/2024/tea.md", "south/2024/tea.md", "cake.md"}


def test_a_fallback_is_a_warning(lastro, handbook, model):
    model(answer=Fault(401))
    result = lastro("ask", REMOTE)
    assert result.exit_code == 0 and THREE_DAYS in result.stdout
    assert result.stderr.count("answered without it") == result.output.count("Warning") == 1


def test_a_models_escape_sequences_do_not_reach_the_terminal(lastro, model):
    reply = "Hi\x1b]0;title\x07 there\x1b[2J\x9b2J\u202e\x08!"
    model(direct_answer=reply)
    shown = lastro("ask", "Hello").stdout  # in pieces that cut the sequences apart
    assert "there" in shown and shown.removesuffix("\n").isprintable()
    printed = lastro("ask", "Hello", "--json").stdout
    assert printed.isascii() and json.loads(printed)["answer"] == reply


def test_a_documents_escape_sequences_do_not_reach_the_terminal(lastro, write):
    record = {"_id": "a\x1b[2J\nb", "text": "Tea is\x1b]8;;http://example.com\x07 at four."}
    lastro("ingest", write("tea.jsonl", json.dumps(record)))
    source, passage = lastro("search", "tea").stdout.splitlines()
    assert source.startswith("[1] a b ") and passage == "    Tea is at four."


def test_json_loses_nothing_in_a_narrow_encoding(lastro, model):
    model(direct_answer="Olá 月")
    assert lastro("ask", "Hello", charset="latin-1").stdout == "Olá ?\n"
    assert json.loads(lastro("ask", "Hello", "--json", charset="latin-1").stdout)["answer"] == "Olá 月"
