"""Edits as splices on a note's bytes."""

import re
from bisect import bisect_left
from datetime import date
from itertools import pairwise
from typing import Any

from msgspec import Struct

from notegate._base.errors import NotegateError, clip
from notegate._base.names import nfc, normalized
from notegate._formats.markdown.frontmatter import BOM, locate
from notegate._formats.markdown.page import Page
from notegate._formats.markdown.section_edits import Position, append, replace_section, require_closed_comments
from notegate._formats.markdown.sections import find_section
from notegate._formats.markdown.splicing import NEWLINE, encoded, newline_of, splice
from notegate._formats.markdown.task_edits import Ticked, with_status
from notegate._formats.markdown.task_settings import TaskSettings

__all__ = ["Append", "Edit", "Position", "Replace", "SetProperties", "SetTask", "apply_edit", "newline_of", "splice"]

_PLACES_SHOWN = 5
_MOST_PLACES = 100_000
_MOST_NEW_BYTES = 64 * 2**20


class Append(Struct, frozen=True):
    body: str
    section: str | None = None
    position: Position = "end"
    create_section: bool = False


class Replace(Struct, frozen=True):
    """Replace the one occurrence of `old`, or `all`; without it, the section's body or else the whole note."""

    new: str
    old: str | None = None
    section: str | None = None
    all: bool = False
    exact: bool = False  # `new` is the whole file as it is to be, with its own line endings


class SetProperties(Struct, frozen=True):
    set: dict[str, Any]
    remove: list[str]
    add: dict[str, Any] = {}  # items of lists
    drop: dict[str, Any] = {}
    in_text: bool = False  # whether an inline field of that name is changed where it is
    is_logseq: bool = False  # a new one is then a field at the top, unless the note has front matter


class SetTask(Struct, frozen=True):
    line: int | None
    text: str
    status: str
    settings: TaskSettings
    today: date

    def applied_to(self, data: bytes) -> Ticked:
        return with_status(data, self.line, self.text, self.status, self.settings, self.today)


Edit = Append | Replace | SetProperties | SetTask


def apply_edit(data: bytes, edit: Edit) -> bytes:
    if isinstance(edit, Append):
        return append(data, edit.body, edit.section, edit.position, create_section=edit.create_section)
    if isinstance(edit, SetProperties):
        from notegate._formats.markdown.inline_fields import change_fields, with_page_properties
        from notegate._formats.markdown.properties import set_properties

        is_page, done = edit.is_logseq and locate(data) is None, set[str]()
        if is_page:
            data = with_page_properties(data, [*edit.set, *edit.add])
        if edit.in_text:
            data, done = change_fields(data, edit.set, edit.remove, edit.add, edit.drop, is_page=is_page)
        values, add, drop = ({k: v for k, v in one.items() if k not in done} for one in (edit.set, edit.add, edit.drop))
        return set_properties(data, values, edit.remove, newline_of(data), add, drop)
    if isinstance(edit, SetTask):
        return edit.applied_to(data).data
    if edit.old is not None:
        return _replace_text(data, edit.old, edit)
    if edit.section is not None:
        return replace_section(data, edit.section, edit.new)
    if edit.exact or edit.new.encode() == data:
        return edit.new.encode()
    return BOM * data.startswith(BOM) + encoded(edit.new.removeprefix("\ufeff"), data)


def _replace_text(data: bytes, old: str, edit: Replace) -> bytes:
    page, new, start, end = Page(data), edit.new, len(BOM) * data.startswith(BOM), len(data)
    if edit.section is not None:
        section = find_section(page, edit.section)
        start, end = section.start, section.end
    if old.startswith("\ufeff"):  # copied from the start of a note that has a BOM
        old, new = old[1:], new.removeprefix("\ufeff")
    places = _occurrences(data, old, start, end, every=edit.all)
    if not places:
        raise NotegateError(
            "not_found",
            "`old` is not in the note." + _nearest(data, old, start, end),
            "Read the note again and copy the text exactly.",
        )
    if len(places) > 1 and not edit.all:
        shown = "\n".join(_quoted_line(data, place) for place, _ in places[:_PLACES_SHOWN])
        raise NotegateError(
            "bad_argument",
            f"`old` occurs more than once:\n{shown}\n",
            "Add surrounding text to `old`, or name a `section`, so that it matches once; or pass `all`.",
        )
    text = encoded(new, data)
    if len(places) > _MOST_PLACES or (edit.all and len(places) * len(text) > _MOST_NEW_BYTES):
        message = f"One edit may replace {_MOST_PLACES:,} places, with {_MOST_NEW_BYTES // 2**20} MB in all."
        raise NotegateError("too_large", message, "Make `old` longer, or name a `section`.")
    edited = splice(data, [(*place, text) for place in places])
    if edit.section is not None:
        require_closed_comments(page, Page(edited))
    return edited


def _occurrences(data: bytes, old: str, start: int, end: int, *, every: bool) -> list[tuple[int, int]]:
    """Where `old` stands, whichever line ending and Unicode form either side uses. Without `every`, only the first
    few, overlaps included."""

    text = data[start:end].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    spans: list[tuple[int, int]] = []
    spellings = dict.fromkeys([old, nfc(old), normalized("NFD", old)])
    for wanted in (NEWLINE.sub(b"\n", spelling.encode()) for spelling in spellings if spelling):
        position, most = 0, _MOST_PLACES if every else _PLACES_SHOWN
        while len(spans) <= most and (position := text.find(wanted, position)) >= 0:
            spans.append((position, position + len(wanted)))
            position += len(wanted) if every else 1
        if spans and not every:
            break
    if every:  # two spellings can overlap
        spans.sort()
        spans = spans[:1] + [span for earlier, span in pairwise(spans) if span[0] >= earlier[1]]
    # Where in `text` each CRLF became one byte.
    shortened = [match.start() - n for n, match in enumerate(re.finditer(b"\r\n", data[start:end]))]
    return [(start + a + bisect_left(shortened, a), start + b + bisect_left(shortened, b)) for a, b in spans]


def _quoted_line(data: bytes, offset: int) -> str:
    start = max(data.rfind(b"\n", 0, offset) + 1, offset - 80)
    line = data[start : offset + 400].decode(errors="ignore").splitlines()[0]
    number = data.count(b"\n", 0, offset) + 1
    return f"line {number}: {clip(line, 200)}"


def _nearest(data: bytes, old: str, start: int, end: int) -> str:
    from rapidfuzz import fuzz, process

    lines = data[start:end].decode(errors="replace").splitlines()
    wanted = old.strip().splitlines() or [old]
    longest = max(range(len(wanted)), key=lambda index: len(wanted[index]))
    probe = wanted[longest].strip()[:200]
    candidates = {number: line for number, line in enumerate(lines) if 2 * len(line) >= len(probe)}
    best = process.extractOne(probe, candidates, scorer=fuzz.partial_ratio, score_cutoff=40)
    if best is None:
        return ""
    first = max(best[2] - longest, 0)
    number = data.count(b"\n", 0, start) + first + 1
    text = "\n".join(lines[first : first + len(wanted)])
    if len(text) > 1000 and (alignment := fuzz.partial_ratio_alignment(probe, text)):
        text = text[max(alignment.dest_start - 200, 0) :]
    return f" The nearest text is at line {number}:\n{clip(text, 1000)}\n"
