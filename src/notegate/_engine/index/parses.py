"""Each revision is parsed once. Lists, queries, links, literal search and snippets all use what is kept here."""

import sqlite3
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from notegate._base.busy import remove_file
from notegate._base.change import Outdated
from notegate._base.database import Database
from notegate._base.errors import NotegateError
from notegate._formats.parsed import Document, Facts, Parsed
from notegate._stores.entries import Entry
from notegate._stores.interface import Parses, Searchable

T = TypeVar("T")
FORMAT = 4  # raise it whenever the same notes would be parsed or indexed differently
_MIGRATIONS = [
    """CREATE TABLE parses (
        store TEXT NOT NULL, id TEXT NOT NULL, version TEXT NOT NULL, facts BLOB NOT NULL, document BLOB NOT NULL);
    CREATE UNIQUE INDEX parses_by_id ON parses (store, id);
    CREATE INDEX parses_by_version ON parses (store, id, version)"""
]
_AMONG = "store = ? AND id IN (SELECT value FROM json_each(?))"
_AT_ONCE = 100
_decode_document, _decode_facts = msgspec.msgpack.Decoder(Document).decode, msgspec.msgpack.Decoder(Facts).decode


class ParseFile:
    """Shared by every process of a project. It only saves work, so when it is busy or damaged it seems empty."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"parses-{FORMAT}.db"
        self._lock = threading.RLock()
        self._database: Database | None = None
        self._inode = 0

    def _opened(self) -> Database:
        if self._database and not (self._path.exists() and self._path.stat().st_ino == self._inode):
            self.close()
        if self._database is None:
            self._path.parent.mkdir(exist_ok=True)
            for older in set(self._path.parent.glob("*-[0-9].db*")) - set(self._files()):
                remove_file(older)
            self._database = database = Database(self._path, durable=False)
            self._inode = self._path.stat().st_ino
            database.migrate("parses", _MIGRATIONS)
            database.run("PRAGMA secure_delete = ON")
            database.run("PRAGMA busy_timeout = 100")
        return self._database

    def _files(self) -> list[Path]:
        return list(self._path.parent.glob(self._path.name + "*"))

    def query(self, sql: str, *values: object, rows: Sequence[Sequence[object]] | None = None) -> list[Any]:
        """With `rows`, the statement is run for each of them."""
        with self._lock:
            try:
                database = self._opened()
                if rows is None:
                    return database.rows(sql, *values)
                with database.transaction():
                    database.run_many(sql, rows)
            except (sqlite3.OperationalError, OSError):
                pass
            except (sqlite3.DatabaseError, NotegateError):
                self.erase()
            return []

    def is_intact(self) -> bool:
        return self.query("PRAGMA quick_check(1)") == [("ok",)]

    def erase(self) -> None:
        with self._lock, suppress(OSError):
            self.close()
            for file in self._files():
                remove_file(file)

    def close(self) -> None:
        with self._lock:
            if self._database is not None:
                self._database.close()
            self._database = None


def _may_be_stored(entry: Entry) -> bool:
    """What is known of a note stays while it is only out of reach, as when the cloud has evicted it."""
    return not (entry.trashed or entry.locked or (entry.hidden and not entry.unreadable))


class StoredParses(Parses):
    """Those of one store. What is hidden or deleted is parsed in memory when needed, and never written down."""

    def __init__(self, file: ParseFile, store: Searchable) -> None:
        self._file = file
        self._store = store
        self._facts: dict[tuple[str, str], Facts] = {}  # by id and version
        self._pruned_at: int | None = None

    def of(self, entries: Iterable[Entry]) -> dict[str, Facts]:
        entries, version = list(entries), self._store.version
        self.prune()
        with suppress(KeyError):  # as a rule, all are known
            return {entry.id: self._facts[entry.id, version(entry)] for entry in entries}
        if len(self._facts) > 2 * len(self._store.entries.by_id) + 1000:
            self._facts = {}
        known = self._facts
        missing = [entry for entry in entries if (entry.id, version(entry)) not in known]
        for start in range(0, len(missing), _AT_ONCE):
            known |= self._stored(missing[start : start + _AT_ONCE], "facts", _decode_facts)
        missing = [entry for entry in missing if (entry.id, version(entry)) not in known and not entry.unreadable]
        for entry, parsed in zip(missing, self._parsed(missing), strict=True):
            if parsed:
                known[entry.id, version(entry)] = _decode_facts(parsed.packed_facts)
        if any((entry.id, version(entry)) not in known for entry in missing):
            raise Outdated
        return {entry.id: known.get((entry.id, version(entry))) or Facts() for entry in entries}

    def documents(self, entries: Sequence[Entry]) -> Iterator[Document | None]:
        version = self._store.version
        self.prune()
        sql = f"SELECT id, version FROM parses INDEXED BY parses_by_version WHERE {_AMONG}"
        # Knowing what is missing lets the store parse it all at once. For a few it is not worth asking.
        if len(entries) > _AT_ONCE:
            present = set(self._file.query(sql, self._store.name, _ids(entries)))
            missing = [entry for entry in entries if (entry.id, version(entry)) not in present]
        else:
            missing = []
        fresh, unparsed = self._parsed(missing), {entry.id for entry in missing}
        for start in range(0, len(entries), _AT_ONCE):
            some = entries[start : start + _AT_ONCE]
            stored = self._stored([entry for entry in some if entry.id not in unparsed], "document", _decode_document)
            for entry in some:
                if document := stored.get((entry.id, version(entry))):
                    if not entry.is_file:
                        document.title = entry.title  # a rename keeps the version
                    yield document
                else:
                    parsed = next(fresh if entry.id in unparsed else self._parsed([entry]))
                    yield parsed.document if parsed else None

    def holding(self, entries: Iterable[Entry], texts: Collection[str]) -> list[Entry]:
        lacks = " AND ".join("NOT instr(document, ?)" for _ in texts)
        sql = f"SELECT id, version FROM parses WHERE +store = ? AND {lacks}"  # `+` reads the table in its own order
        lacking = set(self._file.query(sql, self._store.name, *(text.encode() for text in texts)))
        return [entry for entry in entries if (entry.id, self._store.version(entry)) not in lacking]

    def _stored(self, entries: Sequence[Entry], column: str, decode: Callable[[bytes], T]) -> dict[tuple[str, str], T]:
        sql = f"SELECT id, version, {column} FROM parses WHERE {_AMONG}"
        rows = self._file.query(sql, self._store.name, _ids(entries)) if entries else []
        try:
            return {(entry_id, version): decode(packed) for entry_id, version, packed in rows}
        except (msgspec.DecodeError, UnicodeDecodeError, TypeError):
            self._file.erase()
            return {}

    def _parsed(self, entries: list[Entry]) -> Iterator[Parsed | None]:
        store, rows = self._store, []
        for number, (entry, parsed) in enumerate(zip(entries, store.parse_many(entries), strict=True), 1):
            if parsed and _may_be_stored(entry):
                packed = parsed.packed_facts, msgspec.msgpack.encode(parsed.document)
                rows.append((store.name, entry.id, store.version(entry), *packed))
            if rows and (number % _AT_ONCE == 0 or number == len(entries)):
                self._file.query("REPLACE INTO parses VALUES (?, ?, ?, ?, ?)", rows=rows)
                rows = []
            yield parsed

    def prune(self) -> None:
        entries, name = self._store.entries, self._store.name
        if self._pruned_at == entries.generation:
            return
        if self._pruned_at is None:
            ids = [entry_id for (entry_id,) in self._file.query("SELECT id FROM parses WHERE store = ?", name)]
        else:
            ids = entries.changed_since(self._pruned_at)
        if gone := [(name, i) for i in ids if i not in entries.by_id or not _may_be_stored(entries.by_id[i])]:
            self._file.query("DELETE FROM parses WHERE store = ? AND id = ?", rows=gone)
            self._file.query("PRAGMA wal_checkpoint(TRUNCATE)")  # the log has the old pages too
        self._pruned_at = entries.generation


def _ids(entries: Iterable[Entry]) -> str:
    return msgspec.json.encode([entry.id for entry in entries]).decode()
