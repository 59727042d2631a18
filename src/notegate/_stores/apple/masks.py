"""Masks on a note's styled lines."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate

from msgspec import structs

from notegate._base.merge import differences
from notegate._base.names import fold
from notegate._formats.masks.masking import PLACEHOLDER, Mask, Masked, Masking, joined
from notegate._stores.apple.richtext import LISTS, OBJECT, Line, Look, Span, tags_of, text_of, visible, words_of
from notegate._stores.apple.step import Runs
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


def masked_text(masking: Masking, note_id: str, data: bytes, tagged: Runs) -> Masked:
    """Bare text, as revisions and diffs have it."""
    masks = masking.masks(data, note_id, "lines")
    if tagged and masking.is_on:
        rows = data.split(b"\n")
        starts = accumulate((len(row) + 1 for row in rows), initial=0)
        spans = [(start, start + len(row)) for start, row in zip(starts, rows, strict=False) if visible(row.decode())]
        runs = (spans[first : last + 1] for first, last in tagged)
        masks = joined([*(Mask(run[0][0], run[-1][1], "private") for run in runs if run), *masks])
    return Masked(masking, data, note_id, "lines", masks)


def tagged_runs(masking: Masking, lines: list[Line], text: str) -> Runs:
    """If the lines do not match the text, all of it but the title."""
    numbers = list(accumulate((bool(visible(line.text)) for line in lines), initial=0))
    runs = [(numbers[start], numbers[end] - 1) for start, end in _tagged(lines, masking.tag)]
    count = sum(bool(visible(row)) for row in text.split("\n"))
    return runs if not runs or count == numbers[-1] else [(min(runs[0][0], 1), count)]


def _tagged(lines: list[Line], tag: str) -> Iterator[tuple[int, int]]:
    """Each line with the private tag, as an object or as typed, with its section or the items below it."""

    def is_private(name: str) -> bool:
        return f"{fold(name)}/".startswith(f"{tag}/")

    end = 0
    for index, line in enumerate(lines) if tag else ():
        typed = (word[1:].rstrip(".,;:!?") for word in words_of(line).split() if word.startswith("#"))
        if index >= end and (has_tag(line, is_private) or any(map(is_private, typed))):
            end = next((n for n in range(index + 1, len(lines)) if not _is_under(lines[n], line)), len(lines))
            yield index, end


def _spelt_out(masking: Masking, note_id: str, line: Line) -> list[Line]:
    """As its Markdown, if a table or an address in it has something to mask."""
    if any(span.look.link or (span.attachment and span.attachment.kind != "tag") for span in line.spans):
        text = markdown_of([line]).replace("\\", "").rstrip("\n")
        found, in_sight = (len(masking.masks(t.encode(), note_id, "lines")) for t in (text, line.text))
        if found > in_sight:
            return [Line([Span(row)], "code") for row in text.split("\n")]
    return [line]


def with_marks(masking: Masking, note_id: str, scripted: list[Line], stored: list[Line]) -> list[Line]:
    """The lines that a script sees, with the tags and addresses that masks depend on, which only the database has."""
    needed = [
        bool(any(_tagged([line], masking.tag)) or _spelt_out(masking, note_id, line) != [line]) for line in stored
    ]
    if not any(needed):
        return scripted
    keys = (
        [(visible(line.text) or OBJECT * bool(line.spans)).encode() for line in side] for side in (stored, scripted)
    )
    result, ours, theirs = list[Line](), 0, 0
    for start, end, others in [*differences(*keys), (len(stored), len(stored), [])]:
        for index, line in enumerate(scripted[theirs : theirs + start - ours], ours):
            result.append(_typed_out(stored[index], line) if needed[index] else line)
        theirs += start - ours + len(others)
        is_needed = any(needed[start:end])
        result += map(_typed_out, stored[start:end]) if is_needed else scripted[theirs - len(others) : theirs]
        ours = end
    return result


def _typed_out(stored: Line, scripted: Line | None = None) -> Line:
    """With objects as the text and links that a script can write, in the look that it has read."""
    spans, column = list[Span](), 0
    is_alike = scripted and scripted.text.replace(OBJECT, "").rstrip() == stored.text.replace(OBJECT, "").rstrip()
    looks = Line(
        [Span(s.text.replace(OBJECT, ""), s.look) for s in (scripted if scripted and is_alike else stored).spans]
    )
    for span in stored.spans:
        if (found := span.attachment) is None:
            parts, column = looks.cut(column, column + len(span.text)).spans, column + len(span.text)
            spans += [Span(part.text, structs.replace(part.look, link=span.look.link)) for part in parts]
        elif found.rows:
            rows = [[list(map(_typed_out, cell)) for cell in row] for row in found.rows]
            spans.append(structs.replace(span, attachment=structs.replace(found, rows=rows)))
        else:
            gap = " " if spans and not spans[-1].text.endswith(" ") else ""
            is_last = not looks.text[column : column + 1].strip()
            text = gap + (found.label or found.url) + ("" if is_last else " ")
            spans.append(Span(text, structs.replace(spans[-1].look if spans else Look(), link=found.url)))
    return structs.replace(scripted or stored, spans=spans)


def _starts_of(lines: list[Line]) -> list[int]:
    return list(accumulate((len(line.text.encode()) + 1 for line in lines), initial=0))


def _masks_of(masking: Masking, note_id: str, lines: list[Line]) -> list[Mask]:
    starts = _starts_of(lines)
    tagged = (Mask(starts[first], starts[end] - 1, "private") for first, end in _tagged(lines, masking.tag))
    return joined([*tagged, *masking.masks(text_of(lines).encode(), note_id, "lines")])


class MaskedLines:
    def __init__(self, masking: Masking, note_id: str, lines: list[Line]) -> None:
        spelt = [(_spelt_out(masking, note_id, line), line) for line in lines]
        self._source = [part for parts, _ in spelt for part in parts]
        self._originals = [(parts, line) for parts, line in spelt if parts != [line]]
        data = text_of(self._source).encode()
        self._starts = _starts_of(self._source)
        self.text = Masked(masking, data, note_id, "lines", _masks_of(masking, note_id, self._source))
        self._masks_of = partial(_masks_of, masking, note_id)
        self._passages: dict[bytes, list[Line]] = {}
        pieces, position = [], 0
        for placeholder, (start, end, _) in zip(self.text.passages, self.text.masks, strict=True):
            self._passages[placeholder] = self._between(start, end)
            pieces += [self._between(position, start), [Line([Span(placeholder.decode())])]]
            position = end
        self.lines = _chained([*pieces, self._between(position, len(data))]) if pieces else lines

    def _between(self, start: int, end: int) -> list[Line]:
        (first, column), (last, last_column) = self._place(start), self._place(end)
        lines = [*self._source[first:last], self._source[last].cut(0, last_column)]
        return [lines[0].cut(column), *lines[1:]]

    def _place(self, offset: int) -> tuple[int, int]:
        index = bisect_right(self._starts, offset) - 1
        return index, len(self._source[index].text.encode()[: offset - self._starts[index]].decode())

    def restored(self, lines: list[Line]) -> tuple[list[Line], list[str], bool]:
        """With the passages back in their own look, the reasons to ask the owner, and whether masks have shifted."""
        result = list[Line]()
        for line in lines:
            pieces, column = [], 0
            for found in filter(self._passages.__contains__, PLACEHOLDER.findall(line.text.encode())):
                start = line.text.index(found.decode())
                pieces += [[line.cut(column, start)], self._passages[found]]
                column = start + len(found)
            result += _chained([*pieces, [line.cut(column)]]) if pieces else [line]
        written, masks = text_of(lines).encode(), self._masks_of(result)
        data, questions = self.text.restored(written, masks=masks)
        # A table or a link that was only spelt out is itself again, unless the edit is in it.
        start = 0
        for parts, original in self._originals:
            text, count = text_of(parts), len(parts)
            places = (n for n in range(start, len(result)) if text_of(result[n : n + count]) == text)
            if (place := next(places, None)) is not None:
                result[place : place + count], start = [original], place + 1
        return result, questions, self.text.shifts(written, data, masks)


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
