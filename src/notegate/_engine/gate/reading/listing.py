"""What one caller may list and read in a store. Judging every item is slow, so the last result is kept."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar, cast

from msgspec import structs

from notegate._base.names import ROOT, TRASH, fold, lineage
from notegate._engine.gate.call import Call
from notegate._formats.parsed import Facts
from notegate._stores.interface import Store
from notegate._stores.items import Item, StoreFolder

T = TypeVar("T")
_WORTH_KEEPING = 1000  # notes


def kept(call: Call, name: str, basis: object, make: Callable[[], T]) -> T:
    """Made anew whenever `basis` differs from the last call's."""
    known = call.project.kept.pop(name, None)
    if known is None or known[0] != basis:
        known = None  # so that the old one is freed first
        known = (basis, make())
    call.project.kept[name] = known
    return cast(T, known[1])


class Listed:
    """Outside the trash. Nothing that it holds may be changed."""

    def __init__(self, call: Call, store: Store[Any]) -> None:
        self.store = store
        self.items = [item for item in call.view.rows(store) if not item.trashed]
        self.readable: list[Item] = []
        self.needs_approval = False
        for item in self.items:
            if not call.may_read(item):
                self.needs_approval = self.needs_approval or call.view.verdict("read", item) == "ask"
            elif not item.unreadable:
                self.readable.append(item)

    @cached_property
    def facts(self) -> dict[str, Facts]:
        """Of the readable ones."""
        return self.store.parses.of(self.readable)


def listed_in(call: Call, name: str) -> Listed:
    store = call.stores[name]
    basis = (store, store.items.generation, call.rules, call.view.confinement(name), frozenset(call.reads_asked))
    return kept(call, f"listed in {name}", basis, lambda: Listed(call, store))


def facts_of(call: Call, notes: list[Item]) -> dict[str, Facts]:
    facts: dict[str, Facts] = {}
    for name in dict.fromkeys([note.store for note in notes]):
        call.ask_to_read_all(store := call.stores[name])
        if len(notes) >= _WORTH_KEEPING and (listed := listed_in(call, name)).readable == notes:
            return dict(listed.facts)
        known = filter(None, (store.items.by_id.get(note.id) for note in notes))
        facts |= store.parses.of(note for note in known if call.view.sees(note) and call.may_read(note))
    return facts


def folders_of(call: Call, name: str) -> list[tuple[StoreFolder, int]]:
    """Each folder of a store that has been listed, with the number of notes directly in it. The trash is one."""
    store = call.stores.notes(name)
    counts = Counter((item.account, None if item.trashed else item.folder) for item in call.view.rows(store))
    shown, hidden = _homes(item for item in store.items.by_id.values() if not item.trashed)
    with_files, with_hidden_files = _homes(store.attachments())
    # A folder with nothing but what is hidden would give its name away.
    secret = (hidden | (with_hidden_files - with_files)) - shown - {ROOT}
    folders = [
        (folder, counts[folder.account, folder.path])
        for folder in store.folders()
        if folder.path not in secret
        if folder.path in shown or not (name == "vault" and call.stores.vault.attached.has_left(folder.path + "/"))
        if counts[folder.account, folder.path] or call.view.finds(_any_note(name, folder), "list")
    ]
    trash = ((account, count) for (account, path), count in counts.items() if path is None)
    return folders + [(StoreFolder(f"trash:{name}:{account}", account, TRASH), n) for account, n in trash]


def named_folders(call: Call) -> list[str]:
    """Every folder that may be listed without asking."""
    folders = ((store.name, folder) for store in call.stores.of("note") for folder, _ in folders_of(call, store.name))
    return [folder.path for name, folder in folders if call.view.may_name(_any_note(name, folder))]


def lost_folders(call: Call, paths: list[str]) -> set[str]:
    """Those of the vault's folders that would be named if they were still there."""
    there = {fold(above) for one, _ in folders_of(call, "vault") for above in lineage(one.path)} if paths else set()
    top = _any_note("vault", call.stores.vault.locate_folder(ROOT))
    return {p for p in paths if fold(p) not in there and call.view.may_name(structs.replace(top, folder=p))}


def _homes(items: Iterable[Item]) -> tuple[set[str], set[str]]:
    """The folders above those that are not hidden, and above those that are."""
    homes = {(item.folder, item.hidden) for item in items}
    shown, hidden = ({above for path, h in homes if h == kind for above in lineage(path)} for kind in (False, True))
    return shown, hidden


def _any_note(store: str, folder: StoreFolder) -> Item:
    return Item(store, folder.account, "", "", folder.path, 0, "")
