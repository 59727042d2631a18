"""Changes to the library as steps. Nothing here writes."""

from collections.abc import Iterable

import msgspec
from msgspec import structs

from notegate._base.change import content_hash
from notegate._base.names import TRASH, fold, join, lineage
from notegate._stores.items import Item
from notegate._stores.sources.library import ACCOUNT, STORE, Library
from notegate._stores.sources.records import Record, Source
from notegate._stores.sources.step import FOLDER_ID, SourceStep
from notegate._stores.steps import Blobs, Plan, Version


def add_step(library: Library, plan: Plan[SourceStep], before: Source | None, after: Source) -> None:
    def version(source: Source) -> Version:
        place = join(TRASH if source.trashed else source.folder, source.id)
        content = plan.keep(source.record.encoded())
        return Version(source.folder, source.metadata.title, place, content, source.trashed, library.is_tagged(source))

    plan.steps.append(SourceStep(ACCOUNT, after.id, version(before) if before else None, version(after)))


def add_folder_step(plan: Plan[SourceStep], before: str | None, after: str | None) -> None:
    """The step names a folder for the gate and the history. `add_folders` is what changes the folders."""
    old, new = (
        Version(path, folder_title(path), folder_title(path), plan.keep(b"")) if path else None
        for path in (before, after)
    )
    plan.steps.append(SourceStep(ACCOUNT, FOLDER_ID + content_hash((after or before or "").encode())[:16], old, new))


def folder_title(path: str) -> str:
    """Ends in a slash, so that a question or a log does not show a folder as if it were a source."""
    return path.rstrip("/") + "/"


def folder_item(path: str) -> Item:
    """A folder, in the shape that the gate judges."""
    return Item(STORE, ACCOUNT, "", folder_title(path), path, 0, "", kind="source")


def add_folders(
    library: Library, plan: Plan[SourceStep], made: Iterable[str] = (), removed: Iterable[str] = ()
) -> None:
    """Have the plan make and remove these folders, and make any that its steps lead into."""
    arrivals = (s.latest for s in plan.steps if s.has_item and not s.latest.trashed and (s.moves or not s.before))
    wanted = {above for path in {*made, *(version.folder for version in arrivals)} for above in lineage(path)[1:]}
    present = library.folders() if wanted else {}
    coming = sorted(path for path in wanted if present.get(fold(path)) != path)
    details = structs.replace(plan.steps[0].details, folders=coming, removed_folders=sorted(set(removed) - wanted))
    plan.steps[0] = structs.replace(plan.steps[0], details=details)


def source_at(library: Library, step: SourceStep, version: Version, blobs: Blobs) -> Source:
    record = msgspec.json.decode(blobs(version.content), type=Record)
    return Source(step.id, version.folder, record, library.tables.reading(record.material), version.trashed)
