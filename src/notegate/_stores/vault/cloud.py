"""Notes whose text a sync client (iCloud, OneDrive, Dropbox) has evicted. Reading one would download it."""

import errno
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future

_SF_DATALESS = 0x40000000  # macOS
_RECALL_ON_DATA_ACCESS = 0x400000  # Windows
_STUB_SUFFIX = ".icloud"
_DOWNLOAD_SECONDS = 4.0


def is_evicted(status: os.stat_result) -> bool:
    flags, attributes = getattr(status, "st_flags", 0), getattr(status, "st_file_attributes", 0)
    return bool(flags & _SF_DATALESS or attributes & _RECALL_ON_DATA_ACCESS)


def not_downloaded() -> OSError:
    return OSError(errno.ENODATA, "it is not downloaded")


def name_behind_stub(name: str) -> str:
    """Before macOS 14, iCloud replaces an evicted `Plan.md` with `.Plan.md.icloud`. Empty for any other name."""
    return name[1 : -len(_STUB_SUFFIX)] if name[0] == "." and name.endswith(_STUB_SUFFIX) else ""


def stub_of(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}{_STUB_SUFFIX}")


def has_stub(path: str) -> bool:
    return os.path.lexists(stub_of(path))


class Downloads:
    """A read that waits for the network cannot be cancelled, so it runs in a thread and may finish later."""

    def __init__(self, read: Callable[[str], bytes]) -> None:
        self._read = read
        self._running: dict[str, Future[bytes]] = {}

    def read(self, path: str) -> bytes:
        download = self._running.get(path)
        if download is None:
            download = self._running[path] = Future()
            threading.Thread(target=self._run, args=(path, download), name="notegate-download", daemon=True).start()
        try:
            return download.result(_DOWNLOAD_SECONDS)
        except TimeoutError:
            raise OSError(errno.ETIMEDOUT, "it is still being downloaded") from None

    def _run(self, path: str, download: Future[bytes]) -> None:
        try:
            try:
                data = self._read(path)
            finally:
                del self._running[path]
            download.set_result(data)
        except OSError as error:
            download.set_exception(error)
