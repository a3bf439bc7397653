"""A row of `FORMATS` is all that a format needs, and the manual lists the same endings."""

import re
from pathlib import Path

from langchain_core.documents import Document

from lastro.index.metadata.sidecars import is_sidecar
from lastro.index.readers import formats


def test_a_new_row_is_read_from_a_folder_and_may_have_sidecars(index, write, monkeypatch):
    row = formats.Format((".note",), lambda path, settings: iter([Document(path.read_text())]))
    monkeypatch.setattr(formats, "FORMATS", [*formats.FORMATS, row])
    write("docs/a.note", "The limit is 120 a day.")
    assert index.ingest("docs").added == 1
    assert is_sidecar(Path("gone.note.yaml"))


def test_the_manual_lists_every_ending():
    manual = (Path(__file__).parents[3] / "docs/formats.md").read_text("utf-8")
    first_cells = " ".join(line.split("|")[1] for line in manual.splitlines() if line.startswith("| `."))
    assert sorted(re.findall(r"`(\.[\w.]+)`", first_cells)) == sorted(formats.ENDINGS)
