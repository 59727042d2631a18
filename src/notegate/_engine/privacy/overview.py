"""What is hidden in a vault and why, and what was hidden and is not now."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from msgspec import Struct

from notegate._base.names import ROOT, fold, join, lineage, parent
from notegate._engine.project import Project
from notegate._stores.ignore import Pattern
from notegate._stores.registry import missing_store
from notegate._stores.vault.files import VaultFiles
from notegate._stores.vault.identity import Record
from notegate._stores.vault.privacy.memory import Hold
from notegate._stores.vault.scan import IGNORE_FILE, in_trash
from notegate._stores.vault.store import VaultStore

_REPORTED_SECONDS = 30 * 24 * 3600
_HOLDS = {
    "moved": "it was private as {}",
    "copy": "it is a copy of the private {}",
    "conflict": "it looks like a sync client's or an editor's copy of the private {}",
    "trash": "it was private when it was deleted",
    "doubt": "it may have been deleted from a private folder",
    "line": f"the line `{{}}` of an {IGNORE_FILE} seems to mean it",
    "embed": "the private {} embedded it",
}
_CAUSES = {
    "rule": f"no line of an {IGNORE_FILE} hides it any more",
    "mark": "it no longer has the private tag or `ai: false`",
    "moved": "it was moved out of a private folder",
    "released": "you released it",
    "no copy": "it had been taken for a copy by mistake",
}


class Hidden(Struct, frozen=True):
    path: str
    kind: Literal["folder", "note", "file"]
    notes: int
    by: Literal["rule", "mark", "hold"]  # a hold lasts until the owner releases it
    why: str


class Visible(Struct, frozen=True):
    path: str
    time: float
    why: str
    folder: str = ""  # if it was hidden as part of one


@contextmanager
def vault_files(project: Project) -> Iterator[VaultFiles]:
    """Locked and refreshed."""
    if not isinstance(vault := project.stores.get("vault"), VaultStore):
        raise missing_store("vault")
    with vault.lock:
        project.require_open()
        vault.refresh()
        yield vault.files


def hidden_things(files: VaultFiles, *, with_embeds: bool = True) -> list[Hidden]:
    """A hidden folder stands for all that is in it."""
    rules, memory, found = files.rules, files.privacy.memory, []
    notes = files.identities.by_path
    counts = Counter(folder for path in notes for folder in lineage(parent(path)))

    def by_place(path: str, kind: Literal["folder", "note", "file"], count: int, hold: Hold | None) -> Hidden | None:
        if pattern := (rules.ignore.why_folder if kind == "folder" else rules.ignore.why_file)(path):
            return Hidden(path, kind, count, "rule", _because_of(pattern))
        return Hidden(path, kind, count, "hold", _HOLDS[hold.reason].format(hold.source)) if hold else None

    def is_outermost(path: str) -> bool:
        return path == ROOT or not (rules.hides_folder(parent(path)) or rules.ignore.why_folder(ROOT))

    for path in filter(is_outermost, files.listing.folders):
        found.append(by_place(path, "folder", counts[path], memory.held_paths.get(path)))
    holds = {path: memory.embedded[path] for path in (files.held_by_embeds() if with_embeds else ())}
    for path in filter(is_outermost, files.listing.attachments):
        found.append(by_place(path, "file", 0, memory.held_paths.get(path) or holds.get(path)))
    for record in notes.values():
        if is_outermost(record.path) and files.privacy.hides(record):
            found.append(by_place(record.path, "note", 1, memory.held_notes.get(record.id)) or _by_itself(record))
    return sorted(filter(None, found), key=lambda thing: (in_trash(thing.path), fold(thing.path)))


def _by_itself(record: Record) -> Hidden:
    if record.is_marked:
        return Hidden(record.path, "note", 1, "mark", "it has the private tag, `private: true` or `ai: false`")
    return Hidden(record.path, "note", 1, "hold", _HOLDS["doubt"])


def _because_of(pattern: Pattern) -> str:
    file = join(pattern.folder, IGNORE_FILE)
    return f"line {pattern.number} of {file}: {pattern.line}" if pattern.number else f"{file} cannot be understood"


def newly_visible(files: VaultFiles) -> list[Visible]:
    """For a month, or until the owner dismisses them."""
    notes, since, found = files.identities.by_id, time.time() - _REPORTED_SECONDS, []
    for note_id, revealed in files.privacy.memory.revealed.items():
        if revealed.time > since and (note := notes.get(note_id)):
            folder = revealed.top if revealed.top != ROOT and revealed.top in lineage(note.path) else ""
            found.append(Visible(note.path, revealed.time, _CAUSES[revealed.cause], folder))
    return sorted(found, key=lambda note: fold(note.path))
