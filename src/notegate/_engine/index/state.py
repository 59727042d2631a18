"""What the indexes should hold of one store."""

import hashlib
from collections.abc import Iterator

from notegate._base.change import Outdated
from notegate._engine.index.recent import Recent
from notegate._engine.index.scope import Filing
from notegate._formats.parsed import Document
from notegate._stores.interface import Searchable
from notegate._stores.items import Item


def place_of(item: Item) -> str:
    return f"{item.store}\n{item.account}\n{item.folder}\n{item.kind}"


class IndexState:
    """Hidden, trashed, locked and unreadable items are never in it, so they are neither indexed nor embedded."""

    def __init__(self, store: Searchable) -> None:
        self.store = store
        self.generation = 0
        self.by_key: dict[int, Item] = {}
        self.key_by_id: dict[str, int] = {}
        self.places: dict[str, set[int]] = {}
        # How the committed keyword index differs from it:
        self.ids_to_recheck: set[str] | None = None  # ids that it may have wrong; None for all of them
        self.outdated: set[int] = set()
        self.recent: dict[int, Recent] = {}
        self.searchable_at = -1  # the generation for which the last two make up the difference

    def catch_up(self) -> None:
        items = self.store.items
        self.store.parses.prune()
        for item_id in items.changed_since(self.generation):
            if (key := self.key_by_id.pop(item_id, None)) is not None:
                place = place_of(self.by_key.pop(key))
                self.places[place].remove(key)
                if not self.places[place]:
                    del self.places[place]
            item = items.by_id.get(item_id)
            if item and not (item.hidden or item.trashed or item.locked or item.unreadable):
                place = place_of(item)
                # Ties are ordered by key, so its first half comes from the id alone, and never from masked text.
                halves = (item_id, f"{item.revision}\n{self.store.masking.version}\n{item.title}\n{place}\n{item_id}")
                digests = (hashlib.blake2b(half.encode(), digest_size=4).digest() for half in halves)
                key = self.key_by_id[item_id] = int.from_bytes(b"".join(digests))
                self.by_key[key] = item
                self.places.setdefault(place, set()).add(key)
            if self.ids_to_recheck is not None:
                self.ids_to_recheck.add(item_id)
        self.generation = items.generation

    def documents(self, items: list[Item]) -> Iterator[Document | None]:
        """The store's lock is taken for one at a time, so that other calls can read in between."""
        documents = self.store.parses.documents(items)
        for _ in items:
            with self.store.lock:
                document = next(documents)
            yield document

    def current_documents(self, items: list[Item]) -> list[Document]:
        """Raises Outdated if one of them has changed."""
        with self.store.lock:
            documents = list(filter(None, self.store.parses.documents(items)))
        if len(documents) < len(items):
            raise Outdated
        return documents

    def filing(self, item: Item) -> Filing:
        return Filing(self.key_by_id[item.id], item.id, self.store.name, place_of(item))

    def recheck_all(self) -> None:
        self.ids_to_recheck, self.outdated, self.recent, self.searchable_at = None, set(), {}, -1

    def mark_committed(self) -> None:
        self.ids_to_recheck, self.outdated, self.recent, self.searchable_at = set(), set(), {}, self.generation
