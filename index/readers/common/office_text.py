"""Write as plain text what Word and PowerPoint show by position or by font: powers, equations and symbols."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple
from unicodedata import normalize

from ....core.trace import warn
from .markdown import with_superscripts

MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
OFF = ("0", "false", "off")
TICKED, UNTICKED = "☒", "☐"
TICKS = frozenset("☐☑☒✓✔✗✘")
# A noncharacter that becomes a space only where two words or figures would otherwise run together.
GAP = "\ufdd0"
EMBEDDED_OBJECTS = (
    "Embedded objects, such as workbooks or equations from the old editor, were left out. "
    "Convert them to tables or equations, or add them as files of their own."
)

_FONTS = {
    "symbol": dict(enumerate("!∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾", 0x21))
    | dict(enumerate("αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼", 0x61))
    | dict(enumerate("€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑", 0xA0))
    | dict(enumerate("⟩∫", 0xF1)),
    # Of the fonts of pictures, only those that say something are listed. The others become bullets.
    "wingdings": dict(
        zip(b"opqr\xa8x\xfb\xfc\xfd\xfelmn\xa1\xa4\xabJKL", "☐☐☐☐☐☒✗✓☒☑●○■○◉★☺😐☹", strict=True)
    )
    | dict(zip(b"\xdf\xe0\xe1\xe2\xe7\xe8\xe9\xea\xef\xf0\xf1\xf2", "←→↑↓" * 3, strict=True))
    | dict(enumerate("⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿", 0x80)),
    "wingdings2": dict(zip(b"OPQRST*\xa3\x98\x99", "✗✓☒☑☒☒☐☐●○", strict=True))
    | dict(enumerate("⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿", 0x69)),
    "wingdings3": dict(zip(b"pq", "▲▼", strict=True)),
    "webdings": dict(zip(b"acr", "✓☐✗", strict=True)),
}
_PRIVATE = range(0xF020, 0xF100)  # where Office keeps the characters of such fonts
_STYLED = re.compile("[\U0001d400-\U0001d7ff]")
_TERM = re.compile(r"[-−+]?(?:\d[\d.,]*|[^\W\d]+|\([^()]*\)|.?)")
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10}
_ROMAN |= {"ix": 9, "v": 5, "iv": 4, "i": 1}
_ICON = 914_400  # an inch, in Office's units; chosen by judgement


class Piece(NamedTuple):
    text: str
    height: int = 0  # 1 if raised, and -1 if lowered


def joined(pieces: Iterable[Piece]) -> str:
    """The text of a paragraph."""
    return re.sub(rf"(?<=[\w)%]){GAP}+(?=[\w(√])", " ", with_superscripts(pieces)).replace(GAP, "")


def in_font(text: str, font: str | None, symbol_font: str | None = None) -> str:
    """The characters that a font shows for this text. In the Symbol font, for example, "m" is "μ".

    PowerPoint names a `symbol_font` apart, which is only for the private characters.
    """
    if text.isascii() and not _glyphs(font):
        return text

    def shown(character: str) -> str:
        is_private = ord(character) in _PRIVATE
        code = ord(character) - 0xF000 * is_private
        glyphs = (is_private and _glyphs(symbol_font)) or _glyphs(font)
        if code <= 0x20 or code > 0xFF or not (glyphs or is_private):
            return chr(code)
        if code in glyphs or (glyphs and glyphs is not _FONTS["symbol"]):
            return glyphs.get(code, "•")
        warn("A symbol in an unknown font could not be read, and became \ufffd. Type it in a text font.")
        return "\ufffd"

    return "".join(map(shown, text))


def symbol(element: Any) -> str:
    """A character that was put in with Insert Symbol."""
    values = {name.rpartition("}")[2]: value for name, value in element.items()}
    return in_font(chr(int(values["char"], 16)), values.get("font")) if "char" in values else ""


def tick(bullet: str | None, font: str | None) -> str:
    """A list's bullet if it is a box, a tick or a cross, which says something. Otherwise nothing."""
    code = ord(bullet[0]) if bullet else 0
    shown = _glyphs(font).get(code - 0xF000 * (code in _PRIVATE), chr(code))
    return shown if shown in TICKS else ""


@lru_cache
def _glyphs(font: str | None) -> dict[int, str]:
    return _FONTS.get((font or "").lower().replace(" ", "").removesuffix("mt"), {})


def equation(element: Any) -> str:
    """An equation, or a part of one, on one line: "1/3", "10^6", "(a+b)/2"."""

    def parts(name: str) -> list[str]:
        return [equation(child) for child in element.iterchildren(MATH + name)]

    def setting(name: str, default: str = "") -> str:
        value = _value(element.find(f"{element.tag}Pr/{MATH}{name}"))
        return default if value is None else value

    def script(sign: str, name: str) -> str:
        text = "".join(parts(name))
        return sign + term(text) if text else ""

    match str(element.tag).rpartition("}")[2]:
        case "t":  # PowerPoint stores bold and italic letters and digits as characters of their own.
            return _STYLED.sub(lambda found: normalize("NFKC", found[0]), element.text or "")
        case "sym":
            return symbol(element)
        case "r" if any(
            _value(element.find("{*}rPr/{*}" + name)) not in (None, *OFF)
            for name in ("strike", "dstrike", "vanish")
        ):
            return ""
        case "r" if _value(element.find("{*}rPr/{*}vertAlign")) == "superscript":
            return "^" + "".join(map(equation, element))
        case "del" | "moveFrom":
            return ""
        case "phant" if setting("show", "on") in OFF:
            return ""
        case "f":
            bar = " ¦ " if setting("type") == "noBar" else "/"
            return GAP + bar.join(map(term, parts("num") + parts("den"))) + GAP
        case "sSup" | "sSub" | "sSubSup" | "limLow" | "limUpp" as kind:
            base = "".join(parts("e"))
            limit = script("_" if kind == "limLow" else "^", "lim")
            return (
                (term(base) if GAP in base else base) + script("_", "sub") + script("^", "sup") + limit + GAP
            )
        case "sPre":
            return GAP + script("_", "sub") + script("^", "sup") + GAP + "".join(parts("e"))
        case "rad":
            degree, base = "".join(parts("deg")), term("".join(parts("e")))
            return GAP + (f"{base}^(1/{term(degree)})" if degree else f"√{base}") + GAP
        case "nary":
            return f"{setting('chr', '∫')}{script('_', 'sub')}{script('^', 'sup')} {''.join(parts('e'))}{GAP}"
        case "d":
            return setting("begChr", "(") + setting("sepChr", "|").join(parts("e")) + setting("endChr", ")")
        case "acc":
            return "".join(parts("e")) + setting("chr", "\u0302")
        case "bar":
            return "".join(each + "\u0305" for each in "".join(parts("e")))
        case "func":
            return GAP.join(parts("fName") + parts("e"))
        case "mr":
            return ", ".join(parts("e"))
        case "m" | "eqArr" | "oMathPara" if element.tag.startswith(MATH):
            return GAP + "; ".join(parts("mr") + parts("e") + parts("oMath")) + GAP
        case "oMath":
            return GAP + "".join(map(equation, element)) + GAP
        case _:
            return "".join(map(equation, element))


def _value(setting: Any) -> str | None:
    return None if setting is None else next(iter(setting.values()), "on")


def term(text: str) -> str:
    """A part of a formula, in brackets unless it is one number or one name."""
    text = text.strip(GAP + " ")
    return text if _TERM.fullmatch(text) else f"({text})"


def is_icon(sides: Iterable[int]) -> bool:
    """Whether a picture is small enough to stand for a word, as a tick does."""
    return max(sides, default=_ICON + 1) <= _ICON


def description(*texts: str | None) -> str:
    """A picture's alternative text, without the file name or the second paragraph that Office may add."""
    lines = ((text or "").strip().partition("\n")[0] for text in texts)
    return next((line for line in lines if line and not re.search(r"(?i)\.[a-z]{3,4}$", line)), "")


def cell_text(lines: Iterable[str]) -> str:
    """A cell's lines as one. Figures on separate lines are kept apart, since "1 200" reads as one figure."""
    return re.sub(r"(?<=\d) *\n\s*(?=\d)", "; ", "\n".join(lines)).replace("\n", " ")


def written(number: int, form: str) -> str:
    """A number in one of Word's formats, such as `lowerLetter` or `upperRoman`."""
    if not 0 <= number < 2**15:  # Word counts no further, and the letters of such a number could fill memory.
        return str(number)
    if form.endswith("Letter"):
        text = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif form.endswith("Roman"):
        text = ""
        for letters, value in _ROMAN.items():
            times, number = divmod(number, value)
            text += letters * times
    else:
        text = {"none": "", "decimalZero": f"{number:02}"}.get(form, str(number))
    return text.upper() if form.startswith("upper") else text
