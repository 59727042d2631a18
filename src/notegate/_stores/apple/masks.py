"""Masks on a note's styled lines."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate

from msgspec import structs

from notegate._base.names import fold
from notegate._formats.masks.masking import PLACEHOLDER, Mask, Masked, Masking, joined
from notegate._stores.apple.richtext import LISTS, OBJECT, Line, Span, tags_of, text_of, words_of
from notegate._stores.apple.to_markdown import markdown_of


def has_tag(line: Line, is_private: Callable[[str], bool]) -> bool:
    """In a table's cell too."""
    cells = (cell for span in line.spans if span.attachment for row in span.attachment.rows for cell in row)
    return any(map(is_private, tags_of([line]))) or any(has_tag(part, is_private) for cell in cells for part in cell)


def tags_whole_note(lines: list[Line], is_private: Callable[[str], bool]) -> bool:
    """In the title, or on a line that holds only tags."""
    written = [line for line in lines if line.text.strip()]
    alone = (line for line in written if not line.text.replace(OBJECT, "").strip())
    return any(map(is_private, tags_of([*written[:1], *alone])))


class MaskedLines:
    def __init__(self, masking: Masking, note_id: str, lines: list[Line]) -> None:
        self._masking, self._id = masking, note_id
        self._source = [part for line in lines for part in self._spelt_out(line)]
        data = text_of(self._source).encode()
        self._starts = list(accumulate((len(line.text.encode()) + 1 for line in self._source), initial=0))
        found = masking.masks(data, note_id, "lines")
        self.text = Masked(masking, data, note_id, "lines", joined([*self._tagged(), *found]))
        # Whether the bare text, which is all that a script and a diff have, gives the same masks.
        self.is_plain = self.text.masks == found and self._source == lines
        self._passages: dict[bytes, list[Line]] = {}
        pieces, position = [], 0
        for placeholder, (start, end, _) in zip(self.text.passages, self.text.masks, strict=True):
            self._passages[placeholder] = self._between(start, end)
            pieces += [self._between(position, start), [Line([Span(placeholder.decode())])]]
            position = end
        self.lines = _chained([*pieces, self._between(position, len(data))]) if pieces else lines

    def _spelt_out(self, line: Line) -> list[Line]:
        """As its Markdown, if a table or an address in it has something to mask."""
        if any(span.look.link or (span.attachment and span.attachment.kind != "tag") for span in line.spans):
            text = markdown_of([line]).replace("\\", "").rstrip("\n")
            found, in_sight = (len(self._masking.masks(t.encode(), self._id, "lines")) for t in (text, line.text))
            if found > in_sight:
                return [Line([Span(row)], "code") for row in text.split("\n")]
        return [line]

    def _tagged(self) -> Iterator[Mask]:
        """Each line with the private tag, as an object or as typed, with its section or the items below it."""
        tag, lines, end = self._masking.tag, self._source, 0

        def is_private(name: str) -> bool:
            return f"{fold(name)}/".startswith(f"{tag}/")

        for index, line in enumerate(lines) if tag else ():
            typed = (word[1:].rstrip(".,;:!?") for word in words_of(line).split() if word.startswith("#"))
            if index >= end and (has_tag(line, is_private) or any(map(is_private, typed))):
                end = next((n for n in range(index + 1, len(lines)) if not _is_under(lines[n], line)), len(lines))
                yield Mask(self._starts[index], self._starts[end] - 1, "private")

    def _between(self, start: int, end: int) -> list[Line]:
        (first, column), (last, last_column) = self._place(start), self._place(end)
        lines = [*self._source[first:last], self._source[last].cut(0, last_column)]
        return [lines[0].cut(column), *lines[1:]]

    def _place(self, offset: int) -> tuple[int, int]:
        index = bisect_right(self._starts, offset) - 1
        return index, len(self._source[index].text.encode()[: offset - self._starts[index]].decode())

    def restored(self, lines: list[Line]) -> tuple[list[Line], list[str]]:
        """With the passages back in their own look, and the reasons to ask the owner."""
        questions, result = self.text.restored(text_of(lines).encode()).questions, []
        for line in lines:
            pieces, column = [], 0
            for found in filter(self._passages.__contains__, PLACEHOLDER.findall(line.text.encode())):
                start = line.text.index(found.decode())
                pieces += [[line.cut(column, start)], self._passages[found]]
                column = start + len(found)
            result += _chained([*pieces, [line.cut(column)]]) if pieces else [line]
        return result, questions


def _is_under(line: Line, above: Line) -> bool:
    if above.level:
        return not 0 < line.level <= above.level
    return above.style in LISTS and line.style in LISTS and line.indent > above.indent


def _chained(pieces: list[list[Line]]) -> list[Line]:
    """Each piece goes on in the last line of the one before it."""
    lines = list(pieces[0])
    for first, *rest in pieces[1:]:
        lines[-1:] = [structs.replace(lines[-1], spans=[*lines[-1].spans, *first.spans]), *rest]
    return lines
