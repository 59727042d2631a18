"""Dates in the format tokens of Moment.js, which Obsidian uses."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import NamedTuple

from notegate._base.names import fold, nfc

MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
DAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
COUNTS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_SHORTHANDS = {
    "LT": "h:mm A",
    "LTS": "h:mm:ss A",
    "L": "MM/DD/YYYY",
    "LL": "MMMM D, YYYY",
    "LLL": "MMMM D, YYYY h:mm A",
    "LLLL": "dddd, MMMM D, YYYY h:mm A",
}
# In lower case, they have short names and no leading zeros.
_SHORTHANDS |= {"l" * n: re.sub(r"(M|D|d)\1\b", r"\1", _SHORTHANDS["L" * n]) for n in range(1, 5)}
_TOKEN = re.compile(
    r"\[(?P<quoted>[^\[]*)\]|\\(?P<escaped>.?)|LTS?|L{1,4}|l{1,4}|DDDo|[MDdwWQ]o|M{1,4}|D{1,4}|d{1,4}|YYYY|YY?"
    r"|gg(?:gg)?|GG(?:GG)?|([wWHhkmsZ])\3?|S{1,9}|[QeEaAxX]",
    re.DOTALL,
)


def _weekday(time: datetime) -> int:
    return time.isoweekday() % 7


def plain_name(name: str) -> str:
    return re.sub(r"[.\s]", "", fold(name))


def place_in_names(time: datetime, token: str) -> int:
    return time.month - 1 if "M" in token else _weekday(time)


@cache
def _names(language: str, inflects: bool, token: str) -> list[str]:
    if language == "en":
        return [name if len(token) == 4 else name[: len(token)] for name in (MONTHS if "M" in token else DAYS)]
    import babel

    known, width = babel.Locale(language), {2: "short", 3: "abbreviated", 4: "wide"}[len(token)]
    form = "format" if inflects else "stand-alone"
    if "M" in token:
        return [known.months[form][width][n] for n in range(1, 13)]
    return [known.days[form][width][(day - 1) % 7] for day in range(7)]


class Locale(NamedTuple):
    language: str = "en"
    inflects: bool = False  # some languages change a month's name when it follows a day
    week_start: int = 0  # Sunday
    january: int = 1  # the day of January that week 1 holds
    ordinal: str | None = None  # what follows the number in place of English's `th`
    spellings: tuple[tuple[str, int, str], ...] = ()  # token, place in `names` and name, where Moment.js has its own

    def names(self, token: str) -> list[str]:
        """Of the months from January, or of the days from Sunday."""
        own = {place: name for of, place, name in self.spellings if of == token}
        return [own.get(place, name) for place, name in enumerate(_names(self.language, self.inflects, token))]

    def first_day(self, time: datetime) -> datetime:
        """Of its week."""
        return time - timedelta(min((_weekday(time) - self.week_start) % 7, time.toordinal() - 1))

    def deciding_day(self, time: datetime) -> datetime:
        """A week belongs to the year of this day of it."""
        first = self.first_day(time)
        return first + timedelta(min(7 - self.january, datetime.max.toordinal() - first.toordinal()))


ENGLISH, ISO_WEEKS = Locale(), Locale(week_start=1, january=4)
NAME_TOKENS = ("MMM", "MMMM", "dd", "ddd", "dddd")
_NUMBERS: dict[str, Callable[[datetime], int]] = {
    "Y": lambda time: time.year,
    "G": lambda time: time.isocalendar().year,
    "Q": lambda time: (time.month + 2) // 3,
    "M": lambda time: time.month,
    "W": lambda time: time.isocalendar().week,
    "D": lambda time: time.day,
    "d": _weekday,
    "E": datetime.isoweekday,
    "H": lambda time: time.hour,
    "h": lambda time: time.hour % 12 or 12,
    "k": lambda time: time.hour or 24,
    "m": lambda time: time.minute,
    "s": lambda time: time.second,
}


def format_moment(time: datetime, pattern: str, locale: Locale = ENGLISH) -> str:
    """`dddd, MMMM Do [at] HH:mm` gives `Monday, March 16th at 09:30`. A time without a zone is local."""

    def written(match: re.Match[str]) -> str:
        literal = match["quoted"] if match["quoted"] is not None else match["escaped"]
        return _token(time, match[0], locale) if literal is None else literal

    return _TOKEN.sub(written, pattern)


def _token(time: datetime, token: str, locale: Locale) -> str:
    letter = token[0]
    if token in _SHORTHANDS:
        return format_moment(time, _SHORTHANDS[token], locale)
    if token in NAME_TOKENS:
        return locale.names(token)[place_in_names(time, token)]
    if letter in "aA":
        half = "am" if time.hour < 12 else "pm"
        return half.upper() if letter == "A" else half
    if letter == "S":
        return f"{time.microsecond // 1000:03}".ljust(9, "0")[: len(token)]
    if letter in "xXZ":
        return _zoned(time, token)
    if token.startswith("DDD"):
        number, digits = time.timetuple().tm_yday, 3 if token == "DDDD" else 1
    elif letter in "gwe":
        day = locale.deciding_day(time)
        week, weekday = (day.timetuple().tm_yday + 6) // 7, (_weekday(time) - locale.week_start) % 7
        number, digits = {"g": day.year, "w": week, "e": weekday}[letter], len(token)
    else:
        number, digits = _NUMBERS[letter](time), len(token)
    if token.endswith("o"):
        english = "th" if number // 10 % 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
        return f"{number}{english if locale.ordinal is None else locale.ordinal}"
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


@lru_cache(20)
def _reader(pattern: str) -> tuple[list[str], re.Pattern[str]]:
    tokens, parts, position = [], [], 0
    pattern = _TOKEN.sub(lambda match: _SHORTHANDS.get(match[0], match[0]), nfc(pattern))
    for match in _TOKEN.finditer(pattern):
        parts.append(re.escape(pattern[position : match.start()] + (match["quoted"] or match["escaped"] or "")))
        position, token = match.end(), match[0]
        if token[0] not in "[\\":
            tokens.append(token)
            digits = len(token) if token[0] in "YgG" and len(token) > 1 else "1,4" if len(token) == 1 else "2,3"
            is_word = token in NAME_TOKENS or token[0] in "aAZ"
            parts.append(
                "([^/]{1,30}?)" if is_word else r"(\d+[^\d/]{0,3}?)" if "o" in token else rf"(\d{{{digits}}}?)"
            )
    return tokens, re.compile("".join(parts) + re.escape(pattern[position:]), re.IGNORECASE)


def tokens_of(pattern: str) -> list[str]:
    return _reader(pattern)[0]


def read_moment(text: str, pattern: str) -> dict[str, str] | None:
    """What the text has in the place of each token. Any word passes for the name of a month or a day."""
    tokens, reader = _reader(pattern)
    return dict(zip(tokens, match.groups(), strict=True)) if (match := reader.fullmatch(nfc(text))) else None


def number_in(written: str) -> int:
    """Of `07` or `7th`, in any script's digits."""
    return int(re.sub(r"\D", "", written) or 0)


def parse_moment(text: str, pattern: str, locale: Locale = ENGLISH) -> datetime | None:
    return moment_of(read_moment(text, pattern) or {}, locale)


def moment_of(tokens: dict[str, str], locale: Locale) -> datetime | None:
    """The first day that they can mean."""
    parts: dict[str, int] = {}
    with suppress(ValueError, OverflowError, KeyError):
        for token, written in tokens.items():
            if token in ("MMM", "MMMM"):
                parts["M"] = list(map(plain_name, locale.names(token))).index(plain_name(written)) + 1
            else:
                parts[token[0]] = number_in(written) + (2000 if token in ("YY", "gg", "GG") else 0)
        year = parts.get("Y") or parts.get("g") or parts["G"]
        if "D" in parts or not (week := parts.get("w") or parts.get("W")):
            return datetime(year, parts.get("M") or parts.get("Q", 1) * 3 - 2, parts.get("D", 1))
        locale = ISO_WEEKS if "W" in parts else locale
        return locale.first_day(datetime(year, 1, locale.january)) + timedelta(weeks=week - 1)
    return None
