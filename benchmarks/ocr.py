"""Compare Lastro's OCR with Tesseract, on born-digital pages that are degraded as a scanner would.

python benchmarks/ocr.py por:rules.pdf:2 eng:report.pdf:38 ...

Each argument gives Tesseract's name for the language, a PDF, and a page. Tesseract must be installed with
those languages. It is told the page's language, and gets the picture at the 300 dots an inch that it prefers.

The page's own text is the truth. A word or a figure is `missed` if the reading lacks it, letter for letter,
and a figure is `false` if only the reading has it. Their order is not compared.
"""

import argparse
import io
import os
import re
import subprocess
import unicodedata
from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pypdfium2
from PIL import Image, ImageFilter

from lastro.index.readers.pdf.ocr import read_picture

# Dots an inch, degrees of lean, the deviation of the noise in shades of grey, and the JPEG quality.
SCANNERS = {"good": (300, 0.3, 4, 80), "poor": (150, 1.5, 10, 40)}
COLUMNS = ("words", "words missed", "figures", "figures missed", "false figures")


def scanned(page: Any, dots: int, lean: float, noise: float, quality: int) -> Image.Image:
    picture = page.render(scale=dots / 72).to_pil().convert("L")
    picture = picture.rotate(lean, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    shades = np.asarray(picture.filter(ImageFilter.GaussianBlur(0.6))) * 0.85 + 20
    shades += np.random.default_rng(0).normal(0, noise, shades.shape)
    Image.fromarray(shades.clip(0, 255).astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file)


def lastro(picture: Image.Image, dots: int, language: str) -> str:
    return read_picture(picture, dots / 72).text


def tesseract(picture: Image.Image, dots: int, language: str) -> str:
    picture.resize([side * 300 // dots for side in picture.size]).save(file := io.BytesIO(), "PPM")
    command = ["tesseract", "stdin", "stdout", "-l", language, "--psm", "1", "--dpi", "300"]
    variables = os.environ | {"OMP_THREAD_LIMIT": "1"}
    done = subprocess.run(command, input=file.getvalue(), capture_output=True, check=True, env=variables)
    return done.stdout.decode()


def words_and_figures(text: str) -> tuple[Counter[str], Counter[str]]:
    text = unicodedata.normalize("NFKC", text)
    return Counter(re.findall(r"[^\W\d_]+", text)), Counter(re.findall(r"\d+(?:[.,/]\d+)*", text))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pages", nargs="+", metavar="LANGUAGE:PDF:PAGE")
    rows = defaultdict(list)
    read_picture(Image.new("L", (32, 32)), 1)  # This loads the models.
    for argument in parser.parse_args().pages:
        language, _, place = argument.partition(":")
        path, _, number = place.rpartition(":")
        page = pypdfium2.PdfDocument(path)[int(number) - 1]
        words, figures = words_and_figures(page.get_textpage().get_text_range())
        for scanner, flaws in SCANNERS.items():
            picture = scanned(page, *flaws)
            for engine in (lastro, tesseract):
                start = sum(os.times()[:4])
                seen_words, seen_figures = words_and_figures(engine(picture, flaws[0], language))
                counts = words, words - seen_words, figures, figures - seen_figures, seen_figures - figures
                seconds = sum(os.times()[:4]) - start
                rows[language, scanner, engine.__name__].append([*map(Counter.total, counts), seconds])
    print("language", "scan", "engine", *COLUMNS, "processor seconds a page", sep=" | ")
    for labels, pages in rows.items():
        *counts, seconds = np.sum(pages, axis=0)
        print(*labels, *map(int, counts), f"{seconds / len(pages):.1f}", sep=" | ")


if __name__ == "__main__":
    main()
