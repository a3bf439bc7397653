"""A real Bolt server for tests: ArcadeDB's on loopback, or the empty Neo4j at TEST_NEO4J_URL."""

import importlib.util
import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import pytest
from neo4j import GraphDatabase
from neo4j.exceptions import DriverError, Neo4jError

from lastro.tools.cypher.bolt.graph import read_login

PASSWORD = "s3cret-of-the-graph"


class BoltServer:
    """`url` holds the login, and goes in `Settings(graph_url=...)`."""

    def __init__(self, url):
        self.url, self.login = url, read_login(url)

    def write(self, query, **parameters):
        """Run any query, past Lastro, and commit it."""
        auth = (self.login.user, self.login.password)
        with (
            GraphDatabase.driver(self.login.url, auth=auth) as driver,
            driver.session(database=self.login.database) as session,
        ):
            return session.run(query, parameters).values()


class ArcadeServer(BoltServer):
    def __init__(self, package, folder):
        self.package, self.folder, self.port = package, folder, free_port()
        super().__init__(f"bolt://root:{quote(PASSWORD)}@127.0.0.1:{self.port}/neo4j")

    def start(self):
        options = {
            "server.rootPath": self.folder,
            "server.rootPassword": PASSWORD,
            "server.defaultDatabases": "neo4j[]",
            "server.plugins": "Bolt:com.arcadedb.bolt.BoltProtocolPlugin",
            "server.httpIncomingHost": "127.0.0.1",
            "server.httpIncomingPort": free_port(),
            "bolt.host": "127.0.0.1",
            "bolt.port": self.port,
        }
        command = [self.package / "jre" / "bin" / "java", "-Xmx1g", "-XX:TieredStopAtLevel=1"]
        command += [f"-Darcadedb.{name}={value}" for name, value in options.items()]
        command += ["-cp", self.package / "jars" / "*", "com.arcadedb.server.ArcadeDBServer"]
        log = self.folder / "output.txt"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        give_up = time.monotonic() + 90
        while self.process.poll() is None and time.monotonic() < give_up:
            try:
                self.write("RETURN 1")
                return
            except (DriverError, Neo4jError):
                time.sleep(0.1)
        self.stop()
        pytest.fail(f"ArcadeDB did not start:\n{log.read_text()[-2000:]}")

    def stop(self):
        self.process.kill()
        self.process.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def bolt_server():
    """An empty database, which is emptied again afterwards."""
    if url := os.environ.get("TEST_NEO4J_URL"):
        server = BoltServer(url)
        if server.write("MATCH (n) RETURN 1 LIMIT 1"):
            pytest.fail("The database at TEST_NEO4J_URL holds nodes. The tests need an empty one.")
        try:
            yield server
        finally:
            server.write("MATCH (n) DETACH DELETE n")
    else:
        with arcade_server() as server:
            yield server


@contextmanager
def arcade_server():
    """A server of the caller's own, which it may stop and start."""
    found = importlib.util.find_spec("arcadedb_embedded")
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Install arcadedb-embedded for a Bolt server.")
    with tempfile.TemporaryDirectory() as folder:
        server = ArcadeServer(Path(found.origin).parent, Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()
