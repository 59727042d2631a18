"""Dates and durations. A date is a time on the user's own clock, with no zone."""

import calendar
import re
from datetime import datetime, timedelta

DAY = 86_400_000
_MONTH = DAY * 146097 / 4800  # the average, as in Moment.js
MILLISECONDS = {
    "years": 12 * _MONTH,
    "months": _MONTH,
    "weeks": 7 * DAY,
    "days": DAY,
    "hours": 3_600_000,
    "minutes": 60_000,
    "seconds": 1000,
    "milliseconds": 1,
}
_LETTERS = dict(zip(("y", "M", "w", "d", "h", "m", "s", "ms"), MILLISECONDS, strict=True))
_DATE = re.compile(
    r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ](\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?", re.ASCII
)
_SPAN = re.compile(r"\s*([+-]?\d{1,15}(?:\.\d{1,15})?) ?([A-Za-z]+)[\s,]*")
# Moment.js moves on to the next unit at these counts.
_RELATIVE = [("minute", 45), ("hour", 22), ("day", 26), ("month", 11), ("year", float("inf"))]


class Day(datetime):
    """A date without a time."""


class Duration(float):
    """As a number, its milliseconds. Added to a date, its whole months follow the calendar."""

    months: float = 0
    between: tuple[datetime, datetime] | None = None

    @classmethod
    def of(cls, milliseconds: float, months: float = 0) -> "Duration":
        duration = cls(milliseconds)
        duration.months = months
        return duration


def day_of(moment: datetime) -> Day:
    return Day(moment.year, moment.month, moment.day)


def parse_date(text: str) -> datetime | None:
    if not (match := _DATE.fullmatch(text)):
        return None
    year, month, day, hour, rest, zone = match.groups()
    try:
        if hour is None:
            return Day(int(year), int(month), int(day))
        moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}{rest}{zone or ''}")
        return moment.astimezone().replace(tzinfo=None) if zone else moment
    except (ValueError, OverflowError, OSError):
        return None


def parse_duration(text: str) -> Duration | None:
    """Such as `1M`, `2 weeks` or `1h 30m`."""
    milliseconds, months, position = 0.0, 0.0, 0
    while position < 200 and (match := _SPAN.match(text, position)):
        unit = _LETTERS.get(match[2]) or _LETTERS.get(match[2].lower()) or match[2].lower().removesuffix("s") + "s"
        if unit not in MILLISECONDS:
            return None
        milliseconds += float(match[1]) * MILLISECONDS[unit]
        months += float(match[1]) * {"years": 12, "months": 1}.get(unit, 0)
        position = match.end()
    return Duration.of(milliseconds, months) if 0 < position == len(text) else None


def months_on(moment: datetime, count: int) -> datetime:
    """On the same day of the month, or on its last."""
    year, month = divmod(moment.year * 12 + moment.month - 1 + count, 12)
    day = min(moment.day, calendar.monthrange(year, month + 1)[1])
    return datetime.combine(datetime(year, month + 1, day), moment.timetz())


def shifted(moment: datetime, by: Duration, sign: int) -> datetime:
    months = int(by.months)
    rest = timedelta(milliseconds=round(sign * (by - months * _MONTH)))
    result = months_on(moment, sign * months) + rest
    return day_of(result) if isinstance(moment, Day) and not rest % timedelta(days=1) else result


def difference(later: datetime, earlier: datetime) -> Duration:
    duration = Duration((later - earlier) / timedelta(milliseconds=1))
    duration.between = (earlier, later)
    return duration


def length_in(unit: str, duration: Duration) -> float:
    """Months and years between two dates follow the calendar, so that an age goes up on the birthday."""
    if duration.between is None or unit not in ("months", "years"):
        return duration / MILLISECONDS[unit]
    start, end = duration.between
    whole = (end.year - start.year) * 12 + end.month - start.month
    months = whole + difference(end, shifted(start, Duration.of(whole * _MONTH, whole), 1)) / _MONTH
    return months / 12 if unit == "years" else months


def iso(moment: datetime) -> str:
    return moment.date().isoformat() if isinstance(moment, Day) else moment.isoformat(timespec="seconds")


def in_words(duration: Duration) -> str:
    """Such as `a day` or `14 days`, rounded as Moment.js does."""
    for unit, limit in _RELATIVE if abs(duration) >= 45_000 else ():
        if (count := int(abs(duration) / MILLISECONDS[unit + "s"] + 0.5)) < limit:
            return f"{count} {unit}s" if count > 1 else "an hour" if unit == "hour" else f"a {unit}"
    return "a few seconds"


def relative(moment: datetime, now: datetime) -> str:
    words = in_words(difference(moment, now))
    return f"in {words}" if moment > now else f"{words} ago"
