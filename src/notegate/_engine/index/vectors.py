"""Vectors on disk, shared by every process of a project."""

import sqlite3
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from notegate._base.busy import remove_file
from notegate._base.database import Database
from notegate._engine.index.passages import Piece

_FORMAT = 1  # raise it whenever the same notes would be cut differently
_MIGRATIONS = [
    """CREATE TABLE vectors (digest BLOB PRIMARY KEY, vector BLOB NOT NULL, checksum INTEGER NOT NULL);
    CREATE TABLE documents (
        sequence INTEGER PRIMARY KEY AUTOINCREMENT, key BLOB UNIQUE NOT NULL, store TEXT NOT NULL,
        passages BLOB NOT NULL)""",
]
_AT_ONCE = 500
# These tell of the disk or of another program, and nothing of what the file holds.
_NOT_DAMAGE = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PROTOCOL,
)
_decode_passages = msgspec.msgpack.Decoder(list[tuple[bytes, int, int]]).decode


class DamagedVectors(Exception):
    pass


class Embedded(NamedTuple):
    key: int
    spans: list[tuple[int, int]]
    vectors: bytes


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, msgspec.DecodeError, TypeError) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _NOT_DAMAGE:
            raise
        raise DamagedVectors from error


def vector_path(folder: Path, fingerprint: str) -> Path:
    return folder / f"vectors-{_FORMAT}-{fingerprint}.db"


def erase_vectors(path: Path) -> None:
    for file in path.parent.glob(path.name + "*"):
        with suppress(OSError):
            remove_file(file)


class VectorFile:
    """A passage's vector is filed under the hash of its text, so an edit or a move embeds only what is new."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        with _reporting_damage():
            self._database = Database(path, durable=False)
            self._database.migrate("vectors", _MIGRATIONS)
            self._database.run("PRAGMA secure_delete = ON")
        self._path, self._inode = path, path.stat().st_ino
        self._sequence = self._finished_until = 0
        self._finished: set[int] = set()

    def is_replaced(self) -> bool:
        try:
            return self._path.stat().st_ino != self._inode
        except OSError:
            return True

    def vectors(self, digests: Collection[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        wanted = list(digests)
        with _reporting_damage():
            for first in range(0, len(wanted), _AT_ONCE):
                some = wanted[first : first + _AT_ONCE]
                rows = self._database.rows(
                    f"SELECT * FROM vectors WHERE digest IN ({','.join('?' * len(some))})", *some
                )
                found |= {digest: vector for digest, vector, checksum in rows if zlib.crc32(vector) == checksum}
        return found

    def save_vector(self, digest: bytes, vector: bytes) -> None:
        with _reporting_damage():
            self._database.run("REPLACE INTO vectors VALUES (?, ?, ?)", digest, vector, zlib.crc32(vector))

    def save_document(self, key: int, store: str, pieces: list[Piece]) -> None:
        passages = msgspec.msgpack.encode([(piece.digest, piece.start, piece.end) for piece in pieces])
        with _reporting_damage():
            self._database.run("REPLACE INTO documents VALUES (NULL, ?, ?, ?)", key.to_bytes(8), store, passages)

    def finished(self) -> set[int]:
        query = "SELECT sequence, key FROM documents WHERE sequence > ? ORDER BY sequence"
        with _reporting_damage():
            for sequence, key in self._database.rows(query, self._finished_until):
                self._finished_until = sequence
                self._finished.add(int.from_bytes(key))
        return self._finished

    def pull(self) -> Iterator[Embedded]:
        """The documents that any process has finished since the last call. One that lacks a vector is left out."""
        query = "SELECT sequence, key, passages FROM documents WHERE sequence > ? ORDER BY sequence LIMIT ?"
        with _reporting_damage():
            while rows := self._database.rows(query, self._sequence, _AT_ONCE):
                documents = {int.from_bytes(key): _decode_passages(passages) for _, key, passages in rows}
                vectors = self.vectors({passage[0] for passages in documents.values() for passage in passages})
                self._sequence = rows[-1][0]
                for key, passages in documents.items():
                    if passages and all(passage[0] in vectors for passage in passages):
                        joined = b"".join(vectors[passage[0]] for passage in passages)
                        yield Embedded(key, [passage[1:] for passage in passages], joined)

    def count(self, store: str) -> int:
        with _reporting_damage():
            return int(self._database.value("SELECT count(*) FROM documents WHERE store = ?", store))

    def prune(self, stores: Collection[str], live: Collection[int]) -> None:
        """Forget what these stores no longer hold, or now hide."""
        with _reporting_damage(), self._database.transaction():
            used: set[bytes] = set()
            for key, store, passages in self._database.rows("SELECT key, store, passages FROM documents"):
                if store in stores and int.from_bytes(key) not in live:
                    self._database.run("DELETE FROM documents WHERE key = ?", key)
                else:
                    used.update(passage[0] for passage in _decode_passages(passages))
            unused = [row for row in self._database.rows("SELECT digest FROM vectors") if row[0] not in used]
            self._database.run_many("DELETE FROM vectors WHERE digest = ?", unused)
        with _reporting_damage():
            self._database.run("PRAGMA wal_checkpoint(TRUNCATE)")  # the log has the old pages too

    def close(self) -> None:
        self._database.close()
