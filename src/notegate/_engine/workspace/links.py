"""Links between notes, and citations of sources, as they would be if only what the caller may list existed."""

from functools import cached_property

from notegate._engine.call import Call
from notegate._engine.workspace.lookup import candidates, current
from notegate._engine.workspace.notes import Notes, note_store
from notegate._stores.entries import Entry
from notegate._stores.links import LinkGraph, Links


class Graph:
    """A link is part of the text of the note that holds it, so only notes that may be read have any."""

    def __init__(self, call: Call, start: Entry) -> None:
        self._call = call
        self._start = current(call, start)
        self._graphs: dict[str, LinkGraph] = {}
        self._cited: dict[str, Entry | None] = {}
        self.left_out: set[str] = set()  # stores of which something needs approval
        call.require("read", self._start)

    def is_note(self, entry: Entry) -> bool:
        return self._call.stores[entry.store].kind == "notes"

    def _links(self, note: Entry) -> LinkGraph:
        if note.store not in self._graphs:
            store = note_store(self._call, note.store)
            self._graphs[note.store] = store.link_graph(
                lambda entry: self._call.view.shows("list", entry) or entry.id == self._start.id
            )
        return self._graphs[note.store]

    def _has_links(self, entry: Entry) -> bool:
        return self.is_note(entry) and self._call.view.sees(entry) and self._call.may_read(entry)

    def linked(self, entry: Entry) -> Links:
        """The notes that it links to."""
        return self._links(entry).outgoing(entry) if self._has_links(entry) else Links([], [])

    def outgoing(self, entry: Entry) -> Links:
        """Those, and the sources that it cites."""
        links = self.linked(entry)
        if not self._has_links(entry):
            return links
        facts = note_store(self._call, entry.store).parses.of([entry])[entry.id]
        for citation in facts.citations:
            if source := self._source(citation):
                links.notes.append(source)
            elif citation not in facts.handles:
                links.unresolved.append(citation if citation.startswith("@") else f"notegate://cite/{citation}")
        return Links(list(filter(self._admits, links.notes)), links.unresolved)

    def incoming(self, entry: Entry) -> list[Entry]:
        if not self.is_note(entry):
            return list(filter(self._admits, self._citing.get(entry.id, [])))
        self._call.ask_to_read_all(self._call.store(entry.store))
        return [note for note in self._links(entry).incoming(entry) if self._call.may_read(note) and self._admits(note)]

    def _source(self, citation: str) -> Entry | None:
        if citation not in self._cited:
            found = candidates(self._call, citation, ("sources",))
            self._cited[citation] = next((entry for entry in found if self._call.view.shows("list", entry)), None)
        return self._cited[citation]

    @cached_property
    def _citing(self) -> dict[str, list[Entry]]:
        call, citing = self._call, dict[str, list[Entry]]()
        notes = {e.id: e for name in call.store_names("notes") for e in call.rows(call.store(name)) if not e.trashed}
        self.left_out.update(e.store for e in notes.values() if call.view.verdict("read", e) == "ask")
        for note_id, facts in Notes(call).facts(notes.values()).items():
            for source in filter(None, map(self._source, facts.citations)):
                citing.setdefault(source.id, []).append(notes[note_id])
        self.left_out.intersection_update(e.store for e in notes.values() if not call.may_read(e))
        return citing

    def _admits(self, entry: Entry) -> bool:
        """Approval to read in one store says nothing of another. One that needs approval does not hold up the rest."""
        call = self._call
        if entry.store == self._start.store or call.view.may_name(entry):
            return True
        if call.caller.assume_yes or call.view.verdict("read", self._start) == "ask":
            call.require("list", entry)
            return True
        self.left_out.add(entry.store)
        return False
