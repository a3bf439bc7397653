"""A PostgreSQL that is frozen, and one that is only slow."""

import math
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from sqlalchemy import text

from lastro.core import Settings, StoreError, UnavailableError
from lastro.index.storage import postgres_timeouts
from lastro.index.storage.postgres import Postgres
from lastro.tools.sql.database import SQLDatabase
from support import postgres as support


@pytest.fixture(scope="module")
def server():
    with support.Postgres() as server:
        yield server


@pytest.fixture
def url(server, monkeypatch):
    monkeypatch.setattr(postgres_timeouts, "_QUIET_SECONDS", 0.3)
    return server.create_database("CREATE TABLE toys (name TEXT)") + "?connect_timeout=2"


def read(store, query="SELECT 1"):
    return store.read(lambda connection: connection.scalar(text(query)))


def test_every_kind_of_wait_ends_and_a_thaw_needs_no_restart(server, url):
    store, shop, is_waiting = Postgres(url), SQLDatabase(Settings(sql_url=url, query_timeout=600)), Event()
    shop.run("SELECT 1")

    def queue():
        with store.locked("writer", is_waiting.set):
            pass

    with ThreadPoolExecutor(40) as pool, store.locked("writer", lambda: None):
        under_way = [pool.submit(queue), pool.submit(read, store, "SELECT pg_sleep(20)")]
        assert is_waiting.wait(60) and read(store) == 1
        with server.frozen():
            reads = [pool.submit(read, each) for each in [store] * 25 + [Postgres(url)]]
            queries = [pool.submit(shop.run, "SELECT 1"), *(pool.submit(shop.schema) for _ in range(4))]
            with pytest.raises(StoreError, match="was lost"), store.write() as connection:
                connection.execute(text("SELECT 1"))
            for futures, kind in ((under_way + reads, StoreError), (queries, UnavailableError)):
                for future in futures:
                    with pytest.raises(kind, match="did not answer in time"):
                        future.result(60)
    assert read(store) == 1 and shop.run("SELECT count(*) FROM toys")["rows"] == [[0]]


def test_a_slow_query_is_not_taken_for_silence(url):
    assert read(Postgres(url), "SELECT 7 FROM pg_sleep(1)") == 7


def test_one_frozen_session_is_replaced_in_the_pool_and_given_up_in_use(server, url):
    store = Postgres(url)
    read(store)
    with server.frozen(only_sessions=True):
        assert read(store) == 1
    with pytest.raises(StoreError, match="did not answer"), store.transaction() as connection:
        driver = connection.connection.driver_connection
        assert 30 < driver.patience < math.inf
        driver.patience = 0.5
        with server.frozen(only_sessions=True):
            connection.execute(text("SELECT 1"))
