"""Dates in the format tokens of Moment.js, which Obsidian uses. Names are English, and weeks begin on Sunday."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta

_MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
_DAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_SHORTHANDS = {
    "LT": "h:mm A",
    "LTS": "h:mm:ss A",
    "L": "MM/DD/YYYY",
    "LL": "MMMM D, YYYY",
    "LLL": "MMMM D, YYYY h:mm A",
    "LLLL": "dddd, MMMM D, YYYY h:mm A",
    "l": "M/D/YYYY",
    "ll": "MMM D, YYYY",
    "lll": "MMM D, YYYY h:mm A",
    "llll": "ddd, MMM D, YYYY h:mm A",
}
_TOKEN = re.compile(
    r"\[(?P<quoted>[^\[]*)\]|\\(?P<escaped>.?)|LTS?|L{1,4}|l{1,4}|DDDo|[MDdwWQ]o|M{1,4}|D{1,4}|d{1,4}|YYYY|YY?"
    r"|gg(?:gg)?|GG(?:GG)?|([wWHhkmsZ])\3?|S{1,9}|[QeEaAxX]",
    re.DOTALL,
)


def _weekday(time: datetime) -> int:
    return time.isoweekday() % 7


def _week_end(time: datetime) -> datetime:
    """Week 1 holds the first of January, so a week belongs to the year of its Saturday."""
    return time + min(timedelta(6 - _weekday(time)), datetime.max - time.replace(tzinfo=None))


_NUMBERS: dict[str, Callable[[datetime], int]] = {
    "Y": lambda time: time.year,
    "g": lambda time: _week_end(time).year,
    "G": lambda time: time.isocalendar().year,
    "Q": lambda time: (time.month + 2) // 3,
    "M": lambda time: time.month,
    "w": lambda time: (_week_end(time).timetuple().tm_yday + 6) // 7,
    "W": lambda time: time.isocalendar().week,
    "D": lambda time: time.day,
    "d": _weekday,
    "e": _weekday,
    "E": datetime.isoweekday,
    "H": lambda time: time.hour,
    "h": lambda time: time.hour % 12 or 12,
    "k": lambda time: time.hour or 24,
    "m": lambda time: time.minute,
    "s": lambda time: time.second,
}


def format_moment(time: datetime, pattern: str) -> str:
    """`dddd, MMMM Do [at] HH:mm` gives `Monday, March 16th at 09:30`. A time without a zone is local."""

    def written(match: re.Match[str]) -> str:
        literal = match["quoted"] if match["quoted"] is not None else match["escaped"]
        return _token(time, match[0]) if literal is None else literal

    return _TOKEN.sub(written, pattern)


def _token(time: datetime, token: str) -> str:
    letter = token[0]
    if token in _SHORTHANDS:
        return format_moment(time, _SHORTHANDS[token])
    if token in ("MMM", "MMMM", "dd", "ddd", "dddd"):
        name = _MONTHS[time.month - 1] if letter == "M" else _DAYS[_weekday(time)]
        return name if len(token) == 4 else name[: len(token)]
    if letter in "aA":
        half = "am" if time.hour < 12 else "pm"
        return half.upper() if letter == "A" else half
    if letter == "S":
        return f"{time.microsecond // 1000:03}".ljust(9, "0")[: len(token)]
    if letter in "xXZ":
        return _zoned(time, token)
    if token.startswith("DDD"):
        number, digits = time.timetuple().tm_yday, 3 if token == "DDDD" else 1
    else:
        number, digits = _NUMBERS[letter](time), len(token)
    if token.endswith("o"):
        return f"{number}{'th' if number // 10 % 10 == 1 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"
    return f"{number % 100 if digits == 2 else number:0{digits}}"


def _zoned(time: datetime, token: str) -> str:
    # Windows cannot tell the local zone of a time before 1970.
    zone = time.tzinfo or max(time, datetime(1970, 1, 3)).astimezone().tzinfo
    time = time.replace(tzinfo=zone)
    if token in ("x", "X"):
        milliseconds = round(time.timestamp() * 1000)
        return str(milliseconds if token == "x" else milliseconds // 1000)
    offset = time.strftime("%z")
    return offset[:3] + (":" if token == "Z" else "") + offset[3:5]
