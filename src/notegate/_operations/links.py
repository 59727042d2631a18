"""The notes that one links to, is linked from, or resembles."""

from typing import Annotated, Literal

from msgspec import Meta, structs

from notegate._base.errors import clip
from notegate._engine.gate.reading.search import Mode
from notegate._engine.operation import Arguments, Result, operation
from notegate._engine.paging import DEFAULT_LIMIT, Limit, decode_cursor, encode_cursor, fitting, page_of, weight
from notegate._engine.workspace import Workspace
from notegate._operations.shapes import Id, Name, Note, note_of, order_of
from notegate._operations.sources.shapes import Source, fields_of
from notegate._stores.items import Item

Direction = Literal["out", "in", "both"]
_DEPTH = 100  # ranked before links are added, so that the order is the same on every page
_LINK_BONUS = 0.5  # against the best score for shared terms


class NoteLinks(Arguments):
    id: Id
    direction: Direction = "both"
    hops: Annotated[int, Meta(ge=1, le=5)] = 1
    folder: Name | None = None
    limit: Limit = DEFAULT_LIMIT
    cursor: str | None = None


class LinkedNote(Note, kw_only=True):
    direction: Direction
    hops: int


class LinkedSource(Source, kw_only=True):
    direction: Direction
    hops: int


class LinkList(Result):
    notes: list[LinkedNote]
    sources: list[LinkedSource]
    unresolved: list[str]
    canvases: list[str] = []  # the paths of the first that have a card or a link for it
    next_cursor: str | None = None
    needs_approval: list[str] = []  # stores of which something was left out
    warning: str | None = None


@operation("notes::read", "sources::read")
def note_links(workspace: Workspace, args: NoteLinks) -> LinkList:
    """List the notes and sources that a note links to or cites (out), the notes that link to it (in), and its links
    that lead nowhere. For a source, list the notes that cite it."""
    start = workspace.reader.open(args.id, "read", "note", "source", trashed=None)
    graph = workspace.reader.links(start)
    unresolved = graph.outgoing(start).unresolved if args.direction != "in" else []
    found: dict[str, tuple[Item, Direction, int]] = {}
    frontier = [start]
    for hops in range(1, args.hops + 1):
        reached: list[tuple[Item, Direction]] = []
        for item in frontier:
            if args.direction != "in":
                reached += [(other, "out") for other in graph.outgoing(item).notes]
            if args.direction != "out":
                reached += [(other, "in") for other in graph.incoming(item)]
        frontier = []
        for other, direction in reached:
            if other.id not in found and other.id != start.id:
                found[other.id] = (other, direction, hops)
                frontier.append(other)
            elif other.id in found and found[other.id][2] == hops and found[other.id][1] != direction:
                found[other.id] = (other, "both", hops)
    rows: list[tuple[tuple[str, ...], LinkedNote | LinkedSource | str]] = [
        ((str(hops), *order_of(item)), _linked(workspace, item, direction, hops))
        for item, direction, hops in found.values()
    ]
    rows += [(("unresolved", clip(target, 500)), clip(target, 500)) for target in unresolved]
    canvases = graph.canvases(start) if args.direction != "out" and not args.cursor else []
    canvases = fitting(canvases, workspace.budget and workspace.budget // 10)
    budget = workspace.budget and workspace.budget - weight(canvases)
    page, cursor = page_of(rows, lambda row: row[0], lambda row: row[1], args, budget)
    return LinkList(
        notes=[row for row in page if isinstance(row, LinkedNote)],
        sources=[row for row in page if isinstance(row, LinkedSource)],
        unresolved=[row for row in page if isinstance(row, str)],
        canvases=canvases,
        next_cursor=cursor,
        needs_approval=sorted(graph.left_out),
        warning=" ".join(workspace.reader.unknown_facts() if start.store != "vault" else ()) or None,
    )


def _linked(workspace: Workspace, item: Item, direction: Direction, hops: int) -> LinkedNote | LinkedSource:
    if item.kind == "note":
        return LinkedNote(**structs.asdict(note_of(item)), direction=direction, hops=hops)
    return LinkedSource(**fields_of(workspace, workspace.sources.row(item)), direction=direction, hops=hops)


class RelatedNotes(Arguments):
    id: Id
    folder: Name | None = None
    limit: Limit = 10
    cursor: str | None = None


class RelatedNote(Note, kw_only=True):
    score: float  # relative to the first


class RelatedList(Result):
    notes: list[RelatedNote]
    mode: Mode
    next_cursor: str | None = None


@operation("notes::read")
def related_notes(workspace: Workspace, args: RelatedNotes) -> RelatedList:
    """List the notes most like one, closest first."""
    note = workspace.reader.open(args.id, "read")
    start = 0 if args.cursor is None else max(decode_cursor(args.cursor, int), 0)
    mode, found = workspace.reader.search.resembling(note, max(start + args.limit + 2, _DEPTH))
    scores = {item: score / found[0][1] for item, score in found}
    if mode == "keyword":
        for item in _neighbours(workspace, note):
            scores[item] = scores.get(item, 0) + _LINK_BONUS
    ranked = sorted(scores, key=lambda item: (-scores[item], order_of(item)))
    rows = (
        RelatedNote(**structs.asdict(note_of(item)), score=round(scores[item] / scores[ranked[0]], 3))
        for item in ranked[start : start + args.limit]
    )
    page = fitting(rows, workspace.budget)
    return RelatedList(page, mode, encode_cursor(start + len(page)) if start + len(page) < len(ranked) else None)


def _neighbours(workspace: Workspace, note: Item) -> set[Item]:
    graph = workspace.reader.links(note)
    linked = {*graph.linked(note).notes, *graph.incoming(note)}
    return {item for item in linked if item.id != note.id and workspace.reader.may_read(item)}
