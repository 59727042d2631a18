"""A step on a source or a folder of the library. A stored format."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import ClassVar, Self

import msgspec
from msgspec import Struct, field, structs

from notegate._base.merge import unified_diff
from notegate._base.names import TRASH, join
from notegate._formats.research.metadata import without_local_paths
from notegate._stores.items import Kind
from notegate._stores.sources.origin import Origin
from notegate._stores.sources.records import Record
from notegate._stores.steps import Blobs, Step, Version

FOLDER_ID = "folder:"


class Details(Struct, frozen=True, omit_defaults=True, rename="camel"):
    folders: list[str] = []  # to make
    removed_folders: list[str] = []
    file: Origin | None = None  # where the PDF of a new source is copied from


class SourceStep(Step, frozen=True, tag="sources"):
    store: ClassVar[str] = "sources"
    kind: ClassVar[Kind] = "source"
    details: Details = field(name="memo", default_factory=Details)

    @property
    def has_item(self) -> bool:
        return not self.id.startswith(FOLDER_ID)

    @property
    def makes_folders(self) -> bool:
        return bool(self.details.folders)

    def then(self, later: Self) -> Self:
        ours, theirs = self.details, later.details
        removed = ours.removed_folders + theirs.removed_folders
        details = Details(ours.folders + theirs.folders, removed, theirs.file or ours.file)
        if self.before is None and later.after is None:  # a folder that is made and deleted again
            return structs.replace(later, after=later.before, details=details)
        return structs.replace(later, before=self.before, details=details)

    def texts(self, blobs: Blobs) -> tuple[bytes, bytes]:
        before, after = (_text(blobs(version.content) if version else b"") for version in (self.before, self.after))
        return before, after

    def diff(self, blobs: Blobs) -> str:
        """Field by field, so that a person can read it."""
        old, new = map(self._name, (self.before, self.after))
        diff = f"rename from {old}\nrename to {new}\n" if self.moves else ""
        if self.rewrites or not (self.before and self.after):
            diff += unified_diff(*self.texts(blobs), old, new)
        return diff

    def _name(self, version: Version | None) -> str:
        if version is None:
            return "/dev/null"
        if not self.has_item:
            return version.place
        return _one_line(f"{join(TRASH if version.trashed else version.folder, version.title)} [{self.id}]")


def folder_changes(steps: Iterable[SourceStep]) -> tuple[list[str], list[str]]:
    """The folders that these steps make, and those that they remove. Doing both cancels out."""
    balance: Counter[str] = Counter()
    for step in steps:
        balance.update(step.details.folders)
        balance.subtract(step.details.removed_folders)
    return sorted(+balance), sorted(-balance)


def _text(encoded: bytes) -> bytes:
    facts = _facts(msgspec.json.decode(encoded, type=Record)) if encoded else ()
    return "".join(_one_line(f"{name}: {value}") + "\n" for name, value in facts if value).encode()


def _facts(record: Record) -> Iterator[tuple[str, object]]:
    work = without_local_paths(record.metadata)
    yield "title", work.title
    yield "authors", "; ".join(", ".join(filter(None, (author.family, author.given))) for author in work.authors)
    yield from {"year": work.year, "venue": work.venue, "doi": work.doi, "url": work.url}.items()
    yield from {"citeKey": work.cite_key, "kind": record.kind, "entryType": work.entry_type}.items()
    yield from sorted(work.fields.items())
    yield from (("tag", tag) for tag in work.tags)
    if record.material:
        yield from (("PDF", record.material.name), ("fetched from", record.material.address))
    for anchor in record.anchors:
        parts = (f"page {anchor.page}", anchor.quote and f'"{anchor.quote}"', anchor.note)
        yield "anchor", ", ".join(filter(None, parts))
    yield from (("cleared", name) for name in record.cleared)
    yield from (("former citeKey", key) for key in record.former_keys)
    yield "merged into", record.merged_into


def _one_line(text: str) -> str:
    """So that no value can pass for a line of the diff."""
    return " ".join(text.split())
