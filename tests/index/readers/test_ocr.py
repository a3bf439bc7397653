import io
import sys
from contextlib import suppress
from random import Random

import numpy as np
import pypdfium2
import pytest
from PIL import Image, ImageFilter, ImageOps
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from lastro.core import InputError, Settings
from lastro.index.readers import picture
from lastro.index.readers.formats import read_file
from lastro.index.readers.pdf import ocr, reader

SIZE = 300, 120
FINE = "A multa é de R$ 1.250,75 por infração."
STAMP = [
    f"Signed by the records officer of office {number}, under the rules in force." for number in range(7)
]


def drawn(*lines):
    """A picture of lines, each of which is a text or a row of cells."""
    canvas = Canvas(None, pagesize=SIZE)
    for at, line in enumerate(lines):
        for column, text in enumerate([line] if isinstance(line, str) else line):
            canvas.drawString(15 + 100 * column, 95 - 18 * at, text)
    return pypdfium2.PdfDocument(canvas.getpdfdata())[0].render(scale=2).to_pil().convert("L")


def saved(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def scan(image, stamp=(), top=28, mode=0):
    canvas = Canvas(None, pagesize=(image.width / 2, image.height / 2))
    canvas.drawImage(ImageReader(image), 0, 0, image.width / 2, image.height / 2)
    text = canvas.beginText(15, top)
    text.setFont("Helvetica", 3)
    text.setTextRenderMode(mode)
    text.textLines(list(stamp))
    canvas.drawText(text)
    return canvas.getpdfdata()


@pytest.fixture
def text_of(tmp_path):
    """Read a file in this process, so that a test can replace the engine."""

    def text_of(content, **settings):
        (path := tmp_path / "file").write_bytes(content)
        module = reader if content.startswith(b"%PDF") else picture
        blocks = module.convert(path, Settings(**settings)).blocks
        return "\n".join(block for block in blocks if block and '{"page"' not in block)

    return text_of


@pytest.mark.parametrize("angle", [90, 183, 270])
def test_a_short_scan_is_read_whichever_way_it_lies(text_of, angle):
    assert text_of(scan(drawn(FINE).rotate(angle, Image.Resampling.BICUBIC, True, fillcolor=255))) == FINE


@pytest.mark.parametrize(("angle", "top"), [(0, 28), (180, 100)])
def test_a_scan_under_a_long_stamp_keeps_both(text_of, angle, top):
    text = text_of(scan(drawn(FINE).rotate(angle), STAMP, top))
    assert FINE in text and all(text.count(line) == 1 for line in STAMP)


def test_a_stamp_across_a_sentence_stays_out_of_it(text_of):
    assert text_of(scan(drawn(FINE), ["Copy 77"], top=98)) == f"{FINE}\nCopy 77"


def test_a_transcript_is_not_stored_twice(text_of):
    assert text_of(scan(drawn(FINE), [FINE])) == FINE


def test_a_scan_that_was_already_recognised_needs_no_engine(text_of, caplog):
    assert text_of(scan(drawn(FINE), [FINE], mode=3), ocr_languages="none") == FINE
    assert not caplog.text


def test_a_crooked_table_keeps_each_figure_in_its_cell(text_of):
    rows = [("Año", "Señal", "Saldo"), ("2023", "1", "-20,5"), ("2024", "96", "(1.609)"), ("2025", "8", "7%")]
    text = text_of(saved(drawn(*rows).rotate(182, Image.Resampling.BICUBIC, fillcolor=255)))
    assert all(f"| {' | '.join(row)} |" in text for row in rows)


@pytest.mark.parametrize(("top", "expected"), [(10, "§ 20"), (4, "§ 2º")])
def test_a_raised_sign_that_the_model_took_for_a_digit_is_told_by_its_ink(top, expected):
    line = np.full((48, 100), 255, np.uint8)
    line[10:38, 5:20] = line[10:38, 40:55] = 0
    line[top : 38 if top == 10 else 22, 60:75] = 0
    assert ocr._with_raised_digits("§ 20", [0.12, 0.47, 0.67], line) == expected


def test_a_page_that_groups_thousands_both_ways_is_doubted(caplog):
    ocr._warn_of_separators("Leis 8.666 e 9.784: R$ 1.250,75, 0,125 e 0,250")
    assert not caplog.text
    ocr._warn_of_separators("14,557 2.371 3,033 (2.187) 8,116")
    assert "as in 2.371 and 2.187" in caplog.text


def test_a_mutated_picture_is_read_or_refused(tmp_path):
    random, path = Random(0), tmp_path / "a.png"
    for kind in ("PNG", "JPEG", "TIFF") * 30:
        content = bytearray(saved(Image.new("RGB", (20, 20)), kind))
        for _ in range(3):
            content[random.randrange(min(200, len(content)))] = random.randrange(256)
        path.write_bytes(content)
        with suppress(InputError):
            assert not list(read_file(path, Settings(max_unpacked_megabytes=1, read_timeout=60)))


def test_each_page_of_a_tiff_has_its_number(sections):
    pages = [drawn("The second page says 42.").convert("1", dither=Image.Dither.NONE)]
    file = saved(drawn(FINE), "TIFF", save_all=True, append_images=pages)
    assert [(section.text, section.place) for section in sections(file, "a.TIF")] == [
        (FINE, {"page": 1}),
        ("The second page says 42.", {"page": 2}),
    ]


def mirrored(image):
    (tags := Image.Exif())[0x0112] = 5
    return saved(image.transpose(Image.Transpose.TRANSPOSE), "JPEG", exif=tags, quality=95)


def on_nothing(image, shade):
    return saved(Image.merge("LA", [Image.new("L", image.size, shade), ImageOps.invert(image)]))


@pytest.mark.parametrize(
    "write",
    [
        mirrored,
        lambda image: on_nothing(image, 0),
        lambda image: on_nothing(image, 255),
        lambda image: saved(Image.fromarray(np.asarray(image, np.uint16) * 200 + 9000)),
        lambda image: saved(image.resize((image.width, image.height // 2)), "TIFF", dpi=(204, 98)),
    ],
    ids=["exif", "dark on nothing", "light on nothing", "16 bits", "fax"],
)
def test_a_picture_is_read_as_a_viewer_shows_it(text_of, write):
    assert text_of(write(drawn(FINE))) == FINE


def test_photographs_logos_and_icons_have_no_text(read, caplog):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8))
    photograph = ImageOps.autocontrast(noise.filter(ImageFilter.GaussianBlur(2)))
    for image in (photograph, drawn("ACME Corp"), Image.new("P", (1, 1))):
        assert read(saved(image), "a.png") == []
    assert not caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (saved(Image.new("1", (2000, 2000))), "2,000 by 2,000 pixels.*LASTRO_MAX_UNPACKED_MEGABYTES"),
        (saved(drawn(FINE))[:900], "damaged"),
        (b"%!PS-Adobe-3.0 EPSF-3.0", "not a picture"),
    ],
    ids=["too large", "cut off", "another kind"],
)
def test_a_bad_picture_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, "a.png", max_unpacked_megabytes=10)


def test_without_the_engine_pictures_warn_once_and_a_scan_is_named(text_of, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    ocr._models.cache_clear()
    assert [text_of(saved(drawn(FINE))) for _ in range(3)] == ["", "", ""]
    assert caplog.text.count("The OCR engine is missing") == 1
    with pytest.raises(InputError, match=r"It is a scan.*Install Lastro again"):
        text_of(scan(drawn(FINE)))
    assert STAMP[0] in text_of(scan(drawn(FINE), STAMP))
    assert "Page 1 could not be read" in caplog.text
