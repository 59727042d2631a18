"""Parsing the vault's notes. Thousands at once are parsed in helper processes, which run this module."""

import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import repeat
from queue import Queue
from typing import IO

import msgspec

from notegate._base.change import content_hash
from notegate._formats.markdown.parsing import parse_note
from notegate._formats.masks.masking import Masking
from notegate._formats.parsed import Parsed
from notegate._stores.vault import disk

Order = tuple[str, str, str]  # a note's file, title and id
Answer = tuple[str, Parsed]  # with the revision that was parsed
_WORTH_HELPERS = 1000  # notes; fewer are parsed sooner than a process starts
_HELPERS = 2  # more would only wait for the index
_UNASKED_SECONDS = 30  # then nobody needs their work, or another process has done it
_CHUNK_BYTES, _CHUNKS_AHEAD = 2**16, 64


def parsed_note(title: str, note_id: str, data: bytes, masking: Masking) -> Parsed:
    return parse_note(title, masking.apply(b"" if disk.is_wide(data) else data, note_id))


class Helpers:
    def __init__(self, masking: Masking) -> None:
        self._masking = masking
        self._running = ExitStack()
        self._pipes: list[IO[bytes]] = []
        self._places: dict[Order, int] = {}  # of what they have begun, and nobody has asked for yet
        self._timer: threading.Timer | None = None

    def begin(self, orders: list[Order]) -> None:
        """They work ahead of `answers`, so that a first scan and the parsing use different cores."""
        self.close()
        if len(orders) >= _WORTH_HELPERS and (os.cpu_count() or 1) > 1 and not hasattr(sys, "frozen"):
            with suppress(OSError, UnicodeError):
                self._pipes = [self._started(orders[first::_HELPERS]) for first in range(_HELPERS)]
                self._places = {order: place for place, order in enumerate(orders)}
            self._timer = threading.Timer(_UNASKED_SECONDS, self._end)
            self._timer.daemon = True
            self._timer.start()

    def _started(self, orders: list[Order]) -> IO[bytes]:
        # Not multiprocessing, which would import the main module of the application that embeds Notegate.
        from subprocess import DEVNULL, PIPE, Popen
        from tempfile import TemporaryFile

        with TemporaryFile() as listed:  # writing to a pipe would wait for the helper to start
            listed.write(msgspec.msgpack.encode((orders, self._masking)))
            listed.seek(0)
            command = [sys.executable, "-P", "-m", __name__]
            helper = Popen(command, stdin=listed, stdout=PIPE, stderr=DEVNULL, pipesize=2**20)
        self._running.enter_context(helper)
        self._running.callback(helper.kill)
        assert helper.stdout
        return helper.stdout

    def answers(self, orders: list[Order]) -> Iterator[Answer | None]:
        """One for each order. None leaves the note to the caller."""
        if len(orders) < _WORTH_HELPERS / 2:
            yield from repeat(None, len(orders))
            return
        self._stop_timer()
        begun = [self._places[order] for order in orders if order in self._places]
        if len(begun) < 0.9 * len(orders) or begun != sorted(begun):
            self.begin(orders)
            self._stop_timer()
        pipes, places, received = self._pipes, self._places, 0
        self._places = {}
        with self._running.pop_all():
            for order in orders:
                answer = None
                while received <= places.get(order, -1):
                    answer, received = _received(pipes[received % _HELPERS]), received + 1
                yield answer

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer.join()

    def close(self) -> None:
        self._stop_timer()
        self._end()

    def _end(self) -> None:
        self._running.close()
        self._places = {}


def _received(pipe: IO[bytes]) -> Answer | None:
    try:
        return _decode(pipe.read(int.from_bytes(pipe.read(4))))
    except msgspec.DecodeError:
        return None


_decode = msgspec.msgpack.Decoder(Answer).decode


def _help() -> None:
    gc.set_threshold(50_000)  # a parse makes many small objects and no cycles
    orders, masking = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=tuple[list[Order], Masking])
    chunks, chunk = Queue[bytes](_CHUNKS_AHEAD), b""
    sender = threading.Thread(target=_send, args=[chunks], daemon=True)
    sender.start()
    for path, title, note_id in orders:
        answer = b""
        with suppress(OSError):
            status, data = disk.read_local(path)
            if status.st_size <= disk.MAX_NOTE_BYTES:
                answer = msgspec.msgpack.encode((content_hash(data), parsed_note(title, note_id, data, masking)))
        if len(chunk := chunk + len(answer).to_bytes(4) + answer) > _CHUNK_BYTES:
            chunks.put(chunk)
            chunk = b""
    chunks.put(chunk)
    chunks.put(b"")
    sender.join()


def _send(chunks: Queue[bytes]) -> None:
    try:
        with open(sys.stdout.fileno(), "wb") as pipe:
            pipe.writelines(iter(chunks.get, b""))
    finally:
        os._exit(0)  # also when nobody reads any more


if __name__ == "__main__":
    _help()
