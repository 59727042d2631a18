"""What the indexes should hold of one store."""

import hashlib
from collections.abc import Iterator

from notegate._base.change import Outdated
from notegate._engine.index.recent import Recent
from notegate._engine.index.scope import Filing
from notegate._formats.parsed import Document
from notegate._stores.entries import Entry
from notegate._stores.interface import Searchable


def place_of(entry: Entry) -> str:
    return f"{entry.store}\n{entry.account}\n{entry.folder}\n{entry.is_file}"


class IndexState:
    """Hidden, trashed, locked and unreadable entries are never in it, so they are neither indexed nor embedded."""

    def __init__(self, store: Searchable) -> None:
        self.store = store
        self.generation = 0
        self.by_key: dict[int, Entry] = {}
        self.key_by_id: dict[str, int] = {}
        self.places: dict[str, set[int]] = {}
        # How the committed keyword index differs from it:
        self.ids_to_recheck: set[str] | None = None  # ids that it may have wrong; None for all of them
        self.outdated: set[int] = set()
        self.recent: dict[int, Recent] = {}
        self.searchable_at = -1  # the generation for which the last two make up the difference

    def catch_up(self) -> None:
        entries = self.store.entries
        self.store.parses.prune()
        for entry_id in entries.changed_since(self.generation):
            if (key := self.key_by_id.pop(entry_id, None)) is not None:
                place = place_of(self.by_key.pop(key))
                self.places[place].remove(key)
                if not self.places[place]:
                    del self.places[place]
            entry = entries.by_id.get(entry_id)
            if entry and not (entry.hidden or entry.trashed or entry.locked or entry.unreadable):
                place = place_of(entry)
                identity = f"{entry_id}\n{entry.revision}\n{entry.title}\n{place}".encode()
                key = self.key_by_id[entry_id] = int.from_bytes(hashlib.blake2b(identity, digest_size=8).digest())
                self.by_key[key] = entry
                self.places.setdefault(place, set()).add(key)
            if self.ids_to_recheck is not None:
                self.ids_to_recheck.add(entry_id)
        self.generation = entries.generation

    def documents(self, entries: list[Entry]) -> Iterator[Document | None]:
        """The store's lock is taken for one at a time, so that other calls can read in between."""
        documents = self.store.parses.documents(entries)
        for _ in entries:
            with self.store.lock:
                document = next(documents)
            yield document

    def document(self, entry: Entry) -> Document:
        if (document := next(self.documents([entry]))) is None:
            raise Outdated
        return document

    def filing(self, entry: Entry) -> Filing:
        return Filing(self.key_by_id[entry.id], entry.id, self.store.name, place_of(entry))

    def recheck_all(self) -> None:
        self.ids_to_recheck, self.outdated, self.recent, self.searchable_at = None, set(), {}, -1

    def mark_committed(self) -> None:
        self.ids_to_recheck, self.outdated, self.recent, self.searchable_at = set(), set(), {}, self.generation
