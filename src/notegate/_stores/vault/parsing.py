"""Parsing the vault's notes. Thousands at once are parsed in helper processes, which run this module."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import IO

import msgspec

from notegate._base.change import content_hash
from notegate._formats.markdown.parsing import parse_note
from notegate._formats.masks.masking import Masking
from notegate._formats.parsed import Parsed
from notegate._stores.vault import disk
from notegate._stores.vault.planner import is_wide

Order = tuple[str, str, str, str]  # a note's file, revision, title and id
_WORTH_HELPERS = 1000  # notes; fewer are parsed sooner than a process starts
_HELPERS = 2  # more would only wait for the index


def parsed_note(title: str, note_id: str, data: bytes, masking: Masking, *, lists_facts: bool = True) -> Parsed:
    return parse_note(title, masking.apply(b"" if is_wide(data) else data, note_id), lists_facts=lists_facts)


def parsed_by_helpers(orders: list[Order], masking: Masking) -> Iterator[Parsed | None]:
    """One answer for each order. None leaves the note to the caller: it changed, or no helper could be had."""
    with ExitStack() as running:
        pipes: list[IO[bytes]] = []
        if len(orders) >= _WORTH_HELPERS and (os.cpu_count() or 1) > 1 and not hasattr(sys, "frozen"):
            with suppress(OSError, UnicodeError):
                pipes = _start_helpers(orders, masking, running)
        for number in range(len(orders)):
            yield _received(pipes[number % _HELPERS]) if pipes else None


def _start_helpers(orders: list[Order], masking: Masking, running: ExitStack) -> list[IO[bytes]]:
    # Not multiprocessing, which would import the main module of the application that embeds Notegate.
    from subprocess import DEVNULL, PIPE, Popen

    helpers, pipes = [], []
    for _ in range(_HELPERS):
        command = [sys.executable, "-P", "-m", __name__]
        helpers.append(running.enter_context(Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, pipesize=2**20)))
        running.callback(helpers[-1].kill)
    for first, helper in enumerate(helpers):
        assert helper.stdin and helper.stdout
        with helper.stdin:
            helper.stdin.write(msgspec.msgpack.encode((orders[first::_HELPERS], masking)))
        pipes.append(helper.stdout)
    return pipes


def _received(pipe: IO[bytes]) -> Parsed | None:
    try:
        return msgspec.msgpack.decode(pipe.read(int.from_bytes(pipe.read(4))), type=Parsed)
    except msgspec.DecodeError:
        return None


def _help() -> None:
    gc.set_threshold(50_000)  # a parse makes many small objects and no cycles
    with open(sys.stdout.fileno(), "wb", 2**16) as pipe:
        orders, masking = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=tuple[list[Order], Masking])
        for path, revision, title, note_id in orders:
            answer = b""
            with suppress(OSError):
                status, data = disk.read_local(path)
                if status.st_size <= disk.MAX_NOTE_BYTES and content_hash(data) == revision:
                    answer = msgspec.msgpack.encode(parsed_note(title, note_id, data, masking, lists_facts=False))
            pipe.write(len(answer).to_bytes(4) + answer)


if __name__ == "__main__":
    _help()
