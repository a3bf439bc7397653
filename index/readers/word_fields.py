"""Write into a Word document's XML, as ordinary text, what its fields and form controls show."""

import re
from contextlib import suppress
from io import BytesIO
from typing import Any

from olefile import OleFileIO

from ...core.trace import warn
from .common.deadline import advancing
from .common.markdown import PAGE_NUMBER
from .common.office_text import GAP, OFF, TICKED, TICKS, UNTICKED, in_font, term
from .word_numbering import W, value_of

_W14 = "{http://schemas.microsoft.com/office/word/2010/wordml}"
_COUNTS_PAGES = re.compile(r"\s*(?:PAGE|NUMPAGES|SECTIONPAGES)\b", re.IGNORECASE)
_SYMBOL = re.compile(r'\s*SYMBOL +(\d{2,3}|0x[\da-f]{2})\b.*?\\f *"([^"]+)"', re.IGNORECASE)
_FRACTION = re.compile(r"\\f *\(([^();]*)[;,]([^();]*)\)", re.IGNORECASE)

# The classes of ActiveX controls that hold a value: a text box, a list, a menu, and three kinds of tick box.
_CONTROL = re.compile(rb"\{8BD21D([1-6])0-EC42-11CE-9E0D-00AA006002F3\}", re.IGNORECASE)
# The bytes that each of their properties takes, in the order of the bits that say which ones are stored.
_PROPERTY_SIZES = tuple(map(int, "444411110242222211101144444222004"))
_PASSWORD, _VALUE, _CAPTION = 9, 22, 23


def fill_fields(part: Any, *, marks_pages: bool = False) -> Any:
    """The part, changed in place. With `marks_pages`, a page's number becomes `PAGE_NUMBER`."""
    for box in advancing(list(part.iter(_W14 + "checkbox"))):
        _fill_control(box)
    for frame in part.findall(f".//{W}p/{W}pPr/{W}framePr[@{W}dropCap]"):  # A large initial is stored apart.
        initial = frame.getparent().getparent()
        if (
            frame.get(W + "dropCap") != "none"
            and (rest := next(initial.itersiblings(W + "p"), None)) is not None
        ):
            rest[:0] = initial.findall(W + "r")
    opened: list[tuple[Any, list[str], list[Any]]] = []  # each field's start, instruction and result
    names = ("fldSimple", "fldChar", "instrText", "t", "sym", "pgNum")
    for element in advancing(list(part.iter(*(W + name for name in names)))):
        match element.get(W + "fldCharType") or element.tag.removeprefix(W):
            case "begin":
                opened.append((element, [], []))
            case "instrText" if opened:
                opened[-1][1].append(element.text or "")
            case "t" | "sym" if opened:
                opened[-1][2].append(element)
            case "end" if opened:
                start, instruction, result = opened.pop()
                _show(_shown(start, "".join(instruction), result, marks_pages), start, result)
            case "fldSimple":
                result = list(element.iter(W + "t", W + "sym"))
                _show(_shown(element, element.get(W + "instr", ""), result, marks_pages), element, result)
            case "pgNum" if marks_pages:
                _show(PAGE_NUMBER, element, [])
    return part


def control_text(part: Any) -> str:
    """What an ActiveX control shows, such as a tick box and its caption."""
    if part and (kind := _CONTROL.search(part.blob)):
        for binary in part.related_parts.values():
            with suppress(OSError, ValueError), OleFileIO(BytesIO(binary.blob)) as storage:
                value, caption = _value_and_caption(storage.openstream("contents").read())
                return f"{TICKED if value == '1' else UNTICKED} {caption}" if int(kind[1]) > 3 else value
    warn("An ActiveX control could not be read. Replace it with text or a content control.")
    return ""


def _value_and_caption(data: bytes) -> list[str]:
    """Read the structure that the specification [MS-OFORMS] names MorphDataControl."""
    stored, at, numbers = int.from_bytes(data[4:12], "little"), 12, {}
    for bit, size in enumerate(_PROPERTY_SIZES):
        if size and stored >> bit & 1:
            at += -at % size
            numbers[bit], at = int.from_bytes(data[at : at + size], "little"), at + size
    at += 8  # the control's width and height
    texts = []
    for bit in (_VALUE, _CAPTION):
        is_narrow, length = divmod(numbers.get(bit, 0), 2**31)
        at += -at % 4
        texts.append(data[at : at + length].decode("latin-1" if is_narrow else "utf-16-le"))
        at += length
    return ["", ""] if numbers.get(_PASSWORD) else texts


def _shown(start: Any, instruction: str, result: list[Any], marks_pages: bool) -> str:
    """What a field shows, if that is not its stored result."""
    if marks_pages and _COUNTS_PAGES.match(instruction):
        return PAGE_NUMBER
    if (box := start.find(f"{W}ffData/{W}checkBox")) is not None:
        states = [*box.iterchildren(W + "checked"), *box.iterchildren(W + "default")]
        return TICKED if states and states[0].get(W + "val") not in OFF else UNTICKED
    if (menu := start.find(f"{W}ffData/{W}ddList")) is not None:
        entries = {str(at): each.get(W + "val", "") for at, each in enumerate(menu.iter(W + "listEntry"))}
        return entries.get(value_of(menu, "result") or value_of(menu, "default") or "0", "")
    if symbol := _SYMBOL.match(instruction):
        return in_font(chr(int(symbol[1], 16 if "x" in symbol[1].lower() else 10)), symbol[2])
    name, _, formula = instruction.strip().partition(" ")
    if name.upper() == "EQ" and not result:  # Other formulas than fractions are kept as they were typed.
        return (
            GAP + _FRACTION.sub(lambda found: GAP + "/".join(map(term, found.groups())) + GAP, formula) + GAP
        )
    return ""


def _fill_control(box: Any) -> None:
    """A check box of the newer kind may show any two characters, in any font."""
    for content in box.getparent().itersiblings(W + "sdtContent"):
        result = list(content.iter(W + "t", W + "sym"))
        if not any(TICKS.intersection(each.text or "") for each in result):
            state = box.find(_W14 + "checked")
            is_ticked = state is not None and state.get(_W14 + "val") not in OFF
            _show(TICKED if is_ticked else UNTICKED, result[0] if result else content, result[:1])


def _show(text: str, place: Any, result: list[Any]) -> None:
    """Put the text, if there is any, at a place, instead of a stored result."""
    if text:
        for element in result:
            element.tag, element.text = W + "stale", None
        place.append(shown := place.makeelement(W + "shown"))
        shown.text = text
