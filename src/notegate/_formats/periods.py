"""Which note belongs to a day, week, month, quarter or year. Obsidian does not save its language in the vault."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cached_property, lru_cache
from itertools import groupby, islice
from typing import NamedTuple, Protocol

from notegate._base.errors import NotegateError
from notegate._base.names import ROOT, fold, leaf, nfc
from notegate._formats import moment
from notegate._formats.locales import ISO_WEEKS, Locale, languages, versions_of

USUAL_FORMATS = {
    "daily": "YYYY-MM-DD",
    "weekly": "gggg-[W]ww",
    "monthly": "YYYY-MM",
    "quarterly": "YYYY-[Q]Q",
    "yearly": "YYYY",
}
_MONTHS_IN = {"monthly": 1, "quarterly": 3, "yearly": 12}
_LATEST = 400  # notes enough to show every month, or a week 53
_WITNESSES = 20  # the latest notes whose days are compared with their weeks
_LISTS_ITS_DAYS = 5
_A_WEEK_BEHIND = {0: 10, 6: 9}  # a locale's `january` by its first day, so that the Thursday before it decides the year
_NO_SIGN = re.compile(r"^[ \t>]*(```|~~~)(?s:.*?)\1|^[ \t>]*[-*+] \[.\] .*", re.MULTILINE)  # queries and tasks
_DATE = re.compile(r"(?<!\d)\d{4}-\d\d-\d\d(?!\d)")
_LINK = re.compile(r"\[\[([^][|#\n]+)")
_OPTIONAL = re.compile(r"(?<!\d)(?:\.|0+(?=\d))")
_ENGLISHES = ("en", "en-gb")  # Obsidian's own, and the one that its plugins switch to
_STEPS = {"today": 0, "this": 0, "last": -1, "next": 1}
_DAYS_AHEAD = {"yesterday": -1, "tomorrow": 1}
_Way = tuple[int, int]  # of counting weeks: a locale without its language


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
    language: str | None = None  # such as `en-gb`, where the owner has set one
    usual_languages: tuple[str, ...] = ()  # by Obsidian's own setting, or the system's
    is_certain: bool = False  # that Obsidian on this computer uses one of them

    def start(self, day: date, locale: Locale) -> datetime:
        months = _MONTHS_IN.get(self.kind)
        first = datetime.combine(
            day.replace(month=day.month - (day.month - 1) % months, day=1) if months else day, time()
        )
        return locale.first_day(first) if self.kind == "weekly" else first

    def name(self, day: date, locale: Locale) -> str:
        """Its path below the folder, without `.md`."""
        first, units = self.start(day, locale), _units(leaf(self.format))
        # `YYYY-[W]ww` of the week in which a year ends must not be the name of that year's first week.
        if self.kind == "weekly" and "Y" in units and "D" not in units and not units.isdisjoint("wW"):
            first += timedelta(min(max(7 - locale.january, 0), 6, (datetime.max - first).days))
        return nfc(moment.format_moment(first, self.format, locale))


def days_in(text: str, daily_format: str) -> set[date]:
    """The dates and the links to daily notes, apart from those that may well lie in other weeks."""
    text, form = _NO_SIGN.sub("", text), leaf(daily_format)
    days = [moment.parse_moment(written, USUAL_FORMATS["daily"]) for written in _DATE.findall(text)]
    days += [moment.parse_moment(leaf(target), form) for target in _LINK.findall(text)]
    return {day.date() for day in days if day}


def say_locale(locales: list[Locale]) -> str:
    """The hint for a doubt between these."""
    if len({one.week_start for one in locales}) > 1 and any(one[1:] in _A_WEEK_BEHIND.items() for one in locales):
        return (
            "The owner can write the week's first and last day into a recent note, as in 2026-03-15 to 2026-03-21, "
            "or let weeks begin on Monday, in Calendar or with `notegate config locale en-gb`."
        )
    codes = list(dict.fromkeys(one.language for one in locales))[:2]
    if len({code.partition("@")[0] for code in codes}) == 1:  # only the version of Moment.js is in doubt
        codes = [code if "@" in code else f"{code}@2.31.0" for code in codes]
    return f"The owner can say which locale Obsidian uses, as in `notegate config locale {'` or `'.join(codes)}`."


class Signs(Protocol):
    """What a note tells of its period, apart from its name."""

    def days_named(self, path: str) -> set[date]: ...

    def made_on(self, path: str) -> date | None: ...

    def is_ours(self, path: str) -> bool:
        """Whether Notegate has named it. It would only repeat that guess."""


class Series:
    """The notes below the folder whose names have the format, and the locales in which Obsidian may name them."""

    def __init__(self, settings: PeriodicNotes, paths: Collection[str], signs: Signs) -> None:
        self.settings = settings = settings._replace(format=settings.format.removesuffix(".md").strip("/"))
        units = _units(pattern := settings.format)
        self.has_weeks = settings.kind == "weekly" or not units.isdisjoint("wge")
        self._is_iso = "W" in units and "w" not in units
        # The plugins go by the file's name wherever it lies, as long as that tells the period.
        own = _units(leaf(pattern))
        is_enough = not own.isdisjoint("YgG") and ("D" not in own or "M" in own or "DDD" in leaf(pattern))
        self._pattern = leaf(pattern) if is_enough else pattern
        self._notes, self._signs = _read(paths, self._pattern), signs
        self._by_numbers = sorted(self._notes, key=lambda path: _numbers(self._notes[path]), reverse=True)
        self._locales = [self._locale(language, settings.week_start) for language in languages()]
        self._last = next(self._latest(), None)
        if self._last and settings.kind == "weekly" and "D" in own and settings.week_start is None:
            start = self._last[0].isoweekday() % 7  # a week that is named after its first day shows which that is
            self._locales = [self._locale(language, start) for language in languages()]
        self._fitting = self._narrowed(self._locales)
        self.likely = self._likely()
        if self.has_weeks:
            self.likely = self._counting_as_the_notes_do()

    def _locale(self, language: str, week_start: int | None) -> Locale:
        return ISO_WEEKS._replace(language=language) if self._is_iso else Locale.of(language, week_start)

    def _spelling(self, locale: Locale) -> tuple[object, ...]:
        return moment.spelling(self.settings.format, locale.language), self.has_weeks and locale[1:]

    def _distinct(self, locales: Iterable[Locale]) -> list[Locale]:
        """The first of those that give every note the same name."""
        firsts: dict[object, Locale] = {}
        for locale in locales:
            firsts.setdefault(self._spelling(locale), locale)
        return list(firsts.values())

    def _day_of(self, path: str, locale: Locale) -> datetime | None:
        """If it has exactly the name that Obsidian gives that day's note."""
        form = moment.spelled_out(self._pattern, locale.language)
        name = nfc(_end(path[:-3], form))
        has_year = not _units(form).isdisjoint("YgG")
        day = moment.parse_moment(*((name, form) if has_year else (f"{name} 2024", f"{form} YYYY")), locale)
        if day and self._is_iso and locale.week_start != 1:
            day += timedelta(6)  # from Monday into the week that begins after it
        return day if day and _end(self.settings.name(day, locale), form) == name else None

    def _latest(self) -> Iterator[tuple[datetime, str]]:
        """With their days, the last one first. The numbers in the names order them roughly, in any language."""
        locales = self._distinct(self._locales)
        for _, paths in groupby(self._by_numbers, lambda path: _numbers(self._notes[path])):
            dated = []
            for path in paths:
                for n, locale in enumerate(locales):
                    if day := self._day_of(path, locale):
                        dated.append((day, path))
                        locales.insert(0, locales.pop(n))  # it will most likely do for the next note too
                        break
            yield from sorted(dated, reverse=True)

    def _narrowed(self, locales: list[Locale]) -> list[Locale]:
        """Those that give the notes their names. Where the owner has changed the language, the later notes count."""
        left = self._distinct(locales)
        for _, path in islice(self._latest(), _LATEST):
            if len(left) == 1:
                break
            names = {one: self.settings.name(day, one) for one in left if (day := self._day_of(path, one))}
            with_folders = [one for one, name in names.items() if nfc("/" + path).endswith(f"/{name}.md")]
            left = with_folders or list(names) or left
        spellings = set(map(self._spelling, left))
        return [locale for locale in locales if self._spelling(locale) in spellings]

    def _likely(self) -> list[Locale]:
        """The one that is set. Else, among those that fit the notes, what Obsidian takes on this system, or all."""
        if chosen := self.settings.language:
            return self._narrowed(_among(self._locales, [chosen]))
        for codes in (self.settings.usual_languages, _ENGLISHES):
            if likely := _among(self._fitting, codes):
                return likely
        return self._fitting

    def _counting_as_the_notes_do(self) -> list[Locale]:
        """The likely ones, or others, if the notes' days lie in their weeks and not in those of the likely."""
        likely, settings = self.likely, self.settings
        others = [] if settings.language else self._fitting
        known = [*likely, *_among(others, _ENGLISHES), *self._a_week_behind()]
        ways = {one[1:]: one for one in reversed([*known, *others])}
        if len(ways) == 1:
            return likely
        owners = [path for _, path in islice(self._latest(), _LATEST) if not self._signs.is_ours(path)]
        if not owners:  # nothing can speak against Obsidian's default
            return likely[:1] if likely == _among(self._fitting, _ENGLISHES) else likely
        if not settings.is_certain:  # the owner may count otherwise than the system does
            likely = list(dict.fromkeys([*likely, *_among(others, _ENGLISHES)]))
        dated = ((path, days) for path in owners if (days := self._days_of(path)))
        notes = [{way: self._within(*note, one) for way, one in ways.items()} for note in islice(dated, _WITNESSES)]
        # A note may be made a week early or late, so a day or two in it can raise a doubt, but cannot settle one.
        lists = [one for one in map(_as_a_week, notes) if any(one.values()) and not all(one[k[1:]] for k in known)]
        signs = {way: {(n, day) for n, note in enumerate(lists or notes) for day in note[way]} for way in ways}

        def best(locales: list[Locale]) -> list[Locale]:
            most = max(len(signs[one[1:]]) for one in locales)
            return [one for one in locales if len(signs[one[1:]]) == most]

        rivals = best([*known, *others] if lists else known)
        rivals = [one for one in rivals if one in known] or rivals
        ours, theirs = signs[best(likely)[0][1:]], signs[rivals[0][1:]]
        likely = best(likely) if lists else likely
        is_clear = len(theirs - ours) >= 2 + 3 * len(ours - theirs)
        is_certain = settings.is_certain and not self._is_iso  # no language tells which week `WW` means
        if (len(theirs) == len(ours) and not (self._is_iso and ours)) or (is_certain and not is_clear):
            return likely
        return rivals if lists and is_clear and not is_certain else [*likely, *rivals]

    def _days_of(self, path: str) -> set[date]:
        """Those that it names, and the one on which it was made. Several of one day were copied or synced then."""
        made = self._signs.made_on(path)
        return self._signs.days_named(path) | ({made} if made and self._made_per_day[made] < 2 else set())

    @cached_property
    def _made_per_day(self) -> Counter[date | None]:
        return Counter(map(self._signs.made_on, self._by_numbers[:_LATEST]))

    def _a_week_behind(self) -> list[Locale]:
        """Some plugins name a week after its first day. With `WW`, a Sunday has the number of the week before."""
        if not self._is_iso or self.settings.kind != "weekly" or "D" in _units(self._pattern):
            return []
        weeks = (Locale.of(one.language, self.settings.week_start) for one in self.likely)
        return [one._replace(january=january) for one in weeks if (january := _A_WEEK_BEHIND.get(one.week_start))]

    def _within(self, path: str, days: set[date], weeks: Locale) -> set[date]:
        """Those that lie in the note's period, if weeks are counted so."""
        first = self._day_of(path, weeks)
        start = first and self.settings.start(first, weeks)
        return {day for day in days if self.settings.start(day, weeks) == start}

    def ways_to_count(self) -> list[Locale]:
        """One for each way in which the vault may count its weeks, the likeliest first."""
        ways = {one[1:] if self.has_weeks else (): one for one in reversed(self.likely)}
        return sorted(ways.values(), key=self.likely.index)

    def find(self, day: date, weeks: Locale) -> list[str]:
        """In any language, since the owner may have changed it."""
        locales = self._distinct(weeks._replace(language=language) for language in languages())
        forms = {one: moment.spelled_out(self._pattern, one.language) for one in locales}
        names = {_loosely(_end(self.settings.name(day, one), form)) for one, form in forms.items()}
        depths = {form.count("/"): form for form in forms.values()}.values()
        found = [path for form in depths for path in self._notes if _loosely(_end(path[:-3], form)) in names]
        return [path for path in found if self._means(path, day, weeks)] or self._misnamed(day, weeks)

    def _misnamed(self, day: date, weeks: Locale) -> list[str]:
        """With `YYYY-[W]ww`, the plugins give a year's last week the name of its first. Only the note's days tell."""
        start = self.settings.start(day, weeks)
        name = moment.format_moment(start, self._pattern, weeks)
        named = (path for path in self._notes if _end(path[:-3], self._pattern) == name)
        return [path for path in named if any(self.settings.start(one, weeks) == start for one in self._days_of(path))]

    def _means(self, path: str, day: date, weeks: Locale) -> bool:
        """Whether it is this day's in the vault's language: `listopad` is October in Croatia, November in Poland."""
        for locales in (self.likely, self._locales):
            counting = self._distinct(weeks._replace(language=one.language) for one in locales)
            days = filter(None, (self._day_of(path, one) for one in counting))
            starts = {self.settings.start(meant, weeks) == self.settings.start(day, weeks) for meant in days}
            if len(starts) > 1:
                message = f"It is not certain which day {leaf(path)!r} is of: that depends on the language."
                raise NotegateError("conflict", message, f"Name the note by its path. {say_locale(counting)}")
            if starts:
                return starts.pop()
        return True

    def for_new_note(self, day: date) -> tuple[Locale, str]:
        """With a warning, if only likelihood speaks for its name."""
        locale, name = self.likely[0], self.settings.name(day, self.likely[0])
        names = {self.settings.name(day, one): one for one in reversed(self.likely)}
        # With no note to go by, `L` is as American as the rest of Obsidian's default.
        if not self._last and self.likely == _among(self._fitting, _ENGLISHES):
            names = {name: locale}
        if doubt := next((other for other in reversed(names) if other != name), None):
            message = f"It is not certain what Obsidian calls this note. It may be {name!r} or {doubt!r}."
            raise NotegateError("conflict", message, f"Make it with create_note. {say_locale([locale, names[doubt]])}")
        if not self._last and self._has_stray(day, locale):
            message = "It is not certain what Obsidian calls this note. The others are in no known language."
            raise NotegateError("conflict", message, "Make it with create_note.")
        is_assumed = not self.settings.language and not self.settings.usual_languages and locale.language == "en"
        if not is_assumed or not (self._last or self.has_weeks):
            return locale, ""
        for rival in (*_among(self._fitting, _ENGLISHES), *([] if self.has_weeks else self._fitting)):
            if (other := self.settings.name(day, rival)) != name:
                taken = f"The locale was taken to be Obsidian's default; in {rival.language} it is {other!r}."
                return locale, f"{taken} {say_locale([locale, rival])}"
        return locale, ""

    def _has_stray(self, day: date, locale: Locale) -> bool:
        """Whether a note has the numbers of this one, with words that Moment.js does not know."""
        wanted = moment.read_moment(_end(self.settings.name(day, locale), self._pattern), self._pattern, None) or {}
        numbers = {token: word for token, word in wanted.items() if word.isdecimal()}
        is_enough = "M" not in _units(self._pattern) or not numbers.keys().isdisjoint(("M", "MM"))
        return is_enough and any(numbers.items() <= written.items() for written in self._notes.values())


def _as_a_week(note: dict[_Way, set[date]]) -> dict[_Way, set[date]]:
    """If it has most days of a week, or the first and the last: all of these, for each way that gives it its number.

    They do not show on which day weeks begin, since templates list Monday to Sunday in any locale.
    """
    most = max(1, *map(len, note.values()))
    fullest = (days for days in note.values() if len(days) == most)
    weeks = [days for days in fullest if most >= _LISTS_ITS_DAYS or (max(days) - min(days)).days == 6]
    return {way: next((one for one in weeks if min(one, key=date.weekday) in own), set()) for way, own in note.items()}


def _among(locales: list[Locale], codes: Iterable[str]) -> list[Locale]:
    return [one for code in codes for version in versions_of(code) for one in locales if one.language == version]


def _read(paths: Iterable[str], pattern: str) -> dict[str, dict[str, str]]:
    """Those that have the format in some language, each with what it has in the place of each token."""
    forms, notes = list(dict.fromkeys(moment.spelled_out(pattern, language) for language in languages())), {}
    has_number = re.compile(r"\d" if len(forms) > 1 else "").search  # as each of `L`, `LL` and their like has
    for path in filter(has_number, paths):
        for n, form in enumerate(forms):
            if written := moment.read_moment(_end(path[:-3], form), form, None):
                notes[path] = written
                forms.insert(0, forms.pop(n))  # it will most likely do for the next note too
                break
    return notes


@lru_cache(20)
def _units(pattern: str) -> set[str]:
    return {token[0] for token in moment.tokens_of(pattern)}


def _numbers(written: dict[str, str]) -> list[int]:
    numbers = {token[0]: word for token, word in written.items() if word.isdecimal()}
    return [int(numbers[unit]) for unit in "YgGMwW" if unit in numbers]


def _end(path: str, pattern: str) -> str:
    """As many of its last parts as the format has."""
    return "/".join(path.split("/")[-1 - pattern.count("/") :])


def _loosely(name: str) -> str:
    """Without what a person may type otherwise: the letter case, a dot after a word, and leading zeros."""
    return _OPTIONAL.sub("", fold(moment.plain(name)))
