"""Read a scanned page with Tesseract."""

import io
import math
import shutil
import subprocess
from typing import Any

from ....core import InputError, Settings
from ....core.trace import warn
from ..common.deadline import deadline
from ..common.markdown import one_line
from .words import Word

_DOTS_PER_INCH = 300
_MOST_PIXELS = 25e6  # A larger page is drawn at a lower resolution.
_LEAST_CONFIDENCE = 40  # the page's mean, out of 100; below it, the words are noise from a picture


def usable_languages(settings: Settings) -> str:
    """Those of the `ocr_languages` that are installed, as Tesseract's `-l` takes them."""
    if shutil.which("tesseract") is None:
        raise InputError("Install Tesseract to have scans read by OCR.")
    installed = _tesseract(["--list-langs"], b"", settings).splitlines()[1:]
    wanted = settings.ocr_languages.replace(",", " ").replace("+", " ").split() or ["eng"]
    if missing := [language for language in wanted if language not in installed]:
        problem = (
            f"Tesseract lacks the language {', '.join(missing)}. Install it, or set LASTRO_OCR_LANGUAGES."
        )
        if missing == wanted:
            raise InputError(problem)
        warn(problem)
    return "+".join(language for language in wanted if language in installed)


def recognised_words(page: Any, languages: str, settings: Settings) -> list[Word]:
    """The words of a pypdfium2 page, in reading order. Their size is unknown, so it is the same for all."""
    width, height = page.get_size()
    scale = min(_DOTS_PER_INCH / 72, math.sqrt(_MOST_PIXELS / (width * height)))
    picture = io.BytesIO()
    bitmap = page.render(scale=scale, grayscale=True, draw_annots=False, may_draw_forms=False)
    bitmap.to_pil().save(picture, "PPM")
    options = ["stdin", "stdout", "-l", languages, "--psm", "1", "--dpi", str(_DOTS_PER_INCH), "tsv"]
    words, confidences = [], []
    paragraph = line_top = line_bottom = 0
    for record in _tesseract(options, picture.getvalue(), settings).splitlines()[1:]:
        level, *_, left, top, wide, high, confidence, text = record.split("\t")
        if level == "3":  # Tesseract lists a paragraph (3), then each line (4) with its words.
            paragraph += 1
        elif level == "4":
            line_top, line_bottom = int(top) / scale, (int(top) + int(high)) / scale
        elif text := one_line(text):
            edges = int(left) / scale, (int(left) + int(wide)) / scale
            words.append(Word(text, *edges, line_top, line_bottom, size=0, paragraph=paragraph))
            confidences.append(float(confidence))
    if not words or sum(confidences) < _LEAST_CONFIDENCE * len(words):
        return []
    size = sorted(word.bottom - word.top for word in words)[len(words) // 2]
    return [word._replace(size=size * 1.1) for word in words]


def _tesseract(options: list[str], data: bytes, settings: Settings) -> str:
    deadline.advance()  # With a fresh deadline, the timeout below ends a hung Tesseract before the worker.
    done = subprocess.run(
        ["tesseract", *options], input=data, capture_output=True, timeout=settings.read_timeout
    )
    if done.returncode:
        said = one_line(done.stderr.decode(errors="replace"))[-200:]
        raise InputError(f"Tesseract failed ({said}). Check its installation.")
    return done.stdout.decode(errors="replace")
