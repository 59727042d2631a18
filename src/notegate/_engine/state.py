"""The project's database: noticing that it is damaged, and the copy that Notegate keeps in case it is."""

import os
import sqlite3
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from notegate._base.database import Database
from notegate._base.errors import NotegateError, damaged_state
from notegate._base.files import draft_in, put_in_place
from notegate._engine.jobs.table import Jobs
from notegate._engine.writer.journal import Journal
from notegate._stores.vault.privacy.memory import is_memory_sound

DATABASE = "state.db"
COPY = "state.copy"
_SMALL_BYTES = 16 * 2**20  # copied in a few hundredths of a second
_SECONDS_FOR_EACH_MEGABYTE = 10  # between two copies, so that copying takes about a thousandth of the time


def open_state(folder: Path) -> Database:
    """A database that has vanished is not made anew unasked: it knew the history, and what is to stay hidden."""
    if (folder / COPY).exists() and _size(folder / DATABASE) == 0:
        raise damaged_state("is missing")
    database = Database(folder / DATABASE)
    database.run("PRAGMA secure_delete = ON")  # a text that was pruned, or locked since, must not stay in a free page
    return database


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


class StateKeeper:
    def __init__(self, folder: Path, database: Database) -> None:
        self._folder = folder
        self._database = database
        self._status = (folder / DATABASE).stat()
        self._copying = threading.Lock()
        self._changes_copied = 0
        self._copied_at = time.monotonic()

    def require_intact(self) -> None:
        """An open database goes on taking writes after its file is deleted or cut short, and then loses them."""
        try:
            now = (self._folder / DATABASE).stat()
        except FileNotFoundError:
            with suppress(sqlite3.Error, OSError, NotegateError):
                self.copy()  # this process may be the last that can still read it
            raise damaged_state("was deleted") from None
        if not os.path.samestat(now, self._status):
            message = "The project's database was replaced while this process had it open."
            raise NotegateError("unavailable", message, "Restart the app or server that runs Notegate.")
        if now.st_size < self._status.st_size:  # SQLite never shrinks it
            raise damaged_state("was cut short")
        self._status = now

    def copy_if_due(self, *, closing: bool = False) -> None:
        """A failure leaves the last copy as it is, and waits for a call or `doctor` to report it."""
        size = self._status.st_size
        pause = 0 if closing and size < _SMALL_BYTES else _SECONDS_FOR_EACH_MEGABYTE * max(size / 2**20, 1)
        if self._database.changes != self._changes_copied:
            with suppress(sqlite3.Error, OSError, NotegateError):
                copy = self._folder / COPY
                is_old = not copy.exists() or abs(time.time() - copy.stat().st_mtime) >= pause
                if is_old and (closing or time.monotonic() - self._copied_at >= pause or not copy.exists()):
                    self.require_intact()
                    self.copy()

    def copy(self) -> None:
        with self._copying:
            if (changes := self._database.changes) == self._changes_copied and (self._folder / COPY).exists():
                return
            with draft_in(self._folder) as draft:
                self._database.copy_to(draft)
                if is_sound(draft):
                    put_in_place(draft, self._folder / COPY)
            self._changes_copied, self._copied_at = changes, time.monotonic()


def is_sound(database: Path) -> bool:
    if _size(database) == 0:
        return False
    try:
        with closing(sqlite3.connect(database)) as connection:
            has_tables = connection.execute("SELECT 1 FROM sqlite_master").fetchone()
            is_whole = has_tables and connection.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
            return bool(is_whole) and is_memory_sound(connection)
    except sqlite3.DatabaseError as error:
        if isinstance(error, sqlite3.OperationalError) and error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise
        return False


def forget_unfinished(copy: Path) -> None:
    """Recovering a write that was under way, on notes that have moved on since, could harm them."""
    with closing(Database(copy, durable=False)) as database:
        journal, jobs = Journal(database), Jobs(database)
        for _, change in journal.unfinished():
            journal.drop(change.id)
            jobs.drop(change.id)
