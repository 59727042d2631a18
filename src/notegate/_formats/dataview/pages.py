"""Notes and list items as Dataview's values, with their implicit fields."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import Struct, structs

from notegate._base.names import leaf, lineage, nfc
from notegate._formats.bases.context import Context
from notegate._formats.bases.fields import FIELDS
from notegate._formats.bases.values import File, Link, link_of, link_to, links_in
from notegate._formats.dataview.times import Duration, iso_date, written_date
from notegate._formats.markdown.frontmatter import text_values
from notegate._formats.markdown.inline_fields import VALUE, fields_of_item, twin_name, typed_parts, unquoted
from notegate._formats.markdown.list_items import ListItem
from notegate._formats.markdown.task_settings import BLOCK_ID, day_in
from notegate._formats.markdown.tasks import fields_in

_TASK_DATES = {
    "created": ("created", "ctime", "cday"),
    "due": ("due", "duetime", "dueday"),
    "completion": ("completed", "completion", "comptime", "compday"),
    "start": ("start",),
    "scheduled": ("scheduled",),
}


class Record(Struct, eq=False, gc=False):
    """A row, or an item of a list. A name is looked for in `bound`, then in the item, then in the note."""

    file: File
    item: ListItem | None = None
    bound: dict[str, Any] | None = None  # by FLATTEN, GROUP BY and the parameters of a function
    has_note: bool = True

    def with_values(self, values: dict[str, Any]) -> "Record":
        return Record(self.file, self.item, self.bound | values if self.bound else values, self.has_note)


def value_of(kind: str, text: str, source: str) -> Any:
    if kind == "link":
        return structs.replace(link_of(text.lstrip("!")[2:-2], source), is_embed=text.startswith("!"))
    if kind == "number":
        return int(text) if text.isdigit() and len(text) < 16 else float(text)
    if kind == "duration":
        return Duration.parse(text)
    if kind == "date":
        return written_date(text) or text
    return text[0] in "Tt" if kind == "boolean" else unquoted(text)


def _inline(text: str, source: str) -> Any:
    values = [value_of(*part, source) for part in typed_parts(text)]
    values = [value.carried() if isinstance(value, Duration) else value for value in values]
    return values if len(values) > 1 else values[0] if values else text or None


def _front(value: Any, file: File) -> Any:
    if type(value) is not str:
        if type(value) is list:
            return [_front(item, file) for item in value]
        return {name: _front(item, file) for name, item in value.items()} if type(value) is dict else value
    if value[:1] not in "0123456789-[!" or not (found := VALUE.fullmatch(value)):
        return value
    kind = found.lastgroup or ""
    return value if kind == "number" and value not in file.facts.numerals else value_of(kind, found[kind], file.address)


def _as_in_yaml(value: Any, numerals: list[str]) -> Any:
    if type(value) is list:
        return [_as_in_yaml(item, numerals) for item in value]
    if type(value) is dict:
        return {name: _as_in_yaml(item, numerals) for name, item in value.items()}
    return value_of("number", value, "") if value in numerals else value


def tags_in(file: File) -> list[str]:
    return file.facts.spelt_tags or file.tags


def outlinks(file: File) -> list[Link]:
    """Embeds come last. To Obsidian, one in a property is only text."""
    links = links_in(file)
    embeds = [link for link in links if link.is_embed]
    return [link for link in links if not link.is_embed] + embeds[file.facts.front_embeds :]


def field_of_note(file: File, name: str, twins: list[str]) -> Any:
    """`twins` are the spellings that stand in for the name where the note lacks it."""
    front, inline = file.facts.properties, file.facts.fields
    if name not in inline and (name in front or not twins):
        return value if (value := front.get(name)) is None or value is True else _front(value, file)
    values = []
    for one in [name] if name in inline else twins:
        values += [_front(front[one], file)] if one in front else []
        values += [_inline(text, file.address) for text in inline.get(one, ())]
    return values if len(values) > 1 else values[0] if values else None


def fields_of_note(file: File) -> dict[str, Any]:
    names = list(file.facts.properties | file.facts.fields)
    twins: dict[str, list[str]] = {name: [] for name in names}
    for name in names:
        twins.setdefault(twin_name(name), []).append(name)
    return {name: field_of_note(file, name, own) for name, own in twins.items()} | {"file": file}


def _day(file: File) -> datetime | None:
    for name in (*file.facts.properties, *file.facts.fields):
        value = field_of_note(file, name, []) if name.lower() in ("date", "day") else None
        value = value[0] if isinstance(value, list) and value else value
        if isinstance(day := iso_date(day_in(value.written) or "") if isinstance(value, Link) else value, datetime):
            return day
    return iso_date(day_in(leaf(file.address)) or "")


def midnight(moment: datetime) -> datetime:
    return datetime(moment.year, moment.month, moment.day)


def _items(context: Context, file: File, *, only_tasks: bool) -> list[Record]:
    items = context.vault.list_items(file).values() if file.facts.tasks or not only_tasks else ()
    return [Record(file, item, None, False) for item in items if item.status or not only_tasks]


def linkers(context: Context, address: str) -> list[File]:
    """A note that links to a heading of its own is among them."""
    notes = [
        one
        for one in context.vault.backlinks(address)
        if one.address.endswith(".md")
        and (not one.facts.front_embeds or address in map(context.vault.resolve, outlinks(one)))
    ]
    own = context.vault.file_at(address)
    return [*notes, own] if own and own not in notes and not all(one.target for one in own.facts.mentions()) else notes


FILE_FIELDS: dict[str, Callable[[Context, File], Any]] = {
    **{name: FIELDS["file"][name] for name in ("size", "ctime", "mtime")},
    "path": lambda c, file: nfc(file.address),
    "folder": lambda c, file: nfc(file.address).rpartition("/")[0],
    "name": lambda c, file: nfc(file.title),
    "ext": lambda c, file: "md",
    "link": lambda c, file: link_to(file),
    "cday": lambda c, file: midnight(FIELDS["file"]["ctime"](c, file)),
    "mday": lambda c, file: midnight(FIELDS["file"]["mtime"](c, file)),
    "day": lambda c, file: _day(file),
    "aliases": lambda c, file: text_values(file.facts.properties, "aliases", "alias"),
    "frontmatter": lambda c, file: _as_in_yaml(file.facts.properties, file.facts.numerals),
    "etags": lambda c, file: ["#" + tag for tag in tags_in(file)],
    "tags": lambda c, file: list({"#" + level: None for tag in tags_in(file) for level in lineage(tag)[:0:-1]}),
    "outlinks": lambda c, file: outlinks(file),
    "inlinks": lambda c, file: list(map(link_to, linkers(c, file.address))),
    "lists": lambda c, file: _items(c, file, only_tasks=False),
    "tasks": lambda c, file: _items(c, file, only_tasks=True),
}


def _section(context: Context, file: File, item: ListItem) -> Link:
    return structs.replace(link_to(file), subpath="#" + item.section if item.section else "")


def _block_id(context: Context, file: File, item: ListItem) -> str | None:
    return found[0].strip().removeprefix("^") if (found := BLOCK_ID.search(item.text)) else None


def _item_link(context: Context, file: File, item: ListItem) -> Link:
    block = _block_id(context, file, item)
    return structs.replace(link_to(file), subpath="#^" + block) if block else _section(context, file, item)


def _children(context: Context, file: File, item: ListItem) -> list[Record]:
    return [Record(file, context.vault.list_items(file)[line], None, False) for line in item.children]


def _is_fully_completed(context: Context, file: File, item: ListItem) -> bool:
    children = (context.vault.list_items(file)[line] for line in item.children)
    return (item.status or "x") in "xX" and all(_is_fully_completed(context, file, child) for child in children)


def own_fields(file: File, item: ListItem) -> dict[str, Any]:
    """Those that are written in the item."""
    written: dict[str, list[Any]] = {}
    for field in fields_of_item(item):
        written.setdefault(field.name, []).append(_inline(field.value, file.address))
    for dated in fields_in(item.text):
        if not dated.is_bracketed and (name := dated.name.replace("completed", "completion")) in _TASK_DATES:
            written.setdefault(name, []).append(written_date(dated.value))
    fields = {name: values if len(values) > 1 else values[0] for name, values in written.items()}
    for name, spellings in _TASK_DATES.items() if item.status and written else ():
        with suppress(StopIteration):
            fields[name] = next(written[one][0] for one in spellings if one in written)
    return fields


ITEM_FIELDS: dict[str, Callable[[Context, File, ListItem], Any]] = {
    "text": lambda c, file, item: item.text,
    "symbol": lambda c, file, item: item.symbol,
    "line": lambda c, file, item: item.line,
    "lineCount": lambda c, file, item: max(item.lines) - item.line + 1,
    "path": lambda c, file, item: nfc(file.address),
    "tags": lambda c, file, item: ["#" + tag for tag in dict.fromkeys(item.tags)],
    "outlinks": lambda c, file, item: links_in(file, range(item.line + 1, max(item.lines) + 2)),
    "parent": lambda c, file, item: item.parent,
    "annotated": lambda c, file, item: bool(own_fields(file, item)),
    "link": _item_link,
    "blockId": _block_id,
    **dict.fromkeys(("section", "header"), _section),
    **dict.fromkeys(("children", "subtasks"), _children),
    **dict.fromkeys(("task", "real"), lambda c, file, item: item.status is not None),
}
TASK_FIELDS: dict[str, Callable[[Context, File, ListItem], Any]] = ITEM_FIELDS | {
    "status": lambda c, file, item: item.status,
    "checked": lambda c, file, item: item.status != " ",
    "completed": lambda c, file, item: item.status in ("x", "X"),
    "fullyCompleted": _is_fully_completed,
}
TASK_NAMES = {*TASK_FIELDS, *_TASK_DATES}  # on a task, these are its own and no properties of its note
