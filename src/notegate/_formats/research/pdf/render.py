"""A picture of a page, and where quotes are on it."""

import bisect
import ctypes
import re
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path

import pypdfium2 as pdfium

from notegate._base.names import normalized
from notegate._formats.research.pdf.document import open_pdf
from notegate._formats.research.pdf.lines import PageText
from notegate._formats.research.pdf.messages import NoSuchPage, Rectangle, RenderedPage
from notegate._formats.research.quotes import fold
from notegate._formats.research.structure import Box

_LONG_SIDES = (1800, 1100)  # pixels; the second is for photographs, which compress badly
_LARGEST_PNG = 3_700_000  # what a model takes
_SHORTEST_PART = 12  # characters


def render(path: Path, number: int, quotes: list[str | tuple[Box, ...]]) -> RenderedPage | NoSuchPage:
    with open_pdf(path) as document:
        if not 1 <= number <= len(document):
            return NoSuchPage(len(document))
        page = document[number - 1]
        for side in _LONG_SIDES:
            bitmap = page.render(
                scale=side / max(page.get_size()), force_bitmap_format=pdfium.raw.FPDFBitmap_BGR, rev_byteorder=True
            )
            if len(png := _png(bitmap)) <= _LARGEST_PNG:
                break
        text = PageText(page, number - 1)
        parts = [_skeleton(character) for character in text.characters]
        letters, places = "".join(parts), [index for index, part in enumerate(parts) for _ in part]
        highlights = []
        for quote in quotes:
            boxes: Sequence[tuple[float, ...]] = () if isinstance(quote, str) else quote
            if isinstance(quote, str):
                start, end = _whole(text.characters, letters, places, _skeleton(quote)) or _part(
                    letters, _skeleton(quote), _letters_of(document, number - 2), _letters_of(document, number)
                )
                boxes = text.boxes(places[start], places[end - 1] + 1) if end else []
            highlights.append(_by_line([_on_picture(page, box, bitmap.width, bitmap.height) for box in boxes]))
        return RenderedPage(png, bitmap.width, bitmap.height, len(document), highlights)


def _skeleton(text: str) -> str:
    """Without accents and marks, which the page may hold apart from their letters."""

    return "".join(c for c in normalized("NFKD", fold(text)) if c.isalnum() and c not in "ˆˇ").replace("ı", "i")


def _letters_of(document: pdfium.PdfDocument, index: int) -> str:
    return _skeleton(PageText(document[index], index).characters) if 0 <= index < len(document) else ""


def _whole(characters: str, letters: str, places: list[int], quote: str) -> tuple[int, int] | None:
    """Where the quote is: as whole words if it is there so, and not as the end of a longer one."""

    def cuts(start: int) -> int:
        first, last = places[start], places[start + len(quote) - 1]
        return characters[first - 1 : first].isalnum() + characters[last + 1 : last + 2].isalnum()

    starts = [found.start() for found in re.finditer(f"(?={re.escape(quote)})", letters)] if quote else []
    return (start := min(starts, key=cuts), start + len(quote)) if starts else None


def _part(letters: str, quote: str, before: str, after: str) -> tuple[int, int]:
    """The start of a quote that goes on in the page `after`, or the end of one that began in the page `before`."""
    lengths = range(min(len(quote), len(letters)) + 1)
    head = bisect.bisect(lengths, False, key=lambda length: quote[:length] not in letters) - 1
    tail = bisect.bisect(lengths, False, key=lambda length: quote[len(quote) - length :] not in letters) - 1
    goes_on, began = head and quote[head:] in after, tail and quote[:-tail] in before
    if not (goes_on or began) and max(head, tail) < _SHORTEST_PART:
        return 0, 0
    if (bool(goes_on), head) >= (bool(began), tail):
        return (start := letters.rfind(quote[:head])), start + head
    return (start := letters.find(quote[-tail:])), start + tail


def _on_picture(page: pdfium.PdfPage, box: tuple[float, ...], width: int, height: int) -> Rectangle:
    across, down = [], []
    for corner in (box[:2], box[2:]):
        x, y = ctypes.c_int(), ctypes.c_int()
        # PDFium applies the page's rotation and crop.
        pdfium.raw.FPDF_PageToDevice(page.raw, 0, 0, width, height, 0, *corner, x, y)
        across.append(min(max(x.value / width, 0), 1))
        down.append(min(max(y.value / height, 0), 1))
    return min(across), min(down), max(across) - min(across), max(down) - min(down)


def _by_line(boxes: list[Rectangle]) -> list[Rectangle]:
    """PDFium gives a box for each run of one font; join neighbours."""
    joined: list[Rectangle] = []
    for left, top, width, height in boxes:
        if joined:
            x, y, w, h = joined[-1]
            level = max(h, height) < 0.04  # text on its side gives tall boxes
            if level and top < y + h and y < top + height and x <= left <= x + w + 2 * max(h, height):
                upper = min(y, top)
                joined[-1] = x, upper, max(w, left + width - x), max(y + h, top + height) - upper
                continue
        joined.append((left, top, width, height))
    return joined


def _png(bitmap: pdfium.PdfBitmap) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    pixels = bytes(bitmap.buffer)
    rows = b"".join(b"\0" + pixels[at : at + bitmap.width * 3] for at in range(0, len(pixels), bitmap.stride))
    header = struct.pack(">IIBBBBB", bitmap.width, bitmap.height, 8, 2, 0, 0, 0)  # 8-bit RGB
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows, 3)) + chunk(b"IEND", b"")
