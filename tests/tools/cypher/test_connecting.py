import logging
import socket
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

from lastro.core import Settings, SettingsError, UnavailableError
from lastro.tools.cypher import open_graph
from lastro.tools.cypher.bolt import client
from lastro.tools.cypher.bolt.graph import Login, read_login
from support.bolt import PASSWORD, arcade_server


@pytest.fixture(autouse=True)
def no_login(monkeypatch):
    for name in ("NEO4J_USERNAME", "NEO4J_PASSWORD", "NEO4J_DATABASE"):
        monkeypatch.setenv(name, "")  # so that what .env exports is undone too
        monkeypatch.delenv(name)


def failure(graph):
    with pytest.raises(UnavailableError) as caught:
        graph.run("RETURN 1")
    return "".join(traceback.format_exception(caught.value))


def test_opening_imports_no_driver():
    program = (
        "import sys; from lastro.core import Settings; from lastro.tools.cypher import open_graph;"
        "assert open_graph(Settings()) is None; assert open_graph(Settings(graph_url='bolt://localhost'));"
        "assert not {'neo4j', 'ladybug'} & set(sys.modules)"
    )

    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_login_comes_from_the_url_or_else_the_variables():
    Path(".env").write_text("NEO4J_USERNAME=reader\nNEO4J_PASSWORD=pw\nNEO4J_DATABASE=hr\n")

    assert read_login("neo4j+s://db:7687") == Login("neo4j+s://db:7687", "reader", "hr", "pw")
    assert read_login("bolt://me:p@/#%21@[::1]/crm") == Login("bolt://[::1]", "me", "crm", "p@/#!")


@pytest.mark.parametrize("url", ["http://me:hunter2@db:7474", "me:hunter2@db", "bolt://me:hunter2@db:99999"])
def test_a_wrong_url_is_not_repeated(url):
    with pytest.raises(SettingsError, match="LASTRO_GRAPH_URL") as caught:
        open_graph(Settings(graph_url=url))

    assert "hunter2" not in str(caught.value)


def test_a_silent_server_is_given_up_on(monkeypatch):
    monkeypatch.setattr(client, "_CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        graph = open_graph(Settings(graph_url=f"bolt://127.0.0.1:{silent.getsockname()[1]}"))

        assert "cannot be reached" in failure(graph)


def test_a_refused_login_an_outage_and_a_restart(caplog):
    caplog.set_level(logging.DEBUG)
    with arcade_server() as server:
        graph = open_graph(Settings(graph_url=server.url))
        stranger = open_graph(Settings(graph_url=server.url.replace(PASSWORD, PASSWORD + "x")))
        lost = open_graph(Settings(graph_url=server.url + "x"))
        unaware = open_graph(Settings(graph_url=server.url))
        assert graph.run("RETURN 1")["rows"] == unaware.run("RETURN 1")["rows"] == [[1]]
        refused, missing = failure(stranger), failure(lost)
        server.stop()
        down = failure(graph)
        server.start()

        assert graph.run("RETURN 2")["rows"] == unaware.run("RETURN 2")["rows"] == [[2]]
    assert "NEO4J_PASSWORD" in refused
    assert "NEO4J_DATABASE" in missing
    assert "cannot be reached" in down
    assert PASSWORD not in f"{refused} {down} {caplog.text} {graph.name} {graph.identity()} {vars(graph)}"
