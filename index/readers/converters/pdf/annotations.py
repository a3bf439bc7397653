"""What was added on top of a page: marks that strike text out, and what was filled in."""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from ...deadline import advancing
from ..markdown import one_line
from .drawing import Corners

TICKED, UNTICKED = "[x]", "[ ]"

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW


class Entry(NamedTuple):
    """A form field. An empty one still tells whose a label is."""

    text: str
    name: str
    corners: Corners


@dataclass
class Annotations:
    entries: list[Entry] = field(default_factory=list)
    struck: list[Corners] = field(default_factory=list)  # areas whose text is struck out
    strokes: list[Corners] = field(default_factory=list)  # lines drawn by hand


def open_forms(document: Any) -> None:
    """Unlike `init_forms`, this also serves a merged file that kept its fields and lost their list."""
    options = raw.FPDF_FORMFILLINFO(version=2)
    document.formenv = pypdfium2.PdfFormEnv(raw.FPDFDOC_InitFormFillEnvironment(document, options), options)


def annotations_of(page: Any) -> Annotations:
    found = Annotations()
    for at in advancing(range(raw.FPDFPage_GetAnnotCount(page))):
        annotation = raw.FPDFPage_GetAnnot(page, at)
        if not raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
            _add(annotation, page.formenv, found)
        raw.FPDFPage_CloseAnnot(annotation)
    return found


def _add(annotation: Any, form: Any, found: Annotations) -> None:
    raw.FPDFAnnot_GetRect(annotation, box := raw.FS_RECTF())
    corners = box.left, box.bottom, box.right, box.top
    match raw.FPDFAnnot_GetSubtype(annotation):
        case raw.FPDF_ANNOT_STRIKEOUT | raw.FPDF_ANNOT_REDACT:
            found.struck += list(_marked_areas(annotation)) or [corners]
        case raw.FPDF_ANNOT_LINE:
            raw.FPDFAnnot_GetLine(annotation, start := raw.FS_POINTF(), end := raw.FS_POINTF())
            if min(abs(end.x - start.x), abs(end.y - start.y)) < 5:
                found.strokes.append((start.x, start.y, end.x, end.y))
        case raw.FPDF_ANNOT_WIDGET if box.left != box.right:
            name = text_from(raw.FPDFAnnot_GetFormFieldAlternateName, form, annotation)
            name = name or text_from(raw.FPDFAnnot_GetFormFieldName, form, annotation)
            found.entries.append(Entry(_value(annotation, form), name, corners))
        # A form with no fields is filled in with the typewriter tool. Other free text is a comment.
        case raw.FPDF_ANNOT_FREETEXT if _key(annotation, b"IT").lower() == "freetexttypewriter":
            found.entries.append(Entry(_key(annotation, b"Contents"), "", corners))


def _marked_areas(annotation: Any) -> Iterator[Corners]:
    for at in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, at, area := raw.FS_QUADPOINTSF())
        across, up = (area.x1, area.x2, area.x3, area.x4), (area.y1, area.y2, area.y3, area.y4)
        yield min(across), min(up), max(across), max(up)


def _value(widget: Any, form: Any) -> str:
    value = text_from(raw.FPDFAnnot_GetFormFieldValue, form, widget)
    match raw.FPDFAnnot_GetFormFieldType(form, widget):
        case raw.FPDF_FORMFIELD_CHECKBOX | raw.FPDF_FORMFIELD_RADIOBUTTON:
            # A program that fills a box in may set what it shows, or only its value.
            states = _key(widget, b"AS"), _key(widget, b"V")
            return TICKED if any(state not in ("", "Off") for state in states) else UNTICKED
        case raw.FPDF_FORMFIELD_COMBOBOX | raw.FPDF_FORMFIELD_LISTBOX:
            options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
            chosen = (at for at in options if raw.FPDFAnnot_IsOptionSelected(form, widget, at))
            return (
                ", ".join(text_from(raw.FPDFAnnot_GetOptionLabel, form, widget, at) for at in chosen) or value
            )
        case raw.FPDF_FORMFIELD_TEXTFIELD:
            is_password = raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
            return "" if is_password else value
    return ""


def _key(annotation: Any, name: bytes) -> str:
    return text_from(raw.FPDFAnnot_GetStringValue, annotation, name)


def text_from(function: Callable[..., int], *arguments: Any) -> str:
    """PDFium tells a text's length in one call, and writes it in the next."""
    length = function(*arguments, None, 0)
    function(*arguments, buffer := (ctypes.c_ushort * (length // 2))(), length)
    return one_line(bytes(buffer)[:-2].decode("utf-16-le", "ignore"))
