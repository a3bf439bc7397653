"""A temporary Chroma server on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest


class Chroma:
    """`with Chroma() as server: Settings(chroma_url=server.url)`"""

    def __enter__(self):
        self._program = shutil.which("chroma", path=Path(sys.executable).parent) or shutil.which("chroma")
        if not self._program:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("Chroma's server is not installed.")
        self.folder = Path(tempfile.mkdtemp(prefix="lastro-chroma-"))
        self.data = self.folder / "data"
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        command = [self._program, "run", "--path", self.data, "--host", "127.0.0.1", "--port", str(self.port)]
        with (self.folder / "log").open("w") as log:
            quiet = os.environ | {"ANONYMIZED_TELEMETRY": "False"}
            self._process = subprocess.Popen(command, cwd=self.folder, env=quiet, stdout=log, stderr=log)
        deadline = time.monotonic() + 60
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                return self._get("heartbeat")
            time.sleep(0.05)
        raise AssertionError((self.folder / "log").read_text())

    def stop(self):
        self._process.kill()
        self._process.wait()

    @contextmanager
    def frozen(self):
        """It takes connections and answers none."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def collections(self):
        found = self._get("tenants/default_tenant/databases/default_database/collections")
        return {collection["name"] for collection in found}

    def _get(self, path):
        return httpx.get(f"{self.url}/api/v2/{path}", trust_env=False).json()


@contextmanager
def stopped(server):
    """Chroma or PostgreSQL."""
    server.stop()
    try:
        yield
    finally:
        server.start()
