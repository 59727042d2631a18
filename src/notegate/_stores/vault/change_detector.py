"""Keeping the vault's listing current: by file events where that is quicker, and otherwise by listing it again."""

import os
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from notegate._base.events import FileEvents
from notegate._base.names import leaf, parent
from notegate._stores.vault.scan import (
    IGNORE_FILE,
    TRASH_FOLDER,
    Listing,
    is_decodable,
    is_misnamed_ignore_file,
    is_note,
    scan,
)

_WATCH_FROM_FILES = 200  # below this, listing everything is as quick as asking a watcher
_RESCAN_SHARE = 200  # network disks send no events, so list them anyway, for a 200th of the time
_RESCAN_SECONDS = 2.0
_CATCH_UP_SECONDS = 0.25
_MOST_EVENTS = 2000
# Windows reports each watched folder in batches, so one marker could overtake the vault's next batch.
_MARKERS = 2 if sys.platform == "win32" else 1


class Watcher:
    """Learns which paths changed without listing the whole vault."""

    def __init__(self, root: Path, folders: Iterable[str]) -> None:
        self._prefix = os.path.join(root, "")
        self._markers = tempfile.TemporaryDirectory(prefix="notegate-watch-", ignore_cleanup_errors=True)
        self._marker_folder = os.path.realpath(self._markers.name)
        self._marker_count = 0
        # A recursive watch on Linux would walk into .git and through symbolic links.
        recursive = sys.platform != "linux"
        watched = [str(root)] if recursive else [str(root / folder.lstrip("/")) for folder in folders]
        self._events = FileEvents([*watched, self._marker_folder], recursive=recursive, check_ms=0, wait_ms=1)
        self._events.wait()  # begins the watch; the caller lists the vault afterwards

    def changes(self) -> set[str] | None:
        """The paths changed up to this moment, or None if that is not known.

        Events arrive late but in order, so once a marker file's event is here, all earlier ones are too.
        """
        paths: set[str] = set()
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        try:
            for _ in range(_MARKERS):
                marker = self._leave_marker()
                while marker not in paths:
                    paths |= self._events.wait()
                    if time.monotonic() > deadline:
                        return None
        except (OSError, RuntimeError):
            return None
        if len(paths) > _MOST_EVENTS:
            return None
        return {path[len(self._prefix) :].replace(os.sep, "/") for path in paths if path.startswith(self._prefix)}

    def _leave_marker(self) -> str:
        self._marker_count += 1
        marker = os.path.join(self._marker_folder, str(self._marker_count))
        os.close(os.open(marker, os.O_CREAT | os.O_WRONLY))
        os.unlink(marker)
        return marker

    def close(self) -> None:
        self._events.close()
        self._markers.cleanup()


class ChangeDetector:
    def __init__(self, root: Path, excluded: Path, *, may_watch: bool) -> None:
        self.listing = Listing()
        self._root = root
        self._excluded = excluded
        self._may_watch = may_watch
        self._watcher: Watcher | None = None
        self._rescan_at = 0.0
        self._root_stamp = (0, 0)

    def changes(self, known_notes: int) -> set[str] | None:
        """The files that have changed since the last look. None if only `relist` can tell."""
        status = os.stat(self._root)  # a watch stays with the old folder when a copy takes its place
        root_stamp, self._root_stamp = self._root_stamp, (status.st_dev, status.st_ino)
        changed = self._watcher.changes() if self._watcher and root_stamp == self._root_stamp else None
        if changed is None or any(map(self._reshapes, changed)):
            self._restart_watcher(known_notes)
            return None
        if time.monotonic() > self._rescan_at:
            return None
        changed = set(filter(self._is_listed, changed))
        for path in changed:
            if not is_note(path):
                present = os.path.isfile(self._root / path) and not os.path.islink(self._root / path)
                (self.listing.attachments.add if present else self.listing.attachments.discard)(path)
        return changed

    def relist(self) -> dict[str, int]:
        """Returns the signature of each note, by its path."""
        started = time.monotonic()
        listing = scan(self._root, self._excluded)
        self._rescan_at = started + max(_RESCAN_SECONDS, _RESCAN_SHARE * (time.monotonic() - started))
        if listing.folders != self.listing.folders:
            self.close()  # the watch does not cover the new folders
        signatures, listing.notes = listing.notes, {}
        self.listing = listing
        return signatures

    def _reshapes(self, path: str) -> bool:
        is_ignore_file = IGNORE_FILE[1:] in leaf(path).lower() or is_misnamed_ignore_file(leaf(path))
        if path == "" or path in self.listing.folders or is_ignore_file:
            return True
        return self._is_listed(path) and os.path.isdir(self._root / path)

    def _is_listed(self, path: str) -> bool:
        visible = not leaf(path).startswith(".") or path == TRASH_FOLDER
        return visible and parent(path) in self.listing.folders and is_decodable(path)

    def _restart_watcher(self, known_notes: int) -> None:
        self.close()
        if self._may_watch and known_notes >= _WATCH_FROM_FILES:
            try:
                self._watcher = Watcher(self._root, self.listing.folders)
            except (OSError, RuntimeError):
                self._watcher = None  # out of watches, or a folder just vanished: list on every call until it works

    def close(self) -> None:
        if self._watcher is not None:
            self._watcher.close()
            self._watcher = None
