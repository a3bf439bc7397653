"""`read_timeout` ends a reader that makes no progress, and never one that is only given a long file."""

import json
import os
import subprocess
import sys
import zipfile
from importlib import import_module
from pathlib import Path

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
TESSERACT = """#!/bin/sh
[ "$1" = --list-langs ] && printf 'Languages:\\neng\\n' && exit
echo $$ >> {started}
page=$(wc -l < {started})
{behaviour}
printf "header\\n3 0 0 90 40 -1 \\n4 0 0 90 40 -1 \\n5 0 0 90 40 95 Word$page.\\n" | tr ' ' '\\t'
"""


@pytest.fixture
def read_scan(tmp_path, monkeypatch):
    """Read a scan with a Tesseract that runs a line of shell on each page, and notes its process's id."""

    def read_scan(pages, behaviour):
        (program := tmp_path / "tesseract").write_text(
            TESSERACT.format(started=tmp_path / "started", behaviour=behaviour)
        )
        program.chmod(0o755)
        picture = Image.new("L", (50, 50))
        picture.save(tmp_path / "scan.pdf", save_all=True, append_images=[picture] * (pages - 1))
        write_pdf(tmp_path / "first.pdf", ["The libraries load with no hurry."])
        list(read_file(tmp_path / "first.pdf", Settings()))
        [document] = read_file(tmp_path / "scan.pdf", Settings(read_timeout=TIMEOUT, ocr_languages="eng"))
        return document.page_content

    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    worker._worker.stop()  # It keeps the PATH that it started with.
    yield read_scan
    worker._worker.stop()


def test_a_file_that_takes_far_longer_than_the_timeout_is_read_to_its_end(read_scan):
    assert "Word30." in read_scan(30, f"sleep {TIMEOUT / 10}")


def test_a_stall_after_progress_refuses_the_file_and_leaves_no_program_running(read_scan, tmp_path):
    with pytest.raises(InputError, match=rf"no progress for {TIMEOUT} s.*LASTRO_READ_TIMEOUT"):
        read_scan(5, "[ $page = 3 ] && exec sleep 60")
    *_, last = started = (tmp_path / "started").read_text().split()
    assert len(started) == 3 and not Path("/proc", last).exists()


def test_a_crash_late_in_a_long_file_is_not_called_a_stall(read_scan):
    with pytest.raises(InputError, match="crashed its reader"):
        read_scan(15, f"sleep {TIMEOUT / 10}; [ $page = 15 ] && kill -9 $PPID")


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
