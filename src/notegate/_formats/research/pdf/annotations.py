"""The highlights and comments that a reader left in a PDF."""

import ctypes
from collections.abc import Iterator
from typing import Any

import pypdfium2 as pdfium
from msgspec import Struct
from pypdfium2 import raw

from notegate._formats.research.pdf.lines import PageText, clean, unchecked
from notegate._formats.research.pdf.messages import Annotation
from notegate._formats.research.pdf.prose import Joiner
from notegate._formats.research.structure import Box

_MARKUP = (raw.FPDF_ANNOT_HIGHLIGHT, raw.FPDF_ANNOT_UNDERLINE, raw.FPDF_ANNOT_SQUIGGLY, raw.FPDF_ANNOT_STRIKEOUT)
_NOT_COMMENTS = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_WIDGET)
_LONGEST = 2500  # as for any anchor
_get_annotation = unchecked(raw.FPDFPage_GetAnnot)
_get_kind = unchecked(raw.FPDFAnnot_GetSubtype)
_close = unchecked(raw.FPDFPage_CloseAnnot)


class Marked(Struct):
    page: int
    lines: list[str]
    note: str
    boxes: tuple[Box, ...]


def read_annotations(page: pdfium.PdfPage, text: PageText, number: int) -> Iterator[Marked]:
    centres: list[tuple[float, float]] = []
    for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        annotation = _get_annotation(page.raw, index)
        try:
            if (kind := _get_kind(annotation)) in _NOT_COMMENTS:
                continue
            note, boxes = _comment(annotation), tuple(_boxes(annotation)) if kind in _MARKUP else ()
            if boxes:
                centres = centres or text.centres()
            if kind == raw.FPDF_ANNOT_STRIKEOUT:
                note = f"Struck out. {note}".strip()
            if note or kind in _MARKUP:
                yield Marked(number, [_covered(text.characters, centres, box) for box in boxes], note, boxes)
        finally:
            _close(annotation)


def _comment(annotation: Any) -> str:
    size = raw.FPDFAnnot_GetStringValue(annotation, b"Contents", None, 0)
    units = (ctypes.c_ushort * (size // 2))()
    raw.FPDFAnnot_GetStringValue(annotation, b"Contents", units, size)
    return "\n".join(bytes(units)[:-2].decode("utf-16-le", "replace").splitlines()).strip()[:_LONGEST]


def _boxes(annotation: Any) -> Iterator[Box]:
    """One for each marked line."""
    quad = raw.FS_QUADPOINTSF()
    for index in range(min(raw.FPDFAnnot_CountAttachmentPoints(annotation), 200)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
        across, up = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
        yield min(across), min(up), max(across), max(up)


def _covered(characters: str, centres: list[tuple[float, float]], box: tuple[float, ...]) -> str:
    left, bottom, right, top = box
    inside = [at for at, (x, y) in enumerate(centres) if bottom <= y <= top and left <= x <= right]
    inside = [at for at in inside if not characters[at].isspace()]  # PDFium's own spaces have no true place
    return clean(characters[inside[0] : inside[-1] + 1].replace("\r\n", " ")) if inside else ""


def as_annotations(marks: list[Marked], texts: list[str], joiner: Joiner) -> list[Annotation]:
    """Each quote is one that the page's text bears out, as every anchor's must be."""
    from notegate._formats.research.quotes import find_quote, nearest_passage

    annotations = []
    for mark in marks:
        quote, page = joiner.join(mark.lines)[:_LONGEST], texts[mark.page - 1 : mark.page]
        if quote and find_quote(page, quote).match == "none":
            nearest = nearest_passage(page, quote)
            quote = nearest.text if nearest else ""
        annotations.append(Annotation(mark.page, quote, "" if clean(mark.note) == quote else mark.note, mark.boxes))
    return list(dict.fromkeys(annotations))
