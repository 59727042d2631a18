"""File operations that neither follow a symbolic link nor overwrite another program's work."""

import errno
import os
import shutil
import stat
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from notegate._base.busy import remove_file, retry_while_busy
from notegate._base.change import Outdated
from notegate._base.errors import NotegateError
from notegate._base.files import CREATED_ATTRIBUTE, created_at, sync_file
from notegate._base.names import fold
from notegate._stores.vault import cloud

MAX_NOTE_BYTES = 64 * 2**20
_START_BYTES = 2**20
_WRITER_WAIT_SECONDS = 0.5
_OPEN_FLAGS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def is_wide(data: bytes) -> bool:
    """UTF-16 or UTF-32, as some Windows programs save text."""
    return data.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in data[:4]


def too_large() -> NotegateError:
    message = f"A note may be at most {MAX_NOTE_BYTES // 2**20} MB."
    return NotegateError("too_large", message, "Split it into several notes.")


def open_note(path: Path | str) -> BinaryIO:
    return open(path, "rb", buffering=0, opener=lambda name, flags: os.open(name, flags | _OPEN_FLAGS))


def read_local(path: str, most: int = MAX_NOTE_BYTES) -> tuple[os.stat_result, bytes]:
    """Read a file only if that needs no download. FileNotFoundError if the path holds no regular file.

    Of one that is longer than `most`, only the start is read.
    """
    if cloud.is_evicted(_regular_status(path)):
        raise cloud.not_downloaded()
    descriptor = os.open(path, os.O_RDONLY | _OPEN_FLAGS)  # `open` takes twice as long, which shows on a whole vault
    try:
        status = os.fstat(descriptor)
        if status.st_size > most:
            return status, os.read(descriptor, min(most, _START_BYTES))
        data = os.read(descriptor, status.st_size + 1)  # one more, to see whether it has grown
        while len(data) != status.st_size and (more := os.read(descriptor, status.st_size + 4096)):
            data += more
        return status, data
    finally:
        os.close(descriptor)


def fetch(path: str) -> bytes:
    """Read a note even if the system must download it first."""
    _regular_status(path)
    with retry_while_busy(lambda: open_note(path)) as file:
        return file.read(MAX_NOTE_BYTES + 1)


def _regular_status(path: str) -> os.stat_result:
    try:
        status = os.lstat(path)
        if stat.S_ISREG(status.st_mode):
            return status
    except (FileNotFoundError, NotADirectoryError):
        if cloud.has_stub(path):
            raise cloud.not_downloaded() from None
    raise FileNotFoundError


def read_or_none(path: Path) -> bytes | None:
    try:
        with retry_while_busy(lambda: open_note(path)) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def write_new(path: Path, data: bytes, *, like: Path | None = None, sync: bool = True) -> None:
    """Write and sync a file that does not exist yet, with the mode, owner and attributes of `like`."""
    with open(path, "xb", buffering=len(data) + 2) as file:
        has_old_times = like is not None and _take_attributes(file.fileno(), path, like)
        file.write(data)
        file.flush()
        if has_old_times:
            os.utime(path)
        if sync:
            sync_file(file.fileno())


def sync_to_drive(path: Path) -> None:
    """For one of many files. On macOS the full sync of the last one then empties the drive's cache for them all."""
    with retry_while_busy(lambda: open(path, "r+b", buffering=0)) as file:
        os.fsync(file.fileno())


def _take_attributes(descriptor: int, path: Path, like: Path) -> bool:
    """Returns whether the old times came along."""
    original = os.stat(like)
    if sys.platform != "win32":
        with suppress(OSError):  # only root may give a file away
            os.fchown(descriptor, original.st_uid, original.st_gid)
    if sys.platform == "linux":
        with suppress(OSError):  # some disks have no attributes
            created = min(created_at(like, original), original.st_mtime)
            os.setxattr(descriptor, CREATED_ATTRIBUTE, b"%d" % (created * 1e6))
        with suppress(OSError):
            if set(os.listxattr(like)) <= {CREATED_ATTRIBUTE}:  # then the mode is all that is left to copy
                os.fchmod(descriptor, stat.S_IMODE(original.st_mode))
                return False
    with suppress(PermissionError):  # some disks have no modes
        shutil.copystat(like, path)
    if born := getattr(original, "st_birthtime", None):
        os.utime(path, (born, born))  # on macOS this moves the creation date back
    return True


def require_writable(path: Path) -> None:
    """Replacing a file needs no permission on the file itself, so its read-only mark is honoured here."""
    if not path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH) or not os.access(path, os.W_OK):
        kind = "folder" if path.is_dir() else "file"
        raise NotegateError(
            "permission_denied", f"A {kind} that this change needs is read-only.", "Make it writable, then try again."
        )


def replace(staged: Path, target: Path, expected: bytes) -> bytes | None:
    """Put `staged` in the place of `target`, which must hold `expected`.

    Returns the displaced text if another program still managed to change it. Where the system can swap two files,
    the displaced one stays under the staged name until the caller removes it.
    """
    # Every try compares the text again: the program that held the note open may have changed it.
    return retry_while_busy(lambda: _replace_once(staged, target, expected))


def _replace_once(staged: Path, target: Path, expected: bytes) -> bytes | None:
    try:
        old = open_note(target)
    except FileNotFoundError:
        raise Outdated from None
    with old:
        if not _await_writers(old):
            raise NotegateError(
                "conflict", "Another program has the note open for writing.", "Try again once it has closed the file."
            )
        if old.read() != expected:
            raise Outdated
        if sys.platform == "win32":
            old.close()  # Windows replaces no file that is open, even by us
        if _rename_with(staged, target, swap=True):
            with open_note(staged) as displaced:
                return _late_text(displaced, expected)
        os.replace(staged, target)
        return _late_text(old, expected)


def _swap_on_windows(staged: Path, target: Path) -> None:
    """`ReplaceFileW` keeps the very file that it replaces, and gives the new one its creation date and permissions."""
    if sys.platform == "win32":
        import ctypes

        os.rename(target, target)  # fails if the note is open, and its holder could go on writing to the old file
        names, ignore_merge_errors = map(str, (target, staged, _set_aside(staged))), 2
        is_replaced = _libc().ReplaceFileW(*names, ignore_merge_errors, None, None)
        error = ctypes.WinError(ctypes.get_last_error())
        finish_swap(staged, target)
        if not is_replaced:
            raise Outdated if isinstance(error, FileNotFoundError) else error


def _set_aside(staged: Path) -> Path:
    return staged.with_name(staged.name + ".old")


def finish_swap(staged: Path, target: Path) -> None:
    """Windows swaps in steps, and may stop after any. Leave the two files either swapped or as they were."""
    if os.path.lexists(old := _set_aside(staged)):
        if not os.path.lexists(staged):
            rename_new(old, staged)
        elif not os.path.lexists(target):
            rename_new(old, target)
        else:
            remove_file(old)  # another program has saved the note since


def _late_text(displaced: BinaryIO, expected: bytes) -> bytes | None:
    _await_writers(displaced)
    displaced.seek(0)
    text = displaced.read()
    return None if text == expected else text


def _await_writers(file: BinaryIO) -> bool:
    """Wait until no program has the file open for writing. Only Linux can tell, by refusing a read lease."""
    if sys.platform == "linux":
        import fcntl
        import signal

        deadline = time.monotonic() + _WRITER_WAIT_SECONDS
        while True:
            try:
                # A broken lease signals its holder, and the default signal would end the process.
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
            except BlockingIOError:
                if time.monotonic() < deadline:
                    time.sleep(0.0005)
                    continue
                # Network disks refuse every lease in the same way.
                return not _grants_leases(Path(file.name).parent)
            except OSError:
                pass  # another user's file, or a disk without leases
            break
    return True


def _grants_leases(folder: Path) -> bool:
    if sys.platform == "linux":
        import fcntl
        import tempfile

        with suppress(OSError), tempfile.TemporaryFile(dir=folder, prefix=".notegate-") as probe:
            fcntl.fcntl(probe, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            return True
    return False


def rename_new(source: Path, target: Path) -> None:
    """Rename without overwriting. On a disk that ignores case, the target may be the source in other letters."""
    try:
        retry_while_busy(lambda: _rename_once(source, target))
    except (FileExistsError, FileNotFoundError):
        raise Outdated from None


def _rename_once(source: Path, target: Path) -> None:
    respelt = _is_respelt(source, target)
    if respelt or not _rename_with(source, target, swap=False):
        if os.path.lexists(target) and not respelt:
            raise FileExistsError
        os.rename(source, target)


def _is_respelt(source: Path, target: Path) -> bool:
    """Judged by names, since some drivers give one file another inode number for each spelling."""
    if source.parent != target.parent or not os.path.lexists(target):
        return False
    spellings = [name for name in os.listdir(target.parent) if fold(name) == fold(target.name)]
    return spellings == [source.name]


@cache
def _libc() -> Any:
    import ctypes

    if sys.platform == "win32":
        return ctypes.WinDLL("kernel32", use_last_error=True)
    return ctypes.CDLL(None, use_errno=True)


def _rename_with(source: Path, target: Path, *, swap: bool) -> bool:
    """Swap two files, or atomically rename unless the target exists. False where the system cannot."""
    if sys.platform == "win32":
        if swap:
            _swap_on_windows(source, target)
        return swap
    import ctypes

    libc = _libc()
    old, new = os.fsencode(source), os.fsencode(target)
    if hasattr(libc, "renameat2"):
        at_cwd, exchange, no_replace = -100, 2, 1
        status = libc.renameat2(at_cwd, old, at_cwd, new, exchange if swap else no_replace)
    elif hasattr(libc, "renamex_np"):
        rename_swap, rename_exclusive = 2, 4
        status = libc.renamex_np(old, new, rename_swap if swap else rename_exclusive)
    else:
        return False
    number = ctypes.get_errno()
    if status != 0 and number not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
        raise OSError(number, os.strerror(number))
    return bool(status == 0)
