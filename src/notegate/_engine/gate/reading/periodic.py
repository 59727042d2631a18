"""Finding the note of a day, week, month, quarter or year, and naming one that is missing."""

from msgspec import structs

from notegate._base.errors import NotegateError, listing, quoted
from notegate._base.names import clean_folder, fold, is_within, join, leaf, parent
from notegate._engine.gate.call import Call
from notegate._formats.moment import ENGLISH, Locale
from notegate._formats.periods import Period, Series
from notegate._stores.items import Item
from notegate._stores.vault.filenames import portable_title


class PeriodicNote:
    def __init__(self, call: Call, period: Period) -> None:
        self._call, self._day = call, period.day
        settings, vault = call.stores.vault.settings.periodic_notes(period.kind), call.stores.vault
        notes = (item for item in vault.items.by_id.values() if is_within(fold(item.folder), fold(settings.folder)))
        # A note that cannot be read just now may be the one, so it counts.
        seen = (e for e in notes if call.view.sees(structs.replace(e, hidden=False) if e.unreadable else e))
        self._notes = {item.path or "": item for item in seen if not item.trashed}
        self._series = Series(settings, self._notes)
        self.settings = self._series.settings

    def paths(self, locale: Locale) -> list[str]:
        """Where Obsidian puts it, and where Notegate does, which avoids some characters."""
        path = clean_folder(join(self.settings.folder, self.settings.name(self._day, locale) + ".md"))
        return [path, join(parent(path), portable_title(leaf(path)) + ".md")]

    def _in_its_place(self, locale: Locale) -> list[Item]:
        return [item for path in self.paths(locale) for item in self._call.stores.vault.files.at(path)]

    def find(self) -> list[Item]:
        """What lies in its place comes first, even if the caller cannot see it."""

        def found(locale: Locale) -> list[Item]:
            exact = [item for item in self._in_its_place(locale) if self._call.view.sees(item)]
            return exact[:1] or [self._notes[path] for path in self._series.find(self._day, locale)]

        is_weekly = self.settings.kind == "weekly"
        locales = self._series.locales() if set("wg") & set(self.settings.format) or is_weekly else [ENGLISH]
        likeliest, *others = map(found, locales)
        possible = list(dict.fromkeys(item for items in (likeliest, *others) for item in items))
        if len(possible) > 1 or possible != likeliest:
            names = listing([quoted(item.path or "") for item in possible if self._call.view.may_name(item)], 5)
            hint = "Name the note by its path."
            if is_weekly and others:
                hint += " The owner can say how weeks are counted, with the Calendar plugin's week start and locale."
            raise NotegateError("conflict", f"It is not certain which note that is. {names}".strip(), hint)
        return [*self._in_its_place(locales[0]), *possible]

    def doubt(self, locale: Locale) -> str:
        """About the name of a new note."""
        if len({self.settings.name(self._day, one) for one in self._series.locales()}) > 1:
            return "The vault does not say how it counts weeks, so Obsidian may give this week another name."
        if (
            locale.language == "en"
            and not self.settings.language.startswith("en")
            and self._series.may_only_look_english()
        ):
            return "The other notes' names were taken for English. In another language Obsidian gives it another name."
        return ""

    def locale(self) -> Locale:
        """For a new note: the language that the others are named in."""
        if locale := self._series.in_its_language(self._day, self._series.locales()[0]):
            return locale
        message = f"The names of the {self.settings.kind} notes do not tell how this one is spelt in their language."
        hint = "See them with list_notes, and make it with create_note; or the owner opens it once in Obsidian."
        raise NotegateError("conflict", message, hint)
