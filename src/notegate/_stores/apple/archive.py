"""Decoding the bodies and tables that the database holds."""

import codecs
from collections.abc import Callable

from msgspec import structs

from notegate._stores.apple.richtext import MAX_INDENT, OBJECT, Attachment, Line, Look, Span, Style, merged
from notegate._stores.apple.wire import Message, Undecodable, unpack

Resolve = Callable[[str, str], Attachment]  # from an attachment's identifier and type

_STYLES: dict[int, Style] = {
    0: "title", 1: "heading", 2: "subheading", 4: "code", 100: "bullet", 101: "dash", 102: "number", 103: "checklist",
}  # fmt: skip
_MAX_CELLS = 1_000_000


def body_text(data: bytes) -> str:
    """Equal to what scripting calls `plaintext`."""
    return _note(data).text(2)


def body_lines(data: bytes, resolve: Resolve) -> list[Line]:
    return _lines(_note(data), resolve)


def _note(data: bytes) -> Message:
    document = Message(unpack(data)).at(2)
    if not document.has(3):
        raise Undecodable
    return document.at(3)


def _lines(note: Message, resolve: Resolve) -> list[Line]:
    units = note.text(2).encode("utf-16-le")  # run lengths count these
    decode = codecs.getincrementaldecoder("utf-16-le")().decode  # a run may end inside a character
    lines: list[Line] = []
    spans: list[Span] = []
    paragraph, position = b"", 0
    for run in [*note.each(5), None]:
        end = len(units) if run is None else position + 2 * max(run.number(1), 0)
        text, position = decode(units[position:end]), end
        if not text:
            continue
        run = run or Message(b"")
        look = _look(run)
        for index, piece in enumerate(text.split("\n")):
            if index:
                lines.append(_line(spans, paragraph if spans else run.blob(2)))
                spans = []
            if piece and not spans:
                paragraph = run.blob(2)
            if run.has(12) and OBJECT in piece:
                attachment = resolve(run.at(12).text(1), run.at(12).text(2))
                spans += [Span(letter, look, attachment if letter == OBJECT else None) for letter in piece]
            elif piece:
                spans.append(Span(piece, look))
    return [*lines, _line(spans, paragraph)] if spans else lines


def _line(spans: list[Span], paragraph: bytes) -> Line:
    style = Message(paragraph)
    indent = min(max(style.number(4), 0), MAX_INDENT)
    ticked = style.has(5) and bool(style.at(5).number(2))
    return Line(merged(spans), _STYLES.get(style.number(1, -1), "body"), indent, ticked, bool(style.number(8)))


def _look(run: Message) -> Look:
    weight = run.number(5)
    look = Look(
        bold=weight in (1, 3),
        italic=weight in (2, 3),
        underline=bool(run.number(6)),
        strike=bool(run.number(7)),
        highlight=bool(run.number(14)),
        baseline=run.number(8),
        size=run.at(3).real(2) if run.has(3) else 0,
        link=run.text(9),
    )
    if not run.has(10):
        return look
    channels = (run.at(10).real(field) for field in (1, 2, 3))
    return structs.replace(look, colour="#" + "".join(f"{round(255 * min(1, max(0, c))):02X}" for c in channels))


def table_rows(data: bytes, resolve: Resolve) -> list[list[list[Line]]]:
    try:
        return _Table(Message(unpack(data)).at(2, 3)).rows(resolve)
    except (LookupError, StopIteration):
        raise Undecodable from None


class _Table:
    """A table is a graph of numbered objects, in which rows and columns are known by UUIDs."""

    def __init__(self, graph: Message) -> None:
        self._objects = graph.each(3)
        self._keys, self._types, self._uuids = graph.blobs(4), graph.blobs(5), graph.blobs(6)

    def rows(self, resolve: Resolve) -> list[list[list[Line]]]:
        maps = [found.at(13) for found in self._objects if found.has(13)]
        root = next(found for found in maps if self._types[found.number(1)] == b"com.apple.notes.ICTable")
        parts = {self._keys[item.number(1)]: item.at(2) for item in root.each(3)}
        (rows, height), (columns, width) = (self._order(self._object(parts[key])) for key in (b"crRows", b"crColumns"))
        if height * width > _MAX_CELLS:
            raise Undecodable
        grid: list[list[list[Line]]] = [[[] for _ in range(width)] for _ in range(height)]
        for column, cells in self._pairs(self._object(parts[b"cellColumns"]).at(6)):
            for row, cell in self._pairs(cells.at(6)):
                # Cells of deleted rows and columns linger.
                if self._uuid(row) in rows and self._uuid(column) in columns:
                    grid[rows[self._uuid(row)]][columns[self._uuid(column)]] = _lines(cell.at(10), resolve)
        words = {item.at(2).blob(4) for found in maps for item in found.each(3)}
        return [row[::-1] for row in grid] if b"CRTableColumnDirectionRightToLeft" in words else grid

    def _object(self, value: Message) -> Message:
        return self._objects[value.number(6)]

    def _pairs(self, dictionary: Message) -> list[tuple[Message, Message]]:
        return [(self._object(pair.at(1)), self._object(pair.at(2))) for pair in dictionary.each(1)]

    def _uuid(self, holder: Message) -> bytes:
        return self._uuids[holder.at(13).each(3)[0].at(2).number(2)]

    def _order(self, ordered_set: Message) -> tuple[dict[bytes, int], int]:
        """The position for each UUID that cells use, and the number of positions."""
        ordering = ordered_set.at(16, 1)
        slots = [slot.blob(2) for slot in ordering.at(1).each(2)]
        positions = {uuid: position for position, uuid in enumerate(slots)}
        aliases = [(self._uuid(slot), self._uuid(alias)) for slot, alias in self._pairs(ordering.at(2))]
        return positions | {alias: positions[slot] for slot, alias in aliases if slot in positions}, len(slots)
