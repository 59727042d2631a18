"""Taking a change to the library back, field by field, so that later changes to other fields stay."""

from typing import Any

from msgspec import Struct, structs

from notegate._base.errors import NotegateError
from notegate._base.names import is_within, lineage
from notegate._formats.research.metadata import Metadata
from notegate._stores.items import Sees
from notegate._stores.sources.library import Library
from notegate._stores.sources.planner import add_folder_step, add_folders, add_step, folder_item, source_at
from notegate._stores.sources.records import Anchor, Record, Source
from notegate._stores.sources.step import Details, SourceStep, folder_changes
from notegate._stores.steps import Blobs, Plan, Version

_SETS = ("tags", "cleared", "former_keys")


def plan_undo(library: Library, steps: list[SourceStep], blobs: Blobs, sees: Sees) -> Plan[SourceStep]:
    plan = Plan[SourceStep]()
    for step in steps:
        if not step.has_item:
            add_folder_step(plan, *(version.folder if version else None for version in (step.after, step.before)))
        elif step.before is None:
            if not (now := library.source(step.id)).trashed:
                add_step(library, plan, now, structs.replace(now, trashed=True))
        else:
            add_step(library, plan, library.source(step.id), _taken_back(library, step, step.before, blobs))
    if not plan.steps:
        raise NotegateError("conflict", "What that change added is deleted already.", "There is nothing to undo.")
    made, removed = folder_changes(steps)
    emptied = _emptied(library, plan, [path for path in made if sees(folder_item(path))], sees)
    new_folders = {step.latest.folder for step in steps if not step.has_item and step.before is None}
    if new_folders.intersection(made).difference(emptied):
        raise NotegateError("conflict", "The folder is no longer empty.", "Move or delete what is in it first.")
    add_folders(library, plan, removed, emptied)
    return plan


def plan_redo(library: Library, steps: list[SourceStep], blobs: Blobs) -> Plan[SourceStep]:
    """Steps that were drafted earlier. To redo one is to take its opposite back."""
    plan = Plan[SourceStep]()
    for step in steps:
        if not step.has_item:
            add_folder_step(plan, *(version.folder if version else None for version in (step.before, step.after)))
        elif step.before is None:
            add_step(library, plan, None, source_at(library, step, step.latest, blobs))
        elif step.id in library.items.by_id:
            opposite = structs.replace(step, before=step.after, after=step.before)
            add_step(library, plan, library.source(step.id), _taken_back(library, opposite, step.latest, blobs))
        else:
            raise NotegateError("conflict", "A source of this change is no longer there.", "Reject that part.")
        plan.steps[-1] = structs.replace(plan.steps[-1], details=Details(file=step.details.file))
    add_folders(library, plan, *folder_changes(steps))
    return plan


def _emptied(library: Library, plan: Plan[SourceStep], made: list[str], sees: Sees) -> list[str]:
    """Of the folders that the change made, those that nothing else has been put in."""
    if not made:
        return []
    leaving = {step.id for step in plan.steps}
    used = {e.folder for e in library.items.by_id.values() if not e.trashed and e.id not in leaving and sees(e)}
    used.update(set(library.folders().values()).difference(made))
    occupied = {above for path in used for above in lineage(path)}
    return [path for path in made if path not in occupied]


def _taken_back(library: Library, step: SourceStep, before: Version, blobs: Blobs) -> Source:
    now = library.source(step.id)
    old, new = (source_at(library, step, version, blobs) for version in (before, step.latest))
    if now.trashed and not new.trashed and not old.trashed:
        if step.moves and not step.rewrites and is_within(now.folder, new.folder):
            return structs.replace(now, folder=old.folder)  # it must not hold up the rest of a renamed folder
        raise NotegateError("conflict", "The source has been deleted or merged since.", "Undo that change first.")
    record = _reverted("record", old.record, new.record, now.record)
    folder, trashed = (_reverted(name, *(getattr(s, name) for s in (old, new, now))) for name in ("folder", "trashed"))
    return Source(now.id, folder, record, library.tables.reading(record.material), trashed)


def _reverted(name: str, old: Any, new: Any, now: Any) -> Any:
    """`now` without the change from `old` to `new`."""
    if old in (new, now):
        return now
    if now == new:
        return old
    values = (old, new, now)
    if name in _SETS:
        return list(dict.fromkeys([*(v for v in now if v in old or v not in new), *(v for v in old if v not in new)]))
    if name == "anchors":
        return list(_reverted("by id", *({anchor.id: anchor for anchor in value} for value in values)).values())
    if isinstance(now, dict):
        merged = {key: _reverted("value", *(value.get(key) for value in values)) for key in {**now, **old}}
        return {key: value for key, value in merged.items() if value is not None}
    if all(isinstance(value, Record | Metadata | Anchor) for value in values):
        return _each_reverted(*values)
    hint = "Undo the later change first, or set the value directly."
    raise NotegateError("conflict", "A later change to the source overlaps this one.", hint)


def _each_reverted(old: Struct, new: Struct, now: Struct) -> Struct:
    names = now.__struct_fields__
    return structs.replace(now, **{n: _reverted(n, getattr(old, n), getattr(new, n), getattr(now, n)) for n in names})
