"""Atomic, durable files, and the lock that processes share."""

import os
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from notegate._base.busy import remove_file, replace_file

if TYPE_CHECKING:
    from filelock import BaseFileLock

_AT_FDCWD, _STATX_BTIME = -100, 0x800
CREATED_ATTRIBUTE = "user.notegate.created"  # Linux cannot give a file the time of creation of the one that it replaces


def sync_file(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # A plain fsync on macOS leaves the data in the drive's cache. Network disks offer nothing better.
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError:
            os.fsync(descriptor)
    else:
        os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """Make a rename in `folder` survive a power cut. Windows cannot open a folder to sync it."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync_file(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """A hidden name for a file that is not whole yet. Whatever still has that name afterwards is removed."""
    draft = folder / f".{os.urandom(8).hex()}.tmp"
    try:
        yield draft
    finally:
        remove_file(draft)


def put_in_place(draft: Path, path: Path) -> None:
    """Give a finished draft its name, in a way that survives a power cut."""
    with draft.open("rb+") as file:
        sync_file(file.fileno())
    replace_file(draft, path)
    sync_folder(path.parent)


def write_atomic(path: Path, data: bytes, *, durable: bool = True, mode: int = 0o666) -> None:
    """Replace `path` so that a reader sees the old content or the new, never a part."""
    with draft_in(path.parent) as draft:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            if durable:
                file.flush()
                sync_file(file.fileno())  # on this descriptor, since `mode` may forbid opening it again
        replace_file(draft, path)
    if durable:
        sync_folder(path.parent)


def created_at(path: Path, status: os.stat_result) -> float:
    """When the file was made, or its last change on a disk that does not keep that."""
    if sys.platform == "linux":  # Python's `stat` leaves it out there
        import ctypes

        with suppress(OSError, ValueError):
            return int(os.getxattr(path, CREATED_ATTRIBUTE)) / 1e6
        found, statx = ctypes.create_string_buffer(256), getattr(ctypes.pythonapi, "statx", None)
        if statx and statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, found) == 0:
            mask, seconds, nanoseconds = struct.unpack_from("=I76xqI", found)
            if mask & _STATX_BTIME and seconds > 0:
                return float(seconds + nanoseconds / 1e9)
    return getattr(status, "st_birthtime", status.st_ctime if sys.platform == "win32" else status.st_mtime)


class ProcessLock:
    """An OS file lock, which the system releases if its holder dies."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock: BaseFileLock | None = None

    def acquire(self, wait: float = 0) -> bool:
        import filelock  # slow to import, and most reads take no lock

        if self._lock is None:
            self._lock = filelock.FileLock(self._path, thread_local=False)
        try:
            self._lock.acquire(timeout=wait, poll_interval=0.003)
        except filelock.Timeout:
            return False
        return True

    def release(self) -> None:
        if self._lock is not None:
            self._lock.release()
