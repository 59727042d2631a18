"""A SQLite file shared between threads and processes, with numbered migrations."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from notegate._base.errors import NotegateError

_BUSY_SECONDS = 3.0
_MOMENT_SECONDS = 0.01


class Database:
    def __init__(self, path: Path, *, durable: bool = True, page_bytes: int = 4096) -> None:
        self._lock = threading.RLock()
        self._path = path
        self._connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            self.run(f"PRAGMA page_size = {page_bytes}")
            self._enable_wal()
            self.run(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
            self.run(f"PRAGMA fullfsync = {int(durable)}")
            self.run(f"PRAGMA wal_autocheckpoint = {2**20 // page_bytes}")  # the log keeps the largest size that it had
            self.run("CREATE TABLE IF NOT EXISTS schema_versions (part TEXT PRIMARY KEY, version INTEGER NOT NULL)")
        except BaseException:
            self.close()
            raise

    def _enable_wal(self) -> None:
        # SQLite does not apply its busy timeout when two processes switch a new file to WAL at once.
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self.run("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.005)

    def migrate(self, part: str, migrations: Sequence[str]) -> None:
        """Bring one part's tables up to date. Migrations are only ever appended; `;` separates statements."""
        if self._version(part) == len(migrations):
            return
        with self.transaction():
            version = self._version(part)
            if version > len(migrations):
                raise NotegateError(
                    "unsupported", "A newer Notegate wrote this project's data.", "Upgrade Notegate to open it."
                )
            for script in migrations[version:]:
                for statement in script.split(";"):
                    self.run(statement)
            self.run("REPLACE INTO schema_versions VALUES (?, ?)", part, len(migrations))

    def _version(self, part: str) -> int:
        return int(self.value("SELECT version FROM schema_versions WHERE part = ?", part) or 0)

    def run(self, sql: str, *parameters: object) -> int:
        """Execute a statement and return the number of rows it changed."""
        with self._lock:
            return self._connection.execute(sql, parameters).rowcount

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._lock:
            self._connection.executemany(sql, rows)

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        if not self._lock.acquire(timeout=_MOMENT_SECONDS):
            # Another thread is in a long transaction, which in WAL mode need not hold up a reader.
            with closing(sqlite3.connect(self._path, timeout=_BUSY_SECONDS)) as reader:
                return reader.execute(sql, parameters).fetchall()
        try:
            return self._connection.execute(sql, parameters).fetchall()
        finally:
            self._lock.release()

    def value(self, sql: str, *parameters: object) -> Any:
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    @property
    def changes(self) -> int:
        """Rises whenever this process changes a row."""
        return self._connection.total_changes

    def copy_to(self, path: Path) -> None:
        """In one step, and so as it was at one moment."""
        with self._lock, closing(sqlite3.connect(path)) as copy:
            copy.execute("PRAGMA synchronous = OFF")
            self._connection.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")  # one file, with no log beside it

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Another thread's transaction is waited for as long as another process's, and fails in the same way."""
        if not self._lock.acquire(timeout=_BUSY_SECONDS):
            error = sqlite3.OperationalError("database is locked")
            error.sqlite_errorcode = sqlite3.SQLITE_BUSY
            raise error
        try:
            yield
        finally:
            self._lock.release()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A write transaction; one opened inside another joins it."""
        with self._turn():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            try:
                yield
                self._connection.commit()
            except BaseException:
                self._connection.rollback()
                raise

    def close(self) -> None:
        with self._lock:
            self._connection.close()
