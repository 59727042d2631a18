"""Markdown as a tree of plain elements. The page builds them one by one, so no text of a note is ever read as HTML."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import pyromark
from msgspec import Struct

from notegate._formats.markdown.layout import OPTIONS, Span, covers, source_of
from notegate._formats.markdown.page import Page
from notegate._fronts.console.matches import Match

_OPTIONS = (
    OPTIONS
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_WIKILINKS
)
_TAGS = {
    "Paragraph": "p",
    "BlockQuote": "blockquote",
    "CodeBlock": "pre",
    "HtmlBlock": "pre.html",
    "Item": "li",
    "Emphasis": "em",
    "Strong": "strong",
    "Strikethrough": "s",
    "Table": "table",
    "TableHead": "tr.head",
    "TableRow": "tr",
    "TableCell": "td",
    "FootnoteDefinition": "div.footnote",
}
_DEEPEST = 40
_CALLOUT = re.compile(r"\[!([\w-]+)[^\]]*\]([+-]?) *")
_SIZE = re.compile(r"\d+(?:x\d+)?")  # the label of an embed
_HIGHLIGHT = re.compile(r"(?<!=)(==)(?!=)")
_LINE_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
# What Obsidian adds to Markdown inside a line.
_EXTRAS = re.compile(
    r"(?<!\S)(?P<tag>#(?!\d+\b)[\w/-]+)|(?P<block> \^[A-Za-z0-9-]+$)"
    r"|(?P<address>\b(?:https?|zotero)://(?:[^\s<>()]|\([^\s<>()]*\))+(?<![.,;:!?\]'\"=]))"
    r"|(?P<citation>(?<![\w\\/.@])@(?:\{[^{}\s]+\}|\w+(?:[:.#$%&+?~/-]\w+)*)"
    r"(?:,[^\[\];@]{1,40}(?=[;\]])| \[p[^\[\]]{1,40}\])?)"
)


class Element(Struct, omit_defaults=True):
    tag: str  # with its classes, as in `div.callout`
    children: "list[Element | str]" = []
    to: dict[str, str] | None = None  # of a link or an image: the view and its parameters, or `url`
    start: int | None = None  # of a numbered list


Resolve = Callable[[str, bool], dict[str, str] | None]  # a link's target, and whether it is a wikilink's


class Part(Struct):
    """Whole blocks of a note, since a very long one is shown a part at a time."""

    span: Span
    events: list[Any]


def parts_of(page: Page, size: int) -> list[Part]:
    parts, depth = [Part((0, len(page.data)), [])], 0
    events: Any = pyromark.events_with_range(source_of(page.data[page.body_start :]), options=_OPTIONS, merge_text=True)
    for event, offsets in events:
        span = page.body_start + offsets["start"], page.body_start + offsets["end"]
        if depth == 0 and parts[-1].events and span[1] - parts[-1].span[0] > size:
            parts[-1].span = (parts[-1].span[0], span[0])
            parts.append(Part((span[0], len(page.data)), []))
        kind, value = next(iter(event.items())) if isinstance(event, dict) else (event, None)
        if kind == "InlineMath" and not page.in_code(span[0]):  # prices, as in $20-$30
            kind, value = "Text", f"${value}$"
        depth += (kind == "Start") - (kind == "End")
        parts[-1].events.append((kind, value, span))
    return parts


class Renderer:
    def __init__(self, page: Page, resolve: Resolve, match: Match | None, masks: list[Span]) -> None:
        self._masks = masks
        self._page = page
        self._resolve = resolve
        self._match = match

    def blocks(self, part: Part) -> "list[Element | str]":
        opened: list[tuple[Element, Any, Span]] = [(Element("div", []), None, part.span)]
        for kind, value, span in part.events:
            if kind == "Start":
                name, detail = next(iter(value.items())) if isinstance(value, dict) else (value, None)
                element = self._opened(name, detail)
                is_block = name in ("Heading", "Paragraph", "Item", "TableCell", "CodeBlock", "HtmlBlock")
                if is_block and self._match and self._match.touches(span):
                    element.tag += ".found"
                opened.append((element, detail, span))
            elif kind == "End":
                element, detail, _ = opened.pop()
                opened[-1][0].children += element.children if len(opened) > _DEEPEST else [_closed(element, detail)]
            else:
                is_literal = any(one.tag.startswith(("pre", "a", "img")) for one, *_ in opened[-3:])
                # A match in a link's target is marked in its label.
                whole = opened[-1][2] if kind == "Text" and opened[-1][0].tag == "a" else span
                for piece, is_masked in self._split_at_masks(value, span):
                    leaf = self._leaf(kind, piece, whole, is_literal)
                    opened[-1][0].children += [Element("span.masked", leaf)] if is_masked else leaf
        return opened[0][0].children

    def _split_at_masks(self, value: Any, span: Span) -> list[tuple[Any, bool]]:
        """Text that is not as it was written, such as code, is marked whole."""
        data, (start, end) = self._page.data, span
        first = bisect_right(self._masks, start, key=lambda mask: mask[1])
        inside = self._masks[first : bisect_left(self._masks, (end,))]
        if not (inside and isinstance(value, str) and value.encode() == data[start:end]):
            return [(value, bool(inside))]
        edges = [start, *(min(max(edge, start), end) for mask in inside for edge in mask), end]
        return [(data[a:b].decode(), n % 2 == 1) for n, (a, b) in enumerate(pairwise(edges)) if a < b]

    def _opened(self, name: str, detail: Any) -> Element:
        if name == "Heading":
            return Element(f"h{min(int(detail['level'][1]) + 1, 6)}", [])  # the note's title is the page's h1
        if name == "List":
            return Element("ul" if detail is None else "ol", [], start=detail)
        if name == "FootnoteDefinition":
            return Element(_TAGS[name], [Element("sup", [detail])])
        if name in ("Link", "Image"):
            target = ("mailto:" if detail["link_type"] == "Email" else "") + detail["dest_url"]
            to = self._resolve(target, isinstance(detail["link_type"], dict))
            return Element("a" if name == "Link" else "img" if to and "image" in to else "a.embed", [], to)
        return Element(_TAGS.get(name, "span"), [])

    def _leaf(self, kind: str, value: Any, span: Span, is_literal: bool) -> "list[Element | str]":
        if kind in ("SoftBreak", "HardBreak") or (kind == "InlineHtml" and _LINE_BREAK.fullmatch(value)):
            return [Element("br")]
        if kind == "Rule":
            return [Element("hr")]
        if kind == "TaskListMarker":
            return [Element("span.task.done", ["☑ "]) if value else Element("span.task", ["☐ "])]
        if kind in ("InlineMath", "DisplayMath"):
            value = self._page.data[slice(*span)].decode(errors="replace")
        words = self._match.marked if self._match and self._match.touches(span) else None

        def text(piece: str) -> "list[Element | str]":
            pieces = enumerate(words(piece) if words else [piece])
            return [Element("mark", [one]) if index % 2 else one for index, one in pieces if one]

        if kind == "FootnoteReference":
            return [Element("sup", [Element("a", [value], self._resolve(f"#[^{value}]", True))])]
        if kind not in ("Text", "Html"):
            return [Element("code" if kind == "Code" else "span.raw", text(value))]
        children = text(value) if is_literal else list(self._with_extras(value, text))
        # Obsidian hides comments. An agent reads them, so the owner sees them too.
        is_comment = covers(self._page.comments, span[0]) and covers(self._page.comments, span[1] - 1)
        return [Element("span.comment", children)] if is_comment else children

    def _with_extras(self, value: str, text: "Callable[[str], list[Element | str]]") -> "Iterator[Element | str]":
        position = 0
        for found in _EXTRAS.finditer(value):
            yield from text(value[position : found.start()])
            kind, position = found.lastgroup or "", found.end()
            target = f"[{found[0]}]" if kind == "citation" else found[0]
            to = self._resolve(target, False) if kind in ("address", "citation") else None
            yield Element("a" if to else f"span.{kind}-text", text(found[kind]), to)
        yield from text(value[position:])

    def property(self, value: Any, depth: int = 0) -> "list[Element | str]":
        if isinstance(value, list) and depth < 2:
            return [Element("span.value", self.property(item, depth + 1)) for item in value]
        if isinstance(value, dict) and depth < 2:
            return [Element("div", [f"{key}: ", *self.property(item, depth + 1)]) for key, item in value.items()]
        text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
        if any(
            self._page.data[start:end] in text.encode() for start, end in self._masks if start < self._page.body_start
        ):
            return [Element("span.masked", [text])]
        if link := re.fullmatch(r"\[\[([^|\]]+)(?:\|(.*))?\]\]", text):
            return [Element("a", [link[2] or link[1]], self._resolve(link[1], True))]
        return list(self._with_extras(text, lambda piece: [piece]))


def _highlighted(children: "list[Element | str]") -> "list[Element | str]":
    """With an element for each `==…==`, which may hold other markup."""
    done: list[Element | str] = []
    opened = None
    for piece in (p for child in children for p in (_HIGHLIGHT.split(child) if isinstance(child, str) else [child])):
        if piece == "==" and opened is not None:
            done[opened:], opened = [Element("span.highlight-text", done[opened + 1 :])], None
        elif piece:
            if opened == len(done) - 1 and isinstance(piece, str) and piece[0].isspace():  # as in `a == b`
                opened = None
            opened = len(done) if piece == "==" else opened
            done.append(piece)
    return done


def _closed(element: Element, detail: Any) -> Element:
    if not element.tag.startswith(("pre", "img")) and any("==" in c for c in element.children if isinstance(c, str)):
        element.children = _highlighted(element.children)
    if element.tag == "a.embed" and all(
        isinstance(child, str) and _SIZE.fullmatch(child) for child in element.children
    ):
        element.children = [detail["dest_url"]]
    if element.tag == "table":
        for row in _elements(element):
            for cell, alignment in zip(_elements(row), detail, strict=False):
                cell.tag = cell.tag.replace("td", "th" if row.tag == "tr.head" else "td") + f".{alignment}".lower()
    return _callout(element) or element if element.tag == "blockquote" else element


def _elements(parent: Element) -> list[Element]:
    return [child for child in parent.children if isinstance(child, Element)]


def _callout(quote: Element) -> Element | None:
    """A quotation whose first line is such as `[!warning]- Title`."""
    first = next(iter(_elements(quote)), Element("", []))
    opening = first.children[0] if first.tag.partition(".")[0] == "p" and first.children else None
    if not isinstance(opening, str) or not (sign := _CALLOUT.match(opening)):
        return None
    line = [opening[sign.end() :], *first.children[1:]]
    end = line.index(Element("br")) if Element("br") in line else len(line)
    title = [piece for piece in line[:end] if piece] or [sign[1].capitalize()]
    body = [Element(first.tag, line[end + 1 :])] if line[end + 1 :] else []
    tag = f"details.callout.is-{sign[1].lower()}" + (".folded" if sign[2] == "-" else "")
    return Element(tag, [Element("summary", title), *body, *quote.children[1:]])
