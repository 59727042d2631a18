"""The day on which a task comes round again, from the English rules of the Tasks plugin.

The plugin reads a rule as far as it can and drops the rest. Here every word must be understood.
"""

import re
from collections import defaultdict
from datetime import date, datetime, time
from typing import Any

from dateutil import parser, rrule
from dateutil.relativedelta import relativedelta

from notegate._formats.moment import COUNTS, DAYS, MONTHS

_FREQUENCIES: dict[str, Any] = {"day": rrule.DAILY, "week": rrule.WEEKLY, "month": rrule.MONTHLY, "year": rrule.YEARLY}
_OTHER_UNITS = {"fortnight": (2, "week"), "weekend": (1, "week"), "quarter": (3, "month")}
_MINUTES = {"minute": 1, "hour": 60}
_INTERVALS = {word: n for n, word in enumerate(COUNTS, 1)} | {"other": 2}
_ORDINALS = {word: n for n, word in enumerate(("first", "second", "third", "fourth", "fifth"), 1)}
_WEEKDAYS = {name[:size].lower(): (n - 1) % 7 for n, name in enumerate(DAYS) for size in (2, 3, 4, 5, 9)}
_MONTHS = {name[:size].lower(): n for n, name in enumerate(MONTHS, 1) for size in (3, 4, 9)}
_UNIT = "|".join([*_FREQUENCIES, *_OTHER_UNITS, *_MINUTES])
_RULE = re.compile(
    rf"every ?(?:(?P<interval>[1-9]\d{{0,3}}(?!\d|st|nd|rd|th)|{'|'.join(_INTERVALS)}) ?)?(?:(?P<unit>{_UNIT})s?\b)?"
    r"(?P<days>.*?)(?: at \d[\d, ]*(?:[ap]m|and [\d, ]*)*)?"  # tasks have no time of day
    r"(?: for (?P<count>\d{1,9})(?: times?)?| (?:un)?till? (?P<until>.{1,30}))?"
)
_WORD = re.compile(rf"(?:([1-9]\d?)(?:st|nd|rd|th)?|({'|'.join(_ORDINALS)}))\b( last\b)?|week ([1-9]\d?)\b|\w+")
_LONGEST_RULE = 300


def next_day(rule: str, after: date) -> date | None:
    """The first day after this one, counting from it. None if the rule, in lower case, gives none."""
    if len(rule) > _LONGEST_RULE or not (match := _RULE.fullmatch(rule)) or (parts := _parts(match["days"])) is None:
        return None
    try:
        interval = _INTERVALS.get(match["interval"]) or int(match["interval"] or 1)
        found = _following(datetime.combine(after, time()), interval, match["unit"], parts)
        last = parser.parse(match["until"], default=found, ignoretz=True) if match["until"] else datetime.max
    except (ValueError, OverflowError, IndexError):  # past the calendar's end, or the 9th Friday of a month
        return None
    # The plugin never counts a series down.
    return found.date() if found and found <= last and int(match["count"] or 2) > 1 else None


def _following(start: datetime, interval: int, unit: str | None, parts: dict[str, Any]) -> datetime | None:
    if unit in _MINUTES:
        interval, unit = max(interval * _MINUTES[unit] // (24 * 60), 1), "day"
    elif unit in _OTHER_UNITS:
        interval, unit = interval * _OTHER_UNITS[unit][0], _OTHER_UNITS[unit][1]
    if not parts:  # 31 January is followed by the last of February, which a rule would skip
        step: Any = {f"{unit}s": interval}
        return start + relativedelta(**step) if unit else None
    is_of_month = "bymonthday" in parts or "bysetpos" in parts
    if unit is None:
        is_of_month |= any(weekday.n for weekday in parts.get("byweekday", ()))
        unit = "year" if "bymonth" in parts else "month" if is_of_month else "week"
    elif unit in ("day", "week") and is_of_month:  # a search day by day for 30 February would take minutes
        if interval > 1:
            return None
        unit = "month"
    return rrule.rrule(_FREQUENCIES[unit], start, interval, **parts).after(start)


def _parts(text: str) -> dict[str, Any] | None:
    """Of `on the 2nd last Friday` or `April and December on the 1st and 24th`."""
    parts = defaultdict[str, list[Any]](list)
    numbers: list[int] = []  # they count the weekday that follows them, or else are days of the month
    for found in _WORD.finditer(text):
        word = found[0].removesuffix("s")
        if found[1] or found[2] or word == "last":
            numbers.append(-1 if word == "last" else int(found[1] or _ORDINALS[found[2]]) * (-1 if found[3] else 1))
        elif word in _WEEKDAYS:
            weekday = rrule.weekday(_WEEKDAYS[word])
            parts["byweekday"] += list(map(weekday, numbers)) or [weekday]
            numbers = []
        elif word == "weekday":
            parts["byweekday"] += rrule.weekdays[:5]
            parts["bysetpos"] += numbers
            numbers = []
        elif word == "day":
            parts["bymonthday"] += numbers
            numbers = []
        elif found[4] or word in _MONTHS:
            parts["byweekno" if found[4] else "bymonth"].append(int(found[4] or _MONTHS[word]))
        elif word not in ("on", "in", "of", "the", "and", "or"):
            return None
    parts["bymonthday"] += numbers
    return {name: values for name, values in parts.items() if values}


def as_in_plugin(rule: str) -> str | None:
    """The words by which the plugin's queries know a rule. None if it takes the task for one that does not repeat."""
    starts = "|".join(["day", "hour", "minute", "year", *_WEEKDAYS, *_MONTHS])
    if not (match := re.fullmatch(rf"every *([1-9]\d{{0,8}})? *((?:{starts}).*)", rule, re.IGNORECASE)):
        return None
    every, rest = int(match[1] or 1) > 1, match[2].lower()
    if rest.split()[0].rstrip(",s") in _WEEKDAYS:
        rest = f"week{'s' * every} on {rest}"
    names = {word: DAYS[(n + 1) % 7] for word, n in _WEEKDAYS.items()} | {w: MONTHS[n - 1] for w, n in _MONTHS.items()}
    return f"every {f'{match[1]} ' * every}" + re.sub(r"\w+", lambda word: names.get(word[0], word[0]), rest)
