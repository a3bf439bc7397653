"""Adding and removing documents over HTTP."""

import csv
import io
import json
import shutil
import socket
import threading
import time
import zipfile
from pathlib import Path
from urllib.parse import quote

from lastro.app.server import intake, watching
from lastro.core import Settings, StoreError
from lastro.index import Index
from lastro.index.building.filler import Filler
from lastro.index.library import visible_documents
from lastro.index.uploads import UploadFolder, UploadRecord
from support.serving import serving

KEYS = {
    "ana": {"key": "ana-0123456789abcdef", "groups": ["hr", "staff"], "write": True},
    "bia": {"key": "bia-0123456789abcdef", "write": True},
    "caio": {"key": "caio-0123456789abcdef", "groups": ["staff"]},
}
ANA, BIA, CAIO = ({"Authorization": f"Bearer {each['key']}"} for each in KEYS.values())
PARKING = "# Parking\n\nA parking space costs 45 dollars a month."
PAY = "# Pay\n\nA director earns 31,000 dollars a month, and a manager earns 17,500 dollars before the bonus."


def put(client, name, content, key=None, **options):
    return client.put(f"/uploads/{quote(name, safe='')}", content=content, headers=key, params=options)


def add(client, name, content, key=None, **options):
    reply = put(client, name, content, key, wait=True, **options)
    assert reply.status_code == 200, reply.text
    return reply.json()


def answer(client, question, key=None):
    return client.post("/ask", json={"question": question}, headers=key).json()["answer"]


def seen(*groups, home=".lastro"):
    """The documents that these groups may read, by doc_id."""
    index = Index(Settings(home=home))
    found = visible_documents(index.view(groups=groups)).values() if index.status()["documents"] else []
    assert len({each.doc_id for each in found}) == len(found)
    return {each.doc_id: each for each in found}


def holding(text, folder=".lastro"):
    return [path for path in Path(folder).rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name.replace("_", "."), text)
    return content.getvalue()


def first_line_of_reply(client, head, body=b""):
    """Send a request whose body never ends."""
    with socket.create_connection((client.base_url.host, client.base_url.port), timeout=20) as connection:
        connection.sendall(f"PUT /uploads/a.md HTTP/1.1\r\nHost: localhost\r\n{head}\r\n\r\n".encode() + body)
        return connection.recv(4096).split(b"\r\n")[0]


def test_a_file_is_added_replaced_and_erased_where_there_was_no_home(serve):
    client, question = serve(), "How much does a parking space cost?"
    assert client.get("/uploads").json() == [] and not Path(".lastro").exists()
    assert not add(client, "rules/Estacionamento é.md", PARKING)["replaces"]
    assert "45" in answer(client, question) and Path(".lastro/.gitignore").exists()

    # This is the same name, in another case and another Unicode form.
    assert add(client, "rules/estacionamento e\u0301.md", PARKING.replace("45", "60"))["replaces"]
    assert "60" in answer(client, question) and not holding("45 dollars", ".lastro/uploads")

    broken = put(client, "rules/estacionamento é.md", "", wait=True)
    assert "texto" in client.get("/uploads", headers={"Accept-Language": "pt"}).json()[1]["notes"][0]
    assert broken.status_code == 422 and "no text" in broken.text and "stays" in broken.text
    assert [each["state"] for each in client.get("/uploads").json()] == ["ready", "skipped"]

    document = seen()["rules/estacionamento é.md"]
    assert holding("60 dollars") and "60 dollars" in client.get(f"/documents/{document.digest}/original").text
    assert client.delete(f"/documents/{document.digest}").status_code == 204
    assert not seen() and not holding("60 dollars")
    assert client.delete(f"/documents/{document.digest}").status_code == 404
    assert client.delete("/uploads/rules/estacionamento é.md").status_code == 204
    assert client.get("/uploads").json() == []
    assert {client.delete(f"/uploads/{name}").status_code for name in ("nada", "nada.md", "")} == {404}


def test_hostile_names_and_other_websites_store_nothing(serve):
    client = serve()
    names = ["../a.md", "a/../../b.md", "/tmp/a.md", "C:\\a.md", "..\\a.md", "a//b.md", "a\0.md", "a\r.md"]
    names += ["NUL.md", "com1/a.md", "a./b.md", "é" * 130 + ".md", "a/" * 400 + "a.md", "a\u202edm.md"]
    names += [".upload.json", "~$a.docx", "lastro.toml", "a.md.meta.json", "a.pdf.json", "a.exe"]
    assert {name: put(client, name, PARKING).status_code for name in names} == dict.fromkeys(names, 422)
    assert put(client, "a.md", PARKING, acess="hr").status_code == 422
    assert client.put("/uploads/a.md", files={"file": b"a"}).status_code == 415
    for foreign in ({"Origin": "https://other.example"}, {"Sec-Fetch-Site": "cross-site"}):
        assert put(client, "a.md", PARKING, foreign).status_code == 403
        assert client.delete("/uploads/a.md", headers=foreign).status_code == 403
    assert list(Path().iterdir()) == []


def test_limits_and_keys_are_applied_before_the_body_ends(serve):
    client = serve(api_keys=KEYS, max_file_megabytes=0.5)
    ana, caio = (f"Authorization: {key['Authorization']}" for key in (ANA, CAIO))
    assert b"401" in first_line_of_reply(client, "Content-Length: 100")
    assert b"403" in first_line_of_reply(client, f"{caio}\r\nContent-Length: 100\r\nExpect: 100-continue")
    assert b"413" in first_line_of_reply(client, f"{ana}\r\nContent-Length: 500001")
    chunk = b"7a121\r\n" + b"a" * 500_001
    assert b"413" in first_line_of_reply(client, f"{ana}\r\nTransfer-Encoding: chunked", chunk)
    assert not holding("a" * 100)
    assert client.post("/ask", json={"question": "a" * 300_000}, headers=ANA).status_code == 413
    assert "not a .pdf" in put(client, "a.pdf", b"a" * 500_000, ANA, wait=True).text
    assert not holding("a" * 100, ".lastro/uploads")


def test_the_chosen_readers_hold_whatever_the_file_says(serve):
    client = serve(api_keys=KEYS)
    assert put(client, "a.md", PAY, ANA, access="board").status_code == 403
    assert put(client, "a.md", PAY, ANA, access="hr", everyone=True).status_code == 422
    assert add(client, "default.md", PARKING, ANA)["access"] == ["hr", "staff"]
    add(client, "wide.md", f"---\naccess: [hr, staff]\npublic: true\n---\n{PAY}", ANA, access="hr")
    add(client, "a.zip", zipped(b_md=PAY, b_md_meta_yaml="public: true"), ANA, access="hr")
    add(client, "narrow.md", f"---\naccess: hr\n---\n{PAY}", ANA, everyone=True)
    add(client, "open.md", PARKING, ANA, everyone=True)
    members = zipped(a_md=f"---\naccess: board\n---\n{PAY}", b_md=PAY, b_md_meta_yaml="access: board")
    assert put(client, "b.zip", members, ANA, everyone=True, wait=True).text.count("its sender lacks") == 2
    assert "other groups" in put(client, "no.md", f"---\naccess: board\n---\n{PAY}", ANA, wait=True).text
    assert set(seen()) == {"open.md"} and set(seen("staff", "board")) == {"open.md", "default.md"}
    assert set(seen("hr")) == {"open.md", "default.md", "wide.md", "narrow.md", "a.zip/b.md"}
    add(client, "open.md", PARKING, ANA, access="hr")
    assert not seen()

    # Another index that is given these files applies their access too, and refuses one that has lost it.
    next(Path(".lastro/uploads").rglob("default.md")).with_name(".upload.json").unlink()
    report = Index(Settings(home="other")).ingest(".lastro/uploads")
    assert (report.added, report.restricted, len(report.unreadable)) == (4, 4, 1)


def test_nobody_publishes_into_a_group_that_they_lack_and_only_the_sender_sees_what_was_skipped(serve):
    rules = {"{department}/**": {"access": ["{department}"]}}
    client, closed = serve(api_keys=KEYS, metadata=rules), f"---\naccess: [hr, board]\n---\n{PAY}"
    refused = {
        "a.md": closed,
        "a.jsonl": '{"text": "Pay is secret.", "access": ["board"]}',
        "board/a.md": PAY,
    }
    for name, text in refused.items():
        assert "its sender lacks" in put(client, name, text, ANA, everyone=True, wait=True).text
    members = zipped(b_md=PAY, b_md_meta_yaml="access: board", c_md=PARKING)
    assert add(client, "hr/a.zip", members, ANA, everyone=True)["access"] == ["hr"]
    assert add(client, "own.md", f"---\naccess: staff\n---\n{PAY}", ANA, everyone=True)["access"] == ["staff"]
    assert add(client, "open.md", PARKING, ANA, everyone=True)["access"] == []
    assert set(seen("board")) == {"open.md"} and "department" not in seen()["open.md"].metadata
    assert seen("hr")["hr/a.zip/c.md"].metadata["department"] == "hr"

    portuguese = ANA | {"Accept-Language": "pt"}
    for name, said in [("Thumbs.db", "oculto"), ("Ata 10:30.txt", "caractere"), ("b.zip", "corrompido")]:
        reply = put(client, name, "PK broken", portuguese, wait=True)
        assert said in reply.text and "Zip" not in reply.text
    skipped = {each["name"] for each in client.get("/skipped", headers=ANA).json()["items"]}
    assert skipped == {*refused, "b.zip", "hr/a.zip/b.md"}
    assert [client.get("/skipped", headers=key).json()["total"] for key in (BIA, CAIO)] == [0, 0]
    client.delete("/uploads/a.md", headers=ANA)
    assert client.get("/skipped", headers=ANA).json()["total"] == len(skipped) - 1


def test_an_upload_is_shown_by_its_name_and_its_right_answers_are_exported(serve, lastro):
    client = serve()
    for name, fee in [("Acme", 900), ("Borealis", 700)]:
        text = f"Services Agreement between {name} Ltd and Orla Inc.\n\nThe monthly fee is {fee} dollars."
        add(
            client,
            f"{name}.md",
            f"---\ndoc_id: {name}-deal\n---\n{text}\n\nThe notice period is {fee // 10} days.",
        )
    first, _ = client.get("/documents").json()["items"]
    assert (first["name"], first["title"]) == ("Acme.md", "Acme.md") and "~" in first["doc_id"]
    assert '"Acme.md"' in client.get(f"/documents/{first['digest']}/original").headers["content-disposition"]
    for question in ("What is the monthly fee in the Acme agreement?", "What is the notice period?"):
        run = client.post("/ask", json={"question": question, "thread_id": "t"}).json()["run_id"]
        client.put(f"/runs/{run}/mark", json={"verdict": "right"}).raise_for_status()
    exported = client.get("/threads/t/markdown").text
    assert "[1] Acme.md" in exported and "~" not in exported

    lastro("runs", "--export", "q.csv")
    rows = list(csv.DictReader(Path("q.csv").read_text("utf-8-sig").splitlines()))
    assert {row["document"] for row in rows} == {first["doc_id"]}
    assert "900" in rows[0]["evidence"] and "90 days" in rows[-1]["evidence"]
    assert json.loads(lastro("eval", "q.csv", "--json").stdout)["answers"]["misses"] == []


def test_an_upload_neither_touches_nor_tells_of_what_its_sender_cannot_see(serve):
    Path("docs").mkdir()
    Path("docs/pay.md").write_text(f"---\ndoc_id: pay\nversion: 1\naccess: hr\n---\n{PAY}")
    Index().ingest("docs")
    client = serve(api_keys=KEYS)
    add(client, "secret.md", PAY, ANA)
    hidden = seen("hr")
    Path("docs/pay.md").rename("away.md")  # a missing file whose text turns up elsewhere has usually moved

    for name, text in [("secret.md", PARKING), ("pay.md", f"---\ndoc_id: pay\nversion: 2\n---\n{PAY}")]:
        reply = add(client, name, text, BIA)
        assert (reply["replaces"], reply["notes"]) == (False, [])
    view = Index().view(groups=["hr"])
    assert {each.digest for each in hidden.values()} < visible_documents(view).keys()
    assert view.timeline.marks(hidden["pay"].id) == {"validity_status": "in_force"}

    replies = [client.delete(f"/documents/{each}", headers=BIA) for each in (hidden["secret.md"].digest, "0")]
    assert [each.status_code for each in replies] == [404, 404] and replies[0].text == replies[1].text
    assert client.delete(f"/documents/{hidden['pay'].digest}", headers=ANA).status_code == 403
    assert client.delete(f"/documents/{seen()['secret.md'].digest}", headers=ANA).status_code == 403
    assert client.delete(f"/documents/{hidden['secret.md'].digest}", headers=CAIO).status_code == 403

    # The key has now lost the groups that it uploaded for.
    client = serve(api_keys={"ana": KEYS["ana"] | {"groups": []}})
    assert client.get("/uploads", headers=ANA).json() == []
    assert client.delete("/uploads/secret.md", headers=ANA).status_code == 404
    assert not add(client, "secret.md", "Nothing here.", ANA)["replaces"]
    assert hidden["secret.md"].digest in visible_documents(Index().view(groups=["hr"]))
    assert Path(hidden["secret.md"].location).exists()


def test_a_start_finishes_what_was_received_and_follows_a_copied_home():
    folder = UploadFolder(Settings().home)
    (folder.make() / ".arriving").mkdir()
    (folder.path / ".arriving/half.md").write_text("half a file")
    for name, text, state in [
        ("a.md", PAY, "reading"),
        ("a.md", PARKING, "waiting"),
        ("b.md", PAY, "waiting"),
    ]:
        record = UploadRecord(name=name, access=["hr"], sender_groups=["hr"], replaces=False, state=state)
        folder.add("key:ana", record, io.BytesIO(text.encode()))
    (folder.path / ".leaving-a").mkdir()
    with serving(Settings(api_keys=KEYS)) as client:
        until(lambda: [each["state"] for each in client.get("/uploads", headers=ANA).json()] == ["ready"] * 2)
    assert seen("hr")["a.md"].characters == len(PARKING) and not seen()
    assert not holding("half a file") and not (folder.path / ".leaving-a").exists()

    moved = Index(Settings(home=shutil.copytree(".lastro", "moved")))
    with serving(Settings(home="moved", api_keys=KEYS)) as client:
        assert "45" in answer(client, "How much does a parking space cost?", ANA)
        until(lambda: all(each.root == Path("moved/uploads").resolve() for each in moved.uploads()))
    assert set(seen("hr", home="moved")) == {"a.md", "b.md"} and not seen(home="moved")
    moved.remove("b.md")
    assert not holding("31,000", "moved") and holding("31,000", ".lastro/uploads")

    # The home has the only copy, so a file that can no longer be read must stay.
    with serving(
        Settings(home=Path("moved").rename("again"), api_keys=KEYS, max_file_megabytes=1e-6)
    ) as client:
        until(lambda: client.get("/uploads", headers=ANA).json()[0]["state"] == "skipped")
    assert holding("45 dollars", "again/uploads")


def test_an_outage_leaves_uploads_waiting_and_a_bad_file_holds_up_no_other(serve, monkeypatch):
    ingest, is_up = Index.ingest, threading.Event()

    def failing(self, sources, **options):
        paths = list(sources)
        if not is_up.is_set():
            raise StoreError("The catalog is down.")
        if any(path.name == "bad.md" for path in paths):
            raise ValueError
        return ingest(self, paths, **options)

    monkeypatch.setattr(Index, "ingest", failing)
    monkeypatch.setattr(intake, "RETRY_SECONDS", 0.05)
    client = serve()
    reply = put(client, "bad.md", PAY, wait=True)
    assert (reply.status_code, reply.json()["notes"]) == (202, ["The catalog is down."])
    put(client, "good.md", PARKING)
    is_up.set()
    until(lambda: [each["state"] for each in client.get("/uploads").json()] == ["skipped", "ready"])


def test_questions_go_on_while_files_are_added_and_erased(serve):
    client, done, answers = serve(), threading.Event(), []
    add(client, "parking.md", PARKING)

    def keep_asking():
        while not done.is_set():
            answers.append(answer(client, "How much does a parking space cost?"))

    (asker := threading.Thread(target=keep_asking)).start()
    try:
        for _ in range(2):
            add(client, "pay.md", PAY)
            assert client.delete("/uploads/pay.md").status_code == 204
    finally:
        done.set()
        asker.join()
    assert answers and all("45" in each for each in answers)


def test_a_file_that_is_being_written_is_left_as_it_is_stored():
    Path("docs").mkdir()
    Path("docs/a.md").write_text(PARKING)
    Index().ingest("docs")
    Path("docs/a.md").write_text("# Par")
    Path("docs/b.md").write_text("# Pa")
    report = Index().ingest("docs", quiet_seconds=3600)
    assert (report.added, report.changed, report.dropped, report.unchanged) == (0, 0, 0, 1)


def test_a_watched_folder_stays_in_sync_even_after_it_vanishes(monkeypatch, caplog):
    monkeypatch.setattr(watching, "QUIET", 0.2)
    monkeypatch.setattr(watching, "RETRY", 0.1)
    for folder in ("docs", "more"):
        Path(folder).mkdir()
    Path("docs/a.md").write_text(PARKING)
    Path("docs/broken.pdf").write_text("no")
    index = Index(Settings(home="docs/home"))

    def stored():
        return {each.doc_id for each in visible_documents(index.view()).values()}

    with serving(index.settings, [Path("docs"), Path("more")]):
        until(lambda: index.status()["documents"])
        Path("more/b.md").write_text(PAY)
        until(lambda: stored() == {"a.md", "b.md"})
        Path("more").rename("away")
        until(lambda: "is watched for" in caplog.text)
        assert "b.md" in stored()
        Path("more").mkdir()
        Path("more/c.md").write_text("Lunch is at noon.")
        until(lambda: stored() == {"a.md", "c.md"})
    assert caplog.text.count("broken.pdf") == 1


def test_an_upload_answers_and_can_be_removed_while_it_waits_for_its_vectors(serve, monkeypatch):
    real, may_embed = Filler._fill_batch, threading.Event()
    monkeypatch.setattr(Filler, "_fill_batch", lambda *arguments: may_embed.wait(120) and real(*arguments))
    client, question = serve(), {"question": "How much does a parking space cost?"}
    add(client, "parking.md", PARKING)
    add(client, "pay.md", PAY)
    assert client.delete("/uploads/pay.md").status_code == 204
    output = client.post("/ask", json=question, headers={"Accept-Language": "pt"}).json()
    assert "45 dollars" in output["answer"] and "sendo indexados" in output["execution"]["warnings"][0]
    may_embed.set()
    until(lambda: not Index().status()["unembedded"])
    assert client.post("/ask", json=question).json()["execution"]["warnings"] == []
