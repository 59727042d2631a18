"""The project's write lock, and the notice that tells others who holds it and whether they are alive."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from notegate._base.errors import NotegateError
from notegate._base.files import ProcessLock

PULSE_SECONDS = 0.5
FROZEN_SECONDS = 3.0
LONGEST_WAIT = 45.0  # for a writer that is alive but busy; MCP clients give up after 60 s


class Holder(Struct, frozen=True):
    pid: int
    is_host: bool


class Lease:
    def __init__(self, folder: Path) -> None:
        self._lock = ProcessLock(folder / "writer.lock")
        # Only a host takes this one. Testing it tells whether a host lives without disturbing writers.
        self._host_lock_path = folder / "host.lock"
        self._host_lock = ProcessLock(self._host_lock_path)
        self._change_lock_path = folder / "change.lock"
        self._notice = folder / "writer.json"
        self._released: threading.Event | None = None
        self.is_host = False

    @property
    def is_held(self) -> bool:
        return self._released is not None

    def acquire(self) -> bool:
        if not self._lock.acquire():
            return False
        self._released = threading.Event()
        with suppress(OSError), open(os.open(self._notice, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as notice:
            # Overwritten in place: some file systems flush a file that is truncated or renamed over.
            notice.write(msgspec.json.encode(Holder(os.getpid(), self.is_host)).ljust(64))
        threading.Thread(target=self._pulse, args=(self._released,), name="notegate-pulse", daemon=True).start()
        return True

    def _pulse(self, released: threading.Event) -> None:
        while not released.wait(PULSE_SECONDS):
            with suppress(OSError):
                os.utime(self._notice)

    def release(self) -> None:
        if self._released is not None:
            self._released.set()
            self._released = None
            self._lock.release()

    def become_host(self) -> bool:
        self.is_host = self._host_lock.acquire(wait=0.25)  # someone may be testing it
        return self.is_host

    def resign(self) -> None:
        self.release()
        self._host_lock.release()
        self.is_host = False

    def holder(self) -> Holder | None:
        """Who holds the lock, or held it last."""
        try:
            return msgspec.json.decode(self._notice.read_bytes(), type=Holder)
        except (OSError, msgspec.DecodeError):
            return None

    def last_pulse(self) -> float:
        try:
            return self._notice.stat().st_mtime
        except OSError:
            return 0

    def host_is_running(self) -> bool:
        if self.is_host or not self._host_lock_path.exists():
            return self.is_host
        return _is_taken(self._host_lock_path)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Tells readers that an unfinished change is being worked on, and is not stuck."""
        lock = ProcessLock(self._change_lock_path)
        lock.acquire(wait=0.25)  # someone may be testing it
        try:
            yield
        finally:
            lock.release()

    def is_changing(self) -> bool:
        return _is_taken(self._change_lock_path)

    def require_writer(self, *, host: bool) -> None:
        """Fail at once if a write could only wait in vain."""
        if not self.host_is_running():
            if host:
                raise NotegateError("app_not_running", "No host is running.", "Start one with `notegate serve`.")
        elif not self.is_host and self.is_silent():
            raise self.frozen("Nothing was changed.")

    def is_silent(self) -> bool:
        # After the computer has slept, the last pulse is old although the next is about to come.
        pulse, deadline = self.last_pulse(), time.monotonic() + 1.5 * PULSE_SECONDS
        while time.time() - pulse > FROZEN_SECONDS and self.last_pulse() == pulse:
            if time.monotonic() > deadline:
                return True
            time.sleep(0.02)
        return False

    def frozen(self, outcome: str) -> NotegateError:
        holder = self.holder()
        message = f"The writer{f' (process {holder.pid})' if holder else ''} does not answer. {outcome}"
        return NotegateError("timeout", message, "Resume or stop that process, then try again.")


def _is_taken(lock: Path) -> bool:
    probe = ProcessLock(lock)
    if probe.acquire(wait=0.004):
        probe.release()
        return False
    return True
