"""New notes from templates, daily notes among them. A template is a note, and is read like any other."""

import re
from datetime import date, datetime
from typing import NamedTuple

from notegate._base.errors import NotegateError
from notegate._base.names import fold, join, leaf, parent
from notegate._engine.gate.call import Call
from notegate._engine.gate.drafting.draft import Draft, Saved
from notegate._engine.gate.reading.lookup import VAULT, addressed, daily_paths, linked
from notegate._engine.gate.reading.reader import Reader
from notegate._formats.markdown.edits import Append, apply_edit
from notegate._formats.markdown.templates import filled, has_templater_code, with_body
from notegate._stores.items import Item

_NAMED = 20
_PLAIN_TITLE = re.compile(r"[\w ,.-]*")  # any other could end a string in the template's script, and go on as code


class Filled(NamedTuple):
    text: str
    warning: str = ""


class Templates:
    """A `folder` argument says where the new note goes, so it does not confine the search for a template."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def fill(self, name: str, title: str, body: str) -> Filled:
        if (template := self._find(name)) is None:
            titles = sorted((fold(name) not in fold(item.title), item.title) for item in self._in_their_folder())
            known = ", ".join(title for _, title in titles[:_NAMED])
            hint = f"The templates include: {known}." if known else "Give the name or path of a note in the vault."
            raise NotegateError("not_found", "There is no such template.", hint)
        text, warning = self._filled(template, title, datetime.now())
        return Filled(with_body(text, body), warning)

    def lacks_daily_note(self, reference: str) -> bool:
        call = self._call
        found = addressed(call, reference, call.view.finds)
        return VAULT in call.stores and not any(call.view.finds(item) or item.unreadable for item in found)

    def create_daily_note(self, day: date, addition: Append) -> Saved:
        call, vault = self._call, self._call.stores.vault
        daily = vault.settings.daily_notes()
        notes, path, name = Draft(call), daily_paths(call, day)[-1], daily.template
        folder, title = notes.destination(VAULT, parent(path)), leaf(path)[:-3]
        template = self._find(name) if name else None
        if template and call.view.verdict("read", template) != "reject":
            text, warning = self._filled(template, title, datetime.combine(day, datetime.now().time()), daily.format)
        else:
            text, warning = "", "The daily template was not found, so the note was made without it." * bool(name)
        note = notes.create(VAULT, folder, title, apply_edit(text.encode(), addition).decode())
        call.require("append", note)
        if note.title != title:
            raise NotegateError("conflict", "That name is not available in that folder.", "Add to another note.")
        return Saved(note, warning)

    def _find(self, name: str) -> Item | None:
        """In the templates' folder, or by its id or path, or as a link would find it."""
        call, vault = self._call, self._call.stores.vault
        view, folder = call.view, vault.settings.templates().folder
        found = [*(vault.find(join(folder, name)) if folder else ()), *vault.find(name)]
        found += addressed(call, name, view.sees) or linked(call, name, view.sees)
        # A guess at a name must not tell that a note exists where the caller may neither list nor read.
        known = (item for item in found if view.shows("list", item) or view.shows("read", item))
        return next((item for item in known if not item.trashed), None)

    def _in_their_folder(self) -> list[Item]:
        vault = self._call.stores.vault
        folder = vault.locate_folder(vault.settings.templates().folder or "Templates").path
        notes = (item for item in vault.items.by_id.values() if item.folder == folder and not item.trashed)
        return list(filter(self._call.view.may_name, notes))

    def _filled(self, template: Item, title: str, time: datetime, daily_format: str = "") -> Filled:
        text, settings = Reader(self._call).text(template).body, self._call.stores.vault.settings.templates()
        formats = (settings.date_format, settings.time_format, daily_format or settings.date_format)
        Draft(self._call).carrying(template)
        warning = "The template's Templater code (<% … %>) was left as it is, not run." * has_templater_code(text)
        if template.id not in self._call.changes.by_id:  # otherwise it is the caller's own text
            plain = title if _PLAIN_TITLE.fullmatch(title) else ""
            self._call.checkpoint.exempt.templates.append((text, lambda part: filled(part, plain, time, *formats)))
        return Filled(filled(text, title, time, *formats), warning)
