"""The notes, files and sources that one caller may read, as a query sees them. Each part is loaded when first used."""

from collections.abc import Collection, Iterable
from functools import cached_property

from notegate._engine.call import Call
from notegate._engine.workspace import files
from notegate._engine.workspace.listed import kept, listed_in
from notegate._engine.workspace.lookup import candidates
from notegate._engine.workspace.note_rows import VAULT, NoteLinks, NoteRows
from notegate._engine.workspace.source_rows import SourceRows
from notegate._formats.bases.context import Row, Stamp
from notegate._formats.bases.limits import Limits
from notegate._formats.bases.request import Of
from notegate._formats.bases.values import File, Link
from notegate._formats.markdown.subpaths import Subpaths
from notegate._stores.items import Item
from notegate._stores.sources.library import STORE as SOURCES


def _attachment(item: Item) -> File:
    return File(item.id, item.path or "", item.title, item.folder, {}, [])


class Readable:
    def __init__(self, call: Call, limits: Limits, stores: list[str], others: list[str]) -> None:
        """If nothing in `stores` may be read, that is asked for or refused. `others` only add what may be."""
        self._call = call
        self._limits = limits
        self._subpaths: dict[File, Subpaths] = {}
        with limits.paused():
            for name in (*stores, *others):
                call.ask_to_read_all(call.store(name))
            filled = [listed for name in stores if (listed := listed_in(call, name)).items]
            if filled and not any(listed.readable for listed in filled):
                call.browse("read", [listed.store for listed in filled])
            self._listed = {name: listed_in(call, name) for name in (*stores, *others)}
            of_notes = tuple(listed for name, listed in self._listed.items() if name != SOURCES)
            self._notes = kept(call, "note rows", of_notes, lambda: NoteRows(of_notes))
        self._sources = SourceRows(call, limits, self._listed[SOURCES].readable if SOURCES in self._listed else [])
        self.needs_approval = {name for name in stores if self._listed[name].needs_approval}

    @cached_property
    def _listed_attachments(self) -> list[Item]:
        with self._limits.paused():
            items = files.vault_of(self._call).attachments() if VAULT in self._listed else []
            return [item for item in items if self._call.view.shows("list", item)]

    @cached_property
    def _attachments(self) -> dict[str, File]:
        with self._limits.paused():
            readable = filter(self._call.may_read, map(files.as_file, self._listed_attachments))
            return {file.path: file for file in map(_attachment, readable)}

    def ask_for_attachments(self, *, may_ask: bool) -> None:
        call = self._call
        closed = (item for item in map(files.as_file, self._listed_attachments) if not call.may_read(item))
        if unapproved := next((item for item in closed if call.view.verdict("read", item) == "ask"), None):
            if may_ask:
                call.ask_to_read_files(unapproved)
            else:
                self.needs_approval.add("files")

    def rows(self, of: Of) -> Iterable[Row]:
        """In the order of their paths."""
        if of == "links":
            return (Row(note, one) for note in self._notes.files for one in self._notes.facts[note.id].mentions())
        with self._limits.paused():
            if of == "sources":
                return list(map(Row, self._sources.files))
            if of == "files":
                return sorted([*self._notes.rows, *map(Row, self._attachments.values())], key=lambda r: r.file.path)
            return self._notes.tasks if of == "tasks" else self._notes.rows

    def canvases(self) -> list[Row]:
        found = files.vault_of(self._call).attached.ending(".canvas") if VAULT in self._listed else []
        readable = filter(self._call.may_read, map(files.as_file, filter(self._call.view.sees, found)))
        return [Row(_attachment(item)) for item in readable]

    # What the language asks for

    def property_names(self) -> Collection[str]:
        return self._property_names

    @cached_property
    def _property_names(self) -> set[str]:
        return self._notes.property_names.union(*[source.properties for source in self._sources.files])

    @cached_property
    def _graph(self) -> NoteLinks:
        basis = (self._notes, tuple(self._listed_attachments))
        with self._limits.paused():
            return kept(self._call, "note links", basis, lambda: NoteLinks(*basis))

    def resolve(self, link: Link) -> str | None:
        return link.address or self._graph.resolve(link)

    def file_at(self, address: str) -> File | None:
        return self._notes.by_address.get(address) or self._sources.by_id.get(address) or self._attachments.get(address)

    def links(self, file: File) -> list[Link]:
        targets = facts.links if (facts := self._notes.facts.get(file.id)) else ()
        return [Link(target, file.address) for target in targets]

    def embeds(self, file: File) -> list[Link]:
        mentions = self._notes.facts[file.id].mentions() if file.id in self._notes.facts else ()
        return [Link(one.target, file.address, one.subpath) for one in mentions if one.is_embed]

    def has_subpath(self, address: str, subpath: str) -> bool:
        note = self._notes.by_address.get(address)
        if note and note not in self._subpaths:
            self._subpaths[note] = self._notes.facts[note.id].subpaths()
        return note is None or self._subpaths[note].reaches(subpath.removeprefix("#"))

    def backlinks(self, address: str) -> Collection[File]:
        is_source = address in self._sources.by_id
        if is_source:
            return self._citing.get(address, ())
        with self._limits.paused():
            return self._graph.backlinks(address)

    @cached_property
    def _citing(self) -> dict[str, dict[File, None]]:
        citing: dict[str, dict[File, None]] = {}
        with self._limits.paused():
            for note in self._notes.files:
                for citation in self._notes.facts[note.id].citations:
                    found = (item.id for item in candidates(self._call, citation, ("sources",)))
                    citing.setdefault(next(filter(self._sources.by_id.__contains__, found), ""), {})[note] = None
        return citing

    def modified(self, file: File) -> float | None:
        if file.id in self._notes.modified:
            return self._notes.modified[file.id]
        return self._described(file).modified if file.is_in_vault else self._sources.modified.get(file.id)

    def stamp(self, file: File) -> Stamp:
        if not file.is_in_vault:
            return Stamp(None, None)
        described = self._described(file)
        return Stamp(described.size, min(described.created, described.modified))

    def _described(self, file: File) -> files.File:
        item = Item(VAULT, "", file.id, file.title, file.folder, 0, "", file.address)
        return files.Files(self._call).described(item)

    def cites(self, source: File) -> list[str]:
        return self._sources.cites(source)

    def cited_by(self, source: File) -> list[str]:
        return self._sources.cited_by(source)
