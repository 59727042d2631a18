"""Dataview's dates and durations. They follow the library Luxon, in which a month is 30 days or 4 weeks."""

import math
import operator
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise
from zoneinfo import ZoneInfo

from msgspec import Struct

from notegate._base.errors import NotegateError
from notegate._formats.bases import dates
from notegate._formats.moment import format_moment, parse_moment, read_moment

UNITS = ("years", "months", "weeks", "days", "hours", "minutes", "seconds", "milliseconds")
_LENGTHS = (365 * dates.DAY, 30 * dates.DAY, 7 * dates.DAY, dates.DAY, 3_600_000, 60_000, 1000, 1)
_CARRIED_AT = (336 * dates.DAY, 28 * dates.DAY, *_LENGTHS[2:])
_CASUAL = {(0, 1): 12, (0, 2): 52, (1, 2): 4, (1, 0): 1 / 12, (2, 0): 1 / 52, (2, 1): 1 / 4}
_RATIOS = [[_CASUAL.get((m, n), a / b) for n, b in enumerate(_LENGTHS)] for m, a in enumerate(_LENGTHS)]
_PART = re.compile(r"(-?[\d.]+)\s*(mo|[ywdhms])")
_SHORT_OFFSET = re.compile(r"(?<=[+-])(?=\d\b)")  # as in +2
_PERIOD_EDGE = re.compile(r"([se])(?:o|(?:tart|nd)-of-)(w(?:eek)?|m(?:onth)?|y(?:ear)?)")
_TOKEN = re.compile(r"'([^']*)'?|(.)\2*", re.DOTALL)
_UNSUPPORTED = re.compile(r"([fFtT])\1{2,3}|([EcML])\2{4}|Z|Z{4,5}|z|S|u{1,3}|G|GG|G{5}|y{6}")
_AS_MOMENT = {
    **{token: token for token in "M MM MMM MMMM H HH h hh m mm s ss SSS W WW x X".split()},  # noqa: SIM905
    "y": "Y",
    "yy": "YY",
    "yyyy": "YYYY",
    "kk": "GG",
    "kkkk": "GGGG",
    "q": "Q",
    "qq": "[0]Q",
    "a": "A",
    "d": "D",
    "dd": "DD",
    "o": "DDD",
    "ooo": "DDDD",
    "E": "E",
    "EEE": "ddd",
    "EEEE": "dddd",
    "ZZ": "Z",
    "ZZZ": "ZZ",
    "D": "l",
    "DD": "ll",
    "DDD": "LL",
    "DDDD": "dddd, LL",
    "t": "LT",
    "tt": "LTS",
    "T": "HH:mm",
    "TT": "HH:mm:ss",
    "f": "l, LT",
    "ff": "ll, LT",
    "F": "l, LTS",
    "FF": "ll, LTS",
}


class Duration(Struct, frozen=True, gc=False):
    parts: tuple[float, ...]  # one for each of the units

    @classmethod
    def parse(cls, text: str) -> "Duration":
        parts = [0.0] * len(UNITS)
        for count, unit in _PART.findall(text):
            parts[("y", "mo", "w", "d", "h", "m", "s").index(unit)] += float(count)
        return cls(tuple(parts))

    def total(self, unit: str = "milliseconds") -> float:
        to = UNITS.index(unit)
        return sum(part * _RATIOS[n][to] for n, part in enumerate(self.parts) if part)

    def carried(self, units: Sequence[int] = range(len(UNITS))) -> "Duration":
        """90 minutes become an hour and 30 minutes. The steps are Luxon's, since the result depends on their order."""
        parts, left = [0.0] * len(UNITS), dict[int, float]()
        for n, part in enumerate(self.parts):
            if n in units and (part or left):
                parts[n] = math.trunc(own := sum(rest * _RATIOS[m][n] for m, rest in left.items()) + part)
                left = {n: (own * 1000 - parts[n] * 1000) / 1000} if own != parts[n] else {}
            elif part:
                left[n] = part
        parts[units[-1]] += sum(rest / _RATIOS[units[-1]][m] for m, rest in left.items())
        sign = -1 if sum(map(operator.mul, parts, _LENGTHS)) < 0 else 1
        for smaller, larger in pairwise(reversed(units)):
            if parts[smaller] and (whole := sign * math.floor(sign * parts[smaller] / _RATIOS[larger][smaller])):
                parts[larger] += whole
                parts[smaller] -= whole * _RATIOS[larger][smaller]
        return Duration(tuple(parts))

    def __str__(self) -> str:
        counted = zip(self.carried().parts, UNITS, strict=True)
        counts = ((f"{count:.3f}".rstrip("0").rstrip("."), unit) for count, unit in counted if count)
        return ", ".join(f"{count} {unit[:-1] if count in ('1', '-1') else unit}" for count, unit in counts)


def local(moment: datetime) -> datetime:
    """A time keeps the zone that is written with it. One without a zone is local."""
    return datetime.fromtimestamp(moment.timestamp()) if moment.tzinfo else moment


def shifted(moment: datetime, by: Duration, sign: int) -> datetime:
    """Whole days follow the calendar. Hours are time that passes, also while the clocks change."""
    years, months, weeks, days = whole = [int(part) for part in (*by.parts, 0, 0)[:4]]
    moment = dates.months_on(moment, sign * (years * 12 + months)) + timedelta(sign * (weeks * 7 + days))
    if rest := round(sign * (by.total() - sum(map(operator.mul, whole, _LENGTHS)))):
        with suppress(OSError, ValueError):  # Windows has no local time before 1970
            return datetime.fromtimestamp(moment.timestamp() + rest / 1000, moment.tzinfo)
    return moment + timedelta(milliseconds=rest)


def difference(later: datetime, earlier: datetime) -> Duration:
    if local(later) < local(earlier):
        return Duration(tuple(-part for part in difference(earlier, later).parts))
    later = later.astimezone(earlier.tzinfo) if earlier.tzinfo else local(later)
    months = (later.year - earlier.year) * 12 + later.month - earlier.month
    if (reached := dates.months_on(earlier, months)) > later:
        reached = dates.months_on(earlier, months := months - 1)
    days, left = divmod(later - reached, timedelta(1))
    seconds = left.total_seconds()
    with suppress(OSError, ValueError):
        seconds = seconds and later.timestamp() - (reached + timedelta(days)).timestamp()
    parts, rest = [], months * _CARRIED_AT[1] + days * dates.DAY + round(seconds * 1000)
    for size in _CARRIED_AT:
        count, rest = divmod(rest, size)
        parts.append(count)
    return Duration(tuple(parts))


def iso_date(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return None


def written_date(text: str) -> datetime | None:
    """A month alone means its first day, and February 30 is a day in March."""
    clock, _, name = text[10:].removesuffix("]").partition("[")
    with suppress(ValueError, OverflowError, OSError):
        moment = datetime.fromisoformat(f"{text[:7]}-01{clock and _SHORT_OFFSET.sub('0', clock)}")
        moment = (moment.replace(tzinfo=_zone(name)) if name else moment) + timedelta(int(text[8:10] or 1) - 1)
        return local(moment) and moment  # it must have a local time too
    return None


def _zone(name: str) -> tzinfo:
    with suppress(KeyError):
        return UTC if name.upper() in ("UTC", "GMT") else ZoneInfo(name)
    from dateutil.tz import gettz  # it has a list of its own, which Windows lacks

    if zone := gettz(name):
        return zone
    raise ValueError(name)


def period(today: datetime, unit: str, offset: int = 0) -> tuple[datetime, datetime]:
    """The first and the last instant of a week, month, quarter or year. A week begins on Monday."""
    if months := {"w": 0, "m": 1, "q": 3, "y": 12}[unit[0]]:
        first, length = datetime(today.year, today.month - (today.month - 1) % months, 1), Duration((0, months))
    else:
        first, length = today - timedelta(today.weekday()), Duration((0, 0, 1))
    first = shifted(first, length, offset)
    return first, shifted(first, length, 1) - timedelta(milliseconds=1)


def named_date(word: str, now: datetime) -> datetime | None:
    """Such as `today`, or `eom` for the end of the month."""
    today = datetime(now.year, now.month, now.day)
    if edge := _PERIOD_EDGE.fullmatch(word):
        return period(today, edge[2])[edge[1] == "e"]
    days = {"yesterday": -1, "today": 0, "tomorrow": 1}.get(word)
    return now if word == "now" else None if days is None else today + timedelta(days)


def moment_pattern(pattern: str) -> str:
    """From Luxon's format tokens. Those that it does not know stand for themselves."""

    def translated(token: re.Match[str]) -> str:
        if _UNSUPPORTED.fullmatch(token[0]):
            hint = "Use others, as in yyyy-MM-dd HH:mm ZZ. Plain text needs 'single quotes'."
            raise NotegateError("unsupported", f"The date format's token {token[0]} is not supported.", hint)
        known = _AS_MOMENT.get(token[0].replace("L", "M").replace("c", "E"))  # the forms that stand alone
        return known or re.sub(r"[A-Za-z\[\]\\]", r"\\\g<0>", token[1] or token[0].strip("'"))

    return _TOKEN.sub(translated, pattern)


def read_date(text: str, pattern: str, now: datetime) -> datetime | None:
    parts = {token[0]: part for token, part in (read_moment(text, moment_pattern(pattern)) or {}).items()}
    hour = int(parts["h"]) % 12 + (12 if parts.get("A", "").lower() == "pm" else 0) if "h" in parts else parts.get("H")
    day = parse_moment(text, moment_pattern(pattern))
    if parts and parts.keys().isdisjoint("YG"):  # the larger units that are missing are today's
        missing = "YYYY " if "M" in parts else "YYYY MM " if "D" in parts else "YYYY MM DD "
        day = parse_moment(format_moment(now, missing) + text, missing + moment_pattern(pattern))
    elif day and len(parts.get("Y", "")) == 2 and day.year > 2060:
        day = day.replace(year=day.year - 100)
    clock = (int(hour or 0), int(parts.get("m", 0)), int(parts.get("s", 0)), int(parts.get("S", 0)) * 1000)
    zone = datetime.strptime(parts["Z"], "%z").tzinfo if "Z" in parts else None
    return day and local(datetime(day.year, day.month, day.day, *clock, zone))


def format_duration(duration: Duration, pattern: str) -> str:
    letters, tokens = "yMwdhmsS", [token[2] for token in _TOKEN.finditer(pattern)]
    shown = [n for n, letter in enumerate(letters) if letter in tokens]
    counts = dict(zip(letters, map(math.floor, duration.carried(shown or [0]).parts), strict=True))

    def written(token: re.Match[str]) -> str:
        if (count := counts.get(token[2])) is None:
            return token[1] or token[0]
        return str(count).zfill(len(token[0]) + (count < 0))

    return _TOKEN.sub(written, pattern)
