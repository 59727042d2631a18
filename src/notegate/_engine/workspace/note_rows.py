"""The notes that one caller may read as the rows of a query. They outlast the call."""

from collections.abc import Collection
from functools import cached_property
from typing import Any, cast

from notegate._engine.workspace.listed import Listed
from notegate._formats.bases.context import Row
from notegate._formats.bases.values import File, Link
from notegate._formats.parsed import Facts
from notegate._stores.interface import NoteStore
from notegate._stores.items import Item
from notegate._stores.links import LinkGraph

VAULT = "vault"
_FEW = 20  # a tuple of these is searched about as fast as a dict, and is smaller
_MOST_MADE_UP = 1_000_000


class NoteRows:
    """Use it only while the stores of `listed` are locked and unchanged."""

    def __init__(self, listed: tuple[Listed, ...]) -> None:
        self.listed = [(cast(NoteStore[Any], one.store), one) for one in listed]
        self.facts: dict[str, Facts] = {}
        self.files: list[File] = []
        for store, one in self.listed:
            self.facts |= one.facts
            self.files += [
                File(e.id, e.path or e.id, e.title, e.folder, fact.properties, fact.tags, store.name == VAULT)
                for e, fact in zip(one.readable, one.facts.values(), strict=True)
            ]
        self.files.sort(key=lambda file: file.path)
        self.rows = list(map(Row, self.files))
        self.property_names = set[str]().union(*[file.properties for file in self.files])

    @cached_property
    def modified(self) -> dict[str, float]:
        """By id, of all that may be listed."""
        return {item.id: item.modified for _, one in self.listed for item in one.items}

    @cached_property
    def by_address(self) -> dict[str, File]:
        return {file.address: file for file in self.files}

    @cached_property
    def tasks(self) -> list[Row]:
        return [Row(file, task) for file in self.files for task in self.facts[file.id].tasks]


class NoteLinks:
    """Links resolve among all that may be listed, but only notes that may be read have any."""

    def __init__(self, notes: NoteRows, attachments: tuple[Item, ...]) -> None:
        self._notes = notes
        listed = (*attachments, *(item for _, one in notes.listed for item in one.items))
        self._by_address = {item.path or item.id: item for item in listed}
        self._graphs = self._new_graphs()
        self._made_up = 0  # the size of the links that expressions made, which a graph remembers
        self._backlinks: dict[str, Collection[File]] = {}

    def _new_graphs(self) -> dict[str, LinkGraph]:
        by_address = self._by_address
        return {s.name: s.link_graph(lambda e: (e.path or e.id) in by_address) for s, _ in self._notes.listed}

    def resolve(self, link: Link) -> str | None:
        if link.address is not None or not link.target:
            return link.address or link.source or None
        if not link.source:
            self._made_up += len(link.target) + 100
            if self._made_up > _MOST_MADE_UP:
                self._graphs, self._made_up = self._new_graphs(), 0
        for graph in self._graphs.values():
            if found := graph.resolve(link.target, link.source):
                return found.path or found.id
        return None

    def backlinks(self, address: str) -> Collection[File]:
        if address not in self._backlinks:
            item = self._by_address.get(address)
            linkers = self._graphs[item.store].incoming(item) if item else ()
            notes = dict.fromkeys(filter(None, (self._notes.by_address.get(e.path or e.id) for e in linkers)))
            self._backlinks[address] = notes if len(notes) > _FEW else tuple(notes)
        return self._backlinks[address]
