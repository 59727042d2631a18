"""The fields of each kind of value, and of a row's task, link or source."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

from notegate._base.errors import did_you_mean
from notegate._base.names import ROOT, fold, leaf
from notegate._formats.bases.context import Context, Row
from notegate._formats.bases.dates import MILLISECONDS, length_in, parse_date
from notegate._formats.bases.values import (
    File,
    Link,
    Mismatch,
    Priority,
    Tag,
    described,
    kind_of,
    link_to,
    number_of,
    tags_of,
    text_of,
    typed,
)
from notegate._formats.markdown.tasks import DATE_SIGNS
from notegate._formats.parsed import Mention

Field = Callable[[Context, Any], Any]


def property_of(file: File, name: str) -> Any:
    """In any letter case, as Obsidian has it."""
    if name not in file.properties:
        name = next((other for other in file.properties if fold(other) == fold(name)), name)
    return typed_property(file, name, file.properties.get(name))


def typed_property(file: File, name: str, value: Any) -> Any:
    return tags_of(value) if name in ("tags", "Tags") else typed(value, file.address)


def properties_of(context: Context, file: File) -> dict[str, Any]:
    context.limits.step(len(file.properties))
    return {name: typed_property(file, name, value) for name, value in file.properties.items()}


def _time(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(max(seconds, 0))


def _extension(file: File) -> str:
    return leaf(file.address).rpartition(".")[2] if file.is_in_vault and "." in leaf(file.address) else ""


def _basename(file: File) -> str:
    return leaf(file.address).rsplit(".", 1)[0] if file.is_in_vault else file.title


def _links(context: Context, links: list[Link]) -> list[Link]:
    context.limits.step(len(links))
    return links


FIELDS: dict[str, dict[str, Field]] = {
    "file": {
        "id": lambda c, file: file.id,
        "name": lambda c, file: file.title,  # of a note, without `.md`
        "basename": lambda c, file: _basename(file),
        "fullname": lambda c, file: leaf(file.path),
        "path": lambda c, file: file.path,
        "folder": lambda c, file: file.folder or ROOT,
        "ext": lambda c, file: _extension(file),
        "size": lambda c, file: c.vault.stamp(file).size,
        "ctime": lambda c, file: _time(c.vault.stamp(file).created),
        "mtime": lambda c, file: _time(c.vault.modified(file)),
        "tags": lambda c, file: list(map(Tag, file.tags)),
        "links": lambda c, file: _links(c, c.vault.links(file)),
        "embeds": lambda c, file: _links(c, [link for link in c.vault.links(file) if link.is_embed]),
        "backlinks": lambda c, file: _links(c, list(map(link_to, c.vault.backlinks(file.address)))),
        "properties": properties_of,
        "file": lambda c, file: file,
    },
    "string": {"length": lambda c, text: len(text)},
    "list": {"length": lambda c, items: len(items)},
    "date": {
        **{
            name: partial(lambda part, c, moment: getattr(moment, part), name)
            for name in ("year", "month", "day", "hour", "minute", "second")
        },
        "millisecond": lambda c, moment: moment.microsecond // 1000,
    },
    "duration": {unit: partial(lambda unit, c, duration: length_in(unit, duration), unit) for unit in MILLISECONDS},
}


def field_of(context: Context, value: Any, name: str) -> Any:
    kind = kind_of(value)
    if kind == "object":
        return value.get(name)
    if field := FIELDS.get(kind, {}).get(name):
        return field(context, value)
    if kind == "file" and fold(name) in map(fold, context.vault.property_names()):
        return property_of(value, name)
    hint = did_you_mean(name, FIELDS.get(kind, ())) or ("Follow it first, with asFile()." if kind == "link" else "")
    raise Mismatch(f"{described(value)} has no field {name[:40]!r}", hint)


def item_of(context: Context, value: Any, key: Any) -> Any:
    if isinstance(value, list | str) and not isinstance(key, str):
        index = number_of(key)
        return value[int(index)] if -len(value) <= index < len(value) else None
    if kind_of(key) == "number" and not isinstance(value, dict):  # one value counts as a list of one
        return None if key else value
    return field_of(context, value, text_of(key))


def _task_date(name: str, context: Context, row: Row) -> datetime | None:
    return parse_date(day) if (day := getattr(row.item, name)) else None


def _linked(context: Context, row: Row) -> str | None:
    mention: Mention = row.item
    return context.vault.resolve(Link(mention.target, row.file.address))


def _is_resolved(context: Context, row: Row) -> bool:
    address = _linked(context, row)
    return address is not None and (not row.item.subpath or context.vault.has_subpath(address, row.item.subpath))


def _source_field(name: str, context: Context, row: Row) -> Any:
    if row.file.properties.get("id") == row.file.id:
        return typed_property(row.file, name, row.file.properties.get(name))
    own = property_of(row.file, "source")  # a search has notes among its rows, and they may have such a property
    return own.get(name) if isinstance(own, dict) else None


_SOURCE_FIELDS = (
    *("id", "kind", "title", "authors", "year", "venue", "doi", "url", "citeKey", "tags", "folder", "extraction"),
    *("entryType", "pageCount", "fields", "abstract", "volume", "pages"),
)
ROW_FIELDS: dict[str, dict[str, Field]] = {
    "task": {
        "text": lambda c, row: row.item.text,
        "status": lambda c, row: row.item.status,
        "done": lambda c, row: row.item.done,
        **{name: partial(_task_date, name) for name in DATE_SIGNS},
        "statusType": lambda c, row: row.item.status_type,
        "recurrence": lambda c, row: row.item.recurrence,
        "parent": lambda c, row: row.item.parent,
        "priority": lambda c, row: row.item.priority and Priority(row.item.priority),
        "tags": lambda c, row: list(map(Tag, row.item.tags)),
        "section": lambda c, row: row.item.section,
        "line": lambda c, row: row.item.line,
    },
    "link": {
        "target": lambda c, row: row.item.target + row.item.subpath,
        "resolved": _is_resolved,
        "line": lambda c, row: row.item.line,
        "text": lambda c, row: row.item.label or row.item.target + row.item.subpath,
        "embed": lambda c, row: row.item.is_embed,
        "file": lambda c, row: None if (address := _linked(c, row)) is None else c.vault.file_at(address),
    },
    "source": {
        **{name: partial(_source_field, name) for name in _SOURCE_FIELDS},
        "cites": lambda c, row: c.vault.cites(row.file),
        "citedBy": lambda c, row: c.vault.cited_by(row.file),
    },
}
