"""Each history and embedded graph that tests/fixtures/make_stores.py stored still opens."""

import gzip
import shutil
from pathlib import Path

import pytest

from lastro.app.history.caller import Caller
from lastro.app.history.runs import Runs
from lastro.app.history.store import FORMAT_VERSION, HistoryStore
from lastro.app.history.threads import StoredThread
from lastro.app.server.replies import for_remote
from lastro.core import Settings
from lastro.tools import CypherTool, load_graph

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_history_is_read_and_takes_more(version):
    Path(".lastro").mkdir()
    shutil.copy(FIXTURES / f"history-{version}.sqlite", ".lastro/history.sqlite")
    store, caller = HistoryStore(Settings(keep_days=36_500)), Caller("cli", ["hr"])
    run, thread = Runs(store, caller).get(1), StoredThread(store, caller, "first")

    assert (run["status"], run["options"]) == ("answered", {"top_k": 3})
    assert [said.text for said in thread.messages()] == [
        run["question"],
        "The harbour office opens at seven. [1]",
    ]
    assert Runs(store, Caller("cli")).get(1) is None

    Runs(store).add(caller, "And on Sundays?", {}, run["output"], "answered")
    thread.add("And on Sundays?", {}, run["output"])
    assert (len(Runs(store).latest(None)), len(thread.turns(10))) == (2, 2)


def test_what_was_stored_with_no_closest_passages_is_still_shown(lastro):
    Path(".lastro").mkdir()
    shutil.copy(FIXTURES / "history-1.sqlite", ".lastro/history.sqlite")
    store = HistoryStore(Settings(keep_days=36_500))
    [turn] = StoredThread(store, Caller("cli", ["hr"]), "first").turns(10)

    assert for_remote(turn)["closest"] == for_remote(Runs(store).get(1)["output"])["closest"] == []
    assert "opens at seven" in lastro("runs", 1, LASTRO_KEEP_DAYS=36_500).stdout


@pytest.mark.parametrize("stored", sorted(FIXTURES.glob("graph-*.gz")), ids=lambda path: path.name)
def test_a_stored_graph_answers(stored):
    Path(".lastro").mkdir()
    Path(".lastro/graph.ladybug").write_bytes(gzip.decompress(stored.read_bytes()))
    query = "MATCH (a:Person)-[r:REPORTS_TO]->(b:Pilot) RETURN a.name, r.since, b.name, b.born, b.languages"

    assert CypherTool().invoke({"query": query})["rows"] == [
        ["Rui", 2021, "Inês", "1990-05-01", ["pt", "en"]]
    ]


def test_a_home_that_a_graph_makes_is_kept_out_of_git():
    load_graph(Path(__file__).parents[2] / "app" / "demo" / "graph", Settings())

    assert Path(".lastro/.gitignore").read_text() == "*\n"
