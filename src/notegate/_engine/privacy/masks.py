"""A project's masks, listed for the owner without their text, and releasing a false one."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct, structs

from notegate._base.change import Outdated
from notegate._base.errors import NotegateError
from notegate._base.names import clean_folder, fold, join
from notegate._engine.config import write_config
from notegate._engine.project import Project
from notegate._formats.masks.masking import OPENING, PLACEHOLDER, SECRETS, release_key
from notegate._formats.media import is_media
from notegate._stores.interface import NoteStore
from notegate._stores.items import Item

_LONGEST_LABEL = 40


class Listed(Struct, frozen=True):
    path: str
    number: int  # as in its placeholder
    kind: str
    after: str  # what agents see before it on its line
    store: str
    id: str


def masks_of(project: Project) -> list[Listed]:
    """In all that is not hidden. Apple Notes is left out if asking would start it."""
    found = []
    for name in project.quiet_stores():
        if isinstance(project.stores[name], NoteStore):
            with suppress(NotegateError), project.opened(name) as store:
                for item, text in _masked_texts(store):
                    path = item.path or f"{name}:{join(item.folder, item.title)}"
                    for number, mask in enumerate(PLACEHOLDER.finditer(text), 1):
                        line = text[max(mask.start() - _LONGEST_LABEL, 0) : mask.start()].rpartition(b"\n")[2]
                        kind, after = mask[0].split(b"-")[1].decode(), line.decode(errors="ignore").strip()
                        found.append(Listed(path, number, kind, after, name, item.id))
    return sorted(found, key=lambda mask: (fold(mask.path), mask.number))


def _masked_texts(store: Any) -> Iterator[tuple[Item, bytes]]:
    notes = (item for item in store.items.by_id.values() if not (item.trashed or item.locked or item.unreadable))
    files = (file for file in store.attachments() if not is_media(file.title))
    for item in (*store.parses.holding(notes, [OPENING]), *files):
        with suppress(NotegateError, Outdated):
            if not item.hidden and item.kind == "file":
                yield item, store.masked(item, store.attached.text(item.path)).text
            elif not item.hidden:
                yield item, store.read(item, None, None).body.encode()


def named(masks: list[Listed], typed: str) -> list[Listed]:
    """The masks that `Wifi.md` or `Wifi.md#2` means. Raises if none of those can be released."""
    path, _, number = typed.rpartition("#") if typed.rpartition("#")[2].isdigit() else (typed, "", "")
    spelt = {fold(typed), fold(clean_folder(path or typed)), fold(clean_folder(path or typed)) + ".md"}
    meant = [mask for mask in masks if fold(mask.path) in spelt and (not path or number in ("", str(mask.number)))]
    if meant and not any(mask.kind in SECRETS for mask in meant):
        raise NotegateError("conflict", f"{typed} is masked by a marker or as a comment.", "Change that in the note.")
    return [mask for mask in meant if mask.kind in SECRETS]


def release(project: Project, masks: list[Listed]) -> None:
    """Only once the owner has agreed to exactly these. It holds for that very text, in that note."""
    keys = set(project.config.released_masks)
    for mask in masks:
        opened: Any
        with project.opened(mask.store) as opened:
            note = opened.items.by_id.get(mask.id)
            data = opened.read(note, None, None, as_is=True).body.encode() if note else opened.attached.text(mask.id)
            passages = list(opened.masked(note or opened.attached.item(mask.id), data).passages.values())
        if [passage.kind for passage in passages[mask.number - 1 : mask.number]] != [mask.kind]:
            raise NotegateError("conflict", f"{mask.path} has changed.", "Look at `notegate private` again.")
        keys.add(release_key(mask.id, passages[mask.number - 1].text))
    write_config(project.folder, structs.replace(project.config, released_masks=tuple(sorted(keys))))
