"""A folder that someone else may fill with symbolic links, none of which is ever followed."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from notegate._base.busy import retry_while_busy

_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)
_READ = os.O_RDONLY | _NO_FOLLOW | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_BY_DESCRIPTOR = os.open in os.supports_dir_fd  # Windows has only paths, and can only look before it acts


class NotAFile(Exception):
    pass


class TooLarge(Exception):
    pass


class GuardedFolder:
    def __init__(self, root: Path, *parts: str) -> None:
        """`root` itself is trusted; the parts below it are made, and made again if something else takes their place."""
        self._root = root
        self._parts = parts
        self.path = root.joinpath(*parts)

    @contextmanager
    def _opened(self) -> Iterator[int | None]:
        self._root.mkdir(exist_ok=True)
        descriptor = os.open(self._root, os.O_RDONLY) if _BY_DESCRIPTOR else None
        path = self._root
        try:
            for part in self._parts:
                path /= part
                _make_folder(path if descriptor is None else part, descriptor)
                if descriptor is not None:
                    outer, descriptor = descriptor, os.open(part, _READ, dir_fd=descriptor)
                    os.close(outer)
            yield descriptor
        finally:
            if descriptor is not None:
                os.close(descriptor)

    def _address(self, name: str) -> str | Path:
        return name if _BY_DESCRIPTOR else self.path / name

    def list(self) -> dict[str, os.stat_result]:
        found = {}
        with self._opened() as folder:
            for name in os.listdir(self.path if folder is None else folder):
                with suppress(FileNotFoundError, PermissionError):  # Windows denies a file that is being deleted
                    found[name] = os.stat(self._address(name), dir_fd=folder, follow_symlinks=False)
        return found

    def read(self, name: str, limit: int) -> bytes:
        with self._opened() as folder:
            if not stat.S_ISREG(os.stat(self._address(name), dir_fd=folder, follow_symlinks=False).st_mode):
                raise NotAFile
            with open(retry_while_busy(lambda: os.open(self._address(name), _READ, dir_fd=folder)), "rb") as file:
                status = os.fstat(file.fileno())
                if not stat.S_ISREG(status.st_mode):
                    raise NotAFile
                if status.st_size > limit:
                    raise TooLarge
                return file.read(status.st_size)

    def write(self, name: str, data: bytes) -> None:
        """Atomic, and not synced: whatever must outlive a power cut is in the journal."""
        draft = self._address(f".{os.urandom(8).hex()}.tmp")
        with self._opened() as folder:
            try:
                with open(os.open(draft, _CREATE, 0o666, dir_fd=folder), "wb") as file:
                    file.write(data)
                retry_while_busy(lambda: os.replace(draft, self._address(name), src_dir_fd=folder, dst_dir_fd=folder))
            except OSError:
                with suppress(OSError):
                    os.unlink(draft, dir_fd=folder)
                raise

    def move(self, name: str, target: "GuardedFolder") -> bool:
        """False if it is gone: of several who take or remove one file, exactly one succeeds."""
        old, new = self._address(name), target._address(name)
        with self._opened() as source, target._opened() as destination:
            try:
                retry_while_busy(lambda: os.replace(old, new, src_dir_fd=source, dst_dir_fd=destination))
            except FileNotFoundError:
                return False
        return True

    def remove(self, name: str) -> bool:
        with self._opened() as folder:
            try:
                retry_while_busy(lambda: _remove(self._address(name), folder))
            except FileNotFoundError:
                return False
        return True

    def sweep(self, before: float) -> None:
        for name, status in self.list().items():
            # A copied or moved file may keep an old modification time, but not an old change time.
            if max(status.st_mtime, status.st_ctime) < before:
                with suppress(OSError):
                    self.remove(name)


def _remove(address: str | Path, parent: int | None) -> None:
    if stat.S_ISDIR(os.stat(address, dir_fd=parent, follow_symlinks=False).st_mode):
        import shutil

        shutil.rmtree(address, dir_fd=parent)
    else:
        os.unlink(address, dir_fd=parent)


def _make_folder(address: str | Path, parent: int | None) -> None:
    with suppress(FileNotFoundError):
        status = os.stat(address, dir_fd=parent, follow_symlinks=False)
        if stat.S_ISDIR(status.st_mode) and not getattr(status, "st_reparse_tag", 0):
            return
        os.unlink(address, dir_fd=parent)
    with suppress(FileExistsError):
        os.mkdir(address, dir_fd=parent)
