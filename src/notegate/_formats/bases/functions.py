"""The global functions, and the methods of each kind of value. Each takes the context first."""

import html
import math
import re
import statistics
from collections.abc import Callable
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from decimal import Context as Precision
from functools import partial
from typing import Any

from notegate._base.errors import did_you_mean
from notegate._base.names import ROOT, fold, is_within, nfc
from notegate._formats.bases import dates, patterns
from notegate._formats.bases.context import Context
from notegate._formats.bases.operators import duration_of, equals, identity
from notegate._formats.bases.values import (
    KINDS,
    File,
    Link,
    Mismatch,
    Regex,
    Tag,
    date_of,
    is_empty,
    is_truthy,
    items_of,
    kind_of,
    link_of,
    link_to,
    number_of,
    sort_key,
    tag_key,
    text_of,
)
from notegate._formats.moment import format_moment

Function = Callable[..., Any]
_WORD = re.compile(r"\S+")
_MOST_DIGITS = 100
_FORMAT_GROWTH = 20  # the token `x` gives 13 digits, and `LLL` more


def _given(function: Callable[[Any], Any]) -> Function:
    return lambda context, value: None if value is None else function(value)


def _flat(values: Any) -> list[Any]:
    return [item for value in values for item in (_flat(value) if type(value) is list else [value])]


def _as_link(value: Any) -> Link:
    return value if isinstance(value, Link) else link_to(value) if isinstance(value, File) else link_of(text_of(value))


def _link(context: Context, target: Any, label: Any = None) -> Link | None:
    if target is None:
        return None
    link = _as_link(target)
    return Link(link.target, link.source, link.subpath, text_of(label) or link.label, link.address)


def _file(context: Context, target: Any) -> File | None:
    address = None if target is None else context.vault.resolve(_as_link(target))
    return None if address is None else context.vault.file_at(address)


def _number(value: Any) -> float:
    return round(value.timestamp() * 1000) if isinstance(value, datetime) else number_of(value) + 0


def _extreme(choose: Function, values: Any) -> Any:
    items = [item if isinstance(item, datetime) else number_of(item) for item in _flat(values) if item is not None]
    return choose(items, key=sort_key, default=None)


def of_numbers(measure: Callable[[list[float]], float]) -> Function:
    def summarise(context: Context, items: list[Any]) -> float | None:
        numbers = [item for item in items if kind_of(item) in ("number", "duration") and math.isfinite(item)]
        return float(measure(list(map(float, numbers)))) if numbers else None

    return summarise


def _is_type(context: Context, value: Any, name: Any) -> bool:
    if (kind := fold(text_of(name)).replace("regexp", "regex")) not in KINDS.values():
        raise Mismatch(f"there is no type {kind[:40]!r}", did_you_mean(kind, KINDS.values()))
    return kind_of(value) == kind


def _whole(value: Any) -> int:
    return int(max(-1e15, min(number_of(value), 1e15)))


def _slice(context: Context, value: Any, start: Any, end: Any = None) -> Any:
    return value[_whole(start) : None if end is None else _whole(end)]


def _in_text(context: Context, text: str, part: Any) -> bool:
    context.limits.step(len(text) >> 8)
    return part is not None and fold(text_of(part)) in fold(text)


def _in_list(context: Context, items: list[Any], wanted: Any) -> bool:
    context.limits.step(len(items))
    if items and type(items[0]) is Tag and isinstance(wanted, str):  # a nested tag counts for those above it
        key = tag_key(wanted)
        is_near = key in fold("\n".join(map(text_of, items)))  # most notes fail this quick look
        return is_near and any((tag_key(text_of(tag)) + "/").startswith(key + "/") for tag in items)
    return any(map(partial(equals, context, wanted), items))


def _in_link(context: Context, link: Link, part: Any) -> bool:
    return equals(context, link, part) if isinstance(part, Link | File) else _in_text(context, link.written, part)


def _containing(holds: Function) -> dict[str, Function]:
    return {
        "contains": holds,
        "containsAll": lambda c, whole, first, *more: all(holds(c, whole, part) for part in _flat((first, *more))),
        "containsAny": lambda c, whole, first, *more: any(holds(c, whole, part) for part in _flat((first, *more))),
    }


def _repeat(context: Context, text: str, count: Any) -> str:
    context.limits.require_fitting(len(text) * _whole(count))
    return text * _whole(count)


def _replace(context: Context, text: str, pattern: Any, replacement: Any) -> str:
    new = text_of(replacement)
    if isinstance(pattern, Regex):
        return patterns.replace(context.limits, text, pattern, new)
    context.limits.require_fitting(text.count(text_of(pattern)) * len(new))
    return text.replace(text_of(pattern), new)


def _split(context: Context, text: str, separator: Any, count: Any = None) -> list[str]:
    if isinstance(separator, Regex):
        parts = patterns.split(context.limits, text, separator)
    else:
        parts = text.split(text_of(separator)) if text_of(separator) else list(text)
    return parts if count is None else parts[: _whole(count)]


def _join(context: Context, items: list[Any], separator: Any = ",") -> str:
    context.limits.require_fitting(len(items) * len(text_of(separator)))
    return text_of(separator).join(map(text_of, items))


def unique(context: Context, items: list[Any]) -> list[Any]:
    firsts: dict[Any, Any] = {}
    for item in items:
        firsts.setdefault(identity(context, item), item)
    return list(firsts.values())


def _rounded(number: float, how: Callable[[float], int], digits: Any = 0) -> float:
    scale = 10.0 ** max(-_MOST_DIGITS, min(_whole(digits), _MOST_DIGITS))
    return how(number * scale) / scale if math.isfinite(number * scale) else number


def _to_fixed(context: Context, number: float, digits: Any = 0) -> str:
    if not 0 <= _whole(digits) <= _MOST_DIGITS:
        raise Mismatch(f"toFixed takes 0 to {_MOST_DIGITS} digits")
    if not math.isfinite(number):
        return text_of(number)
    return f"{Decimal(number).quantize(Decimal(10) ** -_whole(digits), ROUND_HALF_UP, Precision(prec=500)):f}"


def _format(context: Context, moment: datetime, layout: Any) -> str:
    context.limits.require_fitting(_FORMAT_GROWTH * len(text_of(layout)))
    return format_moment(moment, text_of(layout))


def _has_link(context: Context, file: File | None, other: Any) -> bool:
    if file is None or other is None:
        return False
    if (address := context.vault.resolve(_as_link(other))) is None:
        return _in_list(context, context.vault.links(file), _as_link(other))
    return file in context.vault.backlinks(address)


def _has_tag(context: Context, file: File, first: Any, *more: Any) -> bool:
    if not file.tags:
        return False
    tags = fold("\n" + "/\n".join(file.tags) + "/")
    if not more and type(first) is str:
        return f"\n{tag_key(first)}/" in tags
    return any(f"\n{tag_key(text_of(tag))}/" in tags for tag in _flat((first, *more)))


def _in_folder(context: Context, file: File, folder: Any) -> bool:
    return folder is not None and is_within(fold(file.folder), fold(text_of(folder)).strip("/") or ROOT)


FUNCTIONS: dict[str, Function] = {
    "date": lambda c, value: None if is_empty(value) else date_of(value),
    "duration": _given(duration_of),
    "now": lambda c: c.now,
    "today": lambda c: dates.day_of(c.now),
    "number": _given(_number),
    "list": lambda c, value: items_of(value),
    "link": _link,
    "file": _file,
    "min": lambda c, first, *more: _extreme(min, (first, *more)),
    "max": lambda c, first, *more: _extreme(max, (first, *more)),
    "random": lambda c: c.random.random(),
    "escapeHTML": _given(lambda value: html.escape(text_of(value))),
    # Obsidian draws these. In a row they are what they were made from.
    **dict.fromkeys(("html", "image", "icon"), lambda c, value: value),
    # The first release of Bases wrote these, and files from then still have them.
    "not": lambda c, value: not is_truthy(value),
    "empty": lambda c, value: is_empty(value),
}
ON_ANYTHING: dict[str, Function] = {
    "isTruthy": lambda c, value: is_truthy(value),
    "isEmpty": lambda c, value: is_empty(value),
    "isType": _is_type,
    "toString": lambda c, value: text_of(value),
}
_ON_NUMBERS: dict[str, Function] = {
    "abs": lambda c, number: abs(number),
    "ceil": lambda c, number: _rounded(number, math.ceil),
    "floor": lambda c, number: _rounded(number, math.floor),
    "round": lambda c, number, digits=0: _rounded(number, lambda scaled: math.floor(scaled + 0.5), digits),
    "toFixed": _to_fixed,
}
METHODS: dict[str, dict[str, Function]] = {
    "string": {
        **_containing(_in_text),
        "startsWith": lambda c, text, start: start is not None and nfc(text).startswith(nfc(text_of(start))),
        "endsWith": lambda c, text, end: end is not None and nfc(text).endswith(nfc(text_of(end))),
        "lower": lambda c, text: text.lower(),
        "upper": lambda c, text: text.upper(),
        "title": lambda c, text: _WORD.sub(lambda word: word[0].capitalize(), text),
        "trim": lambda c, text: text.strip(),
        "repeat": _repeat,
        "reverse": lambda c, text: text[::-1],
        "slice": _slice,
        "split": _split,
        "replace": _replace,
    },
    "number": _ON_NUMBERS,
    "duration": _ON_NUMBERS,
    "date": {
        "date": lambda c, moment: dates.day_of(moment),
        "time": lambda c, moment: f"{moment:%H:%M:%S}",
        "format": _format,
        "relative": lambda c, moment: dates.relative(moment, c.now),
    },
    "list": {
        **_containing(_in_list),
        "join": _join,
        "flat": lambda c, items: _flat(items),
        "reverse": lambda c, items: items[::-1],
        "slice": _slice,
        "sort": lambda c, items: sorted(items, key=sort_key),
        "unique": unique,
        "min": lambda c, items: _extreme(min, items),
        "max": lambda c, items: _extreme(max, items),
        "sum": of_numbers(math.fsum),
        "mean": of_numbers(statistics.fmean),
        "median": of_numbers(statistics.median),
        "stddev": of_numbers(statistics.pstdev),
    },
    "link": {
        **_containing(_in_link),
        "asFile": _file,
        "linksTo": lambda c, link, other: _has_link(c, _file(c, link), other),
    },
    "file": {
        "asLink": lambda c, file, label=None: link_to(file, text_of(label)),
        "asFile": lambda c, file: file,
        "hasLink": _has_link,
        "hasProperty": lambda c, file, name: fold(text_of(name)) in map(fold, file.properties),
        "hasTag": _has_tag,
        "inFolder": _in_folder,
    },
    "object": {"keys": lambda c, fields: list(fields), "values": lambda c, fields: list(fields.values())},
    "regex": {
        "matches": lambda c, pattern, text: text is not None and any(patterns.matches(c.limits, pattern, text_of(text)))
    },
}
