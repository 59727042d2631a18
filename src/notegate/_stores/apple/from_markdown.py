"""Reading the Markdown that callers write. Raw HTML is text like any other."""

import re
from typing import Any

import pyromark
from msgspec import structs

from notegate._base.errors import NotegateError
from notegate._stores.apple.richtext import (
    HEADINGS,
    MAX_INDENT,
    OBJECT,
    TICKED,
    UNTICKED,
    Attachment,
    Line,
    Look,
    Span,
    Style,
    merged,
)

_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH | pyromark.Options.ENABLE_TASKLISTS
_MARKS = {"Strong": "bold", "Emphasis": "italic", "Strikethrough": "strike"}
_BLOCKS = {"Paragraph", "Heading", "CodeBlock", "HtmlBlock", "List", "BlockQuote", "Table", "Rule"}
_CONTROL = re.compile(rf"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f{OBJECT}]")
_SAFE_LINK = re.compile(r"(?:https?|mailto|tel|applenotes|notes|notegate|obsidian):", re.IGNORECASE)
_CELL_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_MAX_BYTES = 16 * 2**20
_RULE = "———"


def without_controls(text: str) -> str:
    return _CONTROL.sub("", text)


def lines_of_markdown(markdown: str) -> list[Line]:
    source = re.sub(r"\r\n?", "\n", without_controls(markdown.removeprefix("\ufeff")))
    if len(data := source.encode()) > _MAX_BYTES:
        message = f"The text is over {_MAX_BYTES // 2**20} MB, which is too much for Notes."
        raise NotegateError("too_large", message, "Split it into several notes.")
    reader = _Reader(data)
    for event, offsets in pyromark.events_with_range(source, options=_OPTIONS):
        reader.take(event, offsets["start"])
    return reader.lines


def _named(value: Any) -> tuple[str, Any]:
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.lines: list[Line] = []
        self._data = data
        self._spans: list[Span] = []
        self._style: Style = "body"
        self._looks = [Look()]
        self._addresses: list[str] = []  # for each open link: what must be spelt out after its label
        self._lists: list[Style] = []
        self._quotes = 0
        self._table: tuple[list[Line], list[list[list[Line]]]] | None = None

    def take(self, event: Any, offset: int) -> None:
        kind, value = _named(event)
        if kind == "Start":
            self._start(*_named(value), offset)
        elif kind == "End":
            self._end(_named(value)[0])
        elif kind == "Rule":
            self._start("Rule", None, offset)
            self._add(_RULE)
            self._end_line()
        elif kind == "Code":
            self._spans.append(Span(value, structs.replace(self._looks[-1], code=True)))
        elif kind == "TaskListMarker":
            self._add(TICKED if value else UNTICKED)
        elif kind in ("SoftBreak", "HardBreak") or (self._table and kind == "InlineHtml" and _CELL_BREAK.match(value)):
            self._end_line()
        else:
            self._add(value)

    def _start(self, name: str, details: Any, offset: int) -> None:
        if name in _BLOCKS:
            if self._spans and not (name == "Paragraph" and self._spans[-1].text in (TICKED, UNTICKED)):
                self._end_line()
            if self.lines and not self._lists and self._follows_blank_line(offset):
                self.lines.append(Line())
        if name in _MARKS:
            self._looks.append(structs.replace(self._looks[-1], **{_MARKS[name]: True}))
        elif name in ("Link", "Image"):  # an image becomes a link: Notes would fetch it, even from a file
            address = ("mailto:" if details["link_type"] == "Email" else "") + details["dest_url"]
            is_safe = _SAFE_LINK.match(address) is not None
            self._looks.append(structs.replace(self._looks[-1], link=address) if is_safe else self._looks[-1])
            self._addresses.append("" if is_safe or details["link_type"] == "Autolink" else address)
            if name == "Image" and is_safe and self._data.startswith(b"![]", offset):
                self._add(address)
        elif name == "Heading":
            self._style = HEADINGS[min(int(details["level"][1]), 3) - 1]
        elif name == "CodeBlock":
            self._style = "code"
        elif name == "List":
            self._end_line(even_if_empty=self._style != "body")
            self._lists.append("bullet" if details is None else "number")
        elif name == "Item":
            self._style = self._lists[-1]
        elif name == "BlockQuote":
            self._quotes += 1
        elif name == "Table":
            self._table = (self.lines, [])
        elif self._table and name in ("TableHead", "TableRow"):
            self._table[1].append([])
        elif self._table and name == "TableCell":
            self.lines = []
            self._table[1][-1].append(self.lines)

    def _end(self, name: str) -> None:
        if name in _MARKS or name in ("Link", "Image"):
            self._looks.pop()
            if name not in _MARKS and (address := self._addresses.pop()):
                self._add(f" ({address})")
            return
        self._end_line(even_if_empty=name == "Item" and self._style != "body")
        self._style = "body"
        if name == "List":
            self._lists.pop()
        elif name == "BlockQuote":
            self._quotes -= 1
        elif name == "Table" and self._table:
            (self.lines, rows), self._table = self._table, None
            self.lines.append(Line([Span(OBJECT, attachment=Attachment("table", rows=rows))]))

    def _follows_blank_line(self, offset: int) -> bool:
        line_start = self._data.rfind(b"\n", 0, offset) + 1
        before = self._data[self._data.rfind(b"\n", 0, max(line_start - 1, 0)) + 1 : line_start]
        return line_start > 0 and not before.strip(b" \t\n>") and bool(self.lines[-1].spans)

    def _add(self, text: str) -> None:
        for index, piece in enumerate(without_controls(text).replace("\r", "").split("\n")):
            if index:
                self._end_line(even_if_empty=True)
            if piece:
                self._spans.append(Span(piece, self._looks[-1]))

    def _end_line(self, *, even_if_empty: bool = False) -> None:
        if not self._spans and not even_if_empty:
            return
        # Scripting cannot make a quote, so its marks stay as text.
        marks = [Span("> " * min(self._quotes, MAX_INDENT))] if not self._table else []
        indent = min(len(self._lists) - 1, MAX_INDENT) if self._style in ("bullet", "number") and self._lists else 0
        self.lines.append(Line(merged([*marks, *self._spans]), self._style, indent))
        self._spans = []
        if self._style != "code":
            self._style = "body"
