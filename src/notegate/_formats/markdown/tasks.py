"""The tasks of a note, with the dates and priorities of the Tasks and Dataview plugins."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from datetime import date

from msgspec import Struct

from notegate._base.errors import NotegateError, clip, quoted
from notegate._base.names import nfc
from notegate._formats.markdown.page import Page

# Keyboards and pasted text bring no-break, narrow and ideographic spaces, which look like plain ones.
_SPACE = rb"(?:[ \t]|\xc2\xa0|\xe2\x80[\x80-\x8a\xaf]|\xe3\x80\x80)"
# A pattern that begins with a literal is found sooner, so what must stand before the box is checked afterwards.
_BOX = re.compile(rb"\[([^\r\n\x80-\xff]|[\xc2-\xf4][\x80-\xbf]{1,3})\](?=%b|[\r\n]|\Z)([^\r\n]*)" % _SPACE)
_ITEM_OPENING = re.compile(rb"(?:(?:%b|>)*+(?:[-+*]|\d{1,9}[.)])%b++)++" % (_SPACE, _SPACE))
_LONGEST_OPENING = 400
_DATE_SIGNS = {
    **dict.fromkeys("📅📆🗓", "due"),
    **dict.fromkeys("⏳⌛", "scheduled"),
    "🛫": "start",
    "✅": "completed",
}
_PRIORITY_SIGNS = {"🔺": "highest", "⏫": "high", "🔼": "medium", "🔽": "low", "⏬": "lowest"}
_SIGNED_DATE = re.compile(rf"([{''.join(_DATE_SIGNS)}])\ufe0f?\s*(?:\[\[)?(\d{{4}}-\d\d-\d\d)")
_FIELD = re.compile(r"[\[(]\s*+(due|scheduled|start|completion|completed|priority)\s*+::\s*+(?:\[\[)?([\w-]+)", re.I)


class Task(Struct, frozen=True, array_like=True, gc=False):
    line: int  # counted from 1, front matter included
    status: str  # the character in the box
    text: str  # the rest of the line, as typed
    section: str | None = None  # the nearest heading above
    tags: list[str] = []  # without `#`
    due: str | None = None  # each date is a valid YYYY-MM-DD
    scheduled: str | None = None
    start: str | None = None
    completed: str | None = None
    priority: str | None = None  # highest, high, medium, low or lowest

    @property
    def done(self) -> bool:
        """As in Obsidian, any character but a space."""
        return self.status != " "


def tasks_of(page: Page) -> list[Task]:
    return [task for task, _ in located_tasks(page)]


def located_tasks(page: Page) -> Iterator[tuple[Task, tuple[int, int]]]:
    """Each task outside code and comments, with the bytes of its status."""
    data, line, counted = page.data, 1, 0
    position = page.body_start
    while box := _BOX.search(data, position):
        position, earliest = box.end(), max(box.start() - _LONGEST_OPENING, page.body_start)
        start = max(data.rfind(b"\n", earliest, box.start()), data.rfind(b"\r", earliest, box.start())) + 1
        start = start or page.body_start
        if start < earliest or not _ITEM_OPENING.fullmatch(data, start, box.start()):
            continue
        if page.in_code(box.start()) or page.in_comment(box.start()):
            continue
        line += sum(data.count(end, counted, start) for end in (b"\n", b"\r")) - data.count(b"\r\n", counted, start)
        counted, above = start, bisect_right(page.headings, start, key=lambda heading: heading.start)
        text, section = nfc(box[2].decode(errors="replace").strip()), page.headings[above - 1].text if above else None
        status, tags = box[1].decode(errors="replace").strip() or " ", page.tags_between(*box.span(2))
        yield Task(line, status, text, section, tags, **_fields(text)), box.span(1)


def with_status(data: bytes, line: int, text: str, status: str) -> bytes:
    """The text must be that of the task on the line, so that a shifted line cannot tick another."""
    tasks, wanted = list(located_tasks(Page(data))), nfc(text).split()
    fitting = {task.line: box for task, box in tasks if task.text.split() == wanted}
    if line in fitting:
        return data[: fitting[line][0]] + status.encode() + data[fitting[line][1] :]
    there = [task.text for task, _ in tasks if task.line == line]
    message = f"The task there is {quoted(clip(there[0], 300))}." if there else f"Line {line} holds no task."
    if fitting:
        message += f" That text is on line {', '.join(map(str, list(fitting)[:5]))}."
    raise NotegateError("not_found", message, 'Pass `line` and the whole `text` as query(of="tasks") gives them.')


def _fields(text: str) -> dict[str, str]:
    written = [(name.lower().replace("completion", "completed"), value.lower()) for name, value in _FIELD.findall(text)]
    if not text.isascii():
        written += [(_DATE_SIGNS[sign], day) for sign, day in _SIGNED_DATE.findall(text)]
        written += [("priority", name) for sign, name in _PRIORITY_SIGNS.items() if sign in text]
    valid = ((name, value if name == "priority" else _day(value)) for name, value in written)
    return {name: value for name, value in valid if value}


def _day(text: str) -> str | None:
    try:
        return date.fromisoformat(text[:10]).isoformat()
    except ValueError:
        return None
