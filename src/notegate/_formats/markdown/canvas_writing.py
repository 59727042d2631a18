"""Checking a canvas that a caller has written, and giving it back the cards that the caller was not shown."""

import json
import re
from collections.abc import Callable
from itertools import count
from typing import Any

from notegate._base.errors import NotegateError, clip
from notegate._formats.markdown.canvas import Canvas, Item, ends_of

_CONTENT = {"text": "text", "file": "file", "link": "url", "group": None}  # the field that each type of card needs
_SIDES = ("top", "right", "bottom", "left")


def require_valid(canvas: Canvas) -> None:
    """By JSON Canvas 1.0. Fields that it does not know are another program's, and are let through."""
    cards: set[str] = set()
    for part, items in canvas.items.items():
        ids: set[str] = cards if part == "nodes" else set()
        for number, item in enumerate(items, 1):
            own = item.fields.get("id")
            fault = _card_fault(item.fields) if part == "nodes" else _edge_fault(item.fields, cards)
            if not re.fullmatch(r"[1-6]|#(?:[0-9a-fA-F]{3}){1,2}", str(item.fields.get("color") or 1)):
                fault = 'needs a `color` such as "#ff0000", or "1" to "6"'
            if not isinstance(own, str) or not own or own in ids:
                fault = "needs an `id` of its own, as text"
            if fault:
                hint = 'A card is {"id": "a", "type": "text", "text": "…", "x": 0, "y": 0, "width": 250, "height": 60}.'
                raise NotegateError("bad_argument", f"The canvas is not valid: item {number} of {part} {fault}.", hint)
            ids.add(str(own))


def _card_fault(card: dict[str, Any]) -> str | None:
    kind = card.get("type")
    if not isinstance(kind, str) or kind not in _CONTENT:
        return "needs the `type` text, file, link or group"
    if (needed := _CONTENT[kind]) and not isinstance(card.get(needed), str):
        return f"needs `{needed}`, as text"
    sizes = ("x", "y", "width", "height")
    return next((f"needs `{key}`, as a whole number" for key in sizes if not _is_whole(card.get(key))), None)


def _is_whole(value: Any) -> bool:
    return type(value) in (int, float) and value % 1 == 0


def _edge_fault(edge: dict[str, Any], cards: set[str]) -> str | None:
    for end in ("from", "to"):
        if not isinstance(card := edge.get(f"{end}Node"), str) or card not in cards:
            return f"has the `{end}Node` {clip(repr(card), 100)}, which is no card's id"
        if edge.get(f"{end}Side", "top") not in _SIDES:
            return f"needs a `{end}Side` of {', '.join(_SIDES)}"
        if edge.get(f"{end}End", "none") not in ("none", "arrow"):
            return f"needs a `{end}End` of none or arrow"
    return None


def with_withheld(written: Canvas, stored: Canvas, shows: Callable[[str], bool]) -> bytes:
    """Each card and edge returns to its place in the order. An edge goes with the card at its other end."""
    withheld, items = stored.withheld(shows), {part: list(listed) for part, listed in written.items.items()}
    for part, positions in withheld.items():
        theirs = {str(stored.items[part][position].fields.get("id")) for position in positions}
        for clash in theirs & {item.fields["id"] for item in items[part]}:
            used = theirs | {item.fields["id"] for item in items[part]}
            fresh = next(name for number in count(2) if (name := f"{clash}-{number}") not in used)
            items[part] = [_renamed(item, ("id",), clash, fresh) for item in items[part]]
            if part == "nodes":
                items["edges"] = [_renamed(edge, ("fromNode", "toNode"), clash, fresh) for edge in items["edges"]]
    removed = {str(card.fields.get("id")) for card in stored.items["nodes"]}
    for part, positions in withheld.items():
        for position in sorted(positions):
            if not (part == "edges" and removed & ends_of(stored.items[part][position].fields)):
                items[part].insert(position, stored.items[part][position])
        removed -= {str(card.fields.get("id")) for card in items["nodes"]}
    return written.with_items(items)


def _renamed(item: Item, keys: tuple[str, ...], old: str, new: str) -> Item:
    fields = item.fields | {key: new for key in keys if item.fields.get(key) == old}
    return item if fields == item.fields else item._replace(fields=fields, text=json.dumps(fields, ensure_ascii=False))
