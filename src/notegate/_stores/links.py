"""Who links to whom, in any store of notes."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from notegate._base.names import fold
from notegate._formats.markdown.resolver import Resolver
from notegate._formats.parsed import Facts
from notegate._stores.entries import Entries, Entry, Sees

if TYPE_CHECKING:
    from notegate._stores.interface import NoteStore


class Links(NamedTuple):
    notes: list[Entry]
    unresolved: list[str]


class Backlinks:
    """For each name, the notes that have a link with it. It follows the store's changes."""

    def __init__(
        self, entries: Entries, facts: Callable[[list[Entry]], dict[str, Facts]], name_of: Callable[[str], str]
    ) -> None:
        self._entries = entries
        self._facts = facts
        self._name_of = name_of
        self._generation = 0
        self._names: dict[str, tuple[str, ...]] = {}  # by id
        self._linkers: dict[str, set[str]] = {}

    def linkers(self, names: Iterable[str]) -> list[Entry]:
        """In the order of their paths."""
        if self._generation != self._entries.generation:
            self._catch_up()
        ids = {linker for name in names for linker in self._linkers.get(name, ())}
        return sorted(map(self._entries.by_id.__getitem__, ids), key=lambda entry: entry.path or entry.id)

    def _catch_up(self) -> None:
        entries, name_of = self._entries, cache(self._name_of)
        changed = entries.changed_since(self._generation)
        live = [entry for entry in filter(None, map(entries.by_id.get, changed)) if not entry.trashed]
        facts = self._facts(live)
        for entry_id in self._names.keys() & changed:
            for name in self._names.pop(entry_id):
                self._linkers[name].discard(entry_id)
        for entry_id, known in facts.items():
            self._names[entry_id] = tuple(set(map(name_of, known.links)))
            for name in self._names[entry_id]:
                self._linkers.setdefault(name, set()).add(entry_id)
        self._generation = entries.generation


class LinkGraph:
    """Links as they would resolve if only what the caller sees existed. It holds while the store is unchanged."""

    def __init__(self, store: "NoteStore[Any]", sees: Sees) -> None:
        self._store = store
        self._sees = sees
        self._resolver = Resolver(())
        self._by_path: dict[str, Entry] = {}
        self._named: dict[str, list[Entry]] = {}

    def resolve(self, target: str, source: str) -> Entry | None:
        """`source` is the path of the note that has the link."""
        if (name := self._store.link_name(target)) not in self._named:
            self._named[name] = list(filter(self._sees, self._store.named(name)))
            new = {entry.path: entry for entry in self._named[name] if entry.path and entry.path not in self._by_path}
            self._by_path |= new
            self._resolver.add(new)
        if not (named := self._named[name]) or named[0].path is None:
            return next(iter(named), None)
        return self._by_path.get(self._resolver.resolve(target, source) or "")

    def outgoing(self, note: Entry) -> Links:
        """A link to an attachment is neither among the notes nor unresolved."""
        targets = self._store.parses.of([note])[note.id].links
        reached = {target: self.resolve(target, note.path or "") for target in targets}
        notes = [entry for entry in reached.values() if entry and entry.id in self._store.entries.by_id]
        return Links(notes, list({fold(target): target for target, entry in reached.items() if not entry}.values()))

    def incoming(self, entry: Entry) -> list[Entry]:
        store, names = self._store, self._store.link_names(entry)
        linkers = list(filter(self._sees, store.backlinks.linkers(names)))
        facts, has_name = store.parses.of(linkers), cache(lambda target: store.link_name(target) in names)

        def links_to_it(linker: Entry) -> bool:
            reached = (self.resolve(target, linker.path or "") for target in facts[linker.id].links if has_name(target))
            return any(found and found.id == entry.id for found in reached)

        return list(filter(links_to_it, linkers))
