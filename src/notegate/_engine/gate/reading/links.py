"""Links between notes, and citations of sources, as they would be if only what the caller may list existed."""

from functools import cached_property

from notegate._base.errors import clip, listing
from notegate._engine.gate.call import Call
from notegate._engine.gate.reading.listing import facts_of
from notegate._engine.gate.reading.lookup import candidates, current
from notegate._formats.markdown.page import Page
from notegate._formats.markdown.subpaths import Subpaths, may_differ
from notegate._stores.items import Item
from notegate._stores.links import LinkGraph, Links

_NAMED = 10


class Graph:
    """A link is part of the text of the note that holds it, so only notes that may be read have any."""

    def __init__(self, call: Call, start: Item) -> None:
        self._call = call
        self._start = current(call, start)
        self._graphs: dict[str, LinkGraph] = {}
        self._cited: dict[str, Item | None] = {}
        self.left_out: set[str] = set()  # stores of which something needs approval
        call.require("read", self._start)

    def _links(self, note: Item) -> LinkGraph:
        if note.store not in self._graphs:
            store = self._call.stores.notes(note.store)
            self._graphs[note.store] = store.link_graph(
                lambda item: self._call.view.finds(item, "list") or item.id == self._start.id
            )
        return self._graphs[note.store]

    def _has_links(self, item: Item) -> bool:
        return item.kind == "note" and self._call.view.finds(item) and self._call.may_read(item)

    def linked(self, item: Item) -> Links:
        """The notes that it links to."""
        return self._links(item).outgoing(item) if self._has_links(item) else Links([], [])

    def outgoing(self, item: Item) -> Links:
        """Those, and the sources that it cites."""
        links = self.linked(item)
        if not self._has_links(item):
            return links
        facts = self._call.stores.notes(item.store).parses.of([item])[item.id]
        for citation in facts.citations:
            if source := self._source(citation):
                links.notes.append(source)
            elif citation not in facts.handles:
                links.unresolved.append(citation if citation.startswith("@") else f"notegate://cite/{citation}")
        return Links(list(filter(self._admits, links.notes)), links.unresolved)

    def incoming(self, item: Item) -> list[Item]:
        if item.kind != "note":
            return list(filter(self._admits, self._citing.get(item.id, [])))
        self._call.ask_to_read_all(self._call.stores[item.store])
        return [note for note in self._links(item).incoming(item) if self._call.may_read(note) and self._admits(note)]

    def _source(self, citation: str) -> Item | None:
        if citation not in self._cited:
            found = candidates(self._call, citation, ("source",))
            self._cited[citation] = next((item for item in found if self._call.view.finds(item, "list")), None)
        return self._cited[citation]

    @cached_property
    def _citing(self) -> dict[str, list[Item]]:
        call, citing = self._call, dict[str, list[Item]]()
        notes = {
            e.id: e for name in call.stores.names("note") for e in call.view.rows(call.stores[name]) if not e.trashed
        }
        self.left_out.update(e.store for e in notes.values() if call.view.verdict("read", e) == "ask")
        for note_id, facts in facts_of(call, list(notes.values())).items():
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


def broken_links_warning(call: Call, note: Item, before: bytes, after: bytes) -> str:
    if not (call.may_read(note) and may_differ(before, after)):
        return ""
    edited = Page(after)
    old, new = Subpaths.of(Page(before)), Subpaths.of(edited)
    if new.headings[: len(old.headings)] == old.headings and old.blocks <= new.blocks:
        return ""
    vault, view = call.stores.vault, call.view
    graph = vault.link_graph(lambda item: item.id == note.id or view.shows("list", item))
    others = [e for e in graph.incoming(note) if e.id != note.id and call.may_read(e) and view.may_name(e)]
    links = {note: [(link.target, link.subpath) for link in edited.all_links]}
    for linker, facts in zip(others, vault.parses.of(others).values(), strict=True):
        links[linker] = [(one.target, one.subpath[1:]) for one in facts.mentions() if one.target]
    broken: dict[str, None] = {}
    for linker, pairs in links.items():
        for target, subpath in pairs:
            is_ours = subpath and (not target or graph.resolve(target, linker.path or "") == note)
            if is_ours and old.reaches(subpath) and not new.reaches(subpath):
                broken[f"#{clip(subpath, 80)} in {'this note' if linker is note else linker.path}"] = None
    if not broken:
        return ""
    return f"This breaks the links to {listing(broken, _NAMED)}. `rename` changes a heading and its links together."
