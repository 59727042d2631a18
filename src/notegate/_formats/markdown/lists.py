"""Properties that are lists: what a caller means by a value, and adding and dropping items."""

import json
import re
from contextlib import suppress
from typing import Any

from notegate._base.errors import NotegateError
from notegate._base.names import fold
from notegate._formats.markdown import frontmatter

TAG_KEYS = ("tags", "tag")
ALWAYS_LISTS = (*TAG_KEYS, "aliases", "alias", "cssclasses", "cssclass")
_MOST_ITEMS = 10_000
_TAG = re.compile(r"#?\[\[[^][]*\]\]|[^\s,]+")  # in Logseq, a link is one too


def as_meant(name: str, value: Any) -> Any:
    """Some clients send a list as JSON in a string. Stored like that, it would be one junk item."""
    if not (isinstance(value, str) and (text := value.strip()).startswith("[") and text.endswith("]")):
        return value
    items, is_list = None, fold(name) in ALWAYS_LISTS
    if is_list:
        items = frontmatter.parse_or_empty(f"---\nitems: {text}\n---".encode()).get("items")
    else:
        with suppress(ValueError, RecursionError):
            items = json.loads(text)
    is_flat = isinstance(items, list) and all(isinstance(item, str | int if is_list else str) for item in items)
    return items if is_flat and (items or is_list) else value


def with_items(name: str, value: Any, added: Any, dropped: Any) -> Any:
    """The value of a property with some items added and others dropped. It stays as it is if nothing changes."""
    old, gone = items_of(name, value), {_key(name, item) for item in items_of(name, as_meant(name, dropped))}
    new = [item for item in old if _key(name, item) not in gone]
    present = {_key(name, item) for item in new}
    for item in items_of(name, as_meant(name, added)):
        if (key := _key(name, item)) not in present:
            present.add(key)
            new.append(_tag(item) if fold(name) in TAG_KEYS else item)
    return value if new == old else new


def items_of(name: str, value: Any) -> list[Any]:
    if isinstance(value, dict) or (isinstance(value, list) and len(value) > _MOST_ITEMS):
        hint = 'Give items as in {"tags": ["a"]}, or replace the whole value with `set`.'
        raise NotegateError("bad_argument", f"{name!r} is not a list of at most {_MOST_ITEMS:,} items.", hint)
    if isinstance(value, str) and fold(name) in ALWAYS_LISTS:
        parts = _TAG.findall(value) if fold(name) in TAG_KEYS else value.split(",")
        return [part.strip() for part in parts if part.strip()]
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def _key(name: str, item: Any) -> str:
    return fold(str(item)).strip().lstrip("#" if fold(name) in TAG_KEYS else "")


def _tag(item: Any) -> str:
    tag = str(item).strip().lstrip("#") if isinstance(item, str | int) else ""
    if not tag or any(mark.isspace() or mark in ',#"[]{}' for mark in tag):
        raise NotegateError("bad_argument", f"{item!r} cannot be a tag.", "A tag is one word, such as to-read or a/b.")
    return tag
