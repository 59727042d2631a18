"""Sources as the rows of a query, and which of them cite which."""

from functools import cached_property
from typing import Any

from notegate._engine.call import Call
from notegate._engine.workspace.listed import kept
from notegate._engine.workspace.sources import Sources
from notegate._formats.bases.limits import Limits
from notegate._formats.bases.values import File, Named, Person
from notegate._formats.research.metadata import without_local_paths
from notegate._stores.items import Item
from notegate._stores.sources.records import Source


def _file_of(source: Source) -> File:
    """Its properties are what `get_source` gives, with the rest of its fields beside them."""
    known = without_local_paths(source.metadata)
    properties: dict[str, Any] = {
        **known.fields,
        "id": source.id,
        "kind": source.record.kind,
        "title": known.title,
        "authors": [Person(family=author.family, given=author.given) for author in known.authors],
        "year": known.year,
        "venue": known.venue,
        "doi": known.doi,
        "url": known.url,
        "citeKey": known.cite_key,
        "tags": known.tags,
        "folder": source.folder,
        "extraction": source.extraction,
        "entryType": known.entry_type,
        "pageCount": source.page_count,
        "fields": known.fields,
    }
    return File(source.id, source.id, known.title, source.folder, properties, known.tags, is_in_vault=False)


class SourceRows:
    def __init__(self, call: Call, limits: Limits, readable: list[Item]) -> None:
        self._call = call
        self._limits = limits
        self._items = sorted(readable, key=lambda item: (item.folder.lower(), item.title.lower(), item.id))
        self._sources = Sources(call)
        with limits.paused():
            self.files = [_file_of(self._sources.read(item)) for item in self._items]
        self.by_id = {file.id: file for file in self.files}
        self.modified = {item.id: item.modified for item in readable}

    @cached_property
    def _citations(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        """By id, what each source cites and what cites it. Matching references is slow, so the last result is kept."""
        with self._limits.paused():
            states = tuple(map(self._sources.read, self._items))
            return kept(self._call, "citations", states, self._link)

    def _link(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        from notegate._formats.research.linking import ReferenceLinker

        linker = ReferenceLinker({item.id: self._sources.read(item).known for item in self._items})
        cites: dict[str, list[str]] = {}
        cited_by: dict[str, list[str]] = {}
        for item in self._items:
            linked = (linker.link(one.text, one.doi or "", one.year) for one in self._sources.references(item))
            cites[item.id] = [cited for cited in dict.fromkeys(linked) if cited and cited != item.id]
            for cited in cites[item.id]:
                cited_by.setdefault(cited, []).append(item.id)
        return cites, cited_by

    def _named(self, source_id: str) -> str:
        key = self.by_id[source_id].properties["citeKey"]
        name = Named(key or source_id)
        name.spellings = (source_id, f"@{key}")
        return name

    def cites(self, source: File) -> list[str]:
        return list(map(self._named, self._citations[0].get(source.id, ())))

    def cited_by(self, source: File) -> list[str]:
        return list(map(self._named, self._citations[1].get(source.id, ())))
