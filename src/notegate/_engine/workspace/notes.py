"""Reading notes, and drafting changes to them."""

import math
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple, cast

from msgspec import structs

from notegate._base.errors import NotegateError
from notegate._base.names import ROOT, TRASH, lineage
from notegate._engine.call import Call
from notegate._engine.workspace.addresses import VAULT
from notegate._engine.workspace.files import vault_of
from notegate._engine.workspace.folders import locate
from notegate._engine.workspace.listed import listed_in
from notegate._engine.workspace.lookup import current
from notegate._engine.workspace.repairs import Repaired, may_repair, settle_repairs
from notegate._engine.workspace.subpaths import broken_links_warning
from notegate._formats.markdown.edits import Append, Edit, Replace
from notegate._formats.parsed import Facts
from notegate._stores.interface import Content, Format, NoteStore
from notegate._stores.items import Item, StoreFolder
from notegate._stores.steps import Plan

_APPLE_FOLDER = "Agency Notes"
_WORTH_KEEPING = 1000  # notes


class Moved(NamedTuple):
    note: Item
    repairs: Repaired


class Saved(NamedTuple):
    note: Item
    warning: str = ""


def note_store(call: Call, name: str) -> NoteStore[Any]:
    return cast(NoteStore[Any], call.store(name))


class Notes:
    """Each write returns the note as it will be."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def read(self, note: Item, section: str | None = None, format: Format | None = None) -> Content:
        note = current(self._call, note)
        self._call.require("read", note)
        store, project, request = note_store(self._call, note.store), self._call.project, (note, section, format)
        if (last := project.last_made) and last[0] == request and store.is_current(note):
            return cast(Content, last[1])
        content = store.read(note, section, format)
        if len(content.body) > (self._call.budget or math.inf) and content.revision == note.revision:
            project.last_made = (request, content)  # the next page will be asked for
        return content

    def mark_read(self, note: Item, revision: str, start: int = 0, end: float = 0) -> None:
        """Say which characters of its text the caller is given: by default only a section or an outline."""
        self._call.reads.saw(note.id, revision, start, end)

    def mark_page(self, note: Item, section: str | None, cut: int | None) -> None:
        """Say where the page that the caller is given of this text stops. None if it is the last."""
        self._call.reads.paged(note.id, section or "", cut)

    def facts(self, notes: Iterable[Item]) -> dict[str, Facts]:
        """The tags, properties and links of those that may be read, by id."""
        call, notes, facts = self._call, list(notes), dict[str, Facts]()
        for name in dict.fromkeys([note.store for note in notes]):
            store = note_store(call, name)
            call.ask_to_read_all(store)
            if len(notes) >= _WORTH_KEEPING and (listed := listed_in(call, name)).readable == notes:
                return dict(listed.facts)
            known = [own for note in notes if (own := store.items.by_id.get(note.id)) and not own.locked]
            approved = call.own_view.select(known, "read", "approve")
            asked = call.own_view.select(known, "read", "ask") if call.reads_asked else []
            facts |= store.parses.of([*approved, *filter(call.may_read, asked)])
        return facts

    def named(self) -> list[Item]:
        """Every note, in the trash too, that may be listed without asking."""
        stores = self._call.stores_of("notes")
        return [item for store in stores for item in store.items.by_id.values() if self._call.view.may_name(item)]

    def named_folders(self) -> list[str]:
        """Every folder that may be listed without asking."""
        folders = ((s.name, folder) for s in self._call.stores_of("notes") for folder, _ in self.folders(s.name))
        return [f.path for name, f in folders if self._call.view.may_name(Item(name, f.account, "", "", f.path, 0, ""))]

    def paths(self, store: str) -> list[str]:
        """Of every note and attachment that a link of the caller's can reach."""
        opened = note_store(self._call, store)
        files = (*opened.items.by_id.values(), *opened.attachments())
        return [file.path for file in files if file.path and not file.trashed and self._call.view.shows("list", file)]

    def folders(self, store: str) -> list[tuple[StoreFolder, int]]:
        """Each folder of a store that has been listed, with the number of notes directly in it. The trash is one."""
        call, opened = self._call, self._call.store(store)
        counts = Counter((item.account, None if item.trashed else item.folder) for item in call.rows(opened))
        homes = {(item.folder, item.hidden) for item in opened.items.by_id.values() if not item.trashed}
        shown, hidden = ({above for path, h in homes if h == kind for above in lineage(path)} for kind in (False, True))
        files = (
            {(file.folder, file.hidden) for file in note_store(call, store).attachments()}
            if opened.kind == "notes"
            else set()
        )
        hidden |= {a for path, h in files if h for a in lineage(path)} - {
            a for p, h in files if not h for a in lineage(p)
        }
        secret = hidden - shown - {ROOT}  # a folder with nothing but hidden notes would give its name away
        folders = [
            (folder, counts[folder.account, folder.path])
            for folder in opened.folders()
            if folder.path not in secret
            if call.view.shows("list", Item(store, folder.account, "", "", folder.path, 0, ""))
            or counts[folder.account, folder.path]
        ]
        trash = ((account, count) for (account, path), count in counts.items() if path is None)
        return folders + [(StoreFolder(f"trash:{store}:{account}", account, TRASH), n) for account, n in trash]

    def destination(self, store: str, folder: str) -> str:
        """The real spelling of a folder for a new note, which must lie inside the `folder` argument."""
        path = locate(self._call, store, folder).path
        self._call.view.require_inside(store, path)
        return path

    def has_folder(self, stores: list[str]) -> bool:
        """Whether the folder that confines the call exists in one of these."""
        return any(self._call.store(name).locate_folder(self._call.view.confinement(name)).exists for name in stores)

    def create(self, store: str | None, folder: str | None, title: str, body: str) -> Item:
        """Without a `store`, in the project's first."""
        call = self._call
        name = call.stores_of("notes", store or next(iter(call.store_names("notes")), None))[0].name
        place = locate(self._call, name, self.destination(name, folder or self._default_folder(name)))
        return self._draft(note_store(call, name).plan_create(place, title, body))

    def _default_folder(self, store: str) -> str:
        if chosen := self._call.project.config.default_folder:
            return chosen
        if store != VAULT:
            return _APPLE_FOLDER
        vault = vault_of(self._call)
        folder = vault.locate_folder(vault.settings.new_note_folder()).path
        return ROOT if vault.files.rules.hides_folder(folder) else folder

    def edit(self, note: Item, edit: Edit, revision: str | None = None) -> Item:
        return self._draft(self._plan_edit(note, edit, revision), "append" if isinstance(edit, Append) else "edit")

    def edit_minding_links(self, note: Item, edit: Edit, revision: str | None) -> Saved:
        """An edit that may remove a heading or a block, and says which links that breaks."""
        plan, warning = self._plan_edit(note, edit, revision), ""
        if note.store == VAULT:
            before, after = (plan.blobs[version.content] for version in plan.steps[0].versions)
            warning = broken_links_warning(self._call, current(self._call, note), before, after)
        return Saved(self._draft(plan), warning)

    def _plan_edit(self, note: Item, edit: Edit, revision: str | None) -> Plan[Any]:
        call, note = self._call, current(self._call, note)
        is_blind = isinstance(edit, Append) and edit.section is None and revision is None
        # Whether an edit fits tells what the note says. A caller who may never read can still edit, as the threat
        # model says, but not in a dry run or a batch, where a right guess need leave no trace.
        needs_read = call.is_dry_run or call.step or call.own_view.verdict("read", note) == "ask"
        if needs_read and not is_blind and not call.may_read(note):
            call.require("read", note)
        if isinstance(edit, Replace) and edit.old is None and edit.section is None and revision in call.partly_read:
            message = "You have read only a part of this note, and this would replace all of it."
            raise NotegateError("conflict", message, "Pass `old` or `section`, or read every page of the note first.")
        if isinstance(edit, Replace) and edit.old is None and edit.section and self._is_cut(note, edit.section):
            message = "You have read only a part of this section, and this would replace all of it."
            raise NotegateError("conflict", message, "Pass `old`, or read every page of this `section` first.")
        try:
            return note_store(call, note.store).plan_edit(note, edit, revision)
        except NotegateError as error:
            if call.may_read(note) or error.code not in ("not_found", "bad_argument", "unsupported", "conflict"):
                raise
            call.checkpoint.guards_content = True
            if error.code == "conflict":
                raise
            message = "The text or section is not in the note exactly once, or the note cannot take this edit."
            raise NotegateError(error.code, message, "Details need approval to read the note.") from None

    def _is_cut(self, note: Item, section: str) -> bool:
        """Whether the caller's reading stopped at the end of a page, in the middle of this section."""
        cuts, store = self._call.partly_read.cuts.get(note.id, {}), note_store(self._call, note.store)
        if cuts.get(section, 0) is None or not self._call.may_read(note):
            return False
        for paged, cut in cuts.items():
            with suppress(NotegateError):  # either section may be gone
                if cut and (own := store.read(note, section, None).body.rstrip()):
                    start = store.read(note, paged or None, None).body.find(own)
                    if 0 <= start < cut < start + len(own):
                        return True
        return False

    def move(self, note: Item, folder: str | None, title: str | None, *, accept_broken_links: bool = False) -> Moved:
        call, note = self._call, current(self._call, note)
        place = locate(self._call, note.store, note.folder if folder is None else folder)
        # Before planning, whose errors tell which names are taken there.
        call.require("move", structs.replace(note, folder=place.path))
        call.own_view.require_inside(note.store, place.path)
        plan = note_store(call, note.store).plan_move(
            note, place, title, lambda e: e.id == note.id or may_repair(call, e)
        )
        repairs = settle_repairs(call, plan, note.store, {note.id}, accept_broken_links=accept_broken_links)
        return Moved(self._draft(plan, "move"), repairs)

    def delete(self, note: Item) -> Item:
        return self._draft(note_store(self._call, note.store).plan_delete(current(self._call, note)))

    def restore(self, note: Item) -> Item:
        return self._draft(note_store(self._call, note.store).plan_restore(current(self._call, note)))

    def _draft(self, plan: Plan[Any], verb: str = "edit") -> Item:
        step = plan.steps[0]
        known = self._call.stores[step.store].items.by_id.get(step.id)
        self._call.draft(plan, verb)
        after: Item = step.item(step.latest)
        is_untouched = known and step.before and not step.rewrites and self._call.may_read(after)
        return structs.replace(after, modified=known.modified if known and is_untouched else time.time())
