"""Links between notes, and citations of sources, as they would be if only what the caller may list existed."""

from functools import cached_property

from notegate._engine.call import Call
from notegate._engine.workspace.lookup import candidates, current
from notegate._engine.workspace.notes import Notes, note_store
from notegate._stores.items import Item
from notegate._stores.links import LinkGraph, Links


class Graph:
    """A link is part of the text of the note that holds it, so only notes that may be read have any."""

    def __init__(self, call: Call, start: Item) -> None:
        self._call = call
        self._start = current(call, start)
        self._graphs: dict[str, LinkGraph] = {}
        self._cited: dict[str, Item | None] = {}
        self.left_out: set[str] = set()  # stores of which something needs approval
        call.require("read", self._start)

    def is_note(self, item: Item) -> bool:
        return self._call.stores[item.store].kind == "notes"

    def _links(self, note: Item) -> LinkGraph:
        if note.store not in self._graphs:
            store = note_store(self._call, note.store)
            self._graphs[note.store] = store.link_graph(
                lambda item: self._call.view.shows("list", item) or item.id == self._start.id
            )
        return self._graphs[note.store]

    def _has_links(self, item: Item) -> bool:
        return self.is_note(item) and self._call.view.sees(item) and self._call.may_read(item)

    def linked(self, item: Item) -> Links:
        """The notes that it links to."""
        return self._links(item).outgoing(item) if self._has_links(item) else Links([], [])

    def outgoing(self, item: Item) -> Links:
        """Those, and the sources that it cites."""
        links = self.linked(item)
        if not self._has_links(item):
            return links
        facts = note_store(self._call, item.store).parses.of([item])[item.id]
        for citation in facts.citations:
            if source := self._source(citation):
                links.notes.append(source)
            elif citation not in facts.handles:
                links.unresolved.append(citation if citation.startswith("@") else f"notegate://cite/{citation}")
        return Links(list(filter(self._admits, links.notes)), links.unresolved)

    def incoming(self, item: Item) -> list[Item]:
        if not self.is_note(item):
            return list(filter(self._admits, self._citing.get(item.id, [])))
        self._call.ask_to_read_all(self._call.store(item.store))
        return [note for note in self._links(item).incoming(item) if self._call.may_read(note) and self._admits(note)]

    def _source(self, citation: str) -> Item | None:
        if citation not in self._cited:
            found = candidates(self._call, citation, ("sources",))
            self._cited[citation] = next((item for item in found if self._call.view.shows("list", item)), None)
        return self._cited[citation]

    @cached_property
    def _citing(self) -> dict[str, list[Item]]:
        call, citing = self._call, dict[str, list[Item]]()
        notes = {e.id: e for name in call.store_names("notes") for e in call.rows(call.store(name)) if not e.trashed}
        self.left_out.update(e.store for e in notes.values() if call.view.verdict("read", e) == "ask")
        for note_id, facts in Notes(call).facts(notes.values()).items():
            for source in filter(None, map(self._source, facts.citations)):
                citing.setdefault(source.id, []).append(notes[note_id])
        self.left_out.intersection_update(e.store for e in notes.values() if not call.may_read(e))
        return citing

    def _admits(self, item: Item) -> bool:
        """Approval to read in one store says nothing of another. One that needs approval does not hold up the rest."""
        call = self._call
        if item.store == self._start.store or call.view.may_name(item):
            return True
        if call.caller.assume_yes or call.view.verdict("read", self._start) == "ask":
            call.require("list", item)
            return True
        self.left_out.add(item.store)
        return False
