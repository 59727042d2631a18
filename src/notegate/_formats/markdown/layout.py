"""Where a note's headings, code, formulas and other parts are, as the Markdown parser finds them."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyromark

from notegate._base.recent_texts import for_recent_texts
from notegate._formats.markdown.links import WIKILINK

OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_MATH | pyromark.Options.ENABLE_FOOTNOTES
_LONE_CR = re.compile(rb"\r(?!\n)")
# `$5 to $6`, `($) or ($$)` and `[$5](a) or [US$](b)` are prices.
_NO_FORMULA = re.compile(rb"\$+[),;]|\$[^$\[]*?\][(\]]")
_MARKUP = re.compile(rb"[\[\]`#%]")
_MOST_PASSES = 12

Span = tuple[int, int]


class Layout(NamedTuple):
    headings: list[tuple[int, int, int]]  # level, start and end of those outside lists and quotes
    code: list[Span]  # and formulas, in order
    markup: list[Span]  # HTML, where `#fff` is no tag
    inline_links: list[Span]  # except those to the web
    footnotes: list[Span]  # their definitions


def source_of(body: bytes) -> str:
    """The parser needs valid UTF-8 and reports byte offsets, so every stand-in keeps its length."""
    body = _LONE_CR.sub(b"\n", body) if b"\r" in body else body
    return body.decode() if body.isascii() else body.decode(errors="surrogateescape").encode(errors="replace").decode()


@for_recent_texts
def layout_of(data: bytes, body_start: int) -> Layout:
    """The parser knows neither wikilinks nor prices. Where it misreads one, it runs again without that mark."""
    for _ in range(_MOST_PASSES):
        layout, marks = _parsed(data, body_start)
        if not (marks := marks + list(_marks_in_wikilinks(data, layout.code))):
            break
        blanked = bytearray(data)
        for mark in marks:
            blanked[mark] = ord(".")
        data = bytes(blanked)
    return layout


def _parsed(data: bytes, shift: int) -> tuple[Layout, list[int]]:
    """With each dollar sign that opens no formula, and so hid something from the parser."""
    layout, prices, nested_until = Layout([], [], [], [], []), [], 0
    events: Any = pyromark.events_with_range(source_of(data[shift:]), options=OPTIONS, merge_text=True)
    for event, offsets in events:
        if "Text" in event or "End" in event or "Html" in event or isinstance(event, str):
            continue
        opened = event.get("Start")
        span = start, end = shift + offsets["start"], shift + offsets["end"]
        if opened is None:
            is_formula = "InlineMath" in event or "DisplayMath" in event
            if is_formula and _is_price(data, start, end):
                if _MARKUP.search(data, start, end):
                    prices.append(start)
            elif is_formula or "Code" in event:
                layout.code.append(span)
            elif "InlineHtml" in event:
                layout.markup.append(span)
        elif isinstance(opened, str):
            if opened == "HtmlBlock":
                layout.markup.append(span)
        elif target := opened.get("Link") or opened.get("Image"):
            if target["link_type"] == "Inline" and not target["dest_url"].startswith(("https://", "http://")):
                layout.inline_links.append(span)
        elif "CodeBlock" in opened:
            layout.code.append(span)
        elif "Heading" in opened:
            if start >= nested_until:
                layout.headings.append((int(opened["Heading"]["level"][1]), start, end))
        elif "List" in opened or "BlockQuote" in opened:
            nested_until = max(nested_until, end)
        elif "FootnoteDefinition" in opened and start >= nested_until:
            layout.footnotes.append(span)
    return layout, prices


def _is_price(data: bytes, start: int, end: int) -> bool:
    if _NO_FORMULA.match(data, start, end) or data.endswith((b"($", b"($$"), start, end):
        return True
    ends_in_wikilink = data.rfind(b"[[", start, end) > data.rfind(b"]]", start, end)
    return (ends_in_wikilink or data[end : end + 1].isdigit()) and not data.startswith(b"$$", start)


def _marks_in_wikilinks(data: bytes, code: list[Span]) -> Iterator[int]:
    """Backticks and dollar signs inside a wikilink that were paired with others beyond it."""
    for start, end in code:
        closing = data.find(b"]]", start, end) if data[start] in b"`$" else -1
        opening = data.rfind(b"[[", max(start - 1000, 0), start) if closing >= 0 else -1
        link = WIKILINK.match(data, opening) if opening >= 0 and not covers(code, opening) else None
        if link:
            yield from (place for place in range(start, link.end()) if data[place] == data[start])


def covers(spans: list[Span], offset: int) -> bool:
    """The spans are in order, and do not overlap."""
    index = bisect_right(spans, (offset + 1,))
    return index > 0 and offset < spans[index - 1][1]


def masked(data: bytes, spans: list[Span]) -> bytes:
    if not spans:
        return data
    blanked = bytearray(data)
    for start, end in spans:
        length = len(data[start:end].rstrip(b"\r\n"))
        blanked[start : start + length] = bytes(length)
    return bytes(blanked)
