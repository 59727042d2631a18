"""The one writer. A host keeps the lock; anyone else takes it for one write, or queues the write for its holder."""

import os
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import msgspec

from notegate._base.busy import retry_while_busy
from notegate._base.clock import DAY
from notegate._base.errors import NotegateError
from notegate._engine.arguments import MAX_REQUEST_BYTES
from notegate._engine.envelope import Envelope, enveloped, failure, unwrapped
from notegate._engine.operation import Catalogue
from notegate._engine.project import Project
from notegate._engine.retention import PRUNE_EVERY, RetentionClock
from notegate._engine.writer.commit import Claim, Command, execute
from notegate._engine.writer.folder import GuardedFolder, NotAFile, TooLarge
from notegate._engine.writer.lease import FROZEN_SECONDS, LONGEST_WAIT, PULSE_SECONDS
from notegate._engine.writer.mailbox import Mailbox, Ticket
from notegate._engine.writer.protocol import recover, withdrawn


class Writer:
    def __init__(self, project: Project, catalogue: Catalogue) -> None:
        self.lock = threading.RLock()  # among this process's threads, as the lease is among processes
        self._project = project
        self._catalogue = catalogue
        self._lease = project.lease
        self._clock = RetentionClock(project.folder)
        self.queue = Mailbox(*(GuardedFolder(project.folder / "queue", n) for n in ("inbox", "claimed", "results")))

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """Be the writer for a moment, if no other process is. Whoever queued meanwhile is served afterwards."""
        with self.lock:
            if self._lease.is_held:
                yield True
            elif not self.take_over():
                yield False
            else:
                try:
                    yield True
                finally:
                    try:
                        with suppress(OSError):  # those who wait will take the lock themselves
                            self.serve_queue()
                            self.tidy()
                    finally:
                        self._lease.release()

    def take_over(self) -> bool:
        if not self._lease.acquire():
            return False
        with suppress(OSError):
            self.queue.reopen()
        return True

    def write(self, command: Command, claim: Claim | None = None) -> dict[str, Any]:
        if not self._lease.is_host:
            self._project.require_writer(command.caller)  # the entitlement hook is this process's own
        with self.turn() as ours:
            if ours:
                return execute(self._project, self._catalogue, command, claim)
        return self._forward(command, claim)

    def recover(self, stores: Collection[str] | None = None) -> None:
        """So that a read does not meet half of a dead writer's change."""
        # A thread that has the lock is at work on that change, or will recover it first.
        if self._project.journal.has_unfinished() and self.lock.acquire(blocking=False):
            try:
                with self.turn() as ours:
                    if ours:
                        recover(self._project, stores)
            finally:
                self.lock.release()

    def _forward(self, command: Command, claim: Claim | None) -> dict[str, Any]:
        name = f"{command.id}.json"
        self.queue.inbox.write(name, msgspec.json.encode(command))
        try:
            return self._await(command, name, claim)
        finally:
            for folder in (self.queue.inbox, self.queue.results):
                folder.remove(name)

    def _await(self, command: Command, name: str, claim: Claim | None) -> dict[str, Any]:
        started = heard = touched = time.monotonic()
        pulse = self._lease.last_pulse()
        while (envelope := self._result(name)) is None:
            now = time.monotonic()
            if claim and not claim() and self.queue.inbox.remove(name):
                raise withdrawn()
            if command.caller.needs_host and now - touched > PULSE_SECONDS and self._is_hostless(name):
                raise NotegateError("app_not_running", "The host has stopped.", "Start it with `notegate serve`.")
            with self.turn() as ours:
                if ours and (envelope := self._result(name)) is None:
                    self.queue.inbox.remove(name)
                    return execute(self._project, self._catalogue, command, claim)
            if now - touched > PULSE_SECONDS:
                touched = now
                for folder in (self.queue.inbox, self.queue.claimed):
                    with suppress(OSError):
                        os.utime(folder.path / name)  # tells the writer that someone still waits
            if (latest := self._lease.last_pulse()) != pulse:
                pulse, heard = latest, now
            if now - heard > FROZEN_SECONDS or now - started > LONGEST_WAIT:
                return self._give_up(name)
            time.sleep(min(0.0005 + (now - started) / 20, 0.02))
        return unwrapped(envelope)

    def _is_hostless(self, name: str) -> bool:
        return not self._lease.host_is_running() and self.queue.inbox.remove(name)

    def _give_up(self, name: str) -> dict[str, Any]:
        if self.queue.inbox.remove(name):
            raise self._lease.frozen("Nothing was changed.")
        self.queue.claimed.remove(name)
        if envelope := self._result(name):
            return unwrapped(envelope)
        raise self._lease.frozen("It had begun this write, so check `history` before you repeat it.")

    def _result(self, name: str) -> Envelope | None:
        try:
            envelope: Envelope = msgspec.json.decode(retry_while_busy((self.queue.results.path / name).read_bytes))
        except FileNotFoundError:
            return None
        return envelope

    def serve_queue(self) -> bool:
        """Carry out what other processes have queued. False if there was nothing."""
        waiting = self.queue.waiting()
        for name, _ in waiting:
            ticket = Ticket(self.queue, name)
            with suppress(FileNotFoundError):
                ticket.answer(self._serve(name, ticket))
        return bool(waiting)

    def _serve(self, name: str, ticket: Ticket) -> Envelope:
        try:
            command = msgspec.json.decode(self.queue.inbox.read(name, 2 * MAX_REQUEST_BYTES), type=Command)
        except (msgspec.DecodeError, NotAFile, TooLarge):
            message = "The writer is another version of Notegate."
            return failure(NotegateError("unavailable", message, "Restart `notegate serve` and your MCP clients."))
        return enveloped(lambda: execute(self._project, self._catalogue, command, partial(self._claim, name, ticket)))

    def _claim(self, name: str, ticket: Ticket) -> bool:
        """A command whose sender has died is abandoned too."""
        try:
            is_wanted = time.time() - (self.queue.inbox.path / name).stat().st_mtime < FROZEN_SECONDS
        except FileNotFoundError:
            is_wanted = (self.queue.claimed.path / name).exists()
        return is_wanted and ticket.claim()

    def tidy(self) -> None:
        """Drop what is past the project's retention time. Only the writer may."""
        if self._clock.is_due():
            retention = self._project.config.retention_days * DAY
            now = self._clock.advance(retention)
            self.queue.results.sweep(now - PRUNE_EVERY)
            self._project.purge(now - retention)

    def tidy_if_due(self) -> None:
        """For a process that only reads. It waits for no other writer, and a failure waits for the next time."""
        with suppress(NotegateError, OSError, sqlite3.Error):
            if self._clock.is_due() and self.lock.acquire(blocking=False):
                try:
                    self._project.require_open()
                    with self.turn():
                        pass  # every turn ends with tidying
                finally:
                    self.lock.release()
