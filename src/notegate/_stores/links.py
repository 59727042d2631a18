"""Who links to whom, in any store of notes."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from notegate._base.names import fold
from notegate._formats.markdown.resolver import Resolver
from notegate._formats.parsed import Facts
from notegate._stores.items import Item, Items, Sees

if TYPE_CHECKING:
    from notegate._stores.interface import NoteStore

ANY_NAME = "\0"  # for the notes whose masked queries or HTML may name anything


class Links(NamedTuple):
    notes: list[Item]
    unresolved: list[str]


class Backlinks:
    """For each name, the notes with a link or another reference to it, masked or not. It follows their changes."""

    def __init__(
        self, items: Items, facts: Callable[[list[Item]], dict[str, Facts]], name_of: Callable[[str], str]
    ) -> None:
        self._items = items
        self._facts = facts
        self._name_of = name_of
        self._generation = 0
        self._names: dict[str, tuple[str, ...]] = {}  # by id
        self._linkers: dict[str, set[str]] = {}

    def linkers(self, names: Iterable[str]) -> list[Item]:
        """In the order of their paths."""
        if self._generation != self._items.generation:
            self._catch_up()
        ids = {linker for name in names for linker in self._linkers.get(name, ())}
        return sorted(map(self._items.by_id.__getitem__, ids), key=lambda item: item.path or item.id)

    def _catch_up(self) -> None:
        items, name_of = self._items, cache(self._name_of)
        changed = items.changed_since(self._generation)
        live = [item for item in filter(None, map(items.by_id.get, changed)) if not item.trashed]
        facts = self._facts(live)
        for item_id in self._names.keys() & changed:
            for name in self._names.pop(item_id):
                self._linkers[name].discard(item_id)
        for item_id, known in facts.items():
            links = (*known.links, *known.references, *(known.masks.links if known.masks else ()))
            self._names[item_id] = tuple(set(map(name_of, links)))
            if known.masks and known.masks.may_refer:
                self._names[item_id] += (ANY_NAME,)
            for name in self._names[item_id]:
                self._linkers.setdefault(name, set()).add(item_id)
        self._generation = items.generation


class LinkGraph:
    """Links as they would resolve if only what the caller sees existed. It holds while the store is unchanged."""

    def __init__(self, store: "NoteStore[Any]", sees: Sees) -> None:
        self._store = store
        self._sees = sees
        self._resolver = Resolver(())
        self._by_path: dict[str, Item] = {}
        self._named: dict[str, list[Item]] = {}

    def resolve(self, target: str, source: str) -> Item | None:
        """`source` is the path of the note that has the link."""
        if (name := self._store.link_name(target)) not in self._named:
            self._named[name] = list(filter(self._sees, self._store.named(name)))
            new = {item.path: item for item in self._named[name] if item.path and item.path not in self._by_path}
            self._by_path |= new
            self._resolver.add(new)
        if not (named := self._named[name]) or named[0].path is None:
            return next(iter(named), None)
        return self._by_path.get(self._resolver.resolve(target, source) or "")

    def outgoing(self, note: Item) -> Links:
        """A link to an attachment is neither among the notes nor unresolved."""
        targets = self._store.parses.of([note])[note.id].links
        reached = {target: self.resolve(target, note.path or "") for target in targets}
        notes = [item for item in reached.values() if item and item.id in self._store.items.by_id]
        return Links(notes, list({fold(target): target for target, item in reached.items() if not item}.values()))

    def incoming(self, item: Item) -> list[Item]:
        store, names = self._store, self._store.link_names(item)
        linkers = list(filter(self._sees, store.backlinks.linkers(names)))
        facts, has_name = store.parses.of(linkers), cache(lambda target: store.link_name(target) in names)

        def links_to_it(linker: Item) -> bool:
            reached = (self.resolve(target, linker.path or "") for target in facts[linker.id].links if has_name(target))
            return any(found and found.id == item.id for found in reached)

        return list(filter(links_to_it, linkers))
