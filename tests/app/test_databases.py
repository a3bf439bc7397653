import json
from datetime import date

import pytest

from lastro.app.demo import HERE, with_databases
from lastro.core import Settings


@pytest.fixture
def company(monkeypatch):
    monkeypatch.setenv("LASTRO_SQL_URL", with_databases(Settings(), date(2030, 3, 15)).sql_url)


def test_a_query_prints_its_rows_and_says_when_they_are_cut(lastro, company):
    result = lastro("sql", "SELECT id, NULL AS id FROM invoices", "--json", LASTRO_MAX_ROWS=1)
    assert json.loads(result.stdout) == {"columns": ["id", "id"], "rows": [[1, None]], "truncated": True}
    assert "LASTRO_MAX_ROWS" in result.stderr
    piped = lastro("cypher", "-", input="MATCH (t:Team) RETURN t.name AS team ORDER BY team;\r\n")
    assert piped.stdout.split() == ["team", "Engineering", "Finance", "Sales"]


@pytest.mark.parametrize(
    "command", [("sql", "DELETE FROM invoices"), ("cypher", "MATCH (n) DETACH DELETE n")]
)
def test_a_write_is_refused(lastro, company, command):
    result = lastro(*command)
    assert (result.exit_code, result.stdout) == (1, "") and result.stderr.startswith("Error: ")


def test_a_missing_source_names_its_setting(lastro):
    assert "LASTRO_SQL_URL" in lastro("sql", "SELECT 1").stderr
    assert "lastro load-graph" in lastro("cypher", "RETURN 1").stderr


def test_a_loaded_graph_answers_with_no_documents(lastro):
    assert "Loaded 11 nodes" in lastro("load-graph", HERE / "graph").stdout
    answer = lastro("ask", "Who reports to Iara Nebulosa?").stdout
    assert "- Nina Aurora" in answer and "MATCH" in answer
