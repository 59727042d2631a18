"""What the vault's own settings and plugins say about how its notes are kept."""

from notegate._base.names import ROOT, fold, join
from notegate._engine.gate.call import Call
from notegate._engine.gate.reading.listing import named_folders
from notegate._engine.gate.reading.lookup import VAULT
from notegate._formats.markdown.task_settings import TaskSettings
from notegate._formats.periods import USUAL_FORMATS

_PLUGINS = {
    "obsidian-tasks-plugin": "Tasks: query(tasks) runs its queries; set_task stamps dates and repeats tasks.",
    "dataview": "Dataview: `key:: value` is a property; query(dataview) and read_note(expand) run its queries.",
    "templater-obsidian": "Templater: dates and titles in a template are filled in; other code is left out.",
    "obsidian-kanban": "Kanban: a board's lanes are sections, its cards are tasks, and @{2026-03-16} is a due date.",
}


class Conventions:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._settings = call.stores.vault.settings if VAULT in call.stores else None

    def task_settings(self) -> TaskSettings:
        return self._settings.tasks() if self._settings else TaskSettings()

    def is_logseq(self) -> bool:
        return bool(self._settings and self._settings.is_logseq())

    def template_folders(self) -> list[str]:
        return self._settings.template_folders() or ["Templates"] if self._settings else []

    def periodic_notes(self) -> dict[str, str]:
        """The path of each kind that the owner has set up, unless its folder is not for the caller to know."""
        folders, paths = {ROOT, *map(fold, named_folders(self._call))}, {}
        for notes in map(self._settings.periodic_notes, USUAL_FORMATS) if self._settings else ():
            is_set_up = notes.folder != ROOT or notes.template or notes.format != USUAL_FORMATS[notes.kind]
            if (is_set_up or notes.kind == "daily") and fold(notes.folder) in folders:
                paths[notes.kind] = join(notes.folder, notes.format)
        return paths

    def plugins(self) -> list[str]:
        """A sentence for each that Notegate follows."""
        lines = [line for name, line in _PLUGINS.items() if self._settings and self._settings.plugin(name) is not None]
        if (tasks := self.task_settings()).global_filter:
            lines.append(f"Only a checkbox with {tasks.global_filter[:60]!r} in its text is a task.")
        if tasks.task_format == "dataview":
            lines.append("Write a task's dates as [due:: 2026-03-16], not with emoji.")
        return lines

    def notices(self) -> list[str]:
        return self._settings.notices() if self._settings else []
