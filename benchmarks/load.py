"""Put real `lastro serve` processes under load.

python benchmarks/load.py ingesting [--questions 2000] [--clients 16] [--documents 400] [--most 400]
python benchmarks/load.py outages [--clients 4] [--seconds 15]

`ingesting` asks an embedded server while another process ingests a growing folder. `outages` stops and starts
Chroma, and then PostgreSQL, under two replicas. Each document gives one made-up vessel's code, so an answer
shows which question it belongs to. The encoders are the real ones, and there is no chat model.
"""

import argparse
import itertools
import os
import random
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx
import numpy as np

LASTRO = Path(sys.executable).with_name("lastro")
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
NAMES = [
    "".join(parts).title()
    for parts in random.Random(0).sample(list(itertools.permutations(SYLLABLES, 3)), 99_000)
]
FIRST_CODE = 100_000


class Server(NamedTuple):
    url: str
    pid: int


class Reply(NamedTuple):
    outcome: str
    started: float
    ended: float


def write_documents(folder: str, numbers: Iterable[int]) -> None:
    Path(folder).mkdir(exist_ok=True)
    for number in numbers:
        text = f"The call code of the vessel {NAMES[number]} is {FIRST_CODE + number}.\n"
        Path(folder, f"{NAMES[number]}.md").write_text(text)


def ingest(folder: str, variables: Mapping[str, str]) -> None:
    run = subprocess.run([LASTRO, "ingest", folder], env=variables, capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(f"The ingestion failed: {run.stderr}")


@contextmanager
def serve(variables: Mapping[str, str]) -> Iterator[Server]:
    command = [LASTRO, "serve", "--port", "0"]
    with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            server = Server(re.findall(r"http://[\d.:]+", process.stderr.readline())[0], process.pid)
            threading.Thread(target=sys.stderr.writelines, args=[process.stderr], daemon=True).start()
            yield server
        finally:
            process.terminate()
            process.wait()


def ask(client: httpx.Client, server: Server, number: int) -> Reply:
    started = time.monotonic()
    try:
        question = f"What is the call code of the vessel {NAMES[number]}?"
        outcome = judge(client.post(f"{server.url}/ask", json={"question": question}), number)
    except httpx.HTTPError as error:
        outcome = f"error, {type(error).__name__}"
    return Reply(outcome, started, time.monotonic())


def judge(response: httpx.Response, number: int) -> str:
    if response.status_code != 200:
        return f"error {response.status_code}" + ", naming PostgreSQL" * ("PostgreSQL" in response.text)
    output = response.json()
    codes = set(map(int, re.findall(r"\b\d{6}\b", output["answer"])))
    outcome = "right" if FIRST_CODE + number in codes else "another's answer" if codes else "no answer"
    return outcome + "".join(f", warned {warning[:28]!r}" for warning in output["execution"]["warnings"][:1])


def summary(replies: list[Reply]) -> str:
    counts = Counter(reply.outcome for reply in replies)
    seconds = np.percentile([reply.ended - reply.started for reply in replies] or [0], [50, 95, 100])
    listed = "; ".join(f"{count:,} {outcome}" for outcome, count in counts.most_common())
    return (
        f"{listed}. Median {seconds[0]:.2f} s, 95th percentile {seconds[1]:.2f} s, most {seconds[2]:.2f} s."
    )


def megabytes(server: Server) -> int:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(server.pid)])) // 1000


def ingesting(options: argparse.Namespace, variables: dict[str, str], client: httpx.Client) -> None:
    """Ask about the first documents while more are ingested. Concurrent questions are all different."""
    write_documents("first", range(options.documents))
    ingest("first", variables)
    done, replies, memory = threading.Event(), [], []

    def keep_ingesting() -> int:
        end = options.documents
        while not done.is_set():
            write_documents("growing", range(end, end := end + 100))
            # With --most the corpus stops growing, so any further growth of the server's memory is a leak.
            for number in range(end - options.most - 100, end - options.most) if options.most else ():
                Path("growing", f"{NAMES[max(0, number)]}.md").unlink(missing_ok=True)
            ingest("growing", variables)
        return end

    with serve(variables) as server, ThreadPoolExecutor(options.clients + 1) as pool:
        ask(client, server, 0)
        writer, started = pool.submit(keep_ingesting), time.monotonic()
        try:
            numbers = (place % options.documents for place in range(options.questions))
            for reply in pool.map(lambda number: ask(client, server, number), numbers):
                replies.append(reply)
                if len(replies) % max(1, options.questions // 10) == 0:
                    memory.append(megabytes(server))
        finally:
            done.set()
        seconds, end = time.monotonic() - started, writer.result()
        print(f"{len(replies):,} questions, {options.clients} clients, {seconds:.0f} s: {summary(replies)}")
        print(f"Ingested meanwhile: {end - options.documents:,} documents.", end=" ")
        print(f"Asked for the last of them: {ask(client, server, end - 1).outcome}.")
        print(f"The server's resident memory after each tenth, in MB: {', '.join(map(str, memory))}.")


def outages(options: argparse.Namespace, variables: dict[str, str], client: httpx.Client) -> None:
    """Keep asking two replicas and probing their /health, while each server behind them fails in turn."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from support.chroma import Chroma, stopped
    from support.postgres import Postgres

    done, replies, reports, numbers = threading.Event(), [], [], itertools.count()

    def keep_asking(server: Server) -> None:
        while not done.wait(0.05):
            replies.append(ask(client, server, next(numbers) % options.documents))

    def keep_probing(server: Server) -> None:
        while not done.wait(0.25):
            started = time.monotonic()
            reports.append(
                Reply(client.get(f"{server.url}/health").json()["status"], started, time.monotonic())
            )

    def watch(phase: str, is_recovery: bool = False) -> None:
        start = time.monotonic()
        time.sleep(options.seconds)
        asked, probed = ([one for one in seen if one.started >= start] for seen in (replies, reports))
        print(f"{phase}: {summary(asked)} /health: {dict(Counter(one.outcome for one in probed))}.")
        if is_recovery:
            last = [
                max((one.ended - start for one in seen if one.outcome != good), default=0)
                for seen, good in ((asked, "right"), (probed, "ok"))
            ]
            print(f"  Answers were bad for {last[0]:.1f} s more, and /health for {last[1]:.1f} s.")

    with ExitStack() as stack:
        postgres, chroma = stack.enter_context(Postgres()), stack.enter_context(Chroma())
        variables |= {"LASTRO_CATALOG_URL": postgres.create_database(), "LASTRO_CHROMA_URL": chroma.url}
        servers = [stack.enter_context(serve(variables | {"LASTRO_HOME": home})) for home in "ab"]
        write_documents("first", range(options.documents))
        ingest("first", variables)
        print("Ingested once, and asked of each replica:", [ask(client, one, 0).outcome for one in servers])
        pool = stack.enter_context(ThreadPoolExecutor(options.clients + len(servers)))
        stack.callback(done.set)
        jobs = [pool.submit(keep_asking, servers[place % 2]) for place in range(options.clients)]
        jobs += [pool.submit(keep_probing, server) for server in servers]
        watch("All up")
        for name, outage in (
            ("Chroma killed", stopped(chroma)),
            ("Chroma frozen", chroma.frozen()),
            ("PostgreSQL stopped", stopped(postgres)),
            ("PostgreSQL frozen", postgres.frozen()),
        ):
            with outage:
                watch(name)
            watch("Back", is_recovery=True)
        done.set()
        for job in jobs:
            job.result()
        print(f"In all, with the questions under way at each change: {summary(replies)}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scenario", choices=["ingesting", "outages"])
    parser.add_argument("--questions", type=int, default=2000)
    parser.add_argument("--clients", type=int)
    parser.add_argument("--documents", type=int, default=400)
    parser.add_argument("--most", type=int, help="documents in the growing folder; older ones are deleted")
    parser.add_argument("--seconds", type=float, default=15, help="of each phase of `outages`")
    options = parser.parse_args()
    scenario, clients = (ingesting, 16) if options.scenario == "ingesting" else (outages, 4)
    options.clients = options.clients or clients
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("LASTRO_") or name == "LASTRO_CACHE"
    }
    # The client closes idle connections before the server does, so it never sends on one that is closing.
    limits = httpx.Limits(keepalive_expiry=1)
    with (
        TemporaryDirectory() as work,
        chdir(work),
        httpx.Client(timeout=300, limits=limits, trust_env=False) as client,
    ):
        scenario(options, variables, client)


if __name__ == "__main__":
    main()
