"""Word and PowerPoint files in the binary formats, which LibreOffice writes for these tests."""

import io
import os
import random
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import docx
import pptx
import pytest

from lastro.core import InputError, Settings
from lastro.index.readers import old_office

BINARY = b"\xd0\xcf\x11\xe0"
needs_libreoffice = pytest.mark.skipif(
    not (old_office.libreoffice() or os.environ.get("CI")), reason="LibreOffice is not installed."
)


@pytest.fixture(scope="module")
def saved_as(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old_office")

    def saved_as(content, name, ending, *options):
        (path := folder / name).write_bytes(content)
        command = [str(old_office.libreoffice()), f"-env:UserInstallation={(folder / 'profile').as_uri()}"]
        subprocess.run(
            [*command, *options, "--headless", "--convert-to", ending, name], cwd=folder, check=True
        )
        return path.with_suffix(f".{ending}").read_bytes()

    return saved_as


@pytest.fixture
def server():
    """The address of a local server, and the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def parse_request(self):
            asked.append(self.raw_requestline)
            return False

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", asked
        running.shutdown()


@needs_libreoffice
def test_a_word_file_keeps_its_figures_and_fetches_no_link(read, saved_as, server):
    address, asked = server
    chance = random.Random(0)
    pairs = [(chance.randrange(10**9), chance.randrange(99)) for _ in range(20)]
    rows = "".join(
        f"<tr><td>&minus;{one}<sup>{other}</sup><td><s>7</s>{other} <font face=Symbol>m</font>g"
        for one, other in [(0, 0), *pairs]
    )
    page = f"<html><body><p>Doses <img src='{address}/a.png' width=50 height=50></p><table>{rows}</table>"
    content = saved_as(page.encode(), "doses.html", "doc", "--infilter=HTML (StarWriter)")
    assert asked and address.encode() in content  # With its usual settings, LibreOffice follows the link.
    asked.clear()
    [document] = read(content, "-a file.DOC")
    stored = document.page_content.splitlines()[-20:]
    assert stored == [f"| −{one}^{other} | {other} μg |" for one, other in pairs]
    assert not asked


@needs_libreoffice
def test_slides_keep_their_numbers_and_figures(sections, saved_as):
    deck = pptx.Presentation()
    for title in ("Hull", "Sail"):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, "It bears 10"
        power = slide.placeholders[1].text_frame.paragraphs[0].add_run()
        power.text = "6"
        power.font._element.set("baseline", "30000")
    deck.save(stream := io.BytesIO())
    last = sections(saved_as(stream.getvalue(), "boat.pptx", "ppt"), "a.ppt")[-1]
    assert (last.metadata["slide"], last.headings) == (2, ("Sail",))
    assert "It bears 10^6" in last.chunks[0].text


@needs_libreoffice
def test_a_damaged_file_is_refused(read):
    with pytest.raises(InputError, match="could not open"):
        read(BINARY + random.Random(0).randbytes(3000), "a.doc")


def test_another_format_under_the_old_ending_needs_no_libreoffice(read):
    document = docx.Document()
    document.add_paragraph("It is 12.")
    document.save(stream := io.BytesIO())
    for content in (rb"{\rtf1 It is 12.}", "<html><p>It is 12.", stream.getvalue()):
        assert read(content, "a.doc")[0].page_content == "It is 12."


@pytest.mark.parametrize(("name", "fix"), [("a.doc", r"writer.*\.docx"), ("a.ppt", r"impress.*\.pptx")])
def test_without_libreoffice_the_refusal_names_the_fix(tmp_path, monkeypatch, name, fix):
    monkeypatch.setattr(old_office, "libreoffice", lambda: None)
    (path := tmp_path / name).write_bytes(BINARY)
    with pytest.raises(InputError, match=fix):
        old_office.convert(path, Settings())


@pytest.mark.skipif(sys.platform == "win32", reason="The stand-in is a shell script.")
def test_a_conversion_that_hangs_is_ended_with_what_it_started(tmp_path, monkeypatch):
    os.mkfifo(pipe := tmp_path / "pipe")
    (program := tmp_path / "soffice").write_text(f"#!/bin/sh\nsleep 600 > '{pipe}' &\nwait\n")
    program.chmod(0o755)
    monkeypatch.setattr(old_office, "libreoffice", lambda: str(program))
    (path := tmp_path / "a.doc").write_bytes(BINARY)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as output:
        with pytest.raises(subprocess.TimeoutExpired):
            old_office.convert(path, Settings(read_timeout=0.5))
        os.set_blocking(output.fileno(), True)
        assert output.read() == b""  # The pipe ends only when the program's own child has.
