"""The vault's files as they are now, each with its id."""

import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Collection, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from notegate._base.busy import is_busy
from notegate._base.change import Outdated, content_hash
from notegate._base.database import Database
from notegate._base.errors import NotegateError, explain
from notegate._base.names import fold, leaf, lineage, nfc, parent
from notegate._formats.markdown.private_mark import MARKS_VERSION, is_private
from notegate._stores.copies import sketch
from notegate._stores.items import Item, Items
from notegate._stores.vault import disk
from notegate._stores.vault.change_detector import ChangeDetector
from notegate._stores.vault.change_times import change_time
from notegate._stores.vault.cloud import Downloads
from notegate._stores.vault.identity import NEVER_READ, Identities, Record
from notegate._stores.vault.privacy.copy_detection import folder_identity
from notegate._stores.vault.privacy.keeper import Privacy
from notegate._stores.vault.privacy.rules import VaultRules
from notegate._stores.vault.scan import UNSETTLED, Listing, in_trash, is_note, settled_signature, signature

STORE = "vault"
_SAVING_SECONDS = 0.05
_MOST_LOOKS = 5
_LITTER = {".DS_Store", ".localized", "desktop.ini", "Thumbs.db"}

Names = Callable[[str], Collection[str]]  # what a folder holds, perhaps as it was a moment ago


class Unread(NamedTuple):
    """A note that is there, but that this process cannot read just now."""

    why: str
    stamp: tuple[int, float] | None  # its inode and modification time, if those can be had


class VaultFiles:
    def __init__(
        self, root: Path, database: Database, state_folder: Path, private_tag: str | None, *, watch: bool
    ) -> None:
        self.root = root
        self.account = root.name.encode(errors="replace").decode()
        self.items = Items()
        self.privacy = Privacy(root, database, state_folder, self._publish_all)
        self.unread: dict[str, Unread] = {}  # by path; never saved, since another process may be able to read them
        self.identities = Identities(database, self._publish)
        self._database = database
        self._detector = ChangeDetector(root, state_folder, may_watch=watch)
        self._downloads = Downloads(disk.fetch)
        self.previewed: dict[str, bytes | None] = {}  # by path, what a preview has there; None if it has moved away
        self._suspect: set[str] = set()
        self._by_folded_path: dict[str, list[str]] = {}
        self.private_tag = private_tag
        # Part of each signature, so that every note is read again when the tag or the marks change.
        self._tag_hash = zlib.crc32(f"#{private_tag} {MARKS_VERSION}".encode())
        self.held_by_embeds: Callable[[], list[str]] = list  # see `Embeds.held`
        self.on_first_listing: Callable[[Iterable[str]], None] | None = None  # told the paths, before any is read

    def is_private(self, text: bytes) -> bool:
        return is_private(text, self.private_tag)

    @property
    def listing(self) -> Listing:
        return self._detector.listing

    @property
    def rules(self) -> VaultRules:
        return self.privacy.rules

    def require_root(self) -> None:
        if not self.root.is_dir():
            self.close()
            raise NotegateError(
                "unavailable",
                "The vault's folder is missing.",
                "Connect its drive or restore it; ids and history wait.",
            )

    def require_present(self) -> None:
        """An empty folder stands where an unmounted drive was, and a note put there would vanish on its return."""
        if self.identities.by_path or not self.identities.gone:
            return
        last_gone = sorted(record.gone_at or 0 for record in self.identities.gone.values())[-2:]
        is_swept = len(last_gone) == 2 and last_gone[0] == last_gone[1] and _LITTER.issuperset(os.listdir(self.root))
        if is_swept or folder_identity(self.root) != self.privacy.memory.root:
            hint = "Connect its drive or wait for the sync. If it is meant to be empty, the owner puts one note in it."
            raise NotegateError("unavailable", "The vault's folder has lost all its notes.", hint)

    def refresh(self) -> None:
        self.require_root()
        for _ in range(_MOST_LOOKS):
            self._look(rescan=self.privacy.pull())
            # A newer memory of what is private belongs to a newer state of the files.
            if not self.privacy.is_behind():
                return
        raise Outdated

    def _look(self, *, rescan: bool) -> None:
        changed = self._detector.changes(len(self.identities.by_path))
        if changed is None or rescan:
            self._scan()
        else:
            self.privacy.read_rules(self.listing, attachments_changed=not all(map(is_note, changed)))
            self._adopt(set(filter(is_note, changed)), relisted=bool(changed))

    def _scan(self, *, again: bool = False) -> None:
        signatures = self._detector.relist()
        self.privacy.read_rules(self.listing, attachments_changed=True)
        if self.privacy.has_lost_rules() and not again:
            time.sleep(_SAVING_SECONDS)
            self._scan(again=True)
            return
        self.identities.pull()
        known = self.identities.by_path
        if self.on_first_listing and not known:
            self.on_first_listing(path for path in signatures if not (in_trash(path) or self.rules.hides_file(path)))
        tagged = ((path, seen ^ self._tag_hash) for path, seen in signatures.items())
        changed = {path for path, seen in tagged if path not in known or known[path].signature != seen}
        # Rules are also lost when a copy without dot files takes the notes' place, and on Windows it keeps signatures.
        changed |= {path for path, seen in signatures.items() if seen == UNSETTLED or again}
        self._adopt(changed | self.unread.keys() | (known.keys() - signatures.keys()), relisted=True)

    def _adopt(self, paths: set[str], *, relisted: bool) -> None:
        """Look at these paths again, and record what differs."""
        paths, self._suspect = paths | self._suspect, set()
        identities, privacy = self.identities, self.privacy
        identities.pull()
        names_in = cache(lambda folder: set(os.listdir(folder)))  # thousands of notes may share a folder
        seen = {path: self._observe(path, names_in) for path in paths}
        updates = identities.reconcile(seen, time.time())
        if not updates and not privacy.needs_review(self.listing, identities, relisted=relisted):
            return
        try:
            with self._database.transaction():
                if privacy.is_behind():
                    return  # `refresh` looks again
                # Another process may have recorded these very files meanwhile, and later than we looked.
                if news := identities.pull():
                    seen |= {record.path: self._observe(record.path) for record in news if record.path in seen}
                    updates = identities.reconcile(seen, time.time())
                memory = privacy.review(self.listing, identities, updates)
                identities.save(updates)
                version = privacy.save(memory)
            privacy.adopt(memory, version)
            identities.pull()
        except sqlite3.OperationalError:
            # A full disk or a frozen writer must not stop reading; every process derives the same ids and holds.
            updates = identities.reconcile(seen, time.time())
            privacy.adopt(privacy.review(self.listing, identities, updates))
            identities.remember(updates)

    def _observe(self, path: str, names_in: Names = os.listdir) -> Record | None:
        if parent(path) in self.listing.folders:
            return self.observe(path, names_in)
        if path in self.identities.by_path and not self.listing.unlisted.isdisjoint(lineage(parent(path))):
            return self._last_known(path, Unread("its folder cannot be listed", None))
        self._mark(path, None)
        return None

    def observe(self, path: str, names_in: Names = os.listdir) -> Record | None:
        """The file at `path`, as a record with no id yet. If it cannot be read just now, what is known of it."""
        location = f"{self.root}/{path}"
        try:
            if not self._is_spelt(path, names_in):
                raise FileNotFoundError
            status, data = disk.read_local(location)
        except FileNotFoundError:
            self._mark(path, None)
            return None
        except OSError as error:
            unread = Unread(error.strerror or "", _stamp(location))
            self.listing.skipped[path] = f"it cannot be read ({unread.why})"
            return self._last_known(path, unread)
        self._mark(path, None)
        self.privacy.see_passages(path, data, self.private_tag)
        settled, inode = settled_signature(status, location), status.st_ino % 2**63
        stamp = UNSETTLED if settled == UNSETTLED else settled ^ self._tag_hash
        return Record("", path, content_hash(data), stamp, inode, status.st_mtime, self.is_private(data), sketch(data))

    def _last_known(self, path: str, unread: Unread) -> Record:
        self._mark(path, unread)
        inode, modified = unread.stamp or (0, 0.0)
        known = self.identities.by_stamp.get((inode, modified)) or self.identities.by_path.get(path)
        if known is None:
            return Record("", path, NEVER_READ, UNSETTLED, inode, modified, True, b"")
        return structs.replace(known, id="", path=path, origin=None, trashed_at=None)

    def _mark(self, path: str, unread: Unread | None) -> None:
        if self.unread.get(path) == unread:
            return
        if unread is None:
            del self.unread[path]
            self.listing.skipped.pop(path, None)
        else:
            self.unread[path] = unread
        if record := self.identities.by_path.get(path):
            self._publish(record)

    def _is_spelt(self, path: str, names_in: Names) -> bool:
        """On a disk that ignores case, a note's old name still opens it after `plan` became `Plan`."""
        location = f"{self.root}/{path}"
        if not self._by_folded_path.get(fold(path)) or not os.path.lexists(location[:-2] + location[-2:].swapcase()):
            return True
        folder = os.path.dirname(location)
        return leaf(path) in names_in(folder) or leaf(path) in os.listdir(folder)

    def _publish_all(self) -> None:
        for record in self.identities.by_path.values():
            self._publish(record)

    def _publish(self, record: Record) -> None:
        if (old := self.items.by_id.get(record.id)) and old.path:
            spellings = self._by_folded_path[fold(old.path)]
            spellings.remove(record.id)
        if record.gone_at is not None:
            self.items.put(record.id, None)
            return
        self._by_folded_path.setdefault(fold(record.path), []).append(record.id)
        trashed = in_trash(record.path)
        home = record.origin if trashed else record.path
        hidden, is_read = self.privacy.hides(record), record.revision != NEVER_READ
        unread = self.unread.get(record.path)
        # Text that we have not seen may say `ai: false`.
        is_unseen = not is_read or (unread is not None and unread.stamp != (record.inode, record.modified))
        title, folder = leaf(home or record.path)[:-3], parent(home) if home else ""
        self.items.put(
            record.id,
            Item(
                STORE,
                self.account,
                record.id,
                title,
                folder,
                self.identities.shown_time(record),
                record.revision,
                record.path,
                hidden or is_unseen,
                trashed,
                unreadable=(unread is not None or not is_read) and not hidden,
                strayed=trashed and record.trashed_at is None and record.id in self.privacy.memory.strayed,
            ),
        )

    def at(self, path: str) -> list[Item]:
        """The notes that a path could mean, the closest spelling first."""
        items = [self.items.by_id[item_id] for item_id in self._by_folded_path.get(fold(path), [])]
        return sorted(items, key=lambda item: (item.path != path, nfc(item.path or "") != nfc(path), item.path))

    def is_taken(self, path: str) -> bool:
        if self._by_folded_path.get(fold(path)):
            return True
        return os.path.lexists(self.root / path) and fold(path) not in map(fold, self.previewed)

    def is_current(self, item: Item) -> bool:
        record = self.identities.by_id[item.id]
        location = f"{self.root}/{record.path}"
        try:
            unchanged = record.signature == signature(os.lstat(location), change_time(location)) ^ self._tag_hash
        except OSError:
            unchanged = False
        if not unchanged:
            self._suspect.add(record.path)
        if not unchanged and record.signature == UNSETTLED:
            file = self.observe(record.path)
            return file is not None and file.revision == item.revision
        return unchanged

    def read(self, item: Item) -> bytes:
        """The note's bytes now, which may be newer than the item. Raises Outdated if it is gone or hidden.

        A note that is known to be evicted is downloaded, so whoever reads many notes leaves out those in `unread`.
        """
        assert item.path is not None
        if (text := self.previewed.get(item.path)) is not None:
            return text
        if item.path in self.unread:
            return self._fetch(item.path, item)
        try:
            status, data = disk.read_local(f"{self.root}/{item.path}")
        except OSError:
            self._suspect.add(item.path)
            raise Outdated from None
        if status.st_size > disk.MAX_NOTE_BYTES:
            raise disk.too_large()
        if content_hash(data) != item.revision:
            self._suspect.add(item.path)
            if self.is_private(data) and not item.hidden:
                raise Outdated
        return data

    def _fetch(self, path: str, item: Item) -> bytes:
        self._suspect.add(path)
        if parent(path) not in self.listing.folders:
            raise _unavailable(self.unread[path].why)
        try:
            data = self._downloads.read(f"{self.root}/{path}")
        except FileNotFoundError:
            raise Outdated from None
        except OSError as error:
            raise (explain(error) if is_busy(error) else _unavailable(error.strerror)) from None
        if content_hash(data) != item.revision or (self.is_private(data) and not item.hidden):
            raise Outdated
        return data

    def recheck(self, paths: Iterable[str]) -> None:
        self._suspect.update(filter(is_note, paths))

    def missing_folders(self, path: str) -> list[str]:
        """The folders above `path` that do not exist yet, outermost first."""
        return [folder for folder in lineage(parent(path)) if folder not in self.listing.folders]

    def close(self) -> None:
        self._detector.close()


def _stamp(location: str) -> tuple[int, float] | None:
    try:
        status = os.lstat(location)
    except OSError:
        return None
    return status.st_ino % 2**63, status.st_mtime


def _unavailable(why: str | None) -> NotegateError:
    return NotegateError(
        "unavailable",
        f"A note cannot be read just now ({why}).",
        "If a sync client keeps it in the cloud, download it or try again soon; otherwise check its permissions.",
    )
