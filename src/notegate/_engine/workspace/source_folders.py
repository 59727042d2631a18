"""Drafting changes to the library's folders."""

from typing import cast

from msgspec import structs

from notegate._base.errors import NotegateError
from notegate._base.names import ROOT, clean_folder, fold, is_within, join, leaf, parent
from notegate._engine.call import Call
from notegate._engine.workspace.sources import Sources
from notegate._stores.items import Item
from notegate._stores.sources.library import STORE
from notegate._stores.sources.planner import add_folder_step, add_folders, add_step, folder_item
from notegate._stores.sources.step import SourceStep
from notegate._stores.sources.store import SourceStore
from notegate._stores.steps import Plan


class SourceFolders:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._sources = Sources(call)
        self._store = cast(SourceStore, call.store(STORE))

    def _folder_to_fill(self, folder: str) -> str:
        path = self._sources.locate(folder)
        self._call.view.require_inside(STORE, path)
        return path

    def make(self, folder: str) -> str:
        path = self._folder_to_fill(folder)
        self._sources.draft_folder(path if self._store.locate_folder(path).exists else None, path)
        return path

    def _open_folder(self, given: str, verb: str) -> tuple[str, list[str], list[Item]]:
        """A folder's real spelling, the folders from it down, and the sources in those that the caller sees."""
        call, store = self._call, self._store
        folder = store.locate_folder(clean_folder(given))
        if folder.path == ROOT:
            raise NotegateError("bad_argument", "The top of the library always stays.", "Name a folder.")
        if is_inside := call.view.sees(folder_item(folder.path)):
            call.require(verb, folder_item(folder.path))  # first, so that a refusal does not tell whether it exists
        if not (is_inside and folder.exists):
            raise NotegateError("not_found", "There is no such folder.", "list_sources gives the library's folders.")
        top = fold(folder.path)
        below = [path for folded, path in store.library.folders().items() if is_within(folded, top)]
        items = (item for item in store.items.by_id.values() if not item.trashed and call.view.sees(item))
        return folder.path, below, [item for item in items if is_within(fold(item.folder), top)]

    def rename(self, folder: str, to_path: str) -> str:
        """Hidden sources stay where they are: a new path could lift the rule that hides them."""
        old, below, items = self._open_folder(folder, "move")
        new = self._folder_to_fill(to_path)
        if new == old:  # only its spelling changes
            new = join(parent(old), leaf(clean_folder(to_path)))
        elif is_within(new, old):
            raise NotegateError("bad_argument", "A folder cannot be moved into itself.", "Choose another path.")
        elif self._store.locate_folder(new).exists:
            self._call.require("move", folder_item(new))
            raise NotegateError("conflict", "There is a folder by that name already.", "Move the sources one by one.")

        def renamed(path: str) -> str:
            return clean_folder("/".join([new, *path.split("/")[old.count("/") + 1 :]]))

        sources = (self._store.library.source(item.id) for item in items)
        moves = [(source, structs.replace(source, folder=renamed(source.folder))) for source in sources]
        self._sources.require_open((after for _, after in moves), map(renamed, below))
        plan = Plan[SourceStep]()
        add_folder_step(plan, old, new)
        for before, after in moves:
            add_step(self._store.library, plan, before, after)
        add_folders(self._store.library, plan, map(renamed, below), below)
        self._call.draft(plan, "move")
        return new

    def delete(self, folder: str) -> str:
        path, below, items = self._open_folder(folder, "delete")
        if items or len(below) > 1:
            raise NotegateError("conflict", "The folder is not empty.", "Move or delete its sources and folders first.")
        plan = Plan[SourceStep]()
        add_folder_step(plan, path, None)
        add_folders(self._store.library, plan, removed=below)
        self._call.draft(plan)
        return path
