"""Dataview's functions. Each takes the `Values` first."""

import math
import re
from collections.abc import Callable
from datetime import datetime
from functools import partial, reduce
from typing import Any

from msgspec import structs

from notegate._base.names import nfc
from notegate._formats.bases import patterns
from notegate._formats.bases.calls import arity
from notegate._formats.bases.functions import METHODS
from notegate._formats.bases.values import Link, Mismatch, Regex
from notegate._formats.dataview import times
from notegate._formats.dataview.pages import FILE_FIELDS, midnight, value_of
from notegate._formats.dataview.values import KINDS, Values, display_of, is_truthy, subpath_of
from notegate._formats.markdown.inline_fields import VALUE
from notegate._formats.moment import format_moment

Function = Callable[..., Any]
_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_MARKUP = re.compile(r"\[\[(?:[^\[\]|]*+\|)?([^\[\]]*+)\]\]|\[([^\[\]]*+)\]\([^()]*+\)|\*\*?|__|~~|==|`")


def _parsed(kind: str, text: str) -> Any:
    found = VALUE.fullmatch(text) if kind != "date" or text == text.strip() else None
    value = value_of(kind, found[kind], "") if found and found[kind] else None
    return None if isinstance(value, str) else value


def date(v: Values, value: Any, pattern: str | None = None) -> datetime | None:
    if isinstance(value, Link):
        note = v.note(value)
        named = _parsed("date", value.label) or _parsed("date", value.target)
        return named or (FILE_FIELDS["day"](v.context, note) if note else None)
    if not isinstance(value, str):
        return value if isinstance(value, datetime) else None
    if pattern in ("x", "X"):
        return datetime.fromtimestamp(float(value) / (1000 if pattern == "x" else 1))
    if pattern:
        if moment := times.read_date(value, pattern, v.context.now):
            return moment
        raise Mismatch(f"{v.described(value)} is not in that format", "Check the format, in which HH is two digits.")
    return times.named_date(value, v.context.now) if value[:1].isalpha() else _parsed("date", value)


def _number(v: Values, value: Any) -> Any:
    return (found := _NUMBER.search(value)) and float(found[0]) if isinstance(value, str) else value


def _link(v: Values, target: str | Link, label: str | None = None, is_embed: bool = False) -> Link:
    link = target if isinstance(target, Link) else Link(target, v.context.this.address if v.context.this else "")
    return structs.replace(link, label=label or link.label, is_embed=is_embed or link.is_embed)


def _meta(v: Values, link: Any) -> dict[str, Any]:
    if not isinstance(link, Link):
        raise Mismatch(f"{v.described(link)} is not a link")
    kind = "block" if link.subpath.startswith("#^") else "header" if link.subpath else "file"
    fields = {"display": display_of(link) or None, "embed": link.is_embed, "path": nfc(v.path(link)), "type": kind}
    return fields | {"subpath": subpath_of(link).lstrip("#^") or None}


def _round(v: Values, number: float, digits: float | None = None) -> Any:
    if digits and digits > 0:
        return float(METHODS["number"]["toFixed"](v.context, number, min(int(digits), 20)))
    return METHODS["number"]["round"](v.context, number)


def _whole(how: Function) -> Function:
    return lambda v, number: float(how(number)) if math.isfinite(number) else number


def _contains(v: Values, whole: Any, part: Any, how: str = "") -> bool:
    if whole == []:
        return False
    if type(whole) is str and type(part) is str:
        v.limits.step(len(whole) >> 8)
        return part.lower() in whole.lower() if how == "in any case" else part in whole
    if type(whole) is list:
        v.limits.step(len(whole))
        return any(v.equals(item, part) if how == "exactly" else _contains(v, item, part, how) for item in whole)
    return part in v.fields(whole) if type(part) is str and KINDS[type(whole)] == "object" else v.equals(whole, part)


def _regex(v: Values, pattern: str) -> Regex:
    if pattern not in v.regexes:
        v.limits.step(1000)
        v.regexes[pattern] = patterns.compile_regex(f"/{pattern}/g")
    return v.regexes[pattern]


def _has_match(v: Values, pattern: str | None, text: str | None) -> bool:
    if pattern is None or text is None:
        return False
    return any(patterns.matches(v.limits, _regex(v, pattern), text))


def _regexmatch(v: Values, pattern: str | None, text: str | None) -> bool:
    """Dataview anchors a pattern only if it has no anchor of its own, and puts no brackets around it."""
    return _has_match(
        v, pattern if pattern is None or pattern[:1] == "^" or pattern[-1:] == "$" else f"^{pattern}$", text
    )


def _items(values: tuple[Any, ...]) -> list[Any]:
    """A list, or several arguments."""
    return values[0] if len(values) == 1 and type(values[0]) is list else list(values)


def _truths(values: tuple[Any, ...]) -> list[bool]:
    is_test = len(values) == 2 and type(values[0]) is list and callable(values[1])
    return list(map(is_truthy, map(values[1], values[0]) if is_test else _items(values)))


def _extreme(choose: Function, v: Values, items: list[Any], measure: Function = lambda item: item) -> Any:
    measured = [(item, v.key(value)) for item in items if (value := measure(item)) is not None]
    return choose(measured, key=lambda pair: pair[1])[0] if measured else next(iter(items), None)


def _reduce(v: Values, items: Any, how: str | Function) -> Any:
    if not isinstance(items, list):
        return items
    if not isinstance(how, str):  # a function is spared the nulls after the first item
        items = items[:1] + [item for item in items[1:] if item is not None]
    return reduce(v.operator(how) if isinstance(how, str) else how, items) if items else None


def _average(v: Values, items: Any) -> Any:
    total = _reduce(v, items, "+")
    return v.operator("/")(total, len(items)) if isinstance(items, list) and total is not None else total


def _sort(v: Values, items: Any, measure: Function = lambda item: item) -> Any:
    return sorted(items, key=lambda item: v.key(measure(item))) if isinstance(items, list) else items


def _flat(v: Values, items: list[Any], depth: float = 1) -> list[Any]:
    v.limits.step(len(items))
    return [
        one for item in items for one in (_flat(v, item, depth - 1) if type(item) is list and depth > 0 else [item])
    ]


def _join(v: Values, items: Any, separator: str | None = None) -> str:
    texts = list(map(v.text, items if isinstance(items, list) else [items]))
    return str(METHODS["list"]["join"](v.context, texts, ", " if separator is None else separator))


def _replace(v: Values, text: str, old: str, new: str) -> str:
    v.limits.require_fitting(text.count(old) * len(new))
    return text.replace(old, new) if old else new.join(text)


def _padding(v: Values, text: str, length: float, filler: str) -> str:
    v.limits.require_fitting(length * len(filler))
    return _substring(v, filler * int(length), 0, int(length) - _length(v, text))


def _substring(v: Values, text: str, start: float, end: float = math.inf) -> str:
    first, last = sorted(2 * int(max(0, min(place, 2 * len(text)))) for place in (start, end))
    return text.encode("utf-16-le", "replace")[first:last].decode("utf-16-le", "replace")


def _length(v: Values, value: Any) -> int:
    """As in JavaScript, most emoji count as two characters."""
    if type(value) is list:
        return len(value)
    if type(value) is str:
        return len(value) if value.isascii() else len(value.encode("utf-16-le", "replace")) // 2
    return len(v.fields(value) if KINDS[type(value)] == "object" else value or "")


def _truncate(v: Values, text: str, length: float, suffix: str = "...") -> str:
    return _substring(v, text, 0, kept) + suffix if _length(v, text) > (kept := length - len(suffix)) else text


def _display(v: Values, value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(_display(v, item) for item in value)
    return "" if value is None else v.label(value) if isinstance(value, Link) else _MARKUP.sub(r"\1\2", v.text(value))


def _dateformat(v: Values, moment: datetime, pattern: str) -> str:
    v.limits.require_fitting(30 * len(pattern))
    return format_moment(moment, times.moment_pattern(pattern))


# With the kinds of its first arguments. Null in one of those gives null, unless the kind is `any` or lists null.
# After a `*`, a list gives a list of results.
FUNCTIONS: dict[str, tuple[str, Function]] = {
    "object": ("", lambda v, *pairs: dict(zip(map(v.text, pairs[::2]), pairs[1::2], strict=True))),
    **dict.fromkeys(("list", "array"), ("", lambda v, *items: list(items))),
    "date": ("string|date|link* string", date),
    "dur": ("string|duration*", lambda v, value: _parsed("duration", value) if isinstance(value, str) else value),
    "number": ("string|number*", _number),
    "string": ("", lambda v, value: v.text(value)),
    "link": ("string|link* string|null* boolean", _link),
    "embed": ("link* boolean*", lambda v, link, is_embed=True: structs.replace(link, is_embed=is_embed)),
    "elink": ("string* string|null", lambda v, url, label=None: f"[{label or url}]({url})"),
    "typeof": ("", lambda v, value: KINDS[type(value)]),
    "meta": ("", _meta),
    "round": ("number* number|null", _round),
    "trunc": ("number*", _whole(math.trunc)),
    "floor": ("number*", _whole(math.floor)),
    "ceil": ("number*", _whole(math.ceil)),
    "min": ("", lambda v, *values: _extreme(min, v, _items(values))),
    "max": ("", lambda v, *values: _extreme(max, v, _items(values))),
    "minby": ("array function", lambda v, items, measure: _extreme(min, v, items, measure)),
    "maxby": ("array function", lambda v, items, measure: _extreme(max, v, items, measure)),
    "sum": ("", lambda v, items: _reduce(v, items, "+")),
    "product": ("", lambda v, items: _reduce(v, items, "*")),
    "reduce": ("array string|function", _reduce),
    "average": ("", _average),
    "contains": ("any any*", lambda v, whole, part: _contains(v, whole, part)),
    "icontains": ("any any*", lambda v, whole, part: _contains(v, whole, part, "in any case")),
    "econtains": ("any any*", lambda v, whole, part: _contains(v, whole, part, "exactly")),
    "containsword": (
        "string* string*",
        lambda v, text, word: _has_match(v, rf"\b{re.escape(word.lower())}\b", text.lower()),
    ),
    "extract": ("object*", lambda v, whole, *names: {v.text(name): v.member(whole, name) for name in names}),
    "sort": ("any function", _sort),
    "reverse": ("", lambda v, value: value[::-1] if isinstance(value, list | str) else value),
    "length": ("array|string|object|null", _length),
    "nonnull": ("", lambda v, *values: [item for item in _items(values) if item is not None]),
    "firstvalue": ("array", lambda v, items: next((item for item in items if item is not None), None)),
    "all": ("", lambda v, *values: all(_truths(values))),
    "any": ("", lambda v, *values: any(_truths(values))),
    "none": ("", lambda v, *values: not any(_truths(values))),
    "join": ("any string|null*", _join),
    "filter": ("array function", lambda v, items, test: [item for item in items if is_truthy(test(item))]),
    "map": ("array function", lambda v, items, change: list(map(change, items))),
    "unique": ("array", lambda v, items: list({v.key(item): item for item in items}.values())),
    "flat": ("array number", _flat),
    "slice": ("array number number", lambda v, items, start=0, end=1e15: items[int(start) : int(end)]),
    "regextest": ("string|null* string|null*", lambda v, pattern, text: _has_match(v, pattern, text)),
    "regexmatch": ("string|null* string|null*", _regexmatch),
    "regexreplace": (
        "string* string* string*",
        lambda v, text, pattern, new: patterns.replace(v.limits, text, _regex(v, pattern), new),
    ),
    "replace": ("string* string* string*", _replace),
    "lower": ("string*", lambda v, text: text.lower()),
    "upper": ("string*", lambda v, text: text.upper()),
    "split": (
        "string string number",
        lambda v, text, pattern, most=1e15: patterns.split(v.limits, text, _regex(v, pattern))[: int(most)],
    ),
    "startswith": ("string* string*", lambda v, text, start: text.startswith(start)),
    "endswith": ("string* string*", lambda v, text, end: text.endswith(end)),
    "padleft": ("string* number* string*", lambda v, text, length, fill=" ": _padding(v, text, length, fill) + text),
    "padright": ("string* number* string*", lambda v, text, length, fill=" ": text + _padding(v, text, length, fill)),
    "substring": ("string* number* number*", _substring),
    "truncate": ("string* number* string*", _truncate),
    "default": ("any* any*", lambda v, value, other: other if value is None else value),
    "ldefault": ("", lambda v, value, other: other if value is None else value),
    "display": ("", _display),
    "choice": ("any*", lambda v, condition, left, right: left if is_truthy(condition) else right),
    "striptime": ("date*", lambda v, moment: midnight(moment)),
    "localtime": ("date*", lambda v, moment: times.local(moment)),
    "dateformat": ("date* string", _dateformat),
    "durationformat": ("duration* string", lambda v, duration, pattern: times.format_duration(duration, pattern)),
}


def bound(v: Values, name: str, count: int) -> Function:
    """The function, for a call with this many arguments."""
    signature, function = FUNCTIONS[name]
    least, most = arity(function, 1)
    if not least <= count <= most:
        raise Mismatch(f"{name}() does not take {count} argument{'' if count == 1 else 's'}", "Correct the call.")
    words = signature.split()[:count]
    mapped = [n for n, word in enumerate(words) if word.endswith("*")]
    checked = [(n, word.rstrip("*").split("|")) for n, word in enumerate(words) if not word.startswith("any")]
    run, built = partial(function, v), v.limits.built

    def each(given: tuple[Any, ...], lists: list[int]) -> Any:
        v.limits.step(size := min(len(given[n]) for n in lists))
        return built([call(*(one[i] if n in lists else one for n, one in enumerate(given))) for i in range(size)])

    def call(*given: Any) -> Any:
        for position in mapped:
            if type(given[position]) is list:
                return each(given, [n for n in mapped if type(given[n]) is list])
        for n, kinds in checked:
            if KINDS[type(given[n])] not in kinds:
                if given[n] is None:
                    return None
                raise Mismatch(f"{name}() takes the type {' or '.join(kinds)} there, not {v.described(given[n])}")
        return result if type(result := run(*given)) is bool else built(result)

    return call
