"""A long file is shared among the cores, with the same text as on one, and within the same limits."""

import json
import os
import subprocess
import sys

import pytest
from reportlab.pdfgen.canvas import Canvas

from lastro.index.readers.common.deadline import EXPIRED

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux shares a file")

PROGRAM = """
import json, os, re, resource, sys, time
from pathlib import Path
from lastro.core import Settings
from lastro.core.trace import Trace, tracing, warn
from lastro.index.readers.common import parallel, worker
from lastro.index.readers.common.deadline import deadline
from lastro.index.readers.common.parallel import in_parallel

parallel._ALONE, WORKER = -1, os.getpid()
os.sched_getaffinity = lambda _: range(4)
worker._cap_memory(2000)
with deadline.enforced({seconds}, sys.stdout), tracing(Trace()) as trace:
    {code}
"""


def run(*lines, seconds=60):
    """What the lines print when they run as a reader does, on four cores and with 2000 MB."""
    program = PROGRAM.format(code="\n    ".join(lines), seconds=seconds)
    command, environment = [sys.executable, "-c", program], os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(command, capture_output=True, env=environment, text=True, timeout=120).stdout


def test_results_and_warnings_keep_their_order_and_the_copies_share_the_memory():
    output = run(
        "work = lambda n: (warn(f'{n}'), n, os.getpid(), resource.getrlimit(resource.RLIMIT_DATA)[0])[1:]",
        "print(json.dumps([list(in_parallel(work, range(20))), trace.warnings]))",
    )
    results, warnings = json.loads(output)
    assert [number for number, *_ in results] == list(map(int, warnings)) == list(range(20))
    caps = {process: cap for _, process, cap in results}
    assert len(caps) == 4 and sum(caps.values()) < 2000e6


def test_what_a_copy_cannot_do_is_done_by_the_worker():
    output = run(
        "def work(n):",
        "    if n == 1 and os.getpid() != WORKER: os.abort()",
        "    if n == 2: bytes(1_200_000_000)",
        "    if n == 9: bytes(2_500_000_000)",
        "    return n if n != 3 or os.getpid() == WORKER else None",
        "try:",
        "    for n in in_parallel(work, range(12), lambda n: n is not None): print(n, end=' ')",
        "except MemoryError: print('full')",
    )
    assert output == "0 1 2 3 4 5 6 7 8 full\n"


def test_a_copy_that_hangs_reports_it_though_the_others_make_progress():
    work = "lambda n: re.match('(a+)+b', 'a' * 99) if n == 1 and os.getpid() != WORKER else time.sleep(0.05)"
    assert run(f"list(in_parallel({work}, range(40)))", seconds=0.3).startswith(EXPIRED)


def test_the_copies_end_with_the_worker():
    work = "lambda n: n and (print('begun', flush=True), os.kill(WORKER, 9), time.sleep(200))"
    # The output ends only when every process that holds it has ended.
    assert run(f"list(in_parallel({work}, range(2)))", seconds=200) == "begun\n"


def test_a_pdf_has_the_same_text_as_on_one_core(tmp_path):
    canvas = Canvas(str(path := tmp_path / "long.pdf"))
    for page in range(1, 25):
        canvas.drawString(60, 810, "Annual report")
        for line in range(5):
            canvas.drawString(60, 600 - 14 * line, f"Store {page * 7} sold {page * 1000 + line} units, and")
        canvas.showPage()
    canvas.save()
    read = f"print(json.dumps(worker._convert('pdf.reader', Path({str(path)!r}), Settings())))"
    shared, alone = run(read, "os.sched_getaffinity = lambda _: [0]", read).splitlines()
    assert shared == alone and "sold 24004 units" in shared
