"""Finding the note of a day, week, month, quarter or year, and naming one that is missing."""

from contextlib import suppress
from datetime import date
from functools import cached_property

from msgspec import structs

from notegate._base.change import Outdated
from notegate._base.errors import NotegateError, listing, quoted
from notegate._base.files import created_at
from notegate._base.names import clean_folder, fold, is_within, join, leaf, parent
from notegate._engine.gate.call import Call
from notegate._formats.locales import Locale
from notegate._formats.periods import Period, Series, days_in, say_locale
from notegate._stores.items import Item
from notegate._stores.vault.filenames import portable_title

_MIGRATIONS = ["CREATE TABLE named_weeks (path TEXT PRIMARY KEY)"]


class PeriodicNote:
    def __init__(self, call: Call, period: Period) -> None:
        self._call, self._day = call, period.day
        settings, vault = call.stores.vault.settings.periodic_notes(period.kind), call.stores.vault
        notes = (item for item in vault.items.by_id.values() if is_within(fold(item.folder), fold(settings.folder)))
        # A note that cannot be read just now may be the one, so it counts.
        seen = (e for e in notes if call.view.sees(structs.replace(e, hidden=False) if e.unreadable else e))
        self._notes = {item.path or "": item for item in seen if not item.trashed}
        if period.kind == "weekly" and not settings.usual_languages and not settings.language:
            languages = self._foreign_languages()
            settings = settings._replace(usual_languages=languages, is_certain=bool(languages))
        self._series = Series(settings, self._notes, self)
        self.settings = self._series.settings

    def _foreign_languages(self) -> tuple[str, ...]:
        """Those of the daily notes' names, unless these may be English."""
        if not any(word in self._daily_format for word in ("MMM", "dd", "Do", "L", "l")):
            return ()
        likely = PeriodicNote(self._call, Period("daily", self._day))._series.likely
        return tuple(one.language for one in likely) if likely[0].family != "en" else ()

    @cached_property
    def _daily_format(self) -> str:
        return self._call.stores.vault.settings.periodic_notes("daily").format

    @cached_property
    def _own_paths(self) -> set[str]:
        """Of the notes that Notegate has named."""
        (database := self._call.project.database).migrate("periodic notes", _MIGRATIONS)
        return {path for (path,) in database.rows("SELECT path FROM named_weeks")}

    def is_ours(self, path: str) -> bool:
        return path in self._own_paths

    def days_named(self, path: str) -> set[date]:
        if self._may_read(note := self._notes[path]):
            with suppress(NotegateError, Outdated, OSError, ValueError):
                return days_in(self._call.stores.vault.read(note, None, None).body, self._daily_format)
        return set()

    def made_on(self, path: str) -> date | None:
        if self._may_read(note := self._notes[path]):
            with suppress(OSError, ValueError):
                file = self._call.stores.vault.files.root / path
                return date.fromtimestamp(min(created_at(file, file.stat()), note.modified))
        return None

    def _may_read(self, note: Item) -> bool:
        return not note.unreadable and self._call.may_read(note)

    def paths(self, locale: Locale) -> list[str]:
        """Where Obsidian puts it, and where Notegate does, which avoids some characters."""
        path = clean_folder(join(self.settings.folder, self.settings.name(self._day, locale) + ".md"))
        return [path, join(parent(path), portable_title(leaf(path)) + ".md")]

    def _in_its_place(self, locale: Locale) -> list[Item]:
        return [item for path in self.paths(locale) for item in self._call.stores.vault.files.at(path)]

    def find(self) -> list[Item]:
        """What lies in its place comes first, even if the caller cannot see it."""

        def found(weeks: Locale) -> list[Item]:
            named = [self._notes[path] for path in self._series.find(self._day, weeks)]
            exact = [item for item in self._in_its_place(weeks) if self._call.view.sees(item)]
            return exact[:1] or named

        ways = self._series.ways_to_count()
        likeliest, *others = map(found, ways)
        possible = list(dict.fromkeys(item for items in (likeliest, *others) for item in items))
        if len(possible) > 1 or (possible and not (likeliest and all(others))):
            names = listing([quoted(item.path or "") for item in possible if self._call.view.may_name(item)], 5)
            hint = "Name the note by its path." + (f" {say_locale(ways)}" if others else "")
            raise NotegateError("conflict", f"It is not certain which note that is. {names}".strip(), hint)
        return [*self._in_its_place(ways[0]), *possible]

    def new_locale(self) -> tuple[Locale, str]:
        """For a note that is missing, with a warning."""
        locale, warning = self._series.for_new_note(self._day)
        path, view = self.paths(locale)[-1], self._call.view
        notes = () if self._notes else self._call.stores.vault.items.by_id.values()
        named = (item for item in notes if fold(item.title) == fold(leaf(path)[:-3]) and not item.trashed)
        if other := next((item for item in named if view.finds(item, "list") and view.may_name(item)), None):
            message = f"The folder that Obsidian's settings name has no notes, but there is {quoted(other.path or '')}."
            hint = "Name that note by its path. If the folder was renamed, the owner corrects it in Obsidian."
            raise NotegateError("conflict", message, hint)
        if self._series.has_weeks and path not in self._own_paths:
            self._call.project.database.run("REPLACE INTO named_weeks VALUES (?)", path)
        return locale, warning
