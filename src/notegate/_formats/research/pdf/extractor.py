"""Runs PDF work in other processes, with limits on time and memory."""

import contextlib
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import IO, Self, cast

from msgspec import msgpack, structs

from notegate._base.errors import NotegateError
from notegate._formats.research.metadata import Metadata
from notegate._formats.research.pdf.messages import (
    OUT_OF_MEMORY,
    Extraction,
    NoSuchPage,
    Reference,
    RenderedPage,
    Reply,
    Request,
    receive,
    send,
)
from notegate._formats.research.pdf.tesseract import MOST_PAGES, PAGE_SECONDS, find_tesseract
from notegate._formats.research.structure import Box

__all__ = ["Extraction", "Extractor", "Reference", "RenderedPage"]

_RENDER_SECONDS = 30
_IDENTIFY_SECONDS = 10
_POLL_SECONDS = 0.05


class Extractor:
    """Threads may share one: each call in progress has a worker of its own.

    Starting a worker costs as much as reading three papers, so one waits `idle_seconds` for the next file.
    """

    def __init__(self, seconds: float = 120, megabytes: int = 1024, idle_seconds: float = 30) -> None:
        self._idle_seconds = idle_seconds
        self._seconds = seconds
        self._megabytes = megabytes
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._closed = False
        self._alarm: threading.Timer | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the workers. Calls in progress end as cancelled."""
        self._closed = True
        self.rest()

    def rest(self) -> None:
        """Stop the workers that have nothing to do."""
        with self._lock:
            idle, self._idle = self._idle, []
            if self._alarm:
                self._alarm.cancel()
        for worker in idle:
            worker.stop()

    def extract(
        self, path: str | os.PathLike[str], cancelled: Callable[[], bool] = lambda: False, *, ocr: bool = False
    ) -> Extraction:
        """What the file holds. Whatever goes wrong with it is a status, not an exception. `ocr` can take hours."""
        found = cast(Extraction, self._ask(Request(os.fsencode(path)), self._seconds, cancelled))
        unread = len(found.pages if found.status == "scanned" else found.scans)
        if ocr and 0 < unread <= MOST_PAGES and (program := find_tesseract()):
            request = Request(os.fsencode(path), tesseract=program, scans=found.scans)
            read = cast(Extraction, self._ask(request, self._seconds + PAGE_SECONDS * unread, cancelled))
            if read.status in ("ocr", "cancelled", "complete"):
                return read
        if ocr and any(0 < index < len(found.pages) - 1 for index in found.scans):  # the others may be its covers
            return structs.replace(found, status="scanned")
        return found

    def identify(self, path: str | os.PathLike[str]) -> Metadata:
        """What the first pages say, quickly enough for a call to wait. Empty if they cannot be read in that time."""
        request = Request(os.fsencode(path), front_only=True)
        return cast(Extraction, self._ask(request, min(self._seconds, _IDENTIFY_SECONDS), lambda: False)).metadata

    def render(self, path: str | os.PathLike[str], page: int, quotes: list[str | tuple[Box, ...]]) -> RenderedPage:
        """A picture of a page, counted from 1, and where the quotes are on it."""
        reply = self._ask(Request(os.fsencode(path), page, quotes), min(self._seconds, _RENDER_SECONDS), lambda: False)
        if isinstance(reply, NoSuchPage):
            raise NotegateError("not_found", f"There is no page {page}.", f"Ask for 1 to {reply.page_count}.")
        if isinstance(reply, Extraction):
            raise NotegateError(
                "unsupported", f"The page cannot be shown ({reply.status}).", "Open the file in a PDF viewer."
            )
        return reply

    def _ask(self, request: Request, seconds: float, cancelled: Callable[[], bool]) -> Reply:
        if self._closed or cancelled():
            return Extraction("cancelled")
        worker = self._take()
        try:
            return worker.ask(request, seconds, lambda: self._closed or cancelled())
        finally:
            with self._lock:
                if worker.ready and not self._closed:
                    self._idle.append(worker)
                    self._rest_later()
                else:
                    worker.stop()

    def _rest_later(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        self._alarm = threading.Timer(self._idle_seconds, self.rest)
        self._alarm.daemon = True
        self._alarm.start()

    def _take(self) -> "_Worker":
        with self._lock:
            while self._idle:
                if (worker := self._idle.pop()).ready:
                    return worker
                worker.stop()
        return _Worker(self._megabytes)


class _Worker:
    def __init__(self, megabytes: int) -> None:
        # -P keeps the current folder, which may hold anyone's files, off the import path.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "notegate._formats.research.pdf.worker", str(megabytes)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._busy = False
        # Windows cannot wait on a pipe with a timeout, so a thread does the reading.
        threading.Thread(target=self._listen, name="notegate-pdf", daemon=True).start()

    @property
    def ready(self) -> bool:
        return not self._busy and self._process.poll() is None

    def ask(self, request: Request, seconds: float, cancelled: Callable[[], bool]) -> Reply:
        deadline = time.monotonic() + seconds
        self._busy = True
        with contextlib.suppress(OSError):  # a dead worker is reported by the listener
            send(self._requests, request)
        while not cancelled():
            try:
                data = self._replies.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if time.monotonic() > deadline:
                    return Extraction("timeout")
                continue
            if not data:
                return Extraction("too_large" if self._process.wait() == OUT_OF_MEMORY else "failed")
            self._busy = False
            return msgpack.decode(data, type=Reply)
        return Extraction("cancelled")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            self._requests.close()

    def _listen(self) -> None:
        with cast(IO[bytes], self._process.stdout) as stream:
            while data := receive(stream):
                self._replies.put(data)
        self._replies.put(b"")
