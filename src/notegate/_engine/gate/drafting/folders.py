"""Following a folder that the owner has renamed under a draft. A folder has no id, so it is known by its notes."""

from collections import Counter, defaultdict
from collections.abc import Container
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import structs

from notegate._base.names import ROOT, is_within, join, leaf, lineage, parent
from notegate._engine.changeset import ChangeSet
from notegate._stores.items import Sees
from notegate._stores.steps import Version
from notegate._stores.vault.step import VaultStep

if TYPE_CHECKING:
    from notegate._stores.vault.store import VaultStore

_LANDMARKS = 5


def landmarks(vault: "VaultStore", folder: str, drafted: Container[str]) -> dict[str, str]:
    """By id, the paths of a few notes in this folder, or else in the nearest one above it that has any."""
    for above in lineage(folder)[:0:-1]:
        inside = (note for note in vault.items.by_id.values() if is_within(note.folder, above))
        real = (note for note in inside if not (note.trashed or note.hidden or note.id in drafted))
        if found := {note.id: note.path or "" for note in islice(real, _LANDMARKS)}:
            return found
    return {}


def follow_folders(changes: ChangeSet, vault: "VaultStore", sees: Sees) -> None:
    """Put the folders' new names in the draft, as far as its author `sees` them. The vault must show no draft."""
    if not (renamed := _renamed(changes, vault, sees)):
        return

    def followed(path: str) -> str:
        old = next((folder for folder in lineage(path.rstrip("/"))[::-1] if folder in renamed), None)
        return renamed[old] + path[len(old) :] if old else path

    def version(one: Version | None) -> Version | None:
        return one and structs.replace(one, folder=followed(one.folder), place=followed(one.place))

    # A file that is no note has its path for an id.
    ids = {step.id: followed(step.id) for step in changes.steps if isinstance(step, VaultStep) and not step.has_item}
    steps, changes.by_id = changes.steps, {}
    for step in steps:
        if isinstance(step, VaultStep):
            made, tidied = (list(map(followed, one)) for one in (step.details.folders, step.details.tidy))
            step = structs.replace(
                step, id=ids.get(step.id, step.id), before=version(step.before), after=version(step.after)
            )
            step = step.with_details(folders=made, tidy=tidied)
        changes.by_id[step.id] = step
    changes.landmarks = {note_id: followed(path) for note_id, path in changes.landmarks.items()}
    changes.subjects = {ids.get(step_id, step_id): number for step_id, number in changes.subjects.items()}
    changes.intents = [
        structs.replace(
            intent,
            ids=[ids.get(one, one) for one in intent.ids],
            repairs=[ids.get(one, one) for one in intent.repairs],
            folder=followed(intent.folder),
            to_folder=followed(intent.to_folder),
            **({"name": followed(intent.name), "to": followed(intent.to)} if intent.noun == "folder" else {}),
        )
        for intent in changes.intents
    ]
    changes.owner_notices += [f"{old}: the proposal follows this folder to {new}" for old, new in renamed.items()]


def _renamed(changes: ChangeSet, vault: "VaultStore", sees: Sees) -> dict[str, str]:
    """Each folder that is gone, and the one that most of its notes are in now."""
    steps = [step for step in changes.steps if isinstance(step, VaultStep)]
    paths = changes.landmarks | {s.id: s.before.place for s in steps if s.before and not s.before.trashed}
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for note_id, path in paths.items():
        note = vault.items.by_id.get(note_id)
        if note and note.path != path and not note.trashed and sees(note):
            for old, new in zip(vault.files.missing_folders(path)[::-1], lineage(note.folder)[::-1], strict=False):
                votes[old][new] += 1
    contested = {step.before.folder for step in steps if step.before and step.details.directory}
    renamed: dict[str, str] = {}
    for old, candidates in sorted(votes.items()):
        ((new, count),) = candidates.most_common(1)
        # If both have renamed the same folder, neither name may win.
        if new != ROOT and 2 * count > candidates.total() and contested.isdisjoint(lineage(old)):
            renamed[old] = new
    return {old: new for old, new in renamed.items() if new != join(renamed.get(parent(old), parent(old)), leaf(old))}
