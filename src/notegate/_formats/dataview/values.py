"""How Dataview reads into, orders, prints and combines values. Unlike Bases, it converts nothing unasked."""

import math
import operator
import re
from collections.abc import Callable
from datetime import datetime
from functools import cached_property, lru_cache
from types import FunctionType
from typing import Any

from notegate._base.errors import clip
from notegate._base.names import leaf, normalized
from notegate._formats.bases import values as bases
from notegate._formats.bases.context import Context
from notegate._formats.bases.values import File, Link, Mismatch, Regex
from notegate._formats.dataview import pages, times
from notegate._formats.dataview.pages import FILE_FIELDS, ITEM_FIELDS, TASK_FIELDS, Record
from notegate._formats.dataview.times import UNITS, Duration, local
from notegate._formats.markdown.inline_fields import LETTERS, twin_name
from notegate._formats.moment import format_moment

KINDS: dict[type, str] = {
    type(None): "null",
    bool: "boolean",
    str: "string",
    list: "array",
    datetime: "date",
    Duration: "duration",
    int: "number",
    float: "number",
    Link: "link",
    FunctionType: "function",
    **dict.fromkeys((dict, File, Record), "object"),
}
DATE_FIELDS: dict[str, Callable[[datetime], int]] = {
    **{name: operator.attrgetter(name) for name in ("year", "month", "day", "hour", "minute", "second")},
    "millisecond": lambda moment: moment.microsecond // 1000,
    "weekyear": lambda moment: moment.isocalendar().week,
    "week": lambda moment: moment.day // 7 + 1,
    "weekday": datetime.isoweekday,
}
_ON_NUMBERS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a / b if b else a * math.inf,
    "%": lambda a, b: math.fmod(a, b) if b else math.nan,
}
_SHORT = 200
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def is_truthy(value: Any) -> bool:
    return bool(value) and (type(value) is not Duration or value.total() != 0)


def subpath_of(link: Link) -> str:
    """With its `#`. A heading loses its punctuation."""
    is_heading = link.subpath and not link.subpath.startswith("#^")
    return "#" + " ".join(re.findall(rf"[{LETTERS}-]+", link.subpath)) if is_heading else link.subpath


def display_of(link: Link) -> str:
    """Obsidian gives each link that it finds in a note a label, such as `Note > Heading`."""
    if link.label or not link.is_mention:
        return link.label
    return " > ".join(filter(None, (link.target + link.subpath).split("#")))


def _text_key(text: str) -> tuple[str, str, str]:
    return "string", bases.collated(text), (text if text.isascii() else normalized("NFD", text)).swapcase()


_short_text_key = lru_cache(30_000)(_text_key)  # names and tags come again in every query


class Values:
    """What needs the vault, such as following a link, or counts against the limits."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.limits = context.limits
        self.regexes: dict[str, Regex] = {}
        self.has_rounded_months = False
        self.split_ties: set[type] = set()

    @cached_property
    def twins(self) -> dict[str, list[str]]:
        """By each name that some note answers to, its other spellings."""
        names = sorted(self.context.vault.field_names())
        twins: dict[str, list[str]] = {name: [] for name in names}
        for name in names:
            if (twin := twin_name(name)) != name:
                twins.setdefault(twin, []).append(name)
        return twins

    @cached_property
    def _date_formats(self) -> list[str]:
        day, time = self.context.vault.dataview_formats()
        return [times.moment_pattern(one) for one in (day or "MMMM dd, yyyy", time or "h:mm a - MMMM dd, yyyy")]

    def path(self, link: Link) -> str:
        link.address = link.address or self.context.vault.resolve(link)
        return link.address or link.target

    def note(self, link: Link) -> File | None:
        path = self.path(link)
        return self.context.vault.file_at(path) if path.endswith(".md") else None

    def named(self, record: Record, name: str) -> Any:
        if record.bound and name in record.bound:
            return self.limits.reused(record.bound[name])
        if item := record.item:
            if field := (TASK_FIELDS if item.status else ITEM_FIELDS).get(name):
                return field(self.context, record.file, item)
            if name in (own := pages.own_fields(record.file, item)):
                return own[name]
        if not record.has_note:
            return None
        return record.file if name == "file" else pages.field_of_note(record.file, name, self.twins.get(name, []))

    def fields(self, value: dict[str, Any] | File | Record) -> dict[str, Any]:
        """All that an object has."""
        self.limits.step(50)
        if isinstance(value, dict):
            return value
        if isinstance(value, File):
            return {name: one for name in FILE_FIELDS if (one := self.member(value, name)) is not None}
        fields = pages.fields_of_note(value.file) if value.has_note else {}
        if item := value.item:
            names = (name for name in (TASK_FIELDS if item.status else ITEM_FIELDS) if name != "subtasks")
            fields |= pages.own_fields(value.file, item) | {name: self.named(value, name) for name in names}
        return fields | (value.bound or {})

    def member(self, value: Any, key: Any) -> Any:
        self.limits.step()
        if value is None or key is None:
            return None
        if isinstance(value, list | str) and KINDS[type(key)] == "number":
            return value[int(key)] if 0 <= key < len(value) and key == int(key) else None
        if KINDS[type(value)] in ("number", "boolean") and KINDS[type(key)] in ("string", "number"):
            return None
        if type(key) is str:
            match value:
                case Record():
                    return self.named(value, key)
                case File() if key != "starred":
                    return FILE_FIELDS[key](self.context, value) if key in FILE_FIELDS else None
                case dict():
                    return value.get(key)
                case Link():
                    return self.named(Record(note), key) if (note := self.note(value)) else None
                case list():
                    return [self.member(item, key) for item in value if type(item) is not str]
                case datetime():
                    return DATE_FIELDS[key](value) if key in DATE_FIELDS else None
                case Duration():
                    self.has_rounded_months |= any(value.parts[:2]) and not key.startswith(("year", "month"))
                    return value.total(unit) if (unit := key.removesuffix("s") + "s") in UNITS else None
        raise Mismatch(f"{self.described(value)} has no field {clip(self.text(key), 40)!r} that is supported")

    def key(self, value: Any) -> tuple[Any, ...]:
        """Everything is ordered: null first, then by the name of its type."""
        kind = KINDS[type(value)]
        if kind == "string":
            if len(value) < _SHORT:
                return _short_text_key(value)
            self.limits.step(len(value) >> 6)
            return _text_key(value)
        if kind == "date" and value.tzinfo:
            return kind, local(value), value.utcoffset()
        if kind in ("number", "date", "boolean"):
            return kind, value if value == value else math.inf  # 0 / 0 is more than any number
        self.limits.step()
        if kind == "object":
            if isinstance(value, dict):
                return kind, (), *sorted((name, self.key(item)) for name, item in value.items())
            file, item, bound = (
                (value, None, None) if isinstance(value, File) else (value.file, value.item, value.bound)
            )
            return kind, self.key(file.address), item.line if item else -1, self.key(bound)
        if kind == "link":
            return kind, self.key(self.path(value)), subpath_of(value)
        if kind == "array":
            return kind, *map(self.key, value)
        return (kind, value.total()) if kind == "duration" else ("",)

    def equals(self, left: Any, right: Any) -> bool:
        if type(left) is type(right) is str:
            return left == right
        kind = KINDS[type(left)]
        if kind != KINDS[type(right)]:
            return False
        if kind == "link":
            return self.path(left) == self.path(right) and subpath_of(left) == subpath_of(right)
        if kind in ("duration", "date"):
            return bool(operator.eq(*self._ranks(left, right)))
        return self.key(left) == self.key(right) if kind in ("array", "object") else bool(left == right)

    def _ranks(self, left: Any, right: Any) -> tuple[Any, Any]:
        """Of two equal durations in other units, or two equal times in other zones, the left one is more."""
        ranks = self.key(left), self.key(right)
        is_tie = (kind := type(left)) in (Duration, datetime) and ranks[0][:2] == ranks[1][:2]
        if is_tie and (left != right if kind is Duration else left.tzinfo != right.tzinfo):
            self.split_ties.add(kind)
            return 1, 0
        return ranks

    def text(self, value: Any, *, is_nested: bool = False, is_shown: bool = False) -> str:
        """A time is in its own zone, except where it is shown as a result."""
        self.limits.step()
        match KINDS[type(value)]:
            case "null":
                return "\\-"
            case "array":
                texts = (self.text(item, is_nested=True, is_shown=is_shown) for item in value)
                items = self.limits.built(", ".join(texts))
                return f"[{items}]" if is_nested else items
            case "object":
                fields = self.fields(value).items()
                pairs = (f"{name}: {self.text(item, is_nested=True, is_shown=is_shown)}" for name, item in fields)
                return self.limits.built("{ " + ", ".join(pairs) + " }")
            case "date":
                pattern = self._date_formats[any((value.hour, value.minute, value.second))]
                return format_moment(local(value) if is_shown else value, pattern)
            case "link":
                return f"{'!' if value.is_embed else ''}[[{self.path(value)}{subpath_of(value)}|{self.label(value)}]]"
            case "duration" | "function":
                return str(value) if isinstance(value, Duration) else "<function>"
        return bases.text_of(value)

    def label(self, link: Link) -> str:
        within = " > " + subpath_of(link).lstrip("#^") if link.subpath else ""
        return display_of(link) or leaf(self.path(link)).removesuffix(".md") + within

    def described(self, value: Any) -> str:
        kind = KINDS[type(value)]
        return kind if kind in ("null", "object", "array") else f"the {kind} {clip(self.text(value), 40)!r}"

    def plain(self, value: Any) -> Any:
        """As JSON, in the forms that a query in Bases has."""
        match KINDS[type(value)]:
            case "array":
                return self.limits.built(list(map(self.plain, value)))
            case "object":
                return self.limits.built({name: self.plain(item) for name, item in self.fields(value).items()})
            case "link":
                return Link(self.path(value).removesuffix(".md"), "", value.subpath, value.label).written
            case "date":
                return local(value).isoformat(timespec="seconds").removesuffix("T00:00:00")
            case "duration":
                return bases.plain(float(value.total()))
            case "function":
                return self.text(value)
        return bases.plain(value)

    def operator(self, sign: str) -> Callable[[Any, Any], Any]:
        if sign in ("=", "!="):
            return self.equals if sign == "=" else lambda a, b: not self.equals(a, b)
        if holds := _COMPARISONS.get(sign):
            return self._comparison(holds)
        if sign in ("and", "&", "or", "|"):
            join = operator.and_ if sign in ("and", "&") else operator.or_
            return lambda a, b: join(is_truthy(a), is_truthy(b))
        return lambda a, b: self._calculated(a, sign, b)

    def _comparison(self, holds: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        """The usual cases come first, for speed."""

        def compared(a: Any, b: Any) -> Any:
            if a is None or b is None:
                return holds(a is not None, b is not None)
            if (kind := type(a)) is type(b):
                if kind is str and len(a) + len(b) < _SHORT:
                    return holds(_short_text_key(a), _short_text_key(b))
                if (kind in (int, float) and a == a) or (kind is datetime and a.tzinfo is b.tzinfo):
                    return holds(a, b)
            return holds(*self._ranks(a, b))

        return compared

    def _calculated(self, a: Any, sign: str, b: Any) -> Any:
        direction = 1 if sign == "+" else -1
        match KINDS[type(a)], sign, KINDS[type(b)]:
            case "number", "+" | "-" | "*" | "/" | "%", "number":
                return _ON_NUMBERS[sign](float(a), b)
            case ("string", "+", _) | (_, "+", "string"):
                return self.limits.built(self.text(a) + self.text(b))
            case ("number", "*", "string" | "duration") | ("duration", "+", "date"):
                return self._calculated(b, sign, a)
            case "string", "*", "number":
                self.limits.require_fitting(len(a) * b)
                return self.limits.built(a * int(b))
            case "date", "-", "date":
                return times.difference(a, b)
            case "date", "+" | "-", "duration":
                return times.shifted(a, b, direction)
            case "duration", "+" | "-", "duration":
                return Duration(tuple(map(_ON_NUMBERS[sign], a.parts, b.parts))).carried()
            case "duration", "*" | "/", "number":
                return Duration(tuple(_ON_NUMBERS[sign](part, b) for part in a.parts)).carried()
            case "array", "+", "array":
                return self.limits.built(a + b)
            case "object", "+", "object":
                return self.fields(a) | self.fields(b)
            case ("null", _, "null") | ("date", "+" | "-", "null") | ("null", "+" | "-", "date"):
                return None
        hint = "Give a missing value one with default(x, 0), or leave its rows out with an earlier WHERE."
        raise Mismatch(f"{sign} does not work on {self.described(a)} and {self.described(b)}", hint)
