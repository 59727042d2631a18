"""Dataview's `name:: value` fields in a note's text: reading them, and changing them as properties."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from notegate._base.errors import NotegateError, listing
from notegate._base.names import fold, nfc
from notegate._formats.markdown import frontmatter
from notegate._formats.markdown.list_items import ListItem, list_items
from notegate._formats.markdown.lists import ALWAYS_LISTS, TAG_KEYS, items_of, with_items
from notegate._formats.markdown.page import Page
from notegate._formats.markdown.splicing import newline_of, splice

LETTERS = r"\w\u0300-\u036f\u200d\ufe0f\u2190-\u2bff\U0001f000-\U0001faff"  # and emoji
_BRACKETS = re.compile(r"\\.|[\[\]()]")
_OPENING = re.compile(r"[\[(]\s*+([^\[\]()]*?)::")
_WHOLE_LINE = re.compile(rf"(?:[\s>]*+\d+[.)]\s)?\W*+([{LETTERS}\s/-]++)[*~`]*+\s*+::")
_CLOSING_MARKS = re.compile(r"(?:(?<!\s)\s*+)?(?:%%|-->|\||(?<=\s)\^[A-Za-z0-9-]+)\Z")
_SPAN = r"-?\d+(?:\.\d+)?\s*(?:(?:year|yr|month|mo|week|wk|day|hour|hr|minute|min|second|sec)s?|[wdhms])"
_ZONE = r"(?:Z|[+-]\d\d?(?::\d\d)?|\[[A-Za-z][A-Za-z0-9+/-]{0,40}\])"
VALUE = re.compile(
    rf"\s*+(?:(?P<date>\d{{4}}-\d\d(?:-\d\d(?:T\d\d(?::\d\d(?::\d\d(?:\.\d{{3}})?{_ZONE}?)?)?)?)?)"
    rf"|(?P<duration>{_SPAN}(?:\s*+,?\s*+{_SPAN})*+)"
    r'|(?P<quoted>"(?:[^"\\]|\\.)*+")|(?P<tag>#[^\s!-,.:-@\[-^`{-~]*+)|(?P<link>!?\[\[[^\[\]]*+\]\])'
    r"|(?P<boolean>[Tt]rue|[Ff]alse)|(?P<number>-?\d+(?:\.\d+)?))\s*+(?:,(?!\s*+\Z)|\Z)",
    re.ASCII,
)
_PAGE_PROPERTIES = re.compile(rb"[\r\n]*(- )?[^\s:]+::(?!\S)[^\r\n]*(?:\r?\n *[^\s:]+::[^\r\n]*)*")  # Logseq's
_LONGEST_LINE = 32_768  # Dataview skips longer ones
_ONLY_IN_FRONT_MATTER = ("ai", "alias", "aliases", "cssclass", "cssclasses")  # elsewhere they would do nothing
_OF_TASKS = ("due", "scheduled", "start", "created", "completion", "cancelled", "priority", "repeat", "id")

Span = tuple[int, int]


class Field(NamedTuple):
    name: str
    value: str
    name_at: Span
    value_at: Span
    whole: Span  # what goes when it is removed
    line: int = 0  # counted from 1


def twin_name(name: str) -> str:
    """Dataview also knows `Wake Up` as `wake-up`."""
    return re.sub(rf"[^{LETTERS}-]", "", "-".join(name.lower().split()))


def fields_in(line: str, *, may_fill_line: bool = True) -> list[Field]:
    """Those in brackets or, if there are none, the one that is the whole line. Places are in characters."""
    if "::" not in line or len(line) > _LONGEST_LINE:
        return []
    closings, unclosed = {}, {"]": list[int](), ")": list[int]()}
    for mark in _BRACKETS.finditer(line):
        if mark[0] in ("[", "("):
            unclosed["]" if mark[0] == "[" else ")"].append(mark.start())
        elif unclosed.get(mark[0]):
            closings[unclosed[mark[0]].pop()] = mark.start()
    places: list[tuple[re.Match[str], int, Span]] = []
    for found in _OPENING.finditer(line):
        if (end := closings.get(found.start())) and not (places and places[-1][2][1] >= found.start()):
            places.append((found, end, (found.start(), end + 1)))
    if not places and may_fill_line and (whole := _WHOLE_LINE.match(line)):
        places = [(whole, len(line), (0, len(line)))]
    fields = []
    for found, end, whole_at in places:
        name, value = found[1].rstrip(), line[found.end() : end].strip()
        start = line.index(value, found.end())
        name_at = found.start(1), found.start(1) + len(name)
        fields.append(Field(nfc(name), value, name_at, (start, start + len(value)), whole_at))
    return [field for field in fields if field.name]


def fields_of_item(item: ListItem) -> list[Field]:
    return fields_in(item.text.replace("\n", " "), may_fill_line=item.status is None)


def dataview_fields(page: Page, items: dict[int, ListItem]) -> dict[str, list[str]]:
    """The note's own, as Dataview finds them: those of plain list items first, and those in code too."""
    found = [field for item in items.values() if item.status is None for field in fields_of_item(item)]
    found += [field for _, _, line, item in _lines(page, items) if not item for field in fields_in(line)]
    fields: dict[str, list[str]] = {}
    for field in found:
        fields.setdefault(field.name, []).append(nfc(field.value.encode(errors="replace").decode()))
    return fields


def _lines(page: Page, items: dict[int, ListItem]) -> Iterator[tuple[int, int, str, ListItem | None]]:
    """The number, first byte, text and list item of each line that may hold a field."""
    owners, end = {line: item for item in items.values() for line in item.lines}, 0
    for number, raw in enumerate(page.data.splitlines(keepends=True)):
        start, end = max(end, page.body_start), end + len(raw)
        if b"::" in raw and start < end:
            yield number + 1, start, page.data[start:end].decode(errors="surrogateescape"), owners.get(number)


def located_fields(page: Page, items: dict[int, ListItem] | None = None, *, of_tasks: bool = False) -> list[Field]:
    """Those that count as properties, so none in code. Places are in bytes."""
    if b"::" not in page.data:
        return []
    located = []
    for number, offset, line, item in _lines(page, list_items(page) if items is None else items):
        is_task = item is not None and item.status is not None
        for field in fields_in(line, may_fill_line=not is_task) if of_tasks or not is_task else ():
            (start, end), whole, before = field.value_at, field.whole, line[: field.name_at[0]]
            if whole != (0, len(line)):
                whole = whole[0] - line[: whole[0]].endswith(" "), whole[1]
            elif (closing := _CLOSING_MARKS.search(line, start, end)) or "%%" in before or "<!--" in before:
                end = closing.start() if closing else end  # a comment, a table or a block id outlives the value
                whole = field.name_at[0], end
            places = (*field.name_at, start, end, *whole)
            at = [offset + len(line[:place].encode(errors="surrogateescape")) for place in places]
            if not page.in_code(at[0]) and not (is_task and fold(field.name) in _OF_TASKS):
                name, value = (nfc(page.data[a:b].decode(errors="replace")) for a, b in (at[:2], at[2:4]))
                located.append(Field(name, value, (at[0], at[1]), (at[2], at[3]), (at[4], at[5]), number))
    return located


def typed_parts(text: str) -> list[tuple[str, str]]:
    """The kind and spelling of each of the values that commas separate. Empty unless all have a type."""
    parts, position = [], 0
    while position < len(text):
        if not (found := VALUE.match(text, position)):
            return []
        parts.append((found.lastgroup or "", found[found.lastgroup or 0]))
        position = found.end()
    return parts


def unquoted(text: str) -> str:
    """A name, or a text without its quotes. Other backslashes stay, for regular expressions."""
    return nfc(re.sub(r'\\(["\\])', r"\1", text[1:-1]) if text.startswith('"') else str(text))


def _as_property(text: str) -> Any:
    parts = typed_parts(text)
    values = [frontmatter.plain_value(t) if kind in ("number", "boolean") else unquoted(t) for kind, t in parts]
    return values if len(values) > 1 else values[0] if values else text or None


def with_fields(properties: dict[str, Any], fields: list[Field]) -> dict[str, Any]:
    """A name that is there several times has a list of all its values."""
    names, merged = {fold(name): name for name in properties}, dict[str, list[Any]]()
    for field in fields:
        name, value = names.setdefault(fold(field.name), field.name), _as_property(field.value)
        values = merged.setdefault(name, [] if properties.get(name) in (None, value) else [properties[name]])
        values.append(items_of(name, value) if fold(name) in TAG_KEYS else value)
    for name, values in merged.items():
        flat = [item for value in values for item in (value if isinstance(value, list) else [value])]
        merged[name] = values[0] if len(values) == 1 else flat
    return properties | merged


# Changing them


def _written(name: str, value: Any, *, in_list: bool = False) -> str:
    if isinstance(value, list):
        return ", ".join(_written(name, item, in_list=len(value) > 1) for item in value)
    if isinstance(value, dict) or (isinstance(value, str) and len(value.splitlines()) > 1):
        raise _does_not_fit(name)
    if not isinstance(value, str):
        return "" if value is None else str(value).lower()
    if fold(name) in TAG_KEYS:
        return ", ".join("#" + tag.lstrip("#") for tag in items_of(name, value))
    is_plain = _as_property(value) == value == value.strip() and (
        typed_parts(value) or not in_list or fold(name) in ALWAYS_LISTS
    )
    return value if is_plain else '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _does_not_fit(name: str) -> NotegateError:
    message = f"{name!r} is a field in the note's text, and this value does not fit there."
    return NotegateError("bad_argument", message, "Give one line with matching brackets, or remove the field first.")


def _with_items(field: Field, added: Any, dropped: Any) -> str:
    """Plain words between commas stay plain, although Dataview takes them for one text."""
    parts = [text for _, text in typed_parts(field.value)]
    parts = items_of(field.name, field.value) if fold(field.name) in TAG_KEYS else parts
    spelt = parts or [part.strip() for part in field.value.split(",") if part.strip()]
    old = [_as_property(text) for text in spelt]
    new = with_items(field.name, old, added, dropped)
    needs_quotes = len(parts) == len(spelt) and len(new) > 1
    texts = (spelt[old.index(one)] if one in old else _written(field.name, one, in_list=needs_quotes) for one in new)
    return field.value if new == old else ", ".join(texts)


def _of_page(data: bytes, fields: list[Field]) -> list[Field]:
    """In Logseq, any further down belong to a block."""
    top = _PAGE_PROPERTIES.match(data, frontmatter.body_start(data))
    return [field for field in fields if field.name_at[0] < top.end()] if top else []


def with_page_properties(data: bytes, names: list[str]) -> bytes:
    """With an empty field, where Logseq keeps a page's properties, for each name that the page lacks."""
    fields = _of_page(data, located_fields(Page(data)))
    known = {name for field in fields for name in (fold(field.name), twin_name(field.name))}
    if not (new := [name for name in names if fold(name) not in known]):
        return data
    if odd := [name for name in new if not re.fullmatch(r"[^\W_][\w-]*", name)]:
        raise NotegateError("bad_argument", f"{odd[0]!r} cannot be a property in Logseq.", "Write it as in due-date.")
    lines, newline, start = [f"{name}::".encode() for name in new], newline_of(data), frontmatter.body_start(data)
    if top := _PAGE_PROPERTIES.match(data, start):
        indent = newline + (b"  " if top[1] else b"")
        return splice(data, [(top.end(), top.end(), indent + indent.join(lines))])
    return splice(data, [(start, start, newline.join(lines) + newline * (2 if data[start:] else 1))])


def change_fields(
    data: bytes, values: dict[str, Any], remove: list[str], add: dict[str, Any], drop: dict[str, Any], *, is_page: bool
) -> tuple[bytes, set[str]]:
    """With the names that are only in the text, and so need nothing more. A page is Logseq's."""
    page, done = Page(data), set()
    fields, in_front = located_fields(page), set(map(fold, page.properties))
    changes: dict[Field, str | None] = {}
    properties = _of_page(data, fields) if is_page else fields
    for name in dict.fromkeys([*values, *remove, *add, *drop]):
        own = [field for field in properties if fold(name) in (fold(field.name), twin_name(field.name))]
        if not own or (fold(name) in _ONLY_IN_FRONT_MATTER and not is_page):
            continue
        if fold(name) not in in_front:
            done.add(name)
        if name in remove:
            changes |= dict.fromkeys(own)
        elif name in values:
            each = values[name] if len(own) > 1 else [values[name]]
            if not isinstance(each, list) or len(each) != len(own):
                message = f"{name!r} is in the note's text on the lines {listing([str(f.line) for f in own], 10)}."
                raise NotegateError("conflict", message, "Give a list with a value for each, or use edit_note.")
            changes |= {field: _written(name, value) for field, value in zip(own, each, strict=True)}
        else:
            known = [item for field in own[:-1] for item in items_of(name, _as_property(field.value))]
            added = with_items(name, known, add.get(name), None)[len(known) :] if name in done else None
            changes |= {f: _with_items(f, added if f is own[-1] else None, drop.get(name)) for f in own}
    edited = splice(data, [_replacement(data, field, new) for field, new in changes.items() if new != field.value])
    if is_page and data.startswith(b"- ") and re.match(rb"  [^\s-]", edited):
        edited = b"-" + edited[1:]  # the first property took the bullet along
    if changes:
        expected = [(f.name, nfc(new)) for f in fields if (new := changes.get(f, f.value)) is not None]
        if (found := [field[:2] for field in located_fields(Page(edited))]) != expected:
            raise _does_not_fit(next((one[0] for one in expected if one not in found), next(iter(changes)).name))
    return edited, done


def _replacement(data: bytes, field: Field, new: str | None) -> tuple[int, int, bytes]:
    if new is None:
        return *field.whole, b""
    start, end = field.value_at
    if re.search(r"(?<!\\)\|", new) and data[data.rfind(b"\n", 0, start) + 1 : start].lstrip(b"> \t").startswith(b"|"):
        raise NotegateError("bad_argument", f"{field.name!r} is in a table, where | ends the cell.", "Write it as \\|.")
    if not field.value and data[start : start + 1] == b" ":
        start = end = start + 1
    return start, end, (new if field.value or data[start - 1 : start] == b" " else " " + new).encode()
