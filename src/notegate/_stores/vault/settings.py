"""The vault's own Obsidian settings. A file is read when it is asked for, so a change counts at once."""

import posixpath
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from notegate._base.errors import NotegateError
from notegate._base.names import ROOT, clean_folder, fold, is_within, join, lineage, nfc
from notegate._formats import jsonc
from notegate._formats.locales import Locale, language_called, system_language, versions_of
from notegate._formats.markdown.task_settings import TaskSettings
from notegate._formats.moment import DAYS
from notegate._formats.periods import USUAL_FORMATS, PeriodicNotes
from notegate._stores.vault.obsidian import app_language

_USUAL_FOLDER = ".obsidian"
_LOGSEQ_SETTINGS = "logseq/config.edn"
_BY_FOLDER = "enable_folder_templates"
_MAX_BYTES = 1_000_000
_DATE_FORMAT = "YYYY-MM-DD"


class Templates(NamedTuple):
    folder: str | None = None
    date_format: str = _DATE_FORMAT
    time_format: str = "HH:mm"


class LinkStyle(NamedTuple):
    markdown: bool = False  # `[label](path)`, not `[[path]]`
    path: str = "shortest"  # or "relative" or "absolute"


class ObsidianSettings:
    """What is absent has Obsidian's default. Folders are as typed there, and need not exist."""

    def __init__(self, root: Path, config_folder: str | None = None, locale: str | None = None) -> None:
        self._root = root
        self._config_folder = config_folder
        self._locale = locale

    def new_note_folder(self) -> str:
        """An agent has no open note, so "the same folder as the current file" is the top too."""
        app = self.read("app.json")
        return clean_folder(_text(app, "newFileFolderPath")) if app.get("newFileLocation") == "folder" else ROOT

    def attachment_folder(self, note_folder: str) -> str:
        """Where a file goes that is attached to a note in this folder."""
        folder = _text(self.read("app.json"), "attachmentFolderPath")
        is_relative = folder == "." or folder.startswith(("./", "../"))
        return clean_folder(posixpath.normpath(join(note_folder, folder)) if is_relative else folder)

    def link_style(self) -> LinkStyle:
        app = self.read("app.json")
        return LinkStyle(app.get("useMarkdownLinks") is True, _text(app, "newLinkFormat") or "shortest")

    def periodic_notes(self, kind: str) -> PeriodicNotes:
        """The Periodic Notes plugin takes over the kinds that are on in it. Calendar has weekly notes of its own."""
        plugin, calendar = self.plugin("periodic-notes") or {}, self.plugin("calendar") or {}
        saved = plugin.get(kind)
        if sets := _objects(plugin, "calendarSets"):  # since its version 1.0
            active = next((one for one in sets if one.get("id") == plugin.get("activeCalendarSet")), sets[0])
            saved = active.get("day" if kind == "daily" else kind.removesuffix("ly"))
        if not (has_plugin := isinstance(saved, dict) and bool(saved.get("enabled"))):
            weekly = {key: calendar.get(f"weeklyNote{key.title()}") for key in ("folder", "format", "template")}
            saved = weekly if kind == "weekly" else {}
            if kind == "daily":
                saved = self.read("daily-notes.json") or self._logseq_journals()
        assert isinstance(saved, dict)
        return PeriodicNotes(
            kind,
            clean_folder(_text(saved, "folder")),
            _text(saved, "format") or USUAL_FORMATS[kind],
            _text(saved, "template") or _text(saved, "templatePath") or None,
            has_plugin or kind != "daily",
            *self._week_start_and_language(),
            *self._usual_languages(),
        )

    def _usual_languages(self) -> tuple[tuple[str, ...], bool]:
        """Those in which Obsidian may write dates on this computer, and whether that is more than likely."""
        app, system = language_called(app_language(self._root)), system_language()
        # Calendar and Periodic Notes 1.0 take the region from the system, and British English on a foreign one.
        is_regional = self.plugin("calendar") is not None or "calendarSets" in (self.plugin("periodic-notes") or {})
        if app and is_regional and system:
            return (system if system.startswith(app) else "en-gb" if app == "en" else app,), True
        if app:
            return (app,), app != "en" or not is_regional
        if system and not is_regional and self.plugin("periodic-notes") is not None:
            return tuple(dict.fromkeys((system, "en"))), system == "en"  # Obsidian may be in American English anywhere
        if system and system.startswith("en"):
            return (system,), is_regional or system == "en"
        return (("en-gb", system), is_regional) if system else ((), False)

    def _week_start_and_language(self) -> tuple[int | None, str | None]:
        """Calendar sets them for the whole app. Without it, Periodic Notes 1.0 does, and keeps them in `app.json`."""
        saved, days = self.plugin("calendar") or self.read("app.json"), [day.lower() for day in DAYS]
        start = days.index(saved["weekStart"]) if saved.get("weekStart") in days else None
        return start, language_called(self._locale or _text(saved, "localeOverride"))

    def locale(self) -> Locale:
        """For a template, where no note's name tells the language."""
        start, language = self._week_start_and_language()
        return Locale.of(versions_of(language or next(iter(self._usual_languages()[0]), "en"))[0], start)

    def is_logseq(self) -> bool:
        return (self._root / _LOGSEQ_SETTINGS).is_file()

    def _logseq_journals(self) -> dict[str, str]:
        with suppress(OSError):
            text = (self._root / _LOGSEQ_SETTINGS).read_text(encoding="utf-8", errors="replace")
            saved = dict(re.findall(r'^[^;\n]*:(journals-directory|journal/file-name-format)\s+"([^"]+)"', text, re.M))
            pattern = saved.get("journal/file-name-format", "yyyy_MM_dd").translate(str.maketrans("ydE", "YDd"))
            return {"folder": saved.get("journals-directory", "journals"), "format": pattern}
        return {}

    def notices(self) -> list[str]:
        """What may be misread in this vault."""
        notices, folders = [], sorted(file.parent.name for file in self._root.glob(".*/app.json"))
        if self.is_logseq():
            notices.append(
                "This is a Logseq graph. Its TODO and DONE tasks, ((block references)), {{queries}}, alias:: and "
                "namespaces are only text to Notegate: they are not queried, followed or repaired."
            )
        if len(folders) > 1 and not self._config_folder:
            notices.append(f"Obsidian's settings are read from {self._folder().name}; configFolder can name another.")
        return notices

    def plugin(self, name: str) -> dict[str, Any] | None:
        """The settings of a community plugin, while it is on."""
        return self.read(f"plugins/{name}/data.json") if name in self.read("community-plugins.json", list) else None

    def plugin_folders(self) -> list[Path]:
        """Of the community plugins that are on. One that was installed by hand may lie in a folder of any name."""
        enabled = self.read("community-plugins.json", list)
        folders = sorted(self._folder().glob("plugins/*"))
        return [folder for folder in folders if folder.name in enabled or self._plugin_id(folder) in enabled]

    def _plugin_id(self, folder: Path) -> object:
        with suppress(NotegateError):
            return self.read(f"plugins/{folder.name}/manifest.json").get("id")
        return None

    def tasks(self) -> TaskSettings:
        saved = self.plugin("obsidian-tasks-plugin")
        try:
            given = {key: value for key, value in (saved or {}).items() if value is not None}
            return msgspec.convert(given | {"isOn": saved is not None}, TaskSettings)
        except msgspec.ValidationError as error:
            message = f"The settings of the Tasks plugin cannot be read: {error}."
            raise NotegateError("unavailable", message, "Set them again in Obsidian.") from None

    def dataview_formats(self) -> tuple[str, str]:
        saved = self.plugin("dataview") or {}
        return _text(saved, "defaultDateFormat"), _text(saved, "defaultDateTimeFormat")

    def template_for(self, folder: str, title: str) -> str | None:
        """The one that Templater gives an empty new note: that of the nearest folder, or of the first pattern."""
        saved = self.plugin("templater-obsidian") or {}
        ignored = _objects(saved, "ignore_folders_on_creation")
        left_alone = [_text(saved, "templates_folder"), *(_text(one, "folder") for one in ignored)]
        if any(is_within(fold(folder), fold(clean_folder(one))) for one in left_alone if one):
            return None
        mode = "regex" if saved.get("enable_file_templates") else "folder"  # as older versions say it
        if saved.get("trigger_on_file_creation") is False or (mode, saved.get(_BY_FOLDER)) == ("folder", False):
            mode = "none"
        mode = saved.get("trigger_on_file_creation_mode", mode)
        for one in _objects(saved, "file_templates") if mode == "regex" else ():
            with suppress(re.error):
                if re.search(nfc(_text(one, "regex")), nfc(join(folder, title + ".md"))):
                    return _text(one, "template") or None
        given = (one for one in _objects(saved, "folder_templates") if mode == "folder" and one.get("folder"))
        templates = {fold(clean_folder(_text(one, "folder"))): _text(one, "template") for one in given}
        return next(filter(None, map(templates.get, reversed(lineage(fold(folder))))), None)

    def template_folders(self) -> list[str]:
        """That of Obsidian's Templates, and that of Templater."""
        templater = _text(self.plugin("templater-obsidian") or {}, "templates_folder")
        return [clean_folder(folder) for folder in (self.templates().folder, templater) if folder]

    def templates(self) -> Templates:
        saved, usual = self.read("templates.json"), Templates()
        return Templates(
            clean_folder(folder) if (folder := _text(saved, "folder")) else None,
            _text(saved, "dateFormat") or usual.date_format,
            _text(saved, "timeFormat") or usual.time_format,
        )

    def read(self, name: str, kind: type = dict) -> Any:
        """One file of the settings folder, such as `app.json`."""
        file = (folder := self._folder()) / name
        try:
            if not file.is_file():
                return kind()
            if file.stat().st_size > _MAX_BYTES:
                raise ValueError(f"it is larger than {_MAX_BYTES:,} bytes")
            if isinstance(settings := jsonc.loads(file.read_text(encoding="utf-8-sig")), kind):
                return settings
            raise ValueError(f"it is not a JSON {'object' if kind is dict else 'list'}")
        except (OSError, ValueError, RecursionError) as error:
            cause = "it is not UTF-8" if isinstance(error, UnicodeError) else getattr(error, "strerror", error)
            message = f"Obsidian's settings in {folder.name}/{name} cannot be read: {cause}."
            raise NotegateError("unavailable", message, "Correct the file, or set it again in Obsidian.") from None

    def _folder(self) -> Path:
        """Obsidian lets the owner give it another name, which begins with a dot too."""
        if self._config_folder:
            if not (self._root / self._config_folder).is_dir():
                message = f"The vault has no folder {self._config_folder}, which the setting configFolder names."
                raise NotegateError("unavailable", message, "The owner corrects it with `notegate config`.")
            return self._root / self._config_folder
        with suppress(OSError):
            if not (self._root / _USUAL_FOLDER).is_dir() and (renamed := sorted(self._root.glob(".*/app.json"))):
                return renamed[0].parent
        return self._root / _USUAL_FOLDER


def _objects(settings: dict[str, Any], key: str) -> list[dict[str, Any]]:
    value = settings.get(key)
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def _text(settings: dict[str, Any], key: str) -> str:
    value = settings.get(key)
    return value.strip() if isinstance(value, str) else ""
