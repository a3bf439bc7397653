"""`read_timeout` ends a reader that makes no progress, and never one that is only given a long file."""

import json
import os
import subprocess
import sys
import zipfile
from importlib import import_module

import docx
import openpyxl
import pptx
import pytest
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

from lastro.core import InputError, Settings
from lastro.index.readers.common import worker
from lastro.index.readers.common.deadline import EXPIRED, deadline
from lastro.index.readers.formats import read_file

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a shell and signals")

TIMEOUT = 2
ENGINE = """
import itertools, os, time, types

class RapidOCR:
    def __init__(self, params):
        self.pages = itertools.count(1)

    def _load_det_model(self):
        return self.find

    def _load_rec_model(self):
        return None

    def find(self, picture):
        page = next(self.pages)
        {behaviour}
        return types.SimpleNamespace(boxes=None)
"""


@pytest.fixture
def read_scan(tmp_path, monkeypatch):
    """Read a scan with an OCR engine that runs a line of Python on each page, and finds no text."""

    def read_scan(pages, behaviour):
        (package := tmp_path / "rapidocr").mkdir()
        (package / "__init__.py").write_text(ENGINE.format(behaviour=behaviour))
        (package / "ch_ppocr_rec.py").write_text("TextRecInput = None")
        picture = Image.new("L", (50, 50))
        picture.save(tmp_path / "scan.pdf", save_all=True, append_images=[picture] * (pages - 1))
        write_pdf(tmp_path / "first.pdf", ["The libraries load with no hurry."])
        list(read_file(tmp_path / "first.pdf", Settings()))
        list(read_file(tmp_path / "scan.pdf", Settings(read_timeout=TIMEOUT)))

    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    worker._worker.stop()  # It keeps the environment that it started with.
    yield read_scan
    worker._worker.stop()


def test_a_file_that_takes_far_longer_than_the_timeout_is_read_to_its_end(read_scan):
    with pytest.raises(InputError, match="OCR found no text"):
        read_scan(20, f"time.sleep({TIMEOUT / 10})")


def test_a_stall_after_progress_refuses_the_file(read_scan):
    with pytest.raises(InputError, match=rf"no progress for {TIMEOUT} s.*LASTRO_READ_TIMEOUT"):
        read_scan(5, "time.sleep(60 * (page == 3))")


def test_a_crash_late_in_a_long_file_is_not_called_a_stall(read_scan):
    with pytest.raises(InputError, match="crashed its reader"):
        read_scan(15, f"time.sleep({TIMEOUT / 10}); page == 15 and os.kill(os.getpid(), 9)")


def run_with_deadline(code):
    program = f"""
import os, re, sys, time
from lastro.index.readers.common.deadline import advancing, deadline
with deadline.enforced(0.2, sys.stdout):
    {code}"""
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120).stdout


def test_c_code_that_never_lets_python_run_is_ended():
    assert run_with_deadline("re.match('(a+)+b', 'a' * 99)").startswith(EXPIRED)


def test_an_orphan_is_ended_though_it_makes_progress():
    code = "os.getppid = lambda: -1; [time.sleep(0.01) for _ in advancing(range(3000))]"
    assert run_with_deadline(code).startswith(EXPIRED)


def write_pdf(path, texts):
    canvas = Canvas(str(path))
    for text in texts:
        canvas.drawString(60, 400, text)
        canvas.showPage()
    canvas.save()


def write_word(path, texts):
    document = docx.Document()
    for text in texts:
        document.add_paragraph(text)
    document.save(path)


def write_slides(path, texts):
    presentation = pptx.Presentation()
    for text in texts:
        presentation.slides.add_slide(presentation.slide_layouts[0]).shapes.title.text = text
    presentation.save(path)


def write_sheet(path, texts):
    workbook = openpyxl.Workbook()
    for text in texts:
        workbook.active.append([text, 1])
    workbook.save(path)


WRITERS = {
    "pdf.reader": write_pdf,
    "word": write_word,
    "powerpoint": write_slides,
    "excel": write_sheet,
    "delimited": lambda path, texts: path.write_text("".join(f"{text},1\n" for text in texts)),
    "web": lambda path, texts: path.write_text("".join(f"<p>{text}</p>" for text in texts)),
    "json_data": lambda path, texts: path.write_text(json.dumps([{"name": text} for text in texts])),
}


@pytest.mark.parametrize("converter", WRITERS)
def test_each_converter_tells_of_progress_for_every_part(converter, tmp_path, monkeypatch):
    texts, advances = [f"This is part {number * 7}." for number in range(60)], []
    WRITERS[converter](path := tmp_path / "file", texts)
    monkeypatch.setattr(deadline, "advance", lambda: advances.append(None))
    import_module(f"lastro.index.readers.{converter}").convert(path, Settings())
    assert len(advances) >= len(texts)


def test_a_sheets_endless_empty_rows_are_no_progress(tmp_path):
    write_sheet(sound := tmp_path / "sound.xlsx", ["First", "Second"])
    with zipfile.ZipFile(sound) as source, zipfile.ZipFile(path := tmp_path / "a.xlsx", "w") as damaged:
        for name in source.namelist():
            damaged.writestr(name, source.read(name).replace(b'<row r="2"', b'<row r="2000000000000"'))
    with pytest.raises(InputError, match="no progress"):
        list(read_file(path, Settings(read_timeout=TIMEOUT)))
