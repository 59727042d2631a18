"""Links between notes, and citations of sources, as they would be if only what the caller may list existed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property

from notegate._base.errors import NotegateError, clip, listing
from notegate._engine.gate.call import Call
from notegate._engine.gate.masks import masked
from notegate._engine.gate.reading.files import Files
from notegate._engine.gate.reading.listing import facts_of
from notegate._engine.gate.reading.lookup import candidates, current
from notegate._engine.intents import deletes
from notegate._formats.markdown.canvas import canvas_links
from notegate._formats.markdown.page import Page
from notegate._formats.markdown.resolver import Resolver, link_name
from notegate._formats.markdown.subpaths import Subpaths, may_differ
from notegate._formats.parsed import Facts
from notegate._stores.items import Item
from notegate._stores.links import LinkGraph, Links

_NAMED = 10
_CROSS_REFERENCE = re.compile(r"@(?:fig|tbl|sec|eq|lst)[:-]", re.I)  # as in Quarto and pandoc-crossref


class Graph:
    """A link is part of the text of the note that holds it, so only notes that may be read have any."""

    def __init__(self, call: Call, start: Item) -> None:
        self._call = call
        self._start = current(call, start)
        self._graphs: dict[str, LinkGraph] = {}
        self._cited: dict[str, Item | None] = {}
        self._subpaths = cache(lambda note: self._facts(note).subpaths())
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
        facts = self._facts(item)
        for one in (one for one in facts.mentions() if one.subpath):
            note = self._links(item).resolve(one.target, item.path or "") if one.target else item
            if note and self._has_links(note) and not self._subpaths(note).reaches(one.subpath[1:]):
                links.unresolved.append(one.target + one.subpath)
        for citation in facts.citations:
            if source := self._source(citation):
                links.notes.append(source)
            elif citation not in facts.handles and not _CROSS_REFERENCE.match(citation):
                links.unresolved.append(citation if citation.startswith("@") else f"notegate://cite/{citation}")
        return Links(list(filter(self._admits, links.notes)), list(dict.fromkeys(links.unresolved)))

    def _facts(self, note: Item) -> Facts:
        return self._call.stores.notes(note.store).parses.of([note])[note.id]

    def canvases(self, note: Item) -> list[str]:
        """The paths of those that have a card or a link for it."""
        cards = cards_of_canvases(self._call, self.left_out) if note.store == "vault" else {}
        return [path for path, own in cards.items() if any(self._links(note).resolve(one, path) == note for one in own)]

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


def cards_of_canvases(call: Call, needs_approval: set[str]) -> dict[str, list[str]]:
    """By its path, what each canvas that may be read shows or links to."""
    cards = {}
    for canvas in call.stores.vault.attached.ending(".canvas"):
        if call.view.finds(canvas, "list") and call.may_read(canvas):
            with suppress(NotegateError):
                cards[canvas.path or ""] = [one.target for one in canvas_links(Files(call).read(canvas)) if one.target]
        elif call.view.finds(canvas, "list") and call.view.verdict("read", canvas) == "ask":
            needs_approval.add("files")
    return cards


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


def links_left_dead(call: Call) -> str:
    """Once an undo is drafted: which links it breaks, by taking away a note, a file or a heading."""
    steps = [step for step in call.changes.steps if step.store == "vault" and step.before]
    gone, blob = [step.versions[0].place for step in steps if deletes(step)], call.changes.blobs.__getitem__
    warnings = list(_links_to_gone(call, gone)) if gone else []
    for step in (step for step in steps if step.rewrites and step.has_item and not step.latest.trashed):
        if may_differ(*step.texts(blob)):
            before, after = (masked(call, step, version, blob).text for version in step.versions)
            warnings.append(broken_links_warning(call, call.stores.vault.items.by_id[step.id], before, after))
    return " ".join([warning for warning in warnings if warning][:_NAMED])


def _links_to_gone(call: Call, paths: list[str]) -> Iterator[str]:
    """For each file that the draft has taken away, the notes and canvases that still link to it."""
    vault, view, names = call.stores.vault, call.view, set(map(link_name, paths))
    others = [item.path or "" for name in names for item in vault.named(name) if view.shows("list", item)]
    before, after, linkers = Resolver([*paths, *others]), Resolver(others), defaultdict(list)
    notes = [note for note in vault.backlinks.linkers(names) if view.may_name(note) and call.may_read(note)]
    facts = vault.parses.of(notes)
    links = {note.path or "": facts[note.id].links for note in notes} | cards_of_canvases(call, set())
    for source, targets in links.items():
        for target in (target for target in targets if link_name(target) in names):
            if (was := before.resolve(target, source)) != (now := after.resolve(target, source)):
                linkers[was, now].append(source)
    for (was, now), sources in linkers.items():
        which = f"links to {was} in {listing(dict.fromkeys(sources), _NAMED)}"
        yield f"The {which} will lead to {now}." if now else f"This breaks the {which}."
