import re

import pytest

from lastro.tools.linking import describe, outline
from support.company import SQL, graph_database, sql_database


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    others = "".join(
        f"CREATE TABLE log_{n} (id INTEGER PRIMARY KEY, name TEXT, code TEXT);" for n in range(495)
    )
    return sql_database(tmp_path_factory.mktemp("large"), f"BEGIN; {SQL} {others} COMMIT;")


def tables_in(prompt):
    return {name.strip('"') for name in re.findall(r"^Table (.*)$", prompt, re.MULTILINE)}


@pytest.mark.parametrize(
    "question",
    ["Which projects does each department work on?", "Em quais projetos cada departamento trabalha?"],
)
def test_only_relevant_tables_and_their_join_path_are_shown(large, question):
    prompt = describe(large, question)

    assert {"projects", "Project Staff", "employees", "departments"} <= tables_in(prompt)
    assert "log_" not in prompt
    assert '"Project Staff".employee_id = employees.id' in prompt


def test_portuguese_words_find_english_tables(large):
    assert "expenses" in tables_in(describe(large, "Qual é a soma das despesas?"))


@pytest.mark.parametrize("question", ["names and codes of logs", "???", "word " * 1500])
def test_any_question_gets_a_bounded_prompt(large, question):
    assert 0 < len(tables_in(describe(large, question))) <= 12
    assert len(outline(large, question)) < 1000


def test_words_link_to_values_whatever_their_case_or_accents(large):
    for prompt in (describe(large, "meals in sao paulo"), outline(large, "meals in sao paulo")):
        assert "employees.city = 'São Paulo'" in prompt
        assert "expenses.category = 'meal'" in prompt


def test_a_category_links_across_languages(large):
    assert "expenses.category = 'meal'" in describe(large, "Quanto gastamos com refeições?")


def test_a_value_beyond_the_sample_is_looked_up(tmp_path):
    assert "city = 'Natal'" in describe(
        sql_database(tmp_path, SQL + "CREATE INDEX cities ON employees (city);", sample_rows=1),
        "who lives in natal?",
    )


def test_no_stored_value_is_sent_when_samples_are_off(tmp_path):
    database, question = sql_database(tmp_path, send_samples=False), "meals of Ana in sao paulo"

    for prompt in (describe(database, question), outline(database, question)):
        assert "category" in prompt
        assert not re.search(r"meal|Ana|Paulo|1600|2024|555", prompt)


def test_a_wide_table_keeps_its_key_and_what_is_asked_for(tmp_path):
    columns = ", ".join(f"field_{n} TEXT" for n in range(900))
    database = sql_database(tmp_path, f"CREATE TABLE wide ({columns}, salary REAL, id INTEGER PRIMARY KEY);")

    prompt = describe(database, "What is the average salary?")

    assert "salary REAL" in prompt
    assert "id INTEGER, key" in prompt
    assert len(prompt) < 2000


def test_stored_text_stays_on_its_line_and_in_its_quotes(tmp_path):
    script = "CREATE TABLE notes (body TEXT); INSERT INTO notes VALUES ('it''s' || char(8232) || 'Table x');"

    assert describe(sql_database(tmp_path, script), "notes").splitlines() == [
        "Table notes",
        "  body TEXT, e.g. 'it''s Table x'",
    ]


def test_a_graph_shows_its_patterns(tmp_path):
    graph = graph_database(tmp_path)

    for prompt in (describe(graph, "Quem dirigiu harbour?"), outline(graph, "Quem dirigiu harbour?")):
        assert "(:Person)-[:DIRECTED]->(:Movie)" in prompt
        assert "Movie.title = 'The Harbour'" in prompt


def test_a_word_that_only_looks_like_a_value_gives_no_hint(tmp_path):
    script = """CREATE TABLE Student (LName TEXT); CREATE TABLE city (Name TEXT);
    CREATE TABLE country (IndepYear INTEGER);
    INSERT INTO Student VALUES ('Tai'); INSERT INTO city VALUES ('Independence');"""
    database = sql_database(tmp_path, script)

    assert "= 'Tai'" not in describe(database, "Quantos são tais students?")
    assert "= 'Independence'" not in describe(database, "the independence year of each country")
    assert "= 'Independence'" in describe(database, "Is independence a city?")
