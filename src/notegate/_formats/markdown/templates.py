"""Filling in a template as Obsidian's Templates and Periodic Notes plugins do. Templater's code is never run."""

import json
import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from notegate._base.errors import NotegateError
from notegate._formats.bases.dates import parse_duration, shifted
from notegate._formats.markdown import frontmatter
from notegate._formats.markdown.edits import Append, SetProperties, apply_edit, splice
from notegate._formats.markdown.templater import NewNote, without_code
from notegate._formats.moment import DAYS, format_moment

_WEEKDAYS = [day.lower() for day in DAYS]
_TIME = re.compile(
    rf"\{{\{{[ \t]*(date|time|yesterday|tomorrow|month|quarter|year|{'|'.join(_WEEKDAYS)})[ \t]*"
    r"(?:([+-]\d{1,3})([yqmwdhs]))?[ \t]*(?::([^{}\r\n]*))?\}\}",
    re.IGNORECASE,
)
_NEIGHBOURS = {"yesterday": "-1d", "tomorrow": "+1d"}
_TITLE = re.compile(r"\{\{[ \t]*title[ \t]*\}\}", re.IGNORECASE)
_ONE_LINE_VALUE = re.compile(r"^([ \t]*- |[^\s:#][^:\r\n]*:[ \t])[ \t]*(\S[^\r\n]*)", re.MULTILINE)


def filled(template: str, note: NewNote, time: datetime, formats: dict[str, str]) -> tuple[str, list[str]]:
    """With the code that was left out. `formats` has the usual one of each variable, and under "" that of the rest."""

    def written(variable: re.Match[str]) -> str:
        name, count, unit, pattern = variable[1].lower(), *variable.groups("")[1:]
        shift = parse_duration(
            f"{int(count) * 3}M" if unit in ("q", "Q") else count + unit or _NEIGHBOURS.get(name, "")
        )
        with suppress(ValueError, OverflowError):  # past either end of the calendar
            day = shifted(time, shift, 1) if shift else time
            if name in _WEEKDAYS:
                day = note.locale.first_day(day) + timedelta((_WEEKDAYS.index(name) - note.locale.week_start) % 7)
            return format_moment(day, pattern.strip() or formats.get(name, formats[""]), note.locale)
        return variable[0]

    text, left_out = without_code(_TIME.sub(written, template.removeprefix("\ufeff")), note)
    data = _with_valid_values(text.encode())
    # A title may hold what YAML would misread, so in a property it is set as a value.
    properties = frontmatter.parse_or_empty(data)
    titled = {name: new for name, value in properties.items() if (new := _titled(value, note.title)) != value}
    with suppress(NotegateError):
        data = apply_edit(data, SetProperties(titled, []))
    return _TITLE.sub(lambda _: note.title, data.decode()), left_out


def _with_valid_values(data: bytes) -> bytes:
    """A value such as `[[yesterday]] | [[tomorrow]]` or `Monday: 9:00` is valid only in quotes."""
    if (block := frontmatter.locate(data)) is None or frontmatter.is_sound(data):
        return data

    def valid(line: re.Match[str]) -> str:
        # A list or a quote that goes on in the next line is left alone.
        is_open = line[2].count("[") > line[2].count("]") or line[2].count('"') == 1
        is_sound = is_open or frontmatter.is_sound(f"---\nname: {line[2]}\n---".encode())
        return line[0] if is_sound else line[1] + json.dumps(line[2].strip(), ensure_ascii=False)

    return splice(
        data, [(block.start, block.end, _ONE_LINE_VALUE.sub(valid, data[block.start : block.end].decode()).encode())]
    )


def _titled(value: Any, title: str) -> Any:
    if isinstance(value, list):
        return [_titled(item, title) for item in value]
    if isinstance(value, dict):
        return {name: _titled(item, title) for name, item in value.items()}
    return _TITLE.sub(lambda _: title, value) if isinstance(value, str) else value


def with_body(text: str, body: str) -> str:
    """The body's properties are set over the template's, and its text goes at the end."""
    data, given = text.encode(), body.encode()
    require_valid_properties(b"", given)
    if properties := frontmatter.parse_or_empty(given):
        data = apply_edit(data, SetProperties(properties, [], in_text=True))
        given = given[frontmatter.body_start(given) :]
    return (apply_edit(data, Append(given.decode())) if given else data).decode()


def require_valid_properties(before: bytes, after: bytes) -> None:
    """Front matter that was invalid already does not stop other edits."""
    try:
        if before[: frontmatter.body_start(before)] != after[: frontmatter.body_start(after)]:
            frontmatter.parse(after)
    except frontmatter.InvalidFrontMatter as error:
        if frontmatter.is_sound(before):
            hint = "Put quotes around a value that has a colon or a bracket, or set it as a property."
            raise NotegateError("bad_argument", f"The front matter would not be valid YAML: {error}.", hint) from None
