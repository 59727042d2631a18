"""The vault's own Obsidian settings. A file is read when it is asked for, so a change counts at once."""

import posixpath
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from notegate._base.errors import NotegateError
from notegate._base.names import ROOT, clean_folder, join
from notegate._formats import jsonc
from notegate._formats.markdown.task_settings import TaskSettings

_USUAL_FOLDER = ".obsidian"
_MAX_BYTES = 1_000_000
_DATE_FORMAT = "YYYY-MM-DD"


class DailyNotes(NamedTuple):
    folder: str = ROOT
    format: str = _DATE_FORMAT  # in Moment's tokens; a slash makes subfolders
    template: str | None = None  # a path, often without `.md`


class Templates(NamedTuple):
    folder: str | None = None
    date_format: str = _DATE_FORMAT
    time_format: str = "HH:mm"


class LinkStyle(NamedTuple):
    markdown: bool = False  # `[label](path)`, not `[[path]]`
    path: str = "shortest"  # or "relative" or "absolute"


class ObsidianSettings:
    """What is absent has Obsidian's default. Folders are as typed there, and need not exist."""

    def __init__(self, root: Path) -> None:
        self._root = root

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

    def daily_notes(self) -> DailyNotes:
        daily = self._periodic_days() or self.read("daily-notes.json")
        folder = clean_folder(_text(daily, "folder"))
        return DailyNotes(folder, _text(daily, "format") or _DATE_FORMAT, _text(daily, "template") or None)

    def _periodic_days(self) -> dict[str, Any] | None:
        """The Periodic Notes plugin takes over while it is on, and so are its daily notes."""
        if "periodic-notes" not in self.read("community-plugins.json", list):
            return None
        daily = self.read("plugins/periodic-notes/data.json").get("daily")
        return daily if isinstance(daily, dict) and daily.get("enabled") else None

    def plugin(self, name: str) -> dict[str, Any] | None:
        """The settings of a community plugin, while it is on."""
        return self.read(f"plugins/{name}/data.json") if name in self.read("community-plugins.json", list) else None

    def tasks(self) -> TaskSettings:
        saved = self.plugin("obsidian-tasks-plugin")
        try:
            given = {key: value for key, value in (saved or {}).items() if value is not None}
            return msgspec.convert(given | {"isOn": saved is not None}, TaskSettings)
        except msgspec.ValidationError as error:
            message = f"The settings of the Tasks plugin cannot be read: {error}."
            raise NotegateError("unavailable", message, "Set them again in Obsidian.") from None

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
        with suppress(OSError):
            if not (self._root / _USUAL_FOLDER).is_dir() and (renamed := sorted(self._root.glob(".*/app.json"))):
                return renamed[0].parent
        return self._root / _USUAL_FOLDER


def _text(settings: dict[str, Any], key: str) -> str:
    value = settings.get(key)
    return value.strip() if isinstance(value, str) else ""
