"""A store's notes, files or sources, without their content."""

from collections.abc import Callable
from operator import attrgetter
from typing import Literal

from msgspec import Struct

Kind = Literal["note", "file", "source"]  # a file is an attachment, canvas or base


class Item(Struct, frozen=True, gc=False):
    store: str
    account: str
    id: str
    title: str
    folder: str  # for something trashed, the folder it came from: "" if that is unknown
    modified: float
    revision: str
    path: str | None = None
    hidden: bool = False  # by `.aiignore` or `ai: false`, so from everyone
    trashed: bool = False
    locked: bool = False
    unreadable: bool = False  # its text cannot be had just now; with `hidden`, only because it may say `ai: false`
    kind: Kind = "note"
    strayed: bool = False  # trashed by another program, perhaps from another folder than the one it was last seen in


class StoreFolder(Struct, frozen=True):
    id: str
    account: str
    path: str
    exists: bool = True


Sees = Callable[[Item], bool]
place_of = attrgetter("store", "account", "folder", "kind", "hidden", "strayed")


class Items:
    """A store's items by id, which tells those who derive things from them what has changed."""

    def __init__(self) -> None:
        self.by_id: dict[str, Item] = {}
        self.generation = 0
        self._changed_in: dict[str, int] = {}  # oldest first
        self._by_place: list[Item] | None = None

    def put(self, item_id: str, item: Item | None) -> None:
        if self.by_id.get(item_id) == item:
            return
        if item is None:
            del self.by_id[item_id]
        else:
            self.by_id[item_id] = item
        self.generation += 1
        self._by_place = None
        self._changed_in.pop(item_id, None)
        self._changed_in[item_id] = self.generation

    def by_place(self) -> list[Item]:
        """All of them, with those of one folder together."""
        if self._by_place is None:
            places: dict[object, list[Item]] = {}
            for item in self.by_id.values():
                places.setdefault(place_of(item), []).append(item)
            self._by_place = [item for items in places.values() for item in items]
        return self._by_place

    def changed_since(self, generation: int) -> list[str]:
        changed = []
        for item_id, changed_in in reversed(self._changed_in.items()):
            if changed_in <= generation:
                break
            changed.append(item_id)
        return changed


def sees_nothing(item: Item) -> bool:
    """For a plan that is to repair no links. They are then not even looked for."""
    return False
