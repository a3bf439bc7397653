import asyncio
import json
import os
import sqlite3
import sys
from contextlib import closing
from datetime import date

from markdown_it import MarkdownIt
from mcp import Client, StdioServerParameters

from lastro.app.demo import with_databases
from lastro.app.server.mcp import build_server
from lastro.core import Settings
from lastro.retrievers.techniques import TECHNIQUES


def test_the_official_client_asks_searches_and_queries_over_stdio(copied_handbook):
    variables = {
        "LASTRO_SQL_URL": with_databases(Settings(), date.today()).sql_url,
        "LASTRO_GRAPH_GROUPS": "hr",
    }
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "lastro.app.cli", "mcp"], env=os.environ | variables
    )

    async def use():
        async with Client(server) as client:
            tools = (await client.list_tools()).tools
            assert {tool.name for tool in tools} == {"ask", "search", "sql", "sql_schema"}
            assert all(tool.input_schema["additionalProperties"] is False for tool in tools)
            answer = await client.call_tool("ask", {"question": "Qual é o teto para refeições?"})
            assert "R$ 120,00" in answer.structured_content["answer"]
            declined = await client.call_tool("ask", {"question": "Does the company offer a dental plan?"})
            closest = declined.structured_content["closest"]
            assert closest and not any("path" in found["metadata"] for found in closest)
            assert all(name in json.dumps(tools[0].input_schema) for name in TECHNIQUES)
            asked = {"question": "multa", "top_k": 2, "techniques": {"rerank": False}}
            hits = await client.call_tool("search", asked)
            assert "rerank" not in hits.structured_content["execution"]["techniques"]
            assert len(hits.structured_content["citations"]) == 2
            rows = await client.call_tool("sql", {"query": "SELECT count(*) FROM clients"})
            assert rows.structured_content["rows"] == [[2]]
            assert "hired_on" in (await client.call_tool("sql_schema", {})).content[0].text
            for name, arguments, said in [
                ("sql", {"query": "DELETE FROM clients"}, "refused"),
                ("ask", {"question": ""}, "empty"),
                ("search", {"question": "multa", "filter": {"year": 2023}}, "no argument 'filter'"),
                ("sql", {"query": "SELECT 1", "params": {}}, "It takes query, parameters."),
            ]:
                refused = await client.call_tool(name, arguments)
                assert refused.is_error and said in refused.content[0].text

    asyncio.run(use())


def test_a_results_text_holds_no_secret_and_loads_nothing():
    trap = "![a](//trap.invalid/a) <img src=//trap.invalid/b>"
    with closing(sqlite3.connect("crew.db")) as connection:
        connection.executescript(
            f"CREATE TABLE crew (name, motto, senha); INSERT INTO crew VALUES ('Rui Prado', '{trap}', 'zq1')"
        )

    async def use():
        async with Client(build_server(Settings(sql_url="sqlite:///crew.db"), [])) as client:
            return [
                await client.call_tool("sql", {"query": "SELECT * FROM crew"}),
                await client.call_tool("ask", {"question": "Who is Rui Prado?"}),
                await client.call_tool("sql_schema", {}),
                await client.call_tool("sql", {"query": "SELECT json_extract('1', motto) FROM crew"}),
            ]

    rows, answer, *_ = results = asyncio.run(use())
    assert (
        json.loads(rows.content[0].text)["rows"] == rows.structured_content["rows"] == [["Rui Prado", trap]]
    )
    for text in [answer.structured_content["answer"], *(result.content[0].text for result in results)]:
        assert "trap.invalid" in text and "zq1" not in text and "<img" not in MarkdownIt().render(text)
