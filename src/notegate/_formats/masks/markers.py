"""The passages that the owner has marked: `<private>`, a callout, the private tag, and comments."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache

from notegate._base.names import fold
from notegate._formats.markdown.layout import Span
from notegate._formats.markdown.page import Page
from notegate._formats.markdown.sections import section_ends

# `<private key>` is no marker, and neither is one that stands alone between backticks.
_ELEMENT = re.compile(rb"(?i)<(?!(?<=`<)/?private>`)(/?) ?private(?: +[\w-]+=[^<>\r\n]{0,200})? ?>")
_CALLOUT = re.compile(rb"(?i)>[ \t]{0,8}\[! ?(?:private|secret) ?(?:\|[^\]\r\n]{0,200})?\]")
_LINE = re.compile(rb"([ \t>]*+)([^\r\n]*+)(?:\r\n?|\n|\Z)")
_CONTAINERS = re.compile(rb"(?:\xef\xbb\xbf)?(?:[ \t>]|[-*+][ \t]|\d{1,9}[.)][ \t])*+")
_OPENS_BLOCK = re.compile(rb"#{1,6}(?:\s|$)|[-*+][ \t]|\d{1,9}[.)][ \t]|```|~~~|[-*_]{3}")
_BLOCK_SIGN = re.compile(rb"(?:[ \t]*+(?:[-*+]|\d{1,9}[.)]|#{1,6})(?=[ \t])|[ \t]*+\|)?[ \t]*+")
_PLUGIN_DATA = re.compile(
    rb"(?i)(?:%%|<!--)\s*+(?:kanban:|#+ (?:Excalidraw Data|Drawing|Text Elements)|SR:|ID: ?\d|TBLFM:"
    rb"|\.?(?:slide|element)|(?:begin|end) [\w -]{1,40}%%|Zoottelkeeper|DATAVIEW_PUBLISHER|```annotation-json"
    rb"|(?:waypoint|more|/?toc) ?(?:%%|-->))"
)


def elements(data: bytes) -> Iterator[Span]:
    """A pair counts in code too, since keys are kept there. One that is never closed runs to the end."""
    page, start, depth = Page(data), 0, 0
    marks = list(_ELEMENT.finditer(data))
    last_closing = max((mark.start() for mark in marks if mark[1]), default=0)
    for mark in marks:
        if mark[1] and depth:
            depth -= 1
            if not depth:
                yield start, mark.end()
        elif not mark[1] and (mark.start() < last_closing or depth or not page.in_fenced_code(mark.start())):
            start, depth = start if depth else mark.start(), depth + 1
    if depth:
        yield start, len(data.rstrip())


def callouts(page: Page) -> Iterator[Span]:
    data, end = page.data, 0
    for found in _CALLOUT.finditer(data):
        start = found.start()
        near = max(start - 200, 0)
        line_start = max(data.rfind(b"\n", near, start), data.rfind(b"\r", near, start), near - 1) + 1
        if start < end or not _CONTAINERS.fullmatch(data, line_start, start) or page.in_fenced_code(found.end() - 1):
            continue
        depth, is_open = data.count(b">", line_start, start) + 1, False
        for line in _LINE.finditer(data, start):
            # A line without `>` goes on with the paragraph above it.
            is_lazy = is_open and line[2] and not _OPENS_BLOCK.match(line[2])
            if not (line.start() == start or line[1].count(b">") >= depth or is_lazy):
                break
            end, is_open = line.end(2), bool(line[2])
        yield start, end


def tagged(page: Page, tag: str, *, by_line: bool) -> Iterator[Span]:
    """Each paragraph, list item, row or section with the tag. Its bullet, `#` or outer bars stay in sight."""
    data = page.data
    names = ((start, fold(data[start:end].decode(errors="replace"))) for start, end in page.tag_spans())
    places = [start for start, name in names if f"{name}/".startswith(f"{tag}/")]
    if not places:
        return
    sections = cache(lambda: dict(zip((heading.start for heading in page.headings), section_ends(page), strict=True)))
    blocks: dict[int, Span] = {}  # by place; an inner block replaces an outer one
    item_start = table_end = -1
    for kind, _, start, end in () if by_line else page.blocks():
        # The first paragraph of a list item stands for the item.
        is_first = kind == "Paragraph" and item_start >= 0 and _CONTAINERS.fullmatch(data, item_start, start)
        item_start, table_end = start if kind == "Item" else -1, end if kind == "Table" else table_end
        inside = places[bisect_right(places, start) : bisect_right(places, end)]
        if inside and kind in ("Paragraph", "Item", "Heading", "TableRow", "TableHead") and not is_first:
            whole = table_end if kind == "TableHead" else sections().get(start, end) if kind == "Heading" else end
            blocks |= dict.fromkeys(inside, (start, whole))
    lines = [line.start() for line in _LINE.finditer(data)] if len(blocks) < len(places) else []
    for start, end in {blocks.get(p) or (lines[(n := bisect_right(lines, p)) - 1], lines[n]) for p in places}:
        sign, text = _BLOCK_SIGN.match(data, start), data[start:end].rstrip()
        assert sign
        yield sign.end(), start + len(text.removesuffix(b"|").rstrip() if b"|" in sign[0] else text)


def comments(page: Page) -> Iterator[Span]:
    return (span for span in page.comments if not _PLUGIN_DATA.match(page.data, span[0]))
