"""Run a command in a process of its own, and measure its time and peak memory."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

LASTRO = [sys.executable, "-m", "lastro.app.cli"]


class Process(NamedTuple):
    output: str
    seconds: float
    processor_seconds: float  # on all cores
    megabytes: float  # at its peak


def measured(
    command: list[str], folder: Path, variables: Mapping[str, str] | None = None, given: Any = None
) -> Process:
    """Run the command in `folder`, with `given` as JSON on its standard input. Exit if it fails."""
    with TemporaryFile("w+") as stdin, TemporaryFile("w+") as stdout, TemporaryFile("w+") as stderr:
        json.dump(given, stdin)
        stdin.seek(0)
        started = time.perf_counter()
        child = subprocess.Popen(
            command, stdin=stdin, stdout=stdout, stderr=stderr, cwd=folder, env=variables
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        stdout.seek(0), stderr.seek(0)
        if child.returncode:
            sys.exit(f"It failed:\n{stderr.read()[-3000:]}")
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        return Process(stdout.read(), seconds, usage.ru_utime + usage.ru_stime, megabytes)
