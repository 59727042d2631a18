"""Which note belongs to a day, week, month, quarter or year. Obsidian does not save its language in the vault."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from notegate._base.errors import NotegateError
from notegate._base.names import ROOT, fold, leaf, normalized
from notegate._formats import moment
from notegate._formats.moment import (
    ENGLISH,
    ISO_WEEKS,
    NAME_TOKENS,
    Locale,
    format_moment,
    number_in,
    place_in_names,
    plain_name,
)

Written = dict[str, str]  # what a name has in the place of each token
USUAL_FORMATS = {
    "daily": "YYYY-MM-DD",
    "weekly": "gggg-[W]ww",
    "monthly": "YYYY-MM",
    "quarterly": "YYYY-[Q]Q",
    "yearly": "YYYY",
}
_MONTHS_IN = {"monthly": 1, "quarterly": 3, "yearly": 12}
_LATEST = 400  # notes enough to show every month of a year
_STEPS = {"today": 0, "this": 0, "last": -1, "next": 1}
_DAYS_AHEAD = {"yesterday": -1, "tomorrow": 1}
_LANGUAGES = (
    "en zh de fr es ru ja ko pt it nl pl uk tr cs sv da nb fi hu ro id vi th ar fa he hi el ca sk sl hr sr bg lt lv et "
    "ms bn ta te ml ur ka be sq af am eo eu gl is ga cy mk kk uz az hy km ne si sw fil sr_Latn uz_Cyrl"
)
# Where Moment.js 2.29 spells a name otherwise than Unicode's tables do, so that only a note can show it. After a colon
# come the places among the names, in hexadecimal, if it is only some.
_SPELT_OTHERWISE = {
    "dd": "zh de es pt it pl tr:0 da nb hu ro id ar fa he el:46 ca sl hr sr lt lv ms bn te ka be:2 sq af eu gl is "
    "ga:5 mk kk uz az hy km:3 ne si sw fil",
    "ddd": "es pt nl pl sv:4 da nb hu ro vi ar fa:04 he hi:4 el:246 hr sr bg lt lv ta be:2 sq af eo eu:5 gl:1 is mk "
    "kk uz az hy:05 km ne si sw",
    "dddd": "pt uk:5 vi th ar:1 fa:04 he hi:4 sr ta ml sq uz",
    "MMM": "de:8 es ru:56 pt nl uk sv da hu:1 ro:2 id:7 vi hi el:4 sl:4 hr sr bg:2 lt lv ms:7 bn:1 ta te ml be sq af"
    " eo gl:45 is ga:289 cy:178 mk kk uz hy:189ab ne si",
    "MMMM": "hi:18ab ca:379 sr ta:8 ml:9 be:4 sq eo uz ne:147 si",
}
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

    def dated(self, day: date, locale: Locale) -> datetime:
        """The day of the period that its note is named after."""
        tokens = {token[0] for token in moment.tokens_of(leaf(self.format))}
        # `YYYY-[W]ww` of the week in which a year ends must not be the name of that year's first week.
        goes_by_number = self.kind == "weekly" and "Y" in tokens and "D" not in tokens and not tokens.isdisjoint("wW")
        first = self.start(day, locale)
        return locale.deciding_day(first) if goes_by_number else first

    def name(self, day: date, locale: Locale, pattern: str = "") -> str:
        """Its path below the folder, without `.md`."""
        return format_moment(self.dated(day, locale), pattern or self.format, locale)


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

    def _is_possible(self, written: Written, locale: Locale) -> bool:
        day = moment.moment_of(written, locale) if self.settings.kind == "weekly" else None
        return day is not None and self._fits(written, day, locale)

    def find(self, day: date, locale: Locale) -> list[str]:
        wanted = {token: self.settings.name(day, locale, token) for token in moment.tokens_of(self._pattern)}
        found = {path: written for path, written in self._notes.items() if _agree(written, wanted)}
        return [path for path, written in found.items() if all(self._means(written, *each) for each in wanted.items())]

    def _means(self, written: Written, token: str, english: str) -> bool:
        """Whether the note has this month in the vault's language: `srp.` is July in Croatian, and August in Czech."""
        if token not in ("MMM", "MMMM") or not written.keys().isdisjoint(("M", "MM")):
            return True
        if len(set((months := _months_called(written[token], token)).values())) < 2:
            return True
        known = Counter(
            language
            for word in {one[token] for one in self._notes.values()}
            for language in _months_called(word, token)
        )
        ranks = {language: (known[language], language == self.settings.language.split("-")[0]) for language in months}
        month, *others = {months[language] for language in months if ranks[language] == max(ranks.values())}
        if others:
            message = f"It is not certain which month {written[token]!r} is: that depends on the language."
            raise NotegateError("conflict", message, "Name the note by its path.")
        return month == ENGLISH.names(token).index(english)

    def _fits(self, written: Written, day: date, locale: Locale) -> bool:
        return _agree(written, {token: self.settings.name(day, locale, token) for token in written})

    def in_its_language(self, day: date, locale: Locale) -> Locale | None:
        """That of the latest notes and their folders. None if they leave in doubt how this day's name is spelt."""
        notes = list((self._notes | _read(self._paths, self.settings.format)).values())
        if (locale_with_ordinal := _with_ordinal(locale, notes, self.settings.dated(day, locale))) is None:
            return None
        known = [locale_with_ordinal._replace(language=one.language, inflects=one.inflects) for one in _locales()]
        chosen = [one for one in known if one.language == self.settings.language.split("-")[0]]
        if not (named := [written for written in notes if not written.keys().isdisjoint(NAME_TOKENS)]):
            return self._as_seen((chosen or known)[0], [], day)
        dated = [(when, written) for written in named if (when := _day_named(written, locale))]
        fitting, seen = known, []
        for when, written in sorted(dated, key=itemgetter(0), reverse=True)[:_LATEST]:
            # Moment.js has the letter case of Unicode's tables more often than their dots.
            narrowed = self._spelling(fitting, written, when, lambda name: name.replace(".", ""))
            if narrowed := narrowed or self._spelling(fitting, written, when, plain_name):
                # English comes before a language that may only look like it, unless that one is set.
                rivals = chosen if narrowed[0].language == "en" else known
                fitting = [
                    one for one in fitting if one in narrowed or (one in rivals and _may_spell(one, written, when))
                ]
            elif self._spelling(known, written, when, str) and not self._spelling(fitting, written, when, _initials):
                break  # the owner has changed the language since
            seen.append((when, written))
        if fitting is known:
            return None
        spelt = [self._as_seen(one, seen, day) for one in [one for one in fitting if one in chosen] or fitting]
        return spelt[0] if len({one and self.settings.name(day, one) for one in spelt}) == 1 else None

    def may_only_look_english(self) -> bool:
        """As when the only note is a Saturday's: that is `Sat` in Afrikaans too."""
        named = [written for written in self._notes.values() if not written.keys().isdisjoint(NAME_TOKENS)]
        dated = [(written, when) for written in named[:_LATEST] if (when := _day_named(written, ENGLISH))]
        return bool(dated) and any(all(_may_spell(one, *note) for note in dated) for one in _locales())

    def _spelling(
        self, locales: list[Locale], written: Written, when: datetime, form: Callable[[str], str]
    ) -> list[Locale]:
        """Those that give a note its name. `listopad` is October in Croatia, and November in Poland."""
        names = [(token, form(word)) for token, word in written.items() if token in NAME_TOKENS]
        dated = ((one, moment.moment_of(written, one) or when) for one in locales)
        return [one for one, day in dated if all(name == form(self.settings.name(day, one, of)) for of, name in names)]

    def _as_seen(self, locale: Locale, seen: list[tuple[datetime, Written]], day: date) -> Locale | None:
        """With the notes' own spellings. None if Moment.js is known to differ, and they lack the name for this day."""
        own = {
            (token, place_in_names(self.settings.dated(moment.moment_of(written, locale) or when, locale), token)): word
            for when, written in reversed(seen)
            for token, word in written.items()
            if token in NAME_TOKENS
        }
        spellings = tuple((*key, word) for key, word in own.items() if word != locale.names(key[0])[key[1]])
        for token in set(moment.tokens_of(self.settings.format)).intersection(NAME_TOKENS):
            place = place_in_names(self.settings.dated(day, locale), token)
            is_listed = _is_spelt_otherwise(locale, token, place)
            if (token, place) not in own and (is_listed or any(of == token for of, *_ in spellings)):
                return None
        return locale._replace(spellings=spellings)


def _is_spelt_otherwise(locale: Locale, token: str, place: int) -> bool:
    return bool(re.search(rf"(?<!\S){locale.language}(?::\w*{place:x}|(?!\S))", _SPELT_OTHERWISE[token]))


def _may_spell(locale: Locale, written: Written, when: datetime) -> bool:
    """Whether these may be Moment.js's own names in the language, such as Romanian `Mar` for Unicode's `mar.`."""
    return all(
        _is_spelt_otherwise(locale, token, place := place_in_names(when, token))
        and plain_name(locale.names(token[0] * 4)[place]).startswith(plain_name(written[token]))
        and written[token].endswith(".") <= locale.names(token)[place].endswith(".")
        for token in written.keys() & NAME_TOKENS
    )


@lru_cache(100)
def _months_called(word: str, token: str) -> dict[str, int]:
    """By each language that has the word."""
    names = ((one.language, n, name) for one in _locales() for n, name in enumerate(one.names(token)))
    return {language: n for language, n, name in names if plain_name(name) == plain_name(word)}


def _with_ordinal(locale: Locale, notes: list[Written], day: date) -> Locale | None:
    """With what follows the day's number. In some languages that depends on the number, as in `1er` and `2`."""
    endings = {number_in(one["Do"]): one["Do"].lstrip("0123456789") for one in notes if "Do" in one}
    if (seen := set(endings.values())) <= {"st", "nd", "rd", "th"}:
        return locale
    ending = seen.pop() if len(seen) == 1 and seen <= set(".º日일") else endings.get(day.day)
    return None if ending is None else locale._replace(ordinal=ending)


def _initials(name: str) -> str:
    return fold(name)[:3]


def _day_named(written: Written, locale: Locale) -> datetime | None:
    """In whatever language."""
    numbers = {token: word for token, word in written.items() if token not in NAME_TOKENS}
    for token in written.keys() & {"MMM", "MMMM"} if numbers.keys().isdisjoint(("M", "MM")) else ():
        numbers["M"] = str(next(iter(_meanings(written[token], token)), 12) + 1)
    return moment.moment_of(numbers, locale)


def _read(paths: Collection[str], pattern: str) -> dict[str, Written]:
    """By each path that ends in the format, what it has in the place of each token."""
    depth = format_moment(datetime.min, pattern).count("/") + 1
    return {
        path: one for path in paths if (one := moment.read_moment("/".join(path[:-3].split("/")[-depth:]), pattern))
    }


def _agree(written: Written, wanted: dict[str, str]) -> bool:
    """Numbers must be the same, and a name must mean the same in some language."""
    numbers = (token for token in written if token not in NAME_TOKENS)
    if any(number_in(written[token]) != number_in(wanted[token]) for token in numbers):
        return False
    # `do` is Thursday in German and Sunday in Spanish. Where the day's number is there too, either will do.
    most = None if any(token[0] == "D" for token in written) else 1
    return all(
        ENGLISH.names(token).index(wanted[token])
        in (_meanings(word, token)[:most] if token[0] == "d" else _months_of(word, token))
        for token, word in written.items()
        if token in NAME_TOKENS
    )


def _months_of(word: str, token: str) -> Collection[int]:
    return _months_called(word, token).values() or _meanings(word, token)[:1]


@lru_cache(100)
def _meanings(word: str, token: str) -> list[int]:
    """The number of a month or a weekday in each language that has the word. Moment.js shortens some in its own way."""

    def matching(spelled: str, pattern: str, form: Callable[[str], str] = plain_name) -> list[int]:
        lists = (enumerate(locale.names(spelled)) for locale in _locales())
        found = ([n for n, name in names if re.match(pattern, form(name))] for names in lists)
        return [places[0] for places in found if len(places) == 1]

    word, letters = plain_name(word), re.escape(_letters(word))
    meanings = matching(token, re.escape(word) + r"\Z")
    if len(token) < 4:
        meanings += matching(token[0] * 4, (".*" if len(word) < 4 else "").join(map(re.escape, word)))
    # It may lack an accent, the word for "day" that Hebrew and Thai put first, or the letters in `T2` of `Thứ 2`.
    loosely = ("" if word.isascii() else ".*") + re.sub(r"(?<=\D)0?(?=\d)", r"\\D*", letters) + r"\Z"
    return meanings or matching(token, loosely, _letters)


def _letters(name: str) -> str:
    """Without accents, joiners and apostrophes."""
    return re.sub(r"[\u0300-\u036f\u0653-\u0655\u200b-\u200d'’ʼ׳]", "", normalized("NFD", plain_name(name)))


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
