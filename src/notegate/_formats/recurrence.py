"""The day on which a task comes round again, from the English rules of the Tasks plugin."""

import re
from collections import defaultdict
from datetime import date, datetime, time
from typing import Any

from dateutil import rrule
from dateutil.relativedelta import relativedelta

from notegate._formats.moment import DAYS, MONTHS

_RULE = re.compile(r"every (?:([1-9]\d{0,3}) )?(?:(day|week|month|year)s?\b)?(.*)")
_WORD = re.compile(r"(?:([1-9]\d?)(?:st|nd|rd|th)|(first|second|third))\b( last\b)?|\w+")
_FREQUENCIES: dict[str, Any] = {"day": rrule.DAILY, "week": rrule.WEEKLY, "month": rrule.MONTHLY, "year": rrule.YEARLY}
_WEEKDAYS = {name[:size].lower(): (n - 1) % 7 for n, name in enumerate(DAYS) for size in (2, 3, 4, 5, 9)}
_MONTHS = {name[:size].lower(): n for n, name in enumerate(MONTHS, 1) for size in (3, 4, 9)}


def next_day(rule: str, after: date) -> date | None:
    """The first day after this one, counting from it. None if the rule, in lower case, is not understood."""
    if not (match := _RULE.fullmatch(rule)) or (parts := _parts(match[3])) is None:
        return None
    unit: Any = match[2] or ("year" if "bymonth" in parts else "week" if "byweekday" in parts else None)
    interval, start = int(match[1] or 1), datetime.combine(after, time())
    if unit is None or (unit in ("day", "week") and "bymonthday" in parts):
        return None
    try:
        if not parts:  # 31 January is followed by the last of February, which a rule would skip
            step: Any = {unit + "s": interval}
            return after + relativedelta(**step)
        found = rrule.rrule(_FREQUENCIES[unit], start, interval, **parts).after(start)
    except (ValueError, OverflowError, IndexError):  # past the calendar's end, or the 9th Friday of a month
        return None
    return found.date() if found else None


def _parts(text: str) -> dict[str, Any] | None:
    """Of `on the 2nd last Friday` or `April and December on the 1st and 24th`."""
    parts = defaultdict[str, list[Any]](list)
    nth = None  # a number that the next word may count, or else a day of the month
    for found in _WORD.finditer(text + " and"):
        word = found[0]
        if (weekday := _WEEKDAYS.get(word.removesuffix("s"))) is not None:
            parts["byweekday"].append(rrule.weekday(weekday, nth))
        elif nth:
            parts["bymonthday"].append(nth)
        nth = None
        if found[1] or found[2]:
            nth = int(found[1] or ("first", "second", "third").index(found[2]) + 1) * (-1 if found[3] else 1)
        elif word == "last":
            nth = -1
        elif word in _MONTHS:
            parts["bymonth"].append(_MONTHS[word])
        elif word in ("weekday", "weekdays") and "bymonthday" not in parts:
            parts["byweekday"] += range(5)
        elif weekday is None and word not in ("on", "in", "the", "and", "or", "day", "days"):
            return None
    return dict(parts)
