"""The lines that a literal or regular-expression search finds, as its hits."""

from itertools import islice
from typing import Any

from notegate._base.names import fold, is_within
from notegate._engine.paging import decode_cursor, encode_cursor, fitting
from notegate._engine.workspace import Workspace
from notegate._engine.workspace.lines import Line, Lines
from notegate._operations.shapes import order_of
from notegate._stores.entries import Entry

_LONGEST_SNIPPET = 300
Position = tuple[tuple[str, ...], int, int]  # the note, the page and the line


def tagged(workspace: Workspace, entries: list[Entry], tag: str | None) -> list[Entry]:
    if not tag:
        return entries
    sources = {entry.id for entry in workspace.sources.rows()}
    tags = {i: facts.tags for i, facts in workspace.notes.facts(e for e in entries if e.id not in sources).items()}
    tags |= {entry.id: workspace.sources.row(entry).known.tags for entry in entries if entry.id in sources}
    return [entry for entry in entries if any(is_within(fold(one), tag) for one in tags.get(entry.id, ()))]


def page_of_lines(
    workspace: Workspace, lines: Lines, entries: list[Entry], limit: int, cursor: str | None
) -> tuple[list[dict[str, Any]], str | None]:
    """By folder, title and line. Only as many notes are read as the page needs."""
    after: Position = ((), 0, 0) if cursor is None else decode_cursor(cursor, tuple[tuple[str, ...], int, int])

    lines_after = lines.among((e for e in entries if cursor is None or order_of(e) >= after[0]), order_of)
    first = list(islice((line for line in lines_after if _position(line) > after), limit + 1))
    page = fitting(map(_hit, first[:limit]), workspace.budget)
    return page, encode_cursor(_position(first[len(page) - 1])) if len(first) > len(page) else None


def _position(line: Line) -> Position:
    return order_of(line.entry), line.page or 0, line.number


def _hit(line: Line) -> dict[str, Any]:
    start = max(min(line.match[0] - _LONGEST_SNIPPET // 3, len(line.text) - _LONGEST_SNIPPET), 0)
    end, entry = start + _LONGEST_SNIPPET, line.entry
    snippet = ("…" if start else "") + line.text[start:end] + ("…" if end < len(line.text) else "")
    fields = {"id": entry.id, "kind": line.kind.removesuffix("s"), "title": entry.title, "folder": entry.folder}
    return {**fields, "score": 1.0, "path": entry.path, "page": line.page, "snippet": snippet, "line": line.number}
