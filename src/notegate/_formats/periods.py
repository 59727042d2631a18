"""Which note belongs to a day, week, month, quarter or year. Obsidian does not save its language in the vault."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import NamedTuple

from notegate._base.errors import NotegateError
from notegate._base.names import ROOT, fold, leaf
from notegate._formats import moment
from notegate._formats.moment import ENGLISH, ISO_WEEKS, NAME_TOKENS, Locale, format_moment, number_in, read_moment

USUAL_FORMATS = {
    "daily": "YYYY-MM-DD",
    "weekly": "gggg-[W]ww",
    "monthly": "YYYY-MM",
    "quarterly": "YYYY-[Q]Q",
    "yearly": "YYYY",
}
_MONTHS_IN = {"monthly": 1, "quarterly": 3, "yearly": 12}
_STEPS = {"today": 0, "this": 0, "last": -1, "next": 1}
_DAYS_AHEAD = {"yesterday": -1, "tomorrow": 1}
_LANGUAGES = (
    "en zh de fr es ru ja ko pt it nl pl uk tr cs sv da nb fi hu ro id vi th ar fa he hi el ca sk sl hr sr bg lt lv et "
    "ms bn ta te ml ur ka be sq af am eo eu gl is ga cy mk kk uz az hy km ne si sw fil"
)
# What Moment.js may mean by these formats, by the app's language.
_LONG_DATES = "D MMMM YYYY|D. MMMM YYYY|D [de] MMMM [de] YYYY|D MMMM YYYY [г.]|YYYY年M月D日|YYYY년 M월 D일"
_LOCAL_FORMATS = {"L": "DD.MM.YYYY|DD-MM-YYYY|YYYY-MM-DD", "LL": _LONG_DATES, "ll": _LONG_DATES.replace("MMMM", "MMM")}


class Period(NamedTuple):
    kind: str  # a key of USUAL_FORMATS
    day: date  # any day of it


def period_in(reference: str) -> Period | None:
    """Of `daily:today`, `weekly:last` or `monthly:2026-03-16`."""
    kind, colon, word = (part.strip().lower() for part in reference.partition(":"))
    if kind not in USUAL_FORMATS or not colon:
        return None
    today, steps = date.today(), _STEPS.get(word)
    if steps is not None:
        months, days = _MONTHS_IN.get(kind, 0), {"daily": 1, "weekly": 7}.get(kind, 0)
        year, month = divmod(today.year * 12 + today.month - 1 + steps * months, 12)
        return Period(kind, date(year, month + 1, 1) if months else today + timedelta(steps * days))
    with suppress(ValueError, OverflowError):
        return Period(kind, today + timedelta(_DAYS_AHEAD[word]) if word in _DAYS_AHEAD else date.fromisoformat(word))
    hint = f"Use {kind}:today, {kind}:last, {kind}:next, or a date as in {kind}:2026-03-16."
    raise NotegateError("bad_argument", f"{word!r} is not a day.", hint)


class PeriodicNotes(NamedTuple):
    """The settings of one kind of them."""

    kind: str
    folder: str = ROOT
    format: str = ""  # in Moment's tokens; a slash makes subfolders
    template: str | None = None  # a path, often without `.md`
    has_plugin: bool = False  # Periodic Notes or Calendar makes them, and not Obsidian itself
    week_start: int | None = None  # 0 is Sunday
    language: str = ""  # such as `en-gb`, where a plugin's settings name one

    def start(self, day: date, locale: Locale) -> datetime:
        months = _MONTHS_IN.get(self.kind)
        first = datetime.combine(
            day.replace(month=day.month - (day.month - 1) % months, day=1) if months else day, time()
        )
        return locale.first_day(first) if self.kind == "weekly" else first

    def name(self, day: date, locale: Locale, pattern: str = "") -> str:
        """Its path below the folder, without `.md`."""
        tokens = {token[0] for token in moment.tokens_of(leaf(self.format))}
        # `YYYY-[W]ww` of the week in which a year ends must not be the name of that year's first week.
        goes_by_number = self.kind == "weekly" and "Y" in tokens and "D" not in tokens and not tokens.isdisjoint("wW")
        first = self.start(day, locale)
        return format_moment(locale.deciding_day(first) if goes_by_number else first, pattern or self.format, locale)


class Series:
    """The notes below the folder whose names have the format."""

    def __init__(self, settings: PeriodicNotes, paths: Collection[str]) -> None:
        pattern = settings.format.removesuffix(".md").strip("/")
        if local := _LOCAL_FORMATS.get(pattern):
            pattern = max((pattern, *local.split("|")), key=lambda one: len(_read(paths, one)))
        self.settings, self._paths = settings._replace(format=pattern), paths
        # The plugins go by the file's name wherever it lies, as long as that tells the period.
        own = {token[0] for token in moment.tokens_of(leaf(pattern))}
        is_enough = not own.isdisjoint("YgG") and ("D" not in own or "M" in own or "DDD" in leaf(pattern))
        self._pattern = leaf(pattern) if is_enough else pattern
        self._notes = _read(paths, self._pattern)

    def locales(self) -> list[Locale]:
        """One for each way in which the vault may count its weeks, the likeliest first."""
        settings, tokens = self.settings, "".join(moment.tokens_of(self._pattern))
        weeks = [ENGLISH, ISO_WEEKS]
        if "W" in tokens and "w" not in tokens:
            weeks = [ISO_WEEKS]
        elif known := _weeks_in(settings.language):
            weeks = [known if settings.week_start is None else known._replace(week_start=settings.week_start)]
        elif settings.week_start is not None:  # the plugin shifts the first day, and keeps the language's week 1
            shifted = Locale(week_start=settings.week_start, january=(settings.week_start + 1) % 7 or 7)
            weeks = [ISO_WEEKS, shifted] if settings.week_start == 1 else [shifted]
        elif settings.kind == "weekly" and "D" in tokens:
            weeks += [Locale(week_start=start, january=start + 1) for start in range(2, 7)]
        # A note for week 53, or one that is named after its first day, rules some of them out.
        counts = [sum(self._is_possible(written, week) for written in self._notes.values()) for week in weeks]
        return [week for week, count in zip(weeks, counts, strict=True) if count == max(counts)]

    def _is_possible(self, written: dict[str, str], locale: Locale) -> bool:
        day = moment.moment_of(written, locale) if self.settings.kind == "weekly" else None
        return day is not None and self._fits(written, day, locale)

    def find(self, day: date, locale: Locale) -> list[str]:
        wanted = {token: self.settings.name(day, locale, token) for token in moment.tokens_of(self._pattern)}
        return [path for path, written in self._notes.items() if _agree(written, wanted)]

    def _fits(self, written: dict[str, str], day: date, locale: Locale) -> bool:
        return _agree(written, {token: self.settings.name(day, locale, token) for token in written})

    def in_its_language(self, locale: Locale) -> Locale | None:
        """The one in which most of the notes and their folders are named. None if they are in none that is known."""
        words = Counter(one for written in self._notes.values() for one in written.items())
        endings = Counter(word.lstrip("0123456789") for token, word in words.elements() if token == "Do")
        if endings and endings.keys().isdisjoint(("st", "nd", "rd", "th")):
            locale = locale._replace(ordinal=endings.most_common(1)[0][0])
        best, most = None if any(token in NAME_TOKENS for token, _ in words) else locale, 0
        words.update(one for written in _read(self._paths, self.settings.format).values() for one in written.items())
        names = [one for one in words if one[0] in NAME_TOKENS]
        for other in _locales() if names else ():
            if (count := sum(_is_name(word, token, other) for token, word in names)) > most:
                best, most = locale._replace(language=other.language, inflects=other.inflects), count
            if most == len(names):
                break
        days = Counter(
            (token, day.isoweekday() % 7, word)
            for written in self._notes.values()
            for token, word in written.items()
            if best and token in ("dd", "ddd", "dddd") and (day := moment.moment_of(written, best))
        )
        return best and best._replace(weekdays=tuple(sorted(days, key=days.__getitem__)))


def _is_name(word: str, token: str, locale: Locale) -> bool:
    """A weekday's spelling is taken from the notes, so it may differ."""
    return _plain(word) in map(_plain, locale.names(token)) if token[0] == "d" else word in locale.names(token)


def _plain(name: str) -> str:
    return re.sub(r"[.\s]", "", fold(name))


def _read(paths: Collection[str], pattern: str) -> dict[str, dict[str, str]]:
    """By each path that ends in the format, what it has in the place of each token."""
    depth = format_moment(datetime.min, pattern).count("/") + 1
    return {path: one for path in paths if (one := read_moment("/".join(path[:-3].split("/")[-depth:]), pattern))}


def _agree(written: dict[str, str], wanted: dict[str, str]) -> bool:
    """Numbers must be the same, and a name must mean the same in some language."""
    numbers = (token for token in written if token not in NAME_TOKENS)
    if any(number_in(written[token]) != number_in(wanted[token]) for token in numbers):
        return False
    # `do` is Thursday in German and Sunday in Spanish. Where the day's number is there too, either will do.
    most = None if any(token[0] == "D" for token in written) else 1
    return all(
        ENGLISH.names(token).index(wanted[token]) in islice(_meanings(word, token), most if token[0] == "d" else 1)
        for token, word in written.items()
        if token in NAME_TOKENS
    )


def _meanings(word: str, token: str) -> Iterator[int]:
    """The number of a month or a weekday in each language that has the word. Moment.js shortens some in its own way."""
    spellings = {token: re.escape(word := _plain(word)) + r"\Z"}
    if len(token) < 4:
        spellings[token[0] * 4] = (".*" if len(word) < 4 else "").join(map(re.escape, word))
    for spelled, pattern in spellings.items():
        for names in (locale.names(spelled) for locale in _locales()):
            if len(found := [n for n, name in enumerate(names) if re.match(pattern, _plain(name))]) == 1:
                yield found[0]


def _locales() -> list[Locale]:
    return [Locale(language, inflects) for language in _LANGUAGES.split() for inflects in (False, True)]


def _weeks_in(language: str) -> Locale | None:
    if language in ("", "system-default"):
        return None
    if language in ("zh-cn", "pt"):  # where Moment.js differs from Unicode's tables
        return ISO_WEEKS
    import babel.core

    with suppress(ValueError, babel.UnknownLocaleError):
        known = babel.Locale.parse(babel.core.get_global("likely_subtags").get(language, language).replace("-", "_"))
        return Locale(week_start=(known.first_week_day + 1) % 7, january=known.min_week_days)
    return None
